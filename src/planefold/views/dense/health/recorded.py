"""A model's health as far as its spaces show it."""

from dataclasses import replace

import numpy as np

from planefold.analysis.health import health_of
from planefold.run.run import Run
from planefold.scene import Key, Panel
from planefold.scene.panel import SQUARE
from planefold.views.parts.layers.score_chart import layer_chart, probe_chart, probe_texts


def space_health(run: Run) -> tuple[list[Panel], list[Key]]:
    """The probe's score at each layer, and how many dimensions each one uses."""
    report, spaces = health_of(run), run.spaces
    probes, keys = probe_chart(
        spaces,
        np.array(report.separation),
        probe_texts(spaces),
        own=report.score if run.answers else None,
        size=SQUARE,
    )
    used = np.array([space.dimensions for space in spaces])
    texts = np.array([f"{space.dimensions:,} of {space.width:,}" for space in spaces])
    chart = layer_chart(spaces, used, texts, highest=max(used.max(), 1), size=SQUARE)
    dimensions = replace(
        chart,
        title="The dimensions in use",
        labels=("components that hold 90% of the variance", ""),
    )
    return [probes, dimensions], keys
