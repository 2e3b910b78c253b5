"""Why X gets its answer from a dense network, worked out in the page as X moves."""

from dataclasses import replace

import numpy as np

from planefold.analysis.importance import DenseImportance, importance_of
from planefold.analysis.shapley import Shapley, default_background, explained_classes
from planefold.arrays import Numeric
from planefold.geometry.statistics import evenly, standardiser
from planefold.scene import Points, Scene, deferred, formatted, join, keyed, take
from planefold.views.dense_context import DenseContext
from planefold.views.naming import answer_text
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.rows import examples, pointer, readout
from planefold.views.parts.rows.cells import group_cells
from planefold.views.parts.rows.dots import legend, ring
from planefold.views.why.change import smallest_change
from planefold.views.why.waterfall import Shares, reason, waterfall
from planefold.views.wording import small_print

# The work that a page can do for one frame. A heavier network gets fewer background rows.
FRAME_WORK, FEWEST_BACKGROUND = 6e6, 12
# How many rows like X are named, and how many of its columns have a widget in sight.
ALIKE, UNFOLDED = 3, 6


def why_x(context: DenseContext, keep: object) -> Scene:
    found = importance_of(context.run)
    assert isinstance(found, DenseImportance)
    # The share of X's contributions that a page can work out in one frame.
    share = FRAME_WORK / (found.shapley.orders.size * found.score_work)
    slow = replace(context, waits=True) if share < 1 else context
    answer = slow.paced(context.run.target.decide(context.x_scores))
    chart = Chart(context, len(context.network.layers) - 1)
    change, arrow = smallest_change(slow, chart, found, answer, keep)
    shares, (rings, alike) = _shares(slow, found, answer, share), _alike(chart)
    ranked = (column for place in found.ranked for column in found.players[place].columns)
    sliders = pointer.sliders(context, np.array([*ranked, *context.matters]), UNFOLDED)
    over, title = [arrow, keyed(rings, "most like X"), sliders], "What would change the answer"
    moved = chart.panel(chart.background().marks, over, with_x=True, title=title)
    because = reason(context.run, shares, answer)
    return Scene(
        "Why X gets its answer",
        "Each bar is one column's share of the way from the average score to X's own.",
        [waterfall(context, shares), moved],
        legend(context),
        status=np.stack([join(readout.verdict(context), because), change, alike]),
        notes=small_print(context),
        hint="Click a point to make X that row, or set its columns.",
    )


def _shares(context: DenseContext, found: DenseImportance, answer: Numeric, share: float) -> Shares:
    """X's contributions, against that `share` of the background if it is under 1."""
    usual = found.background
    if context.held is not None:  # A page with room for very few rows may hold only some of them.
        usual = usual[np.isin(default_background(context.run), context.held)]
    usual = usual[evenly(len(usual), max(FEWEST_BACKGROUND, int(share * len(usual))))]
    shapley = Shapley(found.effects, deferred(usual), found.rest, repeats=1 if share < 1 else None)
    chosen = explained_classes(context.run, answer)
    base, values = shapley(context.x[None], [chosen])
    cells = group_cells(context, found.players, context.x, room=150)
    return Shares(found, base[0], values[0], cells, chosen, len(usual))


def _alike(chart: Chart) -> tuple[Points, Numeric]:
    """Rings on the rows nearest to X where the last layer reads them, and a line naming them."""
    context = chart.context
    places, depth = pointer.stored(context), chart.depth
    rows = deferred(context.X[places])
    values, own = context.network.values(rows)[depth], context.x_values[depth]
    # A hidden layer's outputs share one scale, but the columns of the input do not.
    unit = 1 if depth else standardiser(context.values[0])[1]
    distances = np.sum(((values - own) / unit) ** 2, axis=1)
    is_x = readout.is_x(context, rows)  # X itself is no news.
    nearest = take(places, np.argsort(np.where(is_x, 1e300, distances))[:ALIKE])

    def named(place: Numeric) -> Numeric:
        label = answer_text(context.run, take(context.y, place))
        return formatted("{} ({})", examples.name(context, place, 160), label)

    same = np.where(np.max(is_x), formatted("X is {}. ", named(take(places, np.argmax(is_x)))), "")
    own_row = same if context.held is None else join(readout.identity(context), " ")
    names = [part for name in named(nearest) for part in (", ", name)][1:]
    said = f"Most like X in the {'last hidden layer' if depth else 'input'}: "
    return ring(context, take(chart.xy, nearest), "alike"), join(own_row, said, *names, ".")
