from planefold.options import whole
from planefold.scene import Scene
from planefold.views.dense.warp.flat import full_panel, numbered_panel
from planefold.views.dense.warp.journey import Journey
from planefold.views.dense.warp.solid import solid_panel
from planefold.views.dense.warp.stages import is_light, moves_of
from planefold.views.dense_context import DenseContext
from planefold.views.needs import DENSE
from planefold.views.parts.motion.stage_clock import StageClock
from planefold.views.view import view
from planefold.views.wording import small_print

# The rows drawn, where a page must store their places at every stage.
STORED_ROWS = 1000


@view(*DENSE, fills=True)
def warp(context: DenseContext, *, stage: float | None = None, until: int | None = None) -> Scene:
    """A grid and the data, carried through each layer: multiply by W, add b, apply the activation.

    `stage` counts the moves made, from 0, and a film ends at the stage `until`. Both default to
    the end of the last hidden layer.
    """
    network, aspect = context.network, context.talk.full_frame
    context = context if is_light(network) else context.thinned(STORED_ROWS)
    moves, last_hidden = moves_of(network), max(1, len(network.layers) - 1)
    ending = sum(depth <= last_hidden for _, depth in moves)
    until = ending if until is None else whole("until", until, 1, len(moves))
    clock = StageClock(stage, ending, len(moves), 1.8)
    depth = last_hidden if max(until, stage or 0) <= ending else len(network.layers)
    journey = Journey(context, clock, depth=depth, ending=ending, until=until)
    if journey.is_solid:
        panel = solid_panel(journey)
    else:
        panel = full_panel(journey, aspect) if aspect else numbered_panel(journey)
    titles = [step.title for step in journey.stages]
    return Scene(
        "How the network bends space",
        "Each layer makes three moves: multiply by W, add b, apply the activation. "
        "The camera follows.",
        [panel],
        widgets=[clock.slider],
        status=clock.of_stage(titles if aspect else [step.effect for step in journey.stages]),
        notes=small_print(context),
        hint="Press Play, or drag the slider.",
        stages=clock.stages(titles),
    )
