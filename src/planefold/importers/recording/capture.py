"""One pass of a model over its rows, keeping the outputs of all and the spaces of a sample."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain
from math import prod
from typing import final

import numpy as np

from planefold import limits
from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.data.thumbnails import as_pictures, channels_last, shrunk, square_images
from planefold.errors import PlanefoldError
from planefold.importers.answers import Answers
from planefold.importers.dense.chain import NotFinite
from planefold.importers.frameworks import to_numpy
from planefold.importers.outputs import Outputs, form_of
from planefold.importers.recording.batches import Batch, Tensor, arrays, in_order, is_real
from planefold.importers.recording.blocks import ModelBlock
from planefold.importers.recording.calling import flat
from planefold.importers.recording.feeds import Feed
from planefold.importers.recording.head import dense_head
from planefold.importers.recording.pooling import FINEST_INPUT_GRID, MAP_WIDTH, Pooling
from planefold.importers.recording.reader import CheckedModel, PoolingOption
from planefold.importers.recording.runner import Key, Runner
from planefold.importers.recording.sample import Sample
from planefold.network import Layer, Network, RecordedLayer
from planefold.progress import progress
from planefold.run.recording import Recording

KEPT_ROWS = 4000  # Enough for a map and a probe, and it bounds the memory of the spaces.
INPUT, PICTURES = ModelBlock("input", None), "pictures"
OWN_POOLING = "as the model itself pools it"


@final
@dataclass(frozen=True, eq=False)
class Capture:
    """`layers` and `pictures` are of the rows at the positions `rows`, and `outputs` of all.

    If there is a `head`, the last of `layers` is the outputs, which it makes from the one before.
    """

    layers: list[RecordedLayer]
    rows: Array
    outputs: Outputs
    pictures: Array | None = None
    head: Layer | None = None

    def checked(self, data: Dataset) -> "Capture":
        """Itself, unless it holds NaN or infinity."""
        places = [(f"layer {layer.name!r}", layer.values, self.rows) for layer in self.layers]
        if self.outputs.values is not None:
            places.append(("the outputs", self.outputs.values, np.arange(len(data))))
        for place, values, rows in places:
            if not (sound := np.isfinite(values).all(axis=1)).all():
                raise NotFinite(
                    f"Row {data.row_numbers[rows[sound.argmin()]]} has NaN or infinity in {place}. "
                    "Check that row's inputs, and that the model's training did not diverge."
                )
        return self

    def recording(self, data: Dataset, answers: Answers) -> Recording:
        """The recording of the rows of `data` that `answers` keeps, with any scores and head."""
        recording = Recording(tuple(self.layers), self.rows, pictures=self.pictures)
        if not answers.answers or not answers.data or self.outputs.values is None:
            return recording
        scores, cut = answers.scores(self.outputs.values), answers.cut
        graded, margins = answers.outputs.form != "votes", answers.targets is not None
        recording = replace(recording, scores=scores, cut=cut, graded=graded, margins=margins)
        if self.head:
            names = [f"unit {number + 1}" for number in range(self.head.inputs)]
            network = Network([self.head], names, answers.classes, answers.targets, cut=cut)
            recording = replace(recording, layers=recording.layers[:-1], head=network)
        if len(answers.data) == len(data):
            return recording
        return recording.subset(np.isin(data.row_numbers, answers.data.row_numbers))


def capture(
    runner: Runner, feed: Feed, layers: Sequence[str], pooling: PoolingOption | None
) -> tuple[Capture, CheckedModel]:
    """Check the model, run it, and leave it as it was found. `layers` may name blocks to keep."""
    kept = _Pass(feed)
    with runner.at_rest(), closing(kept.needed()) as batches, progress("Recording") as report:
        first = next(batches)
        reader = CheckedModel(runner, feed.trial() or first, layers, pooling)
        for number, batch in enumerate(chain([first], batches), 1):
            kept.run(reader, reader.padding.marked(batch))
            report(feed.share(kept.done, number))
    found = Capture(kept.layers(reader), kept.sample.positions, kept.outputs(), kept.pictures())
    if (values := found.checked(feed.data).outputs.values) is None:
        return found, reader
    # Among layers chosen by name, the head's sums and its outputs may follow its input.
    before = found.layers[-3:] if layers else found.layers[-2:-1]
    head = dense_head(reader.last, before, values[found.rows])
    is_linear = head and head.activation == "identity"  # Logits may lie within 0 and 1.
    outputs = replace(found.outputs, form="linear" if is_linear else form_of(values))
    return replace(found, outputs=outputs, head=None if layers else head), reader


class _Pass:
    """Keeps a sample's pooled blocks, and every row's outputs while they could be answers."""

    def __init__(self, feed: Feed) -> None:
        self._feed, self.sample, self.done = feed, Sample(KEPT_ROWS, feed.count), 0
        self._outputs: list[tuple[Array, Array]] = []
        self._widths: set[int] = set()
        self._input: Pooling | None = None
        self._padded = False

    @property
    def _width(self) -> int:
        """That of the outputs, if they are flat and alike in every batch, or else 0."""
        return min(self._widths) if len(self._widths) == 1 else 0

    @property
    def _may_answer(self) -> bool:
        return 0 < self._width <= limits.CLASSES

    def needed(self) -> Generator[Batch, None, None]:
        """The sample, and then the other rows if they have answers to count."""
        yield from self._feed.batches(self.sample.positions)
        if self.done < (count := len(self._feed.data)) and self._may_answer:
            done = np.concatenate([positions for positions, _ in self._outputs])
            yield from self._feed.batches(np.delete(np.arange(count), done))

    def run(self, reader: CheckedModel, batch: Batch) -> None:
        def receive(key: Key, x: Tensor, rows: Array, real: Array | None) -> None:
            if isinstance(key, ModelBlock):
                self.sample.put(key, rows, reader.poolings[key](x, real))
                return
            self._widths.add((values := flat(x)).shape[1])
            if self._may_answer:
                self._outputs.append((batch.positions[rows], values))

        if is_kept := self.sample.admit(batch.positions):
            self._keep_inputs(batch)
        reader.run(batch, reader.blocks if is_kept else (), receive)
        self.done += len(batch.positions)

    def _keep_inputs(self, batch: Batch) -> None:
        rows, main, real = np.arange(len(batch.positions)), arrays(batch.inputs)[0], batch.real
        if batch.points:
            main, real = batch.points.within(main, np.arange(len(main)), real)[1], None
        self._padded |= real is not None and not real.all()
        images = batch.pictures
        if images is None and len(main.shape) > 2:
            images = channels_last(to_numpy(main))
            images = None if images is None else shrunk(images).astype(np.float32)
        if images is not None:
            self.sample.put(PICTURES, rows, images)
        if (is_real(main) and main.ndim > bool(batch.points)) or images is not None:
            self._input = self._input or _input_pooling(tuple(main.shape), real)
            self.sample.put(INPUT, rows, self._input(main, real))

    def layers(self, reader: CheckedModel) -> list[RecordedLayer]:
        """The input and the blocks, less any that a row of the sample lacks."""
        layers = []
        for block, pooling in {INPUT: self._input, **reader.poolings}.items():
            if pooling and (values := self.sample.pop(block)) is not None:
                said = pooling.description or (OWN_POOLING if block.pooled else "")
                if pooling.tokens == "mean" and self._padded:
                    said += ", without the padding"
                layers.append(RecordedLayer(block.name, values, said))
        if not layers:
            source = reader.runner.source
            raise PlanefoldError(f"No layer of the {source} gives one result for each row.")
        return layers

    def pictures(self) -> Array | None:
        images = self.sample.pop(PICTURES)
        # One square channel may as well be a sequence, or noise.
        if images is not None and images.shape[2:] == (images.shape[1], 1):
            images = square_images(images.reshape(len(images), -1))
        return None if images is None else as_pictures(images)

    def outputs(self) -> Outputs:
        values = in_order(self._outputs) if self._may_answer else None
        if values is not None and len(values) < self.done:
            raise PlanefoldError(
                f"The model's output holds one result a row for only {len(values):,} of the "
                f"{self.done:,} rows. Check that every batch has the same shape, rows first."
            )
        return Outputs(self._width, values)


def _input_pooling(shape: tuple[int, ...], real: Array | None) -> Pooling:
    """The input's pooling. No weights tell its axes, but it has few channels."""
    if real is not None and len(shape) == 3:
        return Pooling.of(shape, channels_first=shape[1] != real.shape[1], tokens="mean")
    if prod(shape[1:]) <= MAP_WIDTH:
        return Pooling()
    first = shape[1] < shape[-1] / 8 if len(shape) == 3 else shape[-1] not in (1, 3)
    return Pooling.of(shape, channels_first=first, finest=FINEST_INPUT_GRID)
