"""A live PyTorch module, read by watching the operations that its `forward` runs."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from planefold import limits
from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.importers.dense.chain import Chain
from planefold.importers.dense.flow import Flow, concatenate, elementwise, product
from planefold.importers.dense.imported import Imported
from planefold.importers.errors import NotDense, check_size
from planefold.importers.frameworks import eval_mode, to_floats
from planefold.importers.model_files import reading

ROWS = 2  # More than one, so that mixing rows shows.
NOT_DENSE = ("Conv", "RNN", "LSTM", "GRU", "Embedding", "Multihead", "Transformer", "Bilinear")
MOVES = {
    *("view", "_unsafe_view", "reshape", "squeeze", "unsqueeze", "expand", "t", "transpose"),
    *("permute", "slice", "select"),
}
ARITHMETIC = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}
# These are run on probes. Alone or together, they must have the curve of a known activation.
POINTWISE = {
    *("relu", "leaky_relu", "_prelu_kernel", "elu", "gelu", "silu", "mish", "tanh", "sigmoid"),
    *("sin", "erf", "exp", "pow", "abs", "neg", "gt", "where", "maximum"),
    *("hardtanh", "clamp", "clamp_min"),
}
# What a refusal calls these operations.
USUAL_NAMES = {
    "native_layer_norm": "LayerNorm",
    "native_group_norm": "GroupNorm",
    "elu": "CELU",
    "_prelu_kernel": "PReLU with a slope for each neuron",
    "_local_scalar_dense": "a branch on its data",
    "empty_like": "dropout that stays on in eval mode (pass it training=self.training)",
}


def read_module(module: torch.nn.Module) -> Imported:
    for part in module.modules():
        if type(part).__module__.startswith("torch.") and type(part).__name__.startswith(NOT_DENSE):
            raise NotDense(type(part).__name__)
    tensors = [t for t in (*module.parameters(), *module.buffers()) if t.is_floating_point()]
    if any(torch.nn.parameter.is_lazy(t) for t in tensors):
        raise PlanefoldError("The PyTorch module has no weights yet. Train it first.")
    if not tensors:
        raise NotDense("no weights")
    check_size(sum(t.numel() for t in tensors if t.ndim > 1), limits.WEIGHTS, "weights")
    module = _on_cpu(module)
    dtype = next((t for t in tensors if t.ndim == 2), tensors[0]).dtype
    chain = _trace_any_width(module, tensors, dtype).result()

    def original(x: Array) -> Array:
        with _evaluating(module):
            return to_floats(module(torch.as_tensor(x, dtype=dtype)))

    return Imported.of("PyTorch module", chain, original=original, rounding=torch.finfo(dtype).eps)


def _on_cpu(module: torch.nn.Module) -> torch.nn.Module:
    """The module if it is on the CPU, and otherwise a copy there. Its own device is left alone."""
    if isinstance(module, torch.nn.DataParallel | torch.nn.parallel.DistributedDataParallel):
        return _on_cpu(module.module)
    loose = [v for part in module.modules() for v in vars(part).values() if torch.is_tensor(v)]
    tensors = [*module.parameters(), *module.buffers(), *loose]
    if all(tensor.device.type == "cpu" for tensor in tensors):
        return module
    # Giving deepcopy each tensor's copy spares the GPU a second set of weights.
    with reading("the module", "weights"):
        return copy.deepcopy(module, {id(tensor): tensor.detach().cpu() for tensor in tensors})


class _StayOnCpu(TorchFunctionMode):
    """Keeps tensors on the CPU although `forward` names a device, as in `x.to(self.device)`."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is torch.Tensor.cuda:
            return args[0]
        is_placed = len(args) > 1 and isinstance(args[1], str | int | torch.device)
        if func is torch.Tensor.to and is_placed:
            args = (args[0], "cpu", *args[2:])
        return func(*args, **(kwargs | {"device": "cpu"} if "device" in kwargs else kwargs))


@contextmanager
def _evaluating(module: torch.nn.Module) -> Iterator[None]:
    """Evaluate on the CPU, at the weights' own precision and with no gradients."""
    with (
        eval_mode(module),
        torch.inference_mode(False),
        torch.no_grad(),
        torch.autocast("cpu", enabled=False),
        torch.device("cpu"),
        _StayOnCpu(),
    ):
        yield


def _trace_any_width(
    module: torch.nn.Module, tensors: list[torch.Tensor], dtype: torch.dtype
) -> Flow:
    """A module does not state how many features it takes, so try the sizes of its weights."""
    sizes = [t.shape[1] for t in tensors if t.ndim == 2] + [n for t in tensors for n in t.shape]
    errors = []
    for width in dict.fromkeys(sizes):
        try:
            return _trace(module, width, dtype)
        except Exception as error:  # The user's `forward` may raise anything.
            errors.append(error)
    for kind in (NotDense, PlanefoldError):
        if refusals := [error for error in errors if isinstance(error, kind)]:
            raise refusals[0]
    raise NotDense(f"a `forward` that does not run on one tensor of rows ({errors[0]})")


def _trace(module: torch.nn.Module, width: int, dtype: torch.dtype) -> Flow:
    flow = Flow.of(Chain.start(width), (ROWS, width), ROWS)
    with _evaluating(module):
        x = torch.zeros(ROWS, width, dtype=dtype)
        with _Tracer({id(x): (x, flow)}) as tracer:
            output = module(x)
    if id(output) not in tracer.flows:
        kind = type(output).__name__
        raise NotDense(f"an output, a {kind}, that cannot be followed from its input")
    return tracer.flows[id(output)][1]


class _Tracer(TorchDispatchMode):
    """Keeps a Flow for each tensor that depends on the input."""

    def __init__(self, flows: dict[int, tuple[torch.Tensor, Flow]]) -> None:
        super().__init__()
        self.flows = flows  # Holding each tensor stops its id from being used again.

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, func.overloadpacket.__name__.removesuffix("_")
        if torch.Tag.nondeterministic_seeded in func.tags:
            raise NotDense(f"random numbers ({name}) even in eval mode")
        result = func(*args, **kwargs)
        flat = [x for arg in args for x in (arg if isinstance(arg, list | tuple) else [arg])]
        if any(id(x) in self.flows for x in flat):
            if name in MOVES:
                flow = self.flows[id(args[0])][1]
                cells = torch.tensor(flow.cells.copy())
                flow = flow.moved(func(cells, *args[1:], **kwargs).numpy())
            elif name in POINTWISE:
                operands = [self._value(arg) for arg in args if torch.is_tensor(arg)]
                function = partial(_on_probes, partial(func, **kwargs), args)
                flow = elementwise(USUAL_NAMES.get(name, name), function, *operands)
            else:
                flow = _step(name, [self._value(arg) for arg in args], kwargs)
            tensor = result[0] if isinstance(result, tuple) else result
            self.flows[id(tensor)] = tensor, flow
        return result

    def _value(self, arg: Any) -> Any:
        if isinstance(arg, list | tuple):
            return [self._value(item) for item in arg]
        if id(arg) in self.flows:
            return self.flows[id(arg)][1]
        return to_floats(arg) if isinstance(arg, torch.Tensor) else arg


def _on_probes(operation: Callable[..., Any], args: Sequence[Any], *values: Array) -> Array:
    """An operation's result in double precision, with `values` for the tensors among `args`."""
    args, places = list(args), (place for place, arg in enumerate(args) if torch.is_tensor(arg))
    for place, each in zip(places, values, strict=True):
        args[place] = torch.tensor(each.astype(bool if args[place].dtype == torch.bool else float))
    return operation(*args).numpy()


def _step(name: str, args: list[Any], options: dict[str, Any]) -> Flow:
    """One of PyTorch's primitive operations. Trailing arguments at their defaults are absent."""
    x, *rest = args
    match name, rest:
        case "clone" | "detach" | "alias", _:
            return x
        case "_to_copy", _ if options.get("dtype", torch.float).is_floating_point:
            return x
        case "addmm", [left, right] if not options:
            return elementwise("add", np.add, product(left, right), x)
        case "mm" | "mv", [right]:
            return product(x, right)
        case "cat", _:
            return concatenate(x, rest[0] if rest else 0)
        case "_softmax" | "_log_softmax", [axis, _]:
            return x.softmax(axis, logarithm=name == "_log_softmax")
        case "native_batch_norm", [*stored, training, _, epsilon]:
            if training:
                raise NotDense("BatchNorm without running statistics")
            return x.mapped(1, "BatchNorm", lambda chain: chain.batch_norm(*stored, epsilon))
        case "softplus", _ if min(rest[1:], default=20) >= 15:  # Past it, PyTorch's is linear.
            beta = rest[0] if rest else 1
            flow = elementwise(name, np.multiply, x, beta).activate(name)
            return elementwise(name, np.divide, flow, beta)
        case "log", []:
            return x.log(name)
        case "rsub", [other]:
            return elementwise(name, np.subtract, other, x)
        case _, [other] if name in ARITHMETIC and not options:
            return elementwise(name, ARITHMETIC[name], x, other)
    raise NotDense(USUAL_NAMES.get(name, name))
