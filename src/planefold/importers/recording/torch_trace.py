"""Watching one forward pass of a PyTorch module, to learn the graph of its operations."""

from functools import partial
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from planefold.importers.frameworks import to_floats
from planefold.importers.recording.batches import arrays, is_real
from planefold.importers.recording.blocks import Step, Weight
from planefold.importers.recording.hooks import Trace

# These take only a shape or a type from their later arguments, or from all of them.
FIRST_ONLY = ("to", "type_as", "view_as", "reshape_as", "expand_as")
SHAPE_ONLY = ("new_", "zeros_like", "ones_like", "full_like", "empty_like")
# These give positions or counts, which do not carry the signal.
ASIDE = ("argmax", "argmin", "count_nonzero", "nonzero")
FLATTENS = ("flatten", "view", "reshape")


class TorchTrace(Trace, TorchFunctionMode):
    """While it is entered, each operation on what comes from the `inputs` is a step."""

    def __init__(self, model: torch.nn.Module, inputs: object) -> None:
        super().__init__()
        self.inputs = [self.add(tensor) for tensor in arrays(inputs)]
        self._weights = {
            id(tensor): _weight(name.rpartition(".")[0].split(".parametrizations")[0], tensor)
            for name, tensor in model.named_parameters()
        }

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        # An exported module calls operations by names such as "view.default".
        name = getattr(func, "__name__", "").partition(".")[0]
        given = arrays(args[0] if name in FIRST_ONLY else (args, kwargs))
        made = arrays(args[0] if name == "__setitem__" else result)
        if name.startswith(SHAPE_ONLY) or name in ASIDE or not made:
            return result
        weights = [self._weights[id(tensor)] for tensor in given if id(tensor) in self._weights]
        flowing = [tensor for tensor in given if id(tensor) in self.keys]
        if flowing:
            # Masks and positions are made from the input too, but do not carry the signal.
            real = any(map(is_real, flowing))
            made = [t for t in made if is_real(t) or not (real or t.dtype == torch.bool)]
            flattens = name in FLATTENS and bool(made) and made[0].ndim == 2 < flowing[0].ndim
            inputs = [self.key(tensor) for tensor in flowing]
            self.steps.append(Step(inputs, [self.add(t) for t in made], weights, flattens))
        elif weights and len(weights) == len(given):  # As when weights are transposed or normed.
            self._weights.setdefault(id(made[0]), _weight(weights[0].owner, made[0]))
        return result


def _weight(owner: str, tensor: torch.Tensor) -> Weight:
    return Weight(owner, tuple(tensor.shape), partial(to_floats, tensor))
