"""`warp` from edge to edge of a film: a bright grid over a faint one that measures the space."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.errors import PlanefoldError
from planefold.options import as_float, flag
from planefold.scene import Frame, Paths
from planefold.scene.shapes import QUARTER_TURN, segments
from planefold.scene.theme import FAINT
from planefold.views.dense.warp.camera import Camera, Shot, free_shots
from planefold.views.dense.warp.stages import Stage

# The frame's shorter side in pixels, and the margins that the subject leaves on each side and
# below, where the subtitle goes, in half-heights.
SIDE, MARGIN, BELOW = 450, 0.09, 0.25
# How many faint lines there are on each side of the middle.
RULINGS = 12


def aspect_of(value: Any) -> float | None:
    """The frame's width over its height, from a flag or text such as "9:16"."""
    if ":" not in str(value):
        return 16 / 9 if flag("full_frame", value) else None
    wide, _, tall = map(as_float, str(value).partition(":"))
    if not (tall > 0 and 1 / 3 <= wide / tall <= 3):
        raise PlanefoldError(f"full_frame takes True or a shape from 1:3 to 3:1, not {value!r}.")
    return wide / tall


def film_camera(
    stages: Sequence[Stage], framed: Sequence[Array], place: Numeric, *, aspect: float
) -> tuple[Camera, Frame]:
    """A camera that fills the frame with each stage's `framed` points, and that frame."""
    reach = np.array([aspect - MARGIN, 1 - (MARGIN + BELOW) / 2])
    shots = free_shots(stages, framed, reach / 1.02)
    camera = Camera(stages, shots, framed[0], place, reach)
    lift = (BELOW - MARGIN) / 2
    window = np.array([-aspect, aspect, -1 - lift, 1 - lift]) * camera.backing
    size = SIDE * max(aspect, 1), SIDE / min(aspect, 1)
    return camera, Frame(window, size, (0, 0, 0, 0))


def window_seen(shot: Shot, aspect: float) -> Array:
    """A window, in a stage's own units, that holds all that a shot can see."""
    half = 2 * max(aspect, 1) * np.abs(np.linalg.inv(shot.lens)).sum(axis=0)
    return np.stack([shot.centre - half, shot.centre + half], axis=1).reshape(-1)


def rulings(camera: Camera) -> list[Paths]:
    """The space's own axes and square grid, which show how the camera zooms and stretches it."""
    lens, marks = camera.lens, []
    shown = np.clip(camera.place, 0, 1)  # At the start the bright grid is the space's own.
    area = lens[0, 0] * lens[1, 1] - lens[0, 1] * lens[1, 0]
    for axis in (0, 1):
        length = np.hypot(lens[1 - axis, 0], lens[1 - axis, 1])
        along = lens[1 - axis] / length
        normal = along @ QUARTER_TURN
        # Lines are a power of two apart, and every other one fades out as they crowd together.
        unit = np.abs(area) / length
        level = np.log(0.4 / unit) / np.log(2)
        gap, zero = unit * 2 ** np.ceil(level), np.sum(camera.zero * normal)
        numbers = np.arange(-RULINGS, RULINGS + 1) - np.floor(zero / gap)
        middles = (zero + numbers * gap)[:, None] * normal
        is_odd = numbers - 2 * np.floor(numbers / 2)
        fading = 1 - is_odd * (1 + level - np.ceil(level))
        marks.append(
            Paths(
                segments(middles - 8 * along, middles + 8 * along),
                FAINT,
                width=np.where(numbers == 0, 1.3, 0.8),
                alpha=np.where(numbers == 0, 1, 0.4 * fading) * shown,
                name="rulings",
            )
        )
    return marks
