"""A model's health as far as its spaces show it."""

from dataclasses import replace

import numpy as np

from planefold.run.run import Run
from planefold.scene import Panel
from planefold.scene.panel import SQUARE
from planefold.views.parts.layers.score_chart import layer_chart, own_score, probe_chart, with_model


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
    if not run.target:
        return [dimensions]
    own = own_score(run)
    probes = probe_chart(spaces, SQUARE, least=1 if own is None else own)
    return [
        probes if own is None else with_model(probes, own, run.target.label_score(own)),
        dimensions,
    ]
