"""The smallest change found that gives X another answer: as a sentence, and as an arrow."""

from typing import NamedTuple

import numpy as np

from planefold.analysis.counterfactuals import STEPS, Search, away_from, free_groups, reaching
from planefold.analysis.importance import Importance
from planefold.arrays import Numeric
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
from planefold.views.parts.rows.cells import cells

# To keep up with X, a heavy network is searched only along the columns that matter most.
SEARCH_WORK, FEWEST_COLUMNS = 100_000, 6


class Change(NamedTuple):
    """The changed row, (features,), whether there is one, and what the reader is told and set."""

    row: Numeric
    is_found: Numeric
    sentence: Numeric
    widgets: list[Widget]


def smallest_change(
    context: DenseContext, found: Importance, answer: Numeric, keep: list[int]
) -> Change:
    """`answer` is X's class or value. The columns in `keep` are left alone."""
    run, data, x = context.run, context.data, context.x
    ranked = free_groups(data, found.columns[found.ranked].tolist(), keep)
    free = sorted(ranked[: max(FEWEST_COLUMNS, int(SEARCH_WORK / found.score_work))])
    if not free:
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
    search = Search(found.effects, data, free, defer=deferred)
    row, is_found = search(x, goal)
    differs = search.costs(row, x, np.arange(len(x))) > 0
    order = np.argsort(-1.0 * differs)[: STEPS * search.width]
    before, after = (take(cells(context, each), order) for each in (x, row))
    is_changed, places = take(differs, order), np.arange(len(order))
    links = np.where(
        places == 0, "", np.where(np.equal(places + 1, np.sum(differs)), " and ", ", ")
    )
    clauses = join(links, take(data.features, order), " from ", before, " to ", after)
    scores = context.state.shifted(run.network.read_scores(*run.network.trace(row[None])[-1])[0])
    what = "answer" if run.classes else "prediction"
    result = join(f", and the {what} becomes ", answer_text(run, run.target.decide(scores)), ".")
    sentence = np.where(
        is_found,
        join("Change ", *np.where(is_changed, clauses, ""), result),
        join(f"No change to {STEPS} columns or fewer was found that ", aim, "."),
    )
    return Change(row, is_found, sentence, widgets)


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
