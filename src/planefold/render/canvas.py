"""A scene laid out on a rectangle of pixels, ready to paint."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, final

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg

from planefold import limits
from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.render.painter import Painter
from planefold.scene import Frame, Mark, Scene, Text
from planefold.scene.formula import Evaluator
from planefold.scene.layout import PARAGRAPH, flow, lay_out
from planefold.scene.marks import map_columns
from planefold.scene.theme import PAPER, palette

# With no size given, a still has this many pixels to each of the scene's.
DENSITY = 2
SMALLEST = 64


@final
@dataclass(frozen=True, eq=False)
class Item:
    """A mark on the canvas, at `scale` pixels to each of the scene's.

    Its frame covers `area`, and its `window` is stretched over `box`; all are (x0, x1, y0, y1).
    """

    mark: Mark
    frame: Frame
    window: Any
    area: tuple[int, ...]
    box: Array
    scale: float

    def bound(self, values: Evaluator) -> "Item":
        """This item with arrays for formulas."""
        return replace(self, mark=map_columns(self.mark, values), window=values(self.window))


@final
class Canvas:
    """`items` are in painting order."""

    def __init__(self, scene: Scene, size: tuple[int, int] | None, theme: str) -> None:
        self.palette = palette(theme)
        size = None if size is None else checked_size(size)
        layout = lay_out(scene, size)
        w, h = size or np.array(layout.size) * min(DENSITY, limits.PIXELS_A_SIDE / max(layout.size))
        self.size = int(w), int(h)
        scale = min(w / layout.size[0], h / layout.size[1])
        left, top = (w - layout.size[0] * scale) / 2, (h + layout.size[1] * scale) / 2
        self.items = []
        for viewport, x, y, zoom in layout.viewports:
            frame, (across, down) = viewport.frame, viewport.frame.size
            corner = np.repeat([left + x * scale, top - (y + down * zoom) * scale], 2)
            whole, box = corner + np.array([[0, across, 0, down], frame.box]) * scale * zoom
            area = tuple(np.floor(whole + 0.5).astype(int).tolist())  # As Agg rounds a clip.
            self.items += [
                Item(mark, frame, frame.window, area, box, scale * zoom) for mark in viewport.marks
            ]

    @property
    def paper(self) -> np.uint32:
        """The background's four bytes as one number."""
        return (self.palette[PAPER] * 255).round().astype(np.uint8).view(np.uint32)[0]

    def blank(self, kind: type[RendererAgg] = RendererAgg) -> RendererAgg:
        """A renderer filled with the paper's colour."""
        renderer = kind(*self.size, 72)
        np.asarray(renderer.buffer_rgba()).view(np.uint32)[:] = self.paper
        return renderer

    def paint(self, renderer: Any, item: Item, zoom: float = 1) -> None:
        """Paint a bound item."""
        mark = item.mark
        if isinstance(mark, Text) and mark.name == PARAGRAPH:
            mark = flow(mark, item.frame)
        Painter(renderer, self.palette, item.window, item.box * zoom, item.scale * zoom).paint(mark)

    def paint_all(self, renderer: Any, values: Evaluator, zoom: float = 1) -> None:
        for item in self.items:
            self.paint(renderer, item.bound(values), zoom)


def checked_size(size: Any) -> tuple[int, int]:
    sides = list(size) if isinstance(size, tuple | list) else []
    if len(sides) != 2 or not all(isinstance(n, Real) and float(n) >= SMALLEST for n in sides):
        raise PlanefoldError(
            f"A size is (width, height), each {SMALLEST} pixels or more, but got {size!r}."
        )
    limits.check(max(sides), limits.PIXELS_A_SIDE, "pixels a side")
    return int(sides[0]), int(sides[1])
