"""Noticing that a live network has blown up, so that the page can go back to its best weights."""

from dataclasses import replace

import numpy as np

from planefold.arrays import Numeric
from planefold.learning.losses import BLOWN, BLOWN_STEPS, HUGE
from planefold.scene import Loop, join, state, take
from planefold.views.dense.live.knobs import Knobs
from planefold.views.dense.live.progress import Progress

# A network has learnt something once its loss is below this share of a guess's. It has lost that
# if the loss goes half of the way back.
LEARNT = 0.75
# A loss that is too high must stay so for `BLOWN_STEPS` or this many epochs, since training has
# spikes. Unless it is `BLOWN`, it must be seen in this many pictures, which may be far apart.
BAD_EPOCHS, BAD_PICTURES = 20, 3
# The lowest loss, with its penalties, of any earlier picture.
BEST = state("best loss", np.inf)
# Since the last good picture: the rows seen at it, the pictures, and the highest rate's place.
SINCE = state("since good", np.zeros(3))


def guarded(loop: Loop, progress: Progress) -> Loop:
    """The loop, with a fault for a blow-up. Only a picture that is the best so far is safe."""
    learner, knobs, loss = progress.learner, progress.knobs, progress.losses[0]
    # A strong penalty raises the loss, and rightly, so the two are judged together.
    l1, l2 = knobs.value("l1"), knobs.value("l2")
    penalties = sum(
        used * np.sum(l1 * np.abs(weights) + l2 / 2 * weights * weights)
        for (weights, _), used in zip(learner.layers, learner.in_use, strict=True)
    )
    objective = loss + knobs.by_task(lambda task: task.loss_unit) * penalties
    guess, is_best = knobs.by_task(lambda task: task.baseline), objective <= BEST
    # The perceptron rule has no rate to lower, and its loss jumps about unless it ends.
    has_learnt = (0 if knobs.settings.perceptron else LEARNT) * guess > BEST
    is_lost = has_learnt & (objective > (BEST + guess) / 2)
    is_blown = ~(loss <= BLOWN * progress.untrained)
    is_bad = is_blown | is_lost | ((SINCE[1] > 0) & (loss > progress.untrained))

    highest = np.maximum(SINCE[2], knobs.menus["learning_rate"].place)
    worse = np.stack([SINCE[0], SINCE[1] + 1, highest])
    since = np.where(is_bad, worse, learner.seen * np.array([1, 0, 0]))
    patience = np.minimum(BLOWN_STEPS * learner.batch_size, BAD_EPOCHS * learner.row_count)
    has_lasted = (learner.seen - since[0] >= patience) & (is_blown | (since[1] >= BAD_PICTURES))
    largest = np.max(np.stack([np.max(np.abs(own)) for own in learner.moments]))
    said = "Training blew up, so it has paused and gone back to its best weights. "
    fault = np.where(has_lasted | ~(largest < HUGE), join(said, _cause(knobs, worse[2])), "")
    record = {**loop.record, BEST: np.where(is_best, objective, BEST), SINCE: since}
    return replace(loop, record=record, fault=fault, safe=is_best)


def _cause(knobs: Knobs, highest: Numeric) -> Numeric:
    """Why, given the `highest` rate's place in its menu. It names only what can be lowered."""

    def blame(setting: str, words: str, place: Numeric) -> Numeric:
        value = take(knobs.menus[setting].widget.options, place)
        return join(words, value, " is so high that each step overshoots. Choose a lower one.")

    cause: Numeric = "Its steps are too large for this network, and overshoot."
    if "learning_rate" in knobs.shown:
        cause = blame("learning_rate", "The learning rate ", highest)
    if "l2" in knobs.shown:
        rate, l2 = knobs.value("learning_rate"), knobs.value("l2")
        by_penalty = blame("l2", "The L2 penalty ", knobs.menus["l2"].place)
        cause = np.where((l2 * rate > 0.1) & (l2 > rate), by_penalty, cause)
    return cause
