"""A panel in a user's own matplotlib axes, in their style."""

import math
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from matplotlib import rcParams, rcParamsDefault
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import PathCollection
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.lines import Line2D

from planefold.arrays import Array
from planefold.progress import remark
from planefold.render import lettering, printing
from planefold.render.painter import MARKERS, Painter
from planefold.render.still import Painting
from planefold.scene import Mark, Panel, Paths, Points, Scene, blocks
from planefold.scene.formula import Evaluator
from planefold.scene.layout import shown_keys
from planefold.scene.marks import map_columns
from planefold.scene.theme import (
    MUTED,
    NONE,
    PAPER,
    SMALLEST_POINTS,
    Theme,
    ThemeLike,
    palette,
)
from planefold.scene.words import wrap

TOO_SMALL = f"A panel's labels are under {SMALLEST_POINTS} pt, so as to fit. Give it larger axes."


def draw_in(ax: Axes, scene: Scene, *, place: int, theme: ThemeLike) -> None:
    """Paint the panel at `place` in the data coordinates of `ax`, for the user to draw over."""
    values = Evaluator(scene.settings)
    panel = printing.bound(scene.panels[place], values)
    style = _theme_of(ax) if theme is None else Theme.of(theme)
    colours = palette(style)
    if theme is not None:
        ax.set_facecolor("none" if style.is_transparent else tuple(colours[PAPER]))
    if style.font == Theme().font:
        family = get_font(findfont(FontProperties())).family_name
    else:
        family = lettering.choose_family(style.font)
    face = printing.Typeface(family, style.font_size or rcParams["font.size"])
    remark_once = cache(remark)

    def paint(renderer: RendererBase) -> None:
        window, box = np.array([*ax.get_xlim(), *ax.get_ylim()]), ax.bbox.get_points().T.ravel()
        pixel = face.pixel * float(np.asarray(renderer.points_to_pixels(1)))
        stretch = np.min(np.diff(box)[::2] / np.diff(panel.frame.box)[::2]) / pixel
        bare = replace(panel, labels=(None, None))
        if not (plot := printing.fitted(bare, stretch, face)):
            plot = blocks.plot(bare, stretch, stretch)
            remark_once(TOO_SMALL)
        inner = plot.viewports[1]
        scale = pixel * inner.zoom
        painter = Painter(
            renderer, palette=colours, window=window, box=box, scale=scale, family=family
        )
        for mark in inner.marks:
            painter.paint(mark)

    ax.add_artist(Painting(paint))
    for mark in panel.marks:
        if isinstance(mark, Points):  # Unseen, but `ax.legend()` keeps clear of them.
            ax.add_collection(
                PathCollection([], offsets=mark.xy, offset_transform=ax.transData, visible=False),
                autolim=False,
            )
    ax.set(xlim=panel.frame.window[:2], ylim=panel.frame.window[2:])
    if math.isclose(*panel.frame.unit, rel_tol=1e-5):
        ax.set_aspect("equal")
    _label(ax, panel, colours)
    for key in shown_keys(scene):
        # Matplotlib hides a label that starts with an underscore, and sets math between dollars.
        label = lettering.printable(key.label).replace("$", r"\$")
        label = f" {label}" if label.startswith("_") else label
        look = _handle(map_columns(key.mark, values), colours, face.pixel)
        ax.add_artist(Line2D([], [], label=label, **look))


def _theme_of(ax: Axes) -> Theme:
    """The axes' background, and the user's own cycle of colours if they have set one."""
    cycle = rcParams["axes.prop_cycle"]
    colours = () if cycle == rcParamsDefault["axes.prop_cycle"] else cycle.by_key().get("color", ())
    behind = (ax.get_facecolor(), ax.figure.get_facecolor(), (1, 1, 1, 1))
    return Theme(colours, next(colour for colour in behind if np.array(colour)[3]))


def _label(ax: Axes, panel: Panel, colours: Array) -> None:
    title, note = lettering.printable(panel.title), lettering.printable(panel.note)
    note_size = max(SMALLEST_POINTS, 0.75 * rcParams["font.size"])
    lines = wrap(note, 72 * ax.bbox.width / ax.figure.dpi, note_size)
    pad = rcParams["axes.titlepad"] + 1.2 * note_size * len(lines)
    ax.set_title(title, pad=pad, **_as_typed(title))
    if note:
        across = ("left", "center", "right").index(side := rcParams["axes.titlelocation"]) / 2
        above: Any = {"xycoords": "axes fraction", "xytext": (0, 4), "textcoords": "offset points"}
        look = {"ha": side, "size": note_size, "color": colours[MUTED], **_as_typed(note)}
        ax.annotate("\n".join(lines), (across, 1), **above | look)
    for axis, label, named in zip((ax.xaxis, ax.yaxis), panel.labels, panel.ticks, strict=True):
        text = lettering.printable(label or "")
        axis.set_visible(label is not None)
        axis.set_label_text(text, **_as_typed(text))
        if named:
            names, limits = [lettering.printable(n) for n in named[1]], axis.get_view_interval()
            shown = np.flatnonzero((named[0] >= min(limits)) & (named[0] <= max(limits)))
            axis.set_ticks(named[0][shown], [names[i] for i in shown], **_as_typed("".join(names)))
    if None in panel.labels:
        ax.spines[:].set_visible(False)
        for side, label in zip(("bottom", "left"), panel.labels, strict=True):
            ax.spines[side].set_visible(label is not None)


def _handle(mark: Mark, colours: Array, pixel: float) -> dict[str, Any]:
    """The settings of a line that looks like a key's mark, whose pixel is so many points."""
    if not isinstance(mark, Points | Paths):
        return {"linestyle": "none"}

    def first(column: Array) -> float:
        return float(np.ravel(column)[0])

    fill = colours[int(first(mark.fill))] * [1, 1, 1, first(mark.alpha) * first(mark.tint)]
    stroke = colours[int(first(mark.stroke))] * [1, 1, 1, first(mark.alpha)]
    width = first(mark.width) * pixel
    if isinstance(mark, Paths) and first(mark.fill) == NONE:
        return {"color": stroke, "linewidth": width, "linestyle": "--" if first(mark.dash) else "-"}
    marker = {"marker": "s", "markersize": 12 * pixel}
    if isinstance(mark, Points):
        outline: Any = MARKERS[int(first(mark.shape))]
        reach = 2 * np.abs(outline.vertices).max()
        marker = {"marker": outline, "markersize": reach * first(mark.size) * pixel}
    inks = {"color": fill, "markerfacecolor": fill, "markeredgecolor": stroke}
    return {"linestyle": "none", "markeredgewidth": width, **marker, **inks}


def _as_typed(text: str) -> dict[str, Any]:
    """Settings for text in the user's own font, with others behind it for what that lacks."""
    families = [*rcParams["font.family"], *lettering.families(text)]
    return {"parse_math": False, "usetex": False, "fontfamily": families}
