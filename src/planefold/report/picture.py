"""The map that leads the page."""

from dataclasses import replace

from planefold import views
from planefold.figure import Figure
from planefold.report.prose import Parts
from planefold.views.context import ViewContext
from planefold.views.dense_context import DenseContext
from planefold.views.parts.maps.chart import Chart
from planefold.views.wording import agreement


def shows_regions(context: ViewContext) -> bool:
    """Whether some plane through the input is true enough to lead with."""
    run = context.run
    return isinstance(context, DenseContext) and run.answers and Chart(context).has_background


def section(context: ViewContext, color: object) -> Parts:
    run = context.run
    if shows_regions(context) and color is None:
        yield views.regions(context)
    elif run.spaces:
        scene = views.layers(context, color=color, checkpoints=1 if run.is_dense else None).scene
        reason = ""
        if isinstance(context, DenseContext) and run.answers and not shows_regions(context):
            reason = (
                f"No plane is true: the best flat slice through the {len(run.network.features)} "
                f"columns only {agreement(context, context.plane.agreement)}. So here instead are "
                "the rows themselves, as each layer places them."
            )
        yield Figure(replace(scene, notes=[reason, *scene.notes]))
