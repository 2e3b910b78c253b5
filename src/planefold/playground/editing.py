"""What a pointer does on the large picture: painting rows, and moving a neuron's line."""

from dataclasses import dataclass, replace
from typing import final

import numpy as np

from planefold import limits
from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.geometry.slices import Slice
from planefold.network import Network
from planefold.scene.shapes import QUARTER_TURN, crossing
from planefold.views.parts.maps.chart import Chart

# In pixels: between a stroke's points, the rubber's radius, and how near counts as on a line.
SPACING, RUBBER, REACH = 7, 16, 16
# The shares of a line's length at which its two handles stand.
HANDLES = np.array([[0.2], [0.8]])
MOST_PAINTED = 10_000

SplitRows = tuple[Dataset, Array]  # The data, and which of its rows are held out.


def painted(rows: SplitRows, x: Array, brush: float, *, height: float) -> SplitRows:
    """With one more training row, whose class or value is `brush`, or on a curve its `height`."""
    data, held_out = rows
    limits.check(len(data) + 1, MOST_PAINTED, "rows to paint among")
    y = height if len(data.features) == 1 and not data.classes else brush
    data = replace(
        data,
        X=np.vstack([data.X, x]),
        y=np.append(data.y, y).astype(data.y.dtype),
        rows_read=data.rows_read + 1,
        row_numbers=np.append(data.row_numbers, data.rows_read + 1),
        held_out=None if data.held_out is None else np.append(data.held_out, False),
        row_names=None if data.row_names is None else np.append(data.row_names, "painted"),
        examples=None,
    )
    return data, np.append(held_out, False)


def rubbed(rows: SplitRows, chart: Chart, place: Array | None) -> SplitRows:
    """Less the rows near a place, or less all. Enough are always left to learn from."""
    data, held_out = rows
    keep = np.zeros(len(data), bool)
    if place is not None:
        xy = np.column_stack([chart.plane.embedding(data.X), data.y])[:, :2]
        apart = (xy - place) / chart.frame.unit
        if len(data.features) == 1 and data.classes:  # A class is a whole strip.
            apart[:, 1] *= np.abs(data.y - place[1]) > 0.5
        keep = np.hypot(*apart.T) > RUBBER
    trained = np.flatnonzero(~held_out)
    groups = data.y[trained] if data.classes else data.y[trained] > data.y[trained].min()
    for group in np.setdiff1d(groups, groups[keep[trained]]):
        keep[trained[groups == group][0]] = True
    return _only(rows, keep)


def less_stub(rows: SplitRows, stubs: Dataset, painted_class: int) -> SplitRows:
    """Less the row that stood in for a class until it was painted."""
    return _only(rows, ~np.isin(rows[0].row_numbers, stubs.row_numbers[stubs.y == painted_class]))


def _only(rows: SplitRows, keep: Array) -> SplitRows:
    return rows[0].subset(keep), rows[1][keep]


def with_new_class(data: Dataset) -> Dataset:
    limits.check(len(data.classes) + 1, 20, "classes to paint")
    names = [str(name) for name in data.classes]
    fresh = next(name for n in range(len(names) + 1, 99) if (name := f"class {n}") not in names)
    return replace(data, classes=(*names, fresh))


def can_drag(chart: Chart, network: Network) -> bool:
    """Whether the first layer's lines are straight, and its weights can give them any course."""
    reading = chart.plane.embedding.reading(network)
    return reading is not None and len(reading[0]) == len(chart.plane.origin)


def _lines(chart: Chart, network: Network) -> tuple[Array, Array]:
    """The first layer's weights, (2, neurons), and biases on the plane."""
    first = Slice(network, chart.plane).first
    assert first
    return first


def handles(chart: Chart, network: Network) -> Array:
    """Two places on each first-layer neuron's line, (neurons, 2, 2); NaN if it is out of sight."""
    ends, seen = crossing(chart.frame.window, *_lines(chart, network))
    places = ends[:, :1] + HANDLES * (ends[:, 1:] - ends[:, :1])
    return np.where(seen[:, None, None], places, np.nan)


@final
@dataclass(frozen=True, eq=False)
class Grip:
    """A hold on a line, taken at `start`. `moved` marks the handles that follow the pointer."""

    neuron: int
    start: Array
    ends: Array
    moved: Array

    @staticmethod
    def at(chart: Chart, network: Network, place: Array, *, neurons: Array) -> "Grip | None":
        """A handle of the first of `neurons` turns its line; elsewhere, any of theirs slides."""
        ends = handles(chart, network)[neurons]
        apart = (ends - place) / chart.frame.unit
        on_handle = np.hypot(*apart[0].T) < REACH
        if on_handle.any() and len(chart.names) > 1:
            moved = np.arange(2) == on_handle.argmax()
            return Grip(int(neurons[0]), ends[0][moved][0], ends[0], moved)
        along = apart[:, 1] - apart[:, 0]
        off = np.abs((apart[:, 0] * (along @ QUARTER_TURN)).sum(axis=1)) / np.hypot(*along.T)
        best = int(np.nan_to_num(off, nan=np.inf).argmin())
        return (
            Grip(int(neurons[best]), place, ends[best], np.ones(2)) if off[best] < REACH else None
        )

    def pulled(self, chart: Chart, network: Network, place: Array) -> Array:
        """Parameters that put the line through its handles, as steep as it was."""
        plane, unit, parameters = chart.plane, chart.frame.unit, network.parameters
        first, second = self.ends + self.moved[:, None] * (place - self.start)
        left = (second - first) / unit @ QUARTER_TURN
        if np.hypot(*left) < 1:
            return parameters
        weights, bias = network.split(parameters)[0]
        before = _lines(chart, network)[0][:, self.neuron]
        reading = plane.embedding.reading(network)
        assert reading
        axes, _, scale = reading
        after = left / np.hypot(*left) * np.hypot(*(before * unit)) / unit
        weights[:, self.neuron] += (plane.projector @ (after - before))[axes] * scale
        bias[self.neuron] = -Slice(network, plane).inputs(first[None])[0] @ weights[:, self.neuron]
        return parameters
