import numpy as np

from planefold.analysis.health import Health, health_of
from planefold.analysis.vitals import LayerHealth
from planefold.arrays import Array
from planefold.geometry.statistics import evenly
from planefold.options import real
from planefold.run.run import Run
from planefold.scene import Frame, Key, Mark, Panel, Paths, Points, Scene, Text
from planefold.scene.panel import around
from planefold.scene.shapes import labels, pair, segments
from planefold.scene.theme import ACCENT, INK, MUTED, NEGATIVE, PAPER, POSITIVE, class_colour
from planefold.views.context import ViewContext
from planefold.views.dense.health.recorded import space_health
from planefold.views.dense_context import DenseContext
from planefold.views.needs import Need, require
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
STATE_COLOURS = np.array([POSITIVE, class_colour(2), class_colour(1), MUTED, NEGATIVE])
STATE_SHAPES = np.array([0, 2, 3, 1, 6])
SHARES = (np.linspace(0, 1, 5), ["0%", "25%", "50%", "75%", "100%"])


@view(Need.DATA)
def health(context: ViewContext, *, epoch: float | None = None) -> Scene:
    """Layer by layer: how well a straight cut does, and which neurons are dead or saturated.

    Each fault found is stated in a sentence, with its remedy, the worst first. `epoch` examines
    the nearest checkpoint instead of the final model: 0 is the start of training.
    """
    run, data, when = context.run, context.data, ""
    if epoch is not None:
        index = _nearest_checkpoint(run, epoch)
        run, when = run.until(index), f" at epoch {run.epochs[index]:g}"
    report = health_of(run)
    cut = "a linear classifier" if run.classes else "a linear fit"
    scored = "cross-validated" if report.is_cross_validated else "scored on its own rows"
    sampled = f"a sample of {report.rows:,}" if report.rows < len(data) else f"all {len(data):,}"
    notes = [
        f"A straight cut, or linear probe, is {cut} on a layer's outputs, {scored}.",
        f"Measured on {sampled} rows, whether trained on or not.",
    ]
    if not data.label:
        notes.append("The rows have no labels, so the model's own answers stand in.")
    if report.layers and isinstance(context, DenseContext):
        panels, keys, explained = _network_health(report)
        notes += [*explained, recipe(context)]
    else:
        panels, keys = space_health(run)
        notes += pooling_notes(run.spaces)
    faults = [str(fault) for fault in report.findings]
    found = counted(len(faults), "fault") if faults else "no fault"
    return Scene(
        f"The {'network' if run.is_dense else 'model'}'s health{when}: {found} found",
        "A layer helps when a straight cut does better after it than before it.",
        panels,
        keys,
        status=np.array(faults) if faults else report.verdict,
        notes=notes,
    )


def _nearest_checkpoint(run: Run, epoch: float) -> int:
    epochs = np.array(run.epochs)
    if len(epochs) < 2:
        require(run, "health at an epoch", Need.HISTORY)
    return int(np.abs(epochs - real("epoch", epoch, 0, float(epochs[-1]))).argmin())


def _network_health(report: Health) -> tuple[list[Panel], list[Key], list[str]]:
    """The panels and keys for a dense network, and what each state of a neuron means."""
    cuts, keys = _separation(report)
    states = [_states(layer) for layer in report.layers[:-1]]
    seen = sorted({int(state) for layer in states for state in layer})
    panels, names = [cuts], list(STATES)
    if states:
        panels.append(_neurons(report, states))
    keys += [
        Key.point(f"{names[s]} neuron", fill=STATE_COLOURS[s], shape=STATE_SHAPES[s]) for s in seen
    ]
    if any(fault.kind in ("vanishing", "exploding") for fault in report.findings):
        panels.append(_signal(report))
    return panels, keys, [STATES[names[state]] for state in seen if state]


def _states(layer: LayerHealth) -> Array:
    """Each neuron's position in STATES."""
    signs = np.array([layer.is_twin, layer.is_saturated, layer.is_constant, layer.is_dead])
    return (signs * np.arange(1, len(STATES))[:, None]).max(axis=0)


def _columns(first: int, last: int, output: int) -> tuple[Array, list[str]]:
    """Ticks for the layers from `first` to `last`, where the input is 0."""
    places = first + evenly(last - first + 1, 8)
    word = "layer " if last - first < MOST_LABELLED else ""
    ends = {0: "input", output: "output" if word else "out"}
    return places, [ends.get(place, f"{word}{place}") for place in places]


def _separation(report: Health) -> tuple[Panel, list[Key]]:
    classifies, scores = bool(report.target.classes), np.array(report.separation)
    last = len(scores) - 1

    def said(score: float) -> str:
        return report.target.write_score(score)

    frame = Frame((-0.5, last + 0.5, -0.04, 1.1))
    xy, levels = pair(np.arange(last + 1), scores), np.array([report.score, report.guess])
    across = segments(pair(-0.5, levels), pair(last + 0.5, levels))
    few = evenly(last + 1, 8)
    places = xy[few, None] + np.array([[0, 14], [0, -14], [-14, 14], [14, -14]]) * frame.unit
    dense = np.linspace(0, last, 200)
    lines = np.vstack([pair(dense, np.interp(dense, *xy.T)), *pair(dense, levels[:, None])])
    marks: list[Mark] = [
        Paths(across, np.array([ACCENT, MUTED]), 1.4, dash=np.array([0, 3]), name="levels"),
        Paths(xy[None], INK, 2),
        Points(xy, INK, 9 if last < 16 else 6, stroke=PAPER, name="separation"),
        labels(frame, places, [said(score) for score in scores[few]], lines, [], 11, bold=1),
    ]
    keys = [
        Key.line("a straight cut", INK),
        Key.line(f"the network ({said(report.score)})", ACCENT, 1.4),
        Key.line(f"always one answer ({said(report.guess)})", MUTED, 1.4, dash=3),
    ]
    title = "How well a straight cut " + ("parts the classes" if classifies else "fits the values")
    axes = ("where the cut is made", "rows right" if classifies else "R²")
    ticks = (_columns(0, last, last), SHARES if classifies else None)
    return Panel(frame, marks, title, axes, ticks=ticks), keys


def _neurons(report: Health, by_layer: list[Array]) -> Panel:
    """A dot for each hidden neuron, as high as the share of rows that turn it on."""
    layers = report.layers[:-1]
    widths = np.array([len(layer.active) for layer in layers])
    states, names = np.concatenate(by_layer), list(STATES)
    x = np.concatenate(
        [d + 0.7 * ((np.arange(n) + 0.5) / n - 0.5) for d, n in enumerate(widths, 1)]
    )
    xy = pair(x, np.concatenate([layer.active for layer in layers]))
    size = np.clip(34 / len(x) ** 0.35, 3.5, 12)
    marks: list[Mark] = [
        Points(
            xy,
            STATE_COLOURS[states],
            size,
            shape=STATE_SHAPES[states],
            stroke=PAPER,
            width=0.5,
            name="neurons",
        )
    ]
    totals = [f"{n:,} {names[state]}" for state, n in enumerate(np.bincount(states)) if n]
    if len(layers) < MOST_LABELLED:
        # Over each layer, its commonest ill.
        tallies = np.array([np.bincount(layer, minlength=len(names)) for layer in by_layer])
        worst = np.where(tallies[:, 1:].any(axis=1), tallies[:, 1:].argmax(axis=1) + 1, 0)
        middles = np.arange(len(layers)) + 1.0
        counts = [f"{row[w]:,} of {row.sum():,}" for row, w in zip(tallies, worst, strict=True)]
        for words, up in (counts, 7), ([names[state] for state in worst], -6):
            marks.append(
                Text(pair(middles, 1.1), words, STATE_COLOURS[worst], 11, align=0.5, offset=(0, up))
            )
    return Panel(
        Frame((0.5, len(layers) + 0.5, -0.04, 1.17)),
        marks,
        "Each hidden neuron",
        ("hidden layer", "rows for which its sum is positive"),
        ticks=(_columns(1, len(layers), -1), SHARES),
        note=f"Of {widths.sum():,}: {', '.join(totals)}",
    )


def _power_of_ten(power: int) -> str:
    """Short enough to keep clear of the axis's title."""
    return f"{10.0**power:g}" if -2 <= power <= 3 else f"1e{power}"


def _signal(report: Health) -> Panel:
    """How much the sums vary from row to row, on a log scale."""
    powers = np.log10(np.maximum([layer.spread for layer in report.layers], 1e-30))
    xy, last = pair(np.arange(len(powers)) + 1.0, powers), len(powers)
    low, high = around(np.append(powers, [-1, 1])[:, None])
    marked = np.arange(np.ceil(low), high, np.ceil((high - low) / 7))
    return Panel(
        Frame((0.5, last + 0.5, low, high)),
        [Paths(xy[None], INK, 2), Points(xy, INK, 7, stroke=PAPER, name="spread")],
        "The signal's strength",
        ("layer", "spread of a neuron's sum (log scale)"),
        ticks=(_columns(1, last, last), (marked, [_power_of_ten(int(power)) for power in marked])),
    )
