"""Keras models, from the description that a live model and both file formats share."""

import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

import numpy as np

from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.importers.dense.chain import Chain
from planefold.importers.dense.imported import Imported
from planefold.importers.dense.keras_wiring import (
    Address,
    CustomCode,
    Description,
    check_built_in,
    layers_in_order,
)
from planefold.importers.errors import NotDense
from planefold.importers.frameworks import framework_of, to_floats
from planefold.network import ACTIVATIONS

# Gives a layer's weights in Keras's order, from the addresses that lead to it.
Weights = Callable[[Sequence[Address]], list[Array]]

IDENTITIES = (
    *("InputLayer", "Identity", "Dropout", "AlphaDropout", "GaussianDropout", "GaussianNoise"),
    "ActivityRegularization",
)
# Keras's functions, where the table of activations has another name or default for them.
RENAMED = {"swish": "silu", "sin": "sine", "linear": "identity"}
LEAKY_SLOPE = 0.2
# The relative precision of bfloat16, which is the coarser of the two half types.
HALF_ROUNDING = 0.01


def read_description(
    model: Description, weights: Weights, source: str, *, network: str | None = None
) -> Imported:
    """`network` names the layer to end with, such as one of several outputs."""
    if isinstance(model["config"], list):  # A Sequential before Keras 2.2.3.
        model = model | {"config": {"layers": model["config"]}}
    layers = layers_in_order(model, network)
    for layer, _ in layers:  # Before their inputs can be refused for their size.
        if re.search("Conv|LSTM|GRU|RNN|Embedding|Attention", layer["class_name"]):
            raise NotDense(layer["class_name"])
    shape = _input_shape(model, layers, weights)
    chain, flat = Chain.start(prod(shape)), len(shape) <= 1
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
    return Imported.of(source, chain)


def _input_shape(model: Description, layers: list[Any], weights: Weights) -> Sequence[int]:
    """The shape of one row. Where the model does not state it, the first kernel does."""
    first = layers[0][0]["config"]
    shape = first.get("batch_shape") or first.get("batch_input_shape")
    shape = shape or model.get("build_config", {}).get("input_shape")
    shape = shape or model["config"].get("build_input_shape")
    if shape and all(isinstance(size, int) for size in shape[1:]):
        return shape[1:]
    kernels = [addresses for layer, addresses in layers if layer["class_name"] == "Dense"]
    if len(shape or ()) > 2 or not kernels:
        raise NotDense("an input with no fixed number of features")
    return weights(kernels[0])[0].shape[:1]


def _step(chain: Chain, layer: Description, weights: Callable[[], list[Array]]) -> Chain:
    """One layer, or one call of `keras.ops`."""
    kind, config = layer["class_name"], layer["config"]
    match kind:
        case "Dense" if "activation" not in config:
            raise CustomCode("the custom layer Dense")
        case "Dense":
            arrays = weights()
            if len(arrays) != 1 + config.get("use_bias", True):
                raise NotDense("a Dense layer that is quantised, adapted or missing its weights")
            return _activate(chain.dense(*arrays), config["activation"])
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
        case "ReLU":
            return _relu(chain, config)
        case "LeakyReLU" | "LeakyRelu":
            default = config.get("alpha", 0.3 if kind == "LeakyReLU" else LEAKY_SLOPE)
            return chain.activate("leaky_relu", config.get("negative_slope", default))
        case "PReLU" if np.ptp(slopes := weights()[0]) == 0:
            return chain.activate("leaky_relu", slopes.flat[0])
        case "ELU" | "Elu":
            return chain.activate("elu", config.get("alpha", 1.0))
        case "Softmax" | "LogSoftmax" if config.get("axis", -1) in (-1, 1, [-1], [1]):
            return _activate(chain, "softmax" if kind == "Softmax" else "log_softmax")
        case "Gelu":
            return chain.activate("gelu_tanh" if config.get("approximate", True) else "gelu")
        case "Relu" | "Relu6" | "Selu" | "Silu" | "Mish" | "Tanh" | "Sin":
            return _activate(chain, kind.lower())
        case "Sigmoid" | "Softplus" | "Softsign":
            return _activate(chain, kind.lower())
    raise NotDense(kind)


def _activate(chain: Chain, activation: str | Description | None) -> Chain:
    """`activation` is the name of one of `keras.activations`, or describes a layer or function."""
    if isinstance(activation, dict):
        check_built_in(activation, "activation")
        if activation["class_name"] == "__lambda__":
            raise CustomCode("a custom activation")
        if activation["class_name"] != "function":
            return _step(chain, activation, list)
        # Unlike keras.activations.gelu, keras.ops.gelu is the tanh form by default.
        is_op = ".ops" in activation.get("module", "") and activation["config"] == "gelu"
        return _activate(chain, "gelu_tanh" if is_op else activation["config"])
    name = RENAMED.get(activation or "linear", str(activation))
    if name == "identity":
        return chain
    if name == "log_softmax":
        return chain.log_softmax()
    if name not in ACTIVATIONS or activation in ("step", "sine"):  # Keras has neither.
        raise NotDense(f"the activation {activation}")
    return chain.activate(name, LEAKY_SLOPE if name == "leaky_relu" else None)


def _relu(chain: Chain, config: Description) -> Chain:
    """The layer ReLU, whose options can make it leaky or give it a maximum."""
    slope, threshold = (
        float(_numbers(config.get(n) or 0)) for n in ("negative_slope", "threshold")
    )
    if config.get("max_value") is None and not threshold:
        return chain.activate("leaky_relu", slope) if slope else chain.activate("relu")
    if slope or threshold or _numbers(config["max_value"]) != 6:
        raise NotDense("ReLU with a threshold or a maximum")
    return chain.activate("relu6")


def _numbers(value: Any) -> Array:
    """Numbers from a description, which wraps an array or a tuple in its class name."""
    if isinstance(value, dict):
        return _numbers(value["config"]["value"])
    return np.asarray(value, float)


def read_keras(model: Any) -> Imported:
    """A live model, on any backend."""
    keras = sys.modules[framework_of(model)]
    if not model.built or not model.weights:
        raise PlanefoldError("The Keras model has no weights yet. Build or train it first.")
    kinds = [kind.__name__ for kind in type(model).__mro__]
    wired = model if "Sequential" in kinds or "Functional" in kinds else _wire(model, keras)
    kind = "Sequential" if "Sequential" in kinds else "Functional"
    description = {"class_name": kind, "config": wired.get_config()}

    def weights(addresses: Sequence[Address]) -> list[Array]:
        layer = wired
        for address in addresses:
            layer = layer.get_layer(address.name)
        return layer.get_weights()

    def original(x: Array) -> Array:
        rows = x.astype(np.float32).reshape(-1, *wired.inputs[0].shape[1:])
        return to_floats(model(rows, training=False))

    halved = any("16" in str(layer.compute_dtype) for layer in wired.layers)
    imported = read_description(description, weights, "Keras model")
    return replace(
        imported, original=original, rounding=HALF_ROUNDING if halved else imported.rounding
    )


def _wire(model: Any, keras: Any) -> Any:
    """The functional model that a subclass's `call` amounts to."""
    for width in dict.fromkeys(w.shape[0] for w in model.weights if len(w.shape) == 2):
        try:
            x = keras.Input((width,))
            return keras.Model(x, model.call(x))
        except Exception:  # The user's `call` may raise anything.
            continue
    raise NotDense(f"a `call` in {type(model).__name__} that does not run on rows of features")
