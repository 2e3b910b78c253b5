"""The rows that a page holds, as a table in which the reader finds, chooses and downloads them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.geometry.planes import by_influence
from planefold.geometry.statistics import sample
from planefold.run.run import Run
from planefold.scene import Table, TableColumn, take
from planefold.scene.theme import class_colour
from planefold.views.context import ViewContext
from planefold.views.naming import class_names
from planefold.views.parts.rows.cells import OTHER
from planefold.views.parts.rows.examples import Examples, pictured_rows
from planefold.views.state import places_among

# More features than this would swell a page, so those that matter most stand for the rest.
LISTED_FEATURES = 40


def row_table(context: ViewContext, title: Numeric = "The rows", *, wide: bool = True) -> Table:
    """The selected rows of a linked context, with scored mistakes first, the surest on top."""
    assert context.held is not None
    data, context = context.data, replace(context, shown=np.sort(context.held))
    rows, columns = context.shown, _answer_columns(context)
    if context.run.held_out is not None:
        columns.append(TableColumn("test row", context.run.held_out[rows], labels=["no", "yes"]))
    held = f"This page holds {len(rows):,} of the {len(data):,} rows." * (len(rows) < len(data))
    few = f" The columns are many, so X can become only {len(context.stored):,} of them."
    table = whole_rows(context, title, columns)
    return replace(
        table,
        note=held + few * (len(context.stored) < len(rows)),
        rank=_rank(context),
        lines=6 if table.pictures else 8 if wide else 11,
        download="rows",
        missing=held or "This page holds every row that was used.",
        wide=wide,
    )


def whole_rows(context: ViewContext, title: Numeric, more: Sequence[TableColumn]) -> Table:
    """Those of the rows shown that are selected, with `more` columns before their features."""
    state = context.state
    return Table(
        title,
        _whole_columns(context, more),
        listed=state.selected,
        control=state.row,
        keys=state.numbers,
        then=context.following(state.place),
        pictures=Examples.of(context).pictures,
    )


def _whole_columns(
    context: ViewContext, more: Sequence[TableColumn], slots: Numeric | None = None
) -> list[TableColumn]:
    """What names the rows shown, or those at `slots` among them; then `more`, and the features."""

    def taken(column: TableColumn) -> TableColumn:
        if slots is None:
            return column
        colours = None if column.colours is None else take(column.colours, slots)
        return replace(column, values=take(column.values, slots), colours=colours)

    features = [_feature_column(context, i) for i in _listed_features(context.run)]
    columns = dict[str, TableColumn]()
    for column in (*map(taken, naming_columns(context)), *more, *map(taken, features)):
        name = f"{column.name} (2)" if column.name in columns else column.name
        columns[name] = replace(column, name=name)
    return list(columns.values())


def rows_among(
    context: ViewContext, places: Numeric, title: Numeric, more: Sequence[TableColumn] = ()
) -> Table:
    """A few of a linked context's rows, by their `places` among those shown, where −1 is none.

    It uses the texts that `row_table` does, so that a page stores them once.
    """
    assert context.held is not None
    held = replace(context, shown=np.sort(context.held))
    slots, pictures = (
        take(places_among(context.shown, held.shown), places),
        Examples.of(held).pictures,
    )
    columns = _whole_columns(held, more, slots)
    return Table(
        title,
        columns,
        listed=places >= 0,
        control=context.state.row,
        keys=columns[0].values,
        then=held.following(held.state.place),
        pictures=pictures and (pictures[0], take(pictures[1], slots)),
    )


def naming_columns(context: ViewContext) -> list[TableColumn]:
    """The number, name, text and label of each row shown, where it has them."""
    data, rows, examples = context.data, context.shown, Examples.of(context)
    columns = [TableColumn("row", data.row_numbers[rows])]
    if data.row_names is not None:
        columns.append(TableColumn("name", examples.names))
    if examples.has_text:
        columns.append(TableColumn("text", examples.texts))
    if data.target:
        columns.append(answer_column(context, data.label, context.y))
    return columns


def answer_column(context: ViewContext, name: str, answers: Numeric) -> TableColumn:
    """Classes with their colours, or values."""
    if not context.classes:
        return TableColumn(name, answers)
    labels = list(map(str, context.classes))
    return TableColumn(name, answers, labels=labels, colours=class_colour(answers))


def _listed_features(run: Run) -> Array:
    """The positions of the features that a table lists. Pixels are shown as pictures instead."""
    assert run.data
    data, order = run.data, np.arange(len(run.data.features))
    if pictured_rows(run) is not None:
        return order[:0]
    if run.is_dense and run.answers:
        order = by_influence(run.network, data.X[sample(len(data), 500)])
    return order[:LISTED_FEATURES]


def _answer_columns(context: ViewContext) -> list[TableColumn]:
    rows, answers = context.shown, context.state.answers
    if not answers:
        return []
    name, decisions = "probe's answer" if answers.layer else "prediction", context.state.decisions
    if not context.classes:
        spread = np.ptp(context.value_range)
        decimals = int(np.clip(np.ceil(2.5 - np.log10(spread)), 0, 12))
        errors = {"error": decisions - context.y} if context.data.target else {}
        named = {name: decisions} | errors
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


def _feature_column(context: ViewContext, place: int) -> TableColumn:
    feature, values = context.data.schema[place], context.data.X[context.shown, place]
    if not feature.categories:
        return TableColumn(feature.name, values)
    labels = [*map(str, feature.categories), OTHER]
    return TableColumn(feature.name, values % len(labels), labels=labels)


def _rank(context: ViewContext) -> Numeric:
    """Scored mistakes, then the other scored rows, then the rest; in each, the strongest first."""
    rows, state = context.shown, context.state
    if not state.answers or not state.answers.scored.any():
        return 0
    scored, strength = state.answers.scored[rows], state.answers.strength[rows]
    order: Numeric = np.argsort(np.argsort(-strength, kind="stable")) / len(rows)
    if state.threshold:
        order = 1 / (1 + np.abs(state.answers.leads[rows] - state.cut))
    return order - 2.0 * scored * (1 + 1.0 * state.wrong)
