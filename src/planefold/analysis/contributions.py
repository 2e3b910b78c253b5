"""Each part's share of a row's score: its columns, or else its words or patches."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import final

import numpy as np

from planefold.analysis.column_groups import categories_of
from planefold.analysis.effects import Effects, class_position
from planefold.analysis.removal import REMOVED, check_explained, shares_of
from planefold.analysis.shapley import Shapley, default_background, explained_classes
from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.network import Label
from planefold.options import items
from planefold.progress import progress
from planefold.run.run import Run

# Rows' numbers, counted from 1.
Rows = int | str | Iterable[int]


@final
@dataclass(frozen=True, eq=False)
class Contributions:
    """`base` and `values[i]` add up to the score of the row numbered `rows[i]`.

    The score is the output in regression, and otherwise the logit of the class in `classes`,
    (rows,). `base` is the score with every part removed, and `removed` says what that means.

    For a table, `values` is (rows, features), where columns of 0 and 1 that spell one category are
    one feature, and `base` is one number unless the class varies. For text, `values[i]` has a
    number for each of `parts[i]`. For an image it is a grid, (down, across), with no `parts`.
    """

    values: Array | list[Array]
    base: Array | float
    parts: list[tuple[str, ...]]
    features: tuple[str, ...]
    rows: Array
    classes: Array | None
    removed: str


def contributions(
    run: Run, rows: Rows | None = None, background: Rows | None = None, *, of: Label | None = None
) -> Contributions:
    """Shapley values by column, word or patch, for `rows` (all of them if none), counted from 1.

    In a table, `background` gives the rows that stand for "any row"; by default 100 of them. `of`
    is the class whose logit is explained: by default the second of two, or else the one predicted.
    """
    kind, data = check_explained(run, "contributions"), run.data
    assert data
    places = np.arange(len(data)) if rows is None else run.positions(items(rows))
    usual = None if background is None else run.positions(items(background))
    if not len(places) or (usual is not None and not len(usual)):
        raise PlanefoldError("contributions needs at least one row, and one background row.")
    chosen = explained_classes(run, run.decisions[places])
    if of is not None:
        chosen = np.full(len(places), class_position(run, of))
    features = tuple(group.name for group in categories_of(data)) if kind == "table" else ()
    parts = [features] * len(places)
    values: Array | list[Array]
    if run.is_dense:
        base, values = dense_shares(run, data.X[places], chosen, usual)
    else:
        found = []
        with progress("Finding what each answer rests on") as advance:
            for place in places.tolist():
                found.append(shares_of(run, place, usual))
                advance(len(found) / len(places))
        outputs = chosen.astype(int) if run.classes else np.zeros(len(places), int)
        base = np.array([each.base[output] for each, output in zip(found, outputs, strict=True)])
        own = [each.values[output] for each, output in zip(found, outputs, strict=True)]
        values = own if kind == "text" else np.array(own)
        parts = [each.words or features for each in found]
    is_shared = kind == "table" and (of is not None or len(run.classes) <= 2)
    return Contributions(
        values,
        float(base[0]) if is_shared else base,
        parts=parts,
        features=features,
        rows=data.row_numbers[places],
        classes=np.array(run.classes)[chosen] if run.classes else None,
        removed=REMOVED[kind],
    )


def dense_shares(
    run: Run, X: Array, chosen: Array, background: Array | None = None
) -> tuple[Array, Array]:
    """A dense network's bases, (rows,), and values, (rows, features), for the `chosen` classes."""
    assert run.data
    groups = categories_of(run.data)
    usual = run.data.X[default_background(run) if background is None else background]
    effects = Effects(run.network, usual, groups)
    (base,), (played,) = Shapley(effects, usual).of_rows(X, chosen)
    values = np.zeros((len(X), len(groups)))
    values[:, effects.used] = played
    return base, values
