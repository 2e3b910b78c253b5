"""What each ONNX operator does to constants and to the tensors that depend on the input."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper
from scipy import special

from planefold import limits
from planefold.arrays import Array
from planefold.importers.dense.chain import Chain
from planefold.importers.dense.flow import Flow, concatenate, elementwise, product
from planefold.importers.errors import NotDense
from planefold.network import Label
from planefold.network.activations import SELU_ALPHA, SELU_SCALE, elu

Options = dict[str, Any]

HALF_TYPES = (TensorProto.FLOAT16, TensorProto.BFLOAT16)
FLOAT_TYPES = (TensorProto.FLOAT, TensorProto.DOUBLE, *HALF_TYPES)
ACTIVATION_NAMES = {"Sin": "sine"} | {
    op: op.lower() for op in ("Relu", "Tanh", "Sigmoid", "Softplus", "Softsign", "Mish")
}
# Each function with its number of operands: NumPy would write its result into one more.
ELEMENTWISE: dict[str, tuple[Callable[..., Any], int]] = {
    "Add": (np.add, 2),
    "Sum": (np.add, 2),
    "Sub": (np.subtract, 2),
    "Mul": (np.multiply, 2),
    "Div": (np.divide, 2),
    "Pow": (np.power, 2),
    "Max": (np.maximum, 2),
    "Min": (np.minimum, 2),
    "Greater": (np.greater, 2),
    "GreaterOrEqual": (np.greater_equal, 2),
    "Less": (np.less, 2),
    "LessOrEqual": (np.less_equal, 2),
    "Where": (np.where, 3),
    "Sqrt": (np.sqrt, 1),
    "Reciprocal": (np.reciprocal, 1),
    "Abs": (np.abs, 1),
    "Exp": (np.exp, 1),
    "Erf": (special.erf, 1),
}
MOVES = ("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Gather", "Slice")


@dataclass(frozen=True)
class Decision:
    """The class with the highest of `scores`. `classes` names them, if the model does."""

    scores: Flow
    classes: tuple[Label, ...] | None = None


def array(tensor: TensorProto) -> Array:
    values = numpy_helper.to_array(tensor)
    return values.astype(float) if "float" in values.dtype.name else values


def options_of(node: NodeProto) -> Options:
    """A node's attributes as plain values."""

    def plain(value: Any) -> Any:
        match value:
            case bytes():
                return value.decode()
            case list():
                return [plain(item) for item in value]
            case TensorProto():
                return array(value)
        return value

    values = {a.name: plain(helper.get_attribute_value(a)) for a in node.attribute}
    # An option is a float32, so a slope of 0.01 would read as 0.009999999776.
    return {k: float(str(np.float32(v))) if isinstance(v, float) else v for k, v in values.items()}


def apply(node: NodeProto, inputs: list[Any], opset: int) -> list[Any]:
    """A node's outputs. An optional input that was left out is None."""
    op, options = node.op_type, options_of(node)
    if any(isinstance(value, Decision) for value in inputs):
        return [_on_decision(op, inputs)]
    if op == "LinearClassifier":
        return _linear_classifier(inputs[0], options)
    if op == "Constant":
        (value,) = options.values()
        return [np.asarray(value)]
    if op == "ConstantOfShape":
        limits.check(prod(inputs[0].tolist()), limits.WEIGHTS, "weights")
        return [np.full(inputs[0].tolist(), np.ravel(options.get("value", 0.0))[0])]
    x, *rest = inputs
    if op in (*MOVES, "ArrayFeatureExtractor") and not any(isinstance(v, Flow) for v in rest):
        moved = _move(op, x.cells if isinstance(x, Flow) else x, rest, options)
        return [x.moved(moved) if isinstance(x, Flow) else moved]
    if op in ELEMENTWISE and len(inputs) == ELEMENTWISE[op][1] and "axis" not in options:
        result = elementwise(op, ELEMENTWISE[op][0], *inputs)
        whole = op == "Div" and all(not isinstance(v, Flow) and v.dtype.kind == "i" for v in inputs)
        return [np.asarray(result).astype(int) if whole else result]
    return [_step(op, x, rest, options, opset)]


def _step(op: str, x: Any, rest: list[Any], options: Options, opset: int) -> Any:
    computed = any(isinstance(value, Flow) for value in (x, *rest))
    match op:
        case "Identity" | "CastLike":
            return x
        case "Dropout" if len(rest) < 2 or not rest[1]:
            return x
        case "Cast" if options["to"] in FLOAT_TYPES:
            return x if computed else x.astype(float)
        case "Cast" if not computed:
            return x.astype(int)
        case "Shape":
            return np.array(x.shape[options.get("start") : options.get("end")], int)
        case "Neg":
            return elementwise(op, np.multiply, x, -1)
        case "Concat" if computed:
            return concatenate([x, *rest], options["axis"])
        case "Concat":
            limits.check(sum(part.size for part in (x, *rest)), limits.WEIGHTS, "weights")
            return np.concatenate([x, *rest], options["axis"])
        case "MatMul" if computed:
            return product(x, rest[0])
        case "Gemm" if computed:
            return _gemm(x, rest, options)
    if not isinstance(x, Flow) or any(isinstance(value, Flow) for value in rest):
        raise NotDense(op)
    if op in ACTIVATION_NAMES:
        return x.activate(ACTIVATION_NAMES[op])
    match op:
        case "LeakyRelu":
            return x.activate("leaky_relu", options.get("alpha", 0.01))
        case "PRelu" if np.ptp(rest[0]) == 0:
            return x.activate("leaky_relu", rest[0].flat[0])
        case "Elu":
            return x.activate("elu", options.get("alpha", 1.0))
        case "Selu":
            alpha, gamma = options.get("alpha", SELU_ALPHA), options.get("gamma", SELU_SCALE)
            return elementwise(op, lambda z: gamma * elu(z, alpha), x)
        case "Log":
            return x.log(op)
        case "Gelu":
            return x.activate("gelu_tanh" if options.get("approximate") == "tanh" else "gelu")
        case "Swish" if options.get("alpha", 1) == 1:
            return x.activate("silu")
        case "Clip":
            low, high = [*rest, None, None][:2]
            low = options.get("min", -np.inf) if low is None else low
            high = options.get("max", np.inf) if high is None else high
            return elementwise(op, np.clip, x, low, high)
        case "Softmax" | "LogSoftmax" if opset >= 13:
            return x.softmax(options.get("axis", -1), logarithm=op == "LogSoftmax")
        case "Softmax" | "LogSoftmax":  # Until then it took all the axes from `axis` on as one.
            flat = x.moved(_move("Flatten", x.cells, [], options))
            flat = flat.softmax(1, logarithm=op == "LogSoftmax")
            return flat.moved(flat.cells.reshape(x.shape))
        case "BatchNormalization" if not options.get("training_mode"):
            gain, bias, mean, variance = rest
            epsilon = options.get("epsilon", 1e-5)
            return x.mapped(1, op, lambda c: c.batch_norm(gain, bias, mean, variance, epsilon))
        case "Conv" if _covers_input(x, rest[0], options):
            weights, rows = rest[0].reshape(len(rest[0]), -1).T, x.cells.reshape(x.shape[0], -1)
            flow = x.moved(rows).mapped(1, op, lambda chain: chain.dense(weights, *rest[1:]))
            return flow.moved(flow.cells.reshape(flow.shape + (1,) * (len(x.shape) - 2)))
        case "Scaler":
            offset, scale = options.get("offset", 0), options.get("scale", 1)
            return x.mapped(-1, op, lambda chain: chain.standardise(offset, 1).scale(scale))
        case "Imputer" if np.isnan(options.get("replaced_value_float", 0)):
            return x  # Its fills become the network's, once the whole graph is read.
        case "LinearRegressor" if options.get("post_transform", "NONE") == "NONE":
            weights = np.reshape(options["coefficients"], (options.get("targets", 1), -1)).T
            return x.mapped(-1, op, lambda chain: chain.dense(weights, options.get("intercepts")))
        case "Normalizer" if options.get("norm") == "L1":
            if (chain := x.along(-1, op)).ends_in_softmax or chain.ends_in_both_classes:
                return x  # They add up to 1 already.
        case "ZipMap":
            return Decision(x, _class_labels(options))
        case "ArgMax":
            x.along(options.get("axis", 0), op)
            return Decision(x)
    raise NotDense({"Conv": "Conv, a convolution"}.get(op, op))


def _move(op: str, x: Array, rest: list[Any], options: Options) -> Array:
    """Operators that only rearrange. Later opsets turned their options into inputs."""
    given = rest[0] if rest and rest[0] is not None else options.get("axes")
    axes = None if given is None else tuple(np.ravel(given).tolist())
    match op:
        case "Reshape":
            sizes = axes if rest else options["shape"]
            return x.reshape([size or x.shape[axis] for axis, size in enumerate(sizes or ())])
        case "Flatten":
            return x.reshape(prod(x.shape[: options.get("axis", 1)]), -1)
        case "Squeeze":
            return x.squeeze(axes)
        case "Unsqueeze":
            return np.expand_dims(x, axes or ())
        case "Transpose":
            return x.transpose(options.get("perm"))
        case "Slice":
            bounds: list[Any] = rest or [options.get(name) for name in ("starts", "ends", "axes")]
            starts, ends, along, steps = bounds + [None] * (4 - len(bounds))
            cuts = [slice(None)] * x.ndim
            for i, axis in enumerate(range(len(starts)) if along is None else along):
                cuts[axis] = slice(starts[i], ends[i], None if steps is None else steps[i])
            return x[tuple(cuts)]
    axis = options.get("axis", 0) if op == "Gather" else -1
    limits.check(x.size // x.shape[axis] * rest[0].size, limits.WEIGHTS, "weights")
    return np.take(x, rest[0] if op == "Gather" else rest[0].ravel(), axis)


def _gemm(a: Any, rest: list[Any], options: Options) -> Flow:
    def turned(x: Any, flag: str) -> Any:
        if isinstance(x, Flow):  # MATLAB leaves a flattening implicit.
            cells = x.cells.reshape(x.shape[0], -1) if len(x.shape) > 2 else x.cells
            return x.moved(cells.T if options.get(flag) else cells)
        return options.get("alpha", 1.0) * (x.T if options.get(flag) else x)

    b, c = [*rest, None][:2]
    flow = product(turned(a, "transA"), turned(b, "transB"))
    if c is None:
        return flow
    bias = elementwise("Mul", np.multiply, c, options.get("beta", 1))
    return elementwise("Add", np.add, flow, bias)


def _covers_input(x: Flow, kernel: Array, options: Options) -> bool:
    """Whether a convolution has one position only. MATLAB writes dense layers so."""
    same = "SAME" in options.get("auto_pad", "") and prod(kernel.shape[2:]) > 1
    plain = options.get("group", 1) == 1 and set(options.get("dilations", [1])) == {1}
    return kernel.shape[1:] == x.shape[1:] and plain and not (same or any(options.get("pads", ())))


def _class_labels(options: Options) -> tuple[Label, ...]:
    return next(tuple(value) for name, value in options.items() if name.startswith("classlabels"))


def _linear_classifier(x: Flow, options: Options) -> list[Any]:
    classes, after = _class_labels(options), options.get("post_transform", "NONE")
    weights = np.reshape(options["coefficients"], (len(classes), -1)).T
    bias = np.array(options.get("intercepts", [0.0] * len(classes)))
    if after not in ("NONE", "LOGISTIC", "SOFTMAX"):
        raise NotDense(f"LinearClassifier with {after}")
    mirrored = len(classes) == 2 and not weights.sum(axis=1).any() and not bias.sum()

    def step(chain: Chain) -> Chain:
        if mirrored and after == "LOGISTIC":
            chain = chain.dense(weights[:, 1:], bias[1:]).activate("sigmoid")
            return chain.project([[-1, 1]], [1, 0])
        chain = chain.dense(weights, bias)
        return chain.activate({"LOGISTIC": "sigmoid", "SOFTMAX": "softmax"}.get(after, "identity"))

    scores = x.mapped(-1, "LinearClassifier", step)
    return [Decision(scores, classes), scores]


def _on_decision(op: str, inputs: list[Any]) -> Decision:
    if op in ("ArrayFeatureExtractor", "Gather") and isinstance(inputs[0], np.ndarray):
        return replace(inputs[1], classes=tuple(inputs[0].ravel().tolist()))
    if op in ("Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze"):
        return inputs[0]
    raise NotDense(f"{op} after its choice of a class")
