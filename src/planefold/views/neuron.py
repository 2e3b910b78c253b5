from collections.abc import Callable
from typing import Any

import numpy as np

from planefold.arrays import Numeric
from planefold.errors import PlanefoldError
from planefold.options import flag, items
from planefold.scene import Key, Panel, Scene, join
from planefold.scene.solid import angles, spin
from planefold.scene.theme import PAPER, POSITIVE
from planefold.views.parts.bench import Bench
from planefold.views.parts.bench_panels import (
    activation,
    activation_keys,
    line,
    truth_table,
    wiring,
)
from planefold.views.parts.dots import legend
from planefold.views.parts.framing import position
from planefold.views.parts.nerve_cell import nerve_cell
from planefold.views.parts.neuron_lines import drawn_neurons
from planefold.views.parts.numerals import plain, sign_keys
from planefold.views.parts.thinning import thinned
from planefold.views.subject import Subject
from planefold.views.view import view
from planefold.views.wording import counted, layer_name, recipe, rows_note

MOST_ROWS = 600


@view
def neuron(
    subject: Subject, *, layer: Any = 1, neuron: Any = 1, threshold: Any = None, parts: Any = None
) -> Scene:
    """One neuron on a bench, beside a nerve cell. With no run, it decides on going to a match.

    `neuron` is a name, or a number from 1, in `layer`. `threshold` shows minus the bias as a level
    to pass, which is the default for a step. `parts` picks panels from cell, wiring, table, line
    and activation.
    """
    subject = thinned(subject, MOST_ROWS)
    depth = subject.layer(layer)
    index = position("neuron", neuron, subject.names[depth])
    steps = subject.network.layers[depth - 1].activation == "step"
    bench = Bench(
        subject, depth, index, steps if threshold is None else flag("threshold", threshold)
    )
    offered = _offered(bench)
    names = list(offered)
    wanted = names if parts is None else items(parts)
    chosen = [names[position("part for this neuron", part, names)] for part in wanted]
    if not chosen:
        raise PlanefoldError(f"parts is empty. Choose from: {', '.join(names)}.")
    keys = sign_keys() if {"cell", "wiring"} & {*chosen} else []
    keys += activation_keys(bench) if "activation" in chosen else []
    notes, placed = [], "line" in chosen and len(bench.names) <= 3
    if placed and bench.is_binary:
        fills = (("fires", POSITIVE), ("stays quiet", PAPER))
        keys += [Key.point(label, fill=fill, stroke=POSITIVE) for label, fill in fills]
    elif placed and len(subject.X):
        keys, notes = legend(subject) + keys, rows_note(subject)
    if bench.others:
        notes.append(f"X fixes its {counted(bench.others, 'other input')}.")
    if bench.pivot.any():
        notes.append("Changing a weight moves the bias too, so that the line turns about the data.")
    notes += ["The likeness to a nerve cell is loose."] * ("cell" in chosen)
    alone, turns = subject.network.hyperplanes == 1, placed and len(bench.names) == 3
    return Scene(
        "One neuron" + f": {bench.name}, in {layer_name(subject.network, depth)}" * (not alone),
        "It multiplies each input by a weight and adds them up. "
        + (
            "It fires when that sum is above its threshold, which is minus its bias."
            if bench.by_threshold
            else "It adds its bias, and its activation turns that sum into its output."
        ),
        [offered[name](bench) for name in chosen],
        keys,
        bench.widgets,
        _status(bench),
        [*notes, recipe(subject)],
        "Set its inputs and weights below." + " Drag the cube to turn it." * turns,
        spin(angles()) if turns else None,
    )


def _offered(bench: Bench) -> dict[str, Callable[[Bench], Panel]]:
    """The parts that mean something: a table needs inputs of 0 or 1, and softmax has no lines."""
    parts = {"cell": nerve_cell, "wiring": wiring}
    if bench.is_binary:
        parts["table"] = truth_table
    if len(drawn_neurons(bench.subject, bench.depth)):
        parts["line"] = line
    return parts | {"activation": activation}


def _status(bench: Bench) -> Numeric:
    """The verdict, and the sum written out."""

    def factor(x: Numeric) -> Numeric:
        # Far from zero, terms are large and nearly cancel, so they need more digits to add up.
        text = plain(x, 6 if bench.pivot.any() else 4)
        return np.where(x < 0, join("(", text, ")"), text)

    products = join(factor(bench.weights), " × ", factor(bench.inputs))
    terms = [*products, *[join(factor(np.array(bench.rest)), " (the rest)")] * bool(bench.others)]
    terms += [] if bench.by_threshold else [join(factor(bench.bias), " (the bias)")]
    written = join(*[part for term in terms for part in (" + ", term)][1:])
    total, fires = plain(bench.total(bench.inputs)), bench.excess(bench.inputs) > 0
    verdict = join(f"{bench.name} = ", plain(bench.output))
    if bench.layer.activation == "step":
        verdict = join(np.where(fires, "It fires: ", "It stays quiet: "), verdict)
    compared = join(np.where(fires, ", above", ", not above"), " the threshold of ")
    ending = join(compared, plain(bench.threshold)) if bench.by_threshold else ""
    return np.stack([verdict, join("The sum is ", written, " = ", total, ending)])
