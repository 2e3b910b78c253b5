from typing import Literal

import numpy as np

from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.geometry.contours import Grid
from planefold.geometry.statistics import evenly
from planefold.scene import Key, Panel, Part, Paths, Scene
from planefold.scene.panel import around
from planefold.scene.shapes import UNIT_SQUARE, pair
from planefold.scene.solid import Solid, angles
from planefold.scene.theme import ACCENT, INK, signed
from planefold.views.dense.surfaces.heat_sheet import heat_sheet
from planefold.views.dense_context import DenseContext
from planefold.views.needs import DENSE
from planefold.views.options import Name, layer_number, position
from planefold.views.parts.charts import frame_around, line_chart, rule
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.maps.cube import relief
from planefold.views.parts.rows.dots import dots, legend
from planefold.views.view import view
from planefold.views.wording import layer_name, sentence, small_print

MOST_PANELS = 6
# All the surfaces turn together, so they share these many tiles and rows between them.
TILES, ROWS = 1000, 800
OFF_SURFACE = "Rows stand at their real outputs, so may lie off a slice's surface."


@view(*DENSE)
def surfaces(
    context: DenseContext,
    *,
    layer: tuple[int, ...] | Literal["all"] = "all",
    neuron: tuple[Name, ...] | None = None,
    over: Literal["inputs", "features"] = "inputs",
) -> Scene:
    """Each neuron's output as a surface that turns; for many neurons, a sheet of heat maps.

    `layer` is a number, several, or "all", and `neuron` picks some of a layer by name or number.
    A surface lies `over` the neuron's own "inputs" where it has two, or over the "features".
    """
    network, chart = context.network, Chart(context)
    every = range(1, len(network.layers) + 1) if neuron is None else [1]
    depths = [layer_number(network, number) for number in (every if layer == "all" else layer)]
    if neuron is None:
        neurons = [(d, i) for d in depths for i in range(network.sizes[d])]
    else:
        neurons = [(d, position("neuron", n, context.names[d])) for d in depths for n in neuron]
    if not neurons:
        raise PlanefoldError("No neuron is chosen. Give a layer's number, or all.")
    # The depth of the space that each layer's surfaces lie over.
    lie_over = {d: d - 1 if over == "inputs" and network.sizes[d - 1] <= 2 else 0 for d in depths}
    is_true = chart.has_background or all(lie_over.values())
    if len(chart.names) > 1 and (len(neurons) > MOST_PANELS or not is_true):
        return _sheets(context.thinned(200), depths)
    count = len(neurons)
    if count > MOST_PANELS:
        each = max(1, MOST_PANELS // len(depths))
        neurons = [(d, int(i)) for d in depths for i in context.prominent(d, each)][:MOST_PANELS]
    context = context.thinned(ROWS // len(neurons))
    charts = [Chart(context, lie_over[d]) for d, _ in neurons]
    side = min(int(np.sqrt(TILES / len(neurons))), 24) + 1
    panels = [_panel(c, d, i, side) for c, (d, i) in zip(charts, neurons, strict=True)]
    turns = any(len(c.names) > 1 for c in charts)
    fewer = len(neurons) < count and f"{len(neurons)} of the {count:,} neurons are drawn."
    return Scene(
        f"Each neuron's output as a {'surface' if turns else 'curve'}",
        "Height is the neuron's output, and each row stands where the neuron puts it.",
        panels,
        notes=small_print(context, fewer),
    )


def _panel(chart: Chart, depth: int, index: int, side: int) -> Panel:
    context, network = chart.context, chart.context.network
    rest, window = network.after(chart.depth), chart.frame.window
    if chart.depth:
        reached = np.clip(window, *network.layers[chart.depth - 1].function.span)
        window = reached if (reached[::2] < reached[1::2]).all() else window

    def height(steps: list[tuple[Array, Array]]) -> Array:
        return steps[depth - chart.depth - 1][1][:, index]

    name, is_curve = context.names[depth][index], len(chart.names) == 1
    u, v = np.linspace(window[::2], window[1::2], 300 if is_curve else side).T
    uv = pair(u, 0) if is_curve else pair(u, v[:, None]).reshape(-1, 2)
    z = height(chart.slice.trace(uv))
    rows = np.column_stack([chart.xy, height(rest.trace(chart.values))])
    span = np.array(network.layers[depth - 1].function.span, float)
    if not np.isfinite(span).all():
        span = around(np.append(z, rows[context.near, 2])[:, None], 0)
    title, half = f"{sentence(layer_name(network, depth))}: {name}", span.mean()
    said: Part = [
        legend(context),
        Key.line("the half-way level", ACCENT, 1.4),
        chart.plane.kind != "whole" and [chart.notes, OFF_SURFACE],
    ]
    if is_curve:
        frame = frame_around(window[:2], span)
        level = rule(frame, ACCENT, 1.4, y=half, name="half way")
        curve = [level, line_chart(u, z, INK, 1.6, name="curve"), dots(context, rows[:, ::2])]
        return Panel(frame, [said, curve], title, (chart.labels[0], "output"))
    bounds = np.vstack([window.reshape(2, 2), span])
    solid = Solid(bounds, [*chart.short_labels, "output"], angles())
    xyz = np.column_stack([uv, z]).reshape(side, side, 3)
    tiles = relief(xyz, lambda h: signed(0.3 + 0.5 * (h - span[0]) / np.ptp(span)), 0.4)
    corners = np.where(UNIT_SQUARE, window[1::2], window[::2])
    grid = Grid(window, 70)
    shore = grid.curves(height(chart.slice.trace(grid.points)), [half])[0]
    shore = np.clip(shore, window[::2], window[1::2])

    def at_half(xy: Array) -> Array:
        return solid.project(np.insert(xy, 2, half, axis=1))[None]

    parts: Part = [
        said,
        solid.show(tiles),
        Paths(at_half(corners), ACCENT, 0.8, alpha=0.6, fill=ACCENT, tint=0.1, name="half way"),
        len(shore) > 0 and Paths(at_half(shore), ACCENT, 1.8, name="crossing"),
        solid.show(dots(context, rows, size=5.5 if len(rows) > 30 else 10)),
    ]
    return solid.panel(parts, title, note=chart.note)


def _sheets(context: DenseContext, depths: list[int]) -> Scene:
    chart, shown = Chart(context), [depths[i] for i in evenly(len(depths), MOST_PANELS)]
    what = "a map of the input" if chart.has_background else "the rows, projected"
    fewer = len(shown) < len(depths) and f"{len(shown)} of {len(depths)} layers are shown."
    return Scene(
        "What each neuron responds to",
        f"Each tile is {what}, coloured by one neuron's output. Blank is zero.",
        [heat_sheet(chart, depth) for depth in shown],
        notes=small_print(context, fewer),
    )
