"""The ways to colour the rows on a map: by label, answer or mistake, or by any column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.cells.column import Column, column_of
from planefold.cells.spelling import folded
from planefold.data.dataset import Dataset
from planefold.data.features import read_features
from planefold.errors import PlanefoldError, listed
from planefold.network import Feature
from planefold.options import Help
from planefold.scene import Key
from planefold.scene.theme import FAINT, class_colour, class_shape, ramp
from planefold.views.context import ViewContext, usual_range
from planefold.views.parts.layers.wording import MOST_KEYS
from planefold.views.parts.rows.dots import (
    MOST_BOLD_RINGS,
    colour_of,
    legend,
    ramp_keys,
    shape_of,
)

# A column of at most this many different numbers is coloured as categories are.
FEW_NUMBERS = 10
# Rows with nothing to be coloured by get a light colour, on which words can be read.
PLAIN = class_colour(4)
Color = Annotated[object, Help("Colour the map by this column, or by answer or mistake.", "NAME")]


@final
@dataclass(frozen=True, eq=False)
class Colouring:
    """A `fill` and a `shape` for each row shown, and a mask of those that are `ringed` as wrong.

    With `names_classes`, the colours are those of the classes that the map names in place.
    """

    name: str
    fill: Numeric
    shape: Numeric = 0
    keys: Sequence[Key] = ()
    ringed: Numeric = 0
    names_classes: bool = False


def own_colourings(context: ViewContext, decisions: Numeric | None) -> list[Colouring]:
    """By the label, and by the model's `decisions` for the rows shown and its mistakes, if any."""
    run, y = context.run, context.y
    if not run.target:
        return [Colouring("nothing", PLAIN)]
    keys = class_keys(context)
    label = Colouring(
        "label", colour_of(context, y), shape_of(context, y), keys, names_classes=True
    )
    if decisions is None:
        return [label]
    fill, shape = colour_of(context, decisions), shape_of(context, decisions)
    answer = replace(label, name="answer", fill=fill, shape=shape)
    if not context.data.target:
        return [answer]
    if not context.classes:
        return [
            label,
            answer,
            _by_size("error", np.abs(decisions - y), np.ptp(context.value_range)),
        ]
    wrong = np.not_equal(decisions, y)
    fill, keys = np.where(wrong, label.fill, FAINT), [*keys, Key.point("right", fill=FAINT)]
    mistake = replace(label, name="mistake", fill=fill, keys=keys, ringed=wrong)
    # More rings than a few would hide the colours, so those wait until they are asked for.
    return [replace(label, ringed=wrong * (np.sum(wrong) <= MOST_BOLD_RINGS)), answer, mistake]


def class_keys(context: ViewContext) -> list[Key]:
    """Of many classes colours repeat, and only the names in place tell them."""
    return legend(context) if context.run.target and len(context.classes) <= MOST_KEYS else []


def with_asked(
    context: ViewContext, own: list[Colouring], color: object
) -> tuple[list[Colouring], int]:
    """The colourings with those that `color` adds, and the position of the first that it names.

    `color` is a name, a value for each row, or a dictionary of names and values.
    """
    if color is None:
        return own, 0
    data, names = context.data, [each.name for each in own]
    if isinstance(color, str):
        if column := _named(data, color):
            added = [_by_column(column[0], column[1][context.shown])]
        elif (name := "label" if color == data.label else color) in names:
            return own, names.index(name)
        else:
            raise _no_column(data, color, names)
    else:
        given = (
            color if isinstance(color, Mapping) else {getattr(color, "name", "") or "color": color}
        )
        read = [_given(data, str(name), cells) for name, cells in given.items()]
        added = [_by_column(feature, values[context.shown]) for feature, values in read]
    own = own if context.run.target else []
    return [*own, *added], len(own) if added else 0


def _named(data: Dataset, name: str) -> tuple[Feature, Array] | None:
    """One of the features, or of the table's other columns, with a value for each row."""
    for place, feature in enumerate(data.schema):
        if folded(feature.name) == folded(name):
            return feature, data.X[:, place]
    for column in data.other_columns:
        if folded(column.name) == folded(name):
            return _read(column, data.row_numbers - 1)
    return None


def _no_column(data: Dataset, name: str, own: list[str]) -> PlanefoldError:
    known = [*own, *data.features, *(column.name for column in data.other_columns)]
    return PlanefoldError(
        f"There is no column {name!r} to colour by. Choose among {listed(known, 30)}, or give a "
        "value for each row. A saved run keeps only the columns that its model read."
    )


def _given(data: Dataset, name: str, cells: object) -> tuple[Feature, Array]:
    count = len(cells) if np.ndim(cells) == 1 else None  # type: ignore[arg-type]
    if count == len(data):
        return _read(column_of(name, cells), np.arange(count))
    if count == data.rows_read >= data.row_numbers.max():
        return _read(column_of(name, cells), data.row_numbers - 1)
    raise PlanefoldError(
        f"color takes a column's name, or a value for each of the {data.rows_read:,} rows, but got "
        f"{'something else' if count is None else f'{count:,} values'}."
    )


def _read(column: Column, rows: Array) -> tuple[Feature, Array]:
    (feature,), values, _ = read_features([column], [None], column.rows)
    return feature, values[rows, 0]


def _by_column(feature: Feature, values: Array) -> Colouring:
    known, name = np.isfinite(values), feature.name
    levels, codes, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    fill, shape = np.full(len(values), FAINT, float), np.zeros(len(values))
    if feature.categories or len(levels) <= FEW_NUMBERS:
        # The commonest values get colours, and the rest are grey.
        kept = np.sort(np.argsort(-counts, kind="stable")[:MOST_KEYS])
        places = np.searchsorted(kept, codes)
        has_colour = np.isin(codes, kept)
        fill[known] = np.where(has_colour, class_colour(places), FAINT)
        shape[known] = class_shape(places) * has_colour
        texts = [str(feature.decode(level)) for level in levels[kept]]
        keys = [
            Key.point(text if i else f"{name}: {text}", fill=class_colour(i), shape=class_shape(i))
            for i, text in enumerate(texts)
        ]
    else:
        low, high = usual_range(values[known])
        fill[known], keys = ramp((values[known] - low) / (high - low)), ramp_keys(name, low, high)
    if (fill == FAINT).any():
        keys.append(Key.point("missing" if (fill[known] != FAINT).all() else "other", fill=FAINT))
    return Colouring(name, fill, shape, keys)


def _by_size(name: str, sizes: Numeric, spread: float) -> Colouring:
    """Amounts such as errors, on a ramp that ends at a quarter of the values' `spread`."""
    return Colouring(name, ramp(sizes / spread * 4), keys=ramp_keys(name, 0, spread / 4))
