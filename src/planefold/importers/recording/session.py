"""A model and its rows: running it, and joining what was captured to the rows' labels."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.errors import PlanefoldError
from planefold.importers.answers import Answers, read_outputs
from planefold.importers.assembly import as_run
from planefold.importers.dense.chain import NotFinite
from planefold.importers.options import DENSE_OPTIONS, IMAGE_OPTIONS, ModelOptions
from planefold.importers.outputs import Asked, Outputs, form_of
from planefold.importers.recording.calling import outputs_of
from planefold.importers.recording.capture import Capture, capture
from planefold.importers.recording.feeds import Feed, Numbers
from planefold.importers.recording.head import dense_head
from planefold.importers.recording.images import Images
from planefold.importers.recording.labels import with_examples
from planefold.importers.recording.live import LiveModel
from planefold.importers.recording.runner import Runner
from planefold.importers.recording.shapes import TRIED_ROWS
from planefold.importers.recording.sources import open_feed
from planefold.importers.recording.tags import split_tags
from planefold.importers.recording.trials import Judge, answering_output, named_output
from planefold.importers.recording.words import words_of
from planefold.importers.scaling import scaling_of
from planefold.importers.source import Source
from planefold.network import Layer, Network
from planefold.run.recording import Recording
from planefold.run.run import Run


class RecordingSession:
    """A model and its rows, which can be recorded again and again."""

    def __init__(self, runner: Runner, source: Source, options: ModelOptions) -> None:
        if unused := [name for name in DENSE_OPTIONS if name in options.given()]:
            raise PlanefoldError(
                f"Leave out {unused[0]}= (--{unused[0]}). It is for dense networks, and the "
                f"{runner.source} is run and recorded."
            )
        self.runner, self._options = runner, options
        self._stated = Outputs(0, classes=runner.classes or (), task=runner.task)
        by_token = options.pooling == "tokens" or (runner.tags_tokens and not options.pooling)
        columns, tags = source.columns, None
        if by_token or not options.pooling:
            source, tags = split_tags(source, runner, by_token=by_token)
        source, self._asked = Asked.of(source, options, self._stated)
        if self._asked.task == "embedding":
            runner.task = "embedding"
        judge = Judge(self._stated, self._asked)
        with runner.at_rest():
            self.feed, self._notes = open_feed(source, runner, options)
            if by_token or tags is not None:
                self._notes += self._choose_output(judge) if options.output else []
                self.feed = words_of(self.feed, tags, runner, columns, options.examples)
                self._options = replace(options, pooling="tokens", examples=None)
            else:
                self._notes += self._choose_output(judge)
            if isinstance(self.feed, Images):
                self.feed, notes = self.feed.with_best_convention(options, judge)
                self._notes[:0] = notes
            elif unused := [name for name in IMAGE_OPTIONS if name in options.given()]:
                raise PlanefoldError(
                    f"Leave out {unused[0]}=: it is for image files and PIL images."
                )

    def _choose_output(self, judge: Judge) -> list[str]:
        """Set the runner's output, and give a note if that was one of several."""
        wanted = self._options.output
        if wanted is None and self.runner.task:  # A model that states its task answers first.
            return []
        names = list(self._tried(self.feed.preview(2)))
        if wanted is not None:
            self.runner.output = named_output(wanted, names)
        elif len(names) > 1:
            feed = self.feed.preview(TRIED_ROWS)
            self.runner.output, note = answering_output(self._tried(feed), feed.dataset(), judge)
            return [note]
        return []

    def _tried(self, feed: Feed) -> dict[str, Array]:
        """Every output of the model for a feed's rows, in their order."""
        parts = [(b.positions, outputs_of(self.runner, b.inputs)) for b in feed.batches()]
        order = np.argsort(np.concatenate([positions for positions, _ in parts]))
        return {name: np.concatenate([x[name] for _, x in parts])[order] for name in parts[0][1]}

    def capture(self) -> Capture:
        """What the model makes of the rows now."""
        found = capture(self.runner, self.feed, self._options.layers, self._options.pooling)
        check_finite(found, self.feed.dataset())
        return found

    def run(
        self,
        found: Capture,
        history: Sequence[tuple[float, Capture]] = (),
        notes: Sequence[str] = (),
    ) -> Run:
        """`history` pairs epochs with captures of the same rows."""
        data, pictures = with_examples(self.feed.dataset(), self._options.examples, found.rows)
        found = found if pictures is None else found._replace(pictures=pictures)
        answers = read_outputs(self._outputs(found), data, self._asked)
        final = as_recording(found, data, answers)
        earlier = [(epoch, as_recording(then, data, answers)) for epoch, then in history]
        alike = tuple(pair for pair in earlier if pair[1].architecture == final.architecture)
        notes = [*notes, *self._notes, *found.notes]
        final = replace(final, checkpoints=alike, live=self._live(found, data, answers))
        return as_run(final, answers, source=self.runner.source, notes=notes)

    def _live(self, found: Capture, data: Dataset, answers: Answers) -> LiveModel | None:
        if not found.reader or not answers.answers or not answers.data:
            return None
        positions = np.flatnonzero(np.isin(data.row_numbers, answers.data.row_numbers))
        read = replace(answers, cut=0.0).scores
        return LiveModel(found.reader, self.feed, read, positions, found.pictures is not None)

    def _outputs(self, found: Capture) -> Outputs:
        head = _head(found)
        is_linear = head is not None and head.activation == "identity"
        form = "linear" if is_linear else form_of(found.outputs)  # Logits may lie within 0 and 1.
        outputs = replace(self._stated, width=found.width or 0, values=found.outputs, form=form)
        if isinstance(self.feed, Numbers) and self.feed.data.features:
            scaler = self._options.preprocess
            prepare = None if scaler is None else scaling_of(scaler)
            return replace(outputs, rerun=partial(_rerun, found, self.feed), prepare=prepare)
        return outputs


def _rerun(found: Capture, feed: Numbers, X: Array) -> Array:
    """The outputs for other rows of a table's features."""
    assert found.reader
    return found.reader.outputs(feed.over(X).batches())


def check_finite(found: Capture, data: Dataset) -> None:
    places = [(f"layer {layer.name!r}", layer.values, found.rows) for layer in found.layers]
    if found.outputs is not None:
        places.append(("the outputs", found.outputs, np.arange(len(data))))
    for place, values, rows in places:
        if not (sound := np.isfinite(values).all(axis=1)).all():
            raise NotFinite(
                f"Row {data.row_numbers[rows[sound.argmin()]]} has NaN or infinity in {place}. "
                "Check that row's inputs, and that the model's training did not diverge."
            )


def as_recording(found: Capture, data: Dataset, answers: Answers) -> Recording:
    """What was captured of `data`, for the rows that `answers` keeps, with any scores and head."""
    recording = Recording(tuple(found.layers), found.rows, pictures=found.pictures)
    if not answers.answers or not answers.data or found.outputs is None:
        return recording
    scores, margins = answers.scores(found.outputs), answers.targets is not None
    graded = answers.outputs.form != "votes"
    recording = replace(recording, scores=scores, cut=answers.cut, graded=graded, margins=margins)
    if found.ends_with_outputs and (head := _head(found)):
        names = [f"unit {number + 1}" for number in range(head.inputs)]
        network = Network([head], names, answers.classes, answers.targets, cut=answers.cut)
        recording = replace(recording, layers=recording.layers[:-1], head=network)
    if len(answers.data) == len(data):
        return recording
    return recording.subset(np.isin(data.row_numbers, answers.data.row_numbers))


def _head(found: Capture) -> Layer | None:
    """The last dense layer. Among layers chosen by name, its sums and its outputs may follow."""
    if not found.weights or found.outputs is None:
        return None
    before = found.layers[-2:-1] if found.ends_with_outputs else found.layers[-3:]
    return dense_head(found.weights, before, found.outputs[found.rows])
