"""What a reader has made in a playground, and the earlier work that Undo goes back to."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, final

from planefold import limits
from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.data.generated import BUILT_IN
from planefold.data.sources import dataset
from planefold.errors import PlanefoldError, check_choice
from planefold.playground.experiment import Experiment
from planefold.playground.options import PlayOptions
from planefold.playground.upload import Upload
from planefold.run.run import Run

MOST_SETS = 50
# Data that came with a run or from Python, from a dropped table, and from the brush.
OWN_KINDS = ("given", "uploaded", "painted")
# Undo holds this many numbers. A step counts as at least the second, which allows 300 of them.
MOST_NUMBERS, SMALLEST_STEP = 30_000_000, 100_000


@final
@dataclass(frozen=True, eq=False)
class OwnSet:
    """Rows that are not built in: given as they are, read from an `upload`, or painted.

    Painting leaves the frame at its `bounds`. `stubs` are the rows that clearing had to leave.
    """

    data: Dataset
    upload: Upload | None = None
    bounds: Array | None = None
    stubs: Dataset | None = None


@final
@dataclass(frozen=True, eq=False)
class Work:
    """`own` holds each of the reader's sets under its name in the setting "data"."""

    options: PlayOptions
    experiment: Experiment
    own: Mapping[str, OwnSet]

    @staticmethod
    def start(options: PlayOptions, own: Mapping[str, OwnSet], run: Run | None = None) -> "Work":
        """A new experiment with these options, from its first weights or from a run's."""
        name = options["data"]
        if name.startswith(OWN_KINDS) and name not in own:
            raise PlanefoldError(
                f"A link does not carry {name} data. Drop the table here to use it."
            )
        check_choice("data", name, (*BUILT_IN, *own))
        data = own[name].data if name in own else built_in(name, **options.shape)
        return Work(options, Experiment(data, options.settings(data.schema), run), own)

    @property
    def own_set(self) -> OwnSet:
        """The set in use. A built-in one has only its `data`."""
        return self.own.get(self.options["data"]) or OwnSet(self.experiment.data)

    def free_name(self, kind: str) -> str:
        """A name for another set: "painted", then "painted-2"."""
        limits.check(len(self.own) + 1, MOST_SETS, "data sets of your own in this tab")
        names = (kind, *(f"{kind}-{n}" for n in range(2, MOST_SETS + 1)))
        return next(name for name in names if name not in self.own)


@lru_cache(64)
def built_in(name: str, **shape: Any) -> Dataset:
    """The very same object for the same rows, by which a display knows to keep its plane."""
    return dataset(name, **shape)


# What was done, in words that can follow "Undo", and the work on the other side of it.
UndoStep = tuple[str, Work]


@final
class UndoStack:
    """All the changes of one gesture are one step. Set `in_gesture` to False when it ends."""

    def __init__(self) -> None:
        self.done: list[UndoStep] = []
        self.undone: list[UndoStep] = []
        self.in_gesture = False

    def push(self, what: str, before: Work) -> None:
        """Keep work that is being replaced, and any training that Redo would have reached.

        When room is short the least trained go first, so that no number of small changes pushes
        out a trained network.
        """
        if self.in_gesture:
            return
        left = [("going back", work) for _, work in self.undone if work.experiment.trained]
        done = [*self.done, *left, (what, before)]
        self.done, self.undone, self.in_gesture = done, [], True
        while len(done) > 2 and sum(map(_size, done)) > MOST_NUMBERS:
            done.remove(min(done[:-1], key=lambda step: step[1].experiment.trained))

    def swap(self, present: Work, *, redo: bool) -> Work:
        """Take the work one step back, or with `redo` one step on, and keep the present."""
        source, target = (self.undone, self.done) if redo else (self.done, self.undone)
        if not source:
            raise PlanefoldError(f"There is nothing to {'redo' if redo else 'undo'}.")
        what, work = source.pop()
        target.append((what, present))
        return work


def _size(step: UndoStep) -> int:
    return max(step[1].experiment.size, SMALLEST_STEP)
