"""The few sentences that open the page."""

import numpy as np

from planefold.analysis.health import health_of
from planefold.arrays import Numeric
from planefold.figure import Page
from planefold.report import columns, layers
from planefold.report.performance import beats_guessing, cautions, headline
from planefold.report.prose import Parts, bullets, for_readers, live, paragraph
from planefold.scene import formatted
from planefold.scene.numerals import count, percent
from planefold.views.context import ViewContext
from planefold.views.naming import class_names
from planefold.views.threshold import Threshold
from planefold.views.wording import counted

R_SQUARED = "R² is 1 for perfect answers, and 0 for that guess."


def section(context: ViewContext) -> Parts:
    run, threshold = context.run, context.state.threshold
    notes = [*columns.warnings(run), *map(for_readers, run.notes)]
    quoted = "\n>\n".join(f"> {Page.literal(note)}" for note in notes if note)
    warnings = [quoted] if quoted else []
    if not beats_guessing(run):  # Then the cause comes before the score.
        yield from warnings
    if scores := headline(run):
        scores += [] if run.classes else [R_SQUARED]
        said = f"**{paragraph(scores[0])}** {paragraph(*scores[1:])}\n\n{paragraph(*cautions(run))}"
        yield from live(said, _at_threshold(context, threshold)) if threshold else [said]
    if found := columns.summary(run):
        yield bullets(found)
    found = layers.summary(context)
    if run.data and run.data.target and (faults := health_of(run).findings):
        found.append(f"A check of its layers found {counted(len(faults), 'fault')}.")
    if found:
        yield paragraph(*found)
    if beats_guessing(run):
        yield from warnings


def _at_threshold(context: ViewContext, threshold: Threshold) -> Numeric:
    """The score in two sentences once the reader has moved the threshold, and until then ""."""
    run, on = context.run, context.run.evaluation
    assert on
    counts, sizes = threshold.counts(on.rows), context.data.counts
    rare = int(sizes[0] >= sizes[1] / 2)  # The second class, unless the first is the rare one.
    right, size = counts[0, 0] + counts[1, 1], int((on.y == rare).sum())
    rows = counted(len(on.y), "test row" if on.split == "test_score" else "row")
    gets = formatted("gets {} of the {} right: {}", count(right), rows, percent(right / len(on.y)))
    score = formatted("With the threshold at {}, the {} {}.", threshold.text, run.model.noun, gets)
    hits, alarms, name = counts[rare, rare], counts[1 - rare, rare], class_names(run)[rare]
    finds = formatted("finds {} (recall {})", count(hits), percent(hits / max(size, 1)))
    false = formatted("{} false {}", count(alarms), np.where(alarms == 1, "alarm", "alarms"))
    found = formatted("Of the {} that are {}, it {}, with {}.", count(size), name, finds, false)
    return np.where(threshold.is_moved, np.stack([score, found] if size else [score]), "")
