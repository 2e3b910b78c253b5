"""The section on where the model goes wrong."""

import numpy as np

from planefold import views
from planefold.analysis.scores import confusion
from planefold.numerals import amount
from planefold.report.prose import Parts, paragraph
from planefold.run.run import Run
from planefold.run.scores import Evaluation
from planefold.views.context import ViewContext
from planefold.views.naming import class_names
from planefold.views.parts.rows.examples import Examples
from planefold.views.wording import counted


def section(context: ViewContext) -> Parts:
    if (on := context.run.evaluation) and (on.decisions != on.y).any():
        yield "## Where it goes wrong"
        yield paragraph(*(_commonest if context.classes else _worst)(context.run, on))
        yield views.mistakes(context)


def _commonest(run: Run, on: Evaluation) -> list[str]:
    wrong = confusion(on.decisions, on.y, len(run.classes))
    np.fill_diagonal(wrong, 0)
    truth, answer = np.unravel_index(wrong.argmax(), wrong.shape)
    names, total = class_names(run), int(wrong.sum())
    mistake = f"the truth is {names[truth]} and it says {names[answer]}"
    share = f"In {wrong.max():,} of them" if wrong.max() < total else "Each time"
    said = f"It is wrong on {total:,} of the {counted(len(on.y), 'row')} scored."
    if wrong.max() == 1:
        return [said, "No mistake is made twice." if total > 1 else f"There {mistake}."]
    return [said, f"{share}, {mistake}."]


def _worst(run: Run, on: Evaluation) -> list[str]:
    worst = np.abs(on.decisions - on.y).argmax()
    name = Examples(run, np.flatnonzero(on.rows)[[worst]]).names[0]
    return [
        f"Its worst miss among the {counted(len(on.y), 'row')} scored is {name}:",
        f"it says {amount(on.decisions[worst])}, and the truth is {amount(on.y[worst])}.",
    ]
