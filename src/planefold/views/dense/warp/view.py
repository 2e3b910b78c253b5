import numpy as np

from planefold.options import whole
from planefold.scene import Scene
from planefold.views.dense.warp.flat import Flat
from planefold.views.dense.warp.grid_lines import grid_lines
from planefold.views.dense.warp.solid import LAST_REST, ORBIT, Sheet
from planefold.views.dense.warp.stages import has_solid, is_light, moves_in, stages
from planefold.views.dense.warp.tiling import tiling
from planefold.views.dense_context import DenseContext
from planefold.views.needs import DENSE
from planefold.views.parts.motion.stage_clock import StageClock
from planefold.views.parts.rows.thinning import thinned
from planefold.views.view import view
from planefold.views.wording import small_print

# The seconds for a move across half of the picture.
PACE = 2.2
# The rows drawn, where a page must store their places at every stage.
MOST_STORED = 1000


@view(*DENSE, fills=True)
def warp(context: DenseContext, *, stage: float | None = None, until: int | None = None) -> Scene:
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
    places, tiles = tiling(context, depth) if solid else (np.zeros((0, 2)), None)
    steps = stages(context, np.vstack([grid.reshape(-1, 2), places]), solid=solid)
    journey = context, steps, grid, clock, ending
    picture = Flat(*journey) if tiles is None else Sheet(*journey, tiles)
    # Each move takes time by how far it goes.
    moving = PACE * np.sqrt(np.clip(picture.travel[:until], 0.003, 1.3))
    resting = np.concatenate([[1], 0.2 * moving[:-1], [LAST_REST]])
    film = clock.paced(moving, resting)
    if isinstance(picture, Sheet) and steps[until].is_solid:
        resting[-1] += 1 + ORBIT
        film = picture.ended(clock.paced(moving, resting), until)
    titles = [step.title for step in steps]
    return Scene(
        "How the network bends space",
        "Each layer makes three moves: multiply by W, add b, apply the activation. "
        "The camera follows.",
        [picture.panel()],
        widgets=[clock.slider],
        status=clock.of_stage(titles if aspect else [step.effect for step in steps]),
        notes=small_print(context),
        hint="Press Play, or drag the slider.",
        film=film,
        stages=clock.stages(titles),
    )
