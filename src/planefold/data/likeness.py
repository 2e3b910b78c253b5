"""How much more alike some rows are than any two: 0 by chance, and 1 if they are equal."""

import numpy as np

from planefold.arrays import Array

# Of many categories, the rarer ones share indicators.
MOST_INDICATORS = 32


def standardised(values: Array, *, categorical: bool) -> Array:
    """A column as centred ranks or indicators, (rows, width), whose variances add up to 1.

    Ranks keep an outlier from deciding. A gap is one more value.
    """
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    if categorical:
        order = np.argsort(np.argsort(-counts, kind="stable")) % MOST_INDICATORS
        columns = np.eye(min(len(counts), MOST_INDICATORS), dtype=np.float32)[order[codes]]
    else:
        columns = (counts.cumsum() - counts / 2)[codes, None]
    centred = columns - columns.mean(axis=0, dtype=float)
    return centred / (np.sqrt(np.sum(centred**2) / len(centred)) or 1.0)


def within(columns: Array, groups: Array) -> float:
    """The intraclass correlation of `standardised` values: their likeness within groups."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    rows, count = len(groups), len(sizes)
    if not 1 < count < rows or not columns.any():
        return 0.0
    between = float(sum(np.sum(np.bincount(groups, each) ** 2 / sizes) for each in columns.T))
    between, inside = between / (count - 1), (rows - between) / (rows - count)
    usual_size = (rows - sizes @ sizes / rows) / (count - 1)
    return float(np.clip((between - inside) / (between + (usual_size - 1) * inside), 0, 1))


def design_effect(groups: Array, values: Array, least: float = 0) -> float:
    """How many of these rows are worth one independent row, for a mean of `values`.

    `least` is a likeness that is known of the groups' rows from elsewhere.
    """
    sizes = np.bincount(groups)
    likeness = max(least, within(standardised(values, categorical=False), groups))
    return float(1 + (sizes @ sizes / len(groups) - 1) * likeness)


def distances(columns: Array, first: Array, second: Array) -> Array:
    """How unlike the `standardised` values of pairs of rows are. By chance, the mean is 1."""
    return np.sum((columns[first] - columns[second]) ** 2, axis=1) / 2
