"""A model's health as far as its spaces show it."""

from dataclasses import replace

import numpy as np

from planefold.run.run import Run
from planefold.scene import Panel
from planefold.scene.panel import SQUARE
from planefold.views.context import ViewContext
from planefold.views.parts.layers.score_chart import layer_chart, probe_chart


def space_health(run: Run) -> list[Panel]:
    """The probe's score at each layer, if there are labels, and the dimensions that each uses."""
    spaces = run.spaces
    used = np.array([space.dimensions for space in spaces])
    texts = np.array([f"{space.dimensions:,} of {space.width:,}" for space in spaces])
    chart = layer_chart(spaces, used, texts, highest=max(used.max(), 1), size=SQUARE)
    dimensions = replace(
        chart,
        title="The dimensions in use",
        labels=("components that hold 90% of the variance", ""),
    )
    return (
        [probe_chart(ViewContext(run, run.space_rows), SQUARE), dimensions]
        if run.target
        else [dimensions]
    )
