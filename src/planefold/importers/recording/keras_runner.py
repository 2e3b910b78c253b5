"""Running a Keras model eagerly, while listening to the calls of its layers."""

import sys
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial, wraps
from typing import Any

import numpy as np

from planefold.arrays import Array
from planefold.importers.frameworks import to_numpy
from planefold.importers.recording.batches import Inputs, Tensor, arrays, is_real, mapped
from planefold.importers.recording.blocks import (
    ModelBlock,
    Step,
    Weight,
    distinct_names,
    find_blocks,
    main_blocks,
)
from planefold.importers.recording.pixels import ImageFormat
from planefold.importers.recording.runner import (
    HALF_ROUNDING,
    Keep,
    Plan,
    Runner,
    matching,
    real_outputs,
)

# A model or a layer of Keras, which is not imported since there are two packages of it.
Layer = Any
Call = tuple[str, int]  # A layer's dotted name, and the number of its call.
# Takes a call, the layer, its arguments and its results.
Listener = Callable[[Call, Layer, object, object], None]
# With a call, the key of the tensor that goes into it.
BEFORE = "before"
OUTPUT = "output"


class KerasRunner(Runner):
    """A tensor's key is the call that gave it."""

    def __init__(self, model: Layer, source: str = "Keras model") -> None:
        self._model, self.source = model, source
        if any("16" in str(getattr(part, "compute_dtype", "")) for _, part in _parts(model)):
            self.rounding = HALF_ROUNDING

    def _has(self, kind: str) -> list[Layer]:
        return [part for _, part in _parts(self._model) if type(part).__name__ == kind]

    def image_format(self) -> ImageFormat:
        white = 255 if self._has("Rescaling") else 1
        shape = getattr(self._model, "input_shape", (None, None, None, 3))
        return ImageFormat.declared(shape[1:], white)

    def encode_text(self, texts: Sequence[str]) -> Inputs:
        return np.array(texts) if self._has("TextVectorization") else super().encode_text(texts)

    def plan(self, batch: Inputs, rows: int, layers: Sequence[str]) -> Plan:
        steps: list[Step] = []
        keys: dict[int, Hashable] = {}
        tensors: dict[
            Hashable, list[Tensor]
        ] = {}  # Holding them stops their ids from being reused.
        readable: list[Call] = []
        between: list[Hashable] = []
        weights: dict[str, list[Weight]] = {}

        def listen(call: Call, layer: Layer, args: object, results: object) -> None:
            latest = steps[-1].outputs[0] if steps else "input"
            given = list(filter(is_real, arrays(args)))
            if steps and given and id(given[0]) not in keys:
                # It was made between layers, most likely from the latest, as a residual sum is.
                keys[id(given[0])], tensors[BEFORE, call] = (BEFORE, call), given
                steps.append(Step([latest], [(BEFORE, call)]))
                between.append((BEFORE, call))
            inputs = [keys.get(id(tensor), latest) for tensor in given]
            made = [tensor for tensor in arrays(results) if is_real(tensor)]
            keys.update((id(tensor), call) for tensor in made)
            tensors[call] = made
            own = weights.setdefault(call[0], _weights(call[0], layer))
            if made:
                flattens = type(layer).__name__ == "Flatten"
                steps.append(Step(inputs or [latest], [call], own, flattens))
                readable.append(call)

        outputs = self._outputs(batch, listen)
        self._output = self.chosen(outputs)
        output = outputs[self._output]
        last = keys.get(id(output), readable[-1] if readable else None)
        steps.append(Step([last], [OUTPUT]))
        path = find_blocks(steps, ["input"], OUTPUT, [*readable, *between, OUTPUT])
        blocks = main_blocks(path)
        if layers:
            names = matching(layers, [name for call in readable for name in _names(call[0])])
            calls = [call for call in readable if set(_names(call[0])) & set(names)]
            blocks = list(map(ModelBlock, distinct_names([name for name, _ in calls]), calls))
        tensors[OUTPUT] = [output]
        return Plan(blocks, path, self._output, lambda asked: [tensors[key][0] for key in asked])

    def forward(self, batch: Inputs, blocks: Sequence[ModelBlock], keep: Keep) -> None:
        wanted = {block.unflattened or block.tensor: block for block in blocks}

        def read(key: Hashable, tensors: object) -> None:
            if key in wanted:
                keep(wanted[key], to_numpy(next(filter(is_real, arrays(tensors)))))

        def listen(call: Call, layer: Layer, args: object, results: object) -> None:
            read((BEFORE, call), args)
            read(call, results)

        outputs = self._outputs(batch, listen)
        if blocks:
            read(OUTPUT, outputs[self._output])
        for name, tensor in outputs.items():
            keep(name, to_numpy(tensor))

    def _outputs(self, batch: Inputs, listen: Listener) -> dict[str, Tensor]:
        batch = mapped(to_numpy, batch)
        inputs = list(batch) if isinstance(batch, tuple) else batch
        no_gradients = sys.modules["torch"].no_grad if "torch" in sys.modules else nullcontext
        with self.running(batch), no_gradients():
            if not self._model.built:  # Building calls the layers too.
                self._model(inputs, training=False)
            with _listening(self._model, listen):
                results = self._model(inputs, training=False)
        # A functional model names its outputs for the layers that give them.
        names = getattr(self._model, "output_names", None) or ()
        if isinstance(results, list | tuple) and len(set(names)) == len(results):
            results = dict(zip(names, results, strict=True))
        return real_outputs(results)


def _parts(model: Layer, within: str = "") -> Iterator[tuple[str, Layer]]:
    """Each layer, or operation between layers, by its dotted name. Nested models are opened."""
    for part in getattr(model, "operations", None) or model.layers:
        if hasattr(part, "layers"):
            yield from _parts(part, f"{within}{part.name}.")
        else:
            yield within + part.name, part


def _names(path: str) -> list[str]:
    return list(dict.fromkeys([path, path.rpartition(".")[2]]))


def _weights(owner: str, layer: Layer) -> list[Weight]:
    def read(variable: Any) -> Array:
        return np.array(variable.numpy(), float)

    return [Weight(owner, tuple(v.shape), partial(read, v)) for v in getattr(layer, "weights", ())]


@contextmanager
def _listening(model: Layer, listen: Listener) -> Iterator[None]:
    """Keras has no hooks, so each layer's `call` is shadowed for a while."""
    calls: Counter[str] = Counter()

    def shadow(name: str, layer: Layer) -> Callable[..., Any]:
        @wraps(original := layer.call)
        def call(*args: Any, **kwargs: Any) -> Any:
            results = original(*args, **kwargs)
            listen((name, calls[name]), layer, (args, kwargs), results)
            calls[name] += 1
            return results

        return call

    parts = {id(layer): (name, layer, layer.__dict__.get("call")) for name, layer in _parts(model)}
    try:
        for name, layer, _ in parts.values():
            layer.__dict__["call"] = shadow(name, layer)
        yield
    finally:
        for _, layer, own in parts.values():
            layer.__dict__.pop("call", None)
            if own is not None:
                layer.__dict__["call"] = own
