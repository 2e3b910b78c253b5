"""Adding training rows with a brush, and rubbing them out."""

from dataclasses import replace

import numpy as np

from planefold import limits
from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.geometry.embedding import Embedding
from planefold.playground.experiment import Experiment
from planefold.playground.options import BY_CLASSES
from planefold.playground.session import Session
from planefold.playground.work import OwnSet, Work
from planefold.views.parts.maps.chart import Chart

RUBBER = 16  # Its radius, in pixels.
MOST_PAINTED, MOST_CLASSES = 10_000, 20


def can_paint(experiment: Experiment) -> bool:
    """Whether every place in the large picture is a row."""
    data, numeric = experiment.data, not Embedding.of(experiment.network).flags
    return numeric and len(data) <= MOST_PAINTED and len(data.features) <= 2


def paint(session: Session, chart: Chart, brush: str, place: Array | None) -> None:
    """Use a brush (see `Tools`) at a place, or with no place rub out everything."""
    work, name = session.work, session.options["data"]
    data, held_out, stubs = (
        work.experiment.data,
        work.experiment.trainer.held_out,
        work.own_set.stubs,
    )
    if not name.startswith("painted"):
        name, data = work.free_name("painted"), replace(data, name=f"{data.name}, painted")
    if place is None or brush == "rubber":
        keep = _left_by_rubber(data, held_out, chart, place)
    else:
        if brush == "new":
            brush, data = str(len(data.classes)), _with_new_class(data)
        y = place[1] if len(data.features) == 1 and not data.classes else float(brush)
        data, held_out = _with_row(data, chart.plane.lift(place), y), np.append(held_out, False)
        # A stub stands in for its class only until that is painted.
        spent = stubs.row_numbers[stubs.y == y] if stubs and data.classes else []
        keep = ~np.isin(data.row_numbers, spent)
    data, held_out = data.subset(keep), held_out[keep]
    bounds = chart.frame.window[: 2 * len(data.features)]
    own = {**work.own, name: OwnSet(data, bounds=bounds, stubs=data if place is None else stubs)}
    what = "clearing the points" if place is None else "the painting"
    options = work.options.changed({"data": name})
    if data.classes == work.experiment.data.classes:
        session.revise(what, lambda e: e.take_rows(data, held_out), options=options, own=own)
    else:
        options = options.changed(dict.fromkeys(BY_CLASSES))
        grown = work.experiment.with_class(data, held_out, options.settings(data.schema))
        session.commit(what, Work(options, grown, own))


def _with_row(data: Dataset, x: Array, y: float) -> Dataset:
    limits.check(len(data) + 1, MOST_PAINTED, "rows to paint among")
    return replace(
        data,
        X=np.vstack([data.X, x]),
        y=np.append(data.y, y).astype(data.y.dtype),
        rows_read=data.rows_read + 1,
        row_numbers=np.append(data.row_numbers, data.rows_read + 1),
        held_out=None if data.held_out is None else np.append(data.held_out, False),
        row_names=None if data.row_names is None else np.append(data.row_names, "painted"),
        examples=None,
    )


def _with_new_class(data: Dataset) -> Dataset:
    limits.check(len(data.classes) + 1, MOST_CLASSES, "classes to paint")
    names = [str(name) for name in data.classes]
    fresh = next(name for n in range(len(names) + 1, 99) if (name := f"class {n}") not in names)
    return replace(data, classes=(*names, fresh))


def _left_by_rubber(data: Dataset, held_out: Array, chart: Chart, place: Array | None) -> Array:
    """Marks the rows that are not near the place. Enough are always left to learn from."""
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
    return keep
