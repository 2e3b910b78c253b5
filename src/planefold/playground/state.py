"""What a reader has made in a playground, and the earlier states that Undo goes back to."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import final

from planefold import limits
from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.errors import PlanefoldError
from planefold.playground.experiment import Experiment
from planefold.playground.options import PlayOptions
from planefold.playground.upload import Upload

MOST_SETS = 50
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
class State:
    """`own` holds each of the reader's sets under its name in the setting "data"."""

    options: PlayOptions
    experiment: Experiment
    own: Mapping[str, OwnSet]

    @property
    def own_set(self) -> OwnSet | None:
        """The set in use, unless it is built in."""
        return self.own.get(self.options["data"])

    def free_name(self, kind: str) -> str:
        """A name for another set: "painted", then "painted-2"."""
        limits.check(len(self.own) + 1, MOST_SETS, "data sets of your own in this tab")
        names = (kind, *(f"{kind}-{n}" for n in range(2, MOST_SETS + 1)))
        return next(name for name in names if name not in self.own)


# What was done, in words that can follow "Undo", and the state on the other side of it.
UndoStep = tuple[str, State]


@final
class UndoStack:
    """All the changes of one gesture are one step. Set `in_gesture` to False when it ends."""

    def __init__(self) -> None:
        self.done: list[UndoStep] = []
        self.undone: list[UndoStep] = []
        self.in_gesture = False

    def push(self, what: str, before: State) -> None:
        """Keep a state that is being replaced, and any training that Redo would have reached.

        When room is short the least trained go first, so that no number of small changes pushes
        out a trained network.
        """
        if self.in_gesture:
            return
        left = [("going back", state) for _, state in self.undone if state.experiment.trained]
        done = [*self.done, *left, (what, before)]
        self.done, self.undone, self.in_gesture = done, [], True
        while len(done) > 2 and sum(map(_size, done)) > MOST_NUMBERS:
            done.remove(min(done[:-1], key=lambda step: step[1].experiment.trained))

    def undo(self, present: State) -> State:
        return _swap(present, self.done, self.undone, verb="undo")

    def redo(self, present: State) -> State:
        return _swap(present, self.undone, self.done, verb="redo")


def _size(step: UndoStep) -> int:
    return max(step[1].experiment.size, SMALLEST_STEP)


def _swap(present: State, source: list[UndoStep], target: list[UndoStep], *, verb: str) -> State:
    if not source:
        raise PlanefoldError(f"There is nothing to {verb}.")
    what, state = source.pop()
    target.append((what, present))
    return state
