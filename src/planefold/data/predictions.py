"""A table with a network's predictions added, as CSV."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple, TextIO

import numpy as np

from planefold.arrays import Array
from planefold.cells.categories import UNSEEN
from planefold.cells.column import Column
from planefold.cells.spelling import folded
from planefold.data.features import default_features, matched_columns, read_features
from planefold.data.formats.read import read_file
from planefold.data.formats.stored import Block
from planefold.data.notes import on_gaps
from planefold.data.table import LABEL_NAMES, Reading, Table, unique_names
from planefold.data.unfit import is_named_as_id
from planefold.errors import PlanefoldError, listed
from planefold.files import PathLike, check_output, whole_file
from planefold.network import Network, nameless
from planefold.progress import remark

# A spreadsheet runs a cell that starts like a formula, unless it is only a number; and where it
# splits at semicolons or tabs, those must be inside quotes.
_FORMULA = re.compile(r"[ \t\r\n]*[-=+@－＝＋＠]|[\t\r]")
_NUMBER = re.compile(r" *[-+][.,]?[0-9][0-9.,]*(?:[eE][-+]?[0-9]+)?%? *")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')

# Further columns for the output. Each gives its text for rows of features, (rows, features).
Extra = Mapping[str, Callable[[Array], Sequence[str]]]


class Predicted(NamedTuple):
    rows: int
    unreadable: int  # Rows that were given an empty prediction.


def predictions_csv(
    network: Network,
    table: PathLike,
    out: PathLike | TextIO,
    *,
    sheet: str | int | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    label: str = "",
    extra: Extra | None = None,
) -> Predicted:
    """Write each row of `table` to a path or a text stream, followed by its prediction.

    Where the outputs are probabilities or logits, a column for each class follows. The `extra`
    columns come last. Gaps and unseen categories are remarked on.
    """
    extra = extra or {}
    reading = Reading(
        sheet, decimal=decimal, encoding=encoding, names=network.features, every_row=True
    )
    with ExitStack() as stack:
        if isinstance(out, str | os.PathLike):
            check_output(out, inputs=[table])
            draft = stack.enter_context(whole_file(out))
            out = stack.enter_context(draft.open("w", encoding="utf-8", newline=""))
        file = read_file(table, reading)
        X, usable = _rows(file.table, network)
        names = [column.name for column in file.table.columns]
        added = unique_names([*names, *_headings(network, label), *extra])[len(names) :]
        out.write(",".join(map(_cell, [*(file.header or names), *added])) + "\n")
        answered = start = 0
        for block in file.blocks():
            lines = _lines(block)
            first, last = np.searchsorted(file.data_rows, [start, start + len(lines)])
            rows = first + np.flatnonzero(usable[first:last])
            sound, answers = _answers(network, X[rows], extra)
            ends = np.full(len(lines), "," * len(added) + "\n", object)
            ends[file.data_rows[rows[sound]] - start] = answers
            lines += ends
            if len(names) > 1:  # In a lone column, a blank line is an empty cell.
                lines[np.isin(start + np.arange(len(lines)), file.blank_lines)] = "\n"
            out.write("".join(lines))
            answered, start = answered + len(answers), start + len(lines)
        return Predicted(len(X), len(X) - answered)


def _rows(table: Table, network: Network) -> tuple[Array, Array]:
    """The table as the network's features, and a mask of the rows that it can answer."""
    schema, X, notes = read_features(_inputs(table, network.features), network.schema, len(table))
    gaps = np.isnan(X)
    usable = ~(np.all(gaps, axis=1) if network.fill is not None else np.any(gaps, axis=1))
    if gaps[usable].any():
        notes += [*on_gaps(network.features, X[usable]), "Each gap took its column's fill value."]
    if any(
        feature.categories and (x == UNSEEN).any() for feature, x in zip(schema, X.T, strict=True)
    ):
        notes.append(
            "A category that training never saw gets its column's average effect or, in an "
            "imported model, whatever its own encoder gives it."
        )
    for note in notes:
        remark(note)
    return X, usable


def _inputs(table: Table, names: tuple[str, ...]) -> list[Column]:
    """The columns that the network takes: by name or, if it has no names, by position."""
    if not nameless(names) or any(map(table.named, names)) or not table.headed:
        return matched_columns(table, names)
    # A label is never an input, but beside x, y is a coordinate.
    labels = set(LABEL_NAMES) - ({"y"} if table.named("x") else set())
    columns = [column for column in table.columns if folded(column.name) not in labels]
    numeric = [column for column in columns if column.numeric]
    usable, _ = default_features(numeric, constants=True)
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


def _cell(value: object) -> str:
    text = str(value)
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _lines(block: Block) -> Array:
    """Rows as lines of CSV."""
    columns = []
    for cells in block:
        # Columns of bare numbers need no escaping, and looking at each cell would be slow.
        rest = (
            ("\0" + "\0".join(cells)).replace("\0-", "").encode().translate(None, b"\0.0123456789")
        )
        columns.append(list(map(_cell, cells)) if rest else cells)
    return np.array(list(map(",".join, zip(*columns, strict=True))), object)


def _headings(network: Network, label: str) -> list[str]:
    name = f"predicted {label}" if label else "prediction"
    if network.gives_probabilities:
        return [name, *(f"P({each})" for each in network.classes)]
    outputs = 1 if network.classes else network.layers[-1].width
    return [name] if outputs == 1 else [f"{name} {i + 1}" for i in range(outputs)]


def _answers(network: Network, X: Array, extra: Extra) -> tuple[Array, list[str]]:
    """A mask of the rows that have an answer, and the end of each one's line."""
    with np.errstate(all="ignore"):  # A value near 1e308 overflows, and gets no answer.
        outputs, scores = network(X), network.scores(X)
    sound = np.all(np.isfinite(np.c_[outputs, scores]), axis=1)
    outputs, scores = outputs[sound], scores[sound]
    if not network.classes:
        form, columns = ",%r" * outputs.shape[1], outputs.T.tolist()
    else:
        names = np.array([_cell(each) for each in network.classes], object)
        form, columns = ",%s", [names[scores.argmax(axis=1)]]
        if network.gives_probabilities:
            if (last := network.layers[-1]).activation == "identity":  # Logits.
                squash = "sigmoid" if last.width == 1 else "softmax"
                outputs = replace(last, activation=squash).activate(outputs)
            shares = np.c_[1 - outputs, outputs] if outputs.shape[1] == 1 else outputs
            form, columns = form + ",%.7g" * shares.shape[1], columns + shares.T.tolist()
    if sound.any():
        form += ",%s" * len(extra)
        columns += [list(map(_cell, texts(X[sound]))) for texts in extra.values()]
    return sound, list(map((form + "\n").__mod__, zip(*columns, strict=True)))
