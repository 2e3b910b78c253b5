from collections.abc import Callable
from typing import Any

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.errors import PlanefoldError
from planefold.network import ACTIVATIONS, Layer
from planefold.options import items, real
from planefold.scene import (
    Drag,
    Film,
    Frame,
    Key,
    Mark,
    Panel,
    Paths,
    Points,
    Scene,
    Slider,
    control,
    join,
    number,
)
from planefold.scene.panel import around
from planefold.scene.shapes import pair
from planefold.scene.theme import ACCENT, FAINT, PAPER, class_colour
from planefold.views.dense_context import DenseContext
from planefold.views.examples import CLASSICS
from planefold.views.needs import DENSE
from planefold.views.options import position
from planefold.views.view import view

REACH = 4
# The pen lifts at zero, where a step and a ReLU's slope jump.
SUMS = np.concatenate([np.linspace(-REACH, 0, 81), [np.nan], np.linspace(1e-9, REACH, 81)])
# The commonest come first, and so get the clearest colours.
CURVES = [
    n for n in dict.fromkeys(["relu", "step", "sigmoid", "tanh", *ACTIVATIONS]) if n != "softmax"
]


@view(*DENSE)
def activations(context: DenseContext, *, functions: Any = None, at: Any = 1) -> Scene:
    """Activation functions and their slopes, with a cursor `at` one sum.

    `functions` is some names or "all". It defaults to a run's own, or with no run to the classics.
    """
    layers = _chosen(context, functions)
    cursor, place = control("sum", real("at", at, -REACH, REACH)), control("pointer", [0, 0])
    names = [layer.function.label for layer in layers]
    colours = class_colour(np.array([CURVES.index(layer.activation) for layer in layers]))
    # Curves often coincide, so each is thinner than the one under it.
    widths = np.linspace(4, 1.7, len(layers)) if len(layers) > 1 else np.array([2.4])

    def panel(measure: Callable[[Layer, Numeric], Numeric], title: str, label: str) -> Panel:
        curves: Array = np.array([measure(layer, SUMS) for layer in layers])
        # The frame holds every curve whole, so that no reading leaves it.
        seen = np.append(curves, [0, 1])
        frame = Frame(np.append([-REACH, REACH], around(seen[:, None])))
        heights = np.stack([measure(layer, cursor) for layer in layers])
        marks: list[Mark] = [
            Paths(np.array([[[-REACH, 0], [REACH, 0]], pair(0, frame.window[2:])]), FAINT),
            Paths(pair(SUMS, curves), colours, widths, name="curves"),
            Paths(pair(cursor, frame.window[2:])[None], ACCENT, 1.2, name="cursor"),
            Points(pair(cursor, heights), colours, 10, stroke=PAPER, name="readings"),
        ]
        drag = Drag(
            place, pair(cursor, heights[0]), then={cursor: np.clip(place[0], -REACH, REACH)}
        )
        return Panel(frame, marks, title, ("the neuron's sum", label), gestures=[drag])

    readings = [
        (f"; {name} gives ", number(f.activate(cursor)), " (slope ", number(f.slope(cursor)), ")")
        for name, f in zip(names, layers, strict=True)
    ]
    first, *rest = (part for reading in readings for part in reading)
    has_softmax = functions is None and context.network.layers[-1].activation == "softmax"
    return Scene(
        "Activation functions and their slopes",
        "An activation turns a neuron's sum into its output. "
        "Where its slope is near zero, learning stalls.",
        [panel(Layer.activate, "The function", "output"), panel(Layer.slope, "Its slope", "slope")],
        [Key.line(*key) for key in zip(names, colours, widths, strict=True)],
        widgets=[Slider(cursor, "Sum", -REACH, REACH, 0.01, text=number(cursor), seconds=8)],
        status=join("At a sum of ", number(cursor), "," + first[1:], *rest),
        notes=["Softmax is left out, as it depends on all of a layer's sums."]
        if has_softmax
        else [],
        hint="Drag the cursor.",
        film=Film({cursor: np.array([-REACH, REACH, -REACH]) * 0.95}, 10),
    )


def _chosen(context: DenseContext, functions: Any) -> list[Layer]:
    """A layer for each activation to draw."""
    if functions is None:
        own = [layer for layer in context.network.layers if layer.activation in CURVES]
        bent = [layer for layer in own if layer.activation != "identity"]
        found = {(layer.activation, layer.parameter): layer for layer in bent or own}
        return list(found.values() or CLASSICS.layers)
    names = CURVES if str(functions) == "all" else items(functions)
    if not names:
        raise PlanefoldError("functions is empty. Give names, such as relu,tanh, or all.")
    places = dict.fromkeys(position("activation", name, CURVES) for name in names)
    return [Layer([[1]], [0], CURVES[place]) for place in places]
