"""Turning what a pipeline does to each of the user's columns into a network's Encoder."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, final

import numpy as np
from scipy import sparse

from planefold.arrays import Array
from planefold.importers.dense.chain import Chain
from planefold.importers.dense.imported import Imported
from planefold.importers.errors import NotDense
from planefold.network import UNSEEN, Encoder, Feature, Label
from planefold.network.encoder import Term

# The value of a column for a cell on which the pipeline raises an error.
REFUSED = np.inf
# Where the `values` of a Transformed hold those for an unlisted cell and for a gap.
OTHER, GAP = -2, -1


@final
@dataclass(frozen=True, eq=False)
class Transformed:
    """A column part way through a pipeline, as a function of one feature's cell.

    `values` has the result for each of `cells`, then for any `OTHER` cell, and then for a `GAP`.
    For any other cell, `slope` times the cell is added. The defaults leave a cell as it is.
    """

    feature: int
    cells: tuple[Label, ...] = ()
    values: Array = field(default_factory=lambda: np.array([0, np.nan], object))
    slope: float = 1
    is_encoded: bool = False
    gaps_are_none: bool = False  # In the table that the pipeline was fitted to.

    @property
    def is_raw(self) -> bool:
        return self.slope == 1 and self.values[OTHER] == 0

    def scaled(self, factor: float, shift: float) -> "Transformed":
        if (factor, shift) == (1, 0):  # It may hold text.
            return self
        values = self.values.astype(float) * factor + shift
        return replace(self, values=values, slope=self.slope * factor)

    def at(self, categories: tuple[Label, ...]) -> Array:
        """The values for these categories, for an unseen one, and for a gap."""
        if categories == self.cells and not self.slope:
            return self.values.astype(float)
        known, other = dict(zip(self.cells, self.values, strict=False)), self.values[OTHER]
        values = [
            known.get(cell, other + self.slope * float(cell) if self.slope else other)
            for cell in categories
        ]
        # A code cannot hold an unseen number, so a column that needs it has no value.
        return np.array([*values, REFUSED if self.slope else other, self.values[GAP]], float)


@dataclass(frozen=True)
class _Encoding:
    """One feature's terms, and what each adds to the feature's columns, (terms, columns)."""

    terms: list[Term]
    weights: Array
    shift: Array
    fill: float
    categories: tuple[Label, ...] = ()
    takes_gaps: bool = True
    takes_unseen: bool = True


def with_columns(model: Imported, columns: Sequence[Transformed], names: Sequence[str]) -> Imported:
    """A model that reads `columns`, as one that reads the features `names`."""
    places = defaultdict(list)
    for place, column in enumerate(columns):
        places[column.feature].append(place)
    parts = [
        _encoding(feature, name, [columns[place] for place in places[feature]])
        for feature, name in enumerate(names)
    ]
    order = np.argsort([place for feature in range(len(names)) for place in places[feature]])
    matrix = sparse.csr_array(sparse.block_diag([part.weights for part in parts]))[:, order]
    shift = np.concatenate([part.shift for part in parts])[order]
    terms, fill = [term for part in parts for term in part.terms], [part.fill for part in parts]
    is_plain = all(kind == "x" for kind, _ in terms) and len(terms) == len(names)
    zeros = np.zeros(len(names))
    return replace(
        model.after(Chain(matrix.shape[0]).project(matrix, shift)),
        input_map=None if is_plain else Encoder(tuple(terms), zeros, zeros + 1, fill),
        fill=np.array(fill) if any(part.takes_gaps for part in parts) else None,
        schema=tuple(map(Feature, names, (part.categories for part in parts))),
        refuses_gaps=tuple(i for i, part in enumerate(parts) if not part.takes_gaps),
        refuses_unseen=tuple(i for i, part in enumerate(parts) if not part.takes_unseen),
    )


def _encoding(feature: int, name: str, columns: list[Transformed]) -> _Encoding:
    if any(column.is_encoded for column in columns):
        return _categorical(feature, columns)
    for column in columns:
        if column.cells:
            raise NotDense(f"an imputer that takes {column.cells[0]!r} in {name} for a gap")
    return _numeric(feature, columns)


def _numeric(feature: int, columns: list[Transformed]) -> _Encoding:
    """The number, with a fill. A "missing" term makes up what the fill alone does not give."""
    slopes = np.array([column.slope for column in columns], float)
    shift, gap = np.array([column.values for column in columns], float).reshape(-1, 2).T
    takes_gaps = bool(np.isfinite(gap).all())
    fill = 0.0
    if slopes.any():  # With no imputer, it is the number that scaling takes to zero.
        lead = np.flatnonzero(slopes)[0]
        fill = ((gap[lead] if takes_gaps else 0) - shift[lead]) / slopes[lead]
    terms: list[Term] = [("x", (feature,))]
    weights = [slopes]
    rest = gap - shift - slopes * fill
    if takes_gaps and (np.abs(rest) > 1e-12 * (np.abs(gap) + np.abs(shift))).any():
        terms, weights = [*terms, ("missing", (feature,))], [slopes, rest]
    return _Encoding(terms, np.array(weights), shift, fill, takes_gaps=takes_gaps)


def _categorical(feature: int, columns: list[Transformed]) -> _Encoding:
    """A term for each set of categories that the pipeline does not tell apart, but for zeros."""
    categories = tuple(dict.fromkeys(cell for column in columns for cell in column.cells))
    *rows, unseen, gap = np.transpose([column.at(categories) for column in columns]) + 0.0
    # A category that only some of its encoders know is as good as unseen.
    known = [(c, row) for c, row in zip(categories, rows, strict=True) if np.isfinite(row).all()]
    takes_unseen, takes_gaps = bool(np.isfinite(unseen).all()), bool(np.isfinite(gap).all())
    unseen = unseen if takes_unseen else np.zeros(len(columns))
    codes = defaultdict(list)
    for code, row in [*enumerate(row for _, row in known), (UNSEEN, unseen)]:
        codes[row.tobytes()].append(code)
    fill = codes.get(gap.tobytes(), [UNSEEN])[-1]
    weights: dict[Term, Array] = {
        ("one_hot", (feature, *alike)): np.frombuffer(row)
        for row, alike in codes.items()
        if np.frombuffer(row).any()
    }
    if takes_gaps and gap.tobytes() not in codes:
        weights["missing", (feature,)] = gap - unseen
    return _Encoding(
        terms=list(weights),
        weights=np.reshape(list(weights.values()), (len(weights), len(columns))),
        shift=np.zeros(len(columns)),
        fill=fill,
        categories=tuple(category for category, _ in known),
        takes_gaps=takes_gaps,
        takes_unseen=takes_unseen,
    )


def is_null(cell: Any) -> bool:
    """Whether this is None, NaN or pandas's NA, which cannot be compared."""
    return not isinstance(cell, str) and str(cell) in ("None", "nan", "<NA>")
