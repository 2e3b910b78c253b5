"""Each token's state after every block of a transformer, found by watching one forward pass."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from itertools import combinations
from typing import NamedTuple

import torch
from torch import Tensor, nn

from planefold.errors import PlanefoldError


class Stream(NamedTuple):
    """`states`, (blocks + 1, tokens, width), start with the embedding.

    `halves`, (blocks, tokens, width), lie between each block's attention and its MLP. They are None
    unless every block adds just those two to the state. `tail` holds the outermost modules that
    ran after the last block, in order, and `matrix` the one within them that scores the words.
    """

    states: Tensor
    halves: Tensor | None
    tail: list[nn.Module]
    matrix: nn.Linear
    logits: Tensor


def tolerance(dtype: torch.dtype) -> float:
    """The share of a value's size by which rounding may change it, over a few operations."""
    return max(1e-4, 4 * torch.finfo(dtype).eps)


def watched(model: nn.Module, inputs: Mapping[str, Tensor]) -> Stream:
    """Run a model on one row of tokens."""
    stacks = [part for part in model.modules() if isinstance(part, nn.ModuleList)]
    stacks.append(nn.ModuleList())
    blocks = max(stacks, key=lambda stack: sum(p.numel() for p in stack.parameters()))
    watcher = _Watcher(blocks, inputs["input_ids"].shape[1])
    with ExitStack() as hooks:
        for part in model.modules():
            hooks.enter_context(part.register_forward_pre_hook(watcher.enter, with_kwargs=True))
            hooks.enter_context(part.register_forward_hook(watcher.leave))
        logits = model(**inputs).logits[0]
    states, halves = watcher.states, watcher.halves
    if len({state.shape for state in states}) != 1:
        raise PlanefoldError("it has no stack of blocks that each give one state for a token")
    if not (matrix := watcher.by_width.get(logits.shape[-1])):
        raise PlanefoldError("no matrix after its last block scores the words")
    is_split = len(halves) == len(states) - 1
    return Stream(
        torch.stack(states), torch.stack(halves) if is_split else None, watcher.tail, matrix, logits
    )


class _Watcher:
    """Hooks for every module. Of what runs within a block, it keeps only that block's."""

    def __init__(self, blocks: nn.ModuleList, tokens: int) -> None:
        self._blocks, self._tokens = set(blocks), tokens
        self._in_block, self._tail_depth = False, 0
        self._attended: list[Tensor] = []  # Outputs, from when an attention module starts.
        self._has_attention = False
        self.states: list[Tensor] = []
        self.halves: list[Tensor] = []
        self.tail: list[nn.Module] = []
        self.by_width: dict[int, nn.Linear] = {}

    def enter(self, part: nn.Module, args: tuple[object, ...], kwargs: dict[str, object]) -> None:
        if part in self._blocks:
            self._in_block, self._has_attention, self._tail_depth = True, False, 0
            self._attended, self.tail, self.by_width = [], [], {}
            if not self.states:
                self.states.append(self._state([*args, *kwargs.values()]))
        elif self._in_block:
            self._has_attention |= "Attention" in type(part).__name__
        elif self.states:
            if not self._tail_depth:
                self.tail.append(part)
            self._tail_depth += 1

    def leave(self, part: nn.Module, args: tuple[object, ...], output: object) -> None:
        if part in self._blocks:
            self._in_block = False
            self.states.append(self._state(output))
            if (half := _half(self.states[-2], self.states[-1], self._attended)) is not None:
                self.halves.append(half)
        elif self._in_block:
            found = self._state(output)
            if self._has_attention and found.shape == self.states[0].shape:
                self._attended.append(found)
        elif self._tail_depth:
            self._tail_depth -= 1
            if isinstance(part, nn.Linear):
                self.by_width[part.out_features] = part

    def _state(self, value: object) -> Tensor:
        """A copy of the first tensor in a value, as (tokens, width). Empty if it is not that."""
        first = value[0] if isinstance(value, tuple | list) and value else value
        if not isinstance(first, Tensor) or first.shape[:-1].numel() != self._tokens:
            return torch.zeros(0)
        return first.reshape(self._tokens, -1).clone()


def _half(before: Tensor, after: Tensor, outputs: Sequence[Tensor]) -> Tensor | None:
    """The state after the first of the two `outputs` that, each scaled, make a block's change."""
    if len(outputs) < 2 or before.shape != after.shape:
        return None
    # Tokens differ greatly in length, and each must fit.
    lengths = after.float().norm(dim=1, keepdim=True).clamp(min=1e-20)
    scaled = torch.stack([*outputs, after, before]).float() / lengths
    scaled[-2] -= scaled[-1]
    flat = scaled[:-1].flatten(1).cpu().double()
    products, fits = flat @ flat.T, []
    for pair in map(list, combinations(range(len(outputs)), 2)):
        weights = torch.linalg.pinv(products[pair][:, pair]) @ products[pair, -1]
        missed = float(products[-1, -1] - weights @ products[pair, -1])
        fits.append((missed, pair[0], float(weights[0])))
    missed, first, weight = min(fits)
    if missed > len(after) * tolerance(after.dtype) ** 2:
        return None
    return before + weight * outputs[first]
