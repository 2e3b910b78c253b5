"""The order of a Keras model's layers, from the description that models and files share."""

import re
from collections import Counter
from typing import Any, NamedTuple

from planefold.errors import check_choice
from planefold.importers.errors import NotDense

Description = dict[str, Any]

MODELS = ("Sequential", "Functional", "Model")


class CustomCode(NotDense):
    """A layer, model or activation that the user wrote. A file holds its name, not its code."""


class Address(NamedTuple):
    """A layer within its model: by its name, and as the `number`th of its `kind`, such as dense."""

    name: str
    kind: str
    number: int


def layers_in_order(
    model: Description, last: str | None = None, at: tuple[Address, ...] = ()
) -> list[tuple[Description, tuple[Address, ...]]]:
    """A model's layers, and those nested in it, as data meets them on its way to layer `last`."""
    check_built_in(model, "model")
    if model["class_name"] not in MODELS:
        raise CustomCode(f"the custom model {model['class_name']}")
    config = model["config"]
    for layer in config["layers"]:
        check_built_in(layer, "layer")
    names = [layer["config"].get("name", "") for layer in config["layers"]]
    if last is not None:
        check_choice("network", last, names)
    if model["class_name"] == "Sequential":
        wanted = names if last is None else names[: names.index(last) + 1]
    else:
        wanted = _path(config, last)
    layers: list[tuple[Description, tuple[Address, ...]]] = []
    seen = Counter[str]()
    for name, layer in zip(names, config["layers"], strict=True):
        kind = re.sub(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", layer["class_name"]).lower()
        here = (*at, Address(name, kind, seen[kind]))
        seen[kind] += 1
        if name in wanted:
            nested = layer["class_name"] in MODELS
            layers += layers_in_order(layer, at=here) if nested else [(layer, here)]
    return layers


def check_built_in(part: Description, noun: str) -> None:
    """A class in a script or notebook has a null module, and may share a built-in's name."""
    if not re.match(r"(tf_)?keras(\.|$)", str(part.get("module", "keras"))):
        name = part["config"] if part["class_name"] == "function" else part["class_name"]
        raise CustomCode(f"the custom {noun} {name}")


def _path(config: Description, last: str | None) -> list[str]:
    """The layers of a functional model that lead to `last`, each called once on the one before."""
    ends = _mentioned(config["output_layers"]) if last is None else [last]
    if len(ends) != 1:
        raise NotDense(f"several outputs ({', '.join(ends)}; choose with network=, or --network)")
    path = list(ends)
    for layer in reversed(config["layers"]):
        if layer["name"] == path[-1]:
            sources = _mentioned(layer["inbound_nodes"])
            if len(layer["inbound_nodes"]) > 1:
                raise NotDense(f"the shared layer {layer['name']}")
            if len(sources) > 1:
                skip = " (a skip connection)" if layer["class_name"] == "Add" else ""
                raise NotDense(f"{layer['class_name']} of two computed tensors{skip}")
            path += sources
    return path


def _mentioned(value: Any) -> list[str]:
    """The layers that tensors come from. Every version writes one as [name, call, output]."""
    match value:
        case {"training": True}:
            raise NotDense("a layer that is always called with training=True")
        case [str(name), int(), int(), *options]:
            return [name, *_mentioned(options)]
        case dict():
            return _mentioned(list(value.values()))
        case [*items]:
            return [name for item in items for name in _mentioned(item)]
    return []
