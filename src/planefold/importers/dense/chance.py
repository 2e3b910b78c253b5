"""Noticing that a model is no better than chance on the data, and finding why by trying."""

from collections.abc import Iterator

import numpy as np

from planefold.analysis.health import health_of
from planefold.analysis.origins import has_stalled
from planefold.analysis.scores import beats_chance, best_order, chance_level
from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.errors import listed
from planefold.geometry.statistics import sample, score, standardiser
from planefold.network import Network
from planefold.network.features import categorical_mask
from planefold.run.run import Run
from planefold.run.scores import outranks

TRIED_ROWS = 5000


def chance_note(run: Run, unscaled: Network | None) -> str | None:
    """A warning with the likely cause. `unscaled` is the network without its `preprocess`."""
    network, data = run.network, run.data
    if not data or not np.ptp(data.y):  # With one answer for all rows, chance has no meaning.
        return None
    reached = score(run.decisions, data.y, bool(data.classes))
    if beats_chance(reached, data):
        return None
    chance = chance_level(data)
    if data.classes:
        fact = f"it gets {reached:.0%} of the rows right, and a constant guess gets {chance:.0%}"
    else:
        fact = f"its R² is {reached:.3g}, and always guessing the mean gives 0"
    rows = sample(len(data), TRIED_ROWS)
    tried = list(_repairs(network, data.subset(rows), unscaled))
    best = max(result for result, _ in tried)
    # The simplest repair that does about as well as any.
    result, repair = next(pair for pair in tried if pair[0] >= best - 0.02)
    # A model whose loss never moved has learnt nothing, so a repair could help only by luck.
    if result > chance + (1 - chance) / 3 and not has_stalled(run.history):
        shown = f"{result:.0%}" if data.classes else f"an R² of {result:.2f}"
        cause = f"It reaches {shown} {repair}."
    elif len(data.classes) == 2 and outranks(run.scores, data.y, 1) > 3:
        return None  # A rare class may be ranked well, and yet seldom win.
    else:
        cause = _own_fault(run)
    return f"The model does no better than chance on this data: {fact}. {cause}"


def usual_scalings(X: Array) -> dict[str, Array]:
    """The inputs as a model is most often trained on them, by description."""
    (mean, spread), span = standardiser(X), np.ptp(X, axis=0)
    return {
        "standardised inputs": (X - mean) / spread,
        "inputs scaled from 0 to 1": (X - X.min(axis=0)) / np.where(span > 0, span, 1),
    }


def _own_fault(run: Run) -> str:
    """The likely cause when no repair helps."""
    worst = [str(fault) for fault in health_of(run).findings[:1]]
    if run.history and worst:
        return worst[0]
    tried = "Rescaling does not help"
    tried += ", nor does another order of classes." if run.classes else "."
    return " ".join(
        [tried, *worst, f"Check the columns' order and units{' too' if worst else ''}."]
    )


def _repairs(
    network: Network, data: Dataset, unscaled: Network | None
) -> Iterator[tuple[float, str]]:
    """The score after each repair, the simplest first."""
    X = data.X if network.fill is None else np.where(np.isnan(data.X), network.fill, data.X)
    advice = (
        "which it was probably trained on. Give that scaling as preprocess= (--means, --scales)"
    )
    ways = [("", network.decide(data.X))]
    if unscaled:
        without = "without preprocess= (--means, --scales), so the data may be scaled already"
        ways.append((without, unscaled.decide(X)))
    is_category = categorical_mask(network.schema)
    for name, scaled in usual_scalings(X).items():
        ways.append((f"on {name}, {advice}", network.decide(np.where(is_category, data.X, scaled))))
    for way, guess in ways[1:]:
        yield score(guess, data.y, bool(network.classes)), way
    for way, guess in ways:
        if network.classes:
            result, change = _reordered(network, guess, data.y)
        else:
            result, change = _rescaled(guess, data.y)
        yield result, f"{change}{', and ' if way else ''}{way}"


def _reordered(network: Network, guess: Array, y: Array) -> tuple[float, str]:
    best, truths = best_order(guess, y, len(network.classes))
    order = listed(network.classes[truth] for truth in truths)
    return best, f"with classes= (--classes) in the order {order}"


def _rescaled(guess: Array, y: Array) -> tuple[float, str]:
    (guess_mean, guess_spread), (mean, spread) = standardiser(guess), standardiser(y)
    result = score((guess - guess_mean) / guess_spread * spread + mean, y, False)
    return result, "with its output rescaled, as if it was trained on a scaled target"
