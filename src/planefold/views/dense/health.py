from dataclasses import replace

import numpy as np

from planefold.analysis.health import Health, health_of
from planefold.analysis.vitals import LayerHealth
from planefold.arrays import Array
from planefold.geometry.statistics import evenly
from planefold.options import real
from planefold.run.run import Run
from planefold.scene import Frame, Key, Panel, Part, Points, Scene, Text
from planefold.scene.panel import SQUARE, around
from planefold.scene.part import notes_of
from planefold.scene.shapes import pair
from planefold.scene.theme import MUTED, NEGATIVE, PAPER, POSITIVE, class_colour
from planefold.views.context import ViewContext
from planefold.views.dense_context import DenseContext
from planefold.views.needs import Need, require
from planefold.views.parts.charts import line_chart
from planefold.views.parts.layers.score_chart import layer_chart, probe_chart
from planefold.views.parts.layers.wording import pooling_notes
from planefold.views.view import view
from planefold.views.wording import counted, recipe

# Past this many columns, words no longer fit over each.
MOST_LABELLED = 6
# From the best to the worst. A neuron is drawn in the worst state that it is in.
STATES = {
    "working": "",
    "identical": "An identical neuron has the weights and bias of another.",
    "saturated": "A saturated neuron is on a flat end for nearly every row.",
    "constant": "A constant neuron has the same sum for every row.",
    "dead": "A dead neuron is off for every row.",
}
COLOURS = np.array([POSITIVE, class_colour(2), class_colour(1), MUTED, NEGATIVE])
SHAPES = np.array([0, 2, 3, 1, 6])
SHARES = (np.linspace(0, 1, 5), ["0%", "25%", "50%", "75%", "100%"])


@view(Need.DATA)
def health(context: ViewContext, *, epoch: float | None = None) -> Scene:
    """Layer by layer: how well a linear probe does, and which neurons are dead or saturated.

    Each fault found is stated in a sentence, with its remedy, the worst first. `epoch` examines
    the nearest checkpoint instead of the final model: 0 is the start of training.
    """
    run, data, when = context.run, context.data, ""
    if epoch is not None:
        index = _nearest_checkpoint(run, epoch)
        run, when = run.until(index), f" at epoch {run.epochs[index]:g}"
    report = health_of(run)
    sampled = f"a sample of {report.rows:,}" if report.rows < len(data) else f"all {len(data):,}"
    notes: list[Part] = [f"Neurons are measured on {sampled} rows, whether trained on or not."]
    panels = [probe_chart([run.spaces], SQUARE, [run])] if run.target else []
    if run.target and not data.label:
        notes.append("With no labels, the model's own answers stand in.")
        if run.classes:
            panels = [replace(panels[0], labels=("rows given the model's own answer", ""))]
    if report.layers and isinstance(context, DenseContext):
        if len(report.layers) > 1:
            panels.append(_neurons(report))
        if any(fault.kind in ("vanishing", "exploding") for fault in report.findings):
            panels.append(_signal(report))
        notes.append(recipe(context))
    else:
        panels.append(_dimensions(run))
        notes.append(pooling_notes(run.spaces))
    faults = [str(fault) for fault in report.findings]
    found = counted(len(faults), "fault") if faults else "no fault"
    return Scene(
        f"The {run.model.noun}'s health{when}: {found} found",
        "A layer helps when a linear probe does better after it than before it."
        if run.target
        else "A layer that uses few of its dimensions can tell few things apart.",
        panels,
        status=np.array(faults) if faults else report.verdict,
        notes=notes_of(notes),
    )


def _nearest_checkpoint(run: Run, epoch: float) -> int:
    epochs = np.array(run.epochs)
    if len(epochs) < 2:
        require(run, "health at an epoch", Need.HISTORY)
    return int(np.abs(epochs - real("epoch", epoch, 0, float(epochs[-1]))).argmin())


def _dimensions(run: Run) -> Panel:
    used = np.array([space.dimensions for space in run.spaces])
    texts = np.array([f"{space.dimensions:,} of {space.width:,}" for space in run.spaces])
    chart = layer_chart(run.spaces, used, texts, highest=max(used.max(), 1), size=SQUARE)
    axis = "components that hold 90% of the variance"
    return replace(chart, title="The dimensions in use", labels=(axis, ""))


def _states(layer: LayerHealth) -> Array:
    """Each neuron's position in STATES."""
    signs = np.array([layer.is_twin, layer.is_saturated, layer.is_constant, layer.is_dead])
    return (signs * np.arange(1, len(STATES))[:, None]).max(axis=0)


def _columns(count: int) -> tuple[Array, list[str]]:
    """Ticks for that many layers."""
    places = 1 + evenly(count, 8)
    return places, [f"layer {place}" if count <= MOST_LABELLED else str(place) for place in places]


def _neurons(report: Health) -> Panel:
    """A dot for each hidden neuron, as high as the share of rows that turn it on."""
    layers, names = report.layers[:-1], np.array(list(STATES))
    by_layer = [_states(layer) for layer in layers]
    tallies = np.array([np.bincount(own, minlength=len(STATES)) for own in by_layer])
    states, widths, totals = np.concatenate(by_layer), tallies.sum(axis=1), tallies.sum(axis=0)
    x = [d + 0.7 * ((np.arange(n) + 0.5) / n - 0.5) for d, n in enumerate(widths, 1)]
    xy = pair(np.concatenate(x), np.concatenate([layer.active for layer in layers]))
    size, found = np.clip(34 / len(xy) ** 0.35, 3.5, 12), np.flatnonzero(totals)
    look = {"shape": SHAPES[states], "stroke": PAPER, "width": 0.5}
    marks: list[Part] = [
        Points(xy, COLOURS[states], size, name="neurons", **look),
        [Key.point(f"{names[i]} neuron", fill=COLOURS[i], shape=SHAPES[i]) for i in found],
        [STATES[name] for name in names[found]],
    ]
    if len(layers) < MOST_LABELLED:
        # Over each layer, its commonest ill.
        worst = np.where(tallies[:, 1:].any(axis=1), tallies[:, 1:].argmax(axis=1) + 1, 0)
        counts = [f"{row[w]:,} of {row.sum():,}" for row, w in zip(tallies, worst, strict=True)]
        tops = pair(np.arange(len(layers)) + 1.0, 1.1)
        for words, up in (counts, 7), (names[worst], -6):
            marks.append(Text(tops, words, COLOURS[worst], 11, offset=(0, up)))
    return Panel(
        Frame((0.5, len(layers) + 0.5, -0.04, 1.17)),
        marks,
        "Each hidden neuron",
        ("hidden layer", "rows for which its sum is positive"),
        ticks=(_columns(len(layers)), SHARES),
        note=f"Of {widths.sum():,}: " + ", ".join(f"{totals[i]:,} {names[i]}" for i in found),
    )


def _power_of_ten(power: int) -> str:
    """10 to that power as text, short enough to keep clear of the axis's title."""
    return f"{10.0**power:g}" if -2 <= power <= 3 else f"1e{power}"


def _signal(report: Health) -> Panel:
    """How much the sums vary from row to row, on a log scale."""
    powers = np.log10(np.maximum([layer.spread for layer in report.layers], 1e-30))
    last = len(powers)
    low, high = around(np.append(powers, [-1, 1])[:, None])
    marked = np.arange(np.ceil(low), high, np.ceil((high - low) / 7))
    return Panel(
        Frame((0.5, last + 0.5, low, high)),
        line_chart(np.arange(last) + 1, powers, dots=7, name="spread"),
        "The signal's strength",
        ("layer", "spread of a neuron's sum (log scale)"),
        ticks=(_columns(last), (marked, [_power_of_ten(int(power)) for power in marked])),
    )
