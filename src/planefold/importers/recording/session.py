"""A model and its rows: running it, and joining what was captured to the rows' labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.importers.answers import read_outputs
from planefold.importers.assembly import as_run
from planefold.importers.options import DENSE_OPTIONS, IMAGE_OPTIONS, ModelOptions
from planefold.importers.outputs import Asked, Outputs
from planefold.importers.recording.batches import in_order
from planefold.importers.recording.calling import outputs_of
from planefold.importers.recording.capture import Capture, capture
from planefold.importers.recording.conventions import with_best_convention
from planefold.importers.recording.feeds import Feed, Numbers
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
from planefold.run.run import Run


class RecordingSession:
    """A model and its `feed` of rows, which can be recorded again and again."""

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
            self.feed, self.notes = open_feed(source, runner, options)
            by_token |= tags is not None
            # A model that states its task answers first, and words choose their own output.
            if options.output is not None or not (runner.task or by_token):
                self._choose_output(judge)
            if by_token:
                self.feed = words_of(self.feed, tags, runner, columns, options.examples)
                self._options = replace(options, pooling="tokens", examples=None)
            if isinstance(self.feed, Images):
                self.feed, notes = with_best_convention(self.feed, options, judge)
                self.notes[:0] = notes
            elif unused := [name for name in IMAGE_OPTIONS if name in options.given()]:
                raise PlanefoldError(
                    f"Leave out {unused[0]}=: it is for image files and PIL images."
                )

    def _choose_output(self, judge: Judge) -> None:
        names = list(self._tried(self.feed.preview(2)))
        if self._options.output is not None:
            self.runner.output = named_output(self._options.output, names)
        elif len(names) > 1:
            feed = self.feed.preview(TRIED_ROWS)
            self.runner.output, note = answering_output(self._tried(feed), feed.data, judge)
            self.notes.append(note)

    def _tried(self, feed: Feed) -> dict[str, Array]:
        """Every output of the model for a feed's rows, in their order."""
        parts = [(b.positions, outputs_of(self.runner, b.inputs)) for b in feed.batches()]
        return {name: in_order([(rows, x[name]) for rows, x in parts]) for name in parts[0][1]}

    def capture(self) -> Capture:
        """What the model makes of the rows now."""
        options = self._options
        found, self._reader = capture(self.runner, self.feed, options.layers, options.pooling)
        return found

    def run(self, found: Capture, history: Sequence[tuple[float, Capture]] = ()) -> Run:
        """`found` is the latest capture, and `history` pairs epochs with those of the same rows."""
        feed, reader, options = self.feed, self._reader, self._options
        data, pictures = with_examples(feed.data, options.examples, found.rows)
        found = found if pictures is None else replace(found, pictures=pictures)
        outputs = replace(found.outputs, task=self._stated.task, classes=self._stated.classes)
        if isinstance(feed, Numbers) and data.features:
            outputs = replace(
                outputs,
                rerun=lambda X: reader.outputs(feed.over(X).batches()),
                prepare=scaling_of(options.preprocess),
            )
        answers = read_outputs(outputs, data, self._asked)
        final = found.recording(data, answers)
        earlier = [(epoch, then.recording(data, answers)) for epoch, then in history]
        alike = tuple(pair for pair in earlier if pair[1].architecture == final.architecture)
        live = None
        if answers.answers and answers.data:
            positions = np.flatnonzero(np.isin(data.row_numbers, answers.data.row_numbers))
            read = replace(answers, cut=0.0).scores
            live = LiveModel(reader, feed, read, positions, found.pictures is not None)
        notes = [*self.notes, *feed.notes(), *reader.notes]
        final = replace(final, checkpoints=alike, live=live)
        return as_run(final, answers, source=self.runner.source, notes=notes)
