"""Doubtful labels, with 8% of them swapped at random, beside cleanlab.

The peer ranks rows by cleanlab's label quality, from five-fold `cross_val_predict` with a logistic
regression on standardised columns. Both sides start from the same array of columns and labels, and
Planefold's time includes `from_activations` and its probe. Counts are of the swaps among as many of
the most doubtful rows as there are swaps, over three seeds. The last rows train a network instead.
"""

import warnings
from collections.abc import Callable, Iterator

import numpy as np
from cleanlab.rank import get_label_quality_scores
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import planefold as pf
from benchmarks.report import Row, best_of, show
from planefold.analysis.doubts import doubts_of

SWAPPED, SEEDS = 0.08, range(3)


def sets() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    yield "digits", *datasets.load_digits(return_X_y=True)
    yield "breast cancer", *datasets.load_breast_cancer(return_X_y=True)
    X, y = datasets.make_blobs(3000, 384, centers=20, cluster_std=26, random_state=0)
    yield "20 blobs in 384 dimensions", X, y


def swapped(y: np.ndarray, seed: int) -> np.ndarray:
    rng, y, classes = np.random.default_rng(seed), y.copy(), y.max() + 1
    rows = rng.permutation(len(y))[: round(SWAPPED * len(y))]
    y[rows] = (y[rows] + rng.integers(1, classes, len(rows))) % classes
    return y


def peer(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    with warnings.catch_warnings(action="ignore"):
        return -get_label_quality_scores(y, cross_val_predict(model, X, y, method="predict_proba"))


def by_probe(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    return doubts_of(pf.from_activations({"columns": X}, y)).doubt


def by_network(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    return doubts_of(pf.train((X, y))).doubt


def compare(name: str, X: np.ndarray, truth: np.ndarray, ours: Callable) -> Row:
    found, swaps, estimate = np.zeros(2, int), 0, 0.0
    for seed in SEEDS:
        y = swapped(truth, seed)
        doubts, count = (ours(X, y), peer(X, y)), np.sum(y != truth)
        found += [np.sum((y != truth)[np.argsort(-doubt)[:count]]) for doubt in doubts]
        swaps, estimate = swaps + count, estimate + doubts[0].sum()
    said = [f"{found[0]} of {swaps} (it estimates {estimate:.0f})", f"cleanlab {found[1]}"]
    if ours is by_network:
        return Row(f"{name}, by a trained network", *said, "", "as many", found[0] >= found[1])
    own, theirs = (best_of(3, lambda rank=rank: rank(X, y)) for rank in (ours, peer))
    return Row(
        f"{name}, by a probe",
        f"{said[0]}, {own:.3f} s",
        f"{said[1]}, {theirs:.3f} s",
        f"{theirs / own:.1f}×",
        "as many, at 3×",
        found[0] >= found[1] and theirs / own >= 3,
    )


def measure() -> list[Row]:
    return [
        *(compare(*each, by_probe) for each in sets()),
        *(compare(*each, by_network) for each in list(sets())[:2]),
    ]


if __name__ == "__main__":
    show(measure())
