"""A scene laid out for paper: the text has its size in points, and the plots make room for it."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import final

import numpy as np

from planefold import limits
from planefold.errors import PlanefoldError
from planefold.progress import remark
from planefold.render import lettering
from planefold.render.collisions import faults
from planefold.scene import Panel, Scene, Text, blocks
from planefold.scene.blocks import GAP, Block
from planefold.scene.formula import Evaluator
from planefold.scene.layout import usual_columns, words
from planefold.scene.marks import map_columns
from planefold.scene.panel import LABEL_SIZE, MARGINS, SQUARE, TICK_SIZE
from planefold.scene.theme import SMALLEST_POINTS, TEXT_PIXELS, Theme

DPI, USUAL_POINTS = 300, 8
INCHES = {"in": 1, "mm": 1 / 25.4, "cm": 1 / 2.54, "pt": 1 / 72}
NARROWEST, WIDEST, PAGE_HEIGHT = 1, limits.PIXELS_A_SIDE // DPI, 9
# In pixels of the scene: the blank edge of a figure, and the size of its title.
EDGE, HEADLINE_SIZE = 2, 14
# How far a plot's box may stretch. Below `ROOMY` it takes a long page to justify it.
LEAST, ROOMY, MOST = 0.27, 0.42, 1.3
NARROWED = (0.88, 0.76)
# How much more than their plot markers may keep of their size, and text in a diagram's shapes.
SWELL = 1.25
# A chart of named lines that is this much taller than wide was made to stand beside a map. On its
# own, it needs only so many pixels a line.
SLENDER, NAMED_LINE = 1.5, 24


def as_inches(width: str | float) -> float:
    """A width such as "84mm" or "3.3in". A bare number is inches, as in matplotlib."""
    found = re.fullmatch(rf"(\d+\.?\d*|\.\d+) *({'|'.join(INCHES)})?", str(width).strip().lower())
    inches = float(found[1]) * INCHES[found[2] or "in"] if found else math.nan
    if not NARROWEST <= inches <= WIDEST:
        raise PlanefoldError(
            f"width is from {NARROWEST} to {WIDEST} inches, with its unit, such as '84mm' or "
            f"'3.3in', not {width!r}."
        )
    return inches


@final
@dataclass(frozen=True)
class Typeface:
    """A font family, with ordinary text at `points`."""

    family: str
    points: float

    @property
    def pixel(self) -> float:
        """A pixel of the scene, in points."""
        usual = max(self.points / TEXT_PIXELS, (SMALLEST_POINTS + 0.01) / TICK_SIZE)
        return usual / lettering.narrowing(self.family)

    @property
    def page(self) -> float:
        """The height of a page, in pixels of the scene."""
        return PAGE_HEIGHT * 72 / self.pixel

    @property
    def smallest(self) -> float:
        """The smallest size of text allowed, in pixels of the scene."""
        return (SMALLEST_POINTS + 0.01) / self.pixel / lettering.narrowing(self.family)


def lay_out(scene: Scene, inches: float, theme: Theme) -> Block:
    """The scene at that width, or an error that says how wide it must be."""
    face = Typeface(lettering.choose_family(theme.font), theme.font_size or USUAL_POINTS)
    values = Evaluator(scene.settings)
    panels = [bound(panel, values) for panel in scene.panels]
    grid = _arranged(panels, inches, face)
    if grid is None:
        raise PlanefoldError(
            f"At {inches * 25.4:.0f} mm this figure's text would overlap, be cut off or fall "
            f"under {SMALLEST_POINTS} pt. {_advice(panels, inches, face, tallest=math.inf)}"
        )
    if len(panels) > 1 and grid.size[1] > face.page:
        remark(
            f"At {inches * 25.4:.0f} mm the panels stack taller than a page. "
            + _advice(panels, inches, face, tallest=face.page)
        )
    room = _room(inches, face)
    scene = replace(scene, status=values(scene.status))
    above, below = words(scene, room, title_size=HEADLINE_SIZE)
    whole = blocks.stack([*above, grid.centred(room), *below], 7).edged(EDGE)
    limits.check(whole.size[1] * face.pixel / 72 * DPI, limits.PIXELS_A_SIDE, "pixels a side")
    return whole


def _advice(panels: Sequence[Panel], inches: float, face: Typeface, *, tallest: float) -> str:
    """The next width that serves, in steps that grow so that few are tried."""
    mm = 5 * int(inches * 25.4 / 5)
    while (mm := mm + 5 * max(1, mm // 60)) <= WIDEST * 25.4:
        if (grid := _arranged(panels, mm / 25.4, face)) and grid.size[1] <= tallest:
            return f"It needs width='{mm}mm'."
    return "Use a smaller font_size."


def bound(panel: Panel, values: Evaluator) -> Panel:
    """The panel with arrays and texts for its formulas."""
    x, y = (None if label is None else str(values(label)) for label in panel.labels)
    return replace(
        panel,
        frame=replace(panel.frame, window=values(panel.frame.window)),
        parts=[map_columns(mark, values) for mark in panel.marks],
        title=str(values(panel.title)),
        note=str(values(panel.note)),
        labels=(x, y),
        ticks=tuple(t and (values(t[0]), values(t[1]).tolist()) for t in panel.ticks),
    )


def _room(inches: float, face: Typeface) -> float:
    return inches * 72 / face.pixel - 2 * EDGE


def _arranged(panels: Sequence[Panel], inches: float, face: Typeface) -> Block | None:
    """The first legible arrangement that fits a page, or else the first, if there is one."""
    room, margins = _room(inches, face), MARGINS[0] + MARGINS[2]
    stretches = {
        across: min(((room + GAP) / across - GAP - margins) / (SQUARE[0] - margins), MOST)
        for across in range(1, 7)
    }
    roomy = [n for n in range(usual_columns(len(panels)), 1, -1) if stretches[n] >= ROOMY]
    tight = [n for n in stretches if n > max(roomy, default=1) and stretches[n] >= LEAST]
    # One column fills the width, or gives up some of it to fit a page.
    stacked = [max(stretches[1], 1), *(share * stretches[1] for share in NARROWED)]
    choices = [*((n, stretches[n]) for n in roomy), *((1, most) for most in stacked)]
    choices += [(n, stretches[n]) for n in tight]
    legible = []
    for across, most in choices if stretches[1] >= LEAST else []:
        shaped = [_lowered(panel) if across == 1 < len(panels) else panel for panel in panels]
        plots = [fitted(panel, min(most, _filling(panel, room)), face) for panel in shaped]
        if all(plots):
            cells = blocks.headed(
                panels, list(filter(None, plots)), level=across > 1, size=LABEL_SIZE
            )
            legible.append(blocks.rows(cells, room + 1e-6))
            if legible[-1].size[1] <= face.page or len(panels) == 1:
                return legible[-1]
    return legible[0] if legible else None


def _lowered(panel: Panel) -> Panel:
    """A panel as it is stacked: a slender chart is only as tall as its lines need."""
    frame, named, (w, h) = panel.frame, panel.ticks[1], panel.frame.size
    if not named or h < SLENDER * w:
        return panel
    needed = frame.margins[1] + frame.margins[3] + NAMED_LINE * len(named[1])
    return replace(panel, frame=replace(frame, size=(w, min(h, needed))))


def _filling(panel: Panel, room: float) -> float:
    """The stretch at which a panel is as wide as `room`."""
    box = panel.frame.box[1] - panel.frame.box[0]
    return float((room - panel.frame.size[0] + box) / box)


def fitted(panel: Panel, stretch: float, face: Typeface) -> Block | None:
    """A bound panel's plot with the largest text that adds no fault to those of its usual size."""
    usual = _fault_count(blocks.plot(panel, 1, 1), face)
    plots = candidates(panel, stretch, face) if stretch > 0.1 else ()
    return next((plot for plot in plots if _fault_count(plot, face) <= usual), None)


def candidates(panel: Panel, stretch: float, face: Typeface) -> Iterator[Block]:
    """Plots whose text is no smaller than print allows, from the largest text down."""
    is_diagram = not any(panel.frame.margins)
    # A diagram's lines end on its markers, so they scale together.
    zoom = stretch if is_diagram else min(1, SWELL * stretch)
    texts = [m for m in panel.marks if isinstance(m, Text) and np.size(m.text) and np.any(m.alpha)]
    least = min((np.min(mark.size) for mark in texts), default=np.inf)
    for size, scale in ((TICK_SIZE, zoom), (face.smallest, zoom), (face.smallest, stretch)):
        if not is_diagram or size / scale <= SWELL * least:
            marks = [
                replace(m, size=np.maximum(m.size, size / scale)) if isinstance(m, Text) else m
                for m in panel.marks
            ]
            yield blocks.plot(replace(panel, parts=marks), stretch, scale)


def _fault_count(plot: Block, face: Typeface) -> int:
    """Collisions, and texts on the axes that had to be shortened."""
    on_axes = (np.ravel(m.text) for m in plot.viewports[0].marks if isinstance(m, Text))
    shortened = sum(text.count("…") for texts in on_axes for text in texts)
    return len(faults(plot.viewports, face.family)) + int(shortened)
