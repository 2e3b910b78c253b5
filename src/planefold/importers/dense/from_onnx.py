"""An ONNX graph, followed from its inputs to its output."""

from dataclasses import replace
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from scipy import sparse

from planefold import limits
from planefold.arrays import Array
from planefold.errors import check_choice, listed
from planefold.importers.dense.chain import Chain
from planefold.importers.dense.exported import exported
from planefold.importers.dense.flow import Flow
from planefold.importers.dense.imported import Imported, margin_targets
from planefold.importers.dense.onnx_ops import HALF_TYPES, Decision, apply, array, options_of
from planefold.importers.errors import CannotRun, NotDense, check_size, check_weights, one_line
from planefold.importers.onnx_weights import StoredWeights, open_onnx

Nodes = list[onnx.NodeProto]
Shapes = dict[str, tuple[int, ...]]

DOMAINS = ("", "ai.onnx", "ai.onnx.ml")
NOT_DENSE = ("MaxPool", "AveragePool", "GlobalAveragePool", "RNN", "GRU", "LSTM", "Attention")
MOST_NODES = 40 * limits.LAYERS + 8 * limits.COLUMNS
# A small file can describe any amount of work, so the values that it computes are counted.
MOST_VALUES = 10 * limits.WEIGHTS


def read_onnx(given: onnx.ModelProto | Path, source: str, network: str | None) -> Imported:
    """`network` names the output to read, where there are several."""
    model, weights = open_onnx(given) if isinstance(given, Path) else (given, StoredWeights())
    graph = model.graph
    for tensor in _checked_tensors(graph):
        weights.bring_in(tensor)
    outputs = [output.name for output in graph.output]
    if network is not None:
        check_choice("network", network, outputs)
        outputs = [network]
    nodes = _needed(list(graph.node), outputs)
    constants = {tensor.name: array(tensor) for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in constants]
    shapes = {value.name: _shape(value) for value in inputs}
    starts, own = shapes, exported(model)
    if own:
        outputs, starts = outputs[:1], {own.start: (1, own.width)}
        nodes = _needed(nodes, outputs, own.start)
    errors = []
    for rows, axis in _batches(starts):
        try:
            values = _follow(model, nodes, constants | _sources(starts, rows, axis))
            flow, classes = _output(outputs, nodes, values)
            imported = Imported.of(source, flow.result(), classes=classes)
            break
        except ValueError as error:
            errors.append(error)
    else:
        raise errors[0]
    name = next(name for name, value in values.items() if value is flow)
    original = partial(_run, model, output=name, inputs=inputs, batching=(rows, axis), flow=flow)
    imported, last = replace(imported, original=original), imported.layers[-1]
    if any(tensor.data_type in HALF_TYPES for tensor in graph.initializer):
        imported = replace(imported, rounding=float(np.finfo(np.float16).eps))
    if own:
        return own.restored(imported)
    if len(shapes) > 1 and all(prod(shape) == rows for shape in shapes.values()):
        imported = replace(imported, features=tuple(shapes))  # Each input is one column.
    if model.producer_name == "skl2onnx" and classes and last.activation == "identity":
        imported = replace(imported, targets=margin_targets(last.width))
    return _with_fills(imported, nodes, values)


def _checked_tensors(graph: onnx.GraphProto) -> list[onnx.TensorProto]:
    """Every stored tensor, once the graph is known to be within the limits."""
    if not graph.node or not graph.output:
        raise ValueError("no operations")
    for node in graph.node:  # Name a network's kind before it can be refused for its size.
        pads = any(a.name == "pads" and any(a.ints) for a in node.attribute)
        if pads or node.op_type in NOT_DENSE:
            has_conv = any(other.op_type == "Conv" for other in graph.node)
            raise NotDense("Conv, a convolution" if has_conv else node.op_type)
    check_size(len(graph.node), MOST_NODES, "operations in the model")
    constants = [a.t for node in graph.node for a in node.attribute if a.HasField("t")]
    tensors = [*graph.initializer, *constants]
    if any(size < 0 for tensor in tensors for size in tensor.dims):
        raise ValueError("a negative size")
    check_weights(tensor.dims for tensor in tensors)
    return tensors


def _needed(nodes: Nodes, outputs: list[str], start: str = "") -> Nodes:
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
    if sizes.count(0) > 1 or not sizes:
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


def _follow(model: onnx.ModelProto, nodes: Nodes, values: dict[str, Any]) -> dict[str, Any]:
    opset = max(o.version for o in model.opset_import if o.domain in DOMAINS)
    work = 0
    for node in nodes:
        op = node.op_type
        inputs: list[Any] = [values[name] if name else None for name in node.input]
        if node.domain not in DOMAINS:
            raise NotDense(f"{node.domain}.{op}")
        if model.producer_name == "skl2onnx" and op == "MatMul" and "transform" in node.input[1]:
            # A pipeline's PCA is a change of coordinates, not a layer.
            outputs = [inputs[0].mapped(-1, op, lambda chain, m=inputs[1]: chain.project(m))]
        else:
            outputs = apply(node, inputs, opset)
        values.update(zip(node.output, outputs, strict=False))
        work += sum(prod(getattr(value, "shape", ())) for value in (*inputs, *outputs))
        limits.check(work, MOST_VALUES, "values computed in the model")
    return values


def _output(wanted: list[str], nodes: Nodes, values: dict[str, Any]) -> tuple[Flow, Any]:
    """The tensor that the model ends in, and the classes that it names."""
    outputs = [values[name] for name in wanted]
    classes = next((o.classes for o in outputs if isinstance(o, Decision) and o.classes), None)
    flows = {output.scores if isinstance(output, Decision) else output for output in outputs}
    names = {flow: name for name, flow in values.items() if isinstance(flow, Flow)}
    ends = [names[flow] for flow in flows]
    # An output on the way to another, such as logits beside probabilities, adds nothing.
    passed = {values[name] for node in _needed(nodes, ends) for name in node.input if name in ends}
    last = [flow for flow in flows if flow not in passed]
    if len(last) != 1:
        raise NotDense(f"several outputs ({listed(wanted)}; choose with network=, or --network)")
    return last[0], classes


def _with_fills(imported: Imported, nodes: Nodes, values: dict[str, Any]) -> Imported:
    """Add the number that the graph's imputers put in each feature's gaps, where they agree."""
    found: list[set[float]] = [set() for _ in range(imported.inputs)]
    for node in nodes:
        if node.op_type == "Imputer" and not values[node.input[0]].chain.stages:
            matrix, shift = values[node.input[0]].along(-1, "Imputer").affine()
            fills = options_of(node).get("imputed_value_floats", np.nan) - shift
            matrix = sparse.csc_array(matrix)
            for column in np.flatnonzero((np.diff(matrix.indptr) == 1) & np.isfinite(fills)):
                entry = matrix.indptr[column]
                found[matrix.indices[entry]].add(fills[column] / matrix.data[entry])
    refused = tuple(place for place, fills in enumerate(found) if len(fills) != 1)
    if len(refused) == len(found):
        return imported
    fill = np.array([max(fills, default=0.0) for fills in found])
    return replace(imported, fill=fill, refuses_gaps=refused)


def _run(
    model: onnx.ModelProto,
    x: Array,
    *,
    output: str,
    inputs: list[onnx.ValueInfoProto],
    batching: tuple[int, int],
    flow: Flow,
) -> Array:
    """The tensor `output` for each row, as onnxruntime computes it."""
    kinds = [onnx.helper.tensor_dtype_to_np_dtype(v.type.tensor_type.elem_type) for v in inputs]
    if any(kind.kind != "f" for kind in kinds):
        raise CannotRun("its inputs are not real numbers")
    try:
        import onnxruntime
    except ImportError as error:
        raise CannotRun("onnxruntime is not installed (pip install onnxruntime)") from error
    (rows, axis), batches = batching, []
    for start in range(0, len(x), rows):
        batch, feeds = np.resize(x[start : start + rows], (rows, x.shape[1])), {}
        for value, kind in zip(inputs, kinds, strict=True):
            shape = _shape(value)
            own, batch = np.hsplit(batch, [prod(shape) // rows])
            feeds[value.name] = (own.T if axis else own).reshape(shape).astype(kind)
        batches.append(feeds)
    onnxruntime.disable_telemetry_events()
    graph, result = model.graph, onnx.ValueInfoProto(name=output)
    nodes = _needed(list(graph.node), [output])  # Only those whose sizes have been checked.
    part = onnx.helper.make_model(
        onnx.helper.make_graph(nodes, "part", inputs, [result], graph.initializer),
        opset_imports=model.opset_import,
        ir_version=max(4, model.ir_version),
    )
    settings = onnxruntime.SessionOptions()
    settings.log_severity_level, settings.intra_op_num_threads = 4, 1
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        session = onnxruntime.InferenceSession(
            part.SerializeToString(), settings, ["CPUExecutionProvider"], enable_fallback=False
        )
        outputs = [session.run(None, feeds)[0] for feeds in batches]
    except Exception as error:  # onnxruntime's errors have no base class of their own.
        raise CannotRun(f"onnxruntime cannot run it ({one_line(error, 160)})") from error
    return np.concatenate([flow.by_row(values) for values in outputs])[: len(x)].astype(float)
