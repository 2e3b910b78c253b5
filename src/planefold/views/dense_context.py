"""What a view of a dense network draws: the run on a plane, with the point X."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.geometry.embedding import Embedding
from planefold.geometry.planes import by_influence
from planefold.geometry.projection import layer_planes
from planefold.geometry.slices import Plane
from planefold.geometry.statistics import evenly, inliers, standardiser
from planefold.network import Network
from planefold.options import Help
from planefold.scene import Formula, control, settled, take
from planefold.scene.controls import Then
from planefold.scene.panel import around
from planefold.views.context import MOST_SHOWN, ViewContext, as_run, shown_rows, usual_range
from planefold.views.domain import Domain
from planefold.views.naming import Names, layer_names
from planefold.views.options import Choices, row_position
from planefold.views.state import places_among

# The room in a page for whole rows.
STORED_BYTES = 320_000


@final
@dataclass(frozen=True, eq=False)
class DenseContext(ViewContext):
    """The values that a dense network's panels share, each computed once and when first needed."""

    choices: Choices = field(default_factory=Choices)
    preview: bool = False  # One frame of many, for which a coarse background will do.
    waits: bool = False  # For slow work, which follows X only when a drag pauses.

    @staticmethod
    def of(
        source: object,
        *,
        plane: Annotated[object, Help("Two features or three rows to slice along.", "A,B")] = None,
        x: Annotated[object, Help("Where X starts: all its values, or some.", "A=1,B=yes")] = None,
        row: Annotated[object, Help("Start X at this row.")] = None,
        bounds: object = None,
        names: object = None,
    ) -> "DenseContext":
        if isinstance(source, DenseContext):
            return source
        run = as_run(source)
        index = None if row is None else row_position(run, row)
        choices = Choices.read(run, plane=plane, x=x, bounds=bounds, names=names)
        return DenseContext(run, shown_rows(run), index, choices)

    @property
    def network(self) -> Network:
        return self.run.network

    @cached_property
    def embedding(self) -> Embedding:
        return Embedding.of(self.network)

    @cached_property
    def X(self) -> Array:
        """The features of the rows shown; there are none without data."""
        data = self.run.data
        return data.X[self.shown] if data else np.zeros((0, len(self.network.features)))

    @cached_property
    def near(self) -> Array:
        """Marks the rows shown that are not far outliers. Windows are fitted to these."""
        return inliers(self.embedding(self.X), self.y if self.classes else None)

    @cached_property
    def ranges(self) -> Array:
        """Each feature's lowest and highest value worth drawing, (features, 2)."""
        if len(self.X):
            rows = self.X[self.near]
            return around(np.where(np.isnan(rows).all(axis=0), 0, rows)).reshape(-1, 2)
        default = np.tile([-2.0, 2.0], (len(self.network.features), 1))
        return default if self.run.bounds is None else self.run.bounds

    @property
    def plane(self) -> Plane:
        return self.choices.plane or self.run.plane

    @cached_property
    def window(self) -> Array:
        """The part of the plane that is drawn. With one axis, y runs from 0 to 1."""
        plane, bounds = self.plane, self.choices.bounds
        if len(self.X):  # A slanted plane has a wider margin, as room for its features' arrows.
            window = around(plane.project(self.typical), 0.07 if plane.axes else 0.12)
        else:
            window = around(plane.project(self.ranges.T), 0)
        if self.is_x_chosen:
            at = plane.project(self.start)
            if ((at < window[::2]) | (at > window[1::2])).any():
                window = around(np.stack([window[::2], window[1::2], at]), 0.04)
        if len(plane.axes) == 1:
            window[2:] = 0, 1
        return window if bounds is None else np.append(bounds, window[len(bounds) :])

    @cached_property
    def typical(self) -> Array:
        """Inputs to measure scales on: the rows that are not outliers, or else an even grid."""
        if len(self.X):
            return self.X[self.near]
        u, v = np.linspace(self.window[::2], self.window[1::2], 21).T
        return self.plane.lift(np.stack(np.meshgrid(u, v), axis=-1).reshape(-1, 2))

    @cached_property
    def values(self) -> list[Array]:
        """At the typical inputs: what the first layer reads, then each layer's outputs."""
        return self.network.values(self.typical)

    @cached_property
    def value_range(self) -> Array:
        """The values that the ends of the colour ramp stand for, in regression."""
        if self.run.data:
            return super().value_range
        return usual_range(self.network.decide(self.typical))

    @cached_property
    def groups(self) -> Array:
        """For each typical input, its class, or in regression which third of the values it has."""
        y = self.y[self.near] if len(self.X) else self.network.decide(self.typical)
        return y if self.classes else np.argsort(np.argsort(y)) * 3 // len(y)

    @cached_property
    def planes(self) -> list[Plane]:
        """How the input, and each layer's outputs, are seen flat. Each agrees with the last."""
        drawn = self.plane.project(self.typical)
        drawn = drawn / standardiser(drawn)[1]
        return [self.plane, *layer_planes(self.network, self.typical, drawn)]

    @cached_property
    def names(self) -> Names:
        """The names of what the first layer reads, then of each layer's neurons."""
        return [self.network.input_names, *(self.choices.names or layer_names(self.run))]

    @cached_property
    def matters(self) -> Array:
        """The features' positions, those that move the answer most first."""
        return by_influence(self.network, self.typical)

    def prominent(self, depth: int, most: int) -> Array:
        """In order, the `most` units after `depth` layers that move the next layer most."""
        effect = standardiser(self.values[depth])[1] * (np.ptp(self.values[depth], axis=0) > 0)
        if depth < len(self.network.layers):
            effect = effect * np.abs(self.network.layers[depth].weights).sum(axis=1)
        return np.sort(np.argsort(-effect, kind="stable")[:most])

    @cached_property
    def domain(self) -> Domain:
        """The values that the data holds."""
        return Domain.of(self.network.schema, self.run.data)

    @property
    def is_x_chosen(self) -> bool:
        return self.row is not None or bool(self.choices.x)

    @cached_property
    def start(self) -> Array:
        """Where X begins: at the chosen row or else amid the data, with the chosen values."""
        if self.row is not None:
            start = self.data.X[self.row].copy()
        elif len(self.X):
            start = self._amid_rows()
        else:
            start = self.domain.snap(self.ranges.mean(axis=1))
        start[list(self.choices.x)] = list(self.choices.x.values())
        return start

    def _amid_rows(self) -> Array:
        """A row that could exist: amid the data on a true plane, and otherwise a real one."""
        # Between one class and the middle, the answer is clear but no neuron is yet at rest.
        uv = self.plane.project(self.typical)
        centre, scale = standardiser(uv)
        aim = (standardiser(uv[self.groups == self.groups.min()])[0] + centre) / 2
        if self.plane.is_true and not self.domain.is_mixed:
            return self.domain.snap(self.plane.lift(aim))
        gaps = np.isnan(self.typical).sum(axis=1)
        return self.typical[np.argmin(np.linalg.norm((uv - aim) / scale, axis=1) + gaps / 4)].copy()

    @cached_property
    def x(self) -> Formula:
        """The point X, (features,), with codes and NaN: the control that links the panels."""
        return self.paced(control("x", self.start))

    def paced(self, value: Numeric) -> Numeric:
        """A formula that follows its controls at once, or after a pause if this context `waits`."""
        return settled(value) if self.waits else value

    @cached_property
    def x_trace(self) -> list[tuple[Numeric, Numeric]]:
        """Each layer's sums and outputs for X, each (1, width)."""
        return self.network.trace(self.x[None])

    @cached_property
    def x_values(self) -> list[Numeric]:
        """Like `values`, for X."""
        return [self.network.encode(self.x[None]), *(outputs for _, outputs in self.x_trace)]

    @cached_property
    def x_scores(self) -> Numeric:
        """X's scores, (outputs,), of which the largest wins at the page's threshold."""
        return self.state.shifted(self.network.read_scores(*self.x_trace[-1])[0])

    @cached_property
    def stored(self) -> Array:
        """The positions of the rows that a page holds whole, so that X can become one of them."""
        rows, bytes_each = super().stored, 2 if self.domain.whole.all() else 4
        most = max(1, STORED_BYTES // (bytes_each * len(self.network.features)))
        if len(rows) <= most or len(rows) > MOST_SHOWN + len(self.classes):
            return rows  # They fit, or the page's author asked for more rows than usual.
        if self.held is None or not self.state.answers:
            return rows[evenly(len(rows), most)]
        first = np.array([self.row or 0, *self.state.answers.mistakes[: most // 2]])
        return rows[np.argsort(~np.isin(rows, first), kind="stable")[:most]]

    def following(self, place: Numeric) -> Then:
        if not len(self.stored):
            return {}
        slot = np.where(place >= 0, take(places_among(self.shown, self.stored), place), -1)
        return {self.x: np.where(slot >= 0, take(self.data.X[self.stored], slot), self.x)}
