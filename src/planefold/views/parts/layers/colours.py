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
from planefold.views.parts.rows import dots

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
    y = context.y
    if not context.run.target:
        return [Colouring("nothing", PLAIN)]
    # Of many classes colours repeat, and only the names in place tell them.
    keys = dots.legend(context) if len(context.classes) <= MOST_KEYS else []

    def by_class(name: str, values: Numeric) -> Colouring:
        fill, shape = dots.colour_of(context, values), dots.shape_of(context, values)
        return Colouring(name, fill, shape, keys, names_classes=True)

    label = by_class("label", y)
    if decisions is None:
        return [label]
    answer = by_class("answer", decisions)
    if not context.data.target:
        return [answer]
    if not context.classes:
        most = np.ptp(context.value_range) / 4  # Errors are small beside the values themselves.
        fill, keys = ramp(np.abs(decisions - y) / most), dots.ramp_keys("error", 0, most)
        return [label, answer, Colouring("error", fill, keys=keys)]
    wrong = np.not_equal(decisions, y)
    fill, keys = np.where(wrong, label.fill, FAINT), [*keys, Key.point("right", fill=FAINT)]
    mistake = replace(label, name="mistake", fill=fill, keys=keys, ringed=wrong)
    # More rings than a few would hide the colours, so those wait until they are asked for.
    are_few = np.sum(wrong) <= dots.MOST_BOLD_RINGS
    return [replace(label, ringed=wrong * are_few), answer, mistake]


def with_asked(
    context: ViewContext, own: list[Colouring], color: object
) -> tuple[list[Colouring], int]:
    """The colourings with those that `color` adds, and the position of the first that it names.

    `color` is a name, a value for each row, or a dictionary of names and values.
    """
    if color is None:
        return own, 0
    data, names = context.data, [each.name for each in own]
    if not isinstance(color, str):
        given = color if isinstance(color, Mapping) else {getattr(color, "name", ""): color}
        read = [_given(data, str(name or "color"), cells) for name, cells in given.items()]
    elif column := _named(data, color):
        read = [column]
    elif (name := "label" if color == data.label else color) in names:
        return own, names.index(name)
    else:
        known = listed([*names, *data.features, *(each.name for each in data.other_columns)], 30)
        raise PlanefoldError(
            f"There is no column {color!r} to colour by. Choose among {known}, or give a value for "
            "each row. A saved run keeps only the columns that its model read."
        )
    added = [_by_column(feature, values[context.shown]) for feature, values in read]
    own = own if context.run.target else []
    return [*own, *added], len(own) if added else 0


def _named(data: Dataset, name: str) -> tuple[Feature, Array] | None:
    """One of the features, or of the table's other columns, with a value for each row."""
    for place, feature in enumerate(data.schema):
        if folded(feature.name) == folded(name):
            return feature, data.X[:, place]
    others = (column for column in data.other_columns if folded(column.name) == folded(name))
    return next((_read(column, data.row_numbers - 1) for column in others), None)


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
        fill[known] = ramp((values[known] - low) / (high - low))
        keys = dots.ramp_keys(name, low, high)
    if (fill == FAINT).any():
        keys.append(Key.point("missing" if (fill[known] != FAINT).all() else "other", fill=FAINT))
    return Colouring(name, fill, shape, keys)
