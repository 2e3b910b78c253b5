"""Running a Keras model eagerly, while listening to the calls of its layers."""

import sys
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial, wraps
from typing import Any

import numpy as np

from planefold.arrays import Array
from planefold.importers.frameworks import framework_of, to_numpy
from planefold.importers.recording.batches import (
    arrays,
    is_real,
    mapped,
    named_arrays,
    rows_in,
    take,
)
from planefold.importers.recording.blocks import (
    Block,
    Step,
    Weight,
    distinct_names,
    find_blocks,
    main_blocks,
)
from planefold.importers.recording.pixels import ImageFormat
from planefold.importers.recording.runner import Keep, Plan, Runner, main_output, matching

# Takes a layer's call, as (its name, its number), the layer, its arguments and its results.
Listener = Callable[[tuple[str, int], Any, Any, Any], None]
# With a call, the key of the tensor that goes into it.
BEFORE = "before"


class KerasRunner(Runner):
    """A tensor's key is the call that gave it, which is (the layer's dotted name, its number)."""

    source = "Keras model"

    def __init__(self, model: Any) -> None:
        self._model, self._keras = model, sys.modules[framework_of(model)]
        self._blocks: dict[Hashable, Block] = {}
        self._output = 0

    def _has(self, kind: str) -> list[Any]:
        return [part for _, part in _parts(self._model) if type(part).__name__ == kind]

    def channels_first(self, block: Block, shape: Sequence[int]) -> bool:
        return len(shape) > 3 and self._keras.backend.image_data_format() == "channels_first"

    def image_format(self) -> ImageFormat:
        white = 255 if self._has("Rescaling") else 1
        shape = getattr(self._model, "input_shape", (None, None, None, 3))
        return ImageFormat.declared(shape[1:], white)

    def encode_text(self, texts: Sequence[str]) -> Any:
        return np.array(texts) if self._has("TextVectorization") else super().encode_text(texts)

    def mask(self, batch: Any) -> Array | None:
        ids = arrays(batch)[0]
        if ids.ndim == 2 and any(layer.mask_zero for layer in self._has("Embedding")):
            return to_numpy(ids) != 0
        return super().mask(batch)

    def plan(self, batch: Any, layers: Sequence[str], classes: int | None) -> Plan:
        steps: list[Step] = []
        # Holding a tensor stops its id from being reused.
        keys: dict[int, tuple[Hashable, Any]] = {}
        readable: list[Any] = []
        between: list[Hashable] = []
        weights: dict[str, list[Weight]] = {}

        def listen(call: tuple[str, int], layer: Any, args: Any, results: Any) -> None:
            latest = steps[-1].outputs[0] if steps else "input"
            given = list(filter(is_real, arrays(args)))
            if steps and given and id(given[0]) not in keys:
                # It was made between layers, most likely from the latest, as a residual sum is.
                keys[id(given[0])] = (BEFORE, call), given[0]
                steps.append(Step([latest], [(BEFORE, call)]))
                between.append((BEFORE, call))
            inputs = [keys.get(id(tensor), (latest,))[0] for tensor in given]
            made = [tensor for tensor in arrays(results) if is_real(tensor)]
            keys.update((id(tensor), (call, tensor)) for tensor in made)
            own = weights.setdefault(call[0], _weights(call[0], layer))
            if made:
                flattens = type(layer).__name__ == "Flatten"
                steps.append(Step(inputs or [latest], [call], own, flattens))
                readable.append(call)

        batch = take(batch, np.arange(2) % rows_in(batch))
        results = self._call(batch, listen)
        found = [
            (n, t.shape, place) for place, (n, t) in enumerate(named_arrays(results)) if is_real(t)
        ]
        self._output = main_output(found, classes)
        last = keys.get(id(arrays(results)[self._output]), (readable[-1] if readable else None,))[0]
        steps.append(Step([last], ["output"]))
        finest = find_blocks(steps, ["input"], "output", [*readable, *between, "output"])
        blocks = main_blocks(finest)
        if layers:
            names = matching(layers, [name for call in readable for name in _names(call[0])])
            calls = [call for call in readable if set(_names(call[0])) & set(names)]
            blocks = list(map(Block, distinct_names([name for name, _ in calls]), calls))
        self._blocks = {block.unflattened or block.tensor: block for block in blocks}
        return Plan(blocks, finest[-1])

    def forward(self, batch: Any, keep: Keep | None) -> Any:
        def listen(call: Hashable, layer: Any, args: Any, results: Any) -> None:
            for key, tensors in (((BEFORE, call), args), (call, results)):
                if keep and key in self._blocks:
                    keep(self._blocks[key], to_numpy(next(filter(is_real, arrays(tensors)))))

        output = arrays(self._call(batch, listen))[self._output]
        listen("output", None, (), output)
        return output

    def _call(self, batch: Any, listen: Listener) -> Any:
        batch = mapped(to_numpy, batch)
        inputs = list(batch) if isinstance(batch, tuple) else batch
        no_gradients = sys.modules["torch"].no_grad if "torch" in sys.modules else nullcontext
        with self.running(batch), no_gradients():
            if not self._model.built:  # Building calls the layers too.
                self._model(inputs, training=False)
            with _listening(self._model, listen):
                return self._model(inputs, training=False)


def _parts(model: Any, within: str = "") -> Iterator[tuple[str, Any]]:
    """Each layer, or operation between layers, by its dotted name. Nested models are opened."""
    for part in getattr(model, "operations", None) or model.layers:
        if hasattr(part, "layers"):
            yield from _parts(part, f"{within}{part.name}.")
        else:
            yield within + part.name, part


def _names(path: str) -> list[str]:
    return list(dict.fromkeys([path, path.rpartition(".")[2]]))


def _weights(owner: str, layer: Any) -> list[Weight]:
    def read(variable: Any) -> Array:
        return np.array(variable.numpy(), float)

    return [Weight(owner, tuple(v.shape), partial(read, v)) for v in getattr(layer, "weights", ())]


@contextmanager
def _listening(model: Any, listen: Listener) -> Iterator[None]:
    """Keras has no hooks, so each layer's `call` is shadowed for a while."""
    calls: Counter[str] = Counter()

    def shadow(name: str, layer: Any) -> Callable[..., Any]:
        @wraps(original := layer.call)
        def call(*args: Any, **kwargs: Any) -> Any:
            results = original(*args, **kwargs)
            listen((name, calls[name]), layer, (args, kwargs), results)
            calls[name] += 1
            return results

        return call

    parts = {id(layer): (name, layer, vars(layer).get("call")) for name, layer in _parts(model)}
    try:
        for name, layer, _ in parts.values():
            vars(layer)["call"] = shadow(name, layer)
        yield
    finally:
        for _, layer, own in parts.values():
            vars(layer).pop("call", None)
            if own is not None:
                vars(layer)["call"] = own
