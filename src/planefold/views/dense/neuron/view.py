import numpy as np

from planefold.arrays import Numeric
from planefold.errors import PlanefoldError
from planefold.scene import Part, Scene, join
from planefold.scene.numerals import trimmed
from planefold.scene.part import notes_of
from planefold.views.dense.neuron.model import NeuronModel
from planefold.views.dense.neuron.nerve_cell import nerve_cell
from planefold.views.dense.neuron.panels import activation, line, truth_table, wiring
from planefold.views.dense_context import DenseContext
from planefold.views.needs import DENSE
from planefold.views.options import Name, layer_number, position
from planefold.views.parts.maps.neuron_lines import drawn_neurons
from planefold.views.view import view
from planefold.views.wording import counted, layer_name, recipe

MOST_DRAWN = 600
FIRES = "It fires when that sum is above its threshold, which is minus its bias."
ADDS = "It adds its bias, and its activation turns that sum into its output."
PARTS = {
    "cell": nerve_cell,
    "wiring": wiring,
    "table": truth_table,
    "line": line,
    "activation": activation,
}


@view(*DENSE)
def neuron(
    context: DenseContext,
    *,
    layer: int = 1,
    neuron: Name = 1,
    threshold: bool | None = None,
    parts: tuple[Name, ...] | None = None,
) -> Scene:
    """One neuron on a bench, beside a nerve cell. With no run, it decides on going to a match.

    `neuron` is a name, or a number from 1, in `layer`. `threshold` shows minus the bias as a level
    to pass, which is the default for a step. `parts` picks panels from cell, wiring, table, line
    and activation.
    """
    context = context.thinned(MOST_DRAWN)
    depth = layer_number(context.network, layer)
    index = position("neuron", neuron, context.names[depth])
    steps = context.network.layers[depth - 1].activation == "step"
    by_threshold = steps if threshold is None else threshold
    model = NeuronModel(context, depth, index, by_threshold=by_threshold)
    # A table needs inputs of 0 or 1, and softmax has no lines.
    means = {"table": model.is_binary, "line": len(drawn_neurons(context, depth)) > 0}
    names = [name for name in PARTS if means.get(name, True)]
    wanted = names if parts is None else parts
    chosen = [names[position("part for this neuron", part, names)] for part in wanted]
    if not chosen:
        raise PlanefoldError(f"parts is empty. Choose from: {', '.join(names)}.")
    notes: Part = [
        model.others > 0 and f"X fixes its {counted(model.others, 'other input')}.",
        model.pivot.any()
        and "Changing a weight moves the bias too, so that the line turns about the data.",
    ]
    where = f": {model.name}, in {layer_name(context.network, depth)}"
    return Scene(
        "One neuron" if context.network.hyperplanes == 1 else f"One neuron{where}",
        f"It multiplies each input by a weight and adds them up. {FIRES if by_threshold else ADDS}",
        [PARTS[name](model) for name in chosen],
        widgets=model.widgets,
        status=_status(model),
        notes=notes_of([notes, recipe(context)]),
        hint="Set its inputs and weights below.",
    )


def _status(model: NeuronModel) -> Numeric:
    """The verdict, and the sum written out."""

    def factor(x: Numeric) -> Numeric:
        # Far from zero, terms are large and nearly cancel, so they need more digits to add up.
        text = trimmed(x, 6 if model.pivot.any() else 4)
        return np.where(x < 0, join("(", text, ")"), text)

    products = join(factor(model.weights), " × ", factor(model.inputs))
    terms = list(join(products, [f"\xa0({name})" for name in model.names]))
    if model.others:
        terms.append(join(factor(np.array(model.rest)), " (the rest)"))
    terms += [] if model.by_threshold else [join(factor(model.bias), " (the bias)")]
    written = join(*[part for term in terms for part in (" + ", term)][1:])
    total, fires = trimmed(model.total(model.inputs)), model.excess(model.inputs) > 0
    verdict = join(f"{model.name} = ", trimmed(model.output))
    if model.layer.activation == "step":
        verdict = join(np.where(fires, "It fires: ", "It stays quiet: "), verdict)
    compared = join(np.where(fires, ", above", ", not above"), " the threshold of ")
    ending = join(compared, trimmed(model.threshold)) if model.by_threshold else ""
    return np.stack([verdict, join("The sum is ", written, " = ", total, ending)])
