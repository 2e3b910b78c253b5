"""From the average score to X's own, column by column: as bars, and in one plain sentence."""

from typing import NamedTuple

import numpy as np

from planefold.analysis.importance import Importance
from planefold.arrays import Numeric
from planefold.run.run import Run
from planefold.scene import Panel, Part, Paths, Points, formatted, join, number, take
from planefold.scene.shapes import pair, segments
from planefold.scene.theme import ACCENT, INK, MUTED, PAPER
from planefold.scene.words import shorten
from planefold.views.context import ViewContext
from planefold.views.parts import contribution_scale as scale
from planefold.views.parts.charts import BAR_MIDDLE, bar_chart, bar_frame, rule
from planefold.views.wording import at_most, counted

MOST_BARS, TINT = 7, 0.85
# A column is a reason if it pulls this share of a noticeable effect.
LEAST_PULL = 0.4
# A second reason, or one against, is given if it pulls this share of what the first does.
SECOND_PULL = 1 / 3


class Shares(NamedTuple):
    """X's contributions to the score of the class `chosen`, against so many `background` rows.

    `values` and `cells`, which are X's own as text, have one for each of the players `found`.
    """

    found: Importance
    base: Numeric
    values: Numeric
    cells: Numeric
    chosen: Numeric
    background: int


def waterfall(context: ViewContext, shares: Shares) -> Panel:
    run, found, own = context.run, shares.found, len(shares.found.players)
    count = at_most(MOST_BARS, own)
    order = np.argsort(-np.abs(shares.values[:own]))[:count]
    titles = [shorten(group.feature.name, 215, 12) for group in found.players]
    copies = [len(group.parts(context.data.schema)) - 1 for group in found.players]
    tails = [f" (+{counted(n, 'column')})" if n else "" for n in copies]
    names = join(take(titles, order), " = ", take(shares.cells, order), take(tails, order))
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
    totals = number(ends, decimals)
    if scale.score_word(run) == "log-odds":
        totals = np.where(lines, formatted("{} ({})", totals, scale.chance(ends)), totals)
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
        bar_chart(frame, (ends - steps, ends), names, amounts, fill=colours, tint=TINT),
        len(run.classes) != 2 and scale.direction_keys(run, TINT),  # Two have the rows' own keys.
        Points(pair(ends, middles)[is_end.nonzero()[0]], np.array([INK, ACCENT]), 11, stroke=PAPER),
        [scale.method_note(shares.background, len(found.rest)), scale.NOT_CAUSES],
    ]
    note = "The answer turns at the dashed line" if len(turn) else ""
    axes = [shorten(scale.score_name(run, c), 380, 12) for c in range(run.target.outputs)]
    axis = take(axes, shares.chosen)
    return Panel(frame, parts, "From the average score to X's", (axis, None), note=note)


def reason(run: Run, shares: Shares, answer: Numeric) -> Numeric:
    """The end of the sentence that gives X's `answer`."""
    players, start = shares.found.players, ","
    if run.classes:
        way = 2 * answer - 1 if len(run.classes) == 2 else 1
        plain = ", though none of its columns speaks much for that."
    else:
        way = np.where(np.sum(shares.values) < 0, -1, 1)
        start = take([", above the average", ", below the average"], way < 0)
        plain = ", which is close to the average."
    pulls = way * shares.values[: len(players)]
    order, names = np.argsort(-pulls), np.array([group.feature.name for group in players])
    facts, pulls = take(join(names, " is ", shares.cells), order), take(pulls, order)
    said, least = join(start, " mainly because ", facts[0]), SECOND_PULL * pulls[0]
    if len(players) > 1:
        said = join(said, np.where(pulls[1] > least, join(" and ", facts[1]), ""))
        said = join(said, np.where(-pulls[-1] > least, join(", although ", facts[-1]), ""))
    noticeable = LEAST_PULL * scale.noticeable_size(run)
    said = np.where(pulls[0] > noticeable, join(said, "."), plain)
    if not run.classes:
        return said
    # Where the columns on the whole speak against the answer, the average score gives it.
    is_usual = (-way * np.sum(shares.values) > pulls[0]) & (-pulls[-1] > noticeable)
    is_usual = is_usual & (shares.base > 0) if len(run.classes) > 2 else is_usual
    return np.where(is_usual, join(", as it does on average, although ", facts[-1], "."), said)
