"""Standard units, in which the loop trains, and the way back to the user's own."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import final

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.errors import PlanefoldError
from planefold.geometry.statistics import standardiser
from planefold.learning.encoding import measured_rows, without_outliers
from planefold.network import Network

# Training draws a row in to this many standard deviations, so that one typo cannot steer it.
REACH = 12.0
# Past this, a weight times the real row could overflow.
FARTHEST = 1e302


@final
@dataclass(frozen=True, eq=False)
class Scaling:
    """The first layer's inputs and the outputs, each as `(value - centre) / scale`.

    `network` gives only the shape. `varies` marks the inputs that are not constant.

    Each of `blocks` lists the inputs of one categorical feature. Their weights are kept averaging
    zero over the training rows, so that a category with no input has the column's average effect.
    """

    network: Network
    centre: Array
    scale: Array
    varies: Array
    blocks: list[Array]
    output_centre: float = 0.0
    output_scale: float = 1.0

    @staticmethod
    def measure(network: Network, data: Dataset, rows: Array) -> "Scaling":
        measured = measured_rows(rows, network.layers[0].inputs)
        inputs = without_outliers(network.encode(data.X[measured]))
        centre, scale = standardiser(inputs)
        scale[network.input_flags] = 1  # Standardising would let a rare category shout.
        blocks = []
        for block in _category_inputs(network):
            shares = (centre[block] + 1e-12) / (centre[block] + 1e-12).sum()
            # A network from elsewhere has its own answer for a category with no input.
            if np.allclose(shares @ network.layers[0].weights[block], 0):
                centre[block] = shares
                blocks.append(block)
        # A rare value, such as a 1 among zeros, must stay within reach.
        scale = np.maximum(scale, np.abs(inputs / REACH - centre / REACH).max(axis=0) * 1.01)
        if scale.min() < 1e-303 or scale.max() > 1e303:
            name = network.input_names[np.abs(np.log(scale + 5e-324)).argmax()]
            raise _out_of_range(name, "1e-300 and 1e300")
        varies = (inputs != inputs[0]).any(axis=0)
        scaling = Scaling(network, centre, scale, varies=varies, blocks=blocks)
        if data.classes or network.layers[-1].activation != "identity":
            return scaling
        middle, spread = map(float, standardiser(data.y[rows]))
        if spread < 1e-140 or np.abs(data.y).max() > 1e140:  # Its square is the loss.
            raise _out_of_range(data.label, "1e-140 and 1e140")
        return replace(scaling, output_centre=middle, output_scale=spread)

    @cached_property
    def groups(self) -> tuple[Array, Array]:
        """The runs of inputs that the group lasso holds together: where each ends, and its size.

        A categorical feature's inputs are one group, and any other input is its own. A size is
        the spread of the group's inputs, so that no kind of column is easier to switch off.
        """
        encoder, count = self.network.input_map, len(self.scale)
        if not encoder:
            return np.arange(1, count + 1), np.ones(count)
        owners = np.where(encoder.flags, encoder.owners, -1 - np.arange(count))
        starts = np.flatnonzero(np.diff(owners, prepend=np.nan))
        shares = self.centre * encoder.flags
        variances = np.where(encoder.flags, shares * (1 - shares), 1)
        return np.append(starts[1:], count), np.sqrt(np.add.reduceat(variances, starts) + 1e-3)

    def rows(self, data: Dataset, rows: Array, reach: float) -> tuple[Array, Array]:
        """Float32 inputs and y, in standard units, with far rows drawn in to within `reach`."""
        X, pull = np.empty((len(rows), len(self.scale)), np.float32), np.ones(len(rows))
        for start in range(0, len(rows), self.network.block_rows):
            part = slice(start, start + self.network.block_rows)
            with np.errstate(over="ignore", invalid="ignore"):
                inputs = self.network.encode(data.X[rows[part]])
                block = (inputs - self.centre) / self.scale
            for columns in self.blocks:
                block[np.ix_(~inputs[:, columns].any(axis=1), columns)] = 0
            farthest = np.abs(block).max(axis=1)
            if not farthest.max() < FARTHEST:
                name = self.network.input_names[(np.abs(block) < FARTHEST).all(axis=0).argmin()]
                raise PlanefoldError(
                    f"{name} has a value too far from the rest to compute with. "
                    "Mend or remove that row."
                )
            pull[part] = reach / np.maximum(farthest, reach)
            X[part] = block * pull[part, None]
        if data.classes:
            return X, data.y[rows]
        # A row drawn in takes its value along, which keeps a straight-line relation true.
        return X, (data.y[rows] - self.output_centre) / self.output_scale * pull

    def fold(self, standard: Array) -> Array:
        """Parameters in standard units, as float64 parameters in the user's units."""
        parameters = standard.astype(float)
        pairs = self.network.split(parameters)
        weights, bias = pairs[0]
        bias -= (self.centre / self.scale) @ weights
        weights /= self.scale[:, None]
        for block in self.blocks:
            average = self.centre[block] @ weights[block]
            weights[block] -= average
            bias += average
        weights, bias = pairs[-1]
        weights *= self.output_scale
        bias[:] = bias * self.output_scale + self.output_centre
        return parameters

    def unfold(self, own: Array) -> Array:
        """The inverse of `fold`."""
        parameters = own.astype(float)
        pairs = self.network.split(parameters)
        weights, bias = pairs[-1]
        weights /= self.output_scale
        bias[:] = (bias - self.output_centre) / self.output_scale
        weights, bias = pairs[0]
        bias += self.centre @ weights
        weights *= self.scale[:, None]
        return parameters


def _category_inputs(network: Network) -> list[Array]:
    """The positions of each categorical feature's inputs."""
    if not (encoder := network.input_map):
        return []
    categorical = sorted({used[0] for kind, used in encoder.terms if kind == "one_hot"})
    return [np.flatnonzero(encoder.flags & (encoder.owners == feature)) for feature in categorical]


def _out_of_range(name: str, sizes: str) -> PlanefoldError:
    return PlanefoldError(
        f"The values of {name} are too large or too small to compute with. "
        f"Change its unit, so that they lie between {sizes}."
    )
