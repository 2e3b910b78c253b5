from dataclasses import replace
from typing import Any

import numpy as np

from planefold.options import flag, real
from planefold.scene import (
    Key,
    Scene,
    Slider,
    control,
    now,
    significant,
)
from planefold.scene.theme import ACCENT, INK, PAPER
from planefold.views.parts import pointer
from planefold.views.parts.chart import Chart
from planefold.views.parts.class_vectors import ClassVectors, score_names
from planefold.views.parts.dots import legend
from planefold.views.parts.framing import position
from planefold.views.parts.score_bars import score_bars
from planefold.views.parts.thinning import thinned
from planefold.views.parts.timeline import Timeline
from planefold.views.parts.vector_picture import VectorPicture
from planefold.views.subject import Subject
from planefold.views.view import view
from planefold.views.wording import small_print


@view
def vectors(
    subject: Subject,
    *,
    only: Any = None,
    threshold: Any = 0,
    training: Any = False,
    standardise: Any = None,
) -> Scene:
    """The last layer's class vectors, X's foot on each, and the signed scores.

    `only` keeps one class, whose score is set against a `threshold`. `training` shows the vectors
    epoch by epoch. Coordinates are standardised if there is data, unless `standardise` is false.
    """
    network, names = subject.network, score_names(subject)
    timeline = (
        Timeline.of(subject, "vectors with training", 60) if flag("training", training) else None
    )
    subject = _with_x_off_centre(thinned(subject, 300) if timeline else subject)
    chosen = np.arange(len(names)) if only is None else np.array([position("vector", only, names)])
    is_data = bool(len(subject.X)) and network.targets is None
    space = ClassVectors(
        subject, chosen, is_data if standardise is None else flag("standardise", standardise)
    )
    single = len(chosen) == 1 and bool(network.classes)
    level = control("threshold", real("threshold", threshold)) if single else None
    picture = VectorPicture(space, timeline, level)
    panels = [
        picture.panel(),
        score_bars(picture.scores, picture.names, picture.colours, picture.reach, level),
    ]
    widgets = [timeline.slider] if timeline else pointer.sliders(subject)
    # A lone vector has no background, so without rows no class's colour needs a key.
    keys = legend(subject) if len(subject.X) or not single else []
    keys += [Key.point("X's foot", fill=PAPER, stroke=INK, width=1.5, size=7)]
    if level is not None:
        keys.append(Key.line("threshold", ACCENT, 1.6, dash=4))
        step = float(10 ** np.floor(np.log10(picture.reach / 20)))
        edge = step * np.ceil(max(1.3 * picture.reach, abs(float(now(level)))) / step)
        widgets = [Slider(level, "Threshold", -edge, edge, step, significant(level, 2)), *widgets]
    with_input = not timeline and not picture.is_input
    if with_input:
        chart = Chart(subject)
        panels.insert(0, chart.panel(chart.background().marks, with_x=True))
    rule = "The largest wins." if network.classes else "In regression, the score is the output."
    return Scene(
        ("Each class is a vector" if len(chosen) > 1 else "A class is a vector")
        if network.classes
        else "The output is a dot product",
        "A score is the signed distance from zero to X's foot on a vector, times the vector's "
        f"length, plus a bias. {'It must pass the threshold.' if single else rule}",
        panels,
        keys,
        widgets,
        picture.status,
        small_print(subject, *picture.notes, flat=with_input),
        "" if timeline else pointer.hint(subject),
        timeline.film if timeline else pointer.tour(subject),
    )


def _with_x_off_centre(subject: Subject) -> Subject:
    """Amid the data every foot would be at zero, so X starts where its tour does."""
    if subject.point_choice is not None:
        return subject
    return replace(subject, point_choice=pointer.tour(subject).keys[subject.x][0])
