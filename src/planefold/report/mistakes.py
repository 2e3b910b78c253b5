"""The section on where the model goes wrong."""

import numpy as np

from planefold import views
from planefold.analysis.scores import confusion
from planefold.numerals import amount
from planefold.report.performance import judged
from planefold.report.prose import Parts, paragraph
from planefold.run.run import Run
from planefold.views.context import ViewContext
from planefold.views.naming import class_names
from planefold.views.wording import counted


def section(context: ViewContext) -> Parts:
    if said := _sentences(context.run):
        yield "## Where it goes wrong"
        yield paragraph(*said)
        yield views.mistakes(context)


def _sentences(run: Run) -> list[str]:
    """There are none if nothing is scored, or nothing is wrong."""
    if not (on := judged(run)) or (on.said == on.y).all():
        return []
    if not run.classes:
        half, most = np.quantile(np.abs(on.said - on.y), [0.5, 0.9], method="higher")
        return [
            f"Half of the rows scored are off by {amount(half)} or less, "
            f"and one in ten by {amount(most)} or more."
        ]
    wrong = confusion(on.said, on.y, len(run.classes))
    np.fill_diagonal(wrong, 0)
    truth, answer = np.unravel_index(wrong.argmax(), wrong.shape)
    names, total = class_names(run), int(wrong.sum())
    mistake = f"it takes {names[truth]} for {names[answer]}"
    share = f"In {wrong.max():,} of them" if wrong.max() < total else "Each time"
    return [
        f"It is wrong on {total:,} of the {counted(len(on.y), 'row')} scored.",
        f"{share}, {mistake}." if total > 1 else f"There {mistake}.",
    ]
