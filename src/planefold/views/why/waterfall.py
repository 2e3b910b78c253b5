"""From the average score to X's own, column by column."""

from typing import NamedTuple

import numpy as np

from planefold.analysis.importance import Importance
from planefold.arrays import Numeric
from planefold.scene import Panel, Part, Paths, Points, join, number, take
from planefold.scene.shapes import pair, segments
from planefold.scene.theme import ACCENT, INK, MUTED, PAPER
from planefold.scene.words import shorten
from planefold.views.context import ViewContext
from planefold.views.naming import class_names
from planefold.views.parts import contribution_scale as scale
from planefold.views.parts.charts import BAR_MIDDLE, bar_chart, bar_frame, rule
from planefold.views.wording import counted

MOST_BARS = 7


class Shares(NamedTuple):
    """X's contributions, (players,), to the score of the class `chosen`."""

    base: Numeric
    values: Numeric
    chosen: Numeric
    background: int


def waterfall(context: ViewContext, found: Importance, shares: Shares, cells: Numeric) -> Panel:
    """`cells` is X's value for each of the players, as text."""
    run, own = context.run, len(found.players)
    count = own if own <= MOST_BARS + 1 else MOST_BARS
    order = np.argsort(-np.abs(shares.values[:own]))[:count]
    titles = [shorten(group.feature.name, 215, 12) for group in found.players]
    copies = [len(group.parts(context.data.schema)) - 1 for group in found.players]
    tails = [f" (+{counted(n, 'column')})" if n else "" for n in copies]
    names = join(take(titles, order), " = ", take(cells, order), take(tails, order))
    steps, total = take(shares.values, order), np.sum(shares.values)
    if others := own + len(found.rest) - count:
        steps = np.concatenate([steps, (total - np.sum(steps))[None]])
        names = np.concatenate([names, np.array([counted(others, "other")])])
    # The first and last lines hold the average and X themselves, and so have no bar.
    steps = np.concatenate([np.zeros(1), steps, np.zeros(1)])
    names = np.concatenate([np.array(["The average score"]), names, np.array(["X"])])
    ends, lines = shares.base + np.tri(len(steps)) @ steps, np.arange(len(steps))
    least = scale.noticeable_size(run)
    is_end, decimals = np.isin(lines, lines[[0, -1]]), scale.decimals(run)
    changes = join(np.where(steps > 0.5 / 10**decimals, "+", ""), number(steps, decimals))
    totals = np.where(lines, _with_chance(context, ends, decimals), number(ends, decimals))
    amounts = np.where(is_end, totals, changes)

    turn = context.state.cut + np.zeros(1) if len(run.classes) == 2 else np.zeros(0)
    reached = np.concatenate([ends, turn, shares.base + np.array([-least, least])])
    low, high = np.min(reached), np.max(reached)
    pad = 0.06 * (high - low)
    # The bars end short of the amounts on the right.
    frame = bar_frame(low - pad, high + 3 * pad, len(lines))
    middles = BAR_MIDDLE - lines
    joints = segments(pair(ends[:-1], middles[:-1]), pair(ends[:-1], middles[1:]))
    colours = scale.direction_colour(run, steps, shares.chosen)
    parts: Part = [
        rule(frame, INK, 1, x=turn, alpha=0.6, dash=4),
        Paths(joints, MUTED, 0.8, alpha=0.5),
        bar_chart(frame, (ends - steps, ends), names, amounts, fill=colours, tint=0.85),
        scale.direction_keys(run),
        Points(pair(ends, middles)[is_end.nonzero()[0]], np.array([INK, ACCENT]), 11, stroke=PAPER),
        [scale.method_note(shares.background, len(found.rest)), scale.NOT_CAUSES],
    ]
    note = "The answer turns at the dashed line" if len(turn) else ""
    axis = scale.score_word(run)
    if run.classes:
        axis = take(
            [shorten(f"{axis} of {name}", 380, 12) for name in class_names(run)], shares.chosen
        )
    return Panel(frame, parts, "From the average score to X's", (axis, None), note=note)


def _with_chance(context: ViewContext, scores: Numeric, decimals: float) -> Numeric:
    written = number(scores, decimals)
    if scale.score_word(context.run) != "log-odds":
        return written
    chance = np.clip(100 / (1 + np.exp(-scores)), 0.1, 99.9)
    hedge = np.where(chance >= 99.9, "over ", np.where(chance <= 0.1, "under ", ""))
    return join(written, " (", hedge, number(chance, 1), "%)")
