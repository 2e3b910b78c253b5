from typing import Annotated

import numpy as np

from planefold import limits
from planefold.arrays import Array, Numeric
from planefold.errors import PlanefoldError
from planefold.geometry.contours import Grid
from planefold.geometry.regions import Regions, is_exact, regions
from planefold.geometry.subdivision import TooManyRegions
from planefold.geometry.switches import has_creases, switches
from planefold.options import Within
from planefold.scene import (
    Film,
    Image,
    Key,
    Part,
    Paths,
    Scene,
    Slider,
    control,
    keyed,
    number,
    pick,
)
from planefold.scene.shapes import padded
from planefold.scene.theme import ACCENT, INK, MUTED, NEGATIVE, NONE, area_colour, class_colour
from planefold.views.dense_context import DenseContext
from planefold.views.needs import DENSE
from planefold.views.parts.maps.background import COARSE, background
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.rows.dots import dot_size, dots, legend
from planefold.views.view import view
from planefold.views.wording import agreement, counted, layer_name, small_print

SAMPLES = 400
# A page can repaint about this many creases within a frame, so more than that get no slider.
MOST_MOVING = 4000
STROKE, OPACITY = 64, 0.75


@view(*DENSE, fills=True)
def pieces(
    context: DenseContext, *, most: Annotated[int, Within(1, limits.REGIONS)] = 50_000
) -> Scene:
    """The exact linear regions, with creases coloured by layer, and the exact boundary.

    Past `most` regions, the creases are sampled on a grid instead.
    """
    context = context.thinned(500)
    network, chart = context.network, Chart(context)
    depths = [d for d, layer in enumerate(network.layers) if has_creases(layer)]
    # Layers take colours that no class has.
    spare = class_colour(len(network.classes) + np.arange(len(network.layers)))
    colours = np.append([ACCENT, NEGATIVE, MUTED], spare)
    keys = [Key.line(f"creases of {layer_name(network, d + 1)}", colours[d]) for d in depths]
    clock, cells = control("layers", len(depths)), _traced(chart, most)
    moves = cells is not None and len(depths) > 1 and len(cells.creases) <= MOST_MOVING
    if cells is None:
        title = f"The network has more than {counted(most, 'linear piece')} here"
        creases = _sampled(chart, colours)
    else:
        title = f"The network is {counted(len(cells), 'linear piece')} here"
        width = float(np.clip(4.2 / len(cells) ** 0.28, 0.3, 1.3))
        creases = [
            Paths(
                _strokes(cells.creases[cells.crease_layers == d]),
                colours[d],
                width * (1.3 if place == 0 else 1),
                alpha=_shown_after(clock, place) if moves else OPACITY,
                name=f"creases {d + 1}",
            )
            for place, d in reversed(list(enumerate(depths)))
        ]
    under, over = _verdicts(chart, cells)
    size = min(dot_size(context), 5.5 if len(context.X) > 30 else 12)
    rows: Part = [
        bool(under or len(context.X)) and legend(context),
        dots(context, chart.xy, size=size),
        chart.notes
        if chart.has_background
        else f"The pieces are those of a slice through {len(network.features)} features. "
        f"It {agreement(context, chart.plane.agreement)}, so it says little about the rows, "
        "which are projected onto it.",
    ]
    film = Film({clock: np.array([0, len(depths) + 0.99])}, 1.5 * len(depths) + 1.5)
    text, last = number(clock, 0), len(depths)
    slider = Slider(clock, "Layers", 0, last, 1, text=text, seconds=last + 1)
    return Scene(
        title,
        "On a crease, a neuron switches on or off. Between creases, every sum is linear.",
        [chart.panel([under, creases, keys, over, moves and [slider, film]], rows=rows, title="")],
        notes=small_print(context),
    )


def _shown_after(clock: Numeric, place: int) -> Numeric:
    """An opacity. It is picked, not computed, so a page repaints only the layer that changes."""
    return pick(clock > place, 2, lambda shown: OPACITY * shown)


def _traced(chart: Chart, most: int) -> Regions | None:
    window = chart.frame.window.reshape(2, 2)
    try:
        return regions(chart.context.network, window, chart.plane, most=most)
    except TooManyRegions:
        return None
    except PlanefoldError as error:
        raise PlanefoldError(f"{error} The regions view draws any network.") from error


def _strokes(creases: Array) -> Array:
    """Segments as a few paths that lift the pen, which paint far faster than a path each."""
    count = -(-len(creases) // STROKE) or 1
    xy = np.full((count * STROKE, 3, 2), np.nan)
    xy[: len(creases), :2] = creases
    return xy.reshape(count, -1, 2)


def _sampled(chart: Chart, colours: Array) -> Part:
    grid = Grid(chart.frame.window, SAMPLES)
    first = switches(chart.slice, grid.points.reshape(SAMPLES, SAMPLES, 2))
    return [
        Image(np.where(first < 0, NONE, colours[first]), grid.extent, 0.55, name="creases"),
        f"That is too many to trace, so a {SAMPLES}×{SAMPLES} grid is sampled.",
        "The option most sets that limit.",
    ]


def _verdicts(chart: Chart, cells: Regions | None) -> tuple[Part, Part]:
    """What lies under the creases and over them: the classes' areas and boundary, or the fit."""
    context, network = chart.context, chart.context.network
    if not network.classes:
        return [], len(chart.names) == 1 and [chart.background().marks, Key.line("prediction", INK)]
    if cells is None or not is_exact(network):
        drawn = background(context, network, chart.plane, chart.frame.window, 2 * COARSE)
        return [], keyed(Paths(drawn.lines[0].xy, INK, 1.8, name="boundary"), "boundary")
    classes = np.arange(len(network.classes))
    areas = padded([cells.area_of(int(c)) for c in classes])
    shade = Paths(areas, NONE, fill=area_colour(classes), tint=0.11, name="areas")
    return [shade], keyed(Paths(_strokes(cells.boundary), INK, 1.8, name="boundary"), "boundary")
