"""What every importer returns, and the check that it computes what its source does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import final

import numpy as np

from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.network import Encoder, Label, Layer, Network


@final
@dataclass(frozen=True, eq=False)
class Imported:
    """A model's layers, and as much as it says about its inputs and outputs.

    `classes` is None where the model does not say, and empty for regression. `original` runs the
    source itself on rows, at a relative precision of `rounding`; it gives None if it cannot.
    """

    source: str
    layers: Sequence[Layer]
    features: tuple[str, ...] = ()
    classes: tuple[Label, ...] | None = None
    notes: tuple[str, ...] = ()
    targets: Array | None = None
    input_map: Encoder | None = None
    original: Callable[[Array], Array | None] | None = None
    rounding: float = float(np.finfo(np.float32).eps)

    @classmethod
    def of(cls, network: Network, source: str) -> "Imported":
        layers, named, classes = network.layers, network.features, network.classes
        return cls(source, layers, named, classes, (), network.targets, network.input_map)

    @property
    def inputs(self) -> int:
        return len(self.input_map.centre) if self.input_map else self.layers[0].inputs

    def verify(self) -> None:
        """Refuse layers that differ from the source by more than its own rounding explains."""
        network = Network(self.layers, classes=(), input_map=self.input_map)
        if self.original is None:
            return
        random = np.random.default_rng(0)
        x = self._probes(random)
        theirs = self.original(x)
        if theirs is None:
            return
        ours, theirs = network(x), np.asarray(theirs, float).reshape(len(x), -1)
        if (ours.shape[1], theirs.shape[1]) == (1, 2):
            theirs = theirs[:, 1:]
        # Large sums that cancel magnify rounding. Shaking the weights measures by how much.
        parameters = network.parameters
        shaken = parameters * (1 + self.rounding * random.choice([-1, 1], len(parameters)))
        noise = np.abs(network.trace(x, shaken)[-1][1] - ours).max()
        allowed = 100 * noise + max(1e-5, 100 * self.rounding) * max(np.abs(ours).max(), 0.1)
        gap = np.abs(ours - theirs).max() if ours.shape == theirs.shape else np.inf
        if not gap <= allowed:
            raise PlanefoldError(
                f"The {self.source}'s own outputs differ by up to {gap:.3g} from those of its "
                "dense layers, so it does something more, which cannot be read."
            )

    def _probes(self, random: np.random.Generator) -> Array:
        """Rows around the first layer's hyperplanes, where the model does not saturate."""
        x = random.normal(size=(32, self.inputs)) * np.geomspace(0.1, 10, 32)[:, None]
        if self.input_map:
            x = x * self.input_map.scale + self.input_map.centre
        else:
            reach = np.abs(self.layers[0].weights).max(axis=1) * np.sqrt(self.inputs)
            x /= np.where(reach > 0, np.clip(reach, 1e-3, 1e6), 1)
        return x.astype(np.float32).astype(float)
