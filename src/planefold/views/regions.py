import numpy as np

from planefold.arrays import Array
from planefold.geometry.regions import is_exact
from planefold.geometry.statistics import score
from planefold.learning.run import Run
from planefold.scene import Frame, Key, Mark, Panel, Paths, Points, Scene
from planefold.scene.panel import around
from planefold.scene.shapes import labels, padded, pair, segments
from planefold.scene.theme import INK, MUTED, NONE, class_colour, ramp
from planefold.scene.words import width
from planefold.views.parts.background import FINE
from planefold.views.parts.chart import Chart
from planefold.views.parts.dots import dot_size, dots, hollow_key, legend
from planefold.views.parts.neuron_lines import MOST_NAMED
from planefold.views.subject import Subject
from planefold.views.view import view
from planefold.views.wording import amount, counted, joined, percent, small_print


@view
def regions(subject: Subject) -> Scene:
    """Each class's area, with wrong rows ringed and test rows hollow; or the fitted values."""
    run, network, chart = subject.run, subject.network, Chart(subject)
    drawn, keys, rings = chart.background(), legend(subject), []
    tested = np.zeros(len(subject.y), bool) if run.held_out is None else run.held_out[subject.shown]
    keys += [hollow_key()] * bool(tested.any())
    if network.classes and (wrong := network.decide(subject.X) != subject.y).any():
        # Hundreds of bold rings would hide the rows that they mark.
        bold = min(1, (40 / wrong.sum()) ** 0.33)
        size = dot_size(subject) + 6 * bold
        rings = [Points(chart.xy[wrong], NONE, size, 0, INK, bold, 0.8 * bold, name="wrong")]
        keys.append(Key.point("predicted wrongly", fill=NONE, stroke=INK, size=11))
    names = _area_names(chart) if chart.has_background and len(network.features) > 1 else []
    panels = [
        chart.panel([*drawn.marks, *names], rings, rows=dots(subject, chart.xy, tested), title="")
    ]
    notes = chart.missed(drawn)
    if network.classes and chart.has_background and is_exact(network) and not drawn.exact:
        notes.append(
            f"There are too many linear regions to trace, so a {FINE}×{FINE} grid is sampled."
        )
    if network.classes:
        title = "Where the network predicts each class"
        caption = "The shade deepens with the winning class's lead over the runner-up."
    else:
        title = f"What the network predicts for {subject.names[-1][0]}"
        truth = ", and each point has the colour of its true value" * bool(len(subject.X))
        caption = f"The background is the prediction, in paler colours{truth}."
    if len(network.features) == 1:
        more, cuts = _curves(chart)
        panels, notes = panels + more, cuts + notes
        caption = (
            caption if network.classes else "The curve is the prediction, and the points the truth."
        )
    elif not chart.has_background:
        title, caption = "The rows, projected", "No plane shows this network's regions truly."
    return Scene(
        title, caption, panels, keys, status=_scored(run), notes=small_print(subject, *notes)
    )


def _scored(run: Run) -> str:
    """The fairest score that the run has."""
    if not run.data or not (splits := run.splits()):
        return ""
    name, rows = list(splits.items())[-1]
    share = score(run.decisions[rows], run.data.y[rows], bool(run.network.classes))
    noun = {"test_score": "test row", "train_score": "training row", "score": "row"}[name]
    result = f"{percent(share)} right" if run.network.classes else f"R² {amount(share)}"
    return f"On {counted(int(rows.sum()), noun)}: {result}"


def _area_names(chart: Chart) -> list[Mark]:
    """Each class's name, well inside its area and off the rows."""
    network, frame = chart.subject.network, chart.frame
    if not network.classes:
        return []
    steps = np.linspace(0.05, 0.95, 15)
    spots = frame.low + frame.span * pair(steps, steps[:, None]).reshape(-1, 2)
    names, places = [], []
    for index, name in enumerate(map(str, network.classes[:20])):
        reach = pair(min(width(name, 12.5), 130) / 2 + 5, 11) * frame.unit
        corners = spots[:, None] + reach * np.array([[0, 0], [1, 1], [1, -1], [-1, 1], [-1, -1]])
        said = network.decide(chart.plane.lift(corners.reshape(-1, 2))).reshape(-1, 5)
        inside = spots[(said == index).all(axis=1)]
        inside = inside[
            np.argsort(
                np.linalg.norm(
                    (inside - inside.sum(axis=0) / (len(inside) or 1)) / frame.span, axis=1
                )
            )
        ]
        names.append(name)
        places.append(inside[:40])
    return [
        labels(
            frame,
            padded(places),
            names,
            chart.xy,
            chart.taken,
            most_covered=0,
            bold=1,
            name="area names",
        )
    ]


def _curves(chart: Chart) -> tuple[list[Panel], list[str]]:
    """For one feature: the outputs and first hidden neurons as curves, and the cut points."""
    subject, network = chart.subject, chart.subject.network
    x = np.linspace(chart.frame.window[0], chart.frame.window[1], 400)
    steps, cuts = network.trace(x[:, None]), _cut_points(subject, x)

    def panel(depth: int, title: str) -> Panel:
        units = subject.prominent(depth, MOST_NAMED)
        heights = steps[depth - 1][1][:, units].T
        # A bounded activation keeps its whole span, so that a flat curve looks flat.
        span = network.layers[depth - 1].function.span
        seen = np.array(span) if np.isfinite(span).all() else heights
        frame = Frame(np.append(x[[0, -1]], around(seen.reshape(-1, 1), 0.1)))
        colour = ramp(np.linspace(0.2, 0.8, len(units)))
        if depth == len(steps) and network.targets is None:
            colour = class_colour(units + (network.sizes[-1] == 1))
        curves, names = pair(x, heights), [subject.names[depth][i] for i in units]
        places = curves[:, [340, 60, 200, 270, 130] * 2] + frame.unit * np.repeat(
            [[0, 12], [0, -12]], 5, 0
        )
        marks: list[Mark] = [
            Paths(segments(*(pair(cuts, y) for y in frame.window[2:])), MUTED, dash=3, name="cuts"),
            Paths(curves, colour, 2, name="curves"),
            labels(frame, places, names, curves[:, ::4].reshape(-1, 2), [], colour=colour, bold=1),
        ]
        note = f"The {len(units)} of {network.sizes[depth]} that matter most" * (
            len(units) < network.sizes[depth]
        )
        return Panel(frame, marks, title, (network.features[0], "output"), note=note)

    panels = [panel(1, "Layer 1's neurons")] if len(steps) > 1 else []
    panels += [panel(len(steps), "The network's output")] if network.classes else []
    said = f"The predicted class changes at {joined([amount(cut, 4) for cut in cuts])}."
    return panels, [said] if len(cuts) else []


def _cut_points(subject: Subject, x: Array) -> Array:
    network = subject.network
    if not network.classes:
        return np.zeros(0)
    before = np.flatnonzero(np.diff(network.decide(x)))
    low, high = x[before], x[before + 1]
    for _ in range(24):
        middle = (low + high) / 2
        same = network.decide(middle) == network.decide(low)
        low, high = np.where(same, middle, low), np.where(same, high, middle)
    return high
