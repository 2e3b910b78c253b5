"""ONNX's file format: a model's tensors and options as plain values, sized up before reading."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from planefold import limits
from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.importers.errors import NotDense, check_size, check_weights
from planefold.importers.onnx_weights import StoredWeights

NOT_DENSE = ("MaxPool", "AveragePool", "GlobalAveragePool", "RNN", "GRU", "LSTM", "Attention")
MOST_NODES = 40 * limits.LAYERS + 8 * limits.COLUMNS


def load_onnx(path: Path) -> onnx.ModelProto:
    """The model, with the weights that it keeps in files beside it."""
    model = onnx.load_model_from_string(path.read_bytes())
    tensors, weights = sized_tensors(model), StoredWeights.beside(model, path)
    for tensor in tensors:
        weights.bring_in(tensor)
    return model


def check_dense(model: onnx.ModelProto) -> None:
    """Name a network's kind before it can be refused for its size."""
    nodes = model.graph.node
    for node in nodes:
        pads = any(a.name == "pads" and any(a.ints) for a in node.attribute)
        if pads or node.op_type in NOT_DENSE:
            has_conv = any(other.op_type == "Conv" for other in nodes)
            raise NotDense("Conv, a convolution" if has_conv else node.op_type)


def sized_tensors(model: onnx.ModelProto) -> list[onnx.TensorProto]:
    """Every stored tensor, once the sizes that they claim are known to be within the limits."""
    graph = model.graph
    check_size(len(graph.node), MOST_NODES, "operations in the model")
    constants = [a.t for node in graph.node for a in node.attribute if a.HasField("t")]
    tensors = [*graph.initializer, *constants]
    if any(size < 0 for tensor in tensors for size in tensor.dims):
        raise ValueError("a negative size")
    check_weights(tensor.dims for tensor in tensors)
    return tensors


def array(tensor: onnx.TensorProto) -> Array:
    if tensor.data_location == onnx.TensorProto.EXTERNAL:
        raise PlanefoldError("The ONNX model's weights are in another file. Pass the model's path.")
    values = numpy_helper.to_array(tensor)
    return values.astype(float) if "float" in values.dtype.name else values


def options(node: onnx.NodeProto) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        match value:
            case bytes():
                return value.decode()
            case list():
                return [plain(item) for item in value]
            case onnx.TensorProto():
                return array(value)
        return value

    values = {a.name: plain(onnx.helper.get_attribute_value(a)) for a in node.attribute}
    # An option is a float32, so a slope of 0.01 would read as 0.009999999776.
    return {k: float(str(np.float32(v))) if isinstance(v, float) else v for k, v in values.items()}
