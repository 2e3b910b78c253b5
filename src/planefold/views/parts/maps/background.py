"""What a network says at every point of a plane: its classes' areas, or its fitted field."""

from dataclasses import dataclass
from typing import final

import numpy as np

from planefold.arrays import Array
from planefold.geometry.contours import Grid
from planefold.geometry.planes import Plane
from planefold.geometry.regions import TooManyRegions, is_exact, regions
from planefold.network import Network
from planefold.scene import Image, Mark, Paths
from planefold.scene.shapes import padded, pair
from planefold.scene.theme import INK, NONE, class_colour
from planefold.views.dense_context import DenseContext
from planefold.views.parts.rows.dots import colour_of

# The shade deepens where the winner's odds against the runner-up pass each of these.
ODDS = (1, 3, 10, 100)
FINE, COARSE = 220, 84
MOST_REGIONS = 300_000


@final
@dataclass(frozen=True, eq=False)
class Background:
    """`won` marks the classes that have an area in the window."""

    marks: list[Mark]
    won: Array
    exact: bool = False

    @property
    def shade(self) -> list[Mark]:
        """The marks less their lines, which could be taken for those of neurons."""
        return [mark for mark in self.marks if mark.name not in ("boundary", "contours")]


def background(
    context: DenseContext, network: Network, plane: Plane, window: Array, side: int = FINE
) -> Background:
    """A fine background is exact where it can be; a coarse one is for one checkpoint of many."""
    grid = Grid(window, side)
    if not network.classes:
        return Background(_field(context, network, plane, grid), np.zeros(0, bool))
    leads = _leads(network)
    areas = _exact_areas(network, plane, window, leads) if side == FINE else []
    exact = bool(areas)
    if not exact:
        scores = np.ascontiguousarray(network.scores(plane.lift(grid.points)).T)
        winner = scores.argmax(axis=0)
        best = scores.max(axis=0)
        second = np.where(winner == np.arange(len(scores))[:, None], -np.inf, scores).max(axis=0)
        for index, own in enumerate(scores):
            # The winner of a tie gets a sliver of a lead.
            lead = np.where(winner == index, np.maximum(best - second, 1e-12), own - best)
            areas.append(grid.areas(lead, leads))
    colours = class_colour(np.arange(len(areas))).repeat(len(leads))
    tints = np.tile([0.115, *[0.05] * (len(leads) - 1)], len(areas))
    shades = padded([ring for rings in areas for ring in rings])
    outlines = padded([_off_frame(rings[0], window) for rings in areas])
    marks: list[Mark] = [
        Paths(shades, NONE, fill=colours, tint=tints, name="areas"),
        Paths(outlines, INK, 1.1, alpha=0.5, name="boundary"),
    ]
    return Background(marks, np.array([len(rings[0]) > 0 for rings in areas]), exact)


def _leads(network: Network) -> list[float]:
    """The leads in score at which the shade deepens."""
    if network.targets is not None:
        gaps = np.linalg.norm(network.targets[:, None] - network.targets, axis=2)
        return [
            share * gaps[gaps > 0].min(initial=np.inf) ** 2 / 2 for share in (0, 0.3, 0.6, 0.85)
        ]
    return [0, 0.2, 0.4, 0.6] if network.layers[-1].activation == "step" else list(np.log(ODDS))


def _exact_areas(
    network: Network, plane: Plane, window: Array, leads: list[float]
) -> list[list[Array]]:
    if not is_exact(network):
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
    drawn = np.flatnonzero(~(out[1:] & out[:-1]).any(axis=1) & np.isfinite(np.diff(rings[:, 0])))
    used = np.union1d(drawn, drawn + 1)
    return np.insert(rings[used], np.flatnonzero(~np.isin(used[:-1], drawn)) + 1, np.nan, axis=0)


def _field(context: DenseContext, network: Network, plane: Plane, grid: Grid) -> list[Mark]:
    if len(plane.axes) == 1:
        x = np.linspace(grid.window[0], grid.window[1], 2 * grid.side)
        return [Paths(pair(x, network.decide(x[:, None]))[None], INK, 2.2, name="fit")]
    grid = Grid(grid.window, grid.side * 2 // 3)
    values = network.decide(plane.lift(grid.points))
    low, high = context.value_range
    curves = grid.curves(values, list(np.linspace(low, high, 9)))
    return [
        Image(colour_of(context, values).reshape(grid.side, -1), grid.extent, 0.3, name="field"),
        Paths(padded(curves), INK, 0.7, alpha=0.3, name="contours"),
    ]
