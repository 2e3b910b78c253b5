"""The smallest change found that gives X another answer: as a sentence, and as an arrow."""

import numpy as np

from planefold.analysis.column_groups import group_values
from planefold.analysis.counterfactuals import STEPS, Search, away_from, differs, reaching
from planefold.analysis.importance import DenseImportance
from planefold.analysis.limits import read_limits
from planefold.arrays import Array, Numeric, sample
from planefold.geometry.statistics import standardiser
from planefold.scene import Part, Points, Slider, control, deferred, formatted, join, keyed, take
from planefold.scene.numerals import number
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


def smallest_change(
    context: DenseContext, chart: Chart, found: DenseImportance, answer: Numeric, keep: object
) -> tuple[Numeric, Part]:
    """The sentence, and an arrow on the chart. `answer` is X's, and `keep` is as for `why`."""
    run, limits = context.run, read_limits(keep, context.data)
    most, tried = max(FEWEST_COLUMNS, int(SEARCH_WORK / found.score_work)), found.own[found.ranked]
    search = Search(found.effects, _typable(context), tried, limits, most=most, defer=deferred)
    if not search.groups:
        return "No column that has any weight is free to change.", None
    if slider := None if run.classes else _goal_slider(context):
        spread = float(standardiser(context.data.y)[1])
        row, is_found = search(context.x, reaching(context.paced(slider.control), answer, spread))
        what, aim = "prediction", join("reaches ", slider.text)
    else:
        shift = context.paced(context.state.shifted(np.zeros(len(run.classes))))[:, None]
        away, what, aim = away_from(answer), "answer", "changes the answer"
        row, is_found = search(context.x, lambda scores: away(scores + shift))
    scores = context.state.shifted(run.network.read_scores(*run.network.trace(row[None])[-1])[0])
    result, changes = answer_text(run, run.target.decide(scores)), _changes(context, search, row)
    sentence = np.where(
        is_found,
        formatted("Change {}, and the {} becomes {}.", changes, what, result),
        join(f"No change to {STEPS} columns or fewer was found that ", aim, "."),
    )
    end = chart.place_of(row)[None]
    arrow = arrows(chart.frame, chart.x_place[None], end, ACCENT, 10, width=2.2, alpha=is_found)
    changed = Points(end, PAPER, 7, stroke=ACCENT, width=2, alpha=is_found, name="changed")
    return sentence, [keyed(arrow, "the change"), changed, slider]


def _typable(context: DenseContext) -> Array:
    """Rows to take values from, as they will be written. What no slider takes is a gap."""
    data, domain, (least, most) = context.data, context.domain, context.ranges.T
    X = data.X[sample(len(data), max(200, SOURCE_CELLS // len(data.features)))]
    tens = 10.0 ** np.minimum(exact_decimals(X, decimals(context)), 300)
    written = np.round(X * tens) / tens
    fits = (np.fmax(least, domain.low) <= written) & (written <= np.fmin(most, domain.high))
    return np.where(domain.categorical, X, np.where(fits, written, np.nan))


def _changes(context: DenseContext, search: Search, row: Numeric) -> Numeric:
    """Such as "age from 30 to 41 and plan from a to b"."""
    parts = [group.parts(context.data.schema) for group in search.groups]
    named = [part for own in parts for part in own]
    is_changed = differs(group_values(named, row), group_values(named, context.x))
    order = np.argsort(-1.0 * is_changed)[: STEPS * max(map(len, parts))]
    before, after = (take(group_cells(context, named, each), order) for each in (context.x, row))
    places, names = np.arange(len(order)), take([part.name for part in named], order)
    links = np.where(places == 0, "", np.where(places + 1 == np.sum(is_changed), " and ", ", "))
    clauses = formatted("{}{} from {} to {}", links, names, before, after)
    return join(*np.where(take(is_changed, order), clauses, ""))


def _goal_slider(context: DenseContext) -> Slider:
    """It starts at the median prediction or, for an X near that, at the upper quartile."""
    said = context.run.decisions[context.shown]
    low, quarter, middle, upper, high = np.quantile(said, [0, 0.25, 0.5, 0.75, 1])
    step = float(np.diff(ticks(low, (high - low) or 1, 100)[0][:2]).round(12)[0]) or 1e-12
    now = context.network.decide(context.start[None])[0]
    start = upper if abs(now - middle) < (upper - quarter) / 4 else middle
    low, start, high = (float(f"{step * round(v / step):.12g}") for v in (low, start, high + step))
    goal = control("goal", start)
    text = number(goal, np.ceil(-np.log10(step) - 1e-9))
    return Slider(goal, "Value to reach", low, high, step, text=text)
