"""A scene laid out on a rectangle of pixels, ready to paint."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, final

import numpy as np
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import RendererAgg

from planefold import limits
from planefold.arrays import Array, Numeric
from planefold.errors import PlanefoldError
from planefold.render import lettering, printing
from planefold.render.painter import Painter
from planefold.scene import Frame, Mark, Points, Scene, Text
from planefold.scene.blocks import flow
from planefold.scene.formula import Evaluator
from planefold.scene.layout import lay_out
from planefold.scene.marks import map_columns
from planefold.scene.theme import PAPER, Theme, ThemeLike, palette

if TYPE_CHECKING:
    from planefold.render.raster import Raster

# With no size given, a still has this many pixels to each of the scene's.
DENSITY = 2
SMALLEST = 64
# Pixels an inch, for a still that has no width in print.
SCREEN_DPI = 144
HIDDEN = map_columns(Points(np.zeros((0, 2)), alpha=0), np.asarray)


@final
@dataclass(frozen=True, eq=False)
class Item:
    """A mark on the canvas, at `scale` pixels to each of the scene's.

    Its frame covers `area`, and its `window` is stretched over `box`; all are (x0, x1, y0, y1).
    A mark that `wraps` is a paragraph, broken into lines once its text is known.
    """

    mark: Mark
    frame: Frame
    window: Numeric
    area: tuple[int, ...]
    box: Array
    scale: float
    wraps: bool

    def bound(self, values: Evaluator) -> "Item":
        """This item with arrays for formulas. Of a hidden one, nothing else is computed."""
        if not values(self.mark.alpha).any():
            return replace(self, mark=HIDDEN, window=HIDDEN.xy)
        mark = map_columns(self.mark, values)
        mark = flow(mark, self.frame) if self.wraps and isinstance(mark, Text) else mark
        return replace(self, mark=mark, window=values(self.window))


@final
class Canvas:
    """`items` are in painting order. Give a `size` in pixels, or for print a width in `inches`."""

    def __init__(
        self,
        scene: Scene,
        size: tuple[int, int] | None = None,
        theme: ThemeLike = None,
        *,
        inches: float | None = None,
    ) -> None:
        if size and min(size) < SMALLEST:
            raise PlanefoldError(f"A size is {SMALLEST} pixels or more each way, not {size}.")
        limits.check(max(size or [0]), limits.PIXELS_A_SIDE, "pixels a side")
        self.theme = Theme.of(theme)
        self.palette, self.family = palette(theme), lettering.choose_family(self.theme.font)
        if inches:
            self.dpi = printing.DPI
            layout = printing.lay_out(scene, inches, self.theme)
            w, h = np.round(np.array(layout.size) * inches * self.dpi / layout.size[0])
        else:
            self.dpi, text_scale = SCREEN_DPI, self.theme.text_scale
            layout = lay_out(scene, size, text_scale)
            density = min(DENSITY * text_scale, limits.PIXELS_A_SIDE / max(layout.size))
            w, h = size or np.array(layout.size) * density
        self.size = int(w), int(h)
        scale = w / layout.size[0] if inches else min(w / layout.size[0], h / layout.size[1])
        left, top = (w - layout.size[0] * scale) / 2, (h + layout.size[1] * scale) / 2
        self.items = []
        for frame, marks, x, y, zoom, wraps in layout.viewports:
            across, down = frame.size
            corner = np.repeat([left + x * scale, top - (y + down * zoom) * scale], 2)
            whole, box = corner + np.array([[0, across, 0, down], frame.box]) * scale * zoom
            area = tuple(np.floor(whole + 0.5).astype(int).tolist())  # As Agg rounds a clip.
            place = {"window": frame.window, "area": area, "box": box, "scale": scale * zoom}
            self.items += [Item(mark, frame, **place, wraps=wraps) for mark in marks]

    @property
    def background(self) -> Array:
        """Red, green, blue and opacity from 0 to 1."""
        return np.append(self.palette[PAPER, :3], 0 if self.theme.is_transparent else 1)

    @property
    def paper(self) -> np.uint32:
        """The background's four bytes as one number."""
        return (self.background * 255).round().astype(np.uint8).view(np.uint32)[0]

    def blank(self) -> RendererAgg:
        """A renderer filled with the background."""
        renderer = RendererAgg(*self.size, 72)
        np.asarray(renderer.buffer_rgba()).view(np.uint32)[:] = self.paper
        return renderer

    def paint(
        self,
        renderer: RendererBase,
        item: Item,
        *,
        zoom: float = 1,
        raster: "Raster | None" = None,
    ) -> None:
        """Paint a bound item, on a renderer that has `zoom` pixels to each of the canvas's."""
        Painter(
            renderer,
            palette=self.palette,
            window=item.window,
            box=item.box * zoom,
            scale=item.scale * zoom,
            family=self.family,
            raster=raster,
        ).paint(item.mark)

    def paint_all(self, renderer: RendererBase, values: Evaluator, **options: Any) -> None:
        for item in self.items:
            self.paint(renderer, item.bound(values), **options)
