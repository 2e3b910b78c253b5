"""Recorded runs made from plain arrays, and an independent score for pictures."""

from functools import cache

import numpy as np
from sklearn.neighbors import NearestNeighbors

import planefold as pf
from planefold.run.recording import RecordedLayer, Recording


def recording(layers, **parts):
    rows = np.arange(len(next(iter(layers.values()))))
    return Recording(tuple(RecordedLayer(*layer) for layer in layers.items()), rows, **parts)


def recorded(layers, y, *, classifies=True, held_out=None, examples=None, **parts):
    classes = tuple(f"class {index}" for index in range(max(2, y.max() + 1))) if classifies else ()
    data = pf.Dataset(np.zeros((len(y), 0)), y, (), classes=classes, examples=examples)
    return pf.Run(recording(layers, **parts), data, held_out)


@cache
def digits():
    """A dense network's digits as if recorded, with a head, thumbnails and three checkpoints."""
    from runs import run

    dense = run("digits")

    def at(network):
        (_, first), (_, second), _ = network.trace(dense.data.X)
        layers = {"pixels": dense.data.X, "block 1": first, "block 2": second}
        return layers, {"scores": network.scores(dense.data.X), "head": network.after(2)}

    moments = [(float(dense.history.epochs[i]), at(dense.at(i))) for i in (0, 3, -1)]
    checkpoints = tuple((epoch, recording(layers, **parts)) for epoch, (layers, parts) in moments)
    layers, parts = at(dense.network)
    pixels = (dense.data.X.reshape(-1, 8, 8, 1).repeat(3, axis=3) * 15).astype(np.uint8)
    return recorded(layers, dense.data.y, examples=pixels, checkpoints=checkpoints, **parts)


def ten_neighbours(xy, y):
    found = NearestNeighbors(n_neighbors=10).fit(xy).kneighbors(return_distance=False)
    return np.mean([np.bincount(votes).argmax() for votes in y[found]] == y)
