"""One pass of a model over its rows, keeping the outputs of all and the spaces of a sample."""

from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing
from math import prod
from typing import Any, NamedTuple

import numpy as np

from planefold import limits
from planefold.arrays import Array
from planefold.data.thumbnails import as_pictures, channels_last, shrunk, square_images
from planefold.errors import PlanefoldError
from planefold.importers.frameworks import to_numpy
from planefold.importers.recording.batches import arrays, is_real
from planefold.importers.recording.blocks import Block
from planefold.importers.recording.feeds import Batch, Feed
from planefold.importers.recording.head import LastWeights, last_weights
from planefold.importers.recording.pooling import FINEST_INPUT_GRID, MAP_WIDTH, Pooling
from planefold.importers.recording.runner import Runner
from planefold.importers.recording.sample import Sample
from planefold.progress import progress
from planefold.run.recording import RecordedLayer

KEPT_ROWS = 4000
INPUT, PICTURES = Block("input", None), Block("pictures", None)


class Capture(NamedTuple):
    """`layers` and `pictures` are of the rows at the positions `rows`.

    `width` is that of the outputs, if they are flat. `outputs`, (all rows, width), are kept only
    if they could be answers. `ends_with_outputs` tells that the last of `layers` is the outputs.
    """

    layers: list[RecordedLayer]
    rows: Array
    outputs: Array | None = None
    width: int | None = None
    weights: LastWeights | None = None
    ends_with_outputs: bool = False
    pictures: Array | None = None


def capture(runner: Runner, feed: Feed, layers: Sequence[str]) -> Capture:
    """Run the model, and leave it as it was found. `layers` may name the blocks to keep."""
    kept, outputs = _Kept(Sample(KEPT_ROWS, feed.count), runner), _Outputs()
    classes = len(feed.dataset().classes) or 1 if feed.count else None

    def needed() -> Generator[Batch, None, None]:
        """The sample, and then the other rows if they have answers to count."""
        yield from feed.batches(kept.sample.positions)
        if feed.count and feed.count > KEPT_ROWS and outputs.are_answers:
            yield from feed.batches(np.delete(np.arange(feed.count), kept.sample.positions))

    plan, done = None, 0
    with runner.at_rest(), closing(needed()) as batches, progress("Recording") as report:
        for number, batch in enumerate(batches, 1):
            plan = plan or runner.plan(batch.inputs, layers, classes)
            output = runner.forward(batch.inputs, kept.keep if kept.start(batch) else None)
            if runner.has_answers:
                outputs.add(batch.positions, output)
            done += len(batch.positions)
            report(feed.share(done, number))
        if plan is None:
            raise PlanefoldError("The data has no rows.")
        weights = last_weights(plan.last) if outputs.are_answers else None
    found = kept.layers([INPUT, *plan.blocks])
    if not found:
        raise PlanefoldError(f"No layer of the {runner.source} gives one result for each row.")
    return Capture(
        found,
        kept.sample.positions,
        outputs=outputs.in_order() if outputs.are_answers else None,
        width=outputs.width,
        weights=weights,
        ends_with_outputs=not layers,
        pictures=kept.pictures(),
    )


class _Outputs:
    """The outputs of every row, for as long as they are flat and few enough to be answers."""

    def __init__(self) -> None:
        self._widths: set[int | None] = set()
        self._parts: list[tuple[Array, Array]] = []

    @property
    def width(self) -> int | None:
        return next(iter(self._widths)) if len(self._widths) == 1 else None

    @property
    def are_answers(self) -> bool:
        return 0 < (self.width or 0) <= limits.CLASSES

    def add(self, positions: Array, output: Any) -> None:
        rows, *sizes = output.shape
        flat = rows == len(positions) and prod(sizes) == max(sizes, default=1)
        self._widths.add(prod(sizes) if flat else None)
        if self.are_answers:
            self._parts.append((positions, np.array(to_numpy(output), float).reshape(rows, -1)))

    def in_order(self) -> Array:
        positions, outputs = map(np.concatenate, zip(*self._parts, strict=True))
        return outputs[np.argsort(positions)]


class _Kept:
    """The pooled tensors of the rows in a sample. A block that any of them lacks is dropped."""

    def __init__(self, sample: Sample, runner: Runner) -> None:
        self.sample, self._runner = sample, runner
        self._poolings: dict[Block, Pooling] = {}
        self._filled: Counter[Block] = Counter()
        self._batches = 0

    def start(self, batch: Batch) -> bool:
        """Tell whether any of a batch's rows are in the sample, and if so keep their inputs."""
        self._slots = self.sample.admit(batch.positions)
        if (self._slots < 0).all():
            return False
        self._batches += 1
        self._mask = self._runner.mask(batch.inputs)
        main = arrays(batch.inputs)[0]
        images = batch.pictures
        if images is None and len(main.shape) > 2:
            images = channels_last(to_numpy(main))
            images = None if images is None else shrunk(images).astype(np.float32)
        if images is not None:
            self._put(PICTURES, images)
        if is_real(main) or images is not None:
            self._poolings.setdefault(INPUT, _input_pooling(main.shape, self._mask is not None))
            self.keep(INPUT, main)
        return True

    def keep(self, block: Block, tensor: Any) -> None:
        if block not in self._poolings:
            masked = self._mask is not None and self._mask.shape[1] in tensor.shape[1:]
            first = self._runner.channels_first(block, tensor.shape)
            pooling = Pooling.of(tuple(tensor.shape), channels_first=first, masked=masked)
            own = block.pooled and len(tensor.shape) == 2 and not pooling.description
            self._poolings[block] = Pooling("as the model itself pools it") if own else pooling
        self._put(block, self._poolings[block](tensor, self._mask))

    def layers(self, blocks: Sequence[Block]) -> list[RecordedLayer]:
        whole = [block for block in blocks if self._filled[block] == self._batches]
        return [
            RecordedLayer(b.name, self.sample.pop(b), self._poolings[b].description) for b in whole
        ]

    def pictures(self) -> Array | None:
        if self._filled[PICTURES] < self._batches:
            return None
        images: Any = self.sample.pop(PICTURES)
        # One square channel may as well be a sequence, or noise.
        if images.dtype != np.uint8 and images.shape[1] == images.shape[2] and images.shape[3] == 1:
            images = square_images(images.reshape(len(images), -1))
        return None if images is None else as_pictures(images)

    def _put(self, block: Block, values: Array) -> None:
        self._filled[block] += self.sample.put(block, self._slots, values)


def _input_pooling(shape: tuple[int, ...], masked: bool) -> Pooling:
    if prod(shape[1:]) <= MAP_WIDTH and not masked:
        return Pooling()
    first = shape[1] < shape[-1] / 8 if len(shape) == 3 else shape[-1] not in (1, 3)
    return Pooling.of(tuple(shape), channels_first=first, masked=masked, finest=FINEST_INPUT_GRID)
