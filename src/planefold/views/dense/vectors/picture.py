"""Class vectors among the rows, with X's foot on each: as they are, or epoch by epoch."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.geometry.embedding import is_curved
from planefold.geometry.planes import feature_plane
from planefold.network import Layer, Network
from planefold.numerals import amount
from planefold.scene import (
    Drag,
    Frame,
    Key,
    Mark,
    Panel,
    Part,
    Paths,
    Points,
    control,
    default_value,
    join,
    pick,
    significant,
    take,
)
from planefold.scene.panel import around
from planefold.scene.shapes import QUARTER_TURN, arrows, crossing, labels, length, pair, segments
from planefold.scene.theme import ACCENT, FAINT, INK, PAPER, class_colour
from planefold.views.dense.vectors.class_vectors import ClassVectors, score_names
from planefold.views.naming import axis_labels
from planefold.views.parts.maps.background import background
from planefold.views.parts.motion.timeline import Timeline
from planefold.views.parts.rows import pointer, readout
from planefold.views.parts.rows.dots import dots, hovering
from planefold.views.wording import layer_name

# Of many classes, only the leading few get a foot and a line of arithmetic.
MOST_FEET = 3
# Where a vector's name may stand: pixels past its tip, and turns from straight on.
BEYOND = np.outer([20, 32, 46], np.exp(1j * np.array([0, 0.7, -0.7, 1.4, -1.4]))).ravel()


@final
@dataclass(frozen=True, eq=False)
class VectorPicture:
    space: ClassVectors
    timeline: Timeline | None
    threshold: Numeric = None

    @cached_property
    def _networks(self) -> list[Network]:
        context, timeline = self.space.context, self.timeline
        return [context.run.at(i) for i in timeline.kept] if timeline else [context.network]

    def _current(self, measure: Callable[[Network], Array]) -> Numeric:
        """A measure of the network at the epoch shown."""
        if not self.timeline:
            return measure(self._networks[0])
        return pick(self.timeline.clock, len(self.timeline), lambda i: measure(self._networks[i]))

    @cached_property
    def names(self) -> list[str]:
        return [score_names(self.space.context)[i] for i in self.space.chosen]

    @cached_property
    def colours(self) -> Array:
        network, chosen = self.space.context.network, self.space.chosen
        if not network.classes:
            return np.full(len(chosen), INK)
        return class_colour(chosen + (len(score_names(self.space.context)) == 1))

    @cached_property
    def vectors(self) -> Numeric:
        return self._current(lambda network: self.space.of(network)[0])

    @cached_property
    def biases(self) -> Numeric:
        return self._current(lambda network: self.space.of(network)[1])

    @cached_property
    def x(self) -> Numeric:
        """X in the space, (dimensions,). It stays put while the epochs pass."""
        space, context = self.space, self.space.context
        if self.timeline:
            return self._current(lambda network: space.points(network, context.start[None])[0])
        return space.standard(context.x_values[space.depth][0])

    @cached_property
    def lengths(self) -> Numeric:
        return np.sqrt(np.sum(self.vectors * self.vectors, axis=1))

    @cached_property
    def distances(self) -> Numeric:
        """From zero to X's foot on each vector."""
        return np.sum(self.vectors * self.x, axis=1) / np.maximum(self.lengths, 1e-300)

    @cached_property
    def scores(self) -> Numeric:
        return np.sum(self.vectors * self.x, axis=1) + self.biases

    @cached_property
    def _typical(self) -> Array:
        return self.space.standard(self.space.context.values[self.space.depth])

    @cached_property
    def reach(self) -> float:
        """The usual size of a row's largest score."""
        sizes = np.abs(
            self._typical @ default_value(self.vectors).T + default_value(self.biases)
        ).max(axis=1)
        return float(np.quantile(sizes, 0.75) or 1)

    @cached_property
    def _trails(self) -> Array:
        """Each vector's projection at each epoch, (epochs, vectors, 2)."""
        return (
            np.array([self.space.of(network)[0] for network in self._networks]) @ self.space.basis
        )

    @cached_property
    def zoom(self) -> float:
        """The scale at which vectors are drawn, lest they dwarf the rows or vanish."""
        ratio = length(self._typical @ self.space.basis).max() / length(self._trails).max()
        return 1 if 0.6 < ratio < 2.5 or not 1e-200 < ratio < 1e200 else float(f"{1.1 * ratio:.1g}")

    @property
    def is_input(self) -> bool:
        """Whether the picture is all of the input, so that X can be dragged in it."""
        network = self.space.context.network
        return not (self.space.depth or network.input_map or len(network.features) > 2)

    @cached_property
    def frame(self) -> Frame:
        held = [self._typical @ self.space.basis, self.zoom * self._trails.reshape(-1, 2)]
        points = np.vstack([*held, default_value(self.x) @ self.space.basis, [0, 0]])
        window = around(points, 0.13)
        if len(self.space.basis) == 1:
            window[2:] = np.array([-0.1, 0.1]) * np.ptp(window[:2])
        return Frame(window).equal()

    def panel(self) -> Panel:
        space, context, frame, colours = self.space, self.space.context, self.frame, self.colours
        flat, zero = self.vectors @ space.basis, np.zeros((1, 2))
        tips, x = flat * self.zoom, (self.x[None] @ space.basis)[0]
        feet = flat * (self.distances / np.maximum(self.lengths, 1e-300))[:, None]
        leads = np.sum(self.scores[:, None] < self.scores, axis=1) < MOST_FEET
        far = flat / length(flat) * 2 * np.abs(frame.window).max()
        # With one dimension, the rows are scattered a little so that they can be seen.
        scatter = np.random.default_rng(0).uniform(-0.09, -0.03, len(context.X)) * frame.span[1]
        scatter = pair(0, scatter * (len(space.basis) == 1))
        rows = self._current(
            lambda network: space.points(network, context.X) @ space.basis + scatter
        )
        parts: Part = [
            self._scenery(),
            Paths(segments(-far, far), colours, 0.8, alpha=0.45 * leads),
            dots(context, rows, alpha=0.6),
            self._trail_marks(),
            arrows(frame, zero, tips, PAPER, 11, width=5),
            arrows(frame, zero, tips, colours, 11, width=2.4, name="vectors"),
            Paths(segments(x[None], feet), INK, 1.1, alpha=0.8 * leads, dash=3),
            Points(feet, PAPER, 8, stroke=colours, width=2, alpha=leads, name="feet"),
            Key.point("X's foot", fill=PAPER, stroke=INK, width=1.5, size=7),
            self._names(tips, np.vstack([default_value(rows), np.tile(default_value(x), (40, 1))])),
            pointer.marker(x, frame),
            hovering(context, frame, rows),
            None if self.timeline else self._gestures(x, rows),
            self._notes,
        ]
        names = context.names[space.depth]
        units = [f"{name} (standardised)" if space.standardised else name for name in names]
        x_axis, y_axis = axis_labels(units, "value")
        title = f"After {layer_name(context.network, space.depth)}" if space.depth else "The input"
        title = "The derived features" if is_curved(context.network) and not space.depth else title
        note = "A projection that holds every vector" if self._is_flat else "A projection"
        axes = x_axis, y_axis or None
        return Panel(frame, parts, title, axes, note=note if len(names) > 2 else "")

    def _gestures(self, x: Numeric, rows: Numeric) -> Part:
        """X is dragged where the picture is the input, and elsewhere becomes a clicked row."""
        space, context, place = self.space, self.space.context, control("pointer", [0, 0])
        if not self.is_input:
            return pointer.click(context, rows)
        moved = pointer.reachable(context).snap(space.own(place[: len(space.basis)]))
        return Drag(place, x, then={context.x: moved})

    @property
    def _is_flat(self) -> bool:
        return len(self.space.basis) <= 2 or (self.space.is_flat and not self.timeline)

    def _scenery(self) -> list[Mark]:
        """The axes through zero; and where it can be seen truly, the threshold or who wins."""
        space, window = self.space, self.frame.window
        marks: list[Mark] = [Paths(np.array([pair(window[:2], 0), pair(0, window[2:])]), FAINT)]
        weights = (self.vectors @ space.basis).T
        if self._is_flat and self.threshold is not None:
            ends, crosses = crossing(window, weights, self.biases - self.threshold)
            return [*marks, Paths(ends, ACCENT, 1.6, alpha=crosses, dash=4, name="threshold")]
        if self._is_flat and space.context.network.classes and not self.timeline:
            scorer = Network([Layer(weights, self.biases)], cut=space.context.network.cut)
            plane = feature_plane(np.zeros(2), [0, 1])
            return [*background(space.context, scorer, plane, window, 120).marks, *marks]
        return marks

    def _trail_marks(self) -> Part:
        if not self.timeline:
            return []
        trails, count = self.zoom * self._trails, len(self.names)
        age = np.arange(1, len(trails)).repeat(count)
        alpha = (0.15 + 0.75 * age / len(trails)) * (age <= self.timeline.clock)
        steps = segments(trails[:-1], trails[1:]).reshape(-1, 2, 2)
        return [
            Paths(steps, np.tile(self.colours, len(trails) - 1), 1.8, alpha=alpha, name="trails"),
            "A vector's trail starts faint, and deepens as training goes on.",
        ]

    def _names(self, tips: Numeric, avoid: Array) -> Mark:
        """Placed for the trained network, and then carried along by the tips."""
        ends, frame = default_value(tips), self.frame
        past = (ends / length(ends) @ np.array([1, 1j]))[:, None] * BEYOND
        places = ends[:, None] + pair(past.real, past.imag) * frame.unit
        shafts = (ends * np.linspace(0, 1, 25)[:, None, None]).reshape(-1, 2).repeat(4, axis=0)
        text = labels(
            frame, places, self.names, np.vstack([avoid, shafts]), [], colour=self.colours, bold=1
        )
        if not self.timeline:
            return text
        # Each name keeps its distance and bearing from the tip, as the vector turns.
        (ex, ey), (nx, ny) = (ends / length(ends)).T, (tips / length(tips)).T
        cos, sin = (ex * nx + ey * ny)[:, None], (ex * ny - ey * nx)[:, None]
        offset = text.xy - ends
        return replace(text, xy=tips + cos * offset + sin * (offset @ QUARTER_TURN))

    @property
    def status(self) -> Numeric:
        """The verdict, and the leading scores worked out."""
        foot, size, score = map(significant, (self.distances, self.lengths, self.scores))
        bias = significant(abs(self.biases) * (abs(self.biases) > 1e-4 * self.reach))
        sign = np.where(self.biases < 0, " − ", " + ")
        worked = join(
            self.names, ": foot at ", foot, " × length ", size, sign, bias, " (bias) = ", score
        )
        verdict = self.timeline.status if self.timeline else readout.verdict(self.space.context)
        if self.threshold is not None and not self.timeline:
            passed = np.where(self.scores[0] > self.threshold, "is above", "is not above")
            verdict = join(f"X's score for {self.names[0]} ", passed, " the threshold")
        return np.concatenate([verdict[None], take(worked, np.argsort(-self.scores)[:MOST_FEET])])

    @property
    def _notes(self) -> Part:
        slanted, aims = not self._is_flat, self.space.context.network.targets is not None
        return [
            self.space.standardised and "Axes are standardised, with vectors and biases to match.",
            self.zoom != 1 and f"Vectors are drawn at {amount(self.zoom, 1)} times their length.",
            slanted and "The vectors leave this plane, so right angles slant. Scores are exact.",
            aims and "Each class's vector is its target point.",
            len(self.names) > MOST_FEET and f"Feet are drawn for the {MOST_FEET} largest scores.",
        ]
