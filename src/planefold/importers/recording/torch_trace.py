"""Watching one forward pass of a PyTorch module, to learn the graph of its operations."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any, NamedTuple, cast

import torch
from torch.overrides import TorchFunctionMode

from planefold.importers.frameworks import to_floats
from planefold.importers.recording.batches import Tensor, arrays, is_real
from planefold.importers.recording.blocks import ModelBlock, Step, Weight

# These take only a shape or a type from their later arguments, or from all of them.
FIRST_ONLY = ("to", "type_as", "view_as", "reshape_as", "expand_as")
SHAPE_ONLY = ("new_", "zeros_like", "ones_like", "full_like", "empty_like")
# These give positions or counts, which do not carry the signal.
ASIDE = ("argmax", "argmin", "count_nonzero", "nonzero")
FLATTENS = ("flatten", "view", "reshape")


class Port(NamedTuple):
    """Where a hook can read a tensor: going into, or out of, a module's call of this number."""

    module: torch.nn.Module
    call: int
    outgoing: bool


def first_real(values: object) -> Tensor | None:
    """The first tensor of real numbers in a module's arguments or results, or None."""
    return next((array for array in arrays(values) if is_real(array)), None)


def hookable(model: torch.nn.Module) -> list[tuple[str, torch.nn.Module]]:
    return [
        pair for pair in model.named_modules() if not isinstance(pair[1], torch.jit.ScriptModule)
    ]


class Trace(TorchFunctionMode):
    """Tensors are numbered as they appear. One that is changed in place gets a new number."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.steps: list[Step] = []
        self.shapes: dict[Hashable, tuple[int, ...]] = {}
        self.ports: dict[Hashable, Port] = {}
        self.results: list[tuple[str, Port, Hashable]] = []  # Of each call, as they end.
        self._model = model
        self._calls: Counter[tuple[str, bool]] = Counter()
        self._hooks: list[torch.utils.hooks.RemovableHandle] = []
        self._keys: dict[int, int] = {}
        self._held: list[Tensor] = []  # Holding each tensor stops its id from being used again.
        self._weights = {
            id(tensor): Weight(
                name.rpartition(".")[0].split(".parametrizations")[0],
                tuple(tensor.shape),
                partial(to_floats, tensor),
            )
            for name, tensor in model.named_parameters()
        }

    def key(self, tensor: Tensor) -> Hashable:
        return self._keys.get(id(tensor))

    def add(self, tensor: Tensor) -> Hashable:
        key = self._keys[id(tensor)] = len(self._held)
        self._held.append(tensor)
        self.shapes[key] = tuple(tensor.shape)
        return key

    def tensors(self, keys: Sequence[Hashable]) -> list[Tensor]:
        return [self._held[cast(int, key)] for key in keys]

    def described(self, blocks: Sequence[ModelBlock]) -> list[ModelBlock]:
        """Name each block for a module that is just that block, and note the model's pooling."""
        described = []
        for block in blocks:
            name, shape = block.name, self.shapes[block.tensor]
            own = {key for step in block.steps for key in step.outputs}
            for module, _, key in self.results:
                if key in own and [b for b in blocks if b.name.startswith(f"{module}.")] == [block]:
                    name = module
            if name.isdigit():  # A place in a Sequential says little.
                kind = type(self._model.get_submodule(name))
                name = f"{'part' if kind is torch.nn.Module else kind.__name__} {name}"
            made = [step.outputs[0] for step in block.steps if step.matrices and step.outputs]
            pooled = bool(made) and len(self.shapes[made[-1]]) > len(shape) == 2
            kept = prod(self.shapes[made[-1]]) == prod(shape) if made else True
            described.append(replace(block, name=name, pooled=pooled and not kept))
        return described

    def __enter__(self) -> "Trace":
        for name, module in hookable(self._model):
            before, after = partial(self._before, name), partial(self._after, name)
            self._hooks.append(module.register_forward_pre_hook(before, with_kwargs=True))
            self._hooks.append(module.register_forward_hook(after))
        return super().__enter__()

    def __exit__(self, *error: object) -> None:
        super().__exit__(*error)
        for hook in self._hooks:
            hook.remove()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        # An exported module calls operations by names such as "view.default".
        name = getattr(func, "__name__", "").partition(".")[0]
        given = arrays(args[0] if name in FIRST_ONLY else (args, kwargs))
        made = arrays(args[0] if name == "__setitem__" else result)
        if name.startswith(SHAPE_ONLY) or name in ASIDE or not made:
            return result
        weights = [self._weights[id(tensor)] for tensor in given if id(tensor) in self._weights]
        flowing = [tensor for tensor in given if id(tensor) in self._keys]
        if flowing:
            # Masks and positions are made from the input too, but do not carry the signal.
            real = any(map(is_real, flowing))
            made = [t for t in made if is_real(t) or not (real or t.dtype == torch.bool)]
            flattens = name in FLATTENS and bool(made) and made[0].ndim == 2 < flowing[0].ndim
            inputs = [self.key(tensor) for tensor in flowing]
            self.steps.append(Step(inputs, [self.add(t) for t in made], weights, flattens))
        elif weights and len(weights) == len(given):  # As when weights are transposed or normed.
            self._held.append(made[0])
            derived = Weight(weights[0].owner, tuple(made[0].shape), partial(to_floats, made[0]))
            self._weights.setdefault(id(made[0]), derived)
        return result

    def _port(self, name: str, module: torch.nn.Module, outgoing: bool) -> Port:
        self._calls[name, outgoing] += 1
        return Port(module, self._calls[name, outgoing] - 1, outgoing)

    def _before(self, name: str, module: torch.nn.Module, args: Any, kwargs: Any) -> None:
        port, key = self._port(name, module, False), self.key(first_real((args, kwargs)))
        # The way into a module is preferred, as a recurrent cell's last call has no fixed number.
        if key is not None and (key not in self.ports or self.ports[key].outgoing):
            self.ports[key] = port

    def _after(self, name: str, module: torch.nn.Module, args: Any, result: Any) -> None:
        port, key = self._port(name, module, True), self.key(first_real(result))
        if key is not None:
            self.ports.setdefault(key, port)
            self.results.append((name, port, key))
