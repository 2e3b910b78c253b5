"""A table as a recorded model's inputs: its sentences, its images, or its numbers."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from planefold.arrays import Array, sample
from planefold.cells.column import Column
from planefold.data.dataset import Dataset
from planefold.data.images import SUFFIXES
from planefold.data.selection import without_rows
from planefold.errors import PlanefoldError, listed
from planefold.importers.options import ModelOptions
from planefold.importers.recording.feeds import Feed, Numbers, Sentences
from planefold.importers.recording.images import Images
from planefold.importers.recording.runner import Runner
from planefold.importers.recording.shapes import TRIED_ROWS, as_taken, takes
from planefold.importers.scaling import scaling_of
from planefold.importers.source import Source, order_note, without_gaps

# A column names images if most of this many of its cells do.
TRIED_CELLS = 20


def table_feed(source: Source, runner: Runner, options: ModelOptions) -> tuple[Feed, list[str]]:
    """The feed of a parsed table, and notes on which of its columns are read."""
    if isinstance(source.given, Dataset) and source.given.examples is not None:
        data = source.read()
        if data.examples is not None and not data.features:
            return Sentences(data, data.examples, np.arange(len(data)), runner), []
    is_text = source.columns.text is not None or bool(runner.tokenizer)
    found = image_column(source) if source.columns.text is None else None
    if found and (runner.processor or not (is_text or _takes_numbers(source, runner))):
        return _images(source, *found, runner, options)
    if is_text:
        data, texts, note = read_texts(source, runner.source)
        return Sentences(data, texts, data.row_numbers - 1, runner), [note]
    return _numbers(source, runner, options)


def read_texts(source: Source, model: str) -> tuple[Dataset, Array, str]:
    """The rows, every row's sentence or pair of sentences, and a note that names their columns."""
    columns = text_columns(source, model)
    advice = "\nName another, or a pair, with text= (--text)." * (source.columns.text is None)
    names = [column.name for column in columns]
    cells = np.stack([column.texts() for column in columns], axis=1)
    note = f"The model read the text in {' and '.join(map(repr, names))}.{advice}"
    return source.read(text=tuple(names)), cells if len(names) > 1 else cells[:, 0], note


def text_columns(source: Source, model: str) -> list[Column]:
    """The column or the pair that `text=` names, or else the likeliest one."""
    if len(columns := source.table.find_all(source.columns.text)) > 2:
        raise PlanefoldError(f"text= takes one column or a pair, not {len(columns)}.")
    label = source.names(source.columns.label)
    texts = columns or [c for c in source.table.columns if not c.numeric and c.name not in label]
    if not texts:
        raise PlanefoldError(f"The {model} reads text, but the table has none.")
    # A review has many more letters than an id or a class.
    return columns or [max(texts, key=lambda text: sum(len(str(c)) for c in text.levels.cells))]


def image_column(source: Source) -> tuple[Column, Path] | None:
    """A column of image files, if the table has one, and the folder that their paths start from."""
    table, chosen = source.table, source.columns.features
    for column in table.columns if chosen is None else table.find_all(chosen)[:1]:
        if not len(column.words) and not column.units:  # 001.png may pass for an amount.
            continue
        cells = [column.cell(row) for row in sample(column.rows, TRIED_CELLS)]
        if np.mean([cell.lower().endswith(SUFFIXES) for cell in cells]) > 0.5:
            for folder in _folders(table.folder or Path()):
                if np.mean([os.path.isfile(_path(folder, cell)) for cell in cells]) > 0.5:
                    return column, folder
    return None


def _folders(own: Path) -> Iterator[Path]:
    """Where a table's paths may start: beside it, here, or in a folder beside it."""
    yield from (own, Path())
    yield from sorted(path for path in own.iterdir() if path.is_dir())


def _path(folder: Path, cell: str) -> Path:
    return folder / os.path.expanduser(cell.replace("\\", "/"))


def _takes_numbers(source: Source, runner: Runner) -> bool:
    """Whether the model runs on a table's numbers, so that its paths are only the rows' names."""
    with suppress(PlanefoldError):  # It may have no features at all.
        counts = {len(names) for names in source.choices(source.read())}
        return any(takes(runner, np.zeros((2, count), np.float32)) for count in counts)
    return False


def _images(
    source: Source, column: Column, folder: Path, runner: Runner, options: ModelOptions
) -> tuple[Feed, list[str]]:
    paths = np.array([_path(folder, cell) for cell in column.texts()], object)
    data = replace(source.read(text=column.name, features=None), examples=None)
    is_lost = np.array([not os.path.isfile(path) for path in paths[data.row_numbers - 1]])
    data = without_rows(data, {f"there is no such file as {column.name} names": is_lost})
    if data.row_names is None:  # Without the folders that they share, which may be private.
        used = [os.path.abspath(path) for path in paths[data.row_numbers - 1]]
        top = os.path.commonpath([os.path.dirname(path) for path in used])
        names = [Path(path).relative_to(top).as_posix() for path in used]
        data = replace(data, row_names=np.array(names, object))
    note = f"The model read the images in {column.name!r}."
    return Images.of(data, paths, runner, options), [note]


def _numbers(source: Source, runner: Runner, options: ModelOptions) -> tuple[Feed, list[str]]:
    """The columns that the model runs on, in the shape that it takes."""
    data, is_chosen = source.read(), source.columns.features is not None
    words = [feature.name for feature in data.schema if feature.categories]
    if words and (is_chosen or len(words) == len(data.features)):
        raise PlanefoldError(
            f"The {runner.source} takes numbers, but {listed(words)} hold words. Encode them "
            "as the model expects, or name a column of sentences with text= (--text)."
        )
    scaling, ways = scaling_of(options.preprocess), [list(data.features)]
    if not is_chosen:
        ways = source.choices(data)
    for names in ways:
        rows = data if names == list(data.features) else source.read(features=names)
        some = np.nan_to_num(rows.X[sample(len(rows), TRIED_ROWS)])
        with suppress(PlanefoldError, ValueError):  # A scaler refuses another count of columns.
            if taken := as_taken(runner, some, scaling):
                data, scaling = rows, taken
                break
    else:  # The recording says why the model refuses them.
        data = source.read(features=ways[0]) if words else data
    data = without_gaps(data, np.isnan(data.X))
    notes = [] if is_chosen or not (note := order_note(data)) else [note]
    return Numbers(data, data.X, np.arange(len(data)), scaling), notes
