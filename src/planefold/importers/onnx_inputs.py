"""The start of an exported graph: from the user's columns to what the first layer reads."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from planefold.arrays import Array
from planefold.cells.spelling import ABSENT
from planefold.network import UNSEEN, Encoder, Feature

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


def is_text(feature: Feature) -> bool:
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
    if is_text(feature):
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
        x = graph.add(
            "Cast", [graph.add("Equal", [x, known], f"{name}.is")], f"{name}.hot", to=DOUBLE
        )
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
            terms.append(
                graph.add("Sin" if kind == "sine" else "Identity", [columns[used[0]]], name)
            )
    return graph.add("Concat", terms, "terms", axis=1)
