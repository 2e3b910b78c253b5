"""What was read and how the page was made, folded away."""

from planefold.analysis.health import health_of
from planefold.report import facts
from planefold.report.performance import by_class, on_training_rows
from planefold.report.prose import Parts, bullets, folded, paragraph, table
from planefold.scene import default_value
from planefold.views.context import ViewContext
from planefold.views.dense_context import DenseContext
from planefold.views.parts.contribution_scale import NOT_CAUSES
from planefold.views.wording import recipe


def small_print(context: ViewContext) -> list[str]:
    """The figures' notes that the page's prose holds instead."""
    return [NOT_CAUSES, recipe(context)] if isinstance(context, DenseContext) else []


def section(context: ViewContext) -> Parts:
    run, data = context.run, context.run.data
    yield "## The data and the method"
    if held := facts.holding(context):
        yield paragraph(*held)
    read = [paragraph(*facts.reading(run), data.credit if data else "")]
    if data and data.left_out:
        read.append(bullets(data.left_out))
    yield folded("What was read", *read)
    threshold = context.state.threshold
    if not threshold and (lines := by_class(run)):  # With a threshold, the matrix says it all.
        yield folded("Each class's score", table(lines))
    said = [facts.origin(run), *on_training_rows(run)]
    if threshold and on_training_rows(run):
        said[-1] = f"{said[-1][:-1]}, at a threshold of {default_value(threshold.text)}."
    if data and data.label and not health_of(run).findings:
        said.append(health_of(run).verdict)
    yield folded("The model", paragraph(*said))
