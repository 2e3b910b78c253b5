"""Three dimensions through the same flat marks: a cube that two angles turn."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import ClassVar, final

import numpy as np

from planefold.arrays import Numeric
from planefold.scene.controls import Film, Turn
from planefold.scene.formula import Formula, control, default_value, take
from planefold.scene.marks import Mark, Paths, Points, Text, columns
from planefold.scene.numerals import significant
from planefold.scene.panel import BARE, SQUARE, Frame, Panel
from planefold.scene.part import Hint, Part
from planefold.scene.shapes import QUARTER_TURN, UNIT_SQUARE, arrows
from planefold.scene.theme import FAINT, GRID, INK, MUTED
from planefold.scene.words import shorten

CORNERS = np.array(list(product([-1.0, 1.0], repeat=3)))
EDGES = np.array([(a, a | bit) for bit in (4, 2, 1) for a in range(8) if not a & bit])
USUAL_ANGLES = np.array([-0.55, 0.36])
# The outline of a square across each axis, through the middle of the cube, (3, 5, 3).
WALLS = np.array([np.insert(2 * UNIT_SQUARE - 1, axis, 0, axis=1) for axis in range(3)])


def angles() -> Formula:
    """The turn about the upright axis and the tilt. Every solid of a scene shares them."""
    return control("angles", USUAL_ANGLES)


def rotation(angles: Numeric) -> Numeric:
    """From angles, (2, ...), the matrices, (..., 3, 3), that give a point's across, up and near."""
    (c, ct), (s, st) = np.cos(angles), np.sin(angles)
    rows = [c, s * st, -s * ct, -s, c * st, -c * ct, 0 * c, ct, st]
    return np.stack(rows, axis=-1).reshape(*c.shape, 3, 3)


def by_depth(mark: Points | Paths, nearness: Numeric) -> Points | Paths:
    """The mark with its far items first."""
    # Rounding keeps items at equal depth in one order in every output.
    order = np.argsort(np.floor(nearness * 4096 + 0.37))
    each = {key: take(v, order) for key, v in columns(mark).items() if default_value(v).ndim}
    return replace(mark, **each)


@final
@dataclass(frozen=True, eq=False)
class Solid:
    """The box `bounds`, (3, 2), drawn as a cube with its third axis upright.

    `pose`, (3, 3), first stretches that cube or stands it another way. All may be formulas.
    """

    bounds: Numeric
    names: Numeric
    turn: Formula
    pose: Numeric = None
    frame: ClassVar = Frame((-1.78, 1.78, -1.85, 1.65), SQUARE, BARE).equal()

    @cached_property
    def matrix(self) -> Numeric:
        """Gives the across, up and near, (3,), of a point in the cube from −1 to 1."""
        return rotation(self.turn) if self.pose is None else self.pose @ rotation(self.turn)

    def _in_cube(self, xyz: Numeric) -> Numeric:
        return (xyz - self.bounds.mean(axis=1)) / (np.ptp(self.bounds, axis=1) / 2)

    def project(self, xyz: Numeric) -> Numeric:
        """(..., 3) to (..., 2) in the panel."""
        return self._in_cube(xyz) @ self.matrix[:, :2]

    def show(self, mark: Points | Paths) -> Points | Paths:
        """A mark whose `xy` has three coordinates, flattened, with its far items drawn first."""
        nearness = self._in_cube(mark.xy) @ self.matrix[:, 2]
        depth = np.sum(nearness, axis=1) if isinstance(mark, Paths) else nearness
        return by_depth(replace(mark, xy=self.project(mark.xy)), depth)

    def arrows(
        self, start: Numeric, end: Numeric, colour: Numeric = INK, **style: Numeric
    ) -> Paths:
        return arrows(self.frame, self.project(start), self.project(end), colour, 6, **style)

    def panel(self, parts: Part, title: Numeric = "", note: Numeric = "") -> Panel:
        """The parts in a wire cube with named axes, which a drag turns and a film spins."""
        flat, start = self.matrix[:, :2], default_value(self.turn)
        cube = Paths(CORNERS[EDGES] @ flat, FAINT, name="cube")
        spin = Film({self.turn: start + np.array([[0, 0], [2 * np.pi, 0]])}, seconds=10)
        turning: Part = [Turn(self.turn), Hint("Drag a cube to turn it."), spin]
        return Panel(self.frame, [turning, cube, parts, self.axes()], title, note=note)

    def walls(self) -> Paths:
        """The floor and the two far walls, which say where the back of the box is."""
        faces = WALLS + (np.eye(3) * np.where(self.matrix[:, 2] >= 0, -1.0, 1.0))[:, None]
        return Paths(faces @ self.matrix[:, :2], FAINT, fill=GRID, tint=0.5, name="cube")

    def axes(self) -> list[Mark]:
        """Names and ranges along three edges of the cube's outline, below it and to its left."""
        along = self.matrix[:, :2]
        reach = np.hypot(along[:, 0], along[:, 1])
        normal = along @ QUARTER_TURN / np.maximum(reach, 1e-9)[:, None]
        normal = normal * np.where(np.sum(normal * [0.2, 1], axis=1) <= 0, 1, -1)[:, None]
        spots = (np.where(normal @ along.T >= 0, 1, -1) * (1 - np.eye(3))) @ along
        upright = np.where(along[:, 0] >= 0, 1, -1)
        angle = np.arctan2(along[:, 1] * upright, along[:, 0] * upright) * 180 / np.pi
        names = self.names
        names = names if isinstance(names, Formula) else [shorten(name, 170, 12) for name in names]
        # An axis that points at the reader has no room for words, and one with no name is none.
        alpha = np.clip(reach * 5 - 2, 0, 1) * np.not_equal(names, "")
        marks: list[Mark] = [
            Text(spots + normal * 0.27, names, INK, angle=angle, alpha=alpha, halo=1)
        ]
        for side, values in zip((-0.78, 0.78), self.bounds.T, strict=True):
            place = spots + along * side + normal * 0.1
            marks.append(Text(place, significant(values, 2), MUTED, 11, angle=angle, alpha=alpha))
        return marks
