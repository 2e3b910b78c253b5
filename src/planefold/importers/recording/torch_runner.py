"""Running a PyTorch module, with hooks on the ends of its blocks."""

import inspect
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np
import torch

from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.importers.frameworks import eval_mode, to_numpy
from planefold.importers.recording.batches import (
    arrays,
    is_real,
    mapped,
    named_arrays,
    rows_in,
    take,
    token_mask,
)
from planefold.importers.recording.blocks import (
    Block,
    channels_of,
    distinct_names,
    find_blocks,
    main_blocks,
)
from planefold.importers.recording.pixels import ImageFormat
from planefold.importers.recording.runner import Keep, Plan, Runner, main_output, matching
from planefold.importers.recording.torch_trace import Port, Trace, first_real

# A count that few other axes have, so that it marks the axis of the rows.
TRACED_ROWS = 3


class Tap(NamedTuple):
    """How to read a block's tensor: the axis of its rows, and its shape before flattening."""

    block: Block
    row_axis: int
    shape: tuple[int, ...] | None


class TorchRunner(Runner):
    source = "PyTorch module"

    def __init__(self, model: torch.nn.Module) -> None:
        self._given = model
        # The wrappers that compile a model, or spread it over devices, hide its parts.
        model = getattr(model, "_orig_mod", model)
        wrappers = torch.nn.DataParallel | torch.nn.parallel.DistributedDataParallel
        self.model = model.module if isinstance(model, wrappers) else model
        self._taps: dict[Port | None, Tap] = {}  # None stands for the model's output.
        self._output = 0  # Its place among the tensors that the model returns.
        self._embeddings = [m for m in self.model.modules() if isinstance(m, torch.nn.Embedding)]
        self._as_real = False

    @contextmanager
    def at_rest(self) -> Iterator[None]:
        if any(map(torch.nn.parameter.is_lazy, self.model.parameters())):
            raise PlanefoldError("The PyTorch module has no weights yet. Train it first.")
        like = next((p for p in self.model.parameters() if is_real(p)), torch.zeros(()))
        self._device, self._dtype = like.device, like.dtype
        gpus = [like.device] if like.is_cuda else []
        with eval_mode(self._given), torch.no_grad(), torch.random.fork_rng(gpus):
            yield

    def image_format(self) -> ImageFormat:
        first = next((p for p in self.model.parameters() if p.ndim > 1), None)
        if first is not None and first.ndim == 2:
            return ImageFormat.declared(first.shape[1:])
        return ImageFormat(1 if first is not None and first.shape[1] == 1 else 3)

    def mask(self, batch: Any) -> Array | None:
        if isinstance(batch, Mapping):
            mask = token_mask(batch)
        else:
            names = inspect.signature(self.model.forward).parameters if self._has_signature else ()
            mask = token_mask(dict(zip(names, arrays(batch), strict=False)))
        ids = arrays(batch)[0]
        padding = self._embeddings[0].padding_idx if self._embeddings else None
        if mask is None and padding is not None and not is_real(ids) and ids.ndim == 2:
            return to_numpy(ids) != padding
        return mask

    def plan(self, batch: Any, layers: Sequence[str], classes: int | None) -> Plan:
        batch = take(batch, np.arange(TRACED_ROWS) % rows_in(batch))
        batch = take(batch, np.arange(min(TRACED_ROWS, self.most_rows or TRACED_ROWS)))
        try:
            trace, inputs, results = self._trace(batch)
        except PlanefoldError:
            if self._embeddings or all(map(is_real, arrays(batch))):
                raise
            self._as_real = True  # Whole numbers that are not tokens, such as pixels.
            trace, inputs, results = self._trace(batch)
        rows = rows_in(batch)
        found = [
            (name, tensor.shape, place)
            for place, (name, tensor) in enumerate(named_arrays(results))
            if is_real(tensor) and rows in tensor.shape
        ]
        self._output = main_output(found, classes)
        result = arrays(results)[self._output]
        output = trace.add(result) if trace.key(result) is None else trace.key(result)
        self._output_axis = list(result.shape).index(rows)
        readable = {key for key in trace.ports if rows in trace.shapes[key]} | {output}
        finest = trace.described(find_blocks(trace.steps, inputs, output, readable))
        if layers:
            ported = self._named(trace, layers, rows, finest)
        else:
            blocks = main_blocks(finest)
            ported = [(None if b.tensor == output else trace.ports[b.tensor], b) for b in blocks]
        self._taps = {port: _tap(block, trace, rows) for port, block in ported}
        return Plan([tap.block for tap in self._taps.values()], finest[-1])

    def forward(self, batch: Any, keep: Keep | None) -> Any:
        calls: Counter[tuple[torch.nn.Module, bool]] = Counter()

        def read(port: Port | None, tensor: Any) -> None:
            if keep and (tap := self._taps.get(port)):
                if tensor.is_nested:  # A TransformerEncoder drops the padding by itself.
                    tensor = torch.stack([row.mean(0, keepdim=True) for row in tensor.unbind()])
                tensor = tensor.movedim(tap.row_axis, 0)
                keep(tap.block, tensor.reshape(len(tensor), *tap.shape) if tap.shape else tensor)

        def hook(outgoing: bool, module: torch.nn.Module, args: Any, rest: Any) -> None:
            port = Port(module, calls[module, outgoing], outgoing)
            calls[module, outgoing] += 1
            read(port, first_real(rest if outgoing else (args, rest)))

        with ExitStack() as hooks:
            for module, outgoing in {(p.module, p.outgoing) for p in self._taps if p and keep}:
                register = (
                    module.register_forward_hook
                    if outgoing
                    else partial(module.register_forward_pre_hook, with_kwargs=True)
                )
                hooks.enter_context(register(partial(hook, outgoing)))
            output = arrays(self._call(self._tensors(batch)))[self._output]
        read(None, output)
        return output.movedim(self._output_axis, 0)

    def _trace(self, batch: Any) -> tuple[Trace, list[Any], Any]:
        tensors = mapped(torch.clone, self._tensors(batch))
        trace = Trace(self.model)
        inputs = [trace.add(tensor) for tensor in arrays(tensors)]
        with trace:
            return trace, inputs, self._call(tensors)

    def _named(
        self, trace: Trace, layers: Sequence[str], rows: int, finest: Sequence[Block]
    ) -> list[tuple[Port | None, Block]]:
        """The outputs of the named modules, one for each call."""
        results = [r for r in trace.results if r[0] and rows in trace.shapes[r[2]]]
        shown = {block.name: block for block in main_blocks(finest) if block.tensor in trace.ports}
        modules = [name for name, _, _ in results]
        wanted = matching(
            layers, [*modules, *(n for n in shown if n in layers and n not in modules)]
        )
        results = [result for result in results if result[0] in wanted]
        results += [
            (n, trace.ports[shown[n].tensor], shown[n].tensor) for n in wanted if n not in modules
        ]
        results.sort(key=lambda result: result[2])  # type: ignore[arg-type, return-value]
        channels = channels_of(weight for step in trace.steps for weight in step.weights)
        names = distinct_names([name for name, _, _ in results])
        return [
            (port, Block(name, key, channels=channels))
            for name, (_, port, key) in zip(names, results, strict=True)
        ]

    def _tensors(self, batch: Any) -> Any:
        def convert(array: Any) -> torch.Tensor:
            tensor = torch.as_tensor(array)
            real = is_real(tensor) or (self._as_real and tensor.dtype != torch.bool)
            narrow = self._embeddings and tensor.dtype in (torch.uint8, torch.int8, torch.int16)
            return tensor.to(self._device, self._dtype if real else torch.long if narrow else None)

        return mapped(convert, batch)

    @property
    def _has_signature(self) -> bool:
        return not isinstance(self.model, torch.jit.ScriptModule)

    def _call(self, batch: Any) -> Any:
        """A tuple or a dictionary is spread over the arguments, unless it is the only one."""
        args: Sequence[Any] = (batch,)
        kwargs: Mapping[str, Any] = {}
        if isinstance(batch, tuple | Mapping):
            spread = ((), batch) if isinstance(batch, Mapping) else (batch, {})
            with suppress(TypeError):
                if self._has_signature:
                    inspect.signature(self.model.forward).bind(*spread[0], **spread[1])
                args, kwargs = spread
        with self.running(batch):
            return self.model(*args, **kwargs)


def _tap(block: Block, trace: Trace, rows: int) -> Tap:
    shape, before = trace.shapes[block.tensor], trace.shapes.get(block.unflattened, ())
    restores = before[:1] == (rows,) and prod(before) == prod(shape)
    return Tap(block, shape.index(rows), before[1:] if restores else None)
