"""Noticing that a live network has blown up, so that the page can go back to its best weights."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import final

import numpy as np

from planefold.arrays import Numeric
from planefold.learning.losses import BLOWN, BLOWN_STEPS, HUGE
from planefold.scene import Formula, Loop, join, state, take
from planefold.views.dense.live.progress import Progress

# A network has learnt something once its loss is below this share of a guess's. It has lost that
# if the loss goes half of the way back.
LEARNT = 0.75
# A loss that is too high must stay so for `BLOWN_STEPS` or this many epochs, since training has
# spikes. Unless it is `BLOWN`, it must be seen in this many pictures, which may be far apart.
BAD_EPOCHS, BAD_PICTURES = 20, 3


@final
@dataclass(frozen=True, eq=False)
class Guard:
    progress: Progress

    @cached_property
    def best(self) -> Formula:
        """The lowest `_objective` of any earlier picture."""
        return state("best loss", np.inf)

    @cached_property
    def _objective(self) -> Numeric:
        """The training loss and the penalties: a strong penalty raises the loss, and rightly."""
        learner, knobs = self.progress.learner, self.progress.learner.knobs
        l1, l2 = knobs.value("l1"), knobs.value("l2")
        penalties = sum(
            used * np.sum(l1 * np.abs(weights) + l2 / 2 * weights * weights)
            for (weights, _), used in zip(learner.layers, learner.in_use, strict=True)
        )
        units = knobs.by_task(lambda task: task.scaling.output_scale**2)
        return self.progress.losses[0] + units * penalties

    def kept_in(self, loop: Loop) -> Loop:
        """The loop, with a fault for a blow-up. Only a picture that is the best so far is safe."""
        progress, learner, knobs = self.progress, self.progress.learner, self.progress.learner.knobs
        guess = knobs.by_task(lambda task: task.baseline)
        # The perceptron rule has no rate to lower, and its loss jumps about unless it ends.
        has_learnt = self.best < (0 if knobs.tasks[0].settings.perceptron else LEARNT) * guess
        is_blown = ~(progress.losses[0] <= BLOWN * progress.untrained)
        # Since the last good picture: the rows seen at it, the pictures, and the highest rate.
        since, rates = state("since good", np.zeros(3)), knobs.menus["learning_rate"].widget
        is_lost = has_learnt & (self._objective > (self.best + guess) / 2)
        is_bad = is_blown | is_lost | ((since[1] > 0) & (progress.losses[0] > progress.untrained))
        worse = np.stack([since[0], since[1] + 1, np.maximum(since[2], rates.control)])
        now = np.where(is_bad, worse, learner.seen * np.array([1, 0, 0]))
        patience = np.minimum(BLOWN_STEPS * learner.batch_size, BAD_EPOCHS * learner.row_count)
        has_lasted = (learner.seen - now[0] >= patience) & (is_blown | (now[1] >= BAD_PICTURES))
        largest = np.max(np.stack([np.max(np.abs(own)) for own in learner.moments]))
        said = "Training blew up, so it has paused and gone back to its best weights. "
        fault = np.where(has_lasted | ~(largest < HUGE), join(said, self._cause(worse[2])), "")
        is_best = self._objective <= self.best
        record = {self.best: np.where(is_best, self._objective, self.best), since: now}
        return replace(loop, record={**loop.record, **record}, fault=fault, safe=is_best)

    def _cause(self, highest: Numeric) -> Numeric:
        """Why, given the `highest` rate's place in its menu. It names only what can be lowered."""
        knobs = self.progress.learner.knobs
        advice = " is so high that each step overshoots. Choose a lower one."
        rate, l2 = knobs.menus["learning_rate"], knobs.menus["l2"]
        cause: Numeric = "Its steps are too large for this network, and overshoot."
        if "learning_rate" in knobs.shown:
            cause = join("The learning rate ", take(rate.widget.options, highest), advice)
        if "l2" in knobs.shown:
            by_penalty = (l2.value * rate.value > 0.1) & (l2.value > rate.value)
            cause = np.where(by_penalty, join("The L2 penalty ", l2.text, advice), cause)
        return cause
