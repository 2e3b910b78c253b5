"""Which two or three classes to set against one another."""

from planefold.analysis.layers import confused_pairs
from planefold.arrays import Array
from planefold.errors import PlanefoldError, listed
from planefold.run.run import Run
from planefold.views.options import Name, position

# A page offers this many of the most confused pairs, and at least the second.
MOST_PAIRS, FEWEST_PAIRS = 8, 3


def most_confused(decisions: Array, y: Array, classes: int) -> list[list[int]]:
    """The most confused pairs, the worst first. Of three classes, all three are offered too."""
    pairs = confused_pairs(decisions, y, classes)[:MOST_PAIRS]
    groups = [[p.first, p.second] for i, p in enumerate(pairs) if p.mixed or i < FEWEST_PAIRS]
    if not groups:  # All rows have one class.
        return [sorted([int(y[0]), int(y[0] == 0)])]
    return [*groups, [0, 1, 2]] if classes == 3 else groups


def chosen_classes(run: Run, classes: tuple[Name, ...]) -> list[int]:
    group = sorted({position("class", name, run.classes) for name in classes})
    if len(group) not in (2, 3):
        raise PlanefoldError(
            f"A plane holds the contest of two or three different classes, not {len(group)}. "
            f"Choose among {listed(run.classes)}."
        )
    return group
