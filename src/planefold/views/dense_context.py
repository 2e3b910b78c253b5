"""What a view of a dense network draws."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, final

import numpy as np

from planefold.analysis.names import neuron_names
from planefold.arrays import Array, Numeric
from planefold.errors import PlanefoldError, check_choice
from planefold.geometry.planes import Plane
from planefold.geometry.projection import projection
from planefold.geometry.statistics import inliers, standardiser
from planefold.network import Network
from planefold.network.naming import plain_names
from planefold.scene import Formula, control, take
from planefold.scene.controls import Then
from planefold.scene.panel import around
from planefold.views import options
from planefold.views.context import ViewContext, as_run, shown_rows, usual_range


def layer_values(network: Network, x: Numeric) -> list[Numeric]:
    """For inputs, (rows, features): what the first layer reads, then each layer's outputs."""
    return [network.encode(x), *(outputs for _, outputs in network.trace(x))]


@final
@dataclass(frozen=True, eq=False)
class DenseContext(ViewContext):
    """A dense network's run, with a plane through its input and the point X."""

    plane_choice: Any = None
    point_choice: Any = None
    bounds: Array | None = None
    renamed: Any = None
    preview: bool = False  # One frame of many, for which a coarse background will do.

    @staticmethod
    def of(
        source: Any,
        *,
        plane: Any = None,
        x: Any = None,
        row: Any = None,
        bounds: Any = None,
        names: Any = None,
    ) -> "DenseContext":
        if isinstance(source, DenseContext):
            return source
        run, index = as_run(source), None
        if row is not None:
            if x is not None:
                raise PlanefoldError("X is placed by x or by row, not by both.")
            index = options.row_position(run, row)
            x = run.data and run.data.X[index]
        return DenseContext(
            run,
            shown_rows(run),
            index,
            plane_choice=plane,
            point_choice=x,
            bounds=None if bounds is None else options.chosen_window(bounds),
            renamed=names,
        )

    @property
    def network(self) -> Network:
        return self.run.network

    @cached_property
    def X(self) -> Array:
        """The features of the rows shown; there are none without data."""
        data = self.run.data
        return data.X[self.shown] if data else np.zeros((0, len(self.network.features)))

    @cached_property
    def near(self) -> Array:
        """Marks the rows shown that are not far outliers. Windows are fitted to these."""
        return inliers(self.X)

    @cached_property
    def ranges(self) -> Array:
        """Each feature's lowest and highest value worth drawing, (features, 2)."""
        if len(self.X):
            return around(self.X[self.near]).reshape(-1, 2)
        default = np.tile([-2.0, 2.0], (len(self.network.features), 1))
        return default if self.run.bounds is None else self.run.bounds

    @cached_property
    def plane(self) -> Plane:
        return options.chosen_plane(self.run, self.plane_choice, self.ranges)

    @cached_property
    def window(self) -> Array:
        """The part of the plane that is drawn. With one feature, y runs from 0 to 1."""
        axes = self.plane.axes
        if len(self.X) or not axes:
            # A slanted plane has a wider margin, as room for its features' arrows.
            window = around(self.plane.project(self.X[self.near]), 0.07 if axes else 0.12)
        else:
            window = np.resize(self.ranges[list(axes)], 4)
        if self.point_choice is not None:
            x = around(np.stack([*window.reshape(2, 2).T, self.plane.project(self.start)]), 0.04)
            window = window if _within(self.plane.project(self.start), window) else x
        if len(axes) == 1:
            window[2:] = 0, 1
        return window if self.bounds is None else np.append(self.bounds, window[len(self.bounds) :])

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
        return layer_values(self.network, self.typical)

    @cached_property
    def value_range(self) -> Array:
        """The values that the ends of the colour ramp stand for, in regression."""
        return (
            super().value_range if self.run.data else usual_range(self.network.decide(self.typical))
        )

    @cached_property
    def groups(self) -> Array:
        """For each typical input, its class, or in regression which third of the values it has."""
        y = self.y[self.near] if len(self.X) else self.network.decide(self.typical)
        return y if self.network.classes else np.argsort(np.argsort(y)) * 3 // len(y)

    @cached_property
    def planes(self) -> list[Plane]:
        """How the input, and each layer's outputs, are seen flat. Each agrees with the last."""
        planes, drawn = [self.plane], self.plane.project(self.typical)
        drawn = drawn / standardiser(drawn)[1]
        for values in self.values[1:]:
            planes.append(projection(values, self.groups, drawn))
            drawn = planes[-1].project(values)
        return planes

    @cached_property
    def names(self) -> list[tuple[str, ...]]:
        """The names of what the first layer reads, then of each layer's neurons."""
        found = neuron_names(self.network, self.run.data)
        if self.renamed:
            found = options.chosen_names(self.renamed, found, plain_names(self.network))
        return [self.network.input_names, *found]

    def prominent(self, depth: int, most: int) -> Array:
        """In order, the `most` units after `depth` layers that move the next layer most."""
        sway = standardiser(self.values[depth])[1] * (np.ptp(self.values[depth], axis=0) > 0)
        if depth < len(self.network.layers):
            sway = sway * np.abs(self.network.layers[depth].weights).sum(axis=1)
        return np.sort(np.argsort(-sway, kind="stable")[:most])

    @cached_property
    def start(self) -> Array:
        """Where X begins: as chosen, or amid the data on a true plane, or else at a real row."""
        if not len(self.X):
            default = self.ranges.mean(axis=1)
        elif self.plane.is_true:
            # Between one class and the middle, the answer is clear but no neuron is yet at rest.
            uv = self.plane.project(self.typical)
            first = standardiser(uv[self.groups == self.groups.min()])[0]
            default = self.plane.lift((first + standardiser(uv)[0]) / 2)
        else:
            default = self.typical[0]
        if self.point_choice is None:
            return default
        return options.chosen_point(self.point_choice, default, self.network.features)

    @cached_property
    def x(self) -> Formula:
        """The point X, (features,): the control that links a scene's panels."""
        return control("x", self.start)

    @cached_property
    def x_trace(self) -> list[tuple[Numeric, Numeric]]:
        """Each layer's sums and outputs for X, each (1, width)."""
        return self.network.trace(self.x[None])

    @cached_property
    def x_values(self) -> list[Numeric]:
        """Like `values`, for X."""
        inputs = self.network.input_map(self.x[None]) if self.network.input_map else self.x[None]
        return [inputs, *(outputs for _, outputs in self.x_trace)]

    def become(self, shown: Numeric) -> Then:
        return {self.x: take(self.X, shown)}

    def layer(self, number: Any, lowest: int = 1) -> int:
        """A layer's number, checked. The input is 0 and the output layer the last."""
        numbers = range(lowest, len(self.network.layers) + 1)
        check_choice("layer", str(number), map(str, numbers))
        return int(number)


def _within(point: Array, window: Array) -> bool:
    return bool(((point >= window[::2]) & (point <= window[1::2])).all())
