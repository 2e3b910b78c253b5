"""The diagram of a live network, which follows the number of layers and neurons."""

from typing import Any

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.scene import Formula, Frame, Mark, Panel, Text, arange, choose, join, number, take
from planefold.scene.marks import map_columns
from planefold.scene.panel import BARE, SQUARE
from planefold.scene.shapes import pair
from planefold.scene.theme import INK, MUTED
from planefold.scene.words import shorten, width
from planefold.views.dense.live.knobs import Knobs
from planefold.views.dense.live.learner import count
from planefold.views.dense.live.maps import Maps
from planefold.views.dense.live.task import Task
from planefold.views.parts.rows.dots import colour_of
from planefold.views.parts.wiring import heat_maps

# The tiles of one column, and in pixels the room for a name above one and beside the outer ones.
MOST_TILES, NAME, EDGE = 8, 15, 46


def diagram(maps: Maps) -> Panel:
    learner, knobs = maps.progress.learner, maps.progress.learner.knobs
    wide, tall = max(440, 55 * (knobs.most_layers + 2)), SQUARE[1] - BARE[1] - BARE[3]
    most = max(knobs.most_neurons, *(max(len(t.switches[0]), t.outputs) for t in knobs.tasks))
    room = min((tall - (12 if most > MOST_TILES else 0)) / min(most, MOST_TILES), 76)
    side = maps.side // 2
    size = min(room - NAME + 1, wide / (knobs.most_layers + 2) - 24)
    pitch = heat_maps.tile_pitch(size, room, side)
    coarse = np.arange(maps.side**2).reshape(maps.side, -1)[::2, ::2].ravel()
    gap = (wide - 2 * EDGE) / (np.floor(knobs.depth) + 1)
    to_edge = pair(size / 2, 0)
    edges: list[Mark] = []
    tiles: list[Mark] = []
    before: Any = None
    leaders, members = _columns(knobs)
    for depth, (units, used) in enumerate(zip(learner.units, [1, *learner.in_use], strict=True)):
        is_last, total = depth == len(learner.layers), count(units if depth else leaders)
        drawn = arange(np.minimum(total, MOST_TILES))
        x = wide - EDGE if is_last else EDGE + depth * gap
        centres = pair(x, tall / 2 - 2 - (drawn - (count(drawn) - 1) / 2) * pitch)
        if is_last:
            sums = take(maps.trace[-1][1], coarse)
            colours, alpha = (
                knobs.by_outputs(lambda task, z, k=k: _output_heat(task, z)[k], sums)
                for k in (0, 1)
            )
            alpha = heat_maps.as_tiles(take(alpha, drawn, 1), side)
            colours = take(colours, drawn, 1)
        elif depth:
            bounded = learner.by_activation(depth - 1, lambda f: f.span[1] < np.inf)
            values = take(take(maps.trace[depth][0], coarse), drawn, 1)
            colours, alpha = heat_maps.heat(values, bounded), heat_maps.OPACITY
        else:
            # Categories have no order, so their tiles stay blank.
            is_number = take(knobs.by_task(lambda task: ~task.network.input_flags), units)
            values = take(take(maps.trace[0][0], coarse) * is_number, take(leaders, drawn), 1)
            colours, alpha = heat_maps.heat(values), heat_maps.OPACITY
        colours = heat_maps.as_tiles(colours, side)
        column = heat_maps.tile_marks(centres, colours, size=size, pitch=pitch, alpha=alpha)
        more = join("+ ", number(total - MOST_TILES, 0), " more")
        foot = centres[-1:] - [0, size / 2 + 8]
        column.append(Text(foot, more, MUTED, 11, alpha=total > MOST_TILES))
        if is_last or not depth:
            places = drawn if is_last else take(take(units, leaders), drawn)
            column.append(_labels(knobs, places, centres + pair(0, size / 2 + 7), is_last))
        tiles += [_if_used(mark, used) for mark in column]
        if depth:
            weights = take(learner.layers[depth - 1][0], drawn, 1)
            starts = arange(count(before[:, 0]))
            reads_inputs = knobs.depth < 1 if is_last else depth == 1
            alone = starts[:, None] == arange(count(weights[:, 0]))
            owned = choose(reads_inputs, [alone, take(members, starts)])
            weights = _strongest(owned[..., None] * weights)
            curves = heat_maps.edge_curves(before[:, None], centres[None] - to_edge)
            edges += [_if_used(m, used) for m in heat_maps.edge_marks(curves, weights, weights)]
        before = choose(used, [before, centres + to_edge]) if depth else centres + to_edge
    frame = Frame((0, wide, 0, tall), (wide, SQUARE[1]), (0, BARE[1], 0, BARE[3]))
    note = "A square maps a neuron's output; a line is a weight"
    return Panel(frame, [*edges, *tiles], "The network", note=note)


def _columns(knobs: Knobs) -> tuple[Numeric, Numeric]:
    """Among the inputs that are on: the first of each switch's, and which are its own."""
    owners = take(knobs.by_task(lambda task: task.switches[2]), knobs.inputs)
    leads = np.argmax(owners[:, None] == owners, axis=1) == arange(count(owners))
    leaders = take(np.argsort(~leads), arange(np.sum(leads)))
    return leaders, take(owners, leaders)[:, None] == owners


def _strongest(weights: Numeric) -> Numeric:
    """The largest in size along the middle axis, with its sign."""
    low, high = np.min(weights, axis=1), np.max(weights, axis=1)
    return np.where(high >= -low, high, low)


def _if_used(mark: Mark, used: Numeric) -> Mark:
    """The mark, or else one with no items, for which a page computes nothing."""

    def column(value: Numeric) -> Numeric:
        if not isinstance(value, Formula):
            return value
        # An image's extent keeps its four numbers.
        is_list = value is not getattr(mark, "extent", None) and value.ndim
        return choose(used, [value.value[:0] if is_list else value.value, value])

    return map_columns(mark, column)


def _output_heat(task: Task, sums: Numeric) -> tuple[Numeric, Numeric]:
    """Colours and opacities. An output that stands for a class, or a value, has its colour."""
    outputs, even = task.network.layers[-1].activate(sums), 0 * sums + heat_maps.OPACITY
    if not task.network.classes:
        return colour_of(task.context, task.scores(sums)), even
    if task.network.targets is None:
        return heat_maps.class_heat(outputs)
    return heat_maps.heat(outputs), even


def _labels(knobs: Knobs, places: Numeric, xy: Numeric, of_outputs: bool) -> Text:
    names = take(knobs.by_task(lambda task: _names(task, of_outputs)[0]), places)
    align = take(knobs.by_task(lambda task: _names(task, of_outputs)[1]), places)
    return Text(xy, names, INK, 11, align=align, halo=1)


def _names(task: Task, of_outputs: bool) -> tuple[list[str], Array]:
    """The name of each input or output, and the `align` that keeps it inside the panel."""
    names = [task.switches[0][owner] for owner in task.switches[2]]
    if of_outputs:
        names = list(task.network.neuron_names(task.context.data.label)[-1])
    names = [shorten(name, 2.6 * EDGE, 11) for name in names]
    outside = np.array([min(0.5, (EDGE - 1) / (width(name, 11) or 1)) for name in names])
    return names, 1 - outside if of_outputs else outside
