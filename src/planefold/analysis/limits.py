"""What a suggested change may do to each column: the option `keep`."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from planefold.analysis.column_groups import ColumnGroup, alone, categories_of, group_values
from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.errors import PlanefoldError
from planefold.options import items, positions, real

# Names, a dictionary of names and what each may become, or text such as "sex,hours=30:45,plan=a|b".
Keep = str | Mapping | Iterable


class Limit(NamedTuple):
    """A column's new value must lie in one of the `spans`. With none, it is left alone."""

    group: ColumnGroup
    spans: tuple[tuple[float, float], ...] = ()

    def allows(self, X: Array) -> Array:
        """Mark the rows whose value in the column may be given to another row."""
        low, high = np.reshape(self.spans, (-1, 2)).T
        values = group_values([self.group], X)
        return ((low <= values) & (values <= high)).any(axis=1)


def read_limits(keep: object, data: Dataset) -> tuple[Limit, ...]:
    plain = (alone(data.schema, column) for column in range(len(data.schema)))
    groups = [*plain, *(group for group in categories_of(data) if group.codes)]
    names = [group.name for group in groups]
    if isinstance(keep, Mapping):
        asked = list(keep.items())
    else:  # One name may hold a comma or an equals sign.
        words = [keep] if isinstance(keep, str) and keep in names else map(str, items(keep))
        asked = [(w, None) if w in names or "=" not in w else _split(w) for w in words]
    places = positions("column to keep", [name for name, _ in asked], names)
    return tuple(_limit(groups[p], allowed) for p, (_, allowed) in zip(places, asked, strict=True))


def _split(word: str) -> tuple[str, str]:
    name, _, allowed = word.rpartition("=")
    return name, allowed


def _limit(group: ColumnGroup, allowed: object) -> Limit:
    if allowed is None or allowed is True:
        return Limit(group)
    if categories := list(map(str, group.feature.categories)):
        is_list = isinstance(allowed, str) and allowed not in categories
        codes = positions(group.name, str(allowed).split("|") if is_list else allowed, categories)
        return Limit(group, tuple((code, code) for code in codes))
    ends = allowed.split(":") if isinstance(allowed, str) else items(allowed)
    if len(ends) == 2:
        low, high = (
            far if end in (None, "", far) else real(f"An end of {group.name}'s range", end)
            for end, far in zip(ends, (-np.inf, np.inf), strict=True)
        )
        if low <= high:
            return Limit(group, ((low, high),))
    raise PlanefoldError(
        f"To keep {group.name} in a range, give its lowest and highest value, as (30, 45) or "
        f"{group.name}=30:45, not {allowed!r}."
    )
