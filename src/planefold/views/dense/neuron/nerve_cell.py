"""A sketch of a nerve cell, which answers as the chosen neuron does."""

from collections.abc import Iterator

import numpy as np

from planefold.arrays import Array
from planefold.scene import Frame, Panel, Part, Paths, Points, Text
from planefold.scene.shapes import pair, segments
from planefold.scene.theme import ACCENT, FAINT, GRID, INK, MUTED, NONE, PAPER, signed
from planefold.scene.words import shorten
from planefold.views.dense.neuron.model import NeuronModel
from planefold.views.parts.wiring.signs import sign_colour, sign_keys

SIZE = (420, 300)
BODY, AXON_END = np.array([190.0, 142.0]), 366
# Each part's name, its match in an artificial neuron, where they are written, and what they name.
PARTS = (
    ("dendrites", "the inputs", (262, 251), (228, 246), (212, 222)),
    ("synapses", "the weights", (62, 27), (72, 38), None),
    ("cell body", "the sum", (262, 52), (240, 64), (203, 127)),
    ("axon", "the output", (330, 206), (324, 183), (316, 153)),
)


def nerve_cell(model: NeuronModel) -> Panel:
    count = len(model.names)
    # One dendrite reaches left to each input, and the others fill out the cell.
    ways = np.pi + (np.arange(count) - (count - 1) / 2) * min(0.75, 1.65 / max(count - 1, 1))
    rng = np.random.default_rng(4)
    fed = [list(_branch(BODY, way, 96, 15, 1, rng)) for way in ways]
    idle = [limb for way in (1.42, 4.62) for limb in _branch(BODY, way, 66, 14, 2, rng)]
    synapses = np.array([limbs[0][0][-1] for limbs in fed]) - [5, 0]
    x = np.linspace(BODY[0], AXON_END, 61)
    axon = pair(x, BODY[1] + 9 * np.sin((x - BODY[0]) / 30) * -np.linspace(0.2, 1, len(x)))
    twigs = [next(_branch(axon[-1], way, 36, 4, 0, rng)) for way in (-1.0, -0.35, 0.3, 0.95)]
    hillock = (axon[:18], 4.5 + 24 * np.linspace(1, 0, 18) ** 2)
    limbs = [*(limb for tree in fed for limb in tree), *idle, *twigs, hillock]
    limbs.append((axon, np.full(len(axon), 4.5)))
    pieces = np.concatenate([segments(path[:-1], path[1:]) for path, _ in limbs])
    widths = np.concatenate([girth[1:] for _, girth in limbs])
    turn = np.linspace(0, 2 * np.pi, 61)
    body = BODY + (27 + 1.5 * np.cos(3 * turn + 1))[:, None] * pair(np.cos(turn), np.sin(turn))
    sheaths = np.array([axon[start : start + 8] for start in (21, 34, 47)])
    ends, flesh = np.array([path[-1] for path, _ in twigs]), signed(0.17)
    fibres = segments(pair(8, synapses[:, 1]), synapses)
    colour, lit = sign_colour(model.weights), 0.25 + 0.75 * model.levels
    sizes = 7 + 6 * np.minimum(model.strengths, 1.6)
    marks: list[Part] = [
        [sign_keys(), "The likeness to a nerve cell is loose."],
        # Every outline goes under every filling, so that the parts merge into one shape.
        Paths(pieces, MUTED, widths + 2),
        Paths(body[None], MUTED, 2),
        Paths(pieces, flesh, widths),
        Paths(body[None], NONE, fill=flesh),
        Paths(axon[None, 8:], ACCENT, 2.5, alpha=model.firing, name="impulse"),
        Paths(sheaths, MUTED, 15),
        Paths(sheaths, GRID, 13),
        Paths(sheaths, ACCENT, 2.5, alpha=0.45 * model.firing),
        Points(BODY[None], PAPER, 21, stroke=MUTED),
        Points(BODY[None], ACCENT, 21, tint=0.75 * model.firing),
        Points(BODY[None] + [2, 1], MUTED, 6),
        Points(ends, flesh, 8, stroke=MUTED),
        Points(ends, ACCENT, 8, alpha=model.firing),
        Paths(fibres, colour, 2, alpha=lit),
        Points(synapses, colour, sizes, stroke=PAPER, name="synapses"),
    ]
    names = [shorten(name, x - 18, 11) for name, x in zip(model.names, synapses[:, 0], strict=True)]
    marks.append(Text(fibres[:, 0], names, INK, 11, align=0, offset=(0, 10), halo=1))
    parts, matches, places, tails, named = zip(*PARTS, strict=True)
    tips = np.array([tip or synapses[-1] - [2, 8] for tip in named])
    marks += [
        Paths(segments(np.array(tails), tips), FAINT),
        Text(np.array(places), parts, INK, 12, bold=1, halo=1, name="parts"),
        Text(np.array(places), matches, MUTED, 11, offset=(0, -14), halo=1),
    ]
    return Panel(Frame.pixels(SIZE), marks, "A nerve cell, sketched")


def _branch(
    start: Array, way: float, reach: float, girth: float, forks: int, rng: np.random.Generator
) -> Iterator[tuple[Array, Array]]:
    """A wavering limb as (vertices, widths), and then those that fork from it."""
    t = np.linspace(0, 1, 13)
    heading = way + 0.28 * np.sin(6 * t + rng.uniform(0, 6))
    steps = pair(np.cos(heading), np.sin(heading)) * reach / (len(t) - 1)
    path = start + steps.cumsum(axis=0) - steps[0]
    widths = 1.2 + girth * (1 - t) ** 1.7 * (1 + (girth > 10) * (1 - t) ** 2)
    yield path, widths
    for place, side in [(6, 1), (8, -1)] if forks else []:
        onward = heading[place] + side * rng.uniform(0.6, 0.9)
        short = reach * (0.27 if reach > 80 else 0.48)
        yield from _branch(path[place], onward, short, widths[place] * 0.45, forks - 1, rng)
