"""The weights that an ONNX model keeps in files beside it."""

import os
from dataclasses import dataclass, field
from math import prod
from pathlib import Path

import onnx
from onnx import external_data_helper, numpy_helper

from planefold.arrays import Array
from planefold.errors import PlanefoldError

# Shapes and axes are smaller than this, and must be in the graph itself for its shapes to be known.
SMALL_TENSOR = 1024


@dataclass(frozen=True)
class StoredWeights:
    """The path of each file, by the model's name for it."""

    files: dict[str, Path] = field(default_factory=dict)

    @classmethod
    def beside(cls, model: onnx.ModelProto, path: Path) -> "StoredWeights":
        """The files that a model names, found beside its own `path`."""
        outside = filter(external_data_helper.uses_external_data, model.graph.initializer)
        names = {_entries(tensor)["location"] for tensor in (*outside, *_constants(model.graph))}
        return cls({name: _weights_file(name, path) for name in names})

    def bring_in(self, tensor: onnx.TensorProto) -> None:
        """Put a tensor's values into it, if they are in a file."""
        if not external_data_helper.uses_external_data(tensor):
            return
        entries = _entries(tensor)
        if entries["location"] not in self.files:
            raise PlanefoldError("The ONNX model's weights are in another file. Pass its path.")
        size = prod(tensor.dims) * onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize
        with self.files[entries["location"]].open("rb") as file:
            file.seek(int(entries.get("offset", 0)))
            tensor.raw_data = file.read(size)
        tensor.data_location = onnx.TensorProto.DEFAULT
        del tensor.external_data[:]

    def pointed_to(self, model: onnx.ModelProto) -> str:
        """Rewrite a model's locations as real paths, relative to the folder that is returned."""
        folder = os.path.commonpath([path.parent for path in self.files.values()])
        for entry in (e for tensor in model.graph.initializer for e in tensor.external_data):
            if entry.key == "location":
                entry.value = self.files[entry.value].relative_to(folder).as_posix()
        return folder

    def read(self, tensor: onnx.TensorProto) -> Array:
        whole = onnx.TensorProto()
        whole.CopyFrom(tensor)
        self.bring_in(whole)
        return numpy_helper.to_array(whole)


def open_onnx(path: Path) -> tuple[onnx.ModelProto, StoredWeights]:
    """A model of any size, whose large weights stay in their files."""
    model = onnx.load_model_from_string(path.read_bytes())
    weights = StoredWeights.beside(model, path)
    small = [tensor for tensor in model.graph.initializer if prod(tensor.dims) < SMALL_TENSOR]
    for tensor in (*small, *_constants(model.graph)):
        weights.bring_in(tensor)
    return model, weights


def _constants(graph: onnx.GraphProto) -> list[onnx.TensorProto]:
    """The tensors in other files that belong to nodes, or to the graphs within them."""
    found = []
    for attribute in (a for node in graph.node for a in node.attribute):
        found += [attribute.t, *attribute.g.initializer, *_constants(attribute.g)]
    return list(filter(external_data_helper.uses_external_data, found))


def _entries(tensor: onnx.TensorProto) -> dict[str, str]:
    return {entry.key: entry.value for entry in tensor.external_data}


def _weights_file(name: str, model: Path) -> Path:
    """The real path of a file that a model names, which must be in the model's folder."""
    path = (model.parent / name).resolve()
    # In the hub's cache a model and its weights are both links, into one other folder.
    if not (path.is_relative_to(model.parent.resolve()) or path.parent == model.resolve().parent):
        raise PlanefoldError(
            f"The model keeps weights outside its own folder, in {name}, which is not read. "
            "Save it again with its weights beside it."
        )
    if not path.is_file():
        raise PlanefoldError(
            f"The model keeps weights in {Path(name).name}, which is not beside it."
        )
    return path
