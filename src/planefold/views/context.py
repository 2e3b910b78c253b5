"""What every view draws: a run, and the rows of it that are shown."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from planefold.arrays import Array, Numeric, sample
from planefold.data.dataset import Dataset
from planefold.data.outliers import outlier_rows
from planefold.errors import PlanefoldError
from planefold.geometry.statistics import evenly, inliers, missed_classes
from planefold.network import Label, Network
from planefold.run.history import History
from planefold.run.run import Run
from planefold.scene import take
from planefold.scene.controls import Then
from planefold.scene.panel import around
from planefold.views.state import State
from planefold.views.talk import Talk

# More points than this hide one another, and slow a page.
MOST_SHOWN = 2000
# A class is rare when the commonest has this many times its rows.
RARE = 4
Made = TypeVar("Made")


@dataclass(frozen=True, eq=False)
class ViewContext:
    """`shown` holds the positions in the data of the rows drawn, and `row` that of a chosen one.

    `held` are those of all the rows that a page holds, once `linked` has chosen them. A view
    that fills a full frame is told of that by `talk`.
    """

    run: Run
    shown: Array
    row: int | None = None
    held: Array | None = field(default=None, kw_only=True)
    talk: Talk = field(default=Talk(), kw_only=True)

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.run.classes

    @property
    def data(self) -> Dataset:
        """The data, for a view that declares its need of it."""
        assert self.run.data
        return self.run.data

    @property
    def history(self) -> History:
        """The checkpoints, for a view that declares its need of them."""
        assert self.run.history
        return self.run.history

    @cached_property
    def y(self) -> Array:
        return self.run.data.y[self.shown] if self.run.data else np.zeros(0, int)

    @cached_property
    def value_range(self) -> Array:
        """The values that the ends of the colour ramp stand for, in regression."""
        # They come from the whole data, so that a value has one colour however few rows are drawn.
        values = self.data.y[~outlier_rows(self.data)]
        return usual_range(values[sample(len(values), 5000)])

    @cached_property
    def state(self) -> State:
        """What the reader has chosen, as formulas for the rows shown."""
        return State(self.run, self.shown, self.held, self.row)

    @property
    def stored(self) -> Array:
        """The positions of the rows that every figure can follow."""
        return self.shown if self.held is None else self.held

    @cached_property
    def whole(self) -> Self:
        """This linked context, showing all the rows held in their order, as a table does."""
        assert self.held is not None
        return replace(self, shown=np.sort(self.held))

    def thinned(self, most: int) -> Self:
        """With about `most` rows and every class, for views that draw each row several times."""
        kept = np.isin(np.arange(len(self.shown)), evenly(len(self.shown), most))
        if self.classes:
            kept[np.unique(self.y, return_index=True)[1]] = True
        return self if kept.all() else replace(self, shown=self.shown[kept])

    def once(self, make: Callable[[Self], Made]) -> Made:
        """`make` of this context, computed once. The playground keeps it while the weights move."""
        made = vars(self).setdefault("made", {})
        return made[make] if make in made else made.setdefault(make, make(self))

    def become(self, place: Numeric) -> Then:
        """What to set when the reader chooses the row at this place among those shown."""
        return {self.state.row: take(self.state.numbers, place), **self.following(place)}

    def following(self, place: Numeric) -> Then:
        """What else changes with the row. A place of −1 changes nothing."""
        return {}


def usual_range(values: Array) -> Array:
    """The lowest and highest value that is no far outlier."""
    return around(values[inliers(values[:, None]), None], 0)


def as_run(source: Any) -> Run:
    run = Run(source) if isinstance(source, Network) else source
    if not isinstance(run, Run):
        raise PlanefoldError(
            f"A view draws a run or a network, but got {type(source).__name__}. "
            "Make a run with train(data) or from_model(model, data)."
        )
    return run


def shown_rows(run: Run) -> Array:
    """A sample that leaves no class out, in the order of drawing."""
    if not (data := run.data):
        return np.zeros(0, int)
    kept = run.space_rows
    places = sample(len(kept), MOST_SHOWN)
    if data.classes:
        places = np.append(places, missed_classes(data.y[kept], places))
    return drawing_order(data, kept[places])


def drawing_order(data: Dataset, rows: Array) -> Array:
    """Shuffled so that no class hides another, but with rare classes last, to lie on top."""
    rows = np.random.default_rng(0).permutation(rows)
    if not data.classes:
        return rows
    is_rare = data.counts < data.counts.max() / RARE
    return rows[np.argsort(is_rare[data.y[rows]], kind="stable")]
