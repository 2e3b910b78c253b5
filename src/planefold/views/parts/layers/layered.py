"""The spaces that a view draws, and which of their rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, final

import numpy as np

from planefold.analysis.layers import has_memorised
from planefold.arrays import Array
from planefold.errors import PlanefoldError, listed
from planefold.run.run import Run
from planefold.run.space import Space, of_rows
from planefold.views.context import ViewContext

Rows = Literal["all", "test"]


@final
@dataclass(frozen=True, eq=False)
class Layered:
    """The rows that `context` shows, in each of its run's spaces. `sampled` marks a fair sample."""

    context: ViewContext
    sampled: Array
    test_only: bool

    @staticmethod
    def of(context: ViewContext, rows: Rows | None = None, *, held: bool = False) -> "Layered":
        """Left out, `rows` is "test" for a model that has memorised its training rows.

        With `held`, the other rows that a page holds get places too, in case they are chosen.
        """
        run, sample = context.run, context.shown
        test_only = rows == "test" if rows else has_memorised(run)
        others: Any = context.held if held else [] if context.row is None else [context.row]
        shown = np.append(sample, np.setdiff1d(others, sample)).astype(int)
        shown = shown[np.isin(shown, run.space_rows)]
        if test_only:
            if run.held_out is None or not run.held_out[shown].any():
                raise PlanefoldError("No test rows are known. Mark yours with held_out.")
            shown = shown[run.held_out[shown]]
        context = context if np.array_equal(shown, sample) else replace(context, shown=shown)
        return Layered(context, np.isin(shown, sample), test_only)

    @cached_property
    def kept(self) -> Array:
        """Marks the rows shown among those of the run's spaces."""
        return np.isin(self.context.run.space_rows, self.context.shown)

    @cached_property
    def drawn(self) -> tuple[Space, ...]:
        """The spaces of the rows shown alone, so that a picture's neighbours are all in it."""
        return of_rows(self.context.run.spaces, self.kept)

    @cached_property
    def places(self) -> Array:
        """Where the rows shown are among those of `drawn`."""
        return np.searchsorted(self.drawn[0].rows, self.context.shown)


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
