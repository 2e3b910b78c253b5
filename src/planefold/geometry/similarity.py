"""How alike two layers' shapes are, whatever their widths: linear CKA."""

from collections.abc import Sequence

import numpy as np

from planefold.arrays import Array
from planefold.geometry.statistics import finite

# Rows' products with one another are made this many at a time, over all the layers.
PRODUCTS = 16_000_000


def linear_cka(first: Sequence[Array], second: Sequence[Array]) -> tuple[Array, Array]:
    """For layers of the same rows, each (rows, width): the CKA of each pair, (first, second).

    Also gives what each pair would get on average with its rows shuffled, which is well above 0
    where layers are wide and rows are few. A constant layer is like no other.
    """
    layers = [_centred(values) for values in (*first, *second)]
    count, sums = len(layers[0]), np.zeros((len(layers), len(layers)))
    step = max(1, PRODUCTS // (count * len(layers)))
    for start in range(0, count, step):
        # Products are symmetric, so those right of a block stand for those below it too.
        rows, end = slice(start, start + step), min(start + step, count)
        for others, weight in (rows, 1), (slice(end, count), 2):
            products = np.array([(values[rows] @ values[others].T).ravel() for values in layers])
            sums += weight * (products @ products.T)
    sizes = np.sqrt(np.diag(sums))
    sizes[sizes == 0] = np.inf
    traces = np.array([np.sum(values**2) for values in layers]) / sizes
    both = np.s_[: len(first), len(first) :]
    chance = np.outer(traces, traces) / max(1, count - 1)
    return np.clip(sums / np.outer(sizes, sizes), 0, 1)[both], np.minimum(chance, 1)[both]


def _centred(values: Array) -> Array:
    """In float32, with the largest value 1."""
    values = finite(values).astype(float)
    values = (values - values.mean(axis=0)) * (np.ptp(values, axis=0) > 0)
    return (values / (np.abs(values).max() or 1)).astype(np.float32)
