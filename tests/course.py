"""The lessons, each built once, with the runs behind their figures."""

from functools import cache
from unittest.mock import patch

import numpy as np

import planefold as pf
from planefold.lessons.site import LESSONS

NAMES = ["perceptron", "lines", "logistic", "scores", "warp", "words"]
BENDS = {
    "identity": lambda z: z,
    "step": lambda z: 1.0 * (z > 0),
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
    "softmax": lambda z: np.exp(z) / np.exp(z).sum(axis=-1, keepdims=True),
}


class Lesson:
    """A lesson's words, and the run behind each of its figures."""

    def __init__(self, name):
        self.runs, self.notes = {}, {}
        with patch.multiple(pf.views, **{n: self._spy(v) for n, v in pf.views.VIEWS.items()}):
            self.page = LESSONS[name].lesson()
        words = " ".join(part for part in self.page.parts if isinstance(part, str))
        words = words.replace("−", "-").replace("\N{NON-BREAKING HYPHEN}", "-")
        self.text = " ".join(word for word in words.split() if word != ">")

    def _spy(self, view):
        def draw(source=None, **options):
            figure = view(source, **options)
            run = pf.Run(source) if isinstance(source, pf.Network) else source
            for panel in figure.scene.panels:
                self.runs[id(panel)], self.notes[id(panel)] = run, " ".join(figure.scene.notes)
            return figure

        return draw

    def figure(self, title):
        figures = [part for part in self.page.parts if isinstance(part, pf.Figure)]
        (found,) = [figure for figure in figures if title in figure.scene.title]
        return found

    def run(self, title):
        return self.runs[id(self.figure(title).scene.panels[0])]


lesson = cache(Lesson)


def through(network, X, depth=None):
    X = np.asarray(X, float)
    for layer in network.layers[:depth]:
        X = BENDS[layer.activation](X @ layer.weights + layer.bias)
    return X
