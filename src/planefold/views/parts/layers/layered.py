"""The spaces that a view draws, and which of their rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, final

import numpy as np

from planefold.analysis.checkpoints import epochs_of, run_at
from planefold.analysis.layers import has_memorised
from planefold.arrays import Array
from planefold.errors import PlanefoldError, check_choice, listed
from planefold.geometry.statistics import evenly
from planefold.run.recording import RecordedLayer
from planefold.run.run import Run
from planefold.run.space import Space, spaces_of
from planefold.views.context import ViewContext


@final
@dataclass(frozen=True, eq=False)
class Moment:
    """The model at one epoch: its spaces, and its answer for each of their rows if it has any."""

    epoch: float | None
    spaces: tuple[Space, ...]
    decisions: Array | None


@final
@dataclass(frozen=True, eq=False)
class Layered:
    """`spaces` hold every row that `context` shows. They are the run's own unless `test_only`."""

    context: ViewContext
    spaces: tuple[Space, ...]
    test_only: bool

    @staticmethod
    def of(context: ViewContext, rows: Any = None) -> "Layered":
        """`rows` is "all" or "test". Left out, it is "test" for a model that has memorised."""
        run = context.run
        rows = rows or ("test" if has_memorised(run) else "all")
        check_choice("value of rows", rows, ("all", "test"))
        if rows == "all":
            return Layered(_showing(context, context.shown), run.spaces, False)
        if run.held_out is None or not run.held_out[context.shown].any():
            raise PlanefoldError("No test rows are known. Mark yours with held_out.")
        kept = run.held_out[run.space_rows]
        layers = [RecordedLayer(s.name, s.values[kept], s.pooling) for s in run.spaces]
        spaces = spaces_of(layers, run.space_rows[kept], context.data)
        return Layered(_showing(context, context.shown[run.held_out[context.shown]]), spaces, True)

    @cached_property
    def places(self) -> Array:
        """Where the rows shown are among those of the spaces."""
        return np.searchsorted(self.spaces[0].rows, self.context.shown)

    def moments(self, most: int) -> list[Moment]:
        """At most `most` moments of training in order, of which the last is the final model."""
        run, rows = self.context.run, self.spaces[0].rows
        epochs, kept = epochs_of(run), np.searchsorted(run.space_rows, rows)
        chosen = evenly(len(epochs), most)[:-1]
        decisions = run.decisions[rows] if run.answers else None
        moments = [Moment(epochs[-1] if len(chosen) else None, self.spaces, decisions)]
        for index in chosen[::-1]:
            past = run_at(run, index)
            values = [space.values[kept] for space in past.spaces]
            spaces = tuple(map(Space.earlier, moments[0].spaces, values))
            decisions = past.decisions[rows] if past.answers else None
            moments.insert(0, Moment(epochs[index], spaces, decisions))
        return moments


def layer_position(run: Run, layer: Any) -> int:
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


def _showing(context: ViewContext, shown: Array) -> ViewContext:
    """The context with these rows, and the chosen one if the spaces hold it."""
    row, run = context.row, context.run
    if row is not None and row not in context.shown and row in run.space_rows:
        shown = np.append(shown, row) if len(shown) == len(context.shown) else shown
    return context if np.array_equal(shown, context.shown) else replace(context, shown=shown)
