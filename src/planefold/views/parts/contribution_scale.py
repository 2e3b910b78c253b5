"""What contributions are counted in, and the colours of their two directions."""

import numpy as np

from planefold.arrays import Numeric
from planefold.geometry.statistics import standardiser
from planefold.network.activations import sigmoid
from planefold.run.run import Run
from planefold.scene import Key, join, number
from planefold.scene.theme import MUTED, NEGATIVE, POSITIVE, class_colour
from planefold.views.naming import class_names
from planefold.views.wording import counted

NOT_CAUSES = "This is what the model does with the columns, not what causes the outcome."


def score_word(run: Run) -> str:
    """What the explained score is, in a word."""
    assert run.data
    if not run.classes:
        return f"predicted {run.data.label}".strip()
    has_odds = run.model.gives_probabilities
    if run.is_dense:  # Separate sigmoids give no odds of one class against the rest.
        last = run.network.layers[-1]
        has_odds &= last.activation != "sigmoid" or last.width == 1
    return "log-odds" if has_odds else "score"


def score_name(run: Run, position: int | None = None) -> str:
    """As in "log-odds of churn = 1". `position` is the class, where there are more than two."""
    if not run.classes:
        return score_word(run)
    position = 1 if len(run.classes) == 2 else position
    whose = "the class predicted" if position is None else class_names(run)[position]
    return f"{score_word(run)} of {whose}"


def noticeable_size(run: Run) -> float:
    """A contribution worth noticing. Axes reach at least this far, so that noise looks small."""
    assert run.data
    return 0.5 if run.classes else float(standardiser(run.data.y)[1]) / 4


def decimals(run: Run) -> float:
    """Enough to show a thirtieth of a noticeable contribution."""
    return float(np.ceil(1.5 - np.log10(noticeable_size(run))))


def chance(log_odds: Numeric) -> Numeric:
    """As a percentage, which is never rounded to 0 or 100."""
    share = 100 * sigmoid(log_odds)
    hedge = np.where(share > 99.9, ">", np.where(share < 0.1, "<", ""))
    return join(hedge, number(np.clip(share, 0.1, 99.9), 1), "%")


def direction_colour(run: Run, values: Numeric, chosen: Numeric) -> Numeric:
    if not run.classes:
        return np.where(values < 0, NEGATIVE, POSITIVE)
    return np.where(
        values < 0, class_colour(0) if len(run.classes) == 2 else MUTED, class_colour(chosen)
    )


def direction_keys(run: Run, tint: float) -> list[Key]:
    """Of many classes, a share that speaks for one has that class's own colour."""
    if len(run.classes) > 2:
        return [Key.area("against the class", MUTED, tint)]
    names = [f"for {name}" for name in class_names(run)[::-1]] or ["raises it", "lowers it"]
    colours = direction_colour(run, np.array([1, -1]), 1)
    return [Key.area(name, colour, tint) for name, colour in zip(names, colours, strict=True)]


def method_note(background: int, pooled: int) -> str:
    note = f"Effects are Shapley values, estimated against {counted(background, 'row')}."
    return f"{note} The {pooled:,} weakest columns count as one." if pooled else note
