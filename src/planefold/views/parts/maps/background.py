"""What a network says at every point of a plane: its classes' areas, or its fitted field."""

from typing import NamedTuple

import numpy as np

from planefold.arrays import Array
from planefold.geometry.contours import Grid
from planefold.geometry.regions import is_exact, regions
from planefold.geometry.slices import Plane, Slice
from planefold.geometry.subdivision import TooManyRegions
from planefold.network import Network
from planefold.scene import Frame, Image, Mark, Paths, Points, choose
from planefold.scene.shapes import padded, pair
from planefold.scene.theme import INK, NONE, area_colour, class_colour
from planefold.views.dense_context import DenseContext
from planefold.views.parts.rows.dots import colour_of
from planefold.views.threshold import Threshold

# The shade deepens where the winner's odds against the runner-up pass each of these.
ODDS = (1, 3, 10, 100)
# The tint of a class's area, and what each of those adds.
TINT, DEEPER = 0.115, 0.05
FINE, LIVE, COARSE, PREVIEW = 220, 170, 84, 48
# The pixels between a halftone's dots.
PITCH = 8
MOST_REGIONS = 300_000


class Background(NamedTuple):
    """`shade` lies under `lines`, which are the boundary between classes or a field's contours.

    `won` marks the classes that have an area in the window.
    """

    shade: list[Mark]
    lines: list[Paths]
    won: Array
    exact: bool = False

    @property
    def marks(self) -> list[Mark]:
        return [*self.shade, *self.lines]


def background(
    context: DenseContext,
    network: Network,
    plane: Plane,
    window: Array,
    side: int = FINE,
    *,
    exact: bool = False,
    graded: bool = True,
    follows: bool = False,
) -> Background:
    """The background from a grid of `side` points a side, or if `exact` from any linear regions.

    A `graded` shade deepens with the winner's lead. One that `follows` a page's threshold gives
    way to an image once that moves.
    """
    grid, sliced = Grid(window, side), Slice(network, plane)
    if not network.classes:
        return _field(context, sliced, grid)
    leads = _leads(network) if graded else [0.0]
    traced = _exact_areas(sliced, window, leads) if exact else []
    areas = traced or _sampled_areas(sliced, grid, leads)
    colours = area_colour(np.arange(len(areas))).repeat(len(leads))
    tints = np.tile([TINT, *[DEEPER] * (len(leads) - 1)] if graded else [0.26], len(areas))
    shades = padded([ring for rings in areas for ring in rings])
    outlines = padded([_off_frame(rings[0], window) for rings in areas])
    threshold = context.state.threshold if follows else None
    shown = 1 - threshold.is_moved if threshold else 1
    shade: list[Mark] = [Paths(shades, NONE, alpha=shown, fill=colours, tint=tints, name="areas")]
    shade += [_moved_areas(threshold, sliced, window)] if threshold else []
    lines = [Paths(outlines, INK, 1.1, alpha=0.5 * shown, name="boundary")]
    won = np.array([len(rings[0]) > 0 for rings in areas])
    return Background(shade, lines, won, exact=bool(traced))


def _moved_areas(threshold: Threshold, sliced: Slice, window: Array) -> Image:
    """Two classes' areas and their boundary, at any threshold but the model's own."""
    grid = Grid(window, LIVE)
    scores = sliced.scores(grid.points).reshape(LIVE, LIVE, 2)
    margins = threshold.margins(scores[..., 1] - scores[..., 0] + sliced.network.cut)
    wins, depth = margins > 0, sum(1.0 * (np.abs(margins) > lead) for lead in np.log(ODDS[1:]))
    # The line fades over one cell, as told by the margins' slope, so that it shows no steps.
    before, after = (np.clip(np.arange(LIVE) + way, 0, LIVE - 1) for way in (-1, 1))
    slope = np.hypot(margins[after] - margins[before], margins[:, after] - margins[:, before])
    ink = 0.5 - np.abs(margins) / np.maximum(slope, 1e-12)
    colour = np.where(ink > TINT / 2, INK, area_colour(1.0 * wins))
    alpha = np.where(ink > TINT / 2, ink, TINT + DEEPER * depth)
    # Until the threshold moves, the page computes none of it.
    colour, alpha = (choose(threshold.is_moved, [np.zeros((1, 1)), x]) for x in (colour, alpha))
    return Image(colour, grid.extent, alpha, name="moved areas")


def halftone(sliced: Slice, frame: Frame) -> Points:
    """The classes' areas as a lattice of dots, which grow with the winner's lead.

    They have the classes' full colours, where a wash on a dark screen is dull.
    """
    across = np.arange(PITCH / 4, frame.size[0], PITCH)
    up = np.arange(PITCH / 4, frame.size[1], 0.87 * PITCH)
    staggered = across + PITCH / 2 * (np.arange(len(up)) % 2)[:, None]
    xy = frame.from_pixels(pair(staggered, up[:, None]).reshape(-1, 2))
    scores = sliced.scores(xy)
    second, best = np.sort(scores, axis=1)[:, -2:].T
    lead = np.minimum((best - second) / _leads(sliced.network)[-1], 1)
    size = 1.2 + 0.65 * lead.round(1)
    return Points(xy, class_colour(scores.argmax(axis=1)), size, alpha=0.7, name="areas")


def _sampled_areas(sliced: Slice, grid: Grid, leads: list[float]) -> list[list[Array]]:
    scores = np.ascontiguousarray(sliced.scores(grid.points).T)
    winner, best = scores.argmax(axis=0), scores.max(axis=0)
    second = np.where(winner == np.arange(len(scores))[:, None], -np.inf, scores).max(axis=0)
    # The winner of a tie gets a sliver of a lead.
    lead = np.maximum(best - second, 1e-12)
    return [
        grid.areas(np.where(winner == c, lead, own - best), leads) for c, own in enumerate(scores)
    ]


def _leads(network: Network) -> list[float]:
    """The leads in score at which the shade deepens."""
    if network.targets is not None:
        gaps = np.linalg.norm(network.targets[:, None] - network.targets, axis=2)
        return list(np.array([0, 0.3, 0.6, 0.85]) * gaps[gaps > 0].min(initial=np.inf) ** 2 / 2)
    return [0, 0.2, 0.4, 0.6] if network.layers[-1].activation == "step" else list(np.log(ODDS))


def _exact_areas(sliced: Slice, window: Array, leads: list[float]) -> list[list[Array]]:
    network, plane = sliced.network, sliced.plane
    if not is_exact(network) or not sliced.first:
        return []
    try:
        cells = regions(network, window.reshape(2, 2), plane, most=MOST_REGIONS)
    except TooManyRegions:
        return []
    return [[cells.area_of(c, lead) for lead in leads] for c in range(len(network.classes))]


def _off_frame(rings: Array, window: Array) -> Array:
    """The rings with the pen lifted along the window's edge, which is no boundary."""
    slack = 1e-9 * (window[1::2] - window[::2])
    out = np.hstack([rings <= window[::2] + slack, rings >= window[1::2] - slack])
    leaves = np.zeros(len(rings), bool)
    leaves[:-1] = ~(out[1:] & out[:-1]).any(axis=1) & np.isfinite(np.diff(rings[:, 0]))
    used = leaves | np.roll(leaves, 1)
    return np.insert(rings[used], np.flatnonzero(~leaves[used][:-1]) + 1, np.nan, axis=0)


def _field(context: DenseContext, sliced: Slice, grid: Grid) -> Background:
    none = np.zeros(0, bool)
    if len(sliced.plane.axes) == 1:
        x = np.linspace(grid.window[0], grid.window[1], 2 * grid.side)
        fit = Paths(pair(x, sliced.decide(pair(x, 0)))[None], INK, 2.2, name="fit")
        return Background([fit], [], none)
    grid = Grid(grid.window, grid.side * 2 // 3)
    values = sliced.decide(grid.points)
    low, high = context.value_range
    curves = grid.curves(values, list(np.linspace(low, high, 9)))
    field = Image(colour_of(context, values).reshape(grid.side, -1), grid.extent, 0.3, name="field")
    return Background([field], [Paths(padded(curves), INK, 0.7, alpha=0.3, name="contours")], none)
