"""A model that has passed its check, and how each of its blocks becomes a row of numbers."""

from collections.abc import Callable, Iterable, Sequence
from math import prod

import numpy as np

from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.importers.recording.axes import Axes
from planefold.importers.recording.batches import Batch, Tensor, take
from planefold.importers.recording.blocks import Block
from planefold.importers.recording.calling import AMONG, Caller, first_sound, flat, two_rows
from planefold.importers.recording.padding import Group, Mask, Padding
from planefold.importers.recording.pooling import Pooling, TokenPooling
from planefold.importers.recording.runner import Key, Plan, Runner

STEPS_FIRST = "The model takes its steps first, so the rows were given to it on the second axis."

# Takes a block or the output's name, its tensor with the rows first, those rows' positions in the
# batch, and their real tokens if any are padding.
Receive = Callable[[Key, Tensor, Array, Array | None], None]


class Reader:
    """Made, and `run`, while the runner is at rest. `trial` is a batch of the rows to be read.

    `blocks` are the main ones, or those that `layers` names, and `poolings` has how each is pooled.
    Tokens are pooled by `pooling`, or else as the model reads them.
    """

    def __init__(
        self, runner: Runner, trial: Batch, layers: Sequence[str], pooling: TokenPooling | None
    ) -> None:
        rows = two_rows(trial.inputs)
        pair, plans = take(trial.inputs, rows), []

        def check(caller: Caller) -> Caller:
            sent = caller.size or len(AMONG)
            plan = runner.plan(caller.arranged(pair, AMONG), sent, layers)
            plans.append(_unpooled(plan, runner, sent) if pooling else plan)
            answers = runner.task != "embedding"
            return caller.checked(pair, plans[-1].blocks, plan.output if answers else None)

        self.runner, self._caller = runner, first_sound(runner, pair, check)
        plan = plans[-1]
        self.output, self.last = plan.output, plan.path[-1]
        self.blocks = [block for block in plan.blocks if block in self._caller.shapes]
        self._padding = Padding(self._caller, self.blocks, self.output)
        mask = self.mask(trial)
        next(self._padding.groups(trial.inputs, mask))
        axes = Axes(self._caller, plan, trial.inputs, None if mask is None else mask.real)
        shapes = {block: self._caller.shapes[block] for block in self.blocks}
        first = {b: len(shape) > 2 and axes.channels_first(b) for b, shape in shapes.items()}
        # Convolutions over a signal give maps, but over a sentence they give tokens.
        over_steps = mask is not None or pooling is not None
        tokens = [b for b in self.blocks if len(shapes[b]) == 3 and (over_steps or not first[b])]
        if pooling and not tokens:
            raise PlanefoldError(
                f"Leave out pooling= (--pooling): no layer of the {runner.source} holds tokens."
            )
        rows_traced = np.resize(rows[AMONG], self._caller.size or len(AMONG))
        self.pooling = pooling or (tokens and axes.as_read(tokens[-1], rows_traced)) or None
        self.poolings = {
            block: Pooling.of(
                shapes[block],
                channels_first=first[block],
                tokens=self.pooling if block in tokens else None,
            )
            for block in self.blocks
        }

    @property
    def notes(self) -> list[str]:
        """What the reader of a page should know of how the rows so far were run."""
        return [STEPS_FIRST] * bool(self._caller.steps_first) + self._padding.notes

    def mask(self, batch: Batch) -> Mask | None:
        return self._padding.mask(batch.inputs) if batch.real is None else Mask(batch.real)

    def run(
        self, batch: Batch, mask: Mask | None, blocks: Sequence[Block], receive: Receive
    ) -> None:
        """Pass on these blocks and the output, as the model gives them for each row alone."""
        for group in self._padding.groups(batch.inputs, mask):

            def pass_on(key: Key, x: Tensor, rows: Array, group: Group = group) -> None:
                if isinstance(key, Block) or key == self.output:
                    real = None if group.real is None else group.real[rows]
                    receive(key, x, group.rows[rows], real)

            self._caller(group.inputs, blocks, pass_on)

    def outputs(self, batches: Iterable[Batch]) -> Array:
        """The output alone, (rows, width), for batches whose positions count from 0."""
        parts: list[tuple[Array, Array]] = []

        def receive(key: Key, x: Tensor, rows: Array, real: Array | None) -> None:
            parts.append((batch.positions[rows], flat(x)))

        with self.runner.at_rest():
            for batch in batches:
                self.run(batch, self.mask(batch), (), receive)
        positions, values = map(np.concatenate, zip(*parts, strict=True))
        return values[np.argsort(positions)]


def _unpooled(plan: Plan, runner: Runner, rows: int) -> Plan:
    """With each block that ends in the model's own pooling cut short, at its tokens."""
    answers = None if runner.task == "embedding" else plan.path[-1].tensor
    ends = [end for block in plan.blocks if block.tensor != answers for end in block.ends]
    shapes = {end: x.shape for end, x in zip(ends, plan.peek(ends) if ends else (), strict=True)}
    holding = {e for e, s in shapes.items() if len(s) == 3 and prod(s) > rows * max(s[1:])}

    def unpooled(block: Block) -> Block:
        end = next((end for end in reversed(block.ends) if end in holding), block.tensor)
        return block if end == block.tensor else Block(block.name, end)

    return plan._replace(blocks=list(map(unpooled, plan.blocks)))
