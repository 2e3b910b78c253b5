"""The picture in `warp` where a layer is three wide: a sheet in a cube that turns."""

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.scene import Panel, Part, Paths, Turn, keyed, take
from planefold.scene.part import Hint
from planefold.scene.solid import by_depth
from planefold.scene.theme import ACCENT, INK, NONE
from planefold.views.dense.warp.journey import Journey
from planefold.views.dense.warp.orbit import TURNED, Orbit, standing
from planefold.views.parts.maps.cube import walls
from planefold.views.parts.rows.dots import dot_size, dots

# In a cube that stands, the cuts reach this far from its middle: across, along and up.
PANES = np.array([1.25, 1.25, 1.7])
# The way to the light, as the camera sees it: across, up and nearer.
LIGHT = np.array([-0.35, 0.55, 0.76])
# A tile of less area than this is too small to see, or to face any way.
SPECK = 1e-5
# It gives each coordinate the next one's value, for cross products.
ROLL = np.roll(np.eye(3), 1, axis=0)
# A grid line is drawn in pieces of this many steps, each as faint as it is far.
PIECE = 10


def solid_panel(journey: Journey) -> Panel:
    context, orbit, aspect = journey.context, Orbit(journey), journey.context.talk.full_frame
    solid, first, last = orbit.solid, len(context.X), len(context.X) + journey.grid[..., 0].size
    rows, grid, corners = orbit.seen[:first], orbit.seen[first:last], orbit.seen[last:]
    # Nearer rows are larger and bolder, and lie on top.
    xy, near = rows[:, :2], _nearness(rows[:, 2])
    size = dot_size(context) * (1.35 if aspect else 1.1) * (0.7 + 0.6 * near)
    parts: Part = [
        solid.walls(),
        len(journey.tiles) > 0 and _sheet(corners, journey.tiles),
        _grid(grid, *journey.grid.shape[:2]),
        _cuts(orbit),
        by_depth(dots(context, xy, size=size, alpha=np.minimum(0.65 + 0.7 * near, 1)), rows[:, 2]),
        not aspect and solid.axes(),
        [Turn(TURNED), Hint("Drag the picture to turn it."), orbit.film()],
    ]
    frame = orbit.full_frame(aspect) if aspect else solid.frame
    return journey.panel(frame, parts, xy, lambda x: orbit.shots[-1].see(x) @ solid.matrix[:, :2])


def _sheet(seen: Numeric, tiles: Array) -> Paths:
    """The tiles: see-through, so as to hide no row, and deeper as they turn from the light."""
    a, b, c, d = (take(seen, corner) for corner in tiles.T[::2])
    one, other = c - a, d - b
    normals = (one @ ROLL) * (other @ ROLL.T) - (one @ ROLL.T) * (other @ ROLL)
    lit = np.abs(normals @ LIGHT) / np.sqrt((normals * normals) @ np.ones(3) + SPECK**2)
    tint = (0.07 + 0.22 * (1 - lit)) * (0.6 + 0.6 * _nearness((a + c)[:, 2] / 2))
    return Paths(take(seen[:, :2], tiles), NONE, fill=ACCENT, tint=tint, name="sheet")


def _grid(seen: Numeric, lines: int, vertices: int) -> Paths:
    steps = np.arange(0, vertices - 1, PIECE)[:, None] + np.arange(PIECE + 1)
    pieces = vertices * np.arange(lines)[:, None, None] + np.minimum(steps, vertices - 1)
    pieces = pieces.reshape(-1, PIECE + 1)
    xy, near = take(seen[:, :2], pieces), _nearness(take(seen[:, 2], pieces[:, PIECE // 2]))
    return Paths(xy, ACCENT, 0.4 + 0.7 * near, alpha=0.2 + 0.6 * near, name="grid")


def _cuts(orbit: Orbit) -> Part:
    """The planes at which the answer changes, which appear as the points come to rest."""
    if (scores := orbit.scores) is None:
        return []
    journey, state = orbit.journey, orbit.journey.context.state
    stand = np.eye(3) if orbit.up is None else standing(orbit.up)
    bounds = np.outer(np.ones(3) if orbit.up is None else PANES, [-1, 1])
    panes = walls(bounds, stand.T @ scores[:, :3].T, scores[:, 3]) @ stand.T
    shown = journey.clock.nearness(journey.ending) * np.ptp(panes, axis=1).any(axis=1)
    lead = scores[1, :3] - scores[0, :3]
    if state.threshold and lead.any():
        first, second = state.shifted(np.zeros(2))
        panes = panes + (first - second) * lead / (lead @ lead)
    xy = panes @ orbit.solid.matrix[:, :2]
    cuts = Paths(xy, INK, 1.4, alpha=shown, fill=INK, tint=0.14, name="cuts")
    return keyed(cuts, "where the answer changes")


def _nearness(depths: Numeric) -> Numeric:
    """From 0 at the back of the cube to 1 at its front."""
    return np.clip(0.5 + depths / 3, 0, 1)
