"""The flat pictures of `warp`: on numbered axes, or from edge to edge of a film."""

from dataclasses import replace
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.geometry.projection import best_turn
from planefold.network import Layer, Network
from planefold.scene import Frame, Mark, Panel, Part, Paths, default_value, take
from planefold.scene.shapes import QUARTER_TURN, pair, segments
from planefold.scene.theme import ACCENT, FAINT, MUTED
from planefold.scene.words import shorten
from planefold.views.dense.warp.journey import Journey
from planefold.views.dense.warp.mesh import LINES
from planefold.views.dense.warp.shots import Shot, free_shots, upright_shots
from planefold.views.parts.charts import rule
from planefold.views.parts.maps.background import COARSE, background
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.rows.dots import dot_size, dots
from planefold.views.talk import film_frame, reach

# In full frame, how many faint lines there are on each side of the middle.
RULINGS = 12


@final
class Tracking:
    """The `points` as they are seen between shots, with those `framed` kept within `reach`.

    A move is blended as it is seen, with its rotation taken out and done as a rotation. Each end
    is exact. `zero` is where zero is seen, and `lens`, (2, 2), each axis's unit.
    """

    def __init__(self, journey: Journey, shots: list[Shot], framed: Array, reach: Numeric) -> None:
        stages, clock = journey.stages, journey.clock
        zeros = np.array([shot.see(np.zeros(2)) for shot in shots])
        # Space turns about zero when zero is in sight, and otherwise about the middle.
        pivots = np.where((np.abs(zeros) <= reach).all(axis=1)[:, None], zeros, 0)
        seen = np.stack([shot.see(stages[i].xy) - pivots[i] for i, shot in enumerate(shots)])
        held = default_value(seen)[:, framed]
        turns = [
            best_turn(held[i], held[i + 1]) if stage.kind == "multiply" else 0
            for i, stage in enumerate(stages[1:])
        ]
        move, t = clock.progress
        turn = take(turns, move)
        before = take(seen, move) @ (_rotation(t * turn) * (1 - t))
        after = take(seen, move + 1) @ (_rotation((t - 1) * turn) * t)
        self.points, self.zero = before + after + clock.blend(pivots), clock.blend(zeros)
        # Corners swing out in mid-turn, so the camera backs away by this factor.
        self.backing = np.maximum(1, 1.02 * np.max(np.abs(self.points) / reach * framed[:, None]))
        # A unit's length changes at an even rate.
        lenses = np.array([shot.lens for shot in shots])
        lengths = np.hypot(lenses[..., :1], lenses[..., 1:])
        self.lens = clock.blend(lenses / lengths) * np.exp(clock.blend(np.log(lengths)))
        # A stretch that the camera undoes still moves the axes behind the points.
        zooms = np.abs(np.diff(np.log(np.abs(lenses).max(axis=(1, 2)))))
        steps = np.linalg.norm(np.diff(held + pivots[:, None], axis=0), axis=2)
        self.film = journey.film(steps.mean(axis=1) + zooms / 8)


def _rotation(angle: Numeric) -> Numeric:
    cos, sin = np.cos(angle), np.sin(angle)
    return np.stack([cos, sin, -sin, cos]).reshape(2, 2)


def numbered_panel(journey: Journey) -> Panel:
    """The picture on axes, whose window moves in the stages' own units."""
    context, grid, rows = journey.context, journey.grid, len(journey.context.X)
    shots = upright_shots(journey.stages, journey.framed)
    camera, (cuts, uncut) = Tracking(journey, shots, journey.framed, 1), _cuts(journey, shots)
    scale = np.sum(camera.lens, axis=0)
    low, high = (-camera.backing - camera.zero) / scale, (camera.backing - camera.zero) / scale
    frame, xy = Frame(pair(low, high).reshape(-1)), (camera.points - camera.zero) / scale
    # The grid's border is stronger, so that the eye can follow a turn.
    strong = np.arange(len(grid)) % LINES % (LINES - 1) == 0
    weight = {"width": np.where(strong, 1.1, 0.6), "alpha": np.where(strong, 0.75, 0.45)}
    parts: Part = [
        [cuts, camera.film],
        [rule(frame, FAINT, 1, alpha=uncut, name="zero", **{axis: 0}) for axis in "xy"],
        Paths(xy[rows:].reshape(grid.shape), MUTED, **weight, name="grid"),
        dots(context, xy[:rows]),
    ]
    names = [[shorten(label, 340, 12) for label in stage.labels] for stage in journey.stages]
    x, y = map(journey.clock.of_stage, zip(*names, strict=True))
    return journey.panel(frame, parts, xy[:rows], np.asarray, (x, y))


def full_panel(journey: Journey, aspect: float) -> Panel:
    """The picture in full frame. The grid runs off it, unless an activation bounds the plane."""
    context, uv, rows = journey.context, journey.grid.reshape(-1, 2), len(journey.context.X)
    inside = ((uv >= context.window[::2]) & (uv <= context.window[1::2])).all(axis=1)
    subject = np.append(context.near, inside & (not rows))
    is_bounded = [np.isfinite(layer.function.span[1]) for layer in context.network.layers]
    framed = [
        journey.framed if stage.kind == "activate" and is_bounded[stage.depth - 1] else subject
        for stage in journey.stages
    ]
    shots = free_shots(journey.stages, framed, reach(aspect) / 1.02)
    camera, (cuts, uncut) = Tracking(journey, shots, subject, reach(aspect)), _cuts(journey, shots)
    frame, xy = film_frame(aspect, np.zeros(2), camera.backing * np.ones(2)), camera.points
    # At the start the bright grid is the space's own, so there are no rulings.
    parts: Part = [
        [cuts, camera.film, _rulings(camera, uncut * journey.clock.done(1))],
        Paths(xy[rows:].reshape(journey.grid.shape), ACCENT, 1.3, alpha=0.85, name="grid"),
        dots(context, xy[:rows], size=1.3 * dot_size(context)),
    ]
    return journey.panel(frame, parts, xy[:rows], shots[-1].see)


def _cuts(journey: Journey, shots: list[Shot]) -> tuple[list[Mark], Numeric]:
    """The classes' areas and straight borders, which appear as the points come to rest.

    With them comes the opacity of the axes, which fade lest they be taken for a border.
    """
    context, clock, network = journey.context, journey.clock, journey.context.network
    chart, aspect = Chart(context, journey.stages[journey.ending].depth), context.talk.full_frame
    deciders, marks = {}, list[Mark]()
    if network.classes and chart.rest and chart.has_background:
        deciders[journey.ending] = chart.rest, chart.plane
    if network.targets is not None and network.sizes[-1] == 2:
        nearest = Network([Layer(np.eye(2), np.zeros(2))], (), network.classes, network.targets)
        deciders[clock.moves] = nearest, context.planes[-1]
    for stage, (rest, plane) in deciders.items():
        shot, shown = shots[stage], clock.nearness(stage)
        half = 2 * max(aspect or 1, 1) * np.abs(np.linalg.inv(shot.lens)).sum(axis=0)
        window = pair(shot.centre - half, shot.centre + half).reshape(-1)
        drawn = {"exact": True, "graded": False, "follows": True}
        areas = background(context, rest, plane, window, COARSE, **drawn)
        own = [replace(mark, alpha=0.55 * mark.alpha * shown) for mark in areas.shade]
        own += [replace(line, width=1.8, alpha=2 * line.alpha * shown) for line in areas.lines]
        marks += [
            replace(m, xy=shot.see(m.xy)) if aspect and isinstance(m, Paths) else m for m in own
        ]
    return marks, 1 - sum(map(clock.nearness, deciders))


def _rulings(camera: Tracking, shown: Numeric) -> list[Paths]:
    """The space's own axes and square grid, which show how the camera zooms and stretches it."""
    lens, marks = camera.lens, []
    area = lens[0, 0] * lens[1, 1] - lens[0, 1] * lens[1, 0]
    for axis in (0, 1):
        length = np.hypot(lens[1 - axis, 0], lens[1 - axis, 1])
        along = lens[1 - axis] / length
        normal = along @ QUARTER_TURN
        # Lines are a power of two apart, and every other one fades out as they crowd together.
        unit = np.abs(area) / length
        level = np.log(0.4 / unit) / np.log(2)
        gap, zero = unit * 2 ** np.ceil(level), np.sum(camera.zero * normal)
        numbers = np.arange(-RULINGS, RULINGS + 1) - np.floor(zero / gap)
        middles = (zero + numbers * gap)[:, None] * normal
        is_odd = numbers - 2 * np.floor(numbers / 2)
        fading = 1 - is_odd * (1 + level - np.ceil(level))
        width = np.where(numbers == 0, 1.3, 0.8)
        alpha = np.where(numbers == 0, 1, 0.4 * fading) * shown
        lines = segments(middles - 8 * along, middles + 8 * along)
        marks.append(Paths(lines, FAINT, width, alpha=alpha, name="rulings"))
    return marks
