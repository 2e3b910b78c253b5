"""Heights over a plane, as a surface of small tiles."""

from collections.abc import Callable

import numpy as np

from planefold.arrays import Array
from planefold.scene import Paths


def relief(xyz: Array, colour: Callable[[Array], Array], tint: float) -> Paths:
    """A tile for each cell of a grid, (rows, columns, 3), in the `colour` of its height."""
    corners = [xyz[:-1, :-1], xyz[:-1, 1:], xyz[1:, 1:], xyz[1:, :-1]]
    tiles = np.stack(corners, axis=2).reshape(-1, 4, 3)
    shade = colour(tiles[..., 2].mean(axis=1))
    return Paths(tiles, shade, 0.5, alpha=0.8, fill=shade, tint=tint, name="surface")
