"""A network that trains in the page itself."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Annotated, Literal

import numpy as np

from planefold.data.sources import dataset
from planefold.errors import PlanefoldError
from planefold.options import Within, items, whole
from planefold.run.run import Run
from planefold.scene import Scene
from planefold.scene.controls import Widget
from planefold.views.dense.live.diagram import diagram
from planefold.views.dense.live.goal import with_goal
from planefold.views.dense.live.guard import BEST, guarded
from planefold.views.dense.live.knobs import USUAL_ACTIVATIONS, Knobs
from planefold.views.dense.live.learner import Learner
from planefold.views.dense.live.maps import MOST_MOVING, Maps
from planefold.views.dense.live.progress import Progress
from planefold.views.dense.live.task import Task
from planefold.views.dense_context import DenseContext
from planefold.views.needs import DENSE, Need, require
from planefold.views.parts.playground_settings import FASTEST, LIVE, SLOPED
from planefold.views.view import view
from planefold.views.wording import joined

NEEDS = (*DENSE, Need.DATA, Need.LABELS)
MOST_LAYERS, MOST_NEURONS, MOST_SETS = 8, 128, 20


@view(*NEEDS)
def live(
    context: DenseContext,
    *,
    speed: Annotated[float | Literal["max"], Within(0.01, FASTEST)] = 30,
    sets: object = (),
    controls: tuple[Literal[(*LIVE, "none")], ...] = tuple(LIVE),  # type: ignore[valid-type]
    activations: tuple[Literal[tuple(SLOPED)], ...] = USUAL_ACTIVATIONS,  # type: ignore[valid-type]
    max_layers: int | None = None,
    max_neurons: int | None = None,
    goal: Annotated[float | None, Within(0, 1)] = None,
    goal_neurons: Annotated[int | None, Within(0, MOST_LAYERS * MOST_NEURONS)] = None,
) -> Scene:
    """A network with the run's data, shape and settings, which trains in the page from the start.

    `speed` is in epochs a second, or "max". `sets` are more data sets or runs to choose from.
    `controls` names those to show, of: data, activation, optimizer, learning_rate, batch_size, l2,
    speed, weights, inputs, layers, neurons. `activations` are those on offer. The reader can build
    up to `max_layers` hidden layers of `max_neurons`. `goal` is an accuracy or R² to reach with up
    to `goal_neurons` hidden neurons in all.
    """
    if goal_neurons is not None and goal is None:
        raise PlanefoldError("goal_neurons needs a goal, such as goal=0.95.")
    sources = items(sets) if isinstance(sets, str | list | tuple) else [sets]
    whole("the number of sets", len(sources), 0, MOST_SETS)
    if sources and "data" not in controls:
        raise PlanefoldError("The reader cannot reach the other sets unless controls has data.")
    layers, neurons = _limits(context, max_layers, max_neurons, shown=controls)
    contexts = (context, *map(_context_of, sources))
    tasks = [Task(each, derive="inputs" in controls) for each in contexts]
    if layers and any(task.settings.perceptron for task in tasks):
        raise PlanefoldError("A step neuron cannot share a page with hidden layers.")
    pace = FASTEST if speed == "max" else speed
    knobs = Knobs(tasks, layers, neurons, pace, controls, activations)
    progress = Progress(Learner(knobs))
    maps, loop, status = Maps(progress), guarded(progress.loop(), progress), progress.status()
    if goal is not None:
        loop, aim = with_goal(loop, progress, goal, goal_neurons)
        status = np.stack([aim, status])
    widgets = {name: _widgets(progress.learner, name) for name in LIVE if name in controls}
    guide = {LIVE[name].label: LIVE[name].help for name in widgets if widgets[name]}
    return Scene(
        "A network that learns as you watch",
        "It starts from random weights, and each step changes them a little to lower the loss.",
        [maps.regions(), diagram(maps), maps.hidden(), progress.panel()],
        legend=maps.keys,
        widgets=list(chain(*widgets.values())),
        status=status,
        notes=_notes(tasks),
        loop=replace(loop, guide=guide),
    )


def _limits(
    context: DenseContext, layers: int | None, neurons: int | None, *, shown: Sequence[str]
) -> tuple[int, int]:
    """The most hidden layers, and the most neurons in one. The run's own network must fit."""
    hidden = context.network.sizes[1:-1]
    depth, width = len(hidden), max(hidden, default=1)
    if depth > MOST_LAYERS or width > MOST_NEURONS:
        raise PlanefoldError(
            f"live trains up to {MOST_LAYERS} hidden layers of {MOST_NEURONS} neurons, and this "
            "network is larger. Train a smaller one, or try regions."
        )
    if any(layer.activation == "step" for layer in context.network.layers):
        if depth:
            raise PlanefoldError("live needs slopes to learn by, and a step has none. Try regions.")
        return 0, 1
    layers = whole("max_layers", max(depth, 4) if layers is None else layers, depth, MOST_LAYERS)
    neurons = max(width, 8) if neurons is None else neurons
    neurons = whole("max_neurons", neurons, width, MOST_NEURONS)
    # The diagram keeps no room for what the reader cannot add.
    fixed_widths = depth and "neurons" not in shown
    return layers if "layers" in shown else depth, width if fixed_widths else neurons


def _context_of(source: object) -> DenseContext:
    """Of a run, or of a new one. Its weights only choose a plane, where there is a choice."""
    if not isinstance(source, Run):
        from planefold.learning.train import train

        data = dataset(source)
        source = train(data, hidden=8, restarts=1, epochs=0 if len(data.features) <= 2 else None)
    require(source, "live", *NEEDS)
    return DenseContext.of(source)


def _widgets(learner: Learner, name: str) -> list[Widget]:
    """Another optimiser starts afresh, and under another penalty the best so far means nothing."""
    memory = [learner.steps, *chain(*learner.moments.values())]
    stale = {"optimizer": memory, "l2": [BEST]}.get(name, [])
    return [replace(w, then={s: s.args[0] for s in stale}) for w in learner.knobs.widgets(name)]


def _notes(tasks: Sequence[Task]) -> list[str]:
    notes = [
        "The network trains in this page. Each input is standardised first; a prime marks a "
        "standardised feature in a derived input.",
        f"The last hidden layer shows up to {MOST_MOVING} rows, on the plane that the output "
        "layer's weights span, with any spare axis along the rows' widest spread.",
    ]
    endings: dict[str, list[str]] = {}
    for task in tasks:
        data, shown = task.context.data, len(task.context.shown)
        loss = "cross-entropy" if task.settings.loss == "cross_entropy" else "squared error"
        ending = f"The output is {task.network.layers[-1].function.label} and the loss {loss}"
        endings.setdefault(ending, []).append(data.name)
        if shown < len(data):
            notes.append(f"The page holds {shown:,} of the {len(data):,} rows of {data.name}.")
    for ending, names in endings.items():
        notes.append(f"{ending} for {joined(names, 20)}." if len(endings) > 1 else f"{ending}.")
    if any(task.network.input_flags.any() for task in tasks):
        notes.append("A column with categories or gaps has several weights. The largest is drawn.")
    notes += dict.fromkeys(filter(None, (task.context.data.credit for task in tasks)))
    if tasks[0].settings.group_lasso or tasks[0].settings.average:
        notes.append("Unlike the run, the page has no group lasso and does not average weights.")
    return notes
