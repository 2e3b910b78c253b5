"""The features as a space in which straight lines and planes mean something."""

from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.geometry.statistics import standardiser
from planefold.network import Feature, Network
from planefold.network.encoder import DERIVED, Encoder, Term

# The scale of an axis of 0 and 1: that of an even split. Its own would magnify rare categories.
FLAG_SCALE = 0.5


def is_curved(network: Network) -> bool:
    """Whether the first layer reads squares, products or sines, which bend its neurons' lines."""
    terms = network.input_map.terms if network.input_map else ()
    return any(kind in DERIVED and kind != "x" for kind, _ in terms)


@final
@dataclass(frozen=True, eq=False)
class Embedding:
    """An axis for each number, in its own units, and then one for each 0/1 term of `encoder`.

    Category codes are not quantities, and a gap is no place, but in this space the first layer is
    linear. Without an encoder, the axes are the features themselves.
    """

    schema: tuple[Feature, ...] = ()
    encoder: Encoder | None = None

    @staticmethod
    def of(network: Network) -> "Embedding":
        return Embedding(network.schema, network.input_map)

    @cached_property
    def flags(self) -> list[Term]:
        """The terms that have an axis of 0 and 1."""
        return [t for t in self.encoder.terms if t[0] not in DERIVED] if self.encoder else []

    @cached_property
    def numbers(self) -> Array:
        """The features that have an axis of their own: those that are read as numbers."""
        if not self.encoder:
            return np.arange(len(self.schema))
        read = {i for kind, used in self.encoder.terms if kind in DERIVED for i in used}
        return np.flatnonzero([i in read or not f.categories for i, f in enumerate(self.schema)])

    @cached_property
    def owners(self) -> Array:
        """The feature that each axis comes from, (axes,)."""
        return np.array([*self.numbers, *(used[0] for _, used in self.flags)], int)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Each axis's name, in the user's terms."""
        terms = self.encoder.names(self.schema) if self.encoder else ()
        flags = np.flatnonzero(self.encoder.flags) if self.encoder else ()
        return (*(self.schema[i].name for i in self.numbers), *(terms[i] for i in flags))

    def __call__(self, x: Numeric) -> Numeric:
        """Rows, (..., features), as points, (..., axes). A gap lies at its fill."""
        if not self.encoder:
            return x
        numbers = np.where(np.isnan(x), self.encoder.fill, x)[..., self.numbers]
        if not self.flags:
            return numbers
        flags = self.encoder(x.reshape(-1, len(self.schema)))[:, np.flatnonzero(self.encoder.flags)]
        return np.concatenate([numbers, flags.reshape(*x.shape[:-1], len(self.flags))], axis=-1)

    def rows(self, points: Numeric) -> Numeric:
        """For each point, (..., axes), the nearest row with one value a category and no gaps."""
        if not self.flags:
            return points
        others = np.setdiff1d(np.arange(len(self.schema)), self.numbers)
        codes = [self._likeliest(points, int(feature))[..., None] for feature in others]
        columns = np.concatenate([points[..., : len(self.numbers)], *codes], axis=-1)
        return columns[..., np.argsort(np.append(self.numbers, others))]

    def _likeliest(self, points: Numeric, feature: int) -> Numeric:
        """The code whose axis is highest. Codes with no axis get what the others leave of 1."""
        own = [
            (axis, used[1:])
            for axis, (kind, used) in enumerate(self.flags, len(self.numbers))
            if (kind, used[0]) == ("one_hot", feature)
        ]
        if not own:
            return 0 * points[..., 0]
        codes = np.arange(len(self.schema[feature].categories))
        members = np.array([np.isin(codes, held) for _, held in own], float)
        axisless = 1 - members.max(axis=0)
        shares = points[..., np.array([axis for axis, _ in own])]
        return np.argmax(shares @ (members - axisless) + axisless, axis=-1)

    def standardiser(self, points: Array) -> tuple[Array, Array]:
        """A centre and a scale for each axis."""
        centre, scale = standardiser(points)
        if self.flags:
            scale[len(self.numbers) :] = FLAG_SCALE
        return centre, scale

    def reading(self, network: Network) -> tuple[Array, Array, Array] | None:
        """(axes, centre, scale): the first layer reads `(points[:, axes] - centre) / scale`.

        There are none if it reads something else: a curved term, or other categories.
        """
        if is_curved(network) or Embedding.of(network).flags != self.flags:
            return None
        count, encoder = network.layers[0].inputs, network.input_map
        if not encoder:
            return np.arange(count), np.zeros(count), np.ones(count)
        flags, owners = encoder.flags, encoder.owners
        axes = np.searchsorted(self.numbers, owners)
        axes[flags] = len(self.numbers) + np.arange(len(self.flags))
        centre, scale = encoder.centre[owners], encoder.scale[owners]
        return axes, np.where(flags, 0, centre), np.where(flags, 1, scale)

    def slopes(self, network: Network, X: Array, gradient: Array) -> Array:
        """Carry a gradient by the last layer's sums back to one by the axes, (rows, axes)."""
        by_features, deltas = network.backward(X, gradient)
        if not self.encoder:
            return by_features
        by_flags = deltas[0] @ network.layers[0].weights[self.encoder.flags].T
        return np.hstack([by_features[:, self.numbers], by_flags])
