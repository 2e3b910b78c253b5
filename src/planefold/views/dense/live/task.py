"""One data set, made ready for a page to train on."""

from dataclasses import replace
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.data.outliers import outlier_rows
from planefold.errors import PlanefoldError
from planefold.learning.losses import baseline_loss, row_losses, sums_gradient, wanted
from planefold.learning.scaling import REACH, Scaling
from planefold.learning.settings import Settings
from planefold.learning.split import hold_out
from planefold.learning.start import blank_network
from planefold.network import DERIVED, Network
from planefold.views.dense_context import DenseContext
from planefold.views.parts.maps.chart import Chart

MOST_LIVE_INPUTS = 300
# A page holds about this many numbers of a table. A 0 or 1 packs far smaller than a measurement.
STORED_NUMBERS, FLAG_SHARE = 55_000, 0.15


@final
class Task:
    """The rows that `context` shows: `tested` marks the test rows, and `trained` lists the rest.

    `network` has every input on offer, and the output layer. Only its shape is used. `settings`
    are the run's own. With `derive`, one or two numeric features also offer their derived inputs.
    """

    def __init__(self, context: DenseContext, *, derive: bool = True) -> None:
        data, held_out = context.data, context.run.held_out
        held_out = hold_out(data, 0.2, 0) if held_out is None else held_out
        used = held_out | ~outlier_rows(data)
        rows = np.flatnonzero(used & ~held_out)
        if len(rows) < 2:
            raise PlanefoldError("live needs 2 or more training rows. Try regions.")
        self.settings = offered = _settings(context).resolved(data, len(rows))
        if derive and len(data.features) <= 2 and not any(f.categories for f in data.schema):
            offered = replace(offered, derived=tuple(DERIVED)[1:])
        self.network = network = blank_network(data, rows, offered)
        if (inputs := network.layers[0].inputs) > MOST_LIVE_INPUTS:
            raise PlanefoldError(
                f"live trains on up to {MOST_LIVE_INPUTS} inputs, but this table makes {inputs:,}. "
                "Choose fewer features, or try training."
            )
        self.target, self.outputs = data.target, network.layers[-1].width
        self.switch_names, self.on, self.owners = _switches(network, self.settings.derived)

        most = int(STORED_NUMBERS / (inputs - network.input_flags.sum() * (1 - FLAG_SHARE)))
        self.context = replace(context, shown=context.shown[used[context.shown]]).thinned(most)
        self.chart, self.tested = Chart(self.context), held_out[self.context.shown]
        self.trained = np.flatnonzero(~self.tested)
        # The rows' inputs and ideal outputs are in standard units, and every loss in the user's.
        self.scaling = Scaling.measure(network, data, rows)
        self.inputs, y = self.scaling.rows(data, self.context.shown, REACH)
        self.ideal = wanted(network, y).astype(np.float32)
        self.loss_unit = self.scaling.output_scale**2
        guess = baseline_loss(self.ideal[self.trained], self.settings.loss, self.settings.output)
        self.baseline = guess * self.loss_unit  # Of giving every row the same answer.

    def inputs_at(self, uv: Numeric) -> Numeric:
        """The inputs, in standard units, at places of the chart."""
        inputs = self.network.encode(self.context.plane.lift(uv))
        return (inputs - self.scaling.centre) / self.scaling.scale

    def gradient(self, sums: Numeric, ideal: Numeric) -> Numeric:
        """The gradient of each row's loss by the last layer's sums, (rows, outputs)."""
        if self.settings.perceptron:
            return self.network.layers[-1].activate(sums) - ideal
        return sums_gradient(self.network, sums, ideal, kind=self.settings.loss)

    def losses(self, sums: Numeric, ideal: Numeric) -> Numeric:
        return row_losses(self.network, sums, ideal, self.settings.loss) * self.loss_unit

    def scores(self, sums: Numeric) -> Numeric:
        """Each class's score, or the predicted value in the user's units."""
        scores = self.network.read_scores(sums, self.network.layers[-1].activate(sums))
        return scores * self.scaling.output_scale + self.scaling.output_centre


def _settings(context: DenseContext) -> Settings:
    """The settings that the run was trained with, or the defaults for a network of its shape."""
    *hidden, last = context.network.layers
    names = [layer.activation for layer in hidden]
    activation = "step" if last.activation == "step" and not hidden else names
    shape = {"hidden": [layer.width for layer in hidden], "activation": activation}
    # An imported model's settings also say where it came from.
    known = {key: value for key, value in context.run.settings.items() if key in vars(Settings())}
    return Settings(**{**known, **shape})


def _switches(network: Network, derived: tuple[object, ...]) -> tuple[list[str], Array, Array]:
    """The switches' names, which of them start on, and the switch that owns each input.

    A column is one switch, however many terms encode it. A derived term is its own.
    """
    plain = [("x", (place,)) for place in range(len(network.features))]
    terms = network.input_map.terms if network.input_map else plain
    by_kind = all(isinstance(asked, str) for asked in derived)
    names, on = [], dict[str, bool]()
    for (kind, used), name in zip(terms, network.input_names, strict=True):
        is_column = kind == "x" or kind not in DERIVED
        names.append(network.features[used[0]] if is_column else name)
        asked = is_column or kind in derived if by_kind else (kind, used) in derived
        on[names[-1]] = on.get(names[-1]) or asked or kind not in DERIVED
    return list(on), np.array(list(on.values())), np.array([list(on).index(n) for n in names])
