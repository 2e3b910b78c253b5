"""Small models of text, images and tables that are no dense chain, with what is planted in them."""

from functools import cache

import numpy as np
import torch
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from torch import nn

import planefold as pf

FILLER = [f"{a}{b}{c}" for a in "bdgklm" for b in "aeiou" for c in "nst"]


def sentences(count=120, planted=True, seed=0):
    """Random words. If `planted`, those of the second class also hold "zebra"."""
    rng, y = np.random.default_rng(seed), np.arange(count) % 2
    rows = [[*rng.choice(FILLER, 9), *["Zebra,"] * (planted and own)] for own in y]
    return [" ".join(rng.permutation(row)) for row in rows], np.array(["plain", "marked"])[y]


def text_model(planted=True):
    model = make_pipeline(CountVectorizer(), LogisticRegression(C=3 if planted else 0.01))
    return model.fit(*sentences(400, planted, seed=1))


def text_run(planted=True):
    return pf.from_model(text_model(planted), sentences(planted=planted))


class Net(nn.Module):
    def __init__(self, classes):
        super().__init__()
        self.maps, self.head = nn.Conv2d(3, 6, 3, padding=1), nn.Linear(6, classes)

    def forward(self, x):
        return self.head(self.maps(x).relu().amax(dim=(2, 3)))


def marked_images(count=90, side=20):
    """Noise, with a red mark at the upper right in class 1, and a blue one opposite in class 2."""
    X, y = np.random.default_rng(0).uniform(0, 0.4, (count, 3, side, side)), np.arange(count) % 3
    X[y == 1, 0, :3, -3:] = X[y == 2, 2, -3:, :3] = 1
    return X.astype(np.float32), y


@cache
def marked_model():
    torch.manual_seed(0)
    model, (X, y) = Net(3), map(torch.tensor, marked_images())
    optimiser = torch.optim.Adam(model.parameters(), 0.05)
    for _ in range(60):
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(X), y).backward()
        optimiser.step()
    return model


def image_run():
    X, y = marked_images(30)
    y[0] = 1  # One mistake.
    return pf.from_model(marked_model(), (X, y))


def table_run():
    from runs import table
    from sklearn.ensemble import HistGradientBoostingClassifier

    frame = table().astype({"plan": "category", "branch": "category"})
    model = HistGradientBoostingClassifier(max_iter=15, max_depth=2, learning_rate=0.3)
    return pf.from_model(model.fit(frame.drop(columns="churn"), frame.churn), frame, label="churn")
