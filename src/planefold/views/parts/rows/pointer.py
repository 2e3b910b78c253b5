"""The point X: how it is drawn, moved and toured."""

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.geometry.statistics import standardiser
from planefold.scene import (
    Choice,
    Drag,
    Film,
    Frame,
    Mark,
    Nearest,
    Points,
    Slider,
    Text,
    control,
    number,
    take,
)
from planefold.scene.controls import Gesture, Widget
from planefold.scene.theme import ACCENT, PAPER
from planefold.views.dense_context import DenseContext

# With more features than this, one slider serves whichever is chosen.
MOST_SLIDERS = 16
# Whole rows are stored so that X can become one, up to this many numbers: half a megabyte.
STORED_NUMBERS = 128_000


def marker(at: Numeric, frame: Frame | None = None) -> list[Mark]:
    """Given a frame, it says at the edge when X has left it."""
    marks: list[Mark] = [
        Points(at[None], ACCENT, 19, stroke=PAPER, width=2, name="X"),
        Text(at[None], "X", PAPER, 11, bold=1),
    ]
    if frame is None:
        return marks
    share = (at - frame.low) / frame.span
    edge = (frame.low + np.clip(share, 0.03, 0.97) * frame.span)[None]
    look = {"bold": 1, "halo": 1, "alpha": np.max(np.abs(share - 0.5)) > 0.51}
    return [*marks, Text(edge, "X is off the chart", ACCENT, 11, np.clip(share[0], 0, 1), **look)]


def clickable(context: DenseContext) -> int:
    """How many of the rows shown X can become. They are shuffled, so the first are a sample."""
    count = len(context.network.features)
    return min(len(context.X), STORED_NUMBERS // count) if count > 2 else 0


def gestures(context: DenseContext, at: Numeric, rows_at: Array) -> list[Gesture]:
    """A drag puts X on the plane, and a click on a row gives it all of that row's features."""
    place, row, count = control("pointer", [0, 0]), control("row", 0), clickable(context)
    drag = Drag(place, at, then={context.x: context.plane.lift(place)})
    if not count:
        return [drag]
    return [drag, Nearest(row, rows_at[:count], True, {context.x: take(context.X[:count], row)})]


def hint(context: DenseContext) -> str:
    count = clickable(context)
    if count in (0, len(context.X)):
        return "Drag X, or click a point to make X that row." if count else "Drag X."
    return f"Drag X, or click a point: a sample of {count:,} rows can become X."


def decimals(context: DenseContext) -> Array:
    """For each feature, enough decimals to show a thousandth of its range."""
    return np.ceil(2.5 - np.log10(np.ptp(context.ranges, axis=1)))


def sliders(context: DenseContext) -> list[Widget]:
    x, names, group = context.x, context.network.features, "Set X feature by feature"
    texts, places = number(x, decimals(context)), np.arange(len(names))
    if len(names) > MOST_SLIDERS:
        chosen, share = control("feature", 0), control("share", 0)
        low, high = take(context.ranges, chosen)
        then = {x: np.where(places == chosen, low + share * (high - low), x)}
        shows = (x[chosen] - low) / (high - low)
        slider = Slider(share, "value", 0, 1, 0.002, texts[chosen], 0, shows, group, then)
        return [Choice(chosen, "feature", names, group), slider]
    widgets: list[Widget] = []
    for i, (name, edges, step) in enumerate(
        zip(names, context.ranges, 10 ** -decimals(context), strict=True)
    ):
        value = control(f"feature {i + 1}", 0)
        low, high = (float(f"{edge:.13g}") for edge in np.round(edges / step) * step)
        then = {x: np.where(places == i, value, x)}
        widgets.append(
            Slider(value, name, low, high, float(f"{step:.0e}"), texts[i], 0, x[i], group, then)
        )
    return widgets


def tour(context: DenseContext) -> Film:
    """X visits the most central real row of each class, and comes back."""
    centre, scale = standardiser(context.typical)
    standard, stops = (context.typical - centre) / scale, []
    for group in np.unique(context.groups)[:12]:
        members = np.flatnonzero(context.groups == group)
        distances = np.linalg.norm(standard[members] - standard[members].mean(axis=0), axis=1)
        stops.append(context.typical[members[distances.argmin()]])
    return Film({context.x: np.array([*stops, stops[0]])}, 2.5 * len(stops) + 1, hold=0.35)
