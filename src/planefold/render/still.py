"""A scene with its controls bound, as PNG, SVG or PDF."""

from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from typing import Any, final

import numpy as np
from matplotlib import style
from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from PIL import Image

from planefold.arrays import Array
from planefold.render import lettering
from planefold.render.canvas import DENSITY, Canvas
from planefold.scene import Scene
from planefold.scene.formula import Evaluator
from planefold.scene.theme import Theme, ThemeLike

# Text stays text, and the same scene gives the same file whatever the user's own settings.
VECTOR_SETTINGS: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "planefold",
    "pdf.fonttype": 42,
    "font.sans-serif": ["Helvetica", "Arial", lettering.FAMILY],  # For a reader who lacks the last.
}


@final
class Painting(Artist):
    """Lets matplotlib call a painter."""

    def __init__(self, paint: Callable[[RendererBase], None]) -> None:
        super().__init__()
        self._paint = paint
        self.set(zorder=0.9, in_layout=False)

    def draw(self, renderer: RendererBase) -> None:
        if self.get_visible():
            self._paint(renderer)


def pixels(scene: Scene, size: tuple[int, int] | None = None, theme: ThemeLike = None) -> Array:
    """The still as bytes of red, green, blue and opacity, (height, width, 4)."""
    return _pixels(Canvas(scene.still, size, theme), Evaluator(scene.settings))


def preview(scene: Scene) -> bytes:
    """The still as a PNG at a screen's own density."""
    file = BytesIO()
    Image.fromarray(pixels(scene)).convert("RGB").reduce(DENSITY).save(file, "png")
    return file.getvalue()


def _pixels(canvas: Canvas, values: Evaluator) -> Array:
    renderer = canvas.blank()
    canvas.paint_all(renderer, values)
    return np.asarray(renderer.buffer_rgba())


def save_still(
    scene: Scene,
    path: Path,
    *,
    size: tuple[int, int] | None,
    theme: Theme,
    inches: float | None,
) -> None:
    """Write a scene that has no tables, `size` pixels large, or so many `inches` wide in print."""
    canvas = Canvas(scene, size, theme, inches=inches)
    values = Evaluator(scene.settings)
    if path.suffix.lower() == ".png":
        picture = Image.fromarray(_pixels(canvas, values))
        picture = picture if canvas.theme.is_transparent else picture.convert("RGB")
        picture.save(path, compress_level=2, dpi=(canvas.dpi, canvas.dpi))
        return
    undated = {"Date" if path.suffix.lower() == ".svg" else "CreationDate": None}
    with style.context(["default", VECTOR_SETTINGS]):
        figure = Figure(np.array(canvas.size) / canvas.dpi, facecolor=tuple(canvas.background))
        # A vector renderer counts in points.
        figure.add_artist(Painting(lambda r: canvas.paint_all(r, values, zoom=72 / canvas.dpi)))
        figure.savefig(path, dpi=canvas.dpi, metadata=undated)
