"""A live network's two maps of the rows: over its input, and in its last hidden space."""

from dataclasses import replace
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.geometry.slices import TRUE_ENOUGH
from planefold.geometry.statistics import evenly
from planefold.learning.losses import goals
from planefold.scene import Frame, Key, Panel, Paths, Points, arange, choose, join, number, take
from planefold.scene.marks import columns
from planefold.scene.panel import BARE, TICK_SIZE, ticks
from planefold.scene.part import Part, items_of, marks_of
from planefold.scene.shapes import UNIT_SQUARE, pair
from planefold.scene.theme import FAINT, INK, MUTED
from planefold.scene.words import shorten
from planefold.views.dense.live.field import Field, grid_points
from planefold.views.dense.live.progress import Progress, floored_percent
from planefold.views.dense.live.task import Task
from planefold.views.parts.charts import line_chart
from planefold.views.parts.rows.dots import keyed_dots, wrong_rings
from planefold.views.parts.wiring.tiles import count

HIDDEN_SIZE, HIDDEN_SIDE = (300, 244), 24
# The rows drawn in the hidden space, where all of them move in every frame.
MOST_MOVING = 400
# Multiplications, or their like, that one picture's grid may cost. An activation costs about 15.
GRID_WORK = 4e6


@final
class Maps:
    """`trace` holds each layer's (inputs, sums) at the points of a grid, `side` of them a side."""

    def __init__(self, progress: Progress) -> None:
        self.progress, self.learner, self.knobs = progress, progress.learner, progress.knobs
        knobs, by_task = self.knobs, self.knobs.by_task
        # The grid is as fine as the largest network allows.
        inputs = max(task.network.layers[0].inputs for task in knobs.tasks)
        work = knobs.most_neurons * (inputs + knobs.most_layers * (knobs.most_neurons + 15))
        self.side = 2 * int(np.clip((GRID_WORK / work) ** 0.5, 32, 46) / 2)
        self.frame = Frame(by_task(lambda task: task.chart.frame.window))
        self.points = grid_points(self.frame, self.side)
        read = take(by_task(lambda task: task.inputs_at(self.points)), knobs.inputs, 1)
        self.trace = self.learner.trace(read)
        self.is_whole = by_task(lambda task: task.context.plane.kind == "whole")

        drawn = {t: keyed_dots(t.context, t.chart.xy, t.tested) for t in knobs.tasks}
        self.keys = [
            replace(key, when=knobs.is_chosen(task))
            for task, part in drawn.items()
            for key in items_of(part)
            if isinstance(key, Key)
        ]
        own = {task: columns(marks_of(part)[0]) for task, part in drawn.items()}

        def column(key: str) -> Numeric:
            return by_task(lambda task: np.atleast_1d(own[task][key]))

        self.dots = Points(**{key: column(key) for key in own[knobs.tasks[0]]}, name="rows")

    def regions(self) -> Panel:
        """Where the plane is only a slice, the shades fade out unless it tells the truth."""
        progress, whole, by_task = self.progress, self.is_whole, self.knobs.by_task
        field = Field(self.knobs, self.frame, self.points, self.trace[-1][1])
        is_curve = by_task(lambda task: len(task.chart.names) == 1 and not task.network.classes)
        seen = field.decisions_at(self.dots.xy)
        agreement = progress.score(seen, progress.decisions, progress.y == progress.y)
        shown = choose(whole, [np.clip((agreement - TRUE_ENOUGH) / 0.05 + 1, 0, 1), 1 - is_curve])
        said = np.where(
            progress.has_classes,
            join("A slice, true for ", floored_percent(agreement), " of rows"),
            join("A slice, true with R² ", number(agreement, 2)),
        )
        # On the whole plane, the shade under a row already shows whether it is wrong.
        wrong = choose(whole, [progress.decisions != progress.y, 0 * progress.y])
        wrong = wrong * progress.has_classes
        curve = field.points[: self.side, 0], field.decisions[: self.side]
        parts: Part = [
            field.marks(shown),
            self.dots,
            wrong_rings(self.dots.xy, wrong, np.max(self.dots.size)),
            line_chart(*curve, INK, 2.2, alpha=is_curve, name="fit"),
        ]
        return Panel(
            self.frame,
            parts,
            title="What the network predicts",
            labels=(by_task(lambda t: _label(t, 0)), by_task(lambda t: _label(t, 1))),
            ticks=(None, (by_task(lambda t: _upright(t)[0]), by_task(lambda t: _upright(t)[1]))),
            note=choose(whole, [join(said, np.where(shown > 0, "", ", so not shaded")), ""]),
        )

    def hidden(self) -> Panel:
        """The rows as the output layer gets them, with the input's grid bent along."""
        learner, knobs = self.learner, self.knobs
        moving = knobs.by_task(lambda task: evenly(len(task.tested), MOST_MOVING))
        values, (weights, bias) = take(self.progress.trace[-1][0], moving), learner.layers[-1]
        width = count(learner.units[-2])
        own = 1.0 * (arange(width)[:, None] == np.arange(2))
        basis = choose(width > 2, [own, _output_plane(values, weights @ knobs.by_task(_contrasts))])
        xy = values @ basis
        low, high = np.min(xy, axis=0), np.max(xy, axis=0)
        pad = 0.07 * (high - low) + 1e-3
        frame = Frame(pair(low - pad, high + pad).reshape(-1), HIDDEN_SIZE, BARE)
        points = grid_points(frame, HIDDEN_SIDE)
        field = Field(knobs, frame, points, points @ (basis.T @ weights) + bias)
        # The differences of up to three classes' weights all lie in the plane.
        exact = np.maximum(width <= 2, knobs.by_task(lambda task: len(task.network.classes) <= 3))
        grid = (self.trace[-1][0] @ basis).reshape(self.side, self.side, 2)
        lines = np.concatenate([grid[1::4], np.transpose(grid, (1, 0, 2))[1::4]])
        fill = take(np.where(self.progress.tested, self.dots.stroke, self.dots.fill), moving)
        shape = take(self.dots.shape, moving)
        corners = frame.low + UNIT_SQUARE * frame.span
        marks: Part = [
            field.marks(exact),
            Paths(lines, MUTED, 0.7, alpha=0.45 * self.is_whole, name="grid"),
            Paths(corners[None], FAINT, 2),
            Points(xy, fill, np.maximum(0.7 * np.max(self.dots.size), 4), shape=shape, name="rows"),
        ]
        noun = np.where(knobs.depth >= 1, " neurons", " inputs")
        notes = ["One number a row", join("Each axis is one of its 2", noun)]
        notes.append(join("Its ", number(width, 0), noun, ", flattened onto 2 axes"))
        title = np.where(knobs.depth >= 1, "The last hidden layer", "The inputs")
        return Panel(frame, marks, title, note=choose(width - 1, notes))


def _label(task: Task, axis: int) -> str:
    return shorten(task.chart.labels[axis], 340, 12)


def _upright(task: Task) -> tuple[Array, Numeric]:
    """The ticks of the upright axis: numbers, or the classes' strips."""
    frame, classes = task.chart.frame, task.network.classes
    if len(task.chart.names) > 1 or not classes:
        return ticks(frame.low[1], frame.span[1], 7)
    return np.arange(len(classes)), [shorten(str(name), 54, TICK_SIZE) for name in classes]


def _contrasts(task: Task) -> Array:
    """Two mixes of the outputs, (outputs, 2), that set the classes round a circle."""
    if not (classes := len(task.network.classes)):
        return np.array([[1.0, 0.0]])
    angles = 2 * np.pi * np.arange(classes) / classes
    return goals(task.network).T @ pair(-np.cos(angles), np.sin(angles)).round(12)


def _output_plane(values: Numeric, directions: Numeric) -> Numeric:
    """Unit axes, (width, 2), that span `directions`. A second one of zero follows the spread."""
    first = _unit(directions[:, 0])

    def across(vector: Numeric) -> Numeric:
        return _unit(vector - (vector @ first) * first)

    centred, spread = values - np.mean(values, axis=0), across(0 * first + 1)
    for _ in range(4):
        spread = across((centred @ spread) @ centred)
    return pair(first, across(directions[:, 1] + 1e-9 * spread))


def _unit(vector: Numeric) -> Numeric:
    return vector / (np.sqrt(vector @ vector) + 1e-100)
