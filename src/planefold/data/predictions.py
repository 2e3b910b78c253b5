"""A table with a network's predictions added, as CSV."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, TextIO

import numpy as np

from planefold.arrays import Array
from planefold.data.features import (
    Feature,
    default_features,
    feature_matrix,
    is_named_as_id,
    matched_features,
)
from planefold.data.spelling import folded
from planefold.data.store import Store, open_store, quoted
from planefold.data.table import LABEL_NAMES, Table, unique_names
from planefold.errors import PlanefoldError, listed
from planefold.files import PathLike, check_output, whole_file
from planefold.network import Network, nameless
from planefold.progress import remark

# Both Python and SQL read these. A spreadsheet runs a cell that starts like a formula, unless it
# is only a number; and where it splits at semicolons or tabs, those must be inside quotes.
_FORMULA = "^(?:[ \t\r\n]*[-=+@－＝＋＠]|[\t\r])"
_NUMBER = " *[-+][.,]?[0-9][0-9.,]*(?:[eE][-+]?[0-9]+)?%? *"
_NEEDS_QUOTES = '[",;\t\r\n]'


class Predicted(NamedTuple):
    rows: int
    unreadable: int  # Rows that were given an empty prediction.


def predictions_csv(
    network: Network,
    table: PathLike,
    out: PathLike | TextIO,
    *,
    sheet: str | int | None = None,
    label: str = "",
) -> Predicted:
    """Write each row of `table` to a path or a text stream, followed by its prediction.

    Where the outputs are probabilities or logits, a column for each class comes last.
    """
    if isinstance(out, str | os.PathLike):
        check_output(out, inputs=[table])
        with whole_file(out) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
            return predictions_csv(network, table, stream, sheet=sheet, label=label)
    with open_store(table, sheet) as store:
        X = feature_matrix(store.table, _inputs(store.table, network.features))
        names = [column.name for column in store.table.columns]
        added = unique_names([*names, *_headings(network, label)])[len(names) :]
        out.write(",".join(map(_cell, [*(store.header or names), *added])) + "\n")
        answered = 0
        for start, lines in _lines(store):
            first, last = np.searchsorted(store.data_rows, [start, start + len(lines)])
            rows, answers = _answers(network, X[first:last])
            ends = np.full(len(lines), "," * len(added) + "\n", object)
            ends[store.data_rows[first:last][rows] - start] = answers
            out.write("".join(lines + ends))
            answered += len(rows)
        return Predicted(len(X), len(X) - answered)


def _inputs(table: Table, names: tuple[str, ...]) -> list[Feature]:
    """The columns that the network takes: by name or, if it has no names, by position."""
    if not nameless(names) or any(map(table.named, names)) or not table.headed:
        return matched_features(table, names)
    # A label is never an input, but beside x, y is a coordinate.
    labels = set(LABEL_NAMES) - ({"y"} if table.named("x") else set())
    columns = [column for column in table.columns if folded(column.name) not in labels]
    usable, _ = default_features(columns, constants=True)
    # A column that counts up looks like row numbers, but may be an input all the same.
    numeric = [Feature(column) for column in columns if column.numeric]
    if len(usable) < len(names) and not any(is_named_as_id(f.column) for f in numeric):
        usable = numeric
    found = listed((feature.name for feature in usable), 30)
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
    if re.search(_FORMULA, text) and not re.fullmatch(_NUMBER, text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if re.search(_NEEDS_QUOTES, text) else text


def _cell_sql(text: str) -> str:
    """`_cell` in SQL, which is quick enough for a million rows."""
    formula = f"regexp_matches({text}, {quoted(_FORMULA)})"
    formula += f" AND NOT regexp_full_match({text}, {quoted(_NUMBER)})"
    safe = f"CASE WHEN {formula} THEN '''' || {text} ELSE {text} END"
    return (
        f"CASE WHEN regexp_matches({text}, {quoted(_NEEDS_QUOTES)}) "
        f"""THEN '"' || replace({safe}, '"', '""') || '"' ELSE {safe} END"""
    )


def _lines(store: Store) -> Iterator[tuple[int, Array]]:
    """The stored rows as lines of CSV, in blocks, each with the place of its first."""
    width, end = len(store.types), store.data_rows[-1] + 1
    cells = ", ".join(_cell_sql(store.text(j)) for j in range(width))
    step = max(1, 2_500_000 // (width + 5))
    for start in range(0, end, step):
        rows = f"rowid >= {start} AND rowid < {min(end, start + step)}"
        query = f"SELECT concat_ws(',', {cells}) AS line FROM cells WHERE {rows}"
        yield start, store.database.execute(query).fetchnumpy()["line"]


def _headings(network: Network, label: str) -> list[str]:
    name = f"predicted {label}" if label else "prediction"
    if network.gives_probabilities:
        return [name, *(f"P({each})" for each in network.classes)]
    outputs = 1 if network.classes else network.layers[-1].width
    return [name] if outputs == 1 else [f"{name} {i + 1}" for i in range(outputs)]


def _answers(network: Network, X: Array) -> tuple[Array, list[str]]:
    """The rows that have an answer, and the end of each one's line."""
    rows = np.flatnonzero(np.isfinite(X).all(axis=1))
    with np.errstate(all="ignore"):  # A value near 1e308 overflows, and gets no answer.
        outputs, scores = network(X[rows]), network.scores(X[rows])
    sound = np.isfinite(outputs).all(axis=1) & np.isfinite(scores).all(axis=1)
    rows, outputs, scores = rows[sound], outputs[sound], scores[sound]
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
    return rows, list(map((form + "\n").__mod__, zip(*columns, strict=True)))
