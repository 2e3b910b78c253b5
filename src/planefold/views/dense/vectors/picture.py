"""Class vectors among the rows, with X's foot on each: as they are, or epoch by epoch."""

from dataclasses import replace

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.geometry.embedding import is_curved
from planefold.geometry.planes import feature_plane
from planefold.network import Layer, Network
from planefold.numerals import amount
from planefold.scene import Drag, Frame, Key, Panel, Part, Paths, Points, control, default_value
from planefold.scene.panel import around
from planefold.scene.shapes import QUARTER_TURN, arrows, crossing, labels, length, pair, segments
from planefold.scene.theme import ACCENT, FAINT, INK, PAPER
from planefold.views.dense.vectors.class_vectors import ClassVectors
from planefold.views.naming import axis_labels
from planefold.views.parts.maps.background import background
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.rows import pointer
from planefold.views.parts.rows.dots import dots, hovering

# Of many classes, only the leading few get a foot and a line of arithmetic.
MOST_FEET = 3
# Where a vector's name may stand: pixels past its tip, and turns from straight on.
BEYOND = np.outer([20, 32, 46], np.exp(1j * np.array([0, 0.7, -0.7, 1.4, -1.4]))).ravel()


def vectors_panel(space: ClassVectors, threshold: Numeric) -> Panel:
    context, timeline, colours, basis = space.context, space.timeline, space.colours, space.basis
    networks = map(space.at, timeline.kept) if timeline else [context.network]
    trails = np.array([space.of(network)[0] for network in networks]) @ basis
    # Vectors are drawn to a round scale, lest they dwarf the rows or vanish.
    ratio = length(space.typical @ basis).max() / length(trails).max()
    zoom = 1 if 0.6 < ratio < 2.5 or not 1e-200 < ratio < 1e200 else float(f"{1.1 * ratio:.1g}")
    flat, x, zero = space.vectors @ basis, (space.x[None] @ basis)[0], np.zeros((1, 2))
    held = [space.typical @ basis, *(zoom * trails), default_value(x), zero]
    window = around(np.vstack(held), 0.13)
    if len(basis) == 1:
        window[2:] = np.array([-0.1, 0.1]) * np.ptp(window[:2])
    frame, tips = Frame(window).equal(), flat * zoom
    # With one dimension, the rows are scattered a little so that they can be seen.
    scatter = np.random.default_rng(0).uniform(-0.09, -0.03, len(context.X)) * frame.span[1]
    scatter = pair(0, scatter * (len(basis) == 1))
    rows = space.current(lambda network: space.points(network, context.X) @ basis + scatter)
    feet = flat * (space.distances / np.maximum(space.lengths, 1e-300))[:, None]
    leads = np.sum(space.scores[:, None] < space.scores, axis=1) < MOST_FEET
    far = flat / length(flat) * 2 * np.abs(frame.window).max()
    avoid = np.vstack([default_value(rows), np.tile(default_value(x), (40, 1))])
    parts: Part = [
        _scenery(space, frame.window, threshold),
        Paths(segments(-far, far), colours, 0.8, alpha=0.45 * leads),
        dots(context, rows, alpha=0.6),
        timeline and _trails(zoom * trails, colours, timeline.clock),
        arrows(frame, zero, tips, PAPER, 11, width=5),
        arrows(frame, zero, tips, colours, 11, width=2.4, name="vectors"),
        Paths(segments(x[None], feet), INK, 1.1, alpha=0.8 * leads, dash=3),
        Points(feet, PAPER, 8, stroke=colours, width=2, alpha=leads, name="feet"),
        Key.point("X's foot", fill=PAPER, stroke=INK, width=1.5, size=7),
        _names(space, frame, tips, avoid),
        [pointer.marker(x, frame), hovering(context, frame, rows)],
        not timeline and (_drag(space, x) if space.is_input else pointer.click(context, rows)),
        space.is_standard and "Axes are standardised, with vectors and biases to match.",
        zoom != 1 and f"Vectors are drawn at {amount(zoom, 1)} times their length.",
        not space.is_flat
        and "The vectors leave this plane, so right angles slant. Scores are exact.",
        context.network.targets is not None and "Each class's vector is its target point.",
        len(colours) > MOST_FEET and f"Feet are drawn for the {MOST_FEET} largest scores.",
    ]
    names = [name + " (standardised)" * space.is_standard for name in context.names[space.depth]]
    across, up = axis_labels(names, "value")
    is_derived = is_curved(context.network) and not space.depth
    title = "The derived features" if is_derived else Chart(context, space.depth).title
    note = "A projection that holds every vector" if space.is_flat else "A projection"
    return Panel(frame, parts, title, (across, up or None), note=note if len(names) > 2 else "")


def _drag(space: ClassVectors, x: Numeric) -> Drag:
    context, place = space.context, control("pointer", [0, 0])
    own = place[: len(space.basis)] * space.scale + space.centre
    return Drag(place, x, then={context.x: pointer.reachable(context).snap(own)})


def _scenery(space: ClassVectors, window: Array, threshold: Numeric) -> Part:
    """The axes through zero; and where it can be seen truly, the threshold or who wins."""
    context, weights = space.context, (space.vectors @ space.basis).T
    axes = Paths(np.array([pair(window[:2], 0), pair(0, window[2:])]), FAINT)
    if space.is_flat and threshold is not None:
        ends, crosses = crossing(window, weights, space.biases - threshold)
        return [axes, Paths(ends, ACCENT, 1.6, alpha=crosses, dash=4, name="threshold")]
    if space.is_flat and context.classes and not space.timeline:
        scorer = Network([Layer(weights, space.biases)], cut=context.network.cut)
        plane = feature_plane(np.zeros(2), [0, 1])
        return [background(context, scorer, plane, window, 120).marks, axes]
    return axes


def _trails(trails: Array, colours: Array, clock: Numeric) -> Part:
    """Lines through the vectors' tips so far, from (checkpoints, vectors, 2)."""
    age = np.arange(1, len(trails)).repeat(len(colours))
    alpha = (0.15 + 0.75 * age / len(trails)) * (age <= clock)
    steps = segments(trails[:-1], trails[1:]).reshape(-1, 2, 2)
    return [
        Paths(steps, np.tile(colours, len(trails) - 1), 1.8, alpha=alpha, name="trails"),
        "A vector's trail starts faint, and deepens as training goes on.",
    ]


def _names(space: ClassVectors, frame: Frame, tips: Numeric, avoid: Array) -> Part:
    """The vectors' names, placed for the trained network and then carried along by the tips."""
    ends = default_value(tips)
    past = (ends / length(ends) @ np.array([1, 1j]))[:, None] * BEYOND
    places = ends[:, None] + pair(past.real, past.imag) * frame.unit
    shafts = (ends * np.linspace(0, 1, 25)[:, None, None]).reshape(-1, 2).repeat(4, axis=0)
    avoid = np.vstack([avoid, shafts])
    text = labels(frame, places, space.names, avoid, [], colour=space.colours, bold=1)
    if not space.timeline:
        return text
    # Each name keeps its distance and bearing from the tip, as the vector turns.
    (ex, ey), (nx, ny) = (ends / length(ends)).T, (tips / length(tips)).T
    cos, sin = (ex * nx + ey * ny)[:, None], (ex * ny - ey * nx)[:, None]
    offset = text.xy - ends
    return replace(text, xy=tips + cos * offset + sin * (offset @ QUARTER_TURN))
