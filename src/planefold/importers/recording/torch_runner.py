"""Running a PyTorch module, with hooks on the ends of its blocks."""

import inspect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from math import prod

import torch

from planefold.errors import PlanefoldError
from planefold.importers.frameworks import eval_mode
from planefold.importers.recording.batches import Inputs, Tensor, arrays, is_real, mapped
from planefold.importers.recording.blocks import ModelBlock
from planefold.importers.recording.hooks import Hook, HookedRunner, Trace, hook_for
from planefold.importers.recording.pixels import ImageFormat
from planefold.importers.recording.runner import (
    GPU_ROUNDING,
    HALF_ROUNDING,
    SINGLE_ROUNDING,
    Keep,
    Key,
    real_outputs,
)
from planefold.importers.recording.torch_trace import TorchTrace

NARROW_INTEGERS = (torch.uint8, torch.int8, torch.int16)


class TorchRunner(HookedRunner):
    source = "PyTorch module"

    def __init__(self, model: torch.nn.Module) -> None:
        self._given = model
        # The wrappers that compile a model, or spread it over devices, hide its parts.
        model = getattr(model, "_orig_mod", model)
        wrappers = torch.nn.DataParallel | torch.nn.parallel.DistributedDataParallel
        self.model = model.module if isinstance(model, wrappers) else model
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

    def traced(self, batch: Inputs) -> tuple[Trace, dict[str, Tensor]]:
        tensors, modules = self._tensors(batch), self.model.named_modules()
        parts = [name for name, part in modules if not isinstance(part, torch.jit.ScriptModule)]
        trace = TorchTrace(self.model, tensors)
        self._shapes = trace.shapes
        with self._hooked(hook_for(trace.listen), parts), trace:
            return trace, self._outputs(tensors)

    def described(self, path: list[ModelBlock], trace: Trace) -> list[ModelBlock]:
        """Name each block for a module that is just that block, and note the model's pooling."""
        described = []
        for block in path:
            name, shape = block.name, trace.shapes[block.tensor]
            own = {key for step in block.steps for key in step.outputs}
            for part in (port.part for port, key in trace.results if key in own):
                if [b for b in path if b.name.startswith(f"{part}.")] == [block]:
                    name = part
            if name.isdigit():  # A place in a Sequential says little.
                kind = type(self.model.get_submodule(name))
                name = f"{'part' if kind is torch.nn.Module else kind.__name__} {name}"
            made = [step.outputs[0] for step in block.steps if step.matrices and step.outputs]
            before = trace.shapes[made[-1]] if made else shape
            pooled = len(before) > len(shape) == 2 and prod(before) != prod(shape)
            described.append(replace(block, name=name, pooled=pooled))
        return described

    def forward(self, batch: Inputs, blocks: Sequence[ModelBlock], keep: Keep) -> None:
        def restore(key: Key, x: Tensor) -> None:
            if x.is_nested:  # A TransformerEncoder drops the padding by itself.
                x = x.to_padded_tensor(0, (x.size(0), arrays(batch)[0].shape[1], x.size(-1)))
            keep(key, self._unflattened(key, x) if isinstance(key, ModelBlock) else x)

        super().forward(batch, blocks, restore)

    def outputs(self, batch: Inputs, hook: Hook, parts: Iterable[str]) -> dict[str, Tensor]:
        tensors = self._tensors(batch)
        with self._hooked(hook, parts):
            return self._outputs(tensors)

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

    @contextmanager
    def _hooked(self, hook: Hook, parts: Iterable[str]) -> Iterator[None]:
        def before(name: str, _: torch.nn.Module, args: object, kwargs: object) -> None:
            hook(name, False, (args, kwargs))

        def after(name: str, _: torch.nn.Module, args: object, results: object) -> None:
            hook(name, True, results)

        with ExitStack() as hooks:
            for name in parts:
                part = self.model.get_submodule(name)
                hooks.push(part.register_forward_pre_hook(partial(before, name), with_kwargs=True))
                hooks.push(part.register_forward_hook(partial(after, name)))
            yield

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
            try:
                self._outputs(mapped(torch.clone, self._converted(batch, as_real=False)))
                self._as_real = False
            except PlanefoldError:
                # If this fails too, the fault lies elsewhere, and nothing is learnt.
                self._outputs(self._converted(batch, as_real=True))
                self._as_real = True
        return self._converted(batch, as_real=bool(self._as_real))

    def _converted(self, batch: Inputs, *, as_real: bool) -> Inputs:
        def convert(array: Tensor) -> torch.Tensor:
            tensor = torch.as_tensor(array)
            real = is_real(tensor) or (as_real and tensor.dtype != torch.bool)
            narrow = self._embeds and tensor.dtype in NARROW_INTEGERS
            return tensor.to(self._device, self._dtype if real else torch.long if narrow else None)

        return mapped(convert, batch)
