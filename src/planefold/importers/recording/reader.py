"""A model that has passed its check, and how each of its blocks becomes a row of numbers."""

from collections.abc import Callable, Iterable, Sequence
from math import prod
from typing import Literal

import numpy as np

from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.importers.recording.axes import Axes
from planefold.importers.recording.batches import Batch, Tensor, in_order, take
from planefold.importers.recording.blocks import ModelBlock
from planefold.importers.recording.calling import AMONG, Caller, first_sound, flat, two_rows
from planefold.importers.recording.padding import Padding, sequence_in
from planefold.importers.recording.pooling import TOKEN_WORDS, Pooling, TokenPooling, place_of
from planefold.importers.recording.runner import Key, Plan, Runner

STEPS_FIRST = "The model takes its steps first, so the rows were given to it on the second axis."

# How tokens are pooled, or else "tokens" if each is a row of its own.
PoolingOption = TokenPooling | Literal["tokens"]
# Takes a block or the output's name, its tensor with the rows first, those rows' positions in the
# batch, and their real tokens if any are padding.
Receive = Callable[[Key, Tensor, Array, Array | None], None]


class CheckedModel:
    """Made, and `run`, while the runner is at rest. `trial` is a batch of the rows to be read.

    `blocks` are the main ones, or those that `layers` names, and `poolings` has how each is pooled.
    Tokens are pooled by `pooling`, or else as the model reads them.
    """

    def __init__(
        self, runner: Runner, trial: Batch, layers: Sequence[str], pooling: PoolingOption | None
    ) -> None:
        rows = two_rows(trial.inputs)
        pair = take(trial.inputs, rows)

        def check(caller: Caller) -> tuple[Caller, Plan]:
            plan = runner.plan(caller.arranged(pair, AMONG), caller.sent(AMONG), layers)
            plan = _unpooled(plan, runner, caller.sent(AMONG)) if pooling else plan
            output = None if runner.task == "embedding" else plan.output
            return caller.checked(pair, plan.blocks, output), plan

        self._caller, plan = first_sound(runner, pair, check)
        self.runner, self.shapes = runner, self._caller.shapes
        self.output, self.last = plan.output, plan.path[-1]
        self.blocks = [block for block in plan.blocks if block in self.shapes]
        self.padding = Padding(self._caller, self.blocks, self.output)
        self._notes = [STEPS_FIRST] if self._caller.steps_first else []
        trial = self.padding.marked(trial)
        axes, shapes = Axes(self._caller, plan, trial), self.shapes
        # The results whose channels or features come before their places.
        self._turned: set[Key] = {
            block for block in self.blocks if len(shapes[block]) > 2 and axes.channels_first(block)
        }
        tokens = [b for b in self.blocks if len(shapes[b]) == 3]
        if pooling == "tokens":
            self._steps = _step_counts(trial, rows)
            tokens = [b for b in tokens if shapes[b][2 if b in self._turned else 1] in self._steps]
        elif trial.real is None and not pooling:
            # Convolutions over a signal give maps, but over a sentence they give tokens.
            tokens = [b for b in tokens if b not in self._turned]
        if pooling and not tokens:
            raise PlanefoldError(
                f"Leave out pooling= (--pooling): no layer of the {runner.source} holds tokens."
            )
        if pooling == "tokens":
            self._keep_whole(tokens, axes)
        elif pooling or not tokens:
            self._pool(tokens, pooling or "mean")
        else:
            used = axes.as_read(tokens[-1], np.resize(rows[AMONG], self._caller.sent(AMONG)))
            self._pool(tokens, used, "" if used == "mean" else ", from which the model answers")

    def _pool(self, tokens: list[ModelBlock], pooling: TokenPooling, reason: str = "") -> None:
        ways = dict.fromkeys(tokens, pooling)
        self.poolings = {
            b: Pooling.of(self.shapes[b], channels_first=b in self._turned, tokens=ways.get(b))
            for b in self.blocks
        }
        if tokens:
            shown = f"A layer shows each row as {TOKEN_WORDS[pooling]}{reason}."
            self._notes.append(f"{shown}\nChoose with pooling= (--pooling).")

    def _keep_whole(self, tokens: list[ModelBlock], axes: Axes) -> None:
        """Record only these blocks, whose tokens are rows of their own."""
        self.blocks, self.poolings = tokens, dict.fromkeys(tokens, Pooling())
        self.is_causal = axes.is_causal(tokens[-1])
        at_steps = [size in self._steps for size in self.shapes.get(self.output, ())[1:]]
        if at_steps == [False, True] or (at_steps == [True, True] and tokens[-1] in self._turned):
            self._turned.add(self.output)

    @property
    def notes(self) -> list[str]:
        """What the reader of a page should know of how the rows so far were run."""
        return [*self._notes, *self.padding.notes]

    def outputs_at_tokens(self, *, flat: bool) -> list[str]:
        """The outputs that answer at each token, narrowest first. One that is `flat` may count."""
        shapes = {k: s for k, s in self.shapes.items() if isinstance(k, str)}
        found = [k for k, s in shapes.items() if len(s) in (3, 3 - flat) and self._steps & {*s[1:]}]
        return sorted(found, key=lambda name: prod(shapes[name]))

    def run(self, batch: Batch, blocks: Sequence[ModelBlock], receive: Receive) -> None:
        """Pass on these blocks and the output of a marked batch, as they are for each row alone."""

        def pass_on(key: Key, x: Tensor, rows: Array) -> None:
            if key not in blocks and (key != self.output or self.runner.task == "embedding"):
                return
            real, rows = None if group.real is None else group.real[rows], group.positions[rows]
            if batch.points:
                x = x.swapaxes(1, 2) if key in self._turned else x
                (rows, x), real = batch.points.within(x, rows, real), None
            if len(rows):
                receive(key, x, rows, real)

        for group in self.padding.groups(batch):
            self._caller(group.inputs, blocks, pass_on)

    def outputs(self, batches: Iterable[Batch]) -> Array:
        """The output alone, (rows, width), for batches whose positions count from 0."""
        parts: list[tuple[Array, Array]] = []

        def receive(key: Key, x: Tensor, rows: Array, real: Array | None) -> None:
            parts.append((batch.positions[rows], flat(x)))

        with self.runner.at_rest():
            for batch in batches:
                self.run(self.padding.marked(batch), (), receive)
        return in_order(parts)


def _step_counts(trial: Batch, rows: Array) -> set[int]:
    """How many steps a block has if they are the input's. A model may cut the last padding."""
    if (tokens := sequence_in(trial.inputs)) is None:
        return set()
    if (real := trial.real) is None:
        return {tokens.shape[1]}
    return {real.shape[1], int(place_of("last", real[rows]).max()) + 1}


def _unpooled(plan: Plan, runner: Runner, rows: int) -> Plan:
    """With each block that ends in the model's own pooling cut short, at its tokens."""
    answers = None if runner.task == "embedding" else plan.path[-1].tensor
    ends = [end for block in plan.blocks if block.tensor != answers for end in block.ends]
    shapes = {end: x.shape for end, x in zip(ends, plan.peek(ends) if ends else (), strict=True)}
    holding = {e for e, s in shapes.items() if len(s) == 3 and prod(s) > rows * max(s[1:])}

    def unpooled(block: ModelBlock) -> ModelBlock:
        end = next((end for end in reversed(block.ends) if end in holding), block.tensor)
        return block if end == block.tensor else ModelBlock(block.name, end)

    return plan._replace(blocks=list(map(unpooled, plan.blocks)))
