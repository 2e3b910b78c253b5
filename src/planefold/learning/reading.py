"""Reading the options that give a network its shape, from Python values or from text."""

from typing import Any, Literal

import numpy as np

from planefold import limits
from planefold.errors import PlanefoldError, listed
from planefold.network import ACTIVATIONS, DERIVED
from planefold.network.layer import frozen_numbers
from planefold.options import Within, choice, items, parse

OUTPUTS = ("softmax", "sigmoid", "points", "linear")
HIDDEN_ACTIVATIONS = tuple(name for name in ACTIVATIONS if name != "softmax")


def read_hidden(name: str, value: object) -> str | tuple[int, ...]:
    widths = parse(name, value, Literal["auto", "none"] | tuple[int, ...], Within(1))
    if isinstance(widths, str):
        return "auto" if widths == "auto" else ()
    limits.check(len(widths) + 1, limits.LAYERS, "layers")
    limits.check(max(widths, default=0), limits.COLUMNS, "neurons in a layer")
    return widths


def read_activation(name: str, value: object) -> str | tuple[str, ...] | None:
    names = tuple(choice(name, item, HIDDEN_ACTIVATIONS) for item in items(value))
    return names[0] if len(names) == 1 else names or None


def read_output(name: str, value: Any) -> str | tuple[tuple[float, ...], ...]:
    if isinstance(value, str):
        return choice(name, value, OUTPUTS)
    points = frozen_numbers(value, "Target points")
    if points.ndim != 2 or not points.size or len(np.unique(points, axis=0)) < len(points):
        raise PlanefoldError(
            f"output must be one of {listed(OUTPUTS)}, or a different point for each class, "
            "such as [[-1, -1], [1, 1]]."
        )
    if not 1e-3 <= np.abs(points).max() <= 1e3:
        raise PlanefoldError("Target points must reach between 0.001 and 1,000 from the origin.")
    return tuple(map(tuple, points.tolist()))


def read_derived(name: str, value: object) -> tuple[Any, ...]:
    parts = items(value)
    if all(isinstance(item, str) for item in parts):
        kinds = {
            choice("derived feature", k, list(DERIVED)[1:]) for k in parts if k.lower() != "none"
        }
        return tuple(kind for kind in DERIVED if kind in kinds)
    try:
        return tuple((str(kind), tuple(map(int, columns))) for kind, columns in parts)
    except (TypeError, ValueError, OverflowError) as error:
        raise PlanefoldError(
            f"{name} takes square, product and sine, or terms such as ('product', (0, 1)), "
            f"not {value!r}."
        ) from error
