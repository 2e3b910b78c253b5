from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from planefold.arrays import Array
from planefold.errors import PlanefoldError, listed
from planefold.options import items, whole
from planefold.scene import Film, Key, Scene
from planefold.scene.theme import MUTED, NONE
from planefold.scene.words import width
from planefold.views.dense.warp.full_frame import aspect_of
from planefold.views.dense.warp.grid_lines import grid_lines
from planefold.views.dense.warp.panel import WarpPanel
from planefold.views.dense.warp.stages import Stage, is_light, stages
from planefold.views.dense_context import DenseContext
from planefold.views.needs import DENSE
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.motion.stage_clock import StageClock
from planefold.views.parts.rows.dots import legend
from planefold.views.parts.rows.thinning import thinned
from planefold.views.view import view
from planefold.views.wording import small_print

# The seconds for a move across half of the picture, and the ems of text read in a second.
PACE, READING = 2.2, 10
# The rows drawn, where a page must store their places at every stage.
MOST_STORED = 1000
NO_GRID = "No plane through the input is true to this network, so there is no grid to carry."


@view(*DENSE)
def warp(
    context: DenseContext,
    *,
    stage: Any = None,
    until: Any = None,
    captions: Any = None,
    full_frame: Any = False,
) -> Scene:
    """A grid and the data, carried through each layer: multiply by W, add b, apply the activation.

    `stage` counts the moves made, from 0, and a film ends at the stage `until`. Both default to
    the end of the last hidden layer. `captions` has your own words for each stage. `full_frame`
    leaves only the picture and a subtitle: it is True for 16:9, or a shape such as "1:1".
    """
    aspect = aspect_of(full_frame)
    context = context if is_light(context.network) else thinned(context, MOST_STORED)
    grid = grid_lines(context, aspect)
    steps = stages(context, grid.reshape(-1, 2))
    moves, last_hidden = len(steps) - 1, max(1, len(context.network.layers) - 1)
    ending = max(i for i, step in enumerate(steps) if step.depth <= last_hidden)
    until = ending if until is None else whole("until", until, 1, moves)
    own = None if captions is None else _captions(captions, steps, until)
    clock = StageClock.of(stage, ending, moves, 1.8)
    picture = WarpPanel(context, steps, grid=grid, clock=clock, ending=ending)
    camera, panel = picture.full_frame(aspect) if aspect else picture.with_axes()
    titles = [step.title for step in steps]
    if not (own or aspect):
        panel = replace(panel, title=clock.of_stage(titles))
    keys = legend(context) if len(context.X) else []
    if context.network.targets is not None:
        ring = Key.point("a class's target", fill=NONE, stroke=MUTED, width=2, size=13)
        keys.append(replace(ring, when=clock.done(moves) > 0))
    return Scene(
        "How the network bends space",
        "Each layer makes three moves: multiply by W, add b, apply the activation. "
        "The camera follows.",
        [panel],
        legend=keys,
        widgets=[clock.slider],
        status=clock.of_stage(own or (titles if aspect else [step.effect for step in steps])),
        notes=small_print(context, Chart(context).notes if len(grid) else NO_GRID),
        hint="Press Play, or drag the slider.",
        film=_film(clock, camera.travel[:until], own),
    )


def _captions(given: Any, steps: Sequence[Stage], until: int) -> list[str]:
    """A text for each stage, from a list, "a|b|c", or {stage: text}, each lasting to the next."""
    if isinstance(given, Mapping):
        starts = {whole("A caption's stage", k, 0, len(steps) - 1): v for k, v in given.items()}
        texts = [str(starts.get(0, ""))]
        for i in range(1, len(steps)):
            texts.append(str(starts.get(i, texts[-1])))
        return texts
    texts = [str(text) for text in (given.split("|") if isinstance(given, str) else items(given))]
    if any(texts) and not until < len(texts) <= len(steps):
        raise PlanefoldError(
            f"captions needs a text for each of the film's {until + 1} stages, but got "
            f"{len(texts)}. They are: {listed(step.title for step in steps[: until + 1])}."
        )
    return (texts + [""] * len(steps))[: len(steps)]


def _film(clock: StageClock, travel: Array, captions: Sequence[str] | None) -> Film:
    """Each move takes time by how far it goes, and waits until a new caption has been read."""
    moving = PACE * np.sqrt(np.clip(travel, 0.003, 1.3))
    resting = np.append(1, 0.2 * moving)
    resting[-1] = 2
    first = 0
    for caption, group in groupby((captions or [])[: len(resting)]):
        last = first + len(list(group)) - 1
        shown = resting[first : last + 1].sum() + moving[max(first - 1, 0) : last].sum()
        resting[last] += max(0, width(caption, 1) / READING - shown)
        first = last + 1
    return clock.paced(moving, resting)
