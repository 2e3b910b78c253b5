"""Why X gets its answer, in one plain sentence."""

import numpy as np

from planefold.analysis.importance import Importance
from planefold.arrays import Numeric
from planefold.run.run import Run
from planefold.scene import join, take
from planefold.views.parts import contribution_scale as scale
from planefold.views.why.waterfall import Shares

# A column is a reason if it pulls this share of a noticeable effect.
LEAST_PULL = 0.4
# A second reason, or one against, is given if it pulls this share of what the first does.
SECOND_PULL = 1 / 3


def reason(
    run: Run, found: Importance, shares: Shares, values: Numeric, answer: Numeric
) -> Numeric:
    """The end of the verdict's sentence. `values` holds X's text for each player."""
    start: Numeric
    if run.classes:
        way = 2 * answer - 1 if len(run.classes) == 2 else 1
        start, plain = ",", ", though none of its columns speaks much for that."
    else:
        way = np.where(np.sum(shares.values) < 0, -1, 1)
        start = np.where(way < 0, ", below the average", ", above the average")
        plain = ", which is close to the average."
    pulls = way * shares.values[: len(found.players)]
    order = np.argsort(-pulls)
    facts = take(join(np.array([g.feature.name for g in found.players]), " is ", values), order)
    pulls, least = take(pulls, order), LEAST_PULL * scale.noticeable_size(run)
    words = [start, " mainly because ", facts[0]]
    if len(found.players) > 1:
        words.append(np.where(pulls[1] > SECOND_PULL * pulls[0], join(" and ", facts[1]), ""))
        words.append(
            np.where(-pulls[-1] > SECOND_PULL * pulls[0], join(", although ", facts[-1]), "")
        )
    return np.where(pulls[0] > least, join(*words, "."), plain)
