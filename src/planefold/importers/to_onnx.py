"""A Network as an ONNX graph."""

import json
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from planefold.network import Encoder, Layer, Network

METADATA = "planefold"
TERMS = "terms"
FLOAT, DOUBLE = onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE
OPERATORS = {
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "relu": "Relu",
    "sine": "Sin",
    "softmax": "Softmax",
    "leaky_relu": "LeakyRelu",
    "elu": "Elu",
    "softplus": "Softplus",
    "gelu": "Gelu",
    "gelu_tanh": "Gelu",
}
# Not every version of onnxruntime has these in double precision.
SINGLE_ONLY = ("LeakyRelu", "Elu", "Softplus", "Gelu")


def to_onnx(network: Network, double_input: bool) -> onnx.ModelProto:
    """The sums are in double precision: with scaling folded in, they cancel too much for single."""
    kind, x = DOUBLE if double_input else FLOAT, "features"
    nodes, weights = [helper.make_node("Cast", ["input"], [x], to=DOUBLE)], []
    if network.input_map:
        nodes, x = nodes + input_map_nodes(network.input_map), TERMS
    for number, layer in enumerate(network.layers, 1):
        name = f"layer{number}"
        weights.append(numpy_helper.from_array(layer.weights, f"{name}.weights"))
        weights.append(numpy_helper.from_array(layer.bias, f"{name}.bias"))
        nodes.append(helper.make_node("Gemm", [x, *(w.name for w in weights[-2:])], [name]))
        nodes += _activation_nodes(layer, name)
        x = nodes[-1].output[0]
    nodes.append(helper.make_node("Cast", [x], ["output"], to=kind))
    given = helper.make_tensor_value_info("input", kind, ["rows", network.sizes[0]])
    result = helper.make_tensor_value_info("output", kind, ["rows", network.sizes[-1]])
    model = helper.make_model(
        helper.make_graph(nodes, "network", [given], [result], weights),
        opset_imports=[helper.make_opsetid("", 20)],
        ir_version=9,
        producer_name="planefold",
    )
    helper.set_model_props(model, {METADATA: json.dumps(_facts(network))})
    return model


def _facts(network: Network) -> dict[str, Any]:
    m = network.input_map
    return {
        "features": network.features,
        "classes": network.classes,
        "targets": None if network.targets is None else network.targets.tolist(),
        "input_map": m
        and {"terms": m.terms, "centre": m.centre.tolist(), "scale": m.scale.tolist()},
        "layers": [
            {"parameter": layer.parameter, "names": layer.names} for layer in network.layers
        ],
    }


def _constant(name: str, values: Any) -> onnx.NodeProto:
    return helper.make_node("Constant", [], [name], value=numpy_helper.from_array(np.array(values)))


def _activation_nodes(layer: Layer, z: str) -> list[onnx.NodeProto]:
    node, y, step = helper.make_node, f"{z}.outputs", f"{z}.step"
    match layer.activation:
        case "identity":
            return []
        case "silu":
            return [node("Sigmoid", [z], [step]), node("Mul", [z, step], [y])]
        case "step":
            above = node("Greater", [z, f"{z}.zero"], [step])
            return [_constant(f"{z}.zero", 0.0), above, node("Cast", [step], [y], to=DOUBLE)]
    op = OPERATORS[layer.activation]
    if op not in SINGLE_ONLY:
        return [node(op, [z], [y])]
    options: dict[str, Any] = {"alpha": layer.parameter} if op in ("LeakyRelu", "Elu") else {}
    options |= {"approximate": "tanh"} if layer.activation == "gelu_tanh" else {}
    return [
        node("Cast", [z], [f"{z}.single"], to=FLOAT),
        node(op, [f"{z}.single"], [step], **options),
        node("Cast", [step], [y], to=DOUBLE),
    ]


def input_map_nodes(input_map: Encoder) -> list[onnx.NodeProto]:
    """From the tensor "features" to the tensor `TERMS`."""
    node = helper.make_node
    nodes = [
        _constant("centre", input_map.centre),
        _constant("scale", input_map.scale),
        node("Sub", ["features", "centre"], ["centred"]),
        node("Div", ["centred", "scale"], ["scaled"]),
    ]
    for column in sorted({column for _, used in input_map.terms for column in used}):
        nodes.append(_constant(f"index{column}", [column]))
        nodes.append(node("Gather", ["scaled", f"index{column}"], [f"column{column}"], axis=1))
    terms = [f"term{number}" for number in range(len(input_map.terms))]
    for term, (kind, used) in zip(terms, input_map.terms, strict=True):
        op = {"x": "Identity", "sine": "Sin"}.get(kind, "Mul")
        columns = (used[0], used[-1]) if op == "Mul" else used
        nodes.append(node(op, [f"column{column}" for column in columns], [term]))
    return [*nodes, node("Concat", terms, [TERMS], axis=1)]
