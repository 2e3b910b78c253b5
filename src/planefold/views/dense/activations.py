from typing import Annotated

import numpy as np

from planefold.errors import PlanefoldError
from planefold.network import ACTIVATIONS, Layer
from planefold.options import Within
from planefold.scene import Drag, Film, Panel, Part, Scene, Slider, control, formatted, join, number
from planefold.scene.shapes import pair
from planefold.scene.theme import FAINT, class_colour
from planefold.views.dense_context import DenseContext
from planefold.views.examples import CLASSICS
from planefold.views.needs import DENSE
from planefold.views.options import Name, position
from planefold.views.parts.charts import frame_around, line_chart, rule
from planefold.views.view import view

REACH = 4
SOFTMAX = "Softmax is left out, as it depends on all of a layer's sums."
# The pen lifts at zero, where a step and a ReLU's slope jump.
SUMS = np.concatenate([np.linspace(-REACH, 0, 81), [np.nan], np.linspace(1e-9, REACH, 81)])
# The commonest come first, and so get the clearest colours.
COMMON = ["relu", "step", "sigmoid", "tanh"]
CURVES = COMMON + [name for name in ACTIVATIONS if name not in (*COMMON, "softmax")]
MEASURES = (Layer.activate, "The function", "output"), (Layer.slope, "Its slope", "slope")


@view(*DENSE)
def activations(
    context: DenseContext,
    *,
    functions: tuple[Name, ...] | None = None,
    at: Annotated[float, Within(-REACH, REACH)] = 1,
) -> Scene:
    """Activation functions and their slopes, with a cursor `at` one sum.

    `functions` is some names or "all". It defaults to a run's own, or with no run to the classics.
    """
    layers = _chosen(context, functions)
    cursor, place = control("sum", at), control("pointer", [0, 0])
    names = [layer.function.label for layer in layers]
    colours = class_colour(np.array([CURVES.index(layer.activation) for layer in layers]))
    # Curves often coincide, so each is thinner than the one under it.
    widths = np.linspace(4, 1.7, len(layers)) if len(layers) > 1 else np.array([2.4])
    panels, readings = [], []
    for measure, title, label in MEASURES:
        curves = np.array([measure(layer, SUMS) for layer in layers])
        # The frame holds every curve whole, so that no reading leaves it.
        frame = frame_around([-REACH, REACH], np.append(curves, [0, 1]))
        heights = np.stack([measure(layer, cursor) for layer in layers])
        reading, moved = (frame, cursor, heights), np.clip(place[0], -REACH, REACH)
        parts: Part = [
            [rule(frame, FAINT, 1, y=0), rule(frame, FAINT, 1, x=0)],
            line_chart(SUMS, curves, colours, widths, keys=names, cursor=reading, name="curves"),
            Drag(place, pair(cursor, heights[0]), then={cursor: moved}),
        ]
        panels.append(Panel(frame, parts, title, ("the neuron's sum", label)))
        readings.append(number(heights))
    said = formatted("{} {} gives {} (slope {})", [",", *";" * len(names[1:])], names, *readings)
    has_softmax = functions is None and context.network.layers[-1].activation == "softmax"
    return Scene(
        "Activation functions and their slopes",
        "An activation turns a neuron's sum into its output. "
        "Where its slope is near zero, learning stalls.",
        panels,
        widgets=[Slider(cursor, "Sum", -REACH, REACH, 0.01, text=number(cursor), seconds=8)],
        status=join("At a sum of ", number(cursor), *said),
        notes=[SOFTMAX] if has_softmax else [],
        hint="Drag the cursor.",
        film=Film({cursor: np.array([-REACH, REACH, -REACH]) * 0.95}, 10),
    )


def _chosen(context: DenseContext, functions: tuple[Name, ...] | None) -> list[Layer]:
    """A layer for each activation to draw."""
    if functions is None:
        own = [layer for layer in context.network.layers if layer.activation in CURVES]
        bent = [layer for layer in own if layer.activation != "identity"]
        found = {(layer.activation, layer.parameter): layer for layer in bent or own}
        return list(found.values() or CLASSICS.layers)
    names = CURVES if functions == ("all",) else functions
    if not names:
        raise PlanefoldError("functions is empty. Give names, such as relu,tanh, or all.")
    places = dict.fromkeys(position("activation", name, CURVES) for name in names)
    return [Layer([[1]], [0], CURVES[place]) for place in places]
