"""Running an ONNX model in onnxruntime, with the ends of its blocks as further outputs."""

import re
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import onnx

from planefold.arrays import Array
from planefold.errors import PlanefoldError, listed
from planefold.importers.errors import in_words, one_line
from planefold.importers.frameworks import to_numpy
from planefold.importers.model_files import library
from planefold.importers.onnx_weights import StoredWeights
from planefold.importers.recording.batches import Inputs, arrays
from planefold.importers.recording.blocks import (
    ModelBlock,
    Step,
    Weight,
    distinct,
    find_blocks,
    main_blocks,
    matching,
)
from planefold.importers.recording.pixels import ImageFormat
from planefold.importers.recording.runner import HALF_ROUNDING, Keep, Plan, Runner

# These give sizes, masks or positions, which do not carry the signal.
ASIDE = ("Shape", "Size", "Equal", "Greater", "Less", "ArgMax", "NonZero")
WEIGHTS_FOLDER = "session.model_external_initializers_file_folder_path"
REAL = (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE, onnx.TensorProto.FLOAT16)


class OnnxRunner(Runner):
    """A tensor's key is its name. `weights` are those that the model keeps in other files."""

    def __init__(
        self, model: onnx.ModelProto, source: str, weights: StoredWeights | None = None
    ) -> None:
        self.source, self._model, self._weights = source, model, weights or StoredWeights()
        self._runtime = library("onnxruntime", "Running this ONNX model")
        self._runtime.disable_telemetry_events()
        graph = model.graph
        stored = {tensor.name for tensor in graph.initializer}
        self._inputs = [value for value in graph.input if value.name not in stored]
        if not self._inputs or not all(map(_shape, self._inputs)):
            raise PlanefoldError(f"The {source} does not state the shape of its inputs.")
        self._outputs = [v.name for v in graph.output if v.type.tensor_type.elem_type in REAL]
        if any(tensor.data_type == onnx.TensorProto.FLOAT16 for tensor in graph.initializer):
            self.rounding = HALF_ROUNDING
        self._session: Any = None
        self._exposed: set[str] = set()

    def image_format(self) -> ImageFormat:
        whole = self._inputs[0].type.tensor_type.elem_type == onnx.TensorProto.UINT8
        return ImageFormat.declared(_shape(self._inputs[0])[1:], 255 if whole else 1)

    def stated_rows(self, batch: Inputs, axes: Sequence[int]) -> int | None:
        axis_of = {id(part): axis for part, axis in zip(arrays(batch), axes, strict=True)}
        sizes = []
        for value, part in zip(self._inputs, self._parts(batch), strict=True):
            takes, got = list(_shape(value)), tuple(part.shape[1:])
            sizes.append(takes.pop(min(axis_of[id(part)], len(takes) - 1)))
            pairs = zip(takes, got, strict=False)
            if len(takes) != len(got) or any(isinstance(a, int) and a != b for a, b in pairs):
                raise PlanefoldError(
                    f"The {self.source} takes rows of the shape {tuple(takes)} as {value.name!r}, "
                    f"but the data's rows have the shape {got}. Reshape or transpose them."
                )
        return next((size for size in sizes if isinstance(size, int)), None)

    def plan(self, batch: Inputs, rows: int, layers: Sequence[str]) -> Plan:
        output, steps = self.chosen(self._outputs), _steps(self._model.graph, self._weights)
        tensors = {name for step in steps for name in step.outputs}
        path = find_blocks(steps, [value.name for value in self._inputs], output, tensors)
        blocks = main_blocks(path)
        blocks = _named(self._model.graph, blocks, layers) if layers else blocks
        return Plan(blocks, path, output, partial(self._run, batch))

    def forward(self, batch: Inputs, blocks: Sequence[ModelBlock], keep: Keep) -> None:
        names = [*(block.unflattened or block.tensor for block in blocks), *self._outputs]
        for key, values in zip([*blocks, *self._outputs], self._run(batch, names), strict=True):
            keep(key, values)

    def _run(self, batch: Inputs, keys: Sequence[Hashable]) -> list[Array]:
        names = list(map(str, keys))
        # A tensor that is an output cannot be fused away, so a session exposes no more than the
        # blocks. It serves for the outputs alone too.
        if not self._session or set(names) not in (self._exposed, {*self._outputs} & self._exposed):
            self._session, self._exposed = None, set(names)  # Two large ones may not fit.
            self._session = self._open()
        feed = {}
        for value, part in zip(self._inputs, self._parts(batch), strict=True):
            kind = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
            feed[value.name] = np.asarray(to_numpy(part), kind)
        with self.running(feed):
            return self._session.run(names, feed)

    def _open(self) -> Any:
        """A session whose batch size is free: most models that state one are faster with any."""
        model = onnx.ModelProto()
        model.CopyFrom(self._model)
        graph = model.graph
        del graph.output[:], graph.value_info[:]
        graph.output.extend(onnx.ValueInfoProto(name=name) for name in sorted(self._exposed))
        for value in graph.input:
            if value in self._inputs:
                for axis, size in enumerate(value.type.tensor_type.shape.dim[:2]):
                    size.dim_param = f"{value.name} {axis}"
        options = self._runtime.SessionOptions()
        options.log_severity_level = 4
        # Its threads would spin while NumPy pools what they made.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        if self._weights.files:
            options.add_session_config_entry(WEIGHTS_FOLDER, self._weights.pointed_to(model))
        with in_words(lambda e: f"onnxruntime cannot run the {self.source}: {one_line(e)}."):
            serialised = model.SerializeToString()
            return self._runtime.InferenceSession(serialised, options, ["CPUExecutionProvider"])

    def _parts(self, batch: Inputs) -> list[Array]:
        """The batch's arrays, in the order of the model's inputs."""
        names = [value.name for value in self._inputs]
        if isinstance(batch, Mapping) and set(names) <= set(batch):
            return [batch[name] for name in names]
        if len(arrays(batch)) != len(names) or (isinstance(batch, Mapping) and names[1:]):
            raise PlanefoldError(
                f"The {self.source} takes the inputs {listed(names)}. Give a dictionary with "
                "those names, or a tuple in that order."
            )
        return arrays(batch)


def _shape(value: onnx.ValueInfoProto) -> tuple[int | str, ...]:
    dims = value.type.tensor_type.shape.dim
    return tuple(dim.dim_value if dim.dim_value > 0 else "any" for dim in dims)


def _steps(graph: onnx.GraphProto, stored_weights: StoredWeights) -> list[Step]:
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
                Weight(_owner(node, tensors[0]), tuple(t.dims), partial(stored_weights.read, t))
                for t in tensors
            ]
            outputs = () if node.op_type in ASIDE else filter(None, node.output)
            flattens = node.op_type in ("Flatten", "Reshape")
            steps.append(Step(given, list(outputs), weights, flattens))
    return steps


def _owner(node: onnx.NodeProto, weight: onnx.TensorProto) -> str:
    """The dotted name of the module that a node came from, as far as exporters keep it."""
    scopes = {entry.key: entry.value for entry in node.metadata_props}
    names = re.findall(r"'([^']*)'", scopes.get("pkg.torch.onnx.name_scopes", ""))
    if len(names) > 1 and names[-2]:  # The last is the node's own.
        return names[-2]
    if parts := node.name.strip("/").split("/")[:-1]:  # As in "/layer1/layer1.0/conv1/Conv".
        pairs = pairwise([*parts, ""])
        return ".".join(part for part, inner in pairs if not inner.startswith(f"{part}."))
    owner, _, kind = weight.name.rpartition(".")
    return owner if kind.startswith(("weight", "bias")) else node.name or node.output[0]


def _named(
    graph: onnx.GraphProto, main: Sequence[ModelBlock], layers: Sequence[str]
) -> list[ModelBlock]:
    """The blocks, nodes or tensors with these names, in the order that they run."""
    order = {name: place for place, node in enumerate(graph.node) for name in node.output if name}
    tensors = {n.name: n.output[0] for n in graph.node if n.name} | {name: name for name in order}
    known = {block.name: block for block in main}
    for name, tensor in tensors.items():
        known.setdefault(name, ModelBlock(name, tensor))
    wanted = matching(layers, list(known))
    chosen = [block for name, block in known.items() if name in wanted]
    return distinct(sorted(chosen, key=lambda block: order[str(block.tensor)]))
