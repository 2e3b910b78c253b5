"""A Network as an ONNX graph, from the user's columns to its outputs."""

import json
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from planefold.arrays import Array
from planefold.cells.spelling import ABSENT
from planefold.network import UNSEEN, Encoder, Feature, Layer, Network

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
FLOAT, DOUBLE, TEXT = onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE, onnx.TensorProto.STRING


class Graph:
    """Nodes in order. Each method adds one, and returns the name of its output."""

    def __init__(self, inputs: Collection[str]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self._inputs = set(inputs)

    def free(self, name: str) -> str:
        """A name that no input has. A user's column may be called anything."""
        return self.free(f"{name}_") if name in self._inputs else name

    def add(self, op: str, inputs: Sequence[str], name: str, /, **options: Any) -> str:
        self.nodes.append(helper.make_node(op, inputs, [self.free(name)], **options))
        return self.free(name)

    def constant(self, name: str, values: Any) -> str:
        return self.add("Constant", [], name, value=numpy_helper.from_array(np.array(values)))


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
            described(f.name, TEXT if _is_text(f) else DOUBLE, ["rows"]) for f in network.schema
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
    helper.set_model_props(model, {METADATA: json.dumps(facts, default=np.ndarray.tolist)})
    return model


def _facts(network: Network) -> dict[str, Any]:
    """What a graph cannot hold, for its metadata."""
    m = network.input_map
    return {
        "features": network.features,
        "categories": {f.name: f.categories for f in network.schema if f.categories},
        "units": {f.name: f.unit for f in network.schema if f.unit},
        "fill": network.fill,
        "classes": network.classes,
        "cut": network.cut,
        "targets": network.targets,
        "input_map": m and {"terms": m.terms, "centre": m.centre, "scale": m.scale},
        "layers": [{"parameter": each.parameter, "names": each.names} for each in network.layers],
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
    label = graph.add("Gather", [known, best], "label")
    return helper.make_tensor_value_info(label, kind, ["rows"])


def _is_text(feature: Feature) -> bool:
    return any(isinstance(category, str) for category in feature.categories)


def input_graph(
    schema: Sequence[Feature], encoder: Encoder | None, *, fill: Array | None, by_column: bool
) -> tuple[Graph, str]:
    """The nodes before the first layer, and the name of the tensor that they end in."""
    graph = Graph([feature.name for feature in schema] if by_column else ["input"])
    name = "features" if fill is None else "cells"
    if by_column:
        columns = [_column(graph, feature, f"input{at}") for at, feature in enumerate(schema)]
        x = graph.add("Concat", columns, name, axis=1)
    else:
        x = graph.add("Cast", ["input"], name, to=DOUBLE)
    gaps = ""
    if fill is not None:
        gaps = graph.add("IsNaN", [x], "gaps")
        x = graph.add("Where", [gaps, graph.constant("fill", fill), x], "features")
    return graph, _terms(graph, encoder, x, gaps) if encoder else x


def _column(graph: Graph, feature: Feature, name: str) -> str:
    """One input, (rows,), as numbers or codes, (rows, 1)."""
    x = graph.add("Unsqueeze", [feature.name, graph.constant(f"{name}.axis", [1])], name)
    if _is_text(feature):
        # onnxruntime writes a NaN or None among text as that word.
        codes = dict.fromkeys(sorted({*ABSENT, "None"}), -2)
        codes |= {str(category): code for code, category in enumerate(feature.categories)}
        table = {"keys_strings": list(codes), "values_int64s": list(codes.values())}
        options = table | {"default_int64": UNSEEN, "domain": "ai.onnx.ml"}
        x = graph.add("LabelEncoder", [x], f"{name}.code", **options)
        gaps = graph.add("Equal", [x, graph.constant(f"{name}.gap", -2)], f"{name}.gaps")
        x = graph.add("Cast", [x], f"{name}.number", to=DOUBLE)
    elif feature.categories:
        known = graph.constant(f"{name}.categories", np.array(feature.categories, float))
        places = graph.constant(f"{name}.places", np.arange(len(feature.categories))[:, None] + 1.0)
        gaps = graph.add("IsNaN", [x], f"{name}.gaps")
        is_known = graph.add("Equal", [x, known], f"{name}.is")
        x = graph.add("Cast", [is_known], f"{name}.hot", to=DOUBLE)
        x = graph.add("Gemm", [x, places, graph.constant(f"{name}.unseen", [-1.0])], f"{name}.code")
    else:
        return x
    return graph.add("Where", [gaps, graph.constant(f"{name}.nan", np.nan), x], f"{name}.cells")


def _terms(graph: Graph, encoder: Encoder, filled: str, gaps: str) -> str:
    centre, scale = graph.constant("centre", encoder.centre), graph.constant("scale", encoder.scale)
    scaled = graph.add("Div", [graph.add("Sub", [filled, centre], "centred"), scale], "scaled")
    derived = [
        used for (_, used), flag in zip(encoder.terms, encoder.flags, strict=True) if not flag
    ]
    columns = {}
    for at in sorted({at for used in derived for at in used}):
        index = graph.constant(f"index{at}", [at])
        columns[at] = graph.add("Gather", [scaled, index], f"column{at}", axis=1)
    terms = []
    for number, (kind, used) in enumerate(encoder.terms):
        name = f"term{number}"
        if kind in ("one_hot", "missing"):
            x = gaps if kind == "missing" else filled
            index = graph.constant(f"{name}.index", used[:1])
            x = graph.add("Gather", [x, index], f"{name}.column", axis=1)
            if kind == "one_hot":
                codes = graph.constant(f"{name}.codes", np.array(used[1:], float))
                x = graph.add("Equal", [x, codes], f"{name}.is")
            x = graph.add("Cast", [x], f"{name}.flags", to=DOUBLE)
            terms.append(graph.add("ReduceSum", [x, graph.constant(f"{name}.axis", [1])], name))
        elif kind in ("square", "product"):
            terms.append(graph.add("Mul", [columns[used[0]], columns[used[-1]]], name))
        else:
            op = "Sin" if kind == "sine" else "Identity"
            terms.append(graph.add(op, [columns[used[0]]], name))
    return graph.add("Concat", terms, "terms", axis=1)
