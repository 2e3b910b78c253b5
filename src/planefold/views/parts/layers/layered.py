"""The spaces that a view draws, and which of their rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, final

import numpy as np

from planefold.analysis.layers import has_memorised
from planefold.arrays import Array
from planefold.errors import PlanefoldError, check_choice, listed
from planefold.geometry.statistics import evenly
from planefold.run.recording import RecordedLayer
from planefold.run.run import Run
from planefold.run.space import Space, spaces_of
from planefold.views.context import ViewContext
from planefold.views.parts.rows.examples import Examples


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
        spaces, shown = run.spaces, context.shown
        if context.row is not None and context.row not in shown and context.row in run.space_rows:
            shown = np.append(shown, context.row)
        if rows == "test":
            if run.held_out is None or not run.held_out[shown].any():
                raise PlanefoldError("No test rows are known. Mark yours with held_out.")
            kept, shown = run.held_out[run.space_rows], shown[run.held_out[shown]]
            layers = [RecordedLayer(s.name, s.values[kept], s.pooling) for s in spaces]
            spaces = spaces_of(layers, run.space_rows[kept], context.data)
        if shown is not context.shown:
            context = replace(context, shown=shown)
        return Layered(context, spaces, rows == "test")

    @cached_property
    def examples(self) -> Examples:
        """The rows shown, as themselves. Panels share them, so that a page stores them once."""
        return Examples(self.context.run, self.context.shown)

    @cached_property
    def places(self) -> Array:
        """Where the rows shown are among those of the spaces."""
        return np.searchsorted(self.spaces[0].rows, self.context.shown)

    def moments(self, most: int) -> list[Moment]:
        """At most `most` moments of training in order, of which the last is the final model."""
        run, rows = self.context.run, self.spaces[0].rows
        epochs, kept = run.epochs, np.searchsorted(run.space_rows, rows)
        chosen = evenly(len(epochs), most)[:-1]
        decisions = run.decisions[rows] if run.answers else None
        moments = [Moment(epochs[-1] if len(chosen) else None, self.spaces, decisions)]
        for index in chosen[::-1]:
            past = run.until(index)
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
