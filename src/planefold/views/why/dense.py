"""Why X gets its answer from a dense network, worked out in the page as X moves."""

from dataclasses import replace

import numpy as np

from planefold.analysis.importance import DenseImportance, importance_of
from planefold.analysis.limits import read_limits
from planefold.analysis.shapley import Shapley, default_background, explained_classes
from planefold.arrays import Numeric
from planefold.geometry.statistics import evenly, standardiser
from planefold.scene import Points, Scene, deferred, join, keyed, take
from planefold.views.dense_context import DenseContext
from planefold.views.naming import answer_text
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.rows import pointer, readout
from planefold.views.parts.rows.cells import group_cells
from planefold.views.parts.rows.dots import legend, ring
from planefold.views.parts.rows.examples import Examples
from planefold.views.why.change import change_marks, smallest_change
from planefold.views.why.reason import reason
from planefold.views.why.waterfall import Shares, waterfall
from planefold.views.wording import small_print

# The work that a page can do for one frame. A heavier network gets fewer background rows.
FRAME_WORK = 6e6
ALIKE, UNFOLDED = 3, 6


def why_x(context: DenseContext, keep: object) -> Scene:
    found = importance_of(context.run)
    assert isinstance(found, DenseImportance)
    limits = read_limits(keep, context.data)
    slow = replace(context, waits=True) if frame_share(found) < 1 else context
    answer = slow.paced(context.run.target.decide(context.x_scores))
    shares = live_shares(slow, found, answer)
    change = smallest_change(slow, found, answer, limits)
    chart = Chart(context, len(context.network.layers) - 1)
    rings, alike = _alike(chart)
    moved = chart.panel(
        chart.background().marks,
        [change_marks(chart, change), keyed(rings, "most like X")],
        with_x=True,
        title="What would change the answer",
    )
    ranked = (column for place in found.ranked for column in found.players[place].columns)
    order = np.array(list(dict.fromkeys([*ranked, *context.matters])))
    values = group_cells(slow, found.players, slow.x, room=150)
    because = reason(context.run, found, shares, values, answer)
    return Scene(
        "Why X gets its answer",
        "Each bar is one column's share of the way from the average score to X's own.",
        [waterfall(context, found, shares, values), moved],
        legend(context),
        widgets=[*change.widgets, *pointer.sliders(context, order=order, unfolded=UNFOLDED)],
        status=np.stack([join(readout.verdict(context), because), change.sentence, alike]),
        notes=small_print(context),
        hint="Click a point to make X that row, or set its columns.",
    )


def frame_share(found: DenseImportance) -> float:
    """The share of X's contributions that a page can work out in one frame."""
    return float(FRAME_WORK / (found.shapley.orders.size * found.score_work))


def live_shares(context: DenseContext, found: DenseImportance, answer: Numeric) -> Shares:
    share, background, repeats = frame_share(found), found.background, None
    if context.held is not None:  # A page with room for very few rows may hold only some of them.
        background = background[np.isin(default_background(context.run), context.held)]
    if share < 1:
        background = background[
            evenly(len(background), max(12, int(share * len(background)))).tolist()
        ]
        repeats = 1
    shapley = Shapley(found.effects, deferred(background), found.rest, repeats=repeats)
    chosen = explained_classes(context.run, answer)
    base, values = shapley(context.x[None], [chosen])
    return Shares(base[0], values[0], chosen, len(background))


def _alike(chart: Chart) -> tuple[Points, Numeric]:
    """Rings on the rows nearest to X where the last layer reads them, and a line naming them."""
    context = chart.context
    places, depth = pointer.stored(context), chart.depth
    rows = deferred(context.X if len(places) == len(context.X) else context.X[places])
    values, own = context.network.values(rows)[depth], context.x_values[depth]
    # A hidden layer's outputs share one scale, but the columns of the input do not.
    unit = 1 if depth else standardiser(context.values[0])[1]
    distances = np.sum(((values - own) / unit) ** 2, axis=1)
    # A page may store the rows rounded, and X itself is no news.
    slack = 1e-4 * np.ptp(context.ranges, axis=1)
    differs = (np.abs(rows - context.x) > slack) | (np.isnan(rows) != np.isnan(context.x))
    is_x = np.max(1.0 * differs, axis=1) == 0
    nearest = take(places, np.argsort(np.where(is_x, 1e300, distances))[:ALIKE])

    def named(place: Numeric) -> Numeric:
        label = answer_text(context.run, take(context.y, place))
        return join(Examples(context.run, context.shown).name(place, 160), " (", label, ")")

    names = named(nearest)
    where = "last hidden layer" if depth else "input"
    parts = [part for name in names for part in (", ", name)][1:]
    own_row = np.where(
        np.max(1.0 * is_x), join("X is ", named(take(places, np.argmax(1.0 * is_x))), ". "), ""
    )
    if context.held is not None:
        own_row = join(readout.identity(context), " ")
    rings = ring(context, take(chart.xy, nearest), "alike")
    return rings, join(own_row, f"Most like X in the {where}: ", *parts, ".")
