"""The spaces that a view draws, and which of their rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, final

import numpy as np

from planefold.analysis.layers import has_memorised
from planefold.arrays import Array
from planefold.errors import PlanefoldError, listed
from planefold.geometry.statistics import evenly
from planefold.run.run import Run
from planefold.run.space import Space, of_rows
from planefold.views.context import ViewContext
from planefold.views.parts.rows.examples import Examples

Rows = Literal["all", "test"]


@final
@dataclass(frozen=True, eq=False)
class Moment:
    """The `run` as it was at one epoch. `spaces` are probed, and `drawn` hold the rows shown."""

    epoch: float | None
    run: Run
    spaces: tuple[Space, ...]
    drawn: tuple[Space, ...]


@final
@dataclass(frozen=True, eq=False)
class Layered:
    """The rows that `context` shows, in each of its run's spaces."""

    context: ViewContext
    test_only: bool

    @staticmethod
    def of(context: ViewContext, rows: Rows | None = None) -> "Layered":
        """Left out, `rows` is "test" for a model that has memorised its training rows."""
        run, shown = context.run, context.shown
        test_only = rows == "test" if rows else has_memorised(run)
        if context.row is not None and context.row not in shown:
            shown = np.append(shown, context.row)
        shown = shown[np.isin(shown, run.space_rows)]
        if test_only:
            if run.held_out is None or not run.held_out[shown].any():
                raise PlanefoldError("No test rows are known. Mark yours with held_out.")
            shown = shown[run.held_out[shown]]
        is_same = np.array_equal(shown, context.shown)
        return Layered(context if is_same else replace(context, shown=shown), test_only)

    @cached_property
    def _kept(self) -> Array:
        """Marks the rows shown among those of the run's spaces."""
        return np.isin(self.context.run.space_rows, self.context.shown)

    @cached_property
    def drawn(self) -> tuple[Space, ...]:
        """The spaces of the rows shown alone, so that a picture's neighbours are all in it."""
        return of_rows(self.context.run.spaces, self._kept)

    @cached_property
    def places(self) -> Array:
        """Where the rows shown are among those of `drawn`."""
        return np.searchsorted(self.drawn[0].rows, self.context.shown)

    @cached_property
    def examples(self) -> Examples:
        """The rows shown, as themselves. Panels share them, so that a page stores them once."""
        return Examples(self.context.run, self.context.shown)

    def moments(self, most: int) -> list[Moment]:
        """At most `most` moments of training in order, of which the last is the final model."""
        run = self.context.run
        chosen = evenly(len(run.epochs), most)[:-1]
        moments = [Moment(run.epochs[-1] if len(chosen) else None, run, run.spaces, self.drawn)]
        for index in chosen[::-1]:
            past, later = run.until(index), moments[0]
            values = [space.values for space in past.spaces]
            spaces = tuple(map(Space.earlier, later.spaces, values))
            drawn = tuple(map(Space.earlier, later.drawn, (each[self._kept] for each in values)))
            moments.insert(0, Moment(run.epochs[index], past, spaces, drawn))
        return moments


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
