from collections.abc import Callable
from itertools import pairwise

import numpy as np

from planefold.analysis.landscape import WeightPlane, along_path, along_weights
from planefold.arrays import Array, Numeric, sample
from planefold.errors import PlanefoldError
from planefold.geometry.contours import Grid
from planefold.learning.losses import default_loss, row_losses, wanted
from planefold.learning.scaling import Scaling
from planefold.numerals import amount, percent
from planefold.scene import Frame, Image, Key, Panel, Part, Paths, Points, Scene, keyed, take
from planefold.scene.panel import around
from planefold.scene.part import notes_of
from planefold.scene.shapes import padded
from planefold.scene.solid import Solid, angles
from planefold.scene.theme import ACCENT, INK, PAPER, ramp
from planefold.views.dense_context import DenseContext
from planefold.views.needs import DENSE, Need
from planefold.views.options import Name, position
from planefold.views.parts.maps.cube import relief
from planefold.views.parts.motion.timeline import Timeline
from planefold.views.view import view
from planefold.views.wording import recipe

SIDE = 45
# The landscape may cost about this many products, which sets how many rows it is measured on.
WORK, FEWEST_MEASURED, MOST_MEASURED = 4e9, 40, 600


@view(*DENSE, Need.DATA)
def descent(context: DenseContext, *, weights: tuple[Name, ...] | None = None) -> Scene:
    """The loss as a landscape, over the plane of the training path or over two `weights`.

    A weight is named as in "x1 to h2" or "bias of h2", or numbered from 1 in `network.parameters`.
    """
    data, run, network = context.data, context.run, context.network
    trained = np.arange(len(data)) if run.held_out is None else np.flatnonzero(~run.held_out)
    scaling, size = Scaling.measure(network, data, trained), network.parameters.size
    timeline = Timeline.of(run.history) if run.history and len(run.history) > 1 else None
    path = timeline.history.parameters[timeline.kept] if timeline else network.parameters[None]
    by_path = weights is None and len(path) > 2 and size > 2 and np.ptp(path, axis=0).any()
    if by_path:
        # In standard units, no weight counts for more just because its input is small.
        plane = along_path(np.array([scaling.unfold(p) for p in path]))
        window = Frame(around(plane.path, 0.25)).equal().window
        names = ["path's main direction", "second direction"]
    else:
        chosen, names = _chosen(context, weights, scaling)
        plane = along_weights(path, chosen)
        window = _window(plane, chosen, scaling)
    most = int(np.clip(WORK / SIDE**2 / size, FEWEST_MEASURED, MOST_MEASURED))
    rows = trained[sample(len(trained), most)]
    X, ideal = data.X[rows], wanted(network, data.y[rows])
    kind = run.settings.get("loss") or default_loss(network)

    def height(uv: Array) -> float:
        parameters = scaling.fold(plane.lift(uv)) if by_path else plane.lift(uv)
        loss = row_losses(network, network.trace(X, parameters)[-1][0], ideal, kind).mean()
        return float(np.log10(np.clip(loss, 1e-12, 1e300)))

    panels = _panels(plane, Grid(window, SIDE), height, names, timeline)
    which = "training rows" if run.held_out is not None else "rows"
    some = "a sample of" if len(rows) < len(trained) else "all"
    measured = f"The loss is measured on {some} {len(rows):,} {which}."
    kept = f", keeping {percent(plane.kept)} of its spread" if by_path else ""
    sliced: Part = size > 2 and [
        f"This is a slice through {size:,} weights, which passes through their final values.",
        bool(timeline)
        and f"The path is projected onto it{kept}, so the ground under the path can differ from "
        "the loss that training met.",
    ]
    fell = timeline and timeline.history.train_loss[-1] < 0.95 * timeline.history.train_loss[0]
    return Scene(
        "Training walks downhill on the loss" if fell else "The loss around this network",
        "Each place is a choice of weights, and its height or colour is the loss that they give.",
        [*panels, timeline.loss_panel()] if timeline else panels,
        status=timeline.status if timeline else "",
        notes=notes_of([measured, sliced, recipe(context)]),
        film=timeline.film if timeline else None,
    )


def _chosen(
    context: DenseContext, weights: tuple[Name, ...] | None, scaling: Scaling
) -> tuple[list[int], list[str]]:
    """Two weights' positions and names. By default, the last layer's two largest."""
    parameters, names = context.network.parameters, []
    for inputs, outputs in pairwise(context.names):
        names += [f"{a} to {b}" for a in inputs for b in outputs]
        names += [f"bias of {b}" for b in outputs]
    if weights is None:
        last = context.network.layers[-1]
        first = len(parameters) - last.weights.size - last.width
        sizes = np.abs(scaling.unfold(parameters))[first:]
        chosen = sorted((first + np.argsort(-sizes)[:2]).tolist())
    else:
        chosen = [position("weight", name, names) for name in weights]
    if len(chosen) != 2 or chosen[0] == chosen[1]:
        raise PlanefoldError(f"weights takes two different weights, such as 1,2, not {weights!r}.")
    kinds = ["" if names[i].startswith("bias of ") else "weight from " for i in chosen]
    return chosen, [kind + names[i] for kind, i in zip(kinds, chosen, strict=True)]


def _window(plane: WeightPlane, chosen: list[int], scaling: Scaling) -> Array:
    """The path, and around its end as far as each weight must go to matter."""
    standard = scaling.unfold(plane.lift(plane.path[-1]))
    moved = [
        scaling.fold(standard + way * np.maximum(1.5, np.abs(standard))) for way in plane.basis
    ]
    reach = np.abs(np.array(moved)[[0, 1], chosen] - plane.path[-1])
    return around(np.vstack([plane.path, plane.path[-1] - reach, plane.path[-1] + reach]))


def _panels(
    plane: WeightPlane,
    grid: Grid,
    height: Callable[[Array], float],
    names: list[str],
    timeline: Timeline | None,
) -> list[Panel]:
    """The landscape as a map and as a relief. Heights are logarithms."""
    ground = np.column_stack([grid.points, [height(uv) for uv in grid.points]])
    path = np.column_stack([plane.path, [height(uv) for uv in plane.path]])
    bounds = around(np.vstack([ground, path]), 0).reshape(3, 2)
    low, high = bounds[2]

    def colour(heights: Array) -> Array:
        return ramp((heights - low) / (high - low))

    def walk(xy: Numeric) -> Part:
        clock = timeline.clock if timeline else 0
        walked, now = take(xy, np.minimum(np.arange(len(path)), clock))[None], take(xy, clock)[None]
        return [
            Paths(walked, PAPER, 4, alpha=0.7),
            Paths(walked, INK, 1.8, name="path"),
            keyed(Points(xy[:1], PAPER, 8, stroke=INK, width=1.5), "start" if timeline else ""),
            keyed(Points(now, ACCENT, 12, stroke=PAPER, width=1.5, name="weights"), "the weights"),
        ]

    contours = grid.curves(ground[:, 2], list(np.linspace(low, high, 14)[1:-1]))
    levels, digits = np.linspace(low, high, 4), int(np.clip(2.5 - np.log10(high - low), 2, 9))
    flat: Part = [
        [Key.area("loss " * int(h == low) + amount(10**h, digits), colour(h), 0.6) for h in levels],
        Image(colour(ground[:, 2]).reshape(SIDE, SIDE), grid.extent, 0.6, name="loss"),
        Paths(padded(contours), INK, 0.7, alpha=0.3, name="contours"),
        walk(plane.path),
    ]
    short = [name.removeprefix("weight from ") for name in names]
    solid = Solid(bounds, [*short, "log₁₀ of the loss"], angles())
    tiles = relief(ground.reshape(SIDE, SIDE, 3)[::2, ::2], colour, 0.7)
    return [
        Panel(Frame(grid.window), flat, "From above", (names[0], names[1])),
        solid.panel([solid.show(tiles), walk(solid.project(path))], "In relief"),
    ]
