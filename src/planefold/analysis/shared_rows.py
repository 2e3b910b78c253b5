"""Which rows two data sets share, and which of their classes are the same."""

from collections import Counter

import numpy as np

from planefold.arrays import Array
from planefold.data.copies import row_kinds
from planefold.data.dataset import Dataset
from planefold.errors import PlanefoldError
from planefold.run.scores import confusion

NAME_THEM = "Run both models on the same rows, or give each row the same name= in both."


def shared_rows(a: Dataset, b: Dataset) -> tuple[Array, Array]:
    """The positions in each of the rows that both have, ascending in the first.

    A row is known by its name or its content, or if there is neither, by its number alone.
    """
    _, *numbered = np.intersect1d(a.row_numbers, b.row_numbers, return_indices=True)
    order = numbered[0].argsort()
    rows, others = numbered[0][order], numbered[1][order]
    if (kinds := _kinds(a, b)) is None:
        if a.rows_read != b.rows_read or not len(rows):
            raise PlanefoldError(
                f"One run has {a.rows_read:,} rows and the other {b.rows_read:,}, and nothing "
                f"tells which are the same. {NAME_THEM}"
            )
        return rows, others
    own, other = kinds[: len(a)], kinds[len(a) :]
    if a.rows_read == b.rows_read and len(rows) and (own[rows] == other[others]).all():
        return rows, others
    if a.features != b.features and 2 * len(np.unique(own)) < len(own):
        raise PlanefoldError(
            f"What the two runs share of a row does not tell rows apart. {NAME_THEM}"
        )
    _, rows, others = np.intersect1d(_numbered(own), _numbered(other), return_indices=True)
    if not len(rows):
        raise PlanefoldError(f"The two runs share no row. {NAME_THEM}")
    return np.sort(rows), others[rows.argsort()]


def _kinds(a: Dataset, b: Dataset) -> Array | None:
    """A number for each row of both, shared by rows that are equal in all that both know."""
    columns = []
    if a.row_names is not None and b.row_names is not None:
        columns.append(_codes(a.row_names, b.row_names))
        if len(np.unique(columns[0][: len(a)])) == len(a):
            return columns[0]
    if a.examples is not None and b.examples is not None:
        if a.examples.ndim == b.examples.ndim == 1:
            columns.append(_codes(a.examples, b.examples))
        elif a.examples.shape[1:] == b.examples.shape[1:]:
            pictures = np.concatenate([a.examples, b.examples])
            columns.append(row_kinds(pictures.reshape(len(pictures), -1)))
    theirs = dict(zip(b.features, zip(b.schema, b.X.T, strict=True), strict=True))
    for feature, values in zip(a.schema, a.X.T, strict=True):
        if feature.name not in theirs:
            continue
        same, others = theirs[feature.name]
        if feature.categories == same.categories:  # One model may have read them in float32.
            columns.append(np.append(values, others).astype(np.float32))
        else:
            cells = ([str(f.decode(v)) for v in x] for f, x in ((feature, values), (same, others)))
            columns.append(_codes(*map(np.array, cells)))
    return row_kinds(np.column_stack(columns)) if columns else None


def _codes(first: Array, second: Array) -> Array:
    codes: dict[str, int] = {}
    return np.array([codes.setdefault(str(text), len(codes)) for text in (*first, *second)])


def _numbered(kinds: Array) -> Array:
    """Each row's kind and how many of that kind came before, as one number."""
    seen: Counter[int] = Counter()
    earlier = np.empty(len(kinds), np.int64)
    for row, kind in enumerate(kinds.tolist()):
        earlier[row], seen[kind] = seen[kind], seen[kind] + 1
    return kinds.astype(np.int64) << 32 | earlier


def same_classes(a: Dataset, b: Dataset) -> Array:
    """For each class of `b`, its position among those of `a`, or −1. The rows are the same.

    Classes go by name. Where a model renamed them all, they go by the rows that have them.
    """
    names = list(map(str, a.classes))
    places = np.array([names.index(n) if n in names else -1 for n in map(str, b.classes)], int)
    if (places >= 0).any() or not (a.target.classes and b.target.classes):
        return places
    counts = confusion(a.y, b.y, max(len(a.classes), len(b.classes)))[: len(b.classes)]
    return np.where(counts.any(axis=1), counts.argmax(axis=1), -1)
