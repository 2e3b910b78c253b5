"""What was read and how the page was made, folded away."""

from planefold.analysis.health import health_of
from planefold.report import facts
from planefold.report.performance import by_class, on_training_rows
from planefold.report.prose import Parts, bullets, folded, paragraph, table
from planefold.scene import default_value
from planefold.views.context import ViewContext


def section(context: ViewContext) -> Parts:
    run, data = context.run, context.run.data
    yield "## The data and the method"
    if held := facts.holding(context):
        yield paragraph(*held)
    read = [paragraph(*facts.reading(run), data.credit if data else "")]
    if data and data.left_out:
        read.append(bullets(data.left_out))
    yield from folded("What was read", *read)
    threshold, trained = context.state.threshold, on_training_rows(run)
    if not threshold and (lines := by_class(run)):  # With a threshold, the matrix says it all.
        yield from folded("Each class's score", table(lines))
    at = f", at a threshold of {default_value(threshold.text)}" if threshold else ""
    said = [facts.origin(run), trained and f"{trained}{at}."]
    if data and data.label and not health_of(run).findings:
        said.append(health_of(run).verdict)
    yield from folded("The model", paragraph(*said))
