"""scikit-learn's imputers and encoders, which act on each column by itself."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from planefold import limits
from planefold.arrays import Array
from planefold.importers.dense.encoding import GAP, OTHER, REFUSED, Transformed, is_null
from planefold.importers.errors import NotDense

ENCODERS = ("OneHotEncoder", "OrdinalEncoder", "TargetEncoder")
UNSEEN_TEXT = "\0unseen"


def filled(column: Transformed, missing: Any, fill: Any) -> Transformed:
    """After an imputer has put `fill` in place of `missing`."""
    column = _listing(column, missing)
    return replace(column, values=np.where(_holes(column, missing), _plain(fill), column.values))


def flagged(column: Transformed, missing: Any) -> Transformed:
    """1 where the column holds `missing`, and otherwise 0."""
    column = _listing(column, missing)
    flags = np.where(_is_refused(column.values), REFUSED, _holes(column, missing))
    return replace(column, values=flags, slope=0)


def encoded(encoder: Any, columns: Sequence[Transformed]) -> list[Transformed]:
    """The encoder's own output for each category, which covers all its options."""
    limits.check(
        max(map(len, encoder.categories_)) * sum(_widths(encoder)),
        limits.WEIGHTS,
        "values in the encoder's table",
    )
    seen, unseen = _outputs(encoder)
    ends, results = np.cumsum(_widths(encoder))[:-1], []
    blocks = zip(np.hsplit(seen, ends), np.split(unseen, ends), strict=True)
    for column, known, (rows, other) in zip(columns, encoder.categories_, blocks, strict=True):
        table = np.vstack([rows[: len(known)], other, np.full_like(other, REFUSED)])
        cells, places = _places(column, list(map(_plain, known)))
        is_none = column.gaps_are_none or any(cell is None for cell in known)
        column = replace(column, cells=cells, slope=0, is_encoded=True, gaps_are_none=is_none)
        results += [replace(column, values=values) for values in table[places].T]
    return results


def _places(column: Transformed, known: list[Any]) -> tuple[tuple[Any, ...], list[int]]:
    """The cells that the encoder tells apart, and for each of their values a place in `known`.

    The two places after the last stand for an unknown value, and for one refused earlier.
    """
    gaps = [place for place, cell in enumerate(known) if is_null(cell)]
    if len(gaps) > 1:
        raise NotDense("an encoder that tells two kinds of gap apart, None and NaN")
    places = {cell: place for place, cell in enumerate(known) if place not in gaps}
    cells, values = column.cells, list(column.values)
    if column.is_raw:
        replaced = dict(zip(cells, values, strict=False))
        cells = tuple(dict.fromkeys([*places, *cells]))
        # If None reached the encoder, that is how the gaps came, and no imputer filled them.
        gap = None if any(cell is None for cell in known) else values[GAP]
        values = [*(replaced.get(cell, cell) for cell in cells), UNSEEN_TEXT, gap]
    elif column.slope:
        raise NotDense("an encoder of scaled numbers")
    gap_place, unknown = (*gaps, len(known))[0], len(known)
    places |= {REFUSED: unknown + 1, -REFUSED: unknown + 1}
    found = [gap_place if is_null(value) else places.get(value, unknown) for value in values]
    if "" in cells and found[GAP] not in (unknown, unknown + 1, found[cells.index("")]):
        raise NotDense("an encoder that tells two kinds of gap apart, empty text and NaN")
    return cells, found


def _widths(encoder: Any) -> list[int]:
    """How many columns come out for each that goes in."""
    count = encoder.n_features_in_
    if not hasattr(encoder, "drop_idx_"):
        return [len(encoder.get_feature_names_out()) // count] * count
    drops = [None] * count if encoder.drop_idx_ is None else encoder.drop_idx_
    pools = getattr(encoder, "infrequent_categories_", [None] * count)
    return [
        len(known) - (0 if pool is None else len(pool) - 1) - (0 if drop is None else 1)
        for known, pool, drop in zip(encoder.categories_, pools, drops, strict=True)
    ]


def _outputs(encoder: Any) -> tuple[Array, Array]:
    """Rows in which each column runs through its categories, and the row for unseen ones."""
    longest = max(map(len, encoder.categories_))
    cells = np.stack([np.resize(known.astype(object), longest) for known in encoder.categories_], 1)
    takes_unseen = getattr(encoder, "handle_unknown", "") != "error"
    if takes_unseen:
        cells = np.vstack([cells, np.full(cells.shape[1], UNSEEN_TEXT, object)])
    with warnings.catch_warnings(action="ignore"):  # No column names, and unknown categories.
        rows = encoder.transform(cells)
    rows = np.asarray(rows.toarray() if sparse.issparse(rows) else rows, float)
    return rows, rows[-1] if takes_unseen else np.full(rows.shape[1], REFUSED)


def _listing(column: Transformed, missing: Any) -> Transformed:
    """The column with a marker for gaps, such as "?", among its cells."""
    if is_null(missing) or not column.slope or missing in column.cells:
        return column
    if not column.is_raw:
        raise NotDense(f"an imputer that takes {missing!r} for a gap after scaling")
    values = np.array([missing, *column.values], object)
    return replace(column, cells=(missing, *column.cells), values=values)


def _holes(column: Transformed, missing: Any) -> Array:
    holes = np.array([is_null(v) if is_null(missing) else v == missing for v in column.values])
    holes[OTHER] &= not column.slope
    return holes


def _is_refused(values: Array) -> Array:
    return np.array([value in (REFUSED, -REFUSED) for value in values])


def _plain(cell: Any) -> Any:
    cell = cell.item() if isinstance(cell, np.generic) else cell
    if not is_null(cell) and not isinstance(cell, str | int | float):
        raise NotDense(f"categories that are neither text nor numbers, such as {cell!r}")
    return cell
