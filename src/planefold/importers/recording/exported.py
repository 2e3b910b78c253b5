"""Running a module from `torch.export`, which is one flat graph with no parts to hook."""

import copy
import warnings
from collections.abc import Sequence

import torch
from torch import fx

from planefold.importers.recording.batches import Inputs, is_real
from planefold.importers.recording.pixels import ImageFormat
from planefold.importers.recording.torch_runner import TorchRunner


class ExportedRunner(TorchRunner):
    """Runs a copy of the graph in which each result passes through a module, as `ops.relu`."""

    source = "exported PyTorch module"

    def __init__(self, exported: fx.GraphModule) -> None:
        # It shares the weights. A graph exported while training would change its buffers.
        weights = {id(weight): weight for weight in exported.parameters()}
        with warnings.catch_warnings(action="ignore"):  # PyTorch warns of its own classes.
            model = copy.deepcopy(fx.GraphModule(exported, copy.deepcopy(exported.graph)), weights)
        for node in list(model.graph.nodes):
            result = node.meta.get("val")
            if node.op == "call_function" and torch.is_tensor(result) and is_real(result):
                model.add_submodule(f"ops.{node.name}", torch.nn.Identity())
                with model.graph.inserting_after(node):
                    tap = model.graph.call_module(f"ops.{node.name}", (node,))
                node.replace_all_uses_with(tap, lambda user, tap=tap: user is not tap)
        model.recompile()
        super().__init__(model)
        example = exported.graph.find_nodes(op="placeholder")[0].meta["val"]
        self._shape = [size if isinstance(size, int) else None for size in example.shape]

    def stated_rows(self, batch: Inputs, axes: Sequence[int]) -> int | None:
        return self._shape[min(axes[0], len(self._shape) - 1)]

    def image_format(self) -> ImageFormat:
        return ImageFormat.declared(self._shape[1:])


def exported_graph(model: object) -> fx.GraphModule | None:
    """The graph of an exported program or of its module. None for any other model."""
    if isinstance(model, torch.export.ExportedProgram):
        model = model.module()
    if not isinstance(model, fx.GraphModule):
        return None
    inputs = model.graph.find_nodes(op="placeholder")
    return model if inputs and "val" in inputs[0].meta else None
