"""What every importer returns, and the check that it computes what its source does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, final

import numpy as np

from planefold.arrays import Array
from planefold.importers.dense.chain import Chain
from planefold.importers.errors import CannotRun, NotDense
from planefold.importers.outputs import Task
from planefold.network import UNSEEN, Encoder, Feature, Label, Layer, Network

# An import is checked on this many random rows, of which this share of the cells may be gaps.
PROBE_ROWS, GAP_SHARE = 64, 0.2
# Errors add up from layer to layer, so outputs may differ by this many times one rounding.
ROUNDINGS, SINGLE_ROUNDING = 100, float(np.finfo(np.float32).eps)


@final
@dataclass(frozen=True, eq=False)
class Imported:
    """A model's layers, and as much as it says about its inputs and outputs.

    `features` is empty where the model does not name them. `classes` is None where it does not
    say, and empty for regression. `task` is given if its outputs answer no one label. Unless it was
    `fitted` to the user's labels, its `classes` are only defaults.
    The source has no output for a gap in the features at `refuses_gaps`, or for a new category in
    those at `refuses_unseen`. `prepare` is the `preprocess` that was folded into the first layer.
    `original` runs the source itself on rows, at a relative precision of `rounding`, or raises
    `CannotRun`. The other fields are as in `Network`.
    """

    source: str
    layers: Sequence[Layer]
    features: tuple[str, ...] = ()
    classes: tuple[Label, ...] | None = None
    notes: tuple[str, ...] = ()
    targets: Array | None = None
    input_map: Encoder | None = None
    schema: tuple[Feature, ...] = ()
    fill: Array | None = None
    cut: float = 0.0
    task: Task | None = None
    fitted: bool = True
    refuses_gaps: tuple[int, ...] = ()
    refuses_unseen: tuple[int, ...] = ()
    prepare: Callable[[Array], Array] | None = None
    original: Callable[[Array], Array] | None = None
    rounding: float = SINGLE_ROUNDING
    logarithm: bool = False  # The source gives the logarithms of these layers' outputs.

    @classmethod
    def of(cls, source: str, chain: Chain, **facts: Any) -> "Imported":
        return cls(source, chain.layers(), logarithm=chain.logarithm, **facts)

    def network(self) -> Network:
        return Network(
            self.layers,
            self.features,
            self.classes or (),
            targets=self.targets if self.classes else None,
            input_map=self.input_map,
            schema=self.schema,
            cut=self.cut if self.classes else 0,
            fill=self.fill,
        )

    @property
    def inputs(self) -> int:
        return len(self.input_map.centre) if self.input_map else self.layers[0].inputs

    @property
    def takes_gaps(self) -> Array:
        """Mark the features in which the source fills a gap."""
        fills = np.full(self.inputs, self.fill is not None)
        fills[list(self.refuses_gaps)] = False
        return fills

    def noting(self, note: str) -> "Imported":
        return replace(self, notes=(*self.notes, note)) if note else self

    def after(self, chain: Chain) -> "Imported":
        """The model with an affine `chain` folded into its first layer."""
        first, *rest = self.layers
        (folded,) = chain.dense(first.weights, first.bias).layers()
        layers = [replace(first, weights=folded.weights, bias=folded.bias), *rest]
        return replace(self, layers=layers, original=None)

    def verified(self) -> "Imported":
        """The model, unless it differs from the source by more than rounding explains."""
        network, random = replace(self, classes=()).network(), np.random.default_rng(0)
        if self.original is None:
            return self
        x = self._probes(network, random)
        try:
            theirs = np.exp(self.original(x)) if self.logarithm else self.original(x)
        except CannotRun as reason:
            return self.noting(f"The layers were not checked against the {self.source}: {reason}.")
        ours, theirs = network(x), np.asarray(theirs, float).reshape(len(x), -1)
        if (ours.shape[1], theirs.shape[1]) == (1, 2):
            theirs = theirs[:, 1:]
        # Large sums that cancel magnify rounding. Shaking the weights measures by how much.
        parameters = network.parameters
        shaken = parameters * (1 + self.rounding * random.choice([-1, 1], len(parameters)))
        noise = np.abs(network.with_parameters(shaken)(x) - ours).max()
        relative = ROUNDINGS * max(self.rounding, SINGLE_ROUNDING)
        allowed = ROUNDINGS * noise + relative * max(np.abs(ours).max(), 0.1)
        gap = np.abs(ours - theirs).max() if ours.shape == theirs.shape else np.inf
        if not gap <= allowed:
            raise NotDense(
                f"something that cannot be followed: its own outputs differ by up to {gap:.3g} "
                "from those of its dense layers"
            )
        return self

    def _probes(self, network: Network, random: np.random.Generator) -> Array:
        """Rows on which the model does not saturate, with every kind of cell that it takes."""
        sizes = np.geomspace(0.1, 10, PROBE_ROWS)[:, None]
        x = sizes * random.normal(size=(PROBE_ROWS, self.inputs))
        reach = np.abs(slopes(network)).max(axis=1) * np.sqrt(self.inputs)
        x /= np.where(reach > 0, np.clip(reach, 1e-9, 1e6), 1)
        x = (x if self.fill is None else x + self.fill).astype(np.float32).astype(float)
        for place, feature in enumerate(network.schema):
            if feature.categories:
                lowest = 0 if place in self.refuses_unseen else UNSEEN
                x[:, place] = random.integers(lowest, len(feature.categories), PROBE_ROWS)
        return np.where(self.takes_gaps & (random.random(x.shape) < GAP_SHARE), np.nan, x)


def slopes(network: Network) -> Array:
    """How the first layer's sums change with each numeric feature, (features, neurons)."""
    weights, encoder = network.layers[0].weights, network.input_map
    if encoder is None:
        return weights
    result, derived = np.zeros((len(encoder.scale), weights.shape[1])), ~encoder.flags
    np.add.at(result, encoder.owners[derived], weights[derived])
    return result / encoder.scale[:, None]


def margin_targets(width: int) -> Array:
    """Target points of -1 and 1. Outputs that are read by them are not taken for logits."""
    return np.array([[-1.0], [1.0]]) if width == 1 else 2 * np.eye(width) - 1
