"""The words that most often carry each answer, over the sentences that were explained."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from planefold.analysis.removal import explained_rows
from planefold.run.run import Run

# A word carries an answer if it has this share of the strongest word's effect towards it.
CARRYING_SHARE = 1 / 3
# One word is a shortcut if it carries this share of a class's sentences, and at least so many.
SHORTCUT_SHARE, FEWEST_CARRIED = 0.5, 5


class Carrier(NamedTuple):
    """A word, the number of sentences whose answer it carries, and its shares there, summed."""

    word: str
    sentences: int
    total: float


class Carriers(NamedTuple):
    """Of the `sentences` that got one answer: the words that carry it, the largest total first."""

    sentences: int
    words: list[Carrier]

    @property
    def shortcut(self) -> Carrier | None:
        least = max(SHORTCUT_SHARE * self.sentences, FEWEST_CARRIED)
        return next((word for word in self.words if word.sentences >= least), None)


def carriers_of(run: Run, least: float) -> list[Carriers]:
    """For each class or, of values, for lowering and for raising. A share under `least` is none."""
    rows, sides = explained_rows(run), len(run.classes) or 2
    counts = [Counter[str]() for _ in range(sides)]
    totals = [defaultdict[str, float](float) for _ in range(sides)]
    for row in rows:
        shares = run.recording.shares[row]
        answers = [run.decisions[row]] if run.classes else [0, 1]
        for side in answers:
            values = shares.values[side] if run.classes else shares.values[0] * (2 * side - 1)
            places = np.flatnonzero(values >= max(CARRYING_SHARE * values.max(), least))
            words = [_bare(shares.words[place]) for place in places]
            counts[side].update(set(words))
            for word, value in zip(words, values[places], strict=True):
                totals[side][word] += value
    return [
        Carriers(
            int(np.sum(run.decisions[rows] == side)) if run.classes else len(rows),
            [
                Carrier(word, counts[side][word], total)
                for word, total in Counter(totals[side]).most_common()
            ],
        )
        for side in range(sides)
    ]


def _bare(word: str) -> str:
    """In lower case, and without the marks around it, unless it is all marks."""
    return re.sub(r"^\W+|\W+$", "", word.casefold()) or word
