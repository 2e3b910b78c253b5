"""Turning the user's columns into the first layer's inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.cells.categories import UNSEEN
from planefold.errors import PlanefoldError, check_choice, listed
from planefold.network.features import Feature
from planefold.network.layer import frozen_numbers

# Each kind of term that is computed from numbers, with how many features it takes.
DERIVED = {"x": 1, "square": 1, "product": 2, "sine": 1}
KINDS = (*DERIVED, "missing", "one_hot")

Term = tuple[str, tuple[int, ...]]


@final
@dataclass(frozen=True, eq=False)
class Encoder:
    """The first layer's inputs, one for each of `terms`.

    A gap first becomes its feature's `fill`. ("x", (0,)), ("product", (0, 1)) and the other
    `DERIVED` kinds then act on `(value - centre) / scale`, since the sine of a weight in grams is
    noise. ("missing", (0,)) is 1 where feature 0 had a gap, and ("one_hot", (0, 2, 5)) is 1 where
    it has the code 2 or 5.
    """

    terms: tuple[Term, ...]
    centre: Array
    scale: Array
    fill: Any = None  # (features,). Left out, it is the centre.

    def __post_init__(self) -> None:
        centre, scale = frozen_numbers(self.centre, "Centres"), frozen_numbers(self.scale, "Scales")
        fill = centre if self.fill is None else frozen_numbers(self.fill, "Fills")
        terms = tuple((kind, tuple(map(int, used))) for kind, used in self.terms)
        alike = centre.shape == scale.shape == fill.shape
        if centre.ndim != 1 or not alike or not scale.all() or not terms:
            raise PlanefoldError("An encoder needs terms, and a centre, scale and fill a feature.")
        for kind, used in terms:
            check_choice("derived feature", kind, KINDS)
            fits = len(used) > 1 if kind == "one_hot" else len(used) == DERIVED.get(kind, 1)
            if not fits or not all(0 <= c < len(centre) for c in features_of((kind, used))):
                raise PlanefoldError(f"The term {kind}{used} does not fit {len(centre)} inputs.")
        vars(self).update(terms=terms, centre=centre, scale=scale, fill=fill)

    @cached_property
    def owners(self) -> Array:
        """The feature that each term comes from, (terms,). For a product, it is the first."""
        return np.array([used[0] for _, used in self.terms])

    @cached_property
    def flags(self) -> Array:
        """Mark the terms that are only ever 0 or 1, (terms,)."""
        return np.array([kind not in DERIVED for kind, _ in self.terms])

    @cached_property
    def _groups(self) -> tuple[list[tuple[str, Array]], Array]:
        """Terms that one operation computes together, and each term's place among the results."""
        members: dict[tuple[str, int], list[int]] = {}
        for place, (kind, used) in enumerate(self.terms):
            members.setdefault((kind, len(used)), []).append(place)
        groups = [
            (kind, np.array([self.terms[p][1] for p in m])) for (kind, _), m in members.items()
        ]
        return groups, np.argsort(np.concatenate(list(members.values())))

    def __call__(self, x: Numeric) -> Numeric:
        """(rows, features) to (rows, terms)."""
        gaps = np.not_equal(x, x)
        filled = np.where(gaps, self.fill, x)
        u = (filled - self.centre) / self.scale
        (groups, order), parts = self._groups, []
        for kind, used in groups:
            if kind == "one_hot" and used.shape[1] == 2:
                parts.append(np.equal(filled[:, used[:, 0]], used[:, 1]))
            elif kind == "one_hot":
                parts.append(np.sum(np.equal(filled[:, used[:, :1]], used[:, 1:]), axis=2))
            elif kind == "missing":
                parts.append(gaps[:, used[:, 0]])
            elif kind in ("square", "product"):
                parts.append(u[:, used[:, 0]] * u[:, used[:, -1]])
            else:
                parts.append(np.sin(u[:, used[:, 0]]) if kind == "sine" else u[:, used[:, 0]])
        return 1.0 * np.concatenate(parts, axis=1)[:, order]

    def pull_back(self, x: Array, gradient: Array) -> Array:
        """Turn a gradient by terms, (rows, terms), into one by features, (rows, features).

        A category has no slope, so its gradient is zero.
        """
        u = (np.where(np.isnan(x), self.fill, x) - self.centre) / self.scale
        result = np.zeros_like(u)
        for (kind, used), g in zip(self.terms, gradient.T, strict=True):
            i, j = used[0], used[-1]
            if kind in ("x", "sine"):
                result[:, i] += g if kind == "x" else g * np.cos(u[:, i])
            elif kind in DERIVED:
                result[:, i] += g * u[:, j]
                result[:, j] += g * u[:, i]
        return result / self.scale

    def names(self, schema: Sequence[Feature]) -> tuple[str, ...]:
        """Each term's name. A prime marks a feature that was centred or scaled."""
        moved = (self.centre != 0) | (self.scale != 1)
        shown = [f"{f.name}′" if m else f.name for f, m in zip(schema, moved, strict=True)]
        forms = {"x": "{}", "square": "{}²", "product": "{}·{}", "sine": "sin({})"}

        def name(kind: str, used: tuple[int, ...]) -> str:
            feature = schema[used[0]]
            if kind == "one_hot":
                values = ["other" if c == UNSEEN else feature.categories[c] for c in used[1:]]
                return f"{feature.name}={listed(values, 2)}"
            if kind == "missing":
                return f"{feature.name} is missing"
            return forms[kind].format(*(shown[c] for c in used))

        return tuple(name(*term) for term in self.terms)


def features_of(term: Term) -> tuple[int, ...]:
    """The positions of the features that a term reads."""
    kind, used = term
    return used[:1] if kind == "one_hot" else used
