"""A score for the reader of a live page to reach, and whether it can be reached."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import final

import numpy as np

from planefold.arrays import Numeric
from planefold.errors import PlanefoldError
from planefold.numerals import rounded
from planefold.progress import remark
from planefold.scene import Formula, Loop, choose, join, number, state
from planefold.views.dense.live.knobs import Knobs
from planefold.views.dense.live.progress import Progress
from planefold.views.dense.live.task import Task
from planefold.views.wording import counted

# A score that equals the goal may come out a rounding error short.
SLACK = 1e-12


@final
@dataclass(frozen=True, eq=False)
class Goal:
    """An accuracy or R² on the test rows, or else the training rows, with so few hidden neurons."""

    progress: Progress
    score: float
    neurons: int | None

    def __post_init__(self) -> None:
        if not self._shapes:
            fewest = min(map(sum, _buildable(self.progress.learner.knobs, 0)))
            raise PlanefoldError(
                f"No reader can meet goal_neurons={self.neurons}: these controls leave at least "
                f"{counted(fewest, 'hidden neuron')}. Raise it, or offer layers or neurons."
            )

    @cached_property
    def _shapes(self) -> list[tuple[int, ...]]:
        """Large networks that the reader can build and that have few enough neurons."""
        knobs = self.progress.learner.knobs
        most = knobs.most_layers * knobs.most_neurons if self.neurons is None else self.neurons
        return [hidden for hidden in _buildable(knobs, most) if sum(hidden) <= most]

    @cached_property
    def _used(self) -> Numeric:
        """The hidden neurons that the reader's network has."""
        learner = self.progress.learner
        return sum(n * on for n, on in zip(learner.knobs.neurons, learner.in_use, strict=False))

    @cached_property
    def _known(self) -> Formula:
        return state("goal's epoch", -1)

    @cached_property
    def epoch(self) -> Numeric:
        """The epoch of the first picture that met the goal, or else −1."""
        train, test = self.progress.scores
        score: Numeric = np.where(self.progress.has_tests, test, train)
        met = score >= self.score - SLACK
        met = met if self.neurons is None else met & (self._used <= self.neurons)
        return np.where(met & (self._known < 0), np.floor(self.progress.epoch), self._known)

    def kept_in(self, loop: Loop) -> Loop:
        """The loop, remembering the goal's epoch, which no blow-up goes back past."""
        safe = loop.safe | (self.epoch != self._known)
        return replace(loop, record={**loop.record, self._known: self.epoch}, safe=safe)

    @property
    def status(self) -> Numeric:
        progress, knobs = self.progress, self.progress.learner.knobs
        aims = [f"R² of {self.score:g}", f"{rounded(100 * self.score)}% right"]
        rows = choose(progress.has_tests, ["training", "test"])
        aim = join(choose(progress.has_classes, aims), " on the ", rows, " rows")
        hints = knobs.by_task(self._doubt)
        if self.neurons is not None:
            aim = join(aim, f", with at most {counted(self.neurons, 'hidden neuron')}")
            too_many = join(" This network has ", number(self._used, 0), ".")
            hints = join(np.where(self._used > self.neurons, too_many, ""), hints)
        reached = join("✓ Goal reached: ", aim, ", at epoch ", number(self.epoch, 0), ".")
        return np.where(self.epoch >= 0, reached, join("Goal: ", aim, ".", hints))

    def _doubt(self, task: Task) -> str:
        """A warning, for the reader and the page's maker, if no trial meets the goal."""
        best = -np.inf
        for hidden in self._shapes:
            best = max(best, _trial(task, hidden, self.progress.learner.knobs))
            if best >= self.score - SLACK:
                return ""
        doubt = f"may be out of reach: the best of our own tries got {task.target.say_score(best)}."
        remark(f"The goal for {task.context.data.name or 'this data'} {doubt}")
        return f" It {doubt}"


def _buildable(knobs: Knobs, most: int) -> list[tuple[int, ...]]:
    """The widest hidden layers that the controls allow, of about `most` neurons in all."""
    own, widths = len(knobs.tasks[0].settings.hidden), [int(n.value) for n in knobs.neurons]
    depths = [own, 1, 2, 0] if "layers" in knobs.shown else [own]
    return [
        (int(np.clip(most // max(depth, 1), 1, knobs.most_neurons)),) * depth
        if "neurons" in knobs.shown
        else tuple(widths[:depth])
        for depth in dict.fromkeys(depths)
        if depth <= knobs.most_layers
    ]


def _trial(task: Task, hidden: tuple[int, ...], knobs: Knobs) -> float:
    """The best score at any checkpoint of `train`, on the page's own rows and inputs."""
    from planefold.learning.train import train

    data = replace(task.context.data.subset(task.context.shown), held_out=task.tested)
    offered = [names[0] for names in knobs.menus["activation"].values]
    activation = "step" if task.settings.perceptron else "tanh" if "tanh" in offered else offered[0]
    terms = task.network.input_map.terms if task.network.input_map else ()
    run = train(data, hidden=hidden, activation=activation, derived=terms)
    rows = task.tested if task.tested.any() else ~task.tested
    networks = map(run.at, range(len(run.epochs)))
    return max(task.target.score(each.decide(data.X[rows]), data.y[rows]) for each in networks)
