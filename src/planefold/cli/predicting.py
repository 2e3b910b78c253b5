"""What `predict` does with a dense network, and with a model that has to be run."""

from dataclasses import replace
from pathlib import Path
from typing import TextIO

import numpy as np

from planefold.analysis.rows import probabilities
from planefold.arrays import Array
from planefold.cli.source import CommandSource, is_run
from planefold.data.images import is_folder
from planefold.data.labels import named_labels
from planefold.data.options import Columns, Reading
from planefold.data.predictions import (
    Predictions,
    answer_columns,
    network_predictions,
    rows_to_predict,
    write_predictions,
)
from planefold.data.table import RawTable
from planefold.data.writing import write_csv
from planefold.errors import PlanefoldError
from planefold.progress import remark
from planefold.run.run import Run


def predict(
    model: CommandSource, path: str, reading: Reading, out: Path | TextIO, *, why: bool
) -> None:
    """Write the rows of a table, or the names in a folder of images, with their predictions."""
    if is_folder(path):
        run = model.imported(path)
        known = {name: values for name, values in run.table().items() if name in ("name", "label")}
        for note in run.data.left_out if run.data else ():
            remark(note)
        write_csv(known | _answers(run, why=why), out)
        return
    dense = _dense(model)
    expected = dense.network.features if dense else Columns(**model.given(Columns)).mentioned
    file = rows_to_predict(path, reading, expected)
    if dense:
        added = _from_network(dense, model, file.table, why=why)
    else:
        run = _unlabelled(model, file.table)
        added = Predictions(run.table()["row"] - 1, _answers(run, why=why))
    write_predictions(file, added, out)
    if lacking := len(file.table) - len(added.rows):
        remark(f"{lacking:,} of {len(file.table):,} rows lack an input, so have no prediction.")


def _dense(model: CommandSource) -> Run | None:
    """The model without data, which only a dense network can be."""
    if is_run(model.origin):
        if not (run := model.run()).is_dense:
            raise PlanefoldError(
                f"{model.origin} holds what a model did, but not the model. Give the model itself."
            )
        return run
    if model.given(Columns).keys() - {"features", "task"}:
        return None  # The other options are about a table's columns.
    try:
        run = model.run()
    except PlanefoldError:
        return None  # Unless data was all that it lacked, it fails again with the table.
    for assumption in run.notes[:-1]:  # The last only says where a model with no data is drawn.
        remark(assumption)
    return run


def _from_network(run: Run, model: CommandSource, table: RawTable, *, why: bool) -> Predictions:
    written = None
    if why:
        from planefold.report.reasons import reasons

        # A model file holds no rows, so the table's own stand for the average.
        written = reasons(run if run.data else _unlabelled(model, table))
    label = run.data.label if run.data else ""
    return network_predictions(run.network, table, label=label, why=written)


def _unlabelled(model: CommandSource, table: RawTable) -> Run:
    """The model on every row that it can take. A label is no input, and may well be blank."""
    options = dict(model.options)
    labels = table.find_all(options.pop("label", None)) or named_labels(table)
    inputs = table.find_all(options.get("features")) + table.find_all(options.get("text"))
    unused = [*table.find_all(options.get("drop")), *(c for c in labels if c not in inputs)]
    options |= {"label": False, "drop": [column.name for column in unused]}
    return replace(model, options=options).imported(table)


def _answers(run: Run, *, why: bool) -> dict[str, Array]:
    """The columns to add for a run's rows. What was assumed in running the model is remarked on."""
    from planefold.importers.assembly import UNLABELLED_NOTE

    assert run.data
    notes = [note for note in run.notes if note is not UNLABELLED_NOTE]
    if not run.answers:
        raise PlanefoldError(" ".join(["The model's outputs are no predictions.", *notes]))
    for note in notes:
        remark(note)
    answers = run.decisions if run.classes else run.scores
    columns = answer_columns("", run.classes, answers, probabilities(run))
    if why:
        from planefold.report.reasons import reasons

        columns["why"] = np.array(reasons(run)(run.data.X), object)
    return columns
