"""The smallest change found that gives X another answer: as a sentence, and as an arrow."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from planefold.analysis.column_groups import ColumnGroup, group_values
from planefold.analysis.counterfactuals import STEPS, Search, away_from, differs, reaching
from planefold.analysis.importance import DenseImportance
from planefold.analysis.limits import Limit
from planefold.arrays import Array, Numeric, sample
from planefold.geometry.statistics import standardiser
from planefold.scene import (
    Part,
    Points,
    Slider,
    control,
    deferred,
    join,
    keyed,
    number,
    take,
)
from planefold.scene.controls import Widget
from planefold.scene.panel import ticks
from planefold.scene.shapes import arrows
from planefold.scene.theme import ACCENT, PAPER
from planefold.views.dense_context import DenseContext
from planefold.views.naming import answer_text
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.rows.cells import decimals, exact_decimals, group_cells

# To keep up with X, a heavy network is searched only along the columns that matter most.
SEARCH_WORK, FEWEST_COLUMNS = 100_000, 6
# New values come from a sample of this many cells.
SOURCE_CELLS = 200_000


class Change(NamedTuple):
    """The changed row, (features,), whether there is one, and what the reader is told and set."""

    row: Numeric
    is_found: Numeric
    sentence: Numeric
    widgets: list[Widget]


def smallest_change(
    context: DenseContext, found: DenseImportance, answer: Numeric, limits: Sequence[Limit]
) -> Change:
    """`answer` is X's class or value, and `limits` say what each column may become."""
    run, data, x = context.run, context.data, context.x
    most = max(FEWEST_COLUMNS, int(SEARCH_WORK / found.score_work))
    tried = found.own[found.ranked]
    search = Search(found.effects, _typable(context), tried, limits, most=most, defer=deferred)
    if not search.groups:
        return Change(x, 0, "No column that has any weight is free to change.", [])
    widgets: list[Widget] = []
    if run.classes:
        shift = context.paced(context.state.shifted(np.zeros(len(run.classes))))[:, None]
        away = away_from(answer)
        goal, aim = lambda scores: away(scores + shift), "changes the answer"
    else:
        widgets = [slider := _goal_slider(context)]
        goal = reaching(context.paced(slider.control), answer, float(standardiser(data.y)[1]))
        aim = join("reaches ", slider.text)
    row, is_found = search(x, goal)
    scores = context.state.shifted(run.network.read_scores(*run.network.trace(row[None])[-1])[0])
    what = "answer" if run.classes else "prediction"
    result = join(f", and the {what} becomes ", answer_text(run, run.target.decide(scores)), ".")
    sentence = np.where(
        is_found,
        join("Change ", *_clauses(context, search.groups, row), result),
        join(f"No change to {STEPS} columns or fewer was found that ", aim, "."),
    )
    return Change(row, is_found, sentence, widgets)


def _typable(context: DenseContext) -> Array:
    """Rows to take values from, as they will be written. What no slider takes is a gap."""
    X = context.data.X[
        sample(len(context.data), max(200, SOURCE_CELLS // len(context.data.features)))
    ]
    tens = 10.0 ** np.minimum(exact_decimals(X, decimals(context)), 300)
    written, domain = np.round(X * tens) / tens, context.domain
    low, high = (
        np.fmax(context.ranges[:, 0], domain.low),
        np.fmin(context.ranges[:, 1], domain.high),
    )
    return np.where(
        domain.categorical, X, np.where((low <= written) & (written <= high), written, np.nan)
    )


def _clauses(context: DenseContext, groups: Sequence[ColumnGroup], row: Numeric) -> Numeric:
    """Such as "age from 30 to 41" and " and plan from a to b", and then empty texts."""
    named = [part for group in groups for part in group.parts(context.data.schema)]
    is_changed = differs(group_values(named, row), group_values(named, context.x))
    most = STEPS * max(len(group.parts(context.data.schema)) for group in groups)
    order = np.argsort(-1.0 * is_changed)[:most]
    before, after = (take(group_cells(context, named, each), order) for each in (context.x, row))
    places = np.arange(len(order))
    is_last = np.equal(places + 1, np.sum(is_changed))
    links = np.where(places == 0, "", np.where(is_last, " and ", ", "))
    clauses = join(
        links, take([part.name for part in named], order), " from ", before, " to ", after
    )
    return np.where(take(is_changed, order), clauses, "")


def _goal_slider(context: DenseContext) -> Slider:
    """It starts at the median prediction or, for an X near that, at the upper quartile."""
    said = context.run.decisions[context.shown]
    low, quarter, middle, upper, high = np.quantile(said, [0, 0.25, 0.5, 0.75, 1])
    step = float(np.diff(ticks(low, (high - low) or 1, 100)[0][:2]).round(12)[0]) or 1e-12
    now = context.network.decide(context.start[None])[0]
    start = upper if abs(now - middle) < (upper - quarter) / 4 else middle
    low, start, high = (float(f"{step * round(v / step):.12g}") for v in (low, start, high + step))
    goal = control("goal", start)
    return Slider(
        goal, "Value to reach", low, high, step, text=number(goal, np.ceil(-np.log10(step) - 1e-9))
    )


def change_marks(chart: Chart, change: Change) -> Part:
    """An arrow from X to the changed row."""
    end = chart.place_of(change.row)[None]
    start, shown = chart.x_place[None], change.is_found
    return [
        keyed(arrows(chart.frame, start, end, ACCENT, 10, width=2.2, alpha=shown), "the change"),
        Points(end, PAPER, 7, stroke=ACCENT, width=2, alpha=shown, name="changed"),
    ]
