"""The diagram of a live network, which follows the number of layers and neurons."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from planefold.arrays import Numeric
from planefold.scene import Frame, Panel, Text, arange, choose, join, number, take
from planefold.scene.panel import BARE, SQUARE
from planefold.scene.theme import MUTED
from planefold.views.dense.live.knobs import Knobs
from planefold.views.dense.live.maps import Maps
from planefold.views.dense.live.task import Task
from planefold.views.parts.wiring.signs import sign_keys
from planefold.views.parts.wiring.tiles import (
    Heat,
    TileDiagram,
    TileLayer,
    count,
    heat,
    if_used,
    output_heat,
)

# The tiles of one column, and in pixels the room beside the outer columns and under all.
MOST_TILES, MARGIN, FOOT = 8, 46, 12


def diagram(maps: Maps) -> Panel:
    learner, knobs = maps.learner, maps.knobs
    # Among the inputs that are on: the switch of each, the first of each switch, and its members.
    owners = take(knobs.by_task(lambda task: task.owners), knobs.inputs)
    leads = np.argmax(owners[:, None] == owners, axis=1) == arange(count(owners))
    leaders = take(np.argsort(~leads), arange(np.sum(leads)))
    members = take(owners, leaders)[:, None] == owners
    totals = [count(units) for units in (leaders, *learner.units[1:])]
    drawn = [arange(np.minimum(total, MOST_TILES)) for total in totals]
    # Every other point of the large picture's grid.
    cells = np.arange(maps.side**2).reshape(maps.side, -1)[::2, ::2].ravel()

    def tiles(values: Numeric, places: Numeric) -> Numeric:
        return take(take(values, cells), places, 1)

    def links(depth: int) -> dict[str, Numeric]:
        weights = take(learner.layers[depth - 1][0], drawn[depth], 1)
        alone = arange(np.minimum(count(weights[:, 0]), MOST_TILES))[:, None]
        alone = alone == arange(count(weights[:, 0]))
        reads_inputs = knobs.depth < 1 if depth == len(learner.layers) else depth == 1
        owned = choose(reads_inputs, [alone, take(members, drawn[0])])
        weights = _strongest(owned[..., None] * weights)
        return {"weights": weights, "magnitudes": np.abs(weights)}

    # Categories have no order, so their tiles stay blank.
    is_number = take(knobs.by_task(lambda task: ~task.network.input_flags), knobs.inputs)
    first = take(leaders, drawn[0])
    inputs = heat(tiles(maps.trace[0][0] * is_number, first))
    layers = [
        _named(knobs, inputs, [task.switch_names for task in knobs.tasks], take(owners, first))
    ]
    for depth, used in enumerate(learner.in_use[:-1], 1):
        bounded = learner.by_activation(depth - 1, lambda f: f.span[1] < np.inf)
        shades = heat(tiles(maps.trace[depth][0], drawn[depth]), bounded=bounded)
        most = min(knobs.most_neurons, MOST_TILES)
        layers.append(TileLayer(shades, most, used=used, **links(depth)))
    sums = take(maps.trace[-1][1], cells)
    colours, alpha = (
        take(knobs.by_outputs(lambda task, z, k=k: _output_heat(task, z)[k], sums), drawn[-1], 1)
        for k in (0, 1)
    )
    names = [task.network.neuron_names(task.context.data.label)[-1] for task in knobs.tasks]
    layers.append(_named(knobs, (colours, alpha), names, drawn[-1], **links(len(learner.layers))))

    wide, tall = max(440, 55 * len(layers)), SQUARE[1] - BARE[1] - BARE[3]
    board = TileDiagram(layers, (wide, tall - FOOT), MARGIN)
    feet = []
    for layer, column, total in zip(layers, board.columns, totals, strict=True):
        foot = column.centres[-1:] - np.array([0, column.size / 2 + 8])
        more = join("+ ", number(total - MOST_TILES, 0), " more")
        feet.append(if_used(Text(foot, more, MUTED, 11, alpha=total > MOST_TILES), layer.used))
    frame = Frame((0, wide, -FOOT, tall - FOOT), (wide, SQUARE[1]), (0, BARE[1], 0, BARE[3]))
    note = "A square maps a neuron's output; a line is a weight"
    return Panel(frame, [board.marks, feet, sign_keys()], "The network", note=note)


def _named(
    knobs: Knobs, shades: Heat, names: Sequence[Sequence[str]], places: Numeric, **links: Numeric
) -> TileLayer:
    """The inputs or the outputs. `names` has each task's, and `places` are among the chosen's."""
    starts = np.cumsum([0, *map(len, names)])
    named = places + knobs.by_task(lambda task: starts[knobs.tasks.index(task)])
    most = min(max(map(len, names)), MOST_TILES)
    return TileLayer(shades, most, names=list(chain(*names)), named=named, **links)


def _strongest(weights: Numeric) -> Numeric:
    """The largest in size along the middle axis, with its sign."""
    low, high = np.min(weights, axis=1), np.max(weights, axis=1)
    return np.where(high >= -low, high, low)


def _output_heat(task: Task, sums: Numeric) -> Heat:
    """With an opacity for every cell, since tasks of all kinds must give the same shape."""
    outputs = task.network.layers[-1].activate(sums) if task.target.classes else task.scores(sums)
    colours, alpha = output_heat(task.context, task.network, outputs)
    return colours, alpha + 0 * sums
