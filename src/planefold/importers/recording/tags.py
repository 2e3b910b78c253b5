"""Labels that come one for each word or step of a row, told apart from a row's own label."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from planefold.data.frames import is_frame
from planefold.data.options import Columns
from planefold.data.sources import is_table
from planefold.errors import PlanefoldError
from planefold.importers.frameworks import to_numpy
from planefold.importers.recording.batches import Inputs, arrays, take
from planefold.importers.recording.calling import output_caller
from planefold.importers.recording.loaders import in_memory, loaded, peeked, split_labels
from planefold.importers.recording.padding import sequence_in
from planefold.importers.recording.runner import Runner
from planefold.importers.recording.sources import is_loader
from planefold.importers.recording.tables import text_columns
from planefold.importers.source import Source

# For each row of the source, a label for each of its words or steps.
Tags = Sequence[Any]
Split = tuple[Source, Tags | None]


def split_tags(source: Source, runner: Runner, *, by_token: bool) -> Split:
    """The rows without their tags, and the tags, if the data has any.

    Unless the rows are read `by_token` anyway, only a model that answers at each step has them.
    """
    given, label, text = source.given, source.columns.label, source.columns.text
    if is_frame(given) and label in list(given.columns) and _holds_lists(given[label]):
        if text not in list(given.columns):
            raise PlanefoldError(f"{label} holds tags. Name the column of their words with text=.")
        source = replace(source.with_columns(text=None), given=(given[text], given[label]))
    elif is_table(given):
        return _from_table(source.parsed(), runner) if by_token else (source, None)
    elif is_loader(given):
        return _from_loader(source, runner, by_token=by_token)
    elif not isinstance(given, tuple | Mapping):
        return source, None
    inputs, y = split_labels(source.given, label)
    if not isinstance(y, Iterable):
        return source, None
    if arrays(inputs) and all(map(_is_numbers, arrays(inputs))):
        is_tagged = _holds_lists(y) and _are_at_steps(inputs, y, runner, by_token=by_token)
        return (replace(source, given=(inputs,)), list(y)) if is_tagged else (source, None)
    if runner.tokenizer and not is_frame(inputs) and (by_token or _holds_lists(y)):
        texts = [" ".join(map(str, row)) if _holds_lists([row]) else row for row in inputs]
        tags = [row.split() if isinstance(row, str) else row for row in y]
        if _fit(texts, tags) or (_holds_lists(y) and len(set(map(len, tags))) > 1):
            return replace(source, given=(texts,)), tags
    return source, None


def _from_table(source: Source, runner: Runner) -> Split:
    """A cell of tags has one for each word of the text, with spaces between."""
    if source.columns.label is None or not runner.tokenizer:
        return source, None
    text, label = text_columns(source, runner.source)[0], source.table.find(source.columns.label)
    tags = [cell.split() for cell in label.texts()]
    if not _fit(text.texts(), tags):
        return source, None
    sentences = source.read(labelled=False, text=text.name)
    return Source(sentences, Columns(task=source.columns.task)), tags


def _from_loader(source: Source, runner: Runner, *, by_token: bool) -> Split:
    """Batches with tags are held in memory, since their steps are counted before they run."""
    first, loader = peeked(source.given, 1)
    inputs, y = next(loaded(first, source.columns.label), (None, None))
    if y is None or y.ndim < 2 or not _are_at_steps(inputs, y, runner, by_token=by_token):
        return replace(source, given=loader), None
    held, tags = in_memory(loader, source.columns.label)
    return replace(source, given=[(inputs,) for inputs in held]), list(chain(*tags))


def _are_at_steps(inputs: Inputs, y: Any, runner: Runner, *, by_token: bool) -> bool:
    """Whether `y` is neither one-hot, nor several targets, nor the inputs again."""
    if (tokens := sequence_in(inputs)) is None:
        return False
    lengths = {len(row) for row in y}
    if len(lengths) > 1:
        return True
    if (steps := lengths.pop()) != tokens.shape[1] or np.array_equal(y[0], to_numpy(tokens[0])):
        return False
    with runner.at_rest():
        shapes = output_caller(runner, take(inputs, np.arange(len(tokens))[:2])).shapes.values()
    if any(shape[1:] == (steps,) for shape in shapes):
        return by_token
    return by_token or any(len(shape) == 3 and steps in shape[1:] for shape in shapes)


def _fit(texts: Iterable[object], tags: Sequence[Any]) -> bool:
    """Whether most texts of several words have a tag for each. The others are refused later."""
    if not _holds_lists(tags):
        return False
    counts = [(len(str(text).split()), len(row)) for text, row in zip(texts, tags, strict=False)]
    fitting = [words == count for words, count in counts if words > 1]
    return sum(fitting) > len(fitting) / 2


def _is_numbers(x: object) -> bool:
    return x.dtype.kind in "biuf" if isinstance(x, np.ndarray) else hasattr(x, "detach")


def _holds_lists(rows: Iterable[object]) -> bool:
    first = next(iter(rows), None)
    return isinstance(first, list | tuple) or len(getattr(first, "shape", ())) > 0
