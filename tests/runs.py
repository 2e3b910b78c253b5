"""Runs that several test modules draw, each trained once."""

from functools import cache

import numpy as np

import planefold as pf


def _digits():
    from sklearn.datasets import load_digits

    data = pf.dataset(load_digits(return_X_y=True))
    return pf.train(data, hidden=[64, 32], activation="relu", epochs=20, restarts=1)


def table(rows=300, seed=0):
    """Customers who leave for a monthly plan and many calls. `branch` and `noise` do nothing."""
    import pandas as pd

    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "plan": rng.choice(["monthly", "yearly", "for life"], rows),
            "calls": rng.integers(0, 9, rows),
            "spend": rng.normal(50, 12, rows).round(2),
            "branch": rng.choice(["north", "south"], rows),
            "noise": rng.normal(size=rows).round(3),
        }
    )
    lead = 4 * (frame.plan == "monthly") + frame.calls - (frame.spend - 50) / 8 - 6
    frame["churn"] = (lead + rng.logistic(size=rows) / 2 > 0).astype(int)
    frame.loc[rng.random(rows) < 0.1, "spend"] = np.nan
    return frame


def _mixed(**options):
    data = pf.dataset(table(), label="churn", **options)
    return pf.train(data, hidden=[4, 2], activation="relu", epochs=40)


def _bare():
    rng = np.random.default_rng(0)
    hidden = pf.Layer(rng.normal(size=(2, 3)), [0.2, -0.3, 0.1], "relu")
    return pf.Network([hidden, pf.Layer([[-1.5], [-0.7], [-2.0]], [2.5], "identity")])


RECIPES = {
    "fruit": lambda: pf.train("fruit", hidden=[2]),
    "penguins": lambda: pf.train("penguins", hidden=[4, 3], epochs=40),
    "band": lambda: pf.train(pf.dataset("band", rows=200), hidden=[2], activation="sigmoid"),
    "ring": lambda: pf.train(pf.dataset("ring", rows=300), hidden=[3], activation="gelu"),
    "relu": lambda: pf.train(pf.dataset("moons", rows=300), hidden=[6, 2], activation="relu"),
    "wave": lambda: pf.train(pf.dataset("wave", rows=150), hidden=[4], epochs=50),
    "bumps": lambda: pf.train(pf.dataset("bumps", rows=200), hidden=[5, 2], epochs=50),
    "derived": lambda: pf.train(pf.dataset("xor", rows=200), hidden=[2], derived="product"),
    "points": lambda: pf.train(pf.dataset("moons", rows=200), hidden=[2, 2], output="points"),
    "mixed": _mixed,
    "text": lambda: _mixed(features=["plan", "branch", "calls"], categorical="calls"),
    "digits": _digits,
    "bare": _bare,
}


@cache
def run(name):
    return RECIPES[name]()


def forward(network, x):
    """Each layer's (sums, outputs), by code that shares nothing with the product's."""
    from scipy import special

    functions = {
        "identity": lambda z: z,
        "tanh": np.tanh,
        "sigmoid": special.expit,
        "relu": lambda z: z.clip(0),
        "gelu": lambda z: z * special.ndtr(z),
        "softmax": lambda z: special.softmax(z, axis=-1),
    }
    steps = []
    for layer in network.layers:
        sums = np.dot(x, layer.weights) + layer.bias
        steps.append((sums, x := functions[layer.activation](sums)))
    return steps


def numbers(texts):
    return np.array([float(str(text).replace("−", "-")) for text in texts])
