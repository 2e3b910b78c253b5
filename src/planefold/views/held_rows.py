"""Which rows a page holds, and which of those its maps draw."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal, TypeVar

import numpy as np

from planefold import limits
from planefold.arrays import Array
from planefold.options import Help, Within
from planefold.views.context import MOST_SHOWN, ViewContext, drawing_order

# A browser holds and searches this many rows with ease.
PAGE_ROWS = 100_000
Context = TypeVar("Context", bound=ViewContext)
MaxRows = Annotated[
    Annotated[int, Within(20, PAGE_ROWS)] | Literal["all"],
    Help("The most rows that the page holds (2000), or all.", "N"),
]
# The share of the room that mistakes may take, and that all of the scored rows together may. What
# is left goes to a fair sample, which is what the maps draw: with the mistakes they would mislead.
MISTAKES_SHARE, SCORED_SHARE = 0.25, 0.5


def linked(
    context: Context, max_rows: int | str = MOST_SHOWN, wanted: Sequence[int] | Array = ()
) -> Context:
    """The context with a selection and a threshold, over at most `max_rows` rows.

    Those are its chosen row, the `wanted` positions in the data, and mistakes; and then a sample,
    test rows first. A context that is linked already comes back as it is.
    """
    run = context.run
    if context.held is not None or not run.data:
        return context
    room = len(run.data) if isinstance(max_rows, str) else min(max_rows, len(run.data))
    limits.check(room, PAGE_ROWS, "rows for one page")
    chosen = np.array([] if context.row is None else [context.row], int)
    drawable = np.random.default_rng(0).permutation(run.space_rows)
    if run.held_out is not None:
        drawable = drawable[np.argsort(~run.held_out[drawable], kind="stable")]
    # The first row of each class, so that no class is missed.
    firsts = np.unique(run.data.y[drawable], return_index=True)[1][: len(run.classes)]
    first = [chosen, drawable[firsts], np.asarray(wanted, int)[: int(SCORED_SHARE * room)]]
    rest = [np.arange(len(run.data))]
    if answers := context.state.answers:
        # A recording has layers and pictures for only some rows, so their mistakes come first.
        is_lost = ~np.isin(answers.mistakes, drawable) & (run.model.rows is not None)
        mistakes = answers.mistakes[np.argsort(is_lost, kind="stable")]
        first.insert(2, mistakes[: int(MISTAKES_SHARE * room)])
        scored = np.flatnonzero(answers.scored)
        first += [scored] if len(scored) <= SCORED_SHARE * room else []
        rest = [mistakes, scored, *rest]
    queue = np.concatenate([*first, drawable[:MOST_SHOWN], *rest])
    held = queue[np.sort(np.unique(queue, return_index=True)[1])][:room]  # Each row once.
    count = np.argmin(np.append(np.isin(drawable[:MOST_SHOWN], held), False))
    shown = np.concatenate([drawable[:count], drawable[firsts], chosen])
    held = drawing_order(run.data, np.sort(held))
    return replace(context, shown=held[np.isin(held, shown) & np.isin(held, drawable)], held=held)
