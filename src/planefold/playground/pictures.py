"""The playground's scenes, put together from the parts of the views."""

from dataclasses import replace
from functools import cache

import numpy as np

from planefold import views
from planefold.arrays import Array, Numeric
from planefold.data.dataset import Dataset
from planefold.data.sources import dataset
from planefold.learning.settings import Settings
from planefold.learning.start import blank_network
from planefold.numerals import amount
from planefold.playground.editing import can_drag, handles
from planefold.playground.editor import Editor
from planefold.render.wire import pack
from planefold.run.history import History
from planefold.run.run import Run
from planefold.scene import (
    Drag,
    Frame,
    Key,
    Mark,
    Panel,
    Paths,
    Points,
    Scene,
    control,
    default_value,
)
from planefold.scene.panel import TICK_SIZE, Size
from planefold.scene.part import marks_of
from planefold.scene.shapes import QUARTER_TURN, arrows, length, padded
from planefold.scene.theme import ACCENT, INK, NONE, PAPER
from planefold.scene.words import width
from planefold.views.dense_context import DenseContext
from planefold.views.parts.maps.background import COARSE, Background, background
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.maps.neuron_lines import courses, drawn_neurons
from planefold.views.parts.motion.timeline import Timeline
from planefold.views.parts.rows.dots import dots, hollow_key, legend
from planefold.views.wording import agreement

# The cells a side of a background at rest, and what one may cost in rows times weights.
SHARP, MOVING_WORK, RESTING_WORK = 170, 13e6, 70e6
POINTER = control("pointer", [0, 0])
# With something to follow it, a press is heard even where the last one was.
HEARD = {control("pressed", 0): 1}


def drag(at: Numeric) -> Drag:
    return Drag(POINTER, at, HEARD)


def backdrop(context: DenseContext, chart: Chart, *, hard: bool = False) -> Background:
    # An activation costs about as much as thirty weights.
    network, moving = context.network, context.preview
    cost = len(network.parameters) + 30 * network.hyperplanes
    affordable = ((MOVING_WORK if moving else RESTING_WORK) / cost) ** 0.5
    side = int(np.clip(affordable, 40, COARSE if moving else SHARP))
    return background(context, network, chart.plane, chart.frame.window, side, graded=not hard)


def pinned_outline(chart: Chart, pinned: Run) -> list[Mark]:
    """The pinned network's boundary or curve, if it has these columns and the plane is true."""
    if pinned.network.features != chart.context.network.features:
        return []
    if not chart.plane.measured(pinned.network, chart.context.X).is_true:
        return []
    drawn = backdrop(replace(chart.context, run=pinned, preview=True), chart)
    # In regression, a curve is the shade, and a field has no outline.
    lines = drawn.lines if pinned.classes else [m for m in drawn.shade if isinstance(m, Paths)]
    return [Paths(line.xy, ACCENT, 1.3, alpha=0.6, name="pinned") for line in lines]


def neuron_marks(
    context: DenseContext, chart: Chart, chosen: tuple[int, int]
) -> tuple[list[Mark], Array | None]:
    """The lines of the chosen neuron's layer, and the chosen one's handles if it has any."""
    network, (depth, place), frame = context.network, chosen, chart.frame
    if not len(neurons := drawn_neurons(context, depth)):
        return [], None
    *others, own = courses(chart, network, depth, np.append(neurons, place), frame.window)
    marks: list[Mark] = [
        Paths(padded(others), INK, 1, alpha=0.45, name="lines"),
        Paths(padded([own]), ACCENT, 2.6, name="chosen line"),
    ]
    if depth > 1 or not can_drag(chart, network) or not len(own):
        return marks, None
    ends = handles(chart, network)[place]
    middle, left = ends.mean(axis=0)[None], (ends[1:] - ends[:1]) / frame.unit @ QUARTER_TURN
    tip = middle + 20 * left / length(left) * frame.unit
    return [*marks, arrows(frame, middle, tip, ACCENT, width=2)], ends


def regions(
    context: DenseContext, chart: Chart, editor: Editor, tool: str, pinned: list[Mark]
) -> Scene:
    """The large picture: what the network predicts, under the rows."""
    session, tests = editor.session, editor.session.options["tests"]
    held_out = context.run.held_out
    assert held_out is not None
    plane, tested = context.plane, held_out[context.shown]
    note = "" if plane.kind == "whole" else f"A slice that {agreement(context, plane.agreement)}"
    under, over, ends = [], [], None
    if plane.is_true:
        under = backdrop(context, chart, hard=session.options["hard"]).marks + pinned
    else:
        note = "A projection: no slice is true here. Try the Space tab"
    if tool == "line" and plane.is_true:
        lines, ends = neuron_marks(context, chart, editor.chosen)
        under += lines
    if ends is not None:
        over = [Points(ends, PAPER, 14, stroke=ACCENT, width=3, name="handles")]
    rows = dots(chart.context, chart.xy, tested, alpha=1 if tests else ~tested)
    title = "What the network predicts" if plane.is_true else "The rows"
    panel = chart.panel(under, over, rows=rows, title=title, note=note)
    if tool != "look":
        middle = chart.frame.low + chart.frame.span / 2
        at = ends[0] if ends is not None else control("pointer", middle)
        panel = replace(panel, gestures=[drag(at)])
    keys = legend(chart.context)
    if tests and tested.any():
        keys.append(hollow_key(chart.context))
    if pinned and plane.is_true:
        keys.append(Key.line("pinned", ACCENT, 1.3))
    return Scene(title, "", [panel], keys)


def losses(history: History, position: int, *, pinned: Run | None, size: Size) -> Scene:
    """The loss curves, small, with a cursor that can be dragged."""
    timeline = Timeline(history, np.array([position]))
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
    at = np.array([default_value(timeline.cursor), window[3] / 2])
    small = Panel(frame, marks, labels=("", ""), ticks=ticks, gestures=[drag(at)])
    return Scene("The loss, epoch by epoch", "", [small])


def preview(context: DenseContext) -> DenseContext:
    """For one frame of many. Hidden neurons keep their plain names while they are changing."""
    *hidden, last = context.network.layers
    named = zip(hidden, context.network.neuron_names(context.data.label), strict=False)
    layers = (*(replace(layer, names=names) for layer, names in named), last)
    run = replace(context.run, model=replace(context.network, layers=layers))
    moving = replace(context, run=run, preview=True)
    vars(run)["plane"], vars(moving)["near"] = context.plane, context.near
    return moving


def view(name: str, context: DenseContext) -> Scene:
    options = {"layer": "all"} if name == "space" else {}
    return views.VIEWS[name](context, **options).scene


def thumbnail(data: Dataset) -> bytes:
    """A small picture of the rows, packed."""
    settings = Settings(hidden=()).resolved(data, len(data))
    chart = Chart(DenseContext.of(Run(blank_network(data, np.arange(len(data)), settings), data)))
    rows = dots(chart.context, chart.xy[:260], size=2.2 if len(data) > 30 else 6, stroke=NONE)
    frame = Frame(chart.frame.window, (40, 40), (1, 1, 1, 1))
    return pack(Scene(data.name, "", [Panel(frame, [rows])]))


@cache
def built_in_thumbnail(name: str) -> bytes:
    return thumbnail(dataset(name))
