"""From a layer's tokens or feature maps to one row of numbers for each example."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import log2, prod
from typing import Any, final

import numpy as np

from planefold.arrays import Array
from planefold.importers.frameworks import to_numpy

# A map's grid is as fine as keeps a row within this many numbers.
MAP_WIDTH = 1024
FINEST_GRID, FINEST_INPUT_GRID = 4, 32
FLAT_WIDTH = 8192


@final
@dataclass(frozen=True)
class Pooling:
    """Means over `grid` cells along each axis of a row but `channel_axis`, or else over tokens.

    It works on NumPy arrays and on tensors, so that only the pooled rows leave a device.
    """

    description: str = ""
    channel_axis: int | None = None
    grid: tuple[int, ...] = ()
    over_tokens: bool = False

    @classmethod
    def of(
        cls,
        shape: tuple[int, ...],
        *,
        channels_first: bool,
        masked: bool = False,
        finest: int = FINEST_GRID,
    ) -> "Pooling":
        """For tensors of `shape`, rows first. Channels or features come next, or last."""
        if len(shape) <= 2:
            if prod(shape[1:]) <= FLAT_WIDTH:
                return cls()
            return cls(f"its {shape[1]:,} numbers, averaged in bands", None, (MAP_WIDTH,))
        if len(shape) == 3 and not channels_first:
            padding = ", without the padding" if masked else ""
            return cls(f"the mean over its tokens{padding}", over_tokens=True)
        axis = 1 if channels_first else len(shape) - 1
        sides = [size for place, size in enumerate(shape) if place not in (0, axis)]
        cells = 2 ** int(log2(max(1, MAP_WIDTH / shape[axis])) / len(sides))
        grid = tuple(min(side, cells, finest) for side in sides)
        if len(grid) == 1 and masked:
            return cls("the mean over its tokens, without the padding", axis, over_tokens=True)
        if prod(grid) == 1:
            return cls("each channel's mean" if prod(sides) > 1 else "", axis, grid)
        cut = f"each channel's mean over a grid of {' × '.join(map(str, grid))}"
        return cls("" if list(grid) == sides else cut, axis, grid)

    def __call__(self, x: Any, mask: Array | None = None) -> Array:
        """A new float32 array (rows, width). `mask`, (rows, tokens), marks the real tokens."""
        x = np.asarray(x, np.float32) if isinstance(x, np.ndarray) else x.float()
        if self.over_tokens:
            x = x.swapaxes(1, 2) if self.channel_axis == 1 else x
            fits = mask is not None and mask.shape == tuple(x.shape[:2])
            weights = np.asarray(mask if fits else np.ones(x.shape[:2]), np.float32)
            weights = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1)
            x = _like(x, weights[:, None]) @ x
        elif self.grid:
            x = self._over_grid(x)
        return np.array(to_numpy(x), np.float32).reshape(len(x), -1)

    def _over_grid(self, x: Any) -> Any:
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


def seems_channels_first(shape: Sequence[int]) -> bool:
    """For maps, whose sides are more alike than a side and the count of channels are."""
    return len(shape) > 3 and abs(log2(shape[-1] / shape[-2])) <= abs(log2(shape[1] / shape[2]))


def _like(x: Any, values: Array) -> Any:
    return values if isinstance(x, np.ndarray) else x.new_tensor(values)


@lru_cache(64)
def _bands(size: int, count: int) -> Array:
    """The matrix (count, size) that averages `size` places in `count` even bands."""
    bands = np.arange(count)[:, None] == np.arange(size) * count // size
    return (bands / np.maximum(bands.sum(axis=1, keepdims=True), 1)).astype(np.float32)
