"""The spaces that a view draws, and which of their rows."""

from dataclasses import replace
from typing import Literal, final

import numpy as np

from planefold.analysis.layers import has_memorised
from planefold.errors import PlanefoldError, listed
from planefold.run.run import Run
from planefold.run.space import of_rows
from planefold.views.context import ViewContext

Rows = Literal["all", "test"]


@final
class Layered:
    """The rows that `context` shows, in each of its run's spaces. `sampled` marks a fair sample.

    `kept` marks them among the rows of those spaces. `drawn` are spaces of these rows alone, so
    that a picture's neighbours are all in it, and `places` where the rows are in them.
    """

    def __init__(self, context: ViewContext, rows: Rows | None) -> None:
        """Left out, `rows` is "test" for a model that has memorised its training rows."""
        run, sample = context.run, context.shown
        self.test_only = rows == "test" if rows else has_memorised(run)
        # The other rows that a page holds get places too, in case they are chosen.
        chosen = np.array([] if context.row is None else [context.row], int)
        others = np.setdiff1d(chosen if context.held is None else context.held, sample)
        shown = np.append(sample, others)
        shown = shown[np.isin(shown, run.space_rows)]
        if self.test_only:
            if run.held_out is None or not run.held_out[shown].any():
                raise PlanefoldError("No test rows are known. Mark yours with held_out.")
            shown = shown[run.held_out[shown]]
        self.context = context if np.array_equal(shown, sample) else replace(context, shown=shown)
        self.sampled, self.kept = np.isin(shown, sample), np.isin(run.space_rows, shown)
        self.drawn = of_rows(run.spaces, self.kept)
        self.places = np.searchsorted(self.drawn[0].rows, shown)


def layer_position(run: Run, layer: str | int) -> int:
    """The place among a run's spaces of a layer, given by its name or its number from 0."""
    names, text = [space.name for space in run.spaces], str(layer).strip()
    count = len(names) or len(run.network.layers) + 1
    if text in names and (isinstance(layer, str) or not text.isdecimal()):
        return names.index(text)
    if not text.isdecimal() or int(text) >= count:
        named = f", or one of: {listed(names, 20)}" if names else ""
        raise PlanefoldError(
            f"There is no layer {text!r}. Give a number from 0 to {count - 1}{named}."
        )
    return int(text)
