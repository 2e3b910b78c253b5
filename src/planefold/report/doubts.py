"""The section on labels that look wrong."""

from dataclasses import replace

import numpy as np

from planefold.analysis.doubts import doubts_of
from planefold.figure import Figure
from planefold.numerals import percent
from planefold.report.prose import Parts, paragraph
from planefold.run.run import Run
from planefold.scene import Scene, TableColumn
from planefold.views.context import ViewContext
from planefold.views.parts.rows.examples import pictures
from planefold.views.parts.rows.row_table import answer_column, feature_columns, listing
from planefold.views.wording import counted, joined

DOUBT = "Doubt is the chance that the label is wrong, if what the model sees decides the class."
# Doubts are lopsided if this share of them, and so many at least, have one label.
LOPSIDED, FEWEST_LOPSIDED = 0.9, 10


def section(context: ViewContext) -> Parts:
    if not (found := doubts_of(context.run)) or not len(found.ranked):
        return
    yield from ("## Labels that look wrong", paragraph(*summary(context.run)))
    rows = found.ranked[np.isin(found.ranked, context.whole.shown)]
    listed, note = replace(context, shown=rows), DOUBT
    if len(rows) < len(found.ranked):
        note += f" This page holds {len(rows):,} of the {len(found.ranked):,}."
    instead = answer_column(listed, "looks like", found.instead[rows])
    doubt = np.minimum(found.doubt[rows], np.nextafter(1, 0))  # No label is surely wrong.
    table = listing(
        listed,
        "The most doubtful first",
        [instead, TableColumn("doubt", doubt, percent=True), *feature_columns(listed)],
        note=note,
        listed=listed.state.selected,
        lines=4 if pictures(listed) else 5,
        download="doubtful labels",
        wide=True,
    )
    yield Figure(Scene("", "", [], tables=[table], widgets=[listed.state.clear_button]))


def summary(run: Run) -> list[str]:
    """How many labels look wrong and who says so, or that too few rows can be judged."""
    if not (found := doubts_of(run)) or not run.data:
        return []
    if not found.judges:
        rows = "rows" if run.held_out is None else "test rows"
        return [f"There are too few {rows} to say which labels look wrong."]
    if not (count := len(found.ranked)):
        return []
    is_test = run.held_out is not None and all(run.held_out[j.rows].all() for j in found.judges)
    among = counted(found.judged, "test row" if is_test else "row")
    among += "" if is_test or found.judged == len(run.data) else " judged"
    judges = [
        f"a linear probe of {judge.space}" if judge.space else f"the {run.model.noun}'s own answers"
        for judge in found.judges
    ]
    caution = "A row that is only unusual looks the same"
    labels = np.bincount(run.data.y[found.ranked])
    if labels.max() >= max(FEWEST_LOPSIDED, LOPSIDED * count):
        caution = (
            f"Of those, {labels.max():,} are labelled {run.classes[labels.argmax()]}. A row can "
            "have that label for a reason that the model cannot see"
        )
    return [
        f"Of the {among}, about {count:,} ({percent(count / found.judged)}) "
        f"{'has a label that looks' if count == 1 else 'have labels that look'} wrong, "
        f"judging by {joined(judges)}.",
        f"{caution}, so check each before you change its label.",
    ]
