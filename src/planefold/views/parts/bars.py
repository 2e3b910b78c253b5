"""Named bars, one under another."""

import numpy as np

from planefold.arrays import Numeric
from planefold.scene import Frame, Mark, Paths, Text
from planefold.scene.shapes import pair
from planefold.scene.theme import INK, NONE

MARGINS = (10, 44, 10, 36)
# Each bar has a line of height 1: its name above, and itself below.
NAME, BAR = 0.2, np.array([-0.4, -0.4, -0.06, -0.06])


def named_bars(
    frame: Frame, ends: tuple[Numeric, Numeric], names: Numeric, amounts: Numeric, **style: Numeric
) -> list[Mark]:
    """Bars between `ends`, at heights 0, −1, −2 and so on. `style` is that of `Paths`."""
    (start, end), y = ends, -np.arange(len(ends[1]), dtype=float)
    corners = start[:, None] + (end - start)[:, None] * np.array([0, 1, 1, 0])
    left, right = frame.window[0], frame.window[1]
    return [
        Paths(pair(corners, y[:, None] + BAR), NONE, name="bars", **style),
        Text(pair(left, y + NAME), names, INK, 12, align=0, halo=1, name="names"),
        Text(pair(right, y + NAME), amounts, INK, 12, align=1, halo=1, name="amounts"),
    ]
