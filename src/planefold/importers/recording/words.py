"""Each word of a sentence, or each step of a sequence, as a row of its own."""

import re
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from planefold import limits
from planefold.arrays import Array, sample
from planefold.data.dataset import Dataset
from planefold.data.options import Columns
from planefold.errors import PlanefoldError, plural
from planefold.importers.frameworks import to_numpy
from planefold.importers.recording.batches import Batch, TokenPoints
from planefold.importers.recording.feeds import Feed, Sentences
from planefold.importers.recording.labels import labelled
from planefold.importers.recording.padding import sequence_in
from planefold.importers.recording.reader import CheckedModel
from planefold.importers.recording.runner import Runner
from planefold.importers.recording.tags import Tags

# A character of Chinese or Japanese, which have no spaces; a word with its marks; or a sign.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
SIGNS = r"!-/:-@\[-`{-~¡-¿\u2010-\u205e\u3001-\u303f\uff01-\uff0f\uff1a-\uff20"
LETTERS = rf"[^\s{SIGNS}{UNSPACED}]+"
WORD, SPACED = re.compile(rf"{LETTERS}(?:['’]{LETTERS})*|\S"), re.compile(r"\S+")
# A word is shown with this many others on each side.
CONTEXT = 10
# With no tags to score, words come from this many rows, which is more than the spaces can hold.
MOST_SENTENCES = 4000
NO_TAG = -100  # PyTorch's mark for a place that its losses ignore.


class WordSpan(NamedTuple):
    """`token` counts among the real tokens of the row at `owner`. `shown` is it in context."""

    owner: int
    token: int
    name: str
    shown: str | None
    tag: object


@dataclass
class WordFeed(Feed):
    """The rows of `data` are the `points` of the rows of `sentences`, in order."""

    data: Dataset
    sentences: Feed
    points: TokenPoints
    note: str

    def batches(self, wanted: Array | None = None) -> Generator[Batch, None, None]:
        owners = self.points.rows
        sentences = np.unique(owners if wanted is None else owners[wanted])
        for batch in self.sentences.batches(sentences):
            starts, ends = (np.searchsorted(owners, batch.positions, s) for s in ("left", "right"))
            positions = np.concatenate(list(map(np.arange, starts, ends)))
            rows = np.repeat(np.arange(len(starts)), ends - starts)
            if len(positions):
                points = TokenPoints(rows, self.points.tokens[positions])
                yield batch._replace(positions=positions, points=points)

    def sampled(self, most: int) -> Feed:
        rows = sample(len(self.data), most)
        return replace(self, data=self.data.subset(rows), points=self.points.subset(rows))

    def trial(self) -> Batch | None:
        return self.sentences.trial()

    def notes(self) -> list[str]:
        return [self.note, *self.sentences.notes()]


def words_of(
    feed: Feed, tags: Tags | None, runner: Runner, columns: Columns, examples: Any
) -> WordFeed:
    """A feed's words, labelled by their `tags` or else by their rows. The runner is at rest.

    The runner is left with the output that answers at each token, or else as an embedding.
    """
    feed = feed.sampled(MOST_SENTENCES if tags is None else len(tags))
    rows, first = feed.data, feed.trial() or next(feed.batches())
    if tags is not None and len(tags) != rows.rows_read:
        raise PlanefoldError(f"There are {rows.rows_read:,} rows, but tags for {len(tags):,}.")
    reader = CheckedModel(runner, first, (), "tokens")
    outputs = reader.outputs_at_tokens(flat=tags is not None)
    if not outputs or (rows.label and tags is None):
        runner.task = "embedding"
    elif runner.output is None:
        runner.output = outputs[0]
    if isinstance(feed, Sentences):
        # A causal model has read all of a word only at its last token.
        end = "last" if reader.is_causal and tags is None and not runner.tags_tokens else "first"
        found, whole = _in_texts(feed, tags, last=end == "last"), "sentence"
        each = f"one word of a sentence, as its {end} token holds it"
    else:
        found, whole = _in_sequences(feed, tags, reader, examples), "sequence"
        each = "one step of a sequence"
    words = sorted(islice(found, limits.ROWS + 1), key=lambda word: (word.owner, word.token))
    limits.check(len(words), limits.ROWS, "words or steps")
    data, points = _as_rows(words, replace(rows, group_by=rows.group_by or whole))
    if tags is not None:
        reading = Columns(label=str(columns.label or "tag"), task=columns.task)
        own = labelled([word.tag for word in words], len(words), reading)
        kept = own.row_numbers - 1
        named = replace(data.subset(kept), y=own.y, label=own.label, classes=own.classes)
        data, points = replace(named, left_out=own.left_out), points.subset(kept)
    note = f"Each row here is {each}. They come from {len(rows):,} {plural(whole, len(rows))}"
    if len(rows) == MOST_SENTENCES < rows.rows_read:
        note += f", chosen at random from {rows.rows_read:,}"
    if data.label:
        note += f", and a probe is never tested on a {whole} that it learnt from"
    return WordFeed(data, feed, points, f"{note}.")


def _as_rows(words: Sequence[WordSpan], rows: Dataset) -> tuple[Dataset, TokenPoints]:
    """Each word with its row's label and side of the split, and with that row as its group."""
    if not words:
        raise PlanefoldError("The rows have no words or steps to show.")
    owners, tokens, names, shown, _ = zip(*words, strict=True)
    points = TokenPoints(np.array(owners), np.array(tokens))
    return replace(
        rows.subset(points.rows),
        row_numbers=np.arange(1, len(words) + 1),
        rows_read=len(words),
        other_columns=(),
        row_names=np.array(names, object),
        examples=None if None in shown else np.array(shown, object),
        groups=points.rows if rows.groups is None else rows.groups[points.rows],
    ), points


def _in_texts(feed: Sentences, tags: Tags | None, *, last: bool) -> Iterator[WordSpan]:
    """The words that the model reads. Those past its longest input have no token."""
    tokenizer, texts = feed.runner.tokenizer, feed.inputs[feed.places]
    if tokenizer is None or texts.ndim > 1:
        raise PlanefoldError("Words are points only for single texts that a tokenizer reads.")
    for owner, (text, number) in enumerate(zip(texts, feed.data.row_numbers, strict=True)):
        own = None if tags is None else tags[number - 1]
        ways = [[m.span() for m in way.finditer(text)] for way in (WORD, SPACED)]
        spans = next((way for way in ways if own is None or len(way) == len(own)), None)
        if spans is None:
            assert own is not None
            raise PlanefoldError(
                f"Row {number} has {len(ways[1]):,} words but {len(own):,} tags. Give each "
                "sentence as a list of its words, or with spaces between them, and a tag for each."
            )
        starts, ends = tokenizer.spans(text).T
        for place, (start, end) in enumerate(spans):
            if len(pieces := np.flatnonzero((starts < end) & (ends > start))):
                tag = None if own is None else own[place]
                token = pieces[-1 if last else 0]
                yield WordSpan(owner, token, text[start:end], _marked(text, spans, place), tag)


def _in_sequences(
    feed: Feed, tags: Tags | None, reader: CheckedModel, examples: Any
) -> Iterator[WordSpan]:
    """The steps that are no padding. Tags stand for every place of a row, or for those steps."""
    numbers, texts = feed.data.row_numbers, None if examples is None else list(examples)
    for batch in feed.batches():
        real, tokens = reader.padding.marked(batch).real, sequence_in(batch.inputs)
        assert tokens is not None
        real = np.ones(tokens.shape[:2], bool) if real is None else real
        for owner, marks in zip(batch.positions, real, strict=True):
            number, count = numbers[owner], int(marks.sum())
            own = np.full(count, None) if tags is None else to_numpy(tags[number - 1])
            own = own[marks] if len(own) == len(marks) else own
            if len(own) != count:
                raise PlanefoldError(f"Row {number} has {count:,} steps but {len(own):,} tags.")
            text = "" if texts is None else str(texts[number - 1])
            spans = [match.span() for match in SPACED.finditer(text)]
            for step, tag in enumerate(own):
                name, shown = f"{number}, step {step + 1}", text or None
                if len(spans) == count:
                    name, shown = text[slice(*spans[step])], _marked(text, spans, step)
                if not np.any(tag == NO_TAG):
                    yield WordSpan(owner, step, name, shown, tag)


def _marked(text: str, spans: Sequence[tuple[int, int]], place: int) -> str:
    """A word in brackets, among its neighbours."""
    (start, end), near = spans[place], spans[max(0, place - CONTEXT) : place + CONTEXT + 1]
    before, after = "… " * (place > CONTEXT), " …" * (near[-1] != spans[-1])
    return f"{before}{text[near[0][0] : start]}[{text[start:end]}]{text[end : near[-1][1]]}{after}"
