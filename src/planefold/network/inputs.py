"""Derived features, which a network may compute before its first layer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.errors import PlanefoldError, check_choice
from planefold.network.layer import frozen_numbers

# Each kind of term, with how many features it takes.
DERIVED = {"x": 1, "square": 1, "product": 2, "sine": 1}

Term = tuple[str, tuple[int, ...]]


@final
@dataclass(frozen=True, eq=False)
class InputMap:
    """The first layer's inputs, as terms such as ("x", (0,)) or ("product", (0, 1)).

    A term acts on `(feature - centre) / scale`, since the sine of a weight in grams is noise.
    """

    terms: tuple[Term, ...]
    centre: Array
    scale: Array

    def __post_init__(self) -> None:
        centre, scale = frozen_numbers(self.centre, "Centres"), frozen_numbers(self.scale, "Scales")
        terms = tuple((kind, tuple(map(int, columns))) for kind, columns in self.terms)
        if centre.ndim != 1 or centre.shape != scale.shape or not scale.all() or not terms:
            raise PlanefoldError("An input map needs terms, and a centre and scale a feature.")
        for kind, columns in terms:
            check_choice("derived feature", kind, DERIVED)
            if len(columns) != DERIVED[kind] or not all(0 <= c < len(centre) for c in columns):
                raise PlanefoldError(f"The term {kind}{columns} does not fit {len(centre)} inputs.")
        vars(self).update(terms=terms, centre=centre, scale=scale)

    def __call__(self, x: Numeric) -> Numeric:
        """(rows, features) to (rows, terms)."""
        u = (x - self.centre) / self.scale
        columns = []
        for kind, used in self.terms:
            first, last = u[:, used[0]], u[:, used[-1]]
            columns.append(
                first if kind == "x" else np.sin(first) if kind == "sine" else first * last
            )
        return np.stack(columns, axis=1)

    def pull_back(self, x: Array, gradient: Array) -> Array:
        """Turn a gradient by terms, (rows, terms), into one by features, (rows, features)."""
        u = (x - self.centre) / self.scale
        result = np.zeros_like(u)
        for (kind, used), g in zip(self.terms, gradient.T, strict=True):
            i, j = used[0], used[-1]
            if kind in ("x", "sine"):
                result[:, i] += g if kind == "x" else g * np.cos(u[:, i])
            else:
                result[:, i] += g * u[:, j]
                result[:, j] += g * u[:, i]
        return result / self.scale

    def names(self, features: Sequence[str]) -> tuple[str, ...]:
        """Each term's name. A prime marks a feature that was centred or scaled."""
        moved = (self.centre != 0) | (self.scale != 1)
        shown = [name + "′" * bool(m) for name, m in zip(features, moved, strict=True)]
        forms = {"x": "{}", "square": "{}²", "product": "{}·{}", "sine": "sin({})"}
        return tuple(forms[kind].format(*(shown[c] for c in used)) for kind, used in self.terms)
