"""A Network as an ONNX graph."""

import json
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from planefold.importers.onnx_inputs import DOUBLE, FLOAT, TEXT, Graph, input_graph, is_text
from planefold.network import Layer, Network

METADATA = "planefold"
OPERATORS = {"sigmoid": "Sigmoid", "tanh": "Tanh", "relu": "Relu", "sine": "Sin"}
OPERATORS |= {"softmax": "Softmax"}
# Not every version of onnxruntime has these in double precision.
SINGLE_ONLY = {
    "leaky_relu": "LeakyRelu",
    "elu": "Elu",
    "selu": "Selu",
    "softplus": "Softplus",
    "softsign": "Softsign",
    "mish": "Mish",
    "gelu": "Gelu",
    "gelu_tanh": "Gelu",
}


def to_onnx(network: Network, *, double: bool, by_column: bool, embeds: bool) -> onnx.ModelProto:
    """The sums are in double precision: with scaling folded in, they cancel too much for single."""
    kind, described = DOUBLE if double else FLOAT, helper.make_tensor_value_info
    graph, x = input_graph(
        network.schema, network.input_map, fill=network.fill, by_column=by_column
    )
    weights = []
    for number, layer in enumerate(network.layers, 1):
        name = f"layer{number}"
        weights.append(numpy_helper.from_array(layer.weights, graph.free(f"{name}.weights")))
        weights.append(numpy_helper.from_array(layer.bias, graph.free(f"{name}.bias")))
        sums = graph.add("Gemm", [x, *(tensor.name for tensor in weights[-2:])], name)
        x = _activation(graph, layer, sums)
    output = graph.add("Cast", [x], "output", to=kind)
    outputs = [described(output, kind, ["rows", network.sizes[-1]])]
    if network.classes and (by_column or network.cut):
        outputs.append(_label(graph, network, sums=sums, outputs=x))
    inputs = [described("input", kind, ["rows", network.sizes[0]])]
    if by_column:
        inputs = [
            described(f.name, TEXT if is_text(f) else DOUBLE, ["rows"]) for f in network.schema
        ]
    versions = [helper.make_opsetid("", 20)]
    if any(node.domain for node in graph.nodes):
        versions.append(helper.make_opsetid("ai.onnx.ml", 2))
    model = helper.make_model(
        helper.make_graph(graph.nodes, "network", inputs, outputs, weights),
        opset_imports=versions,
        ir_version=9,
        producer_name="planefold",
    )
    facts = _facts(network) | {"by_column": by_column, "embeds": embeds}
    helper.set_model_props(model, {METADATA: json.dumps(facts)})
    return model


def _facts(network: Network) -> dict[str, Any]:
    m = network.input_map
    return {
        "features": network.features,
        "categories": {f.name: f.categories for f in network.schema if f.categories},
        "units": {f.name: f.unit for f in network.schema if f.unit},
        "fill": None if network.fill is None else network.fill.tolist(),
        "classes": network.classes,
        "cut": network.cut,
        "targets": None if network.targets is None else network.targets.tolist(),
        "input_map": m
        and {"terms": m.terms, "centre": m.centre.tolist(), "scale": m.scale.tolist()},
        "layers": [
            {"parameter": layer.parameter, "names": layer.names} for layer in network.layers
        ],
    }


def _activation(graph: Graph, layer: Layer, z: str) -> str:
    y, step = f"{z}.outputs", f"{z}.step"
    match layer.activation:
        case "identity":
            return z
        case "silu":
            return graph.add("Mul", [z, graph.add("Sigmoid", [z], step)], y)
        case "relu6":
            ends = graph.constant(f"{z}.zero", 0.0), graph.constant(f"{z}.six", 6.0)
            return graph.add("Clip", [z, *ends], y)
        case "step":
            above = graph.add("Greater", [z, graph.constant(f"{z}.zero", 0.0)], step)
            return graph.add("Cast", [above], y, to=DOUBLE)
        case name if name in OPERATORS:
            return graph.add(OPERATORS[name], [z], y)
    op = SINGLE_ONLY[layer.activation]
    options: dict[str, Any] = {"alpha": layer.parameter} if op in ("LeakyRelu", "Elu") else {}
    options |= {"approximate": "tanh"} if layer.activation == "gelu_tanh" else {}
    single = graph.add("Cast", [z], f"{z}.single", to=FLOAT)
    return graph.add("Cast", [graph.add(op, [single], step, **options)], y, to=DOUBLE)


def _label(graph: Graph, network: Network, *, sums: str, outputs: str) -> onnx.ValueInfoProto:
    """The class that wins, with the cut. Scores are an affine map of either sums or outputs."""
    each = np.eye(network.sizes[-1])
    shift = network.read_scores(0 * each, 0 * each)[0]
    from_sums = network.read_scores(each, 0 * each) - shift
    from_outputs = network.read_scores(0 * each, each) - shift
    x, matrix = (sums, from_sums) if from_sums.any() else (outputs, from_outputs)
    read = [x, graph.constant("scores.weights", matrix), graph.constant("scores.bias", shift)]
    best = graph.add("ArgMax", [graph.add("Gemm", read, "scores")], "class", axis=1, keepdims=0)
    labels = np.array(network.classes)
    kind = TEXT if labels.dtype.kind == "U" else helper.np_dtype_to_tensor_dtype(labels.dtype)
    known = graph.constant("classes", labels.astype(object) if kind == TEXT else labels)
    return helper.make_tensor_value_info(
        graph.add("Gather", [known, best], "label"), kind, ["rows"]
    )
