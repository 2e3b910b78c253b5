"""The playground's scenes, put together from the parts of the views."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from planefold.data.dataset import Dataset
from planefold.learning.settings import Settings
from planefold.learning.start import blank_network
from planefold.numerals import amount
from planefold.playground.experiment import Experiment
from planefold.playground.lines import layer_lines
from planefold.playground.tools import Tools
from planefold.run.run import Run
from planefold.scene import Drag, Frame, Panel, Part, Paths, Points, Scene, control, keyed
from planefold.scene.formula import default_value
from planefold.scene.panel import TICK_SIZE, Size
from planefold.scene.part import marks_of
from planefold.scene.theme import ACCENT, NONE, PAPER
from planefold.scene.words import width
from planefold.views.dense_context import DenseContext
from planefold.views.parts.maps.background import COARSE, Background, background
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.motion.timeline import Timeline
from planefold.views.parts.rows.dots import dots, keyed_dots

# The cells a side of a background at rest, and what one may cost in rows times weights.
SHARP, MOVING_WORK, RESTING_WORK = 170, 13e6, 70e6
POINTER = control("pointer", [0, 0])
# With something to follow it, a press is heard even where the last one was.
HEARD = {control("pressed", 0): 1}
THUMBNAILS = WeakKeyDictionary[Dataset, Scene]()


def _backdrop(context: DenseContext, chart: Chart, *, hard: bool = False) -> Background:
    # An activation costs about as much as thirty weights.
    network, moving = context.network, context.preview
    cost = len(network.parameters) + 30 * network.hyperplanes
    affordable = ((MOVING_WORK if moving else RESTING_WORK) / cost) ** 0.5
    side = int(np.clip(affordable, 40, COARSE if moving else SHARP))
    return background(context, network, chart.plane, chart.frame.window, side, graded=not hard)


def pinned_outline(chart: Chart, pinned: Run) -> Part:
    """The pinned network's boundary or curve, if it has these columns and the plane is true."""
    is_alike = pinned.network.features == chart.context.network.features
    if not (is_alike and chart.plane.measured(pinned.network, chart.context.X).is_true):
        return None
    drawn = _backdrop(replace(chart.context, run=pinned, preview=True), chart)
    # In regression, a curve is the shade, and a field has no outline.
    lines = drawn.lines if pinned.classes else [m for m in drawn.shade if isinstance(m, Paths)]
    return [keyed(Paths(m.xy, ACCENT, 1.3, alpha=0.6, name="pinned"), "pinned") for m in lines]


def regions(context: DenseContext, chart: Chart, tools: Tools, tool: str, pinned: Part) -> Scene:
    """The large picture: what the network predicts, under the rows."""
    options, plane = tools.session.options, context.plane
    title, note = "The rows", "A projection: no slice is true here. Try the Space tab"
    under: Part = None
    ends = None
    if plane.is_true:
        title, note = "What the network predicts", Chart(context).note
        lines, ends = layer_lines(context, chart, *tools.chosen) if tool == "line" else ([], None)
        under = [_backdrop(context, chart, hard=options["hard"]).marks, pinned, lines]
    handles = ends is not None and Points(ends, PAPER, 14, stroke=ACCENT, width=3, name="handles")
    tested = tools.session.experiment.trainer.held_out[context.shown]
    hollow, alpha = (tested, 1) if options["tests"] else (False, ~tested)
    rows = keyed_dots(chart.context, chart.xy, hollow, alpha=alpha)
    panel = chart.panel(under, handles, rows=rows, title=title, note=note)
    if tool != "look":
        at = control("pointer", chart.frame.low + chart.frame.span / 2) if ends is None else ends[0]
        panel = replace(panel, gestures=[Drag(POINTER, at, then=HEARD)])
    return Scene(title, "", [panel])


def losses(experiment: Experiment, pinned: Run | None, size: Size) -> Scene:
    """The loss curves, small, with a cursor that can be dragged."""
    timeline = Timeline(experiment.history, np.array([experiment.position]))
    panel = timeline.loss_panel()
    window, marks, epochs = panel.frame.window, list(panel.marks), panel.ticks[0]
    if pinned and pinned.history:
        theirs = Timeline(pinned.history, np.zeros(1, int))
        other = theirs.loss_panel()
        epochs = other.ticks[0] if other.frame.window[1] > window[1] else epochs
        window = np.maximum(window, other.frame.window)
        marks = [*marks_of(theirs.loss_curves(ACCENT, alpha=0.6, name="pinned")), *marks]
    top = float(f"{0.75 * window[3]:.1g}")
    ticks = (epochs, (np.array([0, top]), ["0", amount(top, 1)]))
    left = max(38, width(amount(top, 1), TICK_SIZE) + 10)
    # The dots at epoch 0 need a little room.
    frame = Frame(window - [0.012 * window[1], 0, 0, 0], size, (left, 19, 10, 5))
    drag = Drag(POINTER, np.array([default_value(timeline.cursor), window[3] / 2]), then=HEARD)
    small = Panel(frame, marks, labels=("", ""), ticks=ticks, gestures=[drag])
    return Scene("The loss, epoch by epoch", "", [small])


def thumbnail(data: Dataset) -> Scene:
    """A small picture of the rows, made once for each set."""
    if data not in THUMBNAILS:
        settings = Settings(hidden=()).resolved(data, len(data))
        run = Run(blank_network(data, np.arange(len(data)), settings), data)
        chart = Chart(DenseContext.of(run))
        rows = dots(chart.context, chart.xy[:260], size=2.2 if len(data) > 30 else 6, stroke=NONE)
        frame = Frame(chart.frame.window, (40, 40), (1, 1, 1, 1))
        THUMBNAILS[data] = Scene(data.name, "", [Panel(frame, [rows])])
    return THUMBNAILS[data]
