"""The few sentences that open the page."""

from planefold.analysis.health import health_of
from planefold.figure import Page
from planefold.report import columns, layers
from planefold.report.performance import beats_guessing, cautions, headline
from planefold.report.prose import Parts, paragraph
from planefold.views.context import ViewContext
from planefold.views.wording import counted


def section(context: ViewContext) -> Parts:
    run = context.run
    warnings = [f"> {Page.literal(note)}" for note in (*columns.warnings(run), *run.notes)]
    if not beats_guessing(run):  # Then the cause comes before the score.
        yield from warnings
    if scores := headline(run):
        yield f"**{paragraph(scores[0])}** {paragraph(*scores[1:])}"
    if said := cautions(run):
        yield paragraph(*said)
    said = [*columns.summary(run), *layers.summary(context)]
    if run.data and run.data.label and (faults := health_of(run).findings):
        said.append(f"A check of its layers found {counted(len(faults), 'fault')}, set out below.")
    if said:
        yield paragraph(*said)
    if beats_guessing(run):
        yield from warnings
