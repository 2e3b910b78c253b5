"""What is predicted of a row: one of some classes, a value, or nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.network import Label
from planefold.numerals import amount, percent, write_number

# A miss of more standard deviations than this counts as this many, so that its square is finite.
LARGEST_MISS = 1e6


@dataclass(frozen=True)
class Target:
    """The base of `Classes`, `Values` and `NoTarget`. Only the last is false.

    `y`, the truths, and `decisions`, a model's answers, are both (rows,): positions among the
    classes, or values. `scores` are (rows, `outputs`).
    """

    classes: tuple[Label, ...] = ()

    task: ClassVar[str] = "regression"
    metric: ClassVar[str] = "R²"
    axis: ClassVar[str] = "R²"  # What a chart of scores calls them.

    @staticmethod
    def of(classes: Sequence[Label]) -> "Classes | Values":
        return Classes(tuple(classes)) if len(classes) else Values()

    @property
    def outputs(self) -> int:
        """How many scores a row has."""
        return len(self.classes) or 1

    def decide(self, scores: Numeric) -> Numeric:
        return scores[..., 0]

    def labels(self, y: Array) -> Array:
        """`y` in the user's own terms."""
        return y

    def strata(self, y: Array) -> Array | None:
        """The classes that a sample or a split must not miss, if there are any."""
        return None

    def guess(self, y: Array) -> float:
        """The one answer that scores best on all of `y`."""
        size = np.abs(y).max() or 1.0
        return float(np.mean(y / size) * size)

    def chance(self, y: Array) -> float:
        """The score of that guess."""
        return 0.0

    def wrong(self, decisions: Array, y: Array) -> Array:
        """Mark the rows that get the wrong class. A value is near or far, but never wrong."""
        return np.zeros(len(y), bool)

    def losses(self, decisions: Array, y: Array) -> Array:
        """Each row's part in the score, which is 1 less their mean."""
        size = np.abs(y).max() or 1.0  # Squares of 1e300 overflow.
        spread = np.std(y / size)
        misses = (decisions - y) / (size * (spread if spread > 1e-14 else 1.0))
        return np.clip(misses, -LARGEST_MISS, LARGEST_MISS) ** 2

    def score(self, decisions: Array, y: Array) -> float:
        """Accuracy or R², which are both 1 at best."""
        missed = np.mean(self.losses(decisions, y))
        return float(1 - missed) if np.ptp(y) else float(missed < 1e-12)

    def write(self, answer: float) -> str:
        """One truth or decision, as text."""
        return amount(answer)

    def write_score(self, score: float) -> str:
        """A score alone: "93%" or "0.87". Only a perfect one is rounded to 100% or 1."""
        near_one = 0.995 <= score < 0.9999995
        return write_number(min(score, 0.999), 3) if near_one else write_number(score, 2)

    def write_interval(self, ends: Sequence[float]) -> list[str]:
        """An interval's ends, as scores that are both as precise as the finer."""
        texts = list(map(self.write_score, ends))
        places = max(len(text.rstrip("%").partition(".")[2]) for text in texts)
        size, unit = (100, "%") if self.classes else (1, "")
        fine = [end * size if end >= 1 else min(end, 0.999) * size for end in ends]
        return [write_number(end, places) + unit for end in fine] if places else texts

    def label_score(self, score: float) -> str:
        """A score for a chart or a table: "93%" or "R² 0.87"."""
        return f"R² {self.write_score(score)}"

    def say_score(self, score: float) -> str:
        """A score to follow "gets" in a sentence: "93% right" or "an R² of 0.87"."""
        return f"an R² of {self.write_score(score)}"


@final
class Values(Target):
    """A number for each row."""


@final
class NoTarget(Target):
    """Rows with no label, or outputs that answer none."""

    task = "embedding"

    def __bool__(self) -> bool:
        return False


@final
class Classes(Target):
    """One of `classes` for each row."""

    task = "classification"
    metric = "accuracy"
    axis = "rows right"

    def decide(self, scores: Numeric) -> Numeric:
        return np.argmax(scores, axis=-1)

    def labels(self, y: Array) -> Array:
        return np.array(self.classes)[y]

    def strata(self, y: Array) -> Array:
        return y

    def guess(self, y: Array) -> int:
        return int(np.bincount(y).argmax())

    def chance(self, y: Array) -> float:
        return float(np.bincount(y).max() / len(y))

    def wrong(self, decisions: Array, y: Array) -> Array:
        return decisions != y

    def losses(self, decisions: Array, y: Array) -> Array:
        return 1.0 * (decisions != y)

    def score(self, decisions: Array, y: Array) -> float:
        return float(np.mean(decisions == y))

    def write(self, answer: float) -> str:
        return str(self.classes[int(answer)])

    def write_score(self, score: float) -> str:
        return percent(score)

    label_score = write_score

    def say_score(self, score: float) -> str:
        return f"{percent(score)} right"
