"""A table with a model's predictions added, as CSV."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TextIO

import numpy as np

from planefold.arrays import Array
from planefold.cells.categories import UNSEEN, Label
from planefold.cells.column import Column
from planefold.data.features import matched_columns, read_features
from planefold.data.formats.read import read_file
from planefold.data.formats.stored import Request, TableFile
from planefold.data.labels import named_labels
from planefold.data.notes import on_gaps
from planefold.data.options import Reading
from planefold.data.table import RawTable, unique_names
from planefold.data.unfit import is_named_as_id, unfit
from planefold.data.writing import csv_cell, text_output, value_lines
from planefold.errors import PlanefoldError, listed
from planefold.files import PathLike
from planefold.network import Network, nameless
from planefold.network.features import categorical_mask
from planefold.progress import remark

# Rows go through a network in batches that hold about this many values in its widest layer.
_BATCH_VALUES = 500_000


class Predictions(NamedTuple):
    """The positions of a table's rows that have an answer, in order, and the columns to add."""

    rows: Array
    columns: Mapping[str, Array]


def rows_to_predict(path: PathLike, reading: Reading, names: Sequence[str] = ()) -> TableFile:
    """A file with every row under its header, where `names` are expected."""
    return read_file(path, Request(**reading.given(), names=tuple(names), every_row=True))


def write_predictions(file: TableFile, added: Predictions, out: PathLike | TextIO) -> None:
    """Write each of the file's rows in its place, followed by its prediction if it has one."""
    names = [column.name for column in file.table.columns]
    headings = unique_names([*names, *added.columns])[len(names) :]
    places, start = file.data_rows[added.rows], 0
    end = np.flatnonzero(file.sizes).max() + 1  # Blank lines at the foot are no rows.
    with text_output(out) as stream:
        stream.write(",".join(map(csv_cell, [*(file.header or names), *headings])) + "\n")
        for batch in file.lines():
            lines = batch[: max(0, end - start)]
            own = slice(*np.searchsorted(places, [start, start + len(lines)]))
            ends = np.full(len(lines), "," * (len(headings) - 1), object)
            ends[places[own] - start] = value_lines([c[own] for c in added.columns.values()])
            lines = list(map("%s,%s\n".__mod__, zip(lines, ends, strict=True)))
            if len(names) > 1:  # In a lone column, a blank line is an empty cell.
                for blank in np.flatnonzero(file.sizes[start : start + len(lines)] == 0):
                    lines[blank] = "\n"
            stream.write("".join(lines))
            start += len(batch)


def answer_columns(
    label: str, classes: Sequence[Label], answers: Array, probabilities: Array | None
) -> dict[str, Array]:
    """The columns to add, by name. `answers` are positions in `classes`, or (rows, outputs)."""
    name = f"predicted {label}" if label else "prediction"
    if not classes:
        several = answers.shape[1] > 1
        return {f"{name} {i}" if several else name: x for i, x in enumerate(answers.T, 1)}
    columns = {name: np.array(classes, object)[answers]}
    if probabilities is not None:
        shares = probabilities.astype(np.float32).T
        columns |= {f"P({each})": x for each, x in zip(classes, shares, strict=True)}
    return columns


def network_predictions(
    network: Network,
    table: RawTable,
    *,
    label: str = "",
    why: Callable[[Array], Sequence[str]] | None = None,
) -> Predictions:
    """A dense network's answers. Gaps and unseen categories are remarked on.

    `why` gives a further column's text for rows of features, (rows, features).
    """
    X, usable = _rows(table, network)
    rows, step = np.flatnonzero(usable), 1 + _BATCH_VALUES // max(network.sizes)
    batches = np.split(rows, range(step, len(rows), step))
    with np.errstate(all="ignore"):  # A value near 1e308 overflows, and gets no answer.
        outputs = np.concatenate([network(X[batch]) for batch in batches])
        scores = np.concatenate([network.scores(X[batch]) for batch in batches])
    sound = np.isfinite(outputs).all(axis=1) & np.isfinite(scores).all(axis=1)
    rows, outputs, scores = rows[sound], outputs[sound], scores[sound]
    answers = scores.argmax(axis=1) if network.classes else outputs
    shares = network_probabilities(network, outputs) if network.gives_probabilities else None
    columns = answer_columns(label, network.classes, answers, shares)
    if why:
        batches = np.split(rows, range(step, len(rows), step))
        columns["why"] = np.array([text for batch in batches for text in why(X[batch])], object)
    return Predictions(rows, columns)


def network_probabilities(network: Network, outputs: Array) -> Array:
    """Each class's probability, (rows, classes), from outputs that may be logits."""
    if (last := network.layers[-1]).activation == "identity":
        squash = "sigmoid" if last.width == 1 else "softmax"
        outputs = replace(last, activation=squash).activate(outputs)
    return np.c_[1 - outputs, outputs] if outputs.shape[1] == 1 else outputs


def _rows(table: RawTable, network: Network) -> tuple[Array, Array]:
    """The table as the network's features, and a mask of the rows that it can answer."""
    schema, X, notes = read_features(_inputs(table, network.features), network.schema, len(table))
    gaps = np.isnan(X)
    usable = ~(np.all(gaps, axis=1) if network.fill is not None else np.any(gaps, axis=1))
    if gaps[usable].any():
        notes += [*on_gaps(network.features, X[usable]), "Each gap took its column's fill value."]
    if (X[:, categorical_mask(schema)] == UNSEEN).any():
        notes.append(
            "A category that training never saw gets its column's average effect or, in an "
            "imported model, whatever its own encoder gives it."
        )
    for note in notes:
        remark(note)
    return X, usable


def _inputs(table: RawTable, names: tuple[str, ...]) -> list[Column]:
    """The columns that the network takes: by name or, if it has no names, by position."""
    if not nameless(names) or any(map(table.named, names)) or not table.headed:
        return matched_columns(table, names)
    labels = named_labels(table)
    numeric = [column for column in table.columns if column.numeric and column not in labels]
    usable = [column for column in numeric if not unfit(column, constants=True)]
    # A column that counts up looks like row numbers, but may be an input all the same.
    if len(usable) < len(names) and not any(map(is_named_as_id, numeric)):
        usable = numeric
    found = listed((column.name for column in usable), 30)
    if len(usable) != len(names):
        raise PlanefoldError(
            f"The model takes {len(names)} inputs and does not name them, but the usable numeric "
            f"columns of {table.name} are: {found or 'none'}. Keep only its inputs, in order, or "
            f"name them {listed(names)}."
        )
    remark(f"The model does not name its inputs, so they are taken as: {found}.")
    return usable
