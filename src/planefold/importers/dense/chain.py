"""The builder that every importer feeds: affine steps and activations in, folded Layers out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple, final

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from planefold import limits
from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.importers.errors import NotDense, check_size
from planefold.network import Layer

# A NumPy array or one of SciPy's sparse arrays, which share no type.
Matrix = Any


class NotFinite(PlanefoldError):
    """Weights that hold NaN or infinity."""


class Affine(NamedTuple):
    """`x @ matrix + shift`. The matrix is sparse where it only scales or picks columns."""

    matrix: Matrix
    shift: Array

    def then(self, other: "Affine") -> "Affine":
        if not (sparse.issparse(self.matrix) and sparse.issparse(other.matrix)):
            check_size(self.matrix.shape[0] * other.matrix.shape[1], limits.WEIGHTS, "weights")
        return Affine(self.matrix @ other.matrix, self.shift @ other.matrix + other.shift)

    @property
    def weights(self) -> Array:
        check_size(self.matrix.shape[0] * self.matrix.shape[1], limits.WEIGHTS, "weights")
        return self.matrix.toarray() if sparse.issparse(self.matrix) else self.matrix


class ChainLink(NamedTuple):
    """A layer whose steps are yet to be multiplied together."""

    steps: tuple[Affine, ...]
    activation: str
    parameter: float | None


@final
@dataclass(frozen=True, eq=False)
class Chain:
    """A model so far, with `width` outputs. Each method gives a longer chain.

    Only `dense` begins a layer. Every other affine step folds into a neighbouring one.
    """

    width: int
    stages: tuple[ChainLink, ...] = ()
    steps: tuple[Affine, ...] = ()  # Since the last activation.
    has_dense: bool = False  # Among `steps`.
    logarithm: bool = False  # The model gives the logarithm of this chain's softmax.

    @classmethod
    def start(cls, features: int) -> "Chain":
        check_size(features, limits.COLUMNS, "inputs to the model")
        if features < 1:
            raise PlanefoldError("The model has no inputs.")
        return cls(features)

    def dense(self, weights: ArrayLike, bias: ArrayLike | None = None) -> "Chain":
        """A layer that the user wrote, with weights (inputs, outputs)."""
        chain = self.activate("identity") if self.has_dense else self
        return replace(chain.project(weights, bias), has_dense=True)

    def project(self, matrix: Matrix, shift: ArrayLike | None = None) -> "Chain":
        """A change of coordinates, such as PCA."""
        if self.logarithm:
            raise NotDense("log-softmax before its last step")
        if not sparse.issparse(matrix):
            matrix = np.asarray(matrix, dtype=float)
        if matrix.ndim != 2 or matrix.shape[0] != self.width or not matrix.shape[1]:
            raise NotDense(f"weights of shape {matrix.shape} on a row of {self.width} values")
        width = matrix.shape[1]
        step, steps = Affine(matrix, _per_column(0 if shift is None else shift, width)), self.steps
        if steps and sparse.issparse(matrix) and sparse.issparse(steps[-1].matrix):
            step, steps = steps[-1].then(step), steps[:-1]
        return replace(self, width=width, steps=(*steps, step))

    def scale(self, factor: ArrayLike = 1, shift: ArrayLike = 0) -> "Chain":
        """`x * factor + shift`, column by column."""
        factors, places = _per_column(factor, self.width), np.arange(self.width + 1)
        if self.steps and (factors == 1).all():  # A bias needs no product with the weights.
            *earlier, (matrix, own) = self.steps
            last = Affine(matrix, own + _per_column(shift, self.width))
            return replace(self, steps=(*earlier, last))
        return self.project(sparse.csr_array((factors, places[:-1], places)), shift)

    def standardise(self, mean: ArrayLike, spread: ArrayLike) -> "Chain":
        """`(x - mean) / spread`."""
        return self.scale(shift=-np.asarray(mean, float)).scale(1 / np.asarray(spread, float))

    def batch_norm(
        self,
        gain: ArrayLike | None,
        bias: ArrayLike | None,
        mean: ArrayLike,
        variance: ArrayLike,
        epsilon: float,
    ) -> "Chain":
        """Batch normalisation by stored statistics. `gain` and `bias` may be None."""
        chain = self.standardise(mean, np.sqrt(np.asarray(variance, float) + epsilon))
        return chain.scale(1 if gain is None else gain, 0 if bias is None else bias)

    def take(self, columns: ArrayLike) -> "Chain":
        picked = np.ravel(columns)
        if np.array_equal(picked, np.arange(self.width)):
            return self
        return self.project(sparse.eye_array(self.width, format="csc")[:, picked])

    def activate(self, name: str, parameter: float | None = None) -> "Chain":
        """End a layer. With no weights before it, the activation gets a layer that copies."""
        check_size(len(self.stages) + 1, limits.LAYERS, "layers")
        steps = self.steps or self.scale().steps
        return Chain(self.width, (*self.stages, ChainLink(steps, name, parameter)))

    def log_softmax(self) -> "Chain":
        """End the model with a softmax, of which the source gives the logarithm."""
        return replace(self.activate("softmax"), logarithm=True)

    def affine(self) -> Affine:
        """The steps since the last activation, as one."""
        return reduce(Affine.then, self.steps or self.scale().steps)

    @staticmethod
    def side_by_side(parts: Sequence["Chain"]) -> "Chain":
        """The columns of several affine maps of the same values."""
        if any(part.stages is not parts[0].stages for part in parts):
            raise NotDense("a concatenation of separate branches")
        maps, size = [], 0
        for part in parts:
            maps.append(part.affine())
            size += maps[-1].matrix.size
            check_size(size, limits.WEIGHTS, "weights")
        matrix = sparse.hstack([sparse.csr_array(step.matrix) for step in maps], format="csr")
        joined = Affine(matrix, np.concatenate([step.shift for step in maps]))
        if not all(sparse.issparse(step.matrix) for step in maps):
            joined = Affine(joined.weights, joined.shift)
        has_dense = any(part.has_dense for part in parts)
        return Chain(len(joined.shift), parts[0].stages, (joined,), has_dense)

    @property
    def ends_in_softmax(self) -> bool:
        is_bare = bool(self.stages) and not self.steps and not self.logarithm
        return is_bare and self.stages[-1].activation == "softmax"

    @property
    def ends_in_both_classes(self) -> bool:
        """Whether a sigmoid's one probability p has become the two columns (1 - p, p)."""
        if self.width != 2 or not self.stages or self.stages[-1].activation != "sigmoid":
            return False
        step = self.affine()
        return np.array_equal(step.weights, [[-1, 1]]) and np.array_equal(step.shift, [1, 0])

    def layers(self) -> list[Layer]:
        """The folded layers. Of the columns (1 - p, p), only p is kept."""
        stages = self.stages
        if not self.logarithm and not self._ends_with_activation():
            stages = self.activate("identity").stages
        sizes = [steps[0].matrix.shape[0] * len(steps[-1].shift) for steps, _, _ in stages]
        check_size(sum(sizes), limits.WEIGHTS, "weights")
        maps = (reduce(Affine.then, stage.steps) for stage in stages)
        folded = [(step.weights, step.shift) for step in maps]
        if not all(np.isfinite(w).all() and np.isfinite(b).all() for w, b in folded):
            raise NotFinite("The model's weights hold NaN or infinity: its training diverged.")
        return [
            Layer(w, b, stage.activation, stage.parameter)
            for (w, b), stage in zip(folded, stages, strict=True)
        ]

    def _ends_with_activation(self) -> bool:
        if self.has_dense:
            return False
        if not self.stages:
            raise NotDense("no dense layer")
        matrix, shift = self.affine()
        square = matrix.shape[0] == self.width
        copies = square and not shift.any() and not abs(matrix - sparse.eye_array(self.width)).sum()
        return copies or self.ends_in_both_classes


def _per_column(values: ArrayLike, width: int) -> Array:
    flat = np.ravel(np.asarray(values, dtype=float))
    if len(flat) not in (1, width):
        raise NotDense(f"{len(flat)} shifts or scales on a row of {width} values")
    return np.full(width, flat)
