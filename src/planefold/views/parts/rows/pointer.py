"""The point X: how it is drawn, dragged and toured."""

from itertools import pairwise

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.geometry.statistics import standardiser
from planefold.scene import Drag, Film, Frame, Mark, Nearest, Points, Text, control, take
from planefold.scene.controls import Then, eased
from planefold.scene.theme import ACCENT, PAPER
from planefold.views.dense_context import DenseContext
from planefold.views.domain import Domain
from planefold.views.parts.rows.x_widgets import sliders as sliders

# A tour rests for this share of each leg, which has this many frames if X moves in steps.
HOLD, FRAMES = 0.35, 75
CLICKED = control("clicked", 0)


def marker(at: Numeric, frame: Frame | None = None) -> list[Mark]:
    """Given a frame, it says at the edge when X has left it."""
    marks: list[Mark] = [
        Points(at[None], ACCENT, 19, stroke=PAPER, width=2, name="X"),
        Text(at[None], "X", PAPER, 11, bold=1),
    ]
    if frame is None:
        return marks
    share = (at - frame.low) / frame.span
    edge = frame.low + np.clip(share, 0.03, 0.97) * frame.span
    look = {"align": np.clip(share[0], 0, 1), "alpha": np.max(np.abs(share - 0.5)) > 0.51}
    gone = Text(
        edge[None], "X is off the chart", ACCENT, 11, bold=1, halo=1, name="off the chart", **look
    )
    return [*marks, gone]


def reachable(context: DenseContext) -> Domain:
    """The values that a drag may give X: the data's, and any that the user's options ask for."""
    rows = [context.start]
    if context.choices.bounds is not None:
        rows += list(context.plane.lift(context.window[[[0, 2], [0, 3], [1, 2], [1, 3]]]))
    return context.domain.including(np.array(rows))


def stored(context: DenseContext) -> Array:
    """The places among the rows shown of those that X can become."""
    return np.flatnonzero(np.isin(context.shown, context.stored))


def click(context: DenseContext, rows_at: Numeric) -> list[Nearest]:
    """A click on a row chooses it, and gives X all of its features."""
    kept = context.once(stored)
    if not len(kept):
        return []
    xy = rows_at if len(kept) == len(context.X) else take(rows_at, kept)
    return [Nearest(CLICKED, xy, click=True, then=context.once(_after_click))]


def _after_click(context: DenseContext) -> Then:
    return context.become(take(context.once(stored), CLICKED))


def drag(context: DenseContext, at: Numeric) -> Drag:
    """Moves X on the input's plane, to the nearest row that could exist. It is drawn `at`."""
    place, plane, window = control("pointer", [0, 0]), context.plane, context.window
    domain = reachable(context)
    by_rows = plane.embedding.flags and not plane.axes and len(context.X)
    x = domain.snap(_from_nearest_row(context, place) if by_rows else plane.lift(place))
    if domain.whole.any():
        # An arrow key's step may be too short to change X, so steps add up from the pointer.
        settled = np.min(np.equal(plane.project(x), plane.project(context.x)))
        free = np.arange(2) < (len(plane.axes) or 2)
        at = np.where(settled * free, np.clip(place, window[::2], window[1::2]), at)
    return Drag(place, at, then={context.x: x})


def _from_nearest_row(context: DenseContext, place: Numeric) -> Numeric:
    """The categories and gaps of the row nearest to a place, with numbers that move it nearer."""
    plane, kept = context.plane, stored(context)
    rows = context.X if len(kept) == len(context.X) else context.X[kept]
    apart = place - plane.project(rows)
    nearest = np.argmin(np.sum((apart / np.diff(context.window)[::2]) ** 2, axis=1))
    numbers = plane.embedding.numbers
    scale = standardiser(plane.embedding(context.typical))[1][: len(numbers), None]
    pulls = plane.projector[: len(numbers)] * scale
    # Numbers that barely move X on this plane are not thrown to their limits.
    steering = np.zeros((2, rows.shape[1]))
    steering[:, numbers] = np.linalg.solve(pulls.T @ pulls + 0.01 * np.eye(2), (pulls * scale).T)
    return take(rows, nearest) + take(apart, nearest) @ steering


def hint(context: DenseContext, *, several: bool = False) -> str:
    """How to move X, in one panel or among `several`."""
    count = len(stored(context))
    dragging = "Drag X in the first panel" if several else "Drag X"
    if not count or (context.plane.kind == "whole" and not several and context.held is None):
        return f"{dragging}."
    if count < len(context.X):
        return f"{dragging}, or click a point: a sample of {count:,} rows can become X."
    return f"{dragging}, or click {'any' if several else 'a'} point to make X that row."


def central_rows(context: DenseContext) -> Array:
    """The most central real row of each class, (classes, features)."""
    points = context.embedding(context.typical)
    centre, scale = context.embedding.standardiser(points)
    standard, stops = (points - centre) / scale, []
    for group in np.unique(context.groups)[:12]:
        members = np.flatnonzero(context.groups == group)
        distances = np.linalg.norm(standard[members] - standard[members].mean(axis=0), axis=1)
        stops.append(context.typical[members[distances.argmin()]])
    return np.array(stops)


def tour(context: DenseContext) -> Film:
    """X visits the most central real row of each class, and comes back."""
    stops, domain = central_rows(context), context.domain
    stops, seconds = np.vstack([stops, stops[:1]]), 2.5 * len(stops) + 1
    if not (domain.whole | domain.gaps).any():
        return Film({context.x: stops}, seconds, hold=HOLD)
    # Numbers glide, and categories and gaps change one by one along the way.
    t = eased(np.linspace(0, 1, FRAMES), HOLD)[:, None]
    turns = np.random.default_rng(0).uniform(0.1, 0.9, stops.shape[1])
    legs = [
        np.where(domain.categorical | np.isnan(a + b), np.where(t > turns, b, a), a + t * (b - a))
        for a, b in pairwise(stops)
    ]
    return Film({context.x: domain.snap(np.concatenate(legs))}, seconds, stepped=True)
