"""An ONNX graph, followed from its inputs to its output."""

import json
from contextlib import suppress
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
import onnx

from planefold import limits
from planefold.arrays import Array
from planefold.errors import listed
from planefold.importers.dense import onnx_file
from planefold.importers.dense.chain import Chain
from planefold.importers.dense.flow import Flow
from planefold.importers.dense.imported import Imported
from planefold.importers.dense.onnx_ops import Decision, apply
from planefold.importers.errors import NotDense
from planefold.importers.to_onnx import METADATA, TERMS, input_map_nodes
from planefold.network import Encoder

Shapes = dict[str, tuple[int, ...]]

# A small file can describe any amount of work, so the values that it computes are counted.
MOST_VALUES = 10 * limits.WEIGHTS


def read_onnx(model: onnx.ModelProto, source: str) -> Imported:
    onnx_file.sized_tensors(model)
    graph = model.graph
    if not graph.node or not graph.output:
        raise ValueError("no operations")
    nodes = _needed(list(graph.node), [output.name for output in graph.output])
    constants = {tensor.name: onnx_file.array(tensor) for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in constants]
    shapes = {value.name: _shape(value) for value in inputs}
    facts = json.loads({p.key: p.value for p in model.metadata_props}.get(METADATA, "{}"))
    input_map, starts = _input_map(facts, list(graph.node)), shapes
    if input_map:
        nodes, starts = (
            _needed(nodes, [graph.output[0].name], TERMS),
            {TERMS: (1, len(input_map.terms))},
        )
    errors = []
    for rows, axis in _batches(starts):
        try:
            values = _follow(model, nodes, constants | _sources(starts, rows, axis))
            flow, classes = _output(graph, nodes, values)
            layers, notes = flow.result()
            break
        except ValueError as error:
            errors.append(error)
    else:
        raise errors[0]
    by_column = len(shapes) > 1 and all(prod(shape) == rows for shape in shapes.values())
    features = tuple(shapes) if by_column else ()
    name = next(name for name, value in values.items() if value is flow)

    def original(x: Array) -> Array | None:
        outputs = _run(model, inputs, name, x, (rows, axis), flow)
        return np.exp(outputs) if flow.logarithm and outputs is not None else outputs

    halved = any(tensor.data_type in (10, 16) for tensor in graph.initializer)
    imported = Imported(source, layers, features, classes, notes, None, input_map, original)
    imported = replace(imported, rounding=1e-3) if halved else imported
    return _with_facts(imported, facts) if facts else imported


def _needed(nodes: list[Any], outputs: list[str], start: str = "") -> list[Any]:
    """The nodes that lead to `outputs` from the inputs, or from the tensor `start`."""
    wanted, kept = set(outputs), []
    for node in reversed(nodes):
        if wanted.intersection(node.output) - {start}:
            wanted.update(node.input)
            kept.append(node)
    return kept[::-1]


def _shape(value: onnx.ValueInfoProto) -> tuple[int, ...]:
    """An input's shape, with one row where their number is open."""
    sizes = [max(0, dim.dim_value) for dim in value.type.tensor_type.shape.dim]
    if not any(sizes) and len(sizes) != 1:
        raise NotDense(f"an input, {value.name}, with no fixed number of features")
    return tuple(size or 1 for size in sizes)


def _batches(shapes: Shapes) -> list[tuple[int, int]]:
    """The (rows, axis) that a batch may have: first, none at all, or last."""
    shape = next(iter(shapes.values()))
    ways = [(shape[0], 0), (1, 0), (shape[-1], -1)] if len(shape) > 1 else [(1, 0)]
    return list(dict.fromkeys((rows, axis * (rows > 1)) for rows, axis in ways))


def _sources(shapes: Shapes, rows: int, axis: int) -> dict[str, Flow]:
    """Each input as its share of the features."""
    widths = [prod(shape) // rows for shape in shapes.values()]
    whole, flows, start = Chain.start(sum(widths)), {}, 0
    limits.check(rows * whole.width, limits.WEIGHTS, "values in one batch of the model")
    for (name, shape), width in zip(shapes.items(), widths, strict=True):
        flow = Flow.of(whole.take(np.arange(start, start + width)), (rows, width), rows)
        flows[name] = replace(flow, cells=(flow.cells.T if axis else flow.cells).reshape(shape))
        start += width
    return flows


def _follow(model: onnx.ModelProto, nodes: list[Any], values: dict[str, Any]) -> dict[str, Any]:
    opset = max(o.version for o in model.opset_import if o.domain in ("", "ai.onnx", "ai.onnx.ml"))
    work = 0
    for node in nodes:
        op = node.op_type
        inputs: list[Any] = [values[name] if name else None for name in node.input]
        if node.domain not in ("", "ai.onnx", "ai.onnx.ml"):
            raise NotDense(f"{node.domain}.{op}")
        if model.producer_name == "skl2onnx" and op == "MatMul" and "transform" in node.input[1]:
            # A pipeline's PCA is a change of coordinates, not a layer.
            outputs = [inputs[0].mapped(-1, op, lambda chain, m=inputs[1]: chain.project(m))]
        else:
            outputs = apply(op, inputs, onnx_file.options(node), opset)
        values.update(zip(node.output, outputs, strict=False))
        work += sum(prod(getattr(value, "shape", ())) for value in (*inputs, *outputs))
        limits.check(work, MOST_VALUES, "values computed in the model")
    return values


def _output(graph: Any, nodes: list[Any], values: dict[str, Any]) -> tuple[Flow, Any]:
    """The tensor that the model ends in, and the classes that it names."""
    outputs = [values[output.name] for output in graph.output]
    classes = next((o.classes for o in outputs if isinstance(o, Decision) and o.classes), None)
    flows = {output.scores if isinstance(output, Decision) else output for output in outputs}
    names = {flow: name for name, flow in values.items() if isinstance(flow, Flow)}
    ends = [names[flow] for flow in flows]
    # An output on the way to another, such as logits beside probabilities, adds nothing.
    passed = {values[name] for node in _needed(nodes, ends) for name in node.input if name in ends}
    last = [flow for flow in flows if flow not in passed]
    if len(last) != 1:
        raise NotDense(f"several separate outputs ({listed(o.name for o in graph.output)})")
    return last[0], classes


def _input_map(facts: dict[str, Any], nodes: list[Any]) -> Encoder | None:
    """The derived features that `export` described, if the graph still computes them."""
    if not facts.get("input_map"):
        return None
    input_map = Encoder(**facts["input_map"])
    expected = input_map_nodes(input_map)
    if nodes[1 : len(expected) + 1] != expected:
        raise NotDense("derived features that were changed after export")
    return input_map


def _with_facts(imported: Imported, facts: dict[str, Any]) -> Imported:
    """Add what `export` recorded and a graph cannot hold."""
    layers = []
    for layer, known in zip(imported.layers, facts["layers"], strict=True):
        exact = known["parameter"]
        parameter = exact if np.float32(exact) == np.float32(layer.parameter) else layer.parameter
        layers.append(replace(layer, parameter=parameter, names=tuple(map(str, known["names"]))))
    classes, points = tuple(facts["classes"]), facts["targets"]
    if not all(isinstance(label, str | int | float) for label in classes):
        raise ValueError("classes that are neither text nor numbers")
    features, targets = tuple(map(str, facts["features"])), points and np.array(points, float)
    return replace(imported, layers=layers, features=features, classes=classes, targets=targets)


def _run(
    model: Any, inputs: list[Any], name: str, x: Array, batching: tuple[int, int], flow: Flow
) -> Array | None:
    """The tensor `name` for each row, if onnxruntime is installed and can run the model."""
    with suppress(Exception):
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        graph, result = model.graph, onnx.ValueInfoProto(name=name)
        nodes = _needed(list(graph.node), [name])  # Only those whose sizes have been checked.
        part = onnx.helper.make_graph(nodes, "part", inputs, [result], graph.initializer)
        versions = {"opset_imports": model.opset_import, "ir_version": max(4, model.ir_version)}
        settings = onnxruntime.SessionOptions()
        settings.log_severity_level, settings.intra_op_num_threads = 4, 1
        settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        session = onnxruntime.InferenceSession(
            onnx.helper.make_model(part, **versions).SerializeToString(),
            settings,
            ["CPUExecutionProvider"],
            enable_fallback=False,
        )
        (rows, axis), outputs = batching, []
        for start in range(0, len(x), rows):
            batch, feeds = np.resize(x[start : start + rows], (rows, x.shape[1])), {}
            for value in inputs:
                shape = _shape(value)
                own, batch = np.hsplit(batch, [prod(shape) // rows])
                kind = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
                if kind.kind != "f":
                    return None
                feeds[value.name] = (own.T if axis else own).reshape(shape).astype(kind)
            output = session.run(None, feeds)[0]
            outputs.append(flow.by_row(output))
        return np.concatenate(outputs)[: len(x)].astype(float)
    return None
