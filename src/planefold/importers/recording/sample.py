"""A random sample of rows that arrive in batches, in memory that does not grow with them."""

import numpy as np

from planefold.arrays import Array
from planefold.geometry.statistics import sample


class Sample:
    """At most `most` rows out of `count`. Where that is not known, the sample is a reservoir."""

    def __init__(self, most: int, count: int | None) -> None:
        self._known = count is not None
        self._positions = np.full(most, -1) if count is None else sample(count, most)
        self._random = np.random.default_rng(0)
        self._stores: dict[object, Array] = {}

    @property
    def positions(self) -> Array:
        """Those of the rows now in the sample, in ascending order."""
        return np.sort(self._positions[self._positions >= 0])

    def admit(self, positions: Array) -> Array:
        """The slot for each of these rows, or -1 for a row that is not kept."""
        most = len(self._positions)
        if self._known:
            slots = np.searchsorted(self._positions, positions).clip(max=most - 1)
        else:
            slots = np.where(positions < most, positions, self._random.integers(positions + 1))
            self._positions[slots[slots < most]] = positions[slots < most]
            slots = slots.clip(max=most - 1)
        return np.where(self._positions[slots] == positions, slots, -1)

    def put(self, key: object, slots: Array, values: Array) -> bool:
        """Keep the values of admitted rows. False if their shape differs from earlier rows'."""
        if key not in self._stores:
            self._stores[key] = np.empty((len(self._positions), *values.shape[1:]), values.dtype)
        if values.shape != (len(slots), *self._stores[key].shape[1:]):
            return False
        self._stores[key][slots[slots >= 0]] = values[slots >= 0]
        return True

    def pop(self, key: object) -> Array:
        """What was put under `key`, in the order of `positions`."""
        filled = self._positions[self._positions >= 0]
        return self._stores.pop(key)[np.argsort(filled)]
