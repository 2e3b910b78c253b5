"""Running a Keras model eagerly, while listening to the calls of its layers."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import partial, wraps
from typing import Any

import numpy as np

from planefold.arrays import Array
from planefold.importers.frameworks import to_numpy
from planefold.importers.recording.batches import Inputs, Tensor, mapped
from planefold.importers.recording.blocks import ModelBlock, Step, Weight
from planefold.importers.recording.hooks import Hook, HookedRunner, Port, Trace, hook_for
from planefold.importers.recording.pixels import ImageFormat
from planefold.importers.recording.runner import HALF_ROUNDING, Keep, real_outputs

# A model or a layer of Keras, which is not imported since there are two packages of it.
KerasLayer = Any


class KerasRunner(HookedRunner):
    def __init__(self, model: KerasLayer, source: str = "Keras model") -> None:
        self._model, self.source = model, source
        if any("16" in str(getattr(part, "compute_dtype", "")) for _, part in _parts(model)):
            self.rounding = HALF_ROUNDING

    def _has(self, kind: str) -> bool:
        return any(type(part).__name__ == kind for _, part in _parts(self._model))

    def image_format(self) -> ImageFormat:
        shape = getattr(self._model, "input_shape", (None, None, None, 3))
        return ImageFormat.declared(shape[1:], 255 if self._has("Rescaling") else 1)

    def encode_text(self, texts: Sequence[str]) -> Inputs:
        return np.array(texts) if self._has("TextVectorization") else super().encode_text(texts)

    def names(self, part: str) -> list[str]:
        return [part, part.rpartition(".")[2]]

    def traced(self, batch: Inputs) -> tuple[Trace, dict[str, Tensor]]:
        if not self._model.built:  # Building makes its layers and their weights.
            self.outputs(batch, lambda *_: None, ())
        trace = _LayerTrace(self._model)
        return trace, self.outputs(batch, hook_for(trace.listen), trace.layers)

    def described(self, path: list[ModelBlock], trace: Trace) -> list[ModelBlock]:
        """A block that ends by flattening its maps is read before that."""
        return [b if b.unflattened is None else replace(b, tensor=b.unflattened) for b in path]

    def forward(self, batch: Inputs, blocks: Sequence[ModelBlock], keep: Keep) -> None:
        super().forward(batch, blocks, lambda key, x: keep(key, to_numpy(x)))

    def outputs(self, batch: Inputs, hook: Hook, parts: Iterable[str]) -> dict[str, Tensor]:
        batch, layers = mapped(to_numpy, batch), dict(_parts(self._model))
        no_gradients = sys.modules["torch"].no_grad if "torch" in sys.modules else nullcontext
        with self.running(batch), no_gradients(), ExitStack() as hooks:
            for name in parts:
                hooks.enter_context(_shadowed(layers[name], partial(hook, name)))
            results = self._model(list(batch) if type(batch) is tuple else batch, training=False)
        # A functional model names its outputs for the layers that give them.
        names = getattr(self._model, "output_names", None) or ()
        if isinstance(results, list | tuple) and len(set(names)) == len(results):
            results = dict(zip(names, results, strict=True))
        return real_outputs(results)


class _LayerTrace(Trace):
    """Each call of a layer is a step. What the model does between its layers cannot be seen."""

    def __init__(self, model: KerasLayer) -> None:
        super().__init__()
        self.inputs = ["input"]
        self.layers = dict({id(part): (name, part) for name, part in _parts(model)}.values())
        self._weights = {name: _weights(name, layer) for name, layer in self.layers.items()}
        self._given: dict[str, list[Any]] = {}

    @property
    def _latest(self) -> list[Any]:
        return [self.steps[-1].outputs[0]] if self.steps else self.inputs

    def key(self, tensor: Tensor) -> int:
        """A new tensor was made between layers, most likely from the latest, as a residual is."""
        if id(tensor) not in self.keys:
            self.steps.append(Step(self._latest, [self.add(tensor)]))
        return self.keys[id(tensor)]

    def listen(self, port: Port, tensors: list[Tensor]) -> None:
        if not port.outgoing:
            if tensors and self.steps:
                self.key(tensors[0])
            keys = [self.keys.get(id(tensor), self._latest[0]) for tensor in tensors]
            self._given[port.part] = keys or self._latest
        elif tensors:
            (result, *states), weights = map(self.add, tensors), self._weights[port.part]
            flattens = type(self.layers[port.part]).__name__ == "Flatten"
            self.steps.append(Step(self._given[port.part], [result], weights, flattens))
            if states:  # A recurrent layer's come after its sequence, which can be pooled.
                self.steps.append(Step([result], states))
        super().listen(port, tensors)


def _parts(model: KerasLayer, within: str = "") -> Iterator[tuple[str, KerasLayer]]:
    """Each layer, or operation between layers, by its dotted name. Nested models are opened."""
    for part in getattr(model, "operations", None) or model.layers:
        if hasattr(part, "layers"):
            yield from _parts(part, f"{within}{part.name}.")
        else:
            yield within + part.name, part


def _weights(owner: str, layer: KerasLayer) -> list[Weight]:
    def read(variable: Any) -> Array:
        return np.array(variable.numpy(), float)

    return [Weight(owner, tuple(v.shape), partial(read, v)) for v in getattr(layer, "weights", ())]


@contextmanager
def _shadowed(layer: KerasLayer, hook: partial[None]) -> Iterator[None]:
    """Keras has no hooks, so a layer's `call` is replaced for a while."""

    @wraps(original := layer.call)
    def call(*args: Any, **kwargs: Any) -> Any:
        hook(False, (args, kwargs))
        hook(True, results := original(*args, **kwargs))
        return results

    own, layer.__dict__["call"] = layer.__dict__.get("call"), call
    try:
        yield
    finally:
        del layer.__dict__["call"]
        if own is not None:
            layer.__dict__["call"] = own
