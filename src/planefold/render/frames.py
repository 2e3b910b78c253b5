"""One picture after another on the same canvas, repainting only what has changed."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.render.canvas import Canvas, Item
from planefold.render.raster import Raster
from planefold.scene import Formula
from planefold.scene.formula import Evaluator, identical
from planefold.scene.marks import columns


@final
class FrameRenderer:
    """A picture is (height, width), with a pixel's red, green, blue and opacity in one uint32."""

    def __init__(self, canvas: Canvas, settings: Mapping[str, Array]) -> None:
        self._values = Evaluator(settings)
        renderer = canvas.blank()
        self._pixels = np.asarray(renderer.buffer_rgba()).view(np.uint32)[..., 0]
        self._picture: Array | None = None
        paint = partial(canvas.paint, renderer, raster=Raster(self._pixels))
        self._tiles = [
            _Tile(list(items), paint=paint, pixels=self._pixels, paper=canvas.paper)
            for _, items in groupby(canvas.items, lambda item: item.area)
        ]

    def picture(self, settings: Mapping[str, Array]) -> Array:
        """The picture under these controls: the same array as last time if nothing moved."""
        changed = self._values.set(settings)
        repainted = [tile.update(self._values, changed) for tile in self._tiles]
        if self._picture is None or any(repainted):
            self._picture = self._pixels.copy()
        return self._picture


@final
class _Tile:
    """A panel or paragraph. It remembers its pixels under the lowest item that last changed."""

    def __init__(
        self, items: Sequence[Item], *, paint: Callable[[Item], None], pixels: Array, paper: Numeric
    ) -> None:
        self._items, self._paint, self._paper = items, paint, paper
        x0, x1, y0, y1 = np.maximum(items[0].area, 0)
        self._pixels = pixels[::-1][y0:y1, x0:x1]
        self._controls = [
            frozenset().union(*(x.controls for x in _parts(item) if isinstance(x, Formula)))
            for item in items
        ]
        self._bound: list[Item] = []
        self._depth = 0
        self._under: Numeric = paper

    def update(self, values: Evaluator, changed: frozenset[str]) -> bool:
        """Bring the pixels up to date, and say whether that took any painting."""
        moved = self._bind(values, changed)
        if not moved:
            return False
        if moved[0] < self._depth:
            self._depth, self._under = 0, self._paper
        self._pixels[:] = self._under
        for depth in range(self._depth, len(self._bound)):
            if depth == moved[0] > self._depth:
                self._depth, self._under = depth, self._pixels.copy()
            self._paint(self._bound[depth])
        return True

    def _bind(self, values: Evaluator, changed: frozenset[str]) -> list[int]:
        """The positions of the items whose values are not what they were."""
        if not self._bound:
            self._bound = [item.bound(values) for item in self._items]
            return [0]
        moved: list[int] = []
        for depth, item in enumerate(self._items):
            if not changed.isdisjoint(self._controls[depth]):
                before, self._bound[depth] = self._bound[depth], item.bound(values)
                if moved or not all(map(identical, _parts(before), _parts(self._bound[depth]))):
                    moved.append(depth)
        return moved


def _parts(item: Item) -> list[Numeric]:
    return [item.window, *columns(item.mark).values()]
