"""The parts of a network diagram that has a heat map in each neuron.

Anything may be a formula, and the number of neurons may change in the page, so none is counted.
"""

import numpy as np

from planefold.arrays import Numeric
from planefold.scene import Image, Mark, Paths, take
from planefold.scene.shapes import UNIT_SQUARE, pair
from planefold.scene.theme import MUTED, class_colour, signed
from planefold.views.parts.wiring.signs import sign_colour

CORNERS = UNIT_SQUARE - 0.5
ALONG = np.linspace(0, 1, 11)
OPACITY = 0.75


def heat(values: Numeric, bounded: Numeric = False) -> Numeric:
    """Colours for outputs, (places, neurons). Unless `bounded`, each neuron has its own scale."""
    largest = np.maximum(np.max(np.abs(values), axis=0), 1e-300)
    return signed(values / np.where(bounded, 1, largest))


def class_heat(chances: Numeric) -> tuple[Numeric, Numeric]:
    """Colours and opacities for output neurons, (places, outputs), that stand for classes."""
    if chances.shape[1] == 1:
        return class_colour(1.0 * (chances > 0.5)), np.abs(2 * chances - 1) * OPACITY
    return class_colour(np.arange(chances.shape[1])) + 0 * chances, chances * OPACITY


def as_tiles(values: Numeric, side: int) -> Numeric:
    """From (side², neurons), in the order of `Grid.points`, to (neurons, side, side)."""
    return values.T.reshape(-1, side, side)


def tile_pitch(size: float, most: float, side: int) -> float:
    """The largest distance between tiles, up to `most`, that leaves a gap of whole cells."""
    return size * max(int(most / size * side + 1e-9), side) / side


def tile_marks(
    centres: Numeric, colours: Numeric, *, size: float, pitch: float, alpha: Numeric = OPACITY
) -> list[Mark]:
    """One file of tiles, (neurons, side, side), whose `centres` are a `tile_pitch` apart.

    They make one image, which paints far faster than many. `alpha` is one number, or one a cell.
    """
    side = colours.shape[2]
    rows, upwards = np.arange(round(pitch / size * side)), np.argsort(centres[:, 1])

    def stacked(tiles: Numeric) -> Numeric:
        """Each tile, with blank rows above it."""
        spaced = take(take(tiles, upwards), rows % side, 1) * (rows < side)[:, None]
        return spaced.reshape(-1, side)

    low, high = np.min(centres, axis=0), np.max(centres, axis=0)
    extent = pair(low - size / 2, high + np.array([size, 2 * pitch - size]) / 2).reshape(-1)
    return [
        Image(stacked(colours), extent, stacked(alpha) if np.shape(alpha) else alpha, name="maps"),
        Paths(centres[:, None] + CORNERS * size, MUTED, 1.2 if size > 22 else 0.6),
    ]


def edge_curves(start: Numeric, end: Numeric) -> Numeric:
    """Curves, (edges, vertices, 2), that leave and arrive level. The ends broadcast together."""
    shares = pair(ALONG, ALONG**2 * (3 - 2 * ALONG))
    curves = start[..., None, :] + (end - start)[..., None, :] * shares
    return curves.reshape(-1, len(ALONG), 2)


def edge_marks(curves: Numeric, weights: Numeric, sway: Numeric) -> list[Mark]:
    """Coloured by each weight's sign, and as wide as its `sway`: its size in standard units."""
    strength = np.tanh(np.abs(sway).reshape(-1) / 3)
    crowding = np.sqrt(np.maximum(1, np.sum(0 * strength + 1) / 20))
    colour, width = sign_colour(weights.reshape(-1)), 0.5 + 5 * strength / crowding
    return [Paths(curves, colour, width, alpha=0.25 + 0.5 * strength, name="edges")]
