from typing import Any

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.geometry.projection import best_turn
from planefold.network import Network
from planefold.scene import (
    Frame,
    Panel,
    Paths,
    Scene,
    default_value,
    deferred,
    take,
)
from planefold.scene.panel import around
from planefold.scene.shapes import pair, segments
from planefold.scene.theme import FAINT, MUTED
from planefold.scene.words import shorten
from planefold.views.dense_context import DenseContext
from planefold.views.needs import DENSE
from planefold.views.parts.motion.stage_clock import StageClock
from planefold.views.parts.motion.stages import Stage, stages
from planefold.views.parts.rows.dots import dots, hovering, legend
from planefold.views.view import view
from planefold.views.wording import amount, counted, small_print

LINES = 21


@view(*DENSE)
def warp(context: DenseContext, *, stage: Any = None) -> Scene:
    """A grid and the data, carried through each layer: multiply by W, add b, apply the activation.

    `stage` counts the moves made, from 0. It defaults to the end of the last hidden layer.
    """
    network, rows = context.network, len(context.X)
    grid = _grid(context)
    places = deferred(grid.reshape(-1, 2)) if _is_light(network) else grid.reshape(-1, 2)
    inputs = np.concatenate([context.X, context.plane.lift(places)])
    steps = stages(context, inputs)
    framed = np.append(context.near, np.ones(len(inputs) - rows, bool))
    moves, last = len(steps) - 1, max(1, len(network.layers) - 1)
    default = max(i for i, step in enumerate(steps) if step.depth <= last)
    clock = StageClock.of(stage, default, moves, 1.8)
    frame, xy = _in_motion(steps, framed, clock.place)
    ends = frame.window.reshape(2, 2)
    zero_lines = segments(*(np.stack([pair(ends[0, i], 0), pair(0, ends[1, i])]) for i in (0, 1)))
    lines = xy[rows:].reshape(-1, grid.shape[1], 2)
    # The grid's border is stronger, so that the eye can follow a turn.
    strong = np.arange(len(grid)) % LINES % (LINES - 1) == 0
    ring, gestures = hovering(context, frame, xy[:rows])
    marks = [
        Paths(zero_lines, FAINT, name="zero"),
        Paths(lines, MUTED, np.where(strong, 1.1, 0.6), np.where(strong, 0.75, 0.45), name="grid"),
        dots(context, xy[:rows]),
        *ring,
    ]
    labels = tuple(clock.of_stage([_fitted(s.labels[axis]) for s in steps]) for axis in (0, 1))
    title, note = clock.of_stage([s.title for s in steps]), clock.of_stage([s.note for s in steps])
    return Scene(
        "How the network bends space",
        "Each layer makes three moves: multiply by W, add b, apply the activation. "
        "The camera follows.",
        [Panel(frame, marks, title, (labels[0], labels[1]), note=note, gestures=gestures)],
        legend(context) if rows else [],
        [clock.slider],
        clock.of_stage([_told(context, steps, i) for i in range(len(steps))]),
        small_print(context),
        "Press Play, or drag the slider.",
        film=clock.film,
    )


def _is_light(network: Network) -> bool:
    """Whether a page should carry the points through the network, rather than store each stage."""
    return network.parameters.size <= 3000 and len(network.features) <= 30


def _grid(context: DenseContext) -> Array:
    """Lines across the plane, (lines, vertices, 2); finer where many layers will bend them."""
    network = context.network
    fineness = 3 if not _is_light(network) else 4 if len(network.layers) < 4 else 7
    u, v = np.linspace(context.window[::2], context.window[1::2], fineness * (LINES - 1) + 1).T
    if len(context.network.features) == 1:
        return pair(u, 0)[None]
    return np.concatenate([pair(u[::fineness, None], v), pair(u, v[::fineness, None])])


def _cameras(steps: list[Stage], framed: Array) -> tuple[Array, Array]:
    """Each stage's centre and half-size, (stages, 2) each."""
    windows = np.array([around(default_value(step.xy)[framed], 0.04) for step in steps])
    for i, step in enumerate(steps):
        # A shift can only be seen by a camera that stays put, unless it would leave a mere dot.
        both = around(windows[i - 1 : i + 1].reshape(-1, 2, 2).transpose(0, 2, 1).reshape(-1, 2), 0)
        if step.kind == "add" and np.diff(both)[::2].max() < 2 * np.diff(windows[i])[::2].max():
            windows[i - 1 : i + 1] = both
    centres, halves = windows.reshape(-1, 2, 2).mean(axis=2), np.diff(windows)[:, ::2] / 2
    for half, step in zip(halves, steps, strict=True):
        if not step.labels[1] or not np.ptp(default_value(step.xy)[:, 1]):
            half[1] = half[0]
        # The input keeps its own proportions when its two axes are in unlike units.
        # Later stages have one scale, so that a turn looks like one, unless that leaves a sliver.
        if step.depth or half.max() < 2 * half.min():
            half[:] = np.minimum(half.max(), 3 * half)
    return centres, halves


def _in_motion(steps: list[Stage], framed: Array, place: Numeric) -> tuple[Frame, Numeric]:
    """The camera and the points part of the way through a move. Each end is exact.

    A move is blended as the camera sees it, with its rotation taken out and done as a rotation.
    """
    centres, halves = _cameras(steps, framed)
    # Space turns about zero when zero is in sight, and otherwise about the middle of the picture.
    pivots = np.where((np.abs(centres) <= halves).all(axis=1, keepdims=True), 0, centres)
    seen = [
        (step.xy - pivot) / half for step, pivot, half in zip(steps, pivots, halves, strict=True)
    ]
    turns = [
        best_turn(default_value(seen[i])[framed], default_value(seen[i + 1])[framed])
        * (step.kind == "multiply")
        for i, step in enumerate(steps[1:])
    ]
    move = np.minimum(np.floor(place), len(steps) - 2)
    t, turn, stack = place - move, take(turns, move), np.stack(seen)

    def blend(values: Array) -> Numeric:
        return take(values, move) * (1 - t) + take(values, move + 1) * t

    points = take(stack, move) @ (_rotation(t * turn) * (1 - t))
    points = points + take(stack, move + 1) @ (_rotation((t - 1) * turn) * t)
    half, middle = np.exp(blend(np.log(halves))), blend((centres - pivots) / halves)
    pivot = blend(pivots / halves)
    # Corners swing out in mid-turn, so the camera backs away just enough.
    reach = np.maximum(1, 1.02 * np.max(np.abs(points - middle) * framed[:, None]))
    low, high = (pivot + middle - reach) * half, (pivot + middle + reach) * half
    return Frame(np.stack([low, high], axis=1).reshape(-1)), (points + pivot) * half


def _rotation(angle: Numeric) -> Numeric:
    cos, sin = np.cos(angle), np.sin(angle)
    return np.stack([cos, sin, -sin, cos]).reshape(2, 2)


def _fitted(label: str) -> str:
    return shorten(label, 340, 12)


def _told(context: DenseContext, steps: list[Stage], index: int) -> str:
    """What the move that ends at a stage does."""
    step, layers = steps[index], context.network.layers
    if not step.depth:
        return (
            "Squares, products or sines of the features bend the grid."
            if index
            else "The grid starts straight."
        )
    layer = layers[step.depth - 1]
    if step.kind == "add":
        shift = f" by ({', '.join(map(amount, layer.bias))})" if layer.width <= 3 else ""
        return f"Adding b slides everything{shift}."
    if step.kind == "activate":
        (low, high), name = layer.function.span, layer.function.label
        if layer.activation == "softmax":
            return "Softmax turns the sums into chances that add up to 1."
        if np.isfinite(high):
            verb = {"sine": "folds", "step": "snaps"}.get(layer.activation, "squeezes")
            return f"Applying {name} {verb} each sum to between {amount(low, 1)} and\xa0{high:g}."
        if layer.activation == "leaky_relu":
            return f"Applying {name} multiplies each negative sum by {layer.parameter:.3g}."
        return f"Applying {name} flattens each sum that is below zero."
    if not layer.weights.any():
        return "W is all zeros, so it sends everything to one point."
    if layer.weights.shape != (2, 2):
        return f"W takes {counted(layer.inputs, 'dimension')} to {layer.width}, bending nothing."
    (a, b), (c, d) = layer.weights / np.abs(layer.weights).max()
    if a * d == b * c:
        return "W flattens the plane onto a line."
    return (
        "W turns space, stretches it and flips it over."
        if a * d < b * c
        else "W turns space and stretches it."
    )
