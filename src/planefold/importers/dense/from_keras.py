"""Keras models, from the description that a live model and both file formats share."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np

from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.importers.dense.chain import Chain
from planefold.importers.dense.imported import Imported
from planefold.importers.errors import NotDense

Description = dict[str, Any]


class Address(NamedTuple):
    """A layer within its model: by its name, and by its class and position, as in `dense_1`."""

    name: str
    position: str


# Gives a layer's weights in Keras's order, from the addresses that lead to it.
Weights = Callable[[Sequence[Address]], list[Array]]

MODELS = ("Sequential", "Functional", "Model")
IDENTITIES = (
    *("InputLayer", "Identity", "Dropout", "AlphaDropout", "GaussianDropout", "GaussianNoise"),
    "ActivityRegularization",
)
ACTIVATIONS: dict[str, tuple[str, float | None]] = {
    "swish": ("silu", None),
    "leaky_relu": ("leaky_relu", 0.2),
    **{name: (name, None) for name in ("relu", "tanh", "sigmoid", "softmax")},
    **{name: (name, None) for name in ("softplus", "elu", "gelu", "silu")},
}


def read_description(model: Description, weights: Weights, source: str) -> Imported:
    layers = _flatten(model, ())
    for layer, _ in layers:  # Before their inputs can be refused for their size.
        if re.search("Conv|LSTM|GRU|RNN|Embedding|Attention", layer["class_name"]):
            raise NotDense(layer["class_name"])
    first = layers[0][0]["config"]
    shape = first.get("batch_shape") or first.get("batch_input_shape")
    shape = shape or model.get("build_config", {}).get("input_shape")
    if not shape or not all(isinstance(size, int) for size in shape[1:]):
        raise NotDense("an input with no fixed number of features")
    chain, flat = Chain.start(prod(shape[1:])), len(shape) <= 2
    for layer, addresses in layers:
        kind, config = layer["class_name"], layer["config"]
        if kind in ("Flatten", "Reshape"):
            if not flat and config.get("data_format") == "channels_first":
                raise NotDense("Flatten with channels_first")
            flat = len(config.get("target_shape", ())) <= 1
        elif kind not in IDENTITIES:
            chain = _step(chain, layer, partial(weights, addresses))
            if not flat and chain.stages and chain.stages[-1].activation == "softmax":
                raise NotDense("softmax on part of a row at a time")
    return Imported(source, chain.layers())


def _flatten(model: Description, at: tuple[Address, ...]) -> list[tuple[Description, Any]]:
    """The layers of a model, and of those nested in it, in the order that data meets them."""
    if model["class_name"] not in MODELS:
        raise PlanefoldError(
            f"The Keras model is a {model['class_name']}, whose code is not in the file. "
            "Load it in Python and pass the model."
        )
    layers: list[tuple[Description, Any]] = []
    seen = Counter[str]()
    if model["class_name"] != "Sequential":
        _check_wiring(model["config"])
    for layer in model["config"]["layers"]:
        kind = re.sub(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", layer["class_name"]).lower()
        position = f"{kind}_{seen[kind]}" if seen[kind] else kind
        seen[kind] += 1
        here = (*at, Address(layer["config"].get("name", ""), position))
        layers += _flatten(layer, here) if layer["class_name"] in MODELS else [(layer, here)]
    return layers


def _check_wiring(config: Description) -> None:
    """Refuse a functional model unless each layer is called once, on the one before."""
    previous: list[str] = []
    for layer in config["layers"]:
        sources = _mentioned(layer["inbound_nodes"])
        if len(sources) > 1 and len(layer["inbound_nodes"]) == 1:
            skip = " (a skip connection)" * (layer["class_name"] == "Add")
            raise NotDense(f"{layer['class_name']} of two computed tensors{skip}")
    for layer in config["layers"]:
        if _mentioned(layer["inbound_nodes"]) != previous:
            raise NotDense(f"a branch, second input or shared layer at {layer['name']}")
        previous = [layer["name"]]
    if _mentioned(config["output_layers"]) != previous:
        raise NotDense("several outputs")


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


def _step(chain: Chain, layer: Description, weights: Callable[[], list[Array]]) -> Chain:
    kind, config = layer["class_name"], layer["config"]
    if not re.match(r"(tf_)?keras(\.|$)", layer.get("module") or "keras"):
        raise NotDense(f"the custom layer {kind}")
    match kind:
        case "Dense":
            arrays = weights()
            if len(arrays) != 1 + config.get("use_bias", True):
                raise NotDense("a Dense layer that is quantised, adapted or missing its weights")
            return _activate(chain.dense(*arrays), config.get("activation"))
        case "Activation":
            return _activate(chain, config["activation"])
        case "BatchNormalization":
            *learnt, mean, variance = weights()[: 2 + config["scale"] + config["center"]]
            gain, bias = learnt[0] if config["scale"] else 1, learnt[-1] if config["center"] else 0
            return chain.batch_norm(gain, bias, mean, variance, config.get("epsilon", 1e-3))
        case "Normalization":
            given = config.get("mean") is not None
            statistics = (config["mean"], config["variance"]) if given else weights()[:2]
            mean, variance = map(_numbers, statistics)
            spread = np.maximum(np.sqrt(variance), 1e-7)
            invert = config.get("invert")
            return chain.scale(spread, mean) if invert else chain.standardise(mean, spread)
        case "Rescaling":
            return chain.scale(_numbers(config["scale"]), _numbers(config["offset"]))
        case "ReLU" if config.get("max_value") is None and not config.get("threshold"):
            slope = float(_numbers(config.get("negative_slope", 0)))
            return chain.activate("leaky_relu", slope) if slope else chain.activate("relu")
        case "ReLU":
            raise NotDense("ReLU with a threshold or a maximum")
        case "LeakyReLU":
            slope = config.get("negative_slope", config.get("alpha", 0.3))
            return chain.activate("leaky_relu", slope)
        case "PReLU" if np.ptp(slopes := weights()[0]) == 0:
            return chain.activate("leaky_relu", slopes.flat[0])
        case "ELU":
            return chain.activate("elu", config.get("alpha", 1.0))
        case "Softmax" if config.get("axis", -1) in (-1, 1, [-1], [1]):
            return chain.activate("softmax")
        case "Relu" | "Tanh" | "Sigmoid" | "Silu" | "Softplus":  # Calls of keras.ops.
            return chain.activate(kind.lower())
    raise NotDense(kind)


def _activate(chain: Chain, activation: Any) -> Chain:
    if activation in (None, "linear"):
        return chain
    if isinstance(activation, dict):
        if isinstance(activation["config"], dict) and activation["class_name"] != "__lambda__":
            return _step(chain, activation, list)
        raise NotDense("a custom activation")
    if activation not in ACTIVATIONS:
        raise NotDense(f"the activation {activation}")
    return chain.activate(*ACTIVATIONS[activation])


def _numbers(value: Any) -> Array:
    """Numbers from a description, which wraps an array or a tuple in its class name."""
    if isinstance(value, dict):
        return _numbers(value["config"]["value"])
    return np.asarray(value, float)


def read_keras(model: Any) -> Imported:
    """A live model, on any backend."""
    keras = sys.modules[keras_package(model)]
    if not model.built or not model.weights:
        raise PlanefoldError("The Keras model has no weights yet. Build or train it first.")
    kinds = [kind.__name__ for kind in type(model).__mro__]
    wired = model if "Sequential" in kinds or "Functional" in kinds else _wire(model, keras)
    kind = "Sequential" if "Sequential" in kinds else "Functional"
    description = {"class_name": kind, "config": wired.get_config()}

    def numbers(tensor: Any) -> Array:
        tensor = tensor.detach().cpu().double().numpy() if hasattr(tensor, "detach") else tensor
        return np.array(tensor, float)

    def weights(addresses: Sequence[Address]) -> list[Array]:
        layer = wired
        for address in addresses:
            layer = layer.get_layer(address.name)
        return layer.get_weights()

    def original(x: Array) -> Array:
        rows = x.astype(np.float32).reshape(-1, *wired.inputs[0].shape[1:])
        return numbers(model(rows, training=False))

    halved = any("16" in str(layer.compute_dtype) for layer in wired.layers)
    imported = read_description(description, weights, "Keras model")
    return replace(imported, original=original, rounding=0.01 if halved else imported.rounding)


def keras_package(model: Any) -> str:
    """The Keras that a model belongs to, or "" if it is not a Keras model."""
    packages = [kind.__module__.partition(".")[0] for kind in type(model).__mro__]
    return next((name for name in packages if name in ("keras", "tf_keras")), "")


def _wire(model: Any, keras: Any) -> Any:
    """The functional model that a subclass's `call` amounts to."""
    for width in dict.fromkeys(w.shape[0] for w in model.weights if len(w.shape) == 2):
        try:
            x = keras.Input((width,))
            return keras.Model(x, model.call(x))
        except Exception:  # The user's `call` may raise anything.
            continue
    raise NotDense(f"a `call` in {type(model).__name__} that does not run on rows of features")
