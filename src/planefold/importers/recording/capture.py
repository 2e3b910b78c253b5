"""One pass of a model over its rows, keeping the outputs of all and the spaces of a sample."""

from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing
from itertools import chain
from math import prod
from typing import NamedTuple

import numpy as np

from planefold import limits
from planefold.arrays import Array
from planefold.data.thumbnails import as_pictures, channels_last, shrunk, square_images
from planefold.errors import PlanefoldError
from planefold.importers.frameworks import to_numpy
from planefold.importers.recording.batches import Batch, Tensor, arrays, is_real
from planefold.importers.recording.blocks import ModelBlock
from planefold.importers.recording.calling import flat
from planefold.importers.recording.feeds import Feed
from planefold.importers.recording.head import LastWeights, last_weights
from planefold.importers.recording.pooling import (
    FINEST_INPUT_GRID,
    MAP_WIDTH,
    Pooling,
)
from planefold.importers.recording.reader import CheckedModel, Reading
from planefold.importers.recording.runner import Key, Runner
from planefold.importers.recording.sample import Sample
from planefold.network import RecordedLayer
from planefold.progress import progress

KEPT_ROWS = 4000  # Enough for a map and a probe, and it bounds the memory of the spaces.
INPUT, PICTURES = ModelBlock("input", None), ModelBlock("pictures", None)


class Capture(NamedTuple):
    """`layers` and `pictures` are of the rows at the positions `rows`.

    `width` is that of the outputs, if they are flat. `outputs`, (all rows, width), are kept only
    if they could be answers. `ends_with_outputs` tells that the last of `layers` is the outputs.
    `notes` say how the rows were run, and `reader` runs others in the same way.
    """

    layers: list[RecordedLayer]
    rows: Array
    outputs: Array | None = None
    width: int | None = None
    weights: LastWeights | None = None
    ends_with_outputs: bool = False
    pictures: Array | None = None
    notes: Sequence[str] = ()
    reader: CheckedModel | None = None


def capture(
    runner: Runner, feed: Feed, layers: Sequence[str], pooling: Reading | None = None
) -> Capture:
    """Check the model, run it, and leave it as it was found. `layers` may name blocks to keep."""
    sample, outputs = Sample(KEPT_ROWS, feed.count), _Outputs()

    def needed() -> Generator[Batch, None, None]:
        """The sample, and then the other rows if they have answers to count."""
        yield from feed.batches(sample.positions)
        if feed.count and done < feed.count and outputs.are_answers:
            yield from feed.batches(np.delete(np.arange(feed.count), outputs.positions))

    def receive(key: Key, x: Tensor, rows: Array, real: Array | None) -> None:
        if isinstance(key, ModelBlock):
            kept.keep(key, x, rows, real)
        elif runner.task != "embedding":
            outputs.add(batch.positions[rows], flat(x))

    with runner.at_rest(), closing(needed()) as batches, progress("Recording") as report:
        if (first := next(batches, None)) is None:
            raise PlanefoldError("The data has no rows.")
        reader = CheckedModel(runner, feed.trial() or first, layers, pooling)
        kept, done = _Kept(sample, reader), 0
        for number, batch in enumerate(chain([first], batches), 1):
            mask = reader.mask(batch)
            is_kept = kept.start(batch, None if mask is None else mask.real)
            reader.run(batch, mask, reader.blocks if is_kept else (), receive)
            done += len(batch.positions)
            report(feed.share(done, number))
        weights = last_weights(reader.last) if outputs.are_answers else None
    found = kept.layers()
    if not found:
        raise PlanefoldError(f"No layer of the {runner.source} gives one result for each row.")
    return Capture(
        found,
        sample.positions,
        outputs=outputs.in_order(done) if outputs.are_answers else None,
        width=outputs.width,
        weights=weights,
        ends_with_outputs=not layers,
        pictures=kept.pictures(),
        notes=[*feed.notes(), *reader.notes],
        reader=reader,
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

    @property
    def positions(self) -> Array:
        return np.concatenate([positions for positions, _ in self._parts])

    def add(self, positions: Array, values: Array) -> None:
        self._widths.add(values.shape[1] or None)
        if self.are_answers:
            self._parts.append((positions, values))

    def in_order(self, count: int) -> Array:
        positions, outputs = map(np.concatenate, zip(*self._parts, strict=True))
        if len(positions) < count:
            raise PlanefoldError(
                f"The model's output holds one result a row for only {len(positions):,} of the "
                f"{count:,} rows. Check that every batch has the same shape, rows first."
            )
        return outputs[np.argsort(positions)]


class _Kept:
    """The pooled tensors of the rows in a sample. A block that any of them lacks is dropped."""

    def __init__(self, sample: Sample, reader: CheckedModel) -> None:
        self._sample, self._blocks = sample, [INPUT, *reader.blocks]
        self._poolings = dict(reader.poolings)
        self._filled: Counter[ModelBlock] = Counter()
        self._rows, self._padded = 0, False

    def start(self, batch: Batch, real: Array | None) -> bool:
        """Tell whether any of a batch's rows are in the sample, and if so keep their inputs."""
        self._slots = self._sample.admit(batch.positions)
        if (self._slots < 0).all():
            return False
        rows, main = np.arange(len(self._slots)), arrays(batch.inputs)[0]
        if batch.points:
            main, real = batch.points.within(main, np.arange(len(main)), real)[1], None
        self._rows += len(rows)
        self._padded |= real is not None and not real.all()
        images = batch.pictures
        if images is None and len(main.shape) > 2:
            images = channels_last(to_numpy(main))
            images = None if images is None else shrunk(images).astype(np.float32)
        if images is not None:
            self._put(PICTURES, rows, images)
        if (is_real(main) and main.ndim > bool(batch.points)) or images is not None:
            self._poolings.setdefault(INPUT, _input_pooling(tuple(main.shape), real))
            self.keep(INPUT, main, rows, real)
        return True

    def keep(self, block: ModelBlock, x: Tensor, rows: Array, real: Array | None) -> None:
        self._put(block, rows, self._poolings[block](x, real))

    def layers(self) -> list[RecordedLayer]:
        whole = [block for block in self._blocks if self._filled[block] == self._rows]
        return [RecordedLayer(b.name, self._sample.pop(b), self._described(b)) for b in whole]

    def pictures(self) -> Array | None:
        if self._filled[PICTURES] < self._rows:
            return None
        images = self._sample.pop(PICTURES)
        # One square channel may as well be a sequence, or noise.
        if images.dtype != np.uint8 and images.shape[1] == images.shape[2] and images.shape[3] == 1:
            squares = square_images(images.reshape(len(images), -1))
            return None if squares is None else as_pictures(squares)
        return as_pictures(images)

    def _described(self, block: ModelBlock) -> str:
        pooling = self._poolings[block]
        if pooling.tokens == "mean" and self._padded:
            return f"{pooling.description}, without the padding"
        return pooling.description or ("as the model itself pools it" if block.pooled else "")

    def _put(self, block: ModelBlock, rows: Array, values: Array) -> None:
        self._filled[block] += len(rows) * self._sample.put(block, self._slots[rows], values)


def _input_pooling(shape: tuple[int, ...], real: Array | None) -> Pooling:
    """An input has no weights beside it, but it has few channels and many places."""
    if real is not None and len(shape) == 3:
        return Pooling.of(shape, channels_first=shape[1] != real.shape[1], tokens="mean")
    if prod(shape[1:]) <= MAP_WIDTH:
        return Pooling()
    first = shape[1] < shape[-1] / 8 if len(shape) == 3 else shape[-1] not in (1, 3)
    return Pooling.of(shape, channels_first=first, finest=FINEST_INPUT_GRID)
