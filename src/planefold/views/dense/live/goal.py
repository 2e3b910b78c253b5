"""A score for the reader of a live page to reach, and whether it can be reached."""

from dataclasses import replace

import numpy as np

from planefold.arrays import Numeric
from planefold.errors import PlanefoldError
from planefold.numerals import rounded
from planefold.progress import remark
from planefold.scene import Loop, choose, join, number, state
from planefold.views.dense.live.knobs import Knobs
from planefold.views.dense.live.progress import Progress
from planefold.views.dense.live.task import Task
from planefold.views.wording import counted

# A score that equals the goal may come out a rounding error short.
SLACK = 1e-12
# The epoch of the first picture that met the goal, or else −1.
REACHED = state("goal's epoch", -1)


def with_goal(
    loop: Loop, progress: Progress, score: float, neurons: int | None
) -> tuple[Loop, Numeric]:
    """The loop, which remembers the goal's epoch and never goes back past it; and a line of status.

    The `score` is on the test rows, or else the training rows, with at most so many `neurons`.
    """
    knobs, (train, test) = progress.knobs, progress.scores
    shapes = _buildable(knobs, neurons)
    met: Numeric = np.where(progress.has_tests, test, train) >= score - SLACK
    aims = [f"R² of {score:g}", f"{rounded(100 * score)}% right"]
    rows = choose(progress.has_tests, ["training", "test"])
    aim = join(choose(progress.has_classes, aims), " on the ", rows, " rows")
    hints = knobs.by_task(lambda task: _doubt(task, shapes, knobs, score))
    if neurons is not None:
        used = sum(n * on for n, on in zip(knobs.neurons, progress.learner.in_use, strict=False))
        met = met & (used <= neurons)
        aim = join(aim, f", with at most {counted(neurons, 'hidden neuron')}")
        too_many = join(" This network has ", number(used, 0), ".")
        hints = join(np.where(used > neurons, too_many, ""), hints)
    epoch = np.where(met & (REACHED < 0), np.floor(progress.epoch), REACHED)
    reached = join("✓ Goal reached: ", aim, ", at epoch ", number(epoch, 0), ".")
    safe = loop.safe | (epoch != REACHED)
    loop = replace(loop, record={**loop.record, REACHED: epoch}, safe=safe)
    return loop, np.where(epoch >= 0, reached, join("Goal: ", aim, ".", hints))


def _buildable(knobs: Knobs, neurons: int | None) -> list[tuple[int, ...]]:
    """The widest hidden layers that the controls allow, with at most so many neurons in all."""
    most = knobs.most_layers * knobs.most_neurons if neurons is None else neurons
    own, widths = len(knobs.settings.hidden), [int(n.value) for n in knobs.neurons]
    shapes = [
        (int(np.clip(most // max(depth, 1), 1, knobs.most_neurons)),) * depth
        if "neurons" in knobs.shown
        else tuple(widths[:depth])
        for depth in dict.fromkeys([own, 1, 2, 0] if "layers" in knobs.shown else [own])
        if depth <= knobs.most_layers
    ]
    if (fewest := min(map(sum, shapes))) > most:
        raise PlanefoldError(
            f"No reader can meet goal_neurons={neurons}: these controls leave at least "
            f"{counted(fewest, 'hidden neuron')}. Raise it, or offer layers or neurons."
        )
    return [hidden for hidden in shapes if sum(hidden) <= most]


def _doubt(task: Task, shapes: list[tuple[int, ...]], knobs: Knobs, goal: float) -> str:
    """A warning, for the reader and the page's maker, if `train` meets the goal with no shape.

    It trains on the page's own rows and inputs, and any checkpoint counts. The maker is also told
    of a goal that needs no training.
    """
    from planefold.learning.train import train

    data = replace(task.context.data.subset(task.context.shown), held_out=task.tested)
    offered = [names[0] for names in knobs.menus["activation"].values]
    activation = "step" if task.settings.perceptron else "tanh" if "tanh" in offered else offered[0]
    terms = task.network.input_map.terms if task.network.input_map else ()
    rows, best = task.tested if task.tested.any() else task.trained, -np.inf
    about = f"The goal for {data.name or 'this data'}"
    guesses = np.full_like(data.y[rows], task.target.guess(data.y[task.trained]))
    if (guessed := task.target.score(guesses, data.y[rows])) >= goal - SLACK:
        said = task.target.say_score(guessed)
        remark(f"{about} is too easy: one answer for every row gets {said}.")
    for hidden in shapes:
        run = train(data, hidden=hidden, activation=activation, derived=terms)
        for network in map(run.at, range(len(run.epochs))):
            best = max(best, task.target.score(network.decide(data.X[rows]), data.y[rows]))
        if best >= goal - SLACK:
            return ""
    doubt = f"may be out of reach: the best of our own tries got {task.target.say_score(best)}."
    remark(f"{about} {doubt}")
    return f" It {doubt}"
