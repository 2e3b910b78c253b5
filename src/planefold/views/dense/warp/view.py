from dataclasses import replace

import numpy as np

from planefold.arrays import Array
from planefold.options import whole
from planefold.scene import Film, Key, Scene
from planefold.scene.theme import MUTED, NONE
from planefold.views.dense.warp.grid_lines import grid_lines
from planefold.views.dense.warp.panel import WarpPanel
from planefold.views.dense.warp.sheet import sheet
from planefold.views.dense.warp.solid_panel import LAST_REST, ORBIT, SolidPanel
from planefold.views.dense.warp.stages import has_solid, is_light, moves_in, stages
from planefold.views.dense_context import DenseContext
from planefold.views.needs import DENSE
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.motion.stage_clock import StageClock
from planefold.views.parts.rows.dots import legend
from planefold.views.parts.rows.thinning import thinned
from planefold.views.view import view
from planefold.views.wording import small_print

# The seconds for a move across half of the picture.
PACE = 2.2
# The rows drawn, where a page must store their places at every stage.
MOST_STORED = 1000
NO_GRID = "No plane through the input is true to this network, so there is no grid to carry."


@view(*DENSE, fills=True)
def warp(
    context: DenseContext,
    *,
    stage: float | None = None,
    until: int | None = None,
) -> Scene:
    """A grid and the data, carried through each layer: multiply by W, add b, apply the activation.

    `stage` counts the moves made, from 0, and a film ends at the stage `until`. Both default to
    the end of the last hidden layer.
    """
    aspect = context.talk.full_frame
    context = context if is_light(context.network) else thinned(context, MOST_STORED)
    network = context.network
    moves, last_hidden = moves_in(network, len(network.layers)), max(1, len(network.layers) - 1)
    ending = moves_in(network, last_hidden)
    until = ending if until is None else whole("until", until, 1, moves)
    clock = StageClock.of(stage, ending, moves, 1.8)
    depth = last_hidden if max(until, stage or 0) <= ending else len(network.layers)
    solid = has_solid(context, depth)
    grid = grid_lines(context, None if solid else aspect)
    if solid:
        places, tiles = sheet(context, depth)
        steps = stages(context, np.vstack([grid.reshape(-1, 2), places]), solid=True)
        cube = SolidPanel(
            context, steps, grid=grid, tiles=tiles, clock=clock, ending=ending, aspect=aspect
        )
        panel, travel = cube.panel(), cube.travel
    else:
        steps = stages(context, grid.reshape(-1, 2), solid=False)
        flat = WarpPanel(context, steps, grid=grid, clock=clock, ending=ending)
        camera, panel = flat.full_frame(aspect) if aspect else flat.with_axes()
        travel = camera.travel
    turns = steps[until].is_solid
    film = _film(clock, travel[:until], LAST_REST + turns * (ORBIT + 1))
    titles = [step.title for step in steps]
    if context.talk.captions is None:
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
        status=clock.of_stage(titles if aspect else [step.effect for step in steps]),
        notes=small_print(context, Chart(context).notes if len(grid) else NO_GRID),
        hint="Press Play, or drag the slider.",
        film=cube.ended(film, until) if turns else film,
        stages=clock.stages(titles),
    )


def _film(clock: StageClock, travel: Array, last_rest: float) -> Film:
    """Each move takes time by how far it goes."""
    moving = PACE * np.sqrt(np.clip(travel, 0.003, 1.3))
    return clock.paced(moving, np.concatenate([[1], 0.2 * moving[:-1], [last_rest]]))
