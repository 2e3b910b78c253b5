"""The rows that a page holds, as a table in which the reader finds, chooses and downloads them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from planefold.arrays import Numeric, sample
from planefold.geometry.planes import by_influence
from planefold.scene import Table, TableColumn, take
from planefold.views.context import ViewContext
from planefold.views.naming import class_names
from planefold.views.parts.rows import examples
from planefold.views.parts.rows.cells import OTHER

# More features than this would swell a page, so those that matter most stand for the rest.
LISTED_FEATURES = 40


def listing(
    context: ViewContext, title: Numeric, more: Sequence[TableColumn], **options: Any
) -> Table:
    """The rows shown, to choose one from: each one's number, name, text and label, then `more`."""
    data, state = context.data, context.state
    columns = [TableColumn("row", state.numbers)]
    if data.row_names is not None:
        columns.append(TableColumn("name", list(map(str, data.row_names[context.shown]))))
    if texts := examples.texts(context):
        columns.append(TableColumn("text", texts))
    if data.target:
        columns.append(answer_column(context, data.label, context.y))
    for column in more:
        is_taken = any(column.name == other.name for other in columns)
        columns.append(replace(column, name=f"{column.name} (2)") if is_taken else column)
    options |= {"control": state.row, "keys": state.numbers, "then": context.following(state.place)}
    return Table(title, columns, pictures=examples.pictures(context), **options)


def excerpt(table: Table, places: Numeric) -> Table:
    """A few of a table's rows, where −1 is none. A page stores their cells once for both."""
    columns = [replace(column, values=take(column.values, places)) for column in table.columns]
    pictures = table.pictures and (table.pictures[0], take(table.pictures[1], places))
    return replace(
        table, columns=columns, listed=places >= 0, keys=columns[0].values, pictures=pictures
    )


def row_table(context: ViewContext, title: Numeric = "The rows", *, wide: bool = True) -> Table:
    """The selected rows of a linked context, with scored mistakes first, the surest on top."""
    data, context = context.data, context.whole
    rows, columns = context.shown, _answer_columns(context)
    if context.run.held_out is not None:
        columns.append(TableColumn("test row", context.run.held_out[rows], labels=["no", "yes"]))
    held = f"This page holds {len(rows):,} of the {len(data):,} rows." * (len(rows) < len(data))
    few = f" The columns are many, so X can become only {len(context.stored):,} of them."
    return listing(
        context,
        title,
        columns + feature_columns(context),
        note=held + few * (len(context.stored) < len(rows)),
        listed=context.state.selected,
        rank=_rank(context),
        lines=6 if examples.pictures(context) else 8 if wide else 11,
        found=context.state.found,
        download="rows",
        missing=held or "This page holds every row that was used.",
        wide=wide,
    )


def answer_column(context: ViewContext, name: str, answers: Numeric) -> TableColumn:
    """Classes with their colours, or values."""
    if not context.classes:
        return TableColumn(name, answers)
    labels = list(map(str, context.classes))
    return TableColumn(name, answers, labels=labels, are_classes=True)


def feature_columns(context: ViewContext) -> list[TableColumn]:
    """The features that matter most, in that order. Pixels are shown as pictures instead."""
    run, data, columns = context.run, context.data, []
    order = np.arange(0 if examples.images(run) else len(data.features))
    if len(order) and run.is_dense and run.answers:
        order = by_influence(run.network, data.X[sample(len(data), 500)])
    for place in order[:LISTED_FEATURES]:
        feature, values = data.schema[place], data.X[context.shown, place]
        labels = [*map(str, feature.categories), OTHER] if feature.categories else []
        values = values % len(labels) if labels else values
        columns.append(TableColumn(feature.name, values, labels=labels))
    return columns


def _answer_columns(context: ViewContext) -> list[TableColumn]:
    rows, answers = context.shown, context.state.answers
    if not answers:
        return []
    name, decisions = "probe's answer" if answers.layer else "prediction", context.state.decisions
    if not context.classes:
        decimals = int(np.clip(np.ceil(2.5 - np.log10(np.ptp(context.value_range))), 0, 12))
        named = {name: decisions} | (
            {"error": decisions - context.y} if context.data.target else {}
        )
        return [TableColumn(key, each, decimals=decimals) for key, each in named.items()]
    columns = [answer_column(context, name, decisions)]
    if not answers.graded:
        return columns
    if len(context.classes) > 2:
        name, values = "confidence" if answers.are_logits else "score", answers.confidence[rows]
    elif answers.are_logits:
        name = f"chance of {class_names(context.run)[1]}"
        values = np.exp(-np.logaddexp(0, -answers.leads[rows]))
    else:
        name, values = f"score for {class_names(context.run)[1]}", answers.leads[rows]
    return [*columns, TableColumn(name, values, percent=answers.are_logits)]


def _rank(context: ViewContext) -> Numeric:
    """Scored mistakes, then the other scored rows, then the rest; in each, the strongest first."""
    rows, state, answers = context.shown, context.state, context.state.answers
    if not answers or not answers.scored.any():
        return 0
    order: Numeric = np.argsort(np.argsort(-answers.strength[rows], kind="stable")) / len(rows)
    if state.threshold:
        order = 1 / (1 + np.abs(answers.leads[rows] - state.cut))
    return order - 2.0 * answers.scored[rows] * (1 + 1.0 * state.wrong)
