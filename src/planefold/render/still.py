"""A scene with its controls bound: as PNG, SVG or PDF, or in a user's own axes."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, final

import numpy as np
from matplotlib import rcParams, style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from planefold.arrays import Array
from planefold.render import lettering
from planefold.render.canvas import Canvas
from planefold.render.painter import Painter
from planefold.scene import Panel, Scene
from planefold.scene.formula import Evaluator
from planefold.scene.marks import map_columns
from planefold.scene.theme import PAPER, palette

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

    def __init__(self, paint: Callable[[Any], None]) -> None:
        super().__init__()
        self._paint = paint
        self.set(zorder=0.9, in_layout=False)

    def draw(self, renderer: Any) -> None:
        if self.get_visible():
            self._paint(renderer)


def pixels(scene: Scene, size: tuple[int, int] | None = None, theme: str = "light") -> Array:
    """The still as bytes of red, green, blue and opacity, (height, width, 4)."""
    canvas = Canvas(scene, size, theme)
    renderer = canvas.blank()
    canvas.paint_all(renderer, Evaluator(scene.settings))
    return np.asarray(renderer.buffer_rgba())


def save_still(scene: Scene, path: Path, size: tuple[int, int] | None, theme: str) -> None:
    if path.suffix.lower() == ".png":
        Image.fromarray(pixels(scene, size, theme)).convert("RGB").save(path, compress_level=2)
        return
    canvas, values = Canvas(scene, size, theme), Evaluator(scene.settings)
    undated = {"Date" if path.suffix.lower() == ".svg" else "CreationDate": None}
    with style.context(["default", VECTOR_SETTINGS]):
        figure = Figure(np.array(canvas.size) / 144, facecolor=tuple(canvas.palette[PAPER]))
        figure.add_artist(Painting(lambda r: canvas.paint_all(r, values, zoom=0.5)))
        figure.savefig(path, dpi=144, metadata=undated)


def draw_in(ax: Axes, panel: Panel, values: Evaluator, theme: str) -> None:
    """Paint a panel in the data coordinates of `ax`, so that the user can draw over it."""
    marks, colours = [map_columns(mark, values) for mark in panel.marks], palette(theme)

    def paint(renderer: Any) -> None:
        window, box = np.array([*ax.get_xlim(), *ax.get_ylim()]), ax.bbox.get_points().T.ravel()
        scale = np.min(np.diff(box)[::2] / np.diff(panel.frame.box)[::2])
        for mark in marks:
            Painter(renderer, colours, window, box, scale).paint(mark)

    ax.add_artist(Painting(paint))
    window = values(panel.frame.window)
    ax.set(xlim=window[:2], ylim=window[2:], facecolor=tuple(colours[PAPER]))
    if math.isclose(*values(panel.frame.unit), rel_tol=1e-5):
        ax.set_aspect("equal")
    title = "\n".join(filter(None, (_said(values(text)) for text in (panel.title, panel.note))))
    ax.set_title(title, size="medium", **_as_typed(title))
    for axis, label, named in zip((ax.xaxis, ax.yaxis), panel.labels, panel.ticks, strict=True):
        text = "" if label is None else _said(values(label))
        axis.set_visible(label is not None)
        axis.set_label_text(text, **_as_typed(text))
        if named:
            names = [_said(name) for name in named[1]]
            axis.set_ticks(named[0], names, **_as_typed("".join(names)))
    if all(label is None for label in panel.labels):
        ax.spines[:].set_visible(False)


def _said(text: object) -> str:
    return lettering.printable(str(text))


def _as_typed(text: str) -> dict[str, Any]:
    """Settings for text in the user's own font, with others behind it for what that lacks."""
    families = [*rcParams["font.family"], *lettering.families(text.replace("\n", ""), False)]
    return {"parse_math": False, "usetex": False, "fontfamily": families}
