"""Running an ONNX model in onnxruntime, with the ends of its blocks as further outputs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from planefold.arrays import Array
from planefold.errors import PlanefoldError, listed
from planefold.importers.errors import one_line
from planefold.importers.frameworks import to_numpy
from planefold.importers.model_files import library
from planefold.importers.recording.batches import arrays, rows_in, take, token_mask
from planefold.importers.recording.blocks import (
    Block,
    Step,
    Weight,
    channels_of,
    distinct_names,
    find_blocks,
    main_blocks,
)
from planefold.importers.recording.pixels import ImageFormat
from planefold.importers.recording.runner import Keep, Plan, Runner, main_output, matching

# These give sizes, masks or positions, which do not carry the signal.
ASIDE = ("Shape", "Size", "Equal", "Greater", "Less", "ArgMax", "NonZero")
REAL = (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE, onnx.TensorProto.FLOAT16)


class OnnxRunner(Runner):
    def __init__(self, model: onnx.ModelProto, source: str) -> None:
        self.source, self._model = source, model
        self._runtime = library("onnxruntime", "Running this ONNX model")
        stored = {tensor.name for tensor in model.graph.initializer}
        self._inputs = [value for value in model.graph.input if value.name not in stored]
        if not self._inputs or not all(map(_shape, self._inputs)):
            raise PlanefoldError(f"The {source} does not state the shape of its inputs.")
        first = _shape(self._inputs[0])[0]
        self._fixed_rows = first if isinstance(first, int) else None

    def image_format(self) -> ImageFormat:
        whole = self._inputs[0].type.tensor_type.elem_type == onnx.TensorProto.UINT8
        return ImageFormat.declared(_shape(self._inputs[0])[1:], 255 if whole else 1)

    def mask(self, batch: Any) -> Array | None:
        return token_mask(self._feed(batch))

    def plan(self, batch: Any, layers: Sequence[str], classes: int | None) -> Plan:
        graph, steps = self._model.graph, _steps(self._model.graph)
        real = [v for v in graph.output if v.type.tensor_type.elem_type in REAL]
        self._output = main_output([(v.name, _shape(v), v.name) for v in real], classes)
        tensors = {name for step in steps for name in step.outputs}
        finest = find_blocks(steps, [v.name for v in self._inputs], self._output, tensors)
        blocks = main_blocks(finest)
        blocks = _named(graph, steps, blocks, layers) if layers else blocks
        self._blocks = {block: str(block.unflattened or block.tensor) for block in blocks}
        self._names = list(dict.fromkeys([self._output, *self._blocks.values()]))
        pair = self._feed(take(batch, np.arange(2) % rows_in(batch)))
        if not self._fixed_rows or not self._frees_batch(pair):
            self._session = self._open(free=False)
        return Plan(blocks, finest[-1])

    def forward(self, batch: Any, keep: Keep | None) -> Any:
        feed, rows = self._feed(batch), rows_in(batch)
        names = self._names if keep else self._names[:1]
        size = self._fixed_rows or rows
        # A last batch that is too small is filled with its own rows again.
        groups = (np.arange(start, start + size) % rows for start in range(0, rows, size))
        parts = [
            self._run(names, take(feed, group) if self._fixed_rows else feed) for group in groups
        ]
        values = dict(zip(names, parts[0], strict=True))
        if self._fixed_rows:
            values = {n: np.concatenate(v)[:rows] for n, *v in zip(names, *parts, strict=True)}
        for block, name in self._blocks.items():
            if keep and len(values[name]) == rows:
                keep(block, values[name])
        return values[self._output]

    def _run(self, names: Sequence[str], feed: Mapping[str, Array]) -> list[Array]:
        """The named tensors, each with its rows first."""
        rows = rows_in(feed)
        with self.running(feed):
            values = self._session.run(names, feed)
        return [
            np.moveaxis(v, v.shape.index(rows), 0) if rows in v.shape else v[None] for v in values
        ]

    def _frees_batch(self, pair: Mapping[str, Array]) -> bool:
        """Most models with a fixed batch size work with any, and much faster. Try this one."""
        try:
            self._session = self._open(free=True)
            together = self._run(self._names, pair)
            apart = [self._run(self._names, take(pair, np.array([row]))) for row in (0, 1)]
        except PlanefoldError:
            return False
        for both, *each in zip(together, *apart, strict=True):
            joined = np.concatenate(each)
            if both.shape != joined.shape or not np.allclose(both, joined, 1e-4, 1e-5):
                return False
        self._fixed_rows = None
        return True

    def _open(self, *, free: bool) -> Any:
        model = onnx.ModelProto()
        model.CopyFrom(self._model)
        graph = model.graph
        del graph.output[:], graph.value_info[:]
        graph.output.extend(onnx.ValueInfoProto(name=name) for name in self._names)
        for value in graph.input:
            if free and value in self._inputs:
                value.type.tensor_type.shape.dim[0].dim_param = "rows"
        options = self._runtime.SessionOptions()
        options.log_severity_level = 4
        # Its threads would spin while NumPy pools what they made.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            return self._runtime.InferenceSession(
                model.SerializeToString(), options, ["CPUExecutionProvider"]
            )
        except Exception as error:  # Its errors share no other base.
            cause = one_line(error)
            raise PlanefoldError(f"onnxruntime cannot run the {self.source}: {cause}.") from error

    def _feed(self, batch: Any) -> dict[str, Array]:
        """The batch under the names of the model's inputs, and in their types."""
        names = [value.name for value in self._inputs]
        by_name = isinstance(batch, Mapping) and set(names) <= set(batch)
        parts = [batch[name] for name in names] if by_name else arrays(batch)
        if len(parts) != len(names) or (
            isinstance(batch, Mapping) and len(names) > 1 and not by_name
        ):
            raise PlanefoldError(
                f"The {self.source} takes the inputs {listed(names)}. Give a dictionary with "
                "those names, or a tuple in that order."
            )
        feed = {}
        for value, part in zip(self._inputs, parts, strict=True):
            takes, got = _shape(value)[1:], tuple(part.shape[1:])
            pairs = zip(takes, got, strict=False)
            if len(takes) != len(got) or any(isinstance(a, int) and a != b for a, b in pairs):
                raise PlanefoldError(
                    f"The {self.source} takes rows of the shape {takes} as {value.name!r}, but "
                    f"the data's rows have the shape {got}. Reshape or transpose them."
                )
            kind = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
            feed[value.name] = np.asarray(to_numpy(part), kind)
        return feed


def _shape(value: onnx.ValueInfoProto) -> tuple[int | str, ...]:
    dims = value.type.tensor_type.shape.dim
    return tuple(dim.dim_value if dim.dim_value > 0 else "any" for dim in dims)


def _steps(graph: onnx.GraphProto) -> list[Step]:
    stored = {tensor.name: tensor for tensor in graph.initializer}
    steps = []
    for node in graph.node:
        given = [name for name in node.input if name]
        if node.op_type == "Constant" and node.attribute[0].HasField("t"):
            stored[node.output[0]] = node.attribute[0].t
        elif given and stored.keys() >= set(given):  # As when weights are transposed or cast.
            stored[node.output[0]] = stored[given[0]]
        else:
            tensors = [stored[name] for name in given if name in stored]
            weights = [
                Weight(_owner(node, tensors[0]), tuple(t.dims), partial(numpy_helper.to_array, t))
                for t in tensors
            ]
            outputs = () if node.op_type in ASIDE else filter(None, node.output)
            steps.append(
                Step(given, list(outputs), weights, node.op_type in ("Flatten", "Reshape"))
            )
    return steps


def _owner(node: onnx.NodeProto, weight: onnx.TensorProto) -> str:
    """The dotted name of the module that a node came from, as far as exporters keep it."""
    scopes = {entry.key: entry.value for entry in node.metadata_props}
    names = re.findall(r"'([^']*)'", scopes.get("pkg.torch.onnx.name_scopes", ""))
    if len(names) > 1 and names[-2]:  # The last is the node's own.
        return names[-2]
    if len(parts := node.name.strip("/").split("/")[:-1]):
        following = [*parts[1:], ""]
        return ".".join(
            p for p, q in zip(parts, following, strict=True) if not q.startswith(f"{p}.")
        )
    owner, _, kind = weight.name.rpartition(".")
    return owner if kind.startswith(("weight", "bias")) else node.name or node.output[0]


def _named(
    graph: onnx.GraphProto, steps: Sequence[Step], main: Sequence[Block], layers: Sequence[str]
) -> list[Block]:
    """The blocks, nodes or tensors with these names, in the order that they run."""
    order = {name: place for place, node in enumerate(graph.node) for name in node.output if name}
    channels = channels_of(weight for step in steps for weight in step.weights)
    tensors = {n.name: n.output[0] for n in graph.node if n.name} | {name: name for name in order}
    known = {block.name: block for block in main}
    for name, tensor in tensors.items():
        known.setdefault(name, Block(name, tensor, channels=channels))
    chosen = sorted(
        (known[name] for name in matching(layers, list(known))),
        key=lambda block: order[str(block.tensor)],
    )
    names = distinct_names([block.name for block in chosen])
    return [replace(block, name=name) for block, name in zip(chosen, names, strict=True)]
