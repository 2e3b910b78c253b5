"""From a layer's tokens or feature maps to one row of numbers for each example."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import log2, prod
from typing import Literal, final

import numpy as np

from planefold.arrays import Array
from planefold.importers.frameworks import to_numpy
from planefold.importers.recording.batches import Tensor

TokenPooling = Literal["mean", "first", "last"]
ENDS: tuple[TokenPooling, ...] = ("first", "last")
TOKEN_WORDS = {
    "mean": "the mean over its tokens",
    "first": "its first token",
    "last": "its last token",
}

# A map's grid is as fine as keeps a row within this many numbers.
MAP_WIDTH = 1024
# Cells a side. A layer's channels say more than its places do, but an input has little else.
FINEST_GRID, FINEST_INPUT_GRID = 4, 32
# A flat row that is wider than this is averaged in bands, to bound the memory of a space.
FLAT_WIDTH = 8192


@final
@dataclass(frozen=True)
class Pooling:
    """Means over `grid` cells along each axis of a row but `channel_axis`, or else of `tokens`.

    It works on NumPy arrays and on tensors, so that only the pooled rows leave a device.
    """

    description: str = ""
    channel_axis: int | None = None
    grid: tuple[int, ...] = ()
    tokens: TokenPooling | None = None

    @classmethod
    def of(
        cls,
        shape: tuple[int, ...],
        *,
        channels_first: bool,
        tokens: TokenPooling | None = None,
        finest: int = FINEST_GRID,
    ) -> "Pooling":
        """The pooling of tensors of `shape`, rows first. Channels or features come next, or last.

        Three axes are tokens if the features are last, or if `tokens` says how to pool them.
        """
        if len(shape) <= 2:
            if prod(shape[1:]) <= FLAT_WIDTH:
                return cls()
            return cls(f"its {shape[1]:,} numbers, averaged in bands", None, (MAP_WIDTH,))
        axis = 1 if channels_first else len(shape) - 1
        if len(shape) == 3 and (tokens or not channels_first):
            return cls(TOKEN_WORDS[tokens or "mean"], axis, tokens=tokens or "mean")
        sides = [size for place, size in enumerate(shape) if place not in (0, axis)]
        cells = 2 ** int(log2(max(1, MAP_WIDTH / shape[axis])) / len(sides))
        grid = tuple(min(side, cells, finest) for side in sides)
        if prod(grid) == 1:
            return cls("each channel's mean" if prod(sides) > 1 else "", axis, grid)
        cut = f"each channel's mean over a grid of {' × '.join(map(str, grid))}"
        return cls("" if list(grid) == sides else cut, axis, grid)

    def __call__(self, x: Tensor, real: Array | None = None) -> Array:
        """A new float32 array (rows, width). `real`, (rows, tokens), marks what is not padding."""
        x = np.asarray(x, np.float32) if isinstance(x, np.ndarray) else x.float()
        if self.tokens:
            x = x.swapaxes(1, 2) if self.channel_axis == 1 else x
            real = lined_up(real, *x.shape[:2])
            if self.tokens == "mean":
                weights = real / np.maximum(real.sum(axis=1, keepdims=True), 1)
                x = _like(x, weights[:, None].astype(np.float32)) @ x
            else:
                x = x[np.arange(len(x)), place_of(self.tokens, real)]
        elif self.grid:
            x = self._over_grid(x)
        return np.array(to_numpy(x), np.float32).reshape(len(x), -1)

    def _over_grid(self, x: Tensor) -> Tensor:
        last = self.channel_axis == x.ndim - 1
        sides = tuple(x.shape[1:-1] if last else x.shape[-len(self.grid) :])
        if sides == self.grid:
            return x
        rows, after = len(x), x.shape[-1] if last else 1
        if self.channel_axis is None:
            edges = np.arange(self.grid[0] + 1) * sides[0] // self.grid[0]
            return np.add.reduceat(to_numpy(x), edges[:-1], axis=1) / np.diff(edges)
        # One axis at a time, so that a large image needs no large matrix.
        for side, cells in zip(reversed(sides), reversed(self.grid), strict=True):
            means = _like(x, _bands(side, cells))
            x = x.reshape(-1, side) @ means.T if after == 1 else means @ x.reshape(-1, side, after)
            after *= cells
        return x.reshape(rows, -1)


def lined_up(real: Array | None, rows: int, steps: int) -> Array:
    """Mark the real tokens of a block. A model may cut a batch's last steps if all are padding."""
    if real is None or real.shape[1] < steps or real[:, steps:].any():
        return np.ones((rows, steps), bool)
    return real[:, :steps]


def place_of(end: TokenPooling, real: Array) -> Array:
    """Where each row's first or last real token is."""
    last = real.shape[1] - 1 - real[:, ::-1].argmax(axis=1)
    return real.argmax(axis=1) if end == "first" else last


def seems_channels_first(shape: Sequence[int]) -> bool:
    """Whether maps of this shape have their sides last, as the two sizes that are most alike."""
    return len(shape) > 3 and abs(log2(shape[-1] / shape[-2])) <= abs(log2(shape[1] / shape[2]))


def _like(x: Tensor, values: Array) -> Tensor:
    return values if isinstance(x, np.ndarray) else x.new_tensor(values)


@lru_cache(64)
def _bands(size: int, count: int) -> Array:
    """The matrix (count, size) that averages `size` places in `count` even bands."""
    bands = np.arange(count)[:, None] == np.arange(size) * count // size
    return (bands / np.maximum(bands.sum(axis=1, keepdims=True), 1)).astype(np.float32)
