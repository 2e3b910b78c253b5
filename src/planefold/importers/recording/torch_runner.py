"""Running a PyTorch module, with hooks on the ends of its blocks."""

import inspect
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from math import prod
from operator import itemgetter

import torch

from planefold.errors import PlanefoldError
from planefold.importers.frameworks import eval_mode
from planefold.importers.recording.batches import Inputs, Tensor, arrays, is_real, mapped
from planefold.importers.recording.blocks import (
    ModelBlock,
    distinct_names,
    find_blocks,
    main_blocks,
)
from planefold.importers.recording.pixels import ImageFormat
from planefold.importers.recording.runner import (
    GPU_ROUNDING,
    HALF_ROUNDING,
    SINGLE_ROUNDING,
    Keep,
    Plan,
    Runner,
    matching,
    real_outputs,
)
from planefold.importers.recording.torch_trace import Port, Trace, first_real

NARROW_INTEGERS = (torch.uint8, torch.int8, torch.int16)


class TorchRunner(Runner):
    """A block's tensor is known by its number in the trace, or by a Port if the user named it."""

    source = "PyTorch module"

    def __init__(self, model: torch.nn.Module) -> None:
        self._given = model
        # The wrappers that compile a model, or spread it over devices, hide its parts.
        model = getattr(model, "_orig_mod", model)
        wrappers = torch.nn.DataParallel | torch.nn.parallel.DistributedDataParallel
        self.model = model.module if isinstance(model, wrappers) else model
        self._ports: dict[Hashable, Port | str] = {}  # A name stands for that output.
        self._shapes: dict[Hashable, tuple[int, ...]] = {}
        self._embeds = any(isinstance(m, torch.nn.Embedding) for m in self.model.modules())
        # Whether whole numbers must become real ones, as pixels must. None until that is known.
        self._as_real: bool | None = False if self._embeds else None

    @contextmanager
    def at_rest(self) -> Iterator[None]:
        if any(map(torch.nn.parameter.is_lazy, self.model.parameters())):
            raise PlanefoldError("The PyTorch module has no weights yet. Train it first.")
        weights = [p for p in self.model.parameters() if is_real(p)] or [torch.zeros(())]
        self._device, self._dtype = weights[0].device, weights[0].dtype
        on_cpu = self._device.type == "cpu"
        if torch.is_autocast_enabled(self._device.type) or min(w.itemsize for w in weights) < 4:
            self.rounding = HALF_ROUNDING
        else:
            self.rounding = SINGLE_ROUNDING if on_cpu else GPU_ROUNDING
        gpus = [self._device] if self._device.type == "cuda" else []
        with eval_mode(self._given), torch.no_grad(), torch.random.fork_rng(gpus):
            yield

    def image_format(self) -> ImageFormat:
        first = next((p for p in self.model.parameters() if p.ndim > 1), None)
        if first is not None and first.ndim == 2:
            return ImageFormat.declared(first.shape[1:])
        return ImageFormat(1 if first is not None and first.shape[1] == 1 else 3)

    def plan(self, batch: Inputs, rows: int, layers: Sequence[str]) -> Plan:
        def has_rows(shape: Sequence[int]) -> bool:
            return rows == 1 or rows in shape

        tensors = self._tensors(batch)
        trace = Trace(self.model)
        inputs = [trace.add(tensor) for tensor in arrays(tensors)]
        with trace:
            outputs = self._outputs(tensors)
        name = self.chosen([name for name, x in outputs.items() if has_rows(x.shape)])
        output = trace.key(outputs[name])
        output = trace.add(outputs[name]) if output is None else output
        readable = {key for key in trace.ports if has_rows(trace.shapes[key])} | {output}
        path = trace.described(find_blocks(trace.steps, inputs, output, readable))
        self._ports, self._shapes = {**trace.ports, output: name}, trace.shapes
        blocks = main_blocks(path)
        if layers:
            results = [r for r in trace.results if r[0] and has_rows(trace.shapes[r[2]])]
            blocks = _named(layers, results, [b for b in blocks if b.tensor in trace.ports])
        return Plan(blocks, path, name, trace.tensors)

    def forward(self, batch: Inputs, blocks: Sequence[ModelBlock], keep: Keep) -> None:
        wanted = {self._ports.get(block.tensor, block.tensor): block for block in blocks}
        calls: Counter[tuple[torch.nn.Module, bool]] = Counter()

        def read(port: Port | str, tensor: Tensor) -> None:
            if block := wanted.get(port):
                if tensor.is_nested:  # A TransformerEncoder drops the padding by itself.
                    size = (tensor.size(0), arrays(batch)[0].shape[1], tensor.size(-1))
                    tensor = tensor.to_padded_tensor(0, size)
                keep(block, self._unflattened(block, tensor))

        def hook(outgoing: bool, module: torch.nn.Module, args: object, rest: object) -> None:
            port = Port(module, calls[module, outgoing], outgoing)
            calls[module, outgoing] += 1
            read(port, first_real(rest if outgoing else (args, rest)))

        with ExitStack() as hooks:
            for module, outgoing in {(p.module, p.outgoing) for p in wanted if isinstance(p, Port)}:
                register = (
                    module.register_forward_hook
                    if outgoing
                    else partial(module.register_forward_pre_hook, with_kwargs=True)
                )
                hooks.enter_context(register(partial(hook, outgoing)))
            outputs = self._outputs(self._tensors(batch))
        for name, tensor in outputs.items():
            read(name, tensor)
            keep(name, tensor)

    def call(self, batch: Inputs) -> object:
        """A tuple or a dictionary is spread over the arguments, unless it is the only one."""
        args: Sequence[object] = (batch,)
        kwargs: Mapping[str, object] = {}
        if isinstance(batch, tuple | Mapping):
            spread = ((), batch) if isinstance(batch, Mapping) else (batch, {})
            with suppress(TypeError):
                if not isinstance(self.model, torch.jit.ScriptModule):  # It has no signature.
                    inspect.signature(self.model.forward).bind(*spread[0], **spread[1])
                args, kwargs = spread
        return self.model(*args, **kwargs)

    def _outputs(self, tensors: Inputs) -> dict[str, Tensor]:
        with self.running(tensors):
            return real_outputs(self.call(tensors))

    def _unflattened(self, block: ModelBlock, tensor: Tensor) -> Tensor:
        """The maps that a block flattens at its end, where no hook can read them."""
        flat, maps = self._shapes.get(block.tensor, ()), self._shapes.get(block.unflattened, ())
        restores = maps and maps[0] == flat[0] and prod(maps[1:]) == prod(tensor.shape[1:])
        return tensor.reshape(len(tensor), *maps[1:]) if restores else tensor

    def _tensors(self, batch: Inputs) -> Inputs:
        """The batch on the model's device. Whole numbers stay so if it runs on them."""
        if self._as_real is None and not all(map(is_real, arrays(batch))):
            self._as_real = self._needs_real(batch)
        return self._converted(batch, as_real=bool(self._as_real))

    def _needs_real(self, batch: Inputs) -> bool:
        try:
            self._outputs(mapped(torch.clone, self._converted(batch, as_real=False)))
        except (
            PlanefoldError
        ):  # If this fails too, the fault lies elsewhere, and nothing is learnt.
            self._outputs(self._converted(batch, as_real=True))
            return True
        return False

    def _converted(self, batch: Inputs, *, as_real: bool) -> Inputs:
        def convert(array: Tensor) -> torch.Tensor:
            tensor = torch.as_tensor(array)
            real = is_real(tensor) or (as_real and tensor.dtype != torch.bool)
            narrow = self._embeds and tensor.dtype in NARROW_INTEGERS
            return tensor.to(self._device, self._dtype if real else torch.long if narrow else None)

        return mapped(convert, batch)


def _named(
    layers: Sequence[str], results: Sequence[tuple[str, Port, Hashable]], main: Sequence[ModelBlock]
) -> list[ModelBlock]:
    """The outputs of the named modules, one for each call, or else the main blocks of that name."""
    modules = [name for name, _, _ in results]
    others = {b.name: b.tensor for b in main if b.name in layers and b.name not in modules}
    wanted = matching(layers, [*modules, *others])
    found = [*results, *((name, key, key) for name, key in others.items())]
    found = sorted((entry for entry in found if entry[0] in wanted), key=itemgetter(2))
    names = distinct_names([name for name, _, _ in found])
    return [ModelBlock(name, tensor) for name, (_, tensor, _) in zip(names, found, strict=True)]
