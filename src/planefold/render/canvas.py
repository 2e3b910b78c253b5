"""A scene laid out on a rectangle of pixels, ready to paint."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any, final

import numpy as np

from planefold import limits
from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.render.painter import Painter
from planefold.scene import Frame, Mark, Scene, Text
from planefold.scene.formula import Evaluator
from planefold.scene.layout import PARAGRAPH, flow, lay_out
from planefold.scene.marks import map_columns
from planefold.scene.theme import palette

# With no size given, a still has this many pixels to each of the scene's.
DENSITY = 2


@final
@dataclass(frozen=True, eq=False)
class Item:
    """A mark, and the box, (x0, x1, y0, y1), that its frame's window fills on the canvas."""

    mark: Mark
    frame: Frame
    box: Array


@final
class Canvas:
    """`items` are in painting order. `scale` is the canvas's pixels to each of the scene's."""

    def __init__(self, scene: Scene, size: tuple[int, int] | None, theme: str) -> None:
        self.palette = palette(theme)
        layout = lay_out(scene, size and checked_size(size))
        w, h = size or np.array(layout.size) * min(DENSITY, limits.PIXELS_A_SIDE / max(layout.size))
        self.size = int(w), int(h)
        self.scale = min(w / layout.size[0], h / layout.size[1])
        left, top = (w - layout.size[0] * self.scale) / 2, (h + layout.size[1] * self.scale) / 2
        self.items = []
        for sheet, x, y in layout.sheets:
            corner = np.repeat([x, -y - sheet.frame.size[1]], 2)
            box = (sheet.frame.box + corner) * self.scale + np.repeat([left, top], 2)
            self.items += [Item(mark, sheet.frame, box) for mark in sheet.marks]

    def paint(
        self, renderer: Any, values: Evaluator, items: Iterable[Item], zoom: float = 1
    ) -> None:
        for item in items:
            mark = map_columns(item.mark, values)
            if isinstance(mark, Text) and mark.name == PARAGRAPH:
                mark = flow(mark, item.frame)
            window = values(item.frame.window)
            Painter(renderer, self.palette, window, item.box * zoom, self.scale * zoom).paint(mark)


def checked_size(size: Any) -> tuple[int, int]:
    sides = list(size) if isinstance(size, tuple | list) else []
    if len(sides) != 2 or not all(isinstance(n, Real) and not n < 64 and n == n for n in sides):
        raise PlanefoldError(f"A size is (width, height), each 64 pixels or more, but got {size}.")
    limits.check(max(sides), limits.PIXELS_A_SIDE, "pixels a side")
    return int(sides[0]), int(sides[1])
