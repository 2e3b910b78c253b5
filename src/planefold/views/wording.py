"""Sentences that several views share."""

from math import floor

import numpy as np

from planefold.arrays import Array
from planefold.errors import listed, plural
from planefold.geometry.planes import Plane
from planefold.geometry.projection import variance_kept
from planefold.network import Network
from planefold.scene import significant
from planefold.views.dense_context import DenseContext


def percent(share: float) -> str:
    """A share in whole percent, which says 100% only of all and 0% only of none."""
    if 0.995 <= share < 1:
        return f"{floor(share * 1000) / 10}%"
    return "under 1%" if 0 < share < 0.005 else f"{share:.0%}".replace("-", "−")


def amount(value: float, digits: int = 3) -> str:
    return str(significant(value, digits))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {plural(noun, count)}"


def joined(words: list[str], most: int = 6) -> str:
    """As in "a, b and c"."""
    if not 1 < len(words) <= most:
        return listed(words, most)
    return f"{', '.join(words[:-1])} and {words[-1]}"


def shape(network: Network) -> str:
    return "-".join(map(str, network.sizes))


def layer_name(network: Network, depth: int) -> str:
    if depth == 0:
        return "the input"
    return "the output layer" if depth == len(network.layers) else f"layer {depth}"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def recipe(context: DenseContext) -> str:
    """The network's shape, activations, output function and loss."""
    network = context.network
    *hidden, last = (layer.function.label for layer in network.layers)
    if last == "identity":
        last = "logit" if network.classes and network.targets is None else "linear"
    parts = [f"{joined(list(dict.fromkeys(hidden)))} hidden neurons"] if hidden else []
    parts.append(
        f"{last} output{' read by the nearest target point' * (network.targets is not None)}"
    )
    if loss := context.run.settings.get("loss"):
        parts.append(f"{loss.replace('_', '-')} loss")
    return f"The network is {shape(network)}: {', '.join(parts)}."


def projection_note(plane: Plane, values: Array) -> str:
    """How much of a layer's values their shadow keeps."""
    if len(values) > 1 and not np.ptp(values, axis=0).any():
        return "Every row lands on the same point"
    kept = f"A projection that keeps {percent(variance_kept(plane, values))} of the variance"
    return "" if plane.kind == "whole" else kept


def rows_note(context: DenseContext) -> list[str]:
    """Whether the rows drawn are all of the data."""
    data, notes = context.run.data, []
    if not data:
        stated = context.run.bounds is not None or context.bounds is not None
        return [
            f"There is no data, so it is drawn between {'stated' if stated else 'default'} bounds."
        ]
    if len(context.shown) < len(data):
        notes.append(f"The points are a sample: {len(context.shown):,} of {len(data):,} rows.")
    if far := int((~context.near).sum()):
        notes.append(f"The frame is not stretched to fit {counted(far, 'far outlier')}.")
    if 2 * (distinct := len({row.tobytes() for row in context.X})) < len(context.X):
        notes.append(f"Equal rows lie on one another: there are {distinct:,} different ones.")
    if not data.label:
        notes.append("The rows have no labels, so they are coloured by prediction.")
    return notes


def agreement(context: DenseContext, share: float) -> str:
    if context.network.classes:
        return f"agrees with the network on {percent(share)} of rows"
    return f"explains {percent(max(share, 0))} of the network's variance"


def plane_note(context: DenseContext) -> list[str]:
    """What the input's plane is, when it is not the whole space, and how far to trust it."""
    plane, count = context.plane, len(context.network.features)
    if plane.kind == "whole":
        return []
    if not context.run.data:
        return [f"This is a slice through {count} features, with the rest at their bounds' middle."]
    which = {
        "features": "along two features, with the rest at their means",
        "rows": "through three chosen rows",
        "gradients": "along the directions to which the network responds most",
        "components": "along the data's principal components",
    }[plane.kind]
    arrows = ", and grey arrows show which way features move them" * (not plane.axes)
    text = (
        f"The plane is a slice through {count} features, {which}. Rows are projected onto "
        f"it{arrows}. The slice {agreement(context, plane.agreement)}"
    )
    if plane.is_true:
        return [f"{text}."]
    if context.plane is context.run.plane:
        return [f"{text}: no plane is true to this network, so no background is drawn."]
    return [f"{text}, so the background says little about the points on it."]


def small_print(context: DenseContext, *more: str, flat: bool = True) -> list[str]:
    """The notes under a figure. `flat` says that it shows the input's plane."""
    return [*(plane_note(context) if flat else []), *more, *rows_note(context), recipe(context)]
