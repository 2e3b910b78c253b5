from collections.abc import Callable
from dataclasses import replace

import numpy as np

from planefold.analysis.column_groups import ColumnGroup, group_values
from planefold.analysis.effects import class_position
from planefold.analysis.importance import Importance, importance_of
from planefold.analysis.removal import parts_kind
from planefold.arrays import Numeric
from planefold.data.dataset import Dataset
from planefold.errors import PlanefoldError
from planefold.scene import Choice, Frame, Nearest, Panel, Part, Paths, Points, Scene, control, pick
from planefold.scene.numerals import significant
from planefold.scene.shapes import pair
from planefold.scene.theme import ACCENT, INK, MUTED, PAPER
from planefold.scene.words import shorten
from planefold.views.context import ViewContext
from planefold.views.importance.dependence import MARGINS, Dependence
from planefold.views.importance.words import word_importance
from planefold.views.needs import EXPLAINED
from planefold.views.options import Name, position
from planefold.views.parts import contribution_scale as scale
from planefold.views.parts.charts import bar_chart, bar_frame
from planefold.views.parts.rows.dots import colour_of, legend, shape_of
from planefold.views.view import view
from planefold.views.wording import joined, sample_note

MOST_BARS = 10
# A click anywhere along a bar lands near one of this many points.
TARGETS = 24


@view(*EXPLAINED)
def importance(
    context: ViewContext, *, column: Name | None = None, of: Name | None = None
) -> Scene:
    """The columns, ranked by how much they move the answer, and how a chosen one moves it.

    For text, the words that most often carry each class.
    `column` is the one to open on. `of` is the class whose score is shown, of more than two.
    """
    run, data, kind = context.run, context.data, parts_kind(context.run)
    if kind == "image":
        raise PlanefoldError("importance needs columns or words, and these are images. Try why.")
    if kind == "text":
        if column is not None:
            raise PlanefoldError("column is for a table, and these rows are text.")
        return word_importance(run, of)
    if not (found := importance_of(run)).players:
        raise PlanefoldError(f"The {run.model.noun} gives no column any weight. Try health.")
    ranked = [found.players[place] for place in found.ranked]
    chosen = control("column", 0 if column is None else _place(column, ranked, data))
    widgets = [Choice(chosen, "Column", [group.name for group in ranked])]
    shown, case = [0], chosen
    if len(run.classes) > 2:
        first = found.classes[0] if of is None else class_position(run, of)
        shown = list(dict.fromkeys([first, *found.classes]))
        whose = control("class", 0)
        case = whose * len(ranked) + chosen
        widgets.append(Choice(whose, "Score of", [str(run.classes[c]) for c in shown]))
    unused = joined([group.name for group in found.unused], 8)
    return Scene(
        "Which columns matter, and how",
        "A column's effect is how far it moves one row's score from the average score.",
        [_ranking(context, found, chosen), _curves(context, found, shown, case)],
        widgets=widgets,
        notes=[
            unused and f"The {run.model.noun} gives no weight to {unused}.",
            scale.method_note(len(found.background), len(found.rest)),
            scale.NOT_CAUSES,
        ],
        hint="Click a column to see how it moves each row.",
    )


def _place(column: Name, ranked: list[ColumnGroup], data: Dataset) -> int:
    """The place of a group, given by its own name or by that of one of its columns."""
    places = {group.name: place for place, group in enumerate(ranked)}
    places |= {data.features[c]: place for place, group in enumerate(ranked) for c in group.columns}
    return list(places.values())[position("column", column, list(places))]


def _ranking(context: ViewContext, found: Importance, chosen: Numeric) -> Panel:
    top = found.ranked[:MOST_BARS]
    sizes, places = found.sizes[top], np.arange(len(top))
    reach = 1.02 * max(sizes[0], scale.noticeable_size(context.run))
    frame = bar_frame(0, reach, len(top))
    names = [shorten(found.players[place].name, 320, 12) for place in top]
    is_chosen = np.equal(places, chosen)
    fill, tint = np.where(is_chosen, ACCENT, MUTED), np.where(is_chosen, 0.9, 0.55)
    digits = np.clip(np.ceil(np.log10(sizes / reach + 1e-9)) + 2, 1, 2)
    amounts = np.where(sizes < reach / 1000, "0", significant(sizes, digits))
    targets = pair(np.linspace(0, reach, TARGETS), -0.05 - places[:, None]).reshape(-1, 2)
    clicked, count = control("bar", 0), len(found.groups)
    choice = {chosen: np.floor(clicked / TARGETS)}
    return Panel(
        frame,
        bar_chart(frame, (0, sizes), names, amounts, fill=fill, tint=tint),
        "What moves the answer",
        (f"mean size of effect on {scale.score_name(context.run)}", None),
        note=f"The first {len(top)} of {count:,}" if len(top) < count else "",
        gestures=[Nearest(clicked, targets, click=True, then=choice, reach=24)],
    )


def _curves(context: ViewContext, found: Importance, shown: list[int], case: Numeric) -> Panel:
    """`case` counts through the columns, for each class `shown` if there are more than two."""
    run, least, cases = context.run, scale.noticeable_size(context.run), []
    kept = np.isin(found.rows, found.rows if context.held is None else context.held)
    drawn = replace(context, shown=found.rows[kept])
    cells = group_values(found.players, context.data.X[drawn.shown])
    for whose in shown:
        values = found.values_for(whose) if len(run.classes) > 2 else found.values
        score = scale.score_name(run, whose)
        for place in found.ranked:
            feature, shares = found.players[place].feature, values[kept, place]
            cases.append(Dependence(feature, cells[:, place], shares, least, score))

    # Each column has its own unit, so each case is stored apart, at its own precision.
    def chosen(part: Callable[[Dependence], Numeric]) -> Numeric:
        return pick(case, len(cases), lambda index: part(cases[index]))

    look = {"shape": shape_of(context, drawn.y), "stroke": PAPER, "width": 0.3, "name": "rows"}
    fill, size = colour_of(context, drawn.y), np.clip(22 / len(drawn.y) ** 0.24, 5, 10)
    parts: Part = [
        Paths(chosen(lambda c: c.zero[None]), MUTED, 1),
        Points(chosen(lambda c: c.xy), fill, size, alpha=0.85 * drawn.state.opacity, **look),
        legend(context),
        sample_note(len(drawn.y), len(context.data)),
        Paths(chosen(lambda c: c.means[None]), INK, 2.2, name="means"),
    ]
    labels = chosen(lambda c: [shorten(text, 320, 12) for text in c.labels])
    across = chosen(lambda c: c.across[0]), chosen(lambda c: c.across[1])
    up = chosen(lambda c: c.up[0]), chosen(lambda c: c.up[1])
    frame = Frame(chosen(lambda c: c.window), margins=MARGINS)
    title, note = chosen(lambda c: shorten(c.name, 300, 14.5)), chosen(lambda c: c.note)
    return Panel(frame, parts, title, (labels[0], labels[1]), ticks=(across, up), note=note)
