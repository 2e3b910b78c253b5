"""A random sample of rows that arrive in batches, in memory that does not grow with them."""

from collections import Counter

import numpy as np

from planefold.arrays import Array, sample


class Sample:
    """At most `most` rows out of `count`. Where that is not known, the sample is a reservoir."""

    def __init__(self, most: int, count: int | None) -> None:
        self._known = count is not None
        self._positions = np.full(most, -1) if count is None else sample(count, most)
        self._random = np.random.default_rng(0)
        self._stores: dict[object, Array] = {}
        # The rows of all the batches that had any in the sample, and those put under each key.
        self._offered, self._put = 0, Counter[object]()

    @property
    def positions(self) -> Array:
        """Those of the rows now in the sample, in ascending order."""
        return np.sort(self._positions[self._positions >= 0])

    def holds(self, positions: Array) -> Array:
        return np.isin(positions, self._positions)

    def admit(self, positions: Array) -> bool:
        """Start on a batch, and tell whether any of its rows are in the sample."""
        most = len(self._positions)
        if self._known:
            slots = np.searchsorted(self._positions, positions)
        else:
            slots = np.where(positions < most, positions, self._random.integers(positions + 1))
            self._positions[slots[slots < most]] = positions[slots < most]
        self._slots = np.where(self._positions.take(slots, mode="clip") == positions, slots, -1)
        is_kept = bool((self._slots >= 0).any())
        self._offered += len(positions) * is_kept
        return is_kept

    def put(self, key: object, rows: Array, values: Array) -> None:
        """Keep the values of these rows of the latest batch, if they have the earlier shape."""
        if key not in self._stores:
            self._stores[key] = np.empty((len(self._positions), *values.shape[1:]), values.dtype)
        if values.shape == (len(slots := self._slots[rows]), *self._stores[key].shape[1:]):
            self._stores[key][slots[slots >= 0]] = values[slots >= 0]
            self._put[key] += len(rows)

    def pop(self, key: object) -> Array | None:
        """What was put under `key`, in the order of `positions`. None if any row lacks it."""
        if self._put[key] < self._offered:
            return None
        return self._stores.pop(key)[np.argsort(self._positions[self._positions >= 0])]
