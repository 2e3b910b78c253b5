"""`warp` from edge to edge of a film: a bright grid over a faint one that measures the space."""

from collections.abc import Sequence

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.scene import Frame, Paths
from planefold.scene.shapes import QUARTER_TURN, segments
from planefold.scene.theme import FAINT
from planefold.views.dense.warp.camera import Camera, Shot, free_shots
from planefold.views.dense.warp.stages import Stage
from planefold.views.talk import film_frame, reach

# How many faint lines there are on each side of the middle.
RULINGS = 12


def film_camera(
    stages: Sequence[Stage], framed: Sequence[Array], place: Numeric, *, aspect: float
) -> tuple[Camera, Frame]:
    """A camera that fills the frame with each stage's `framed` points, and that frame."""
    shots = free_shots(stages, framed, reach(aspect) / 1.02)
    camera = Camera(stages, shots, framed[0], place, reach(aspect))
    return camera, film_frame(aspect, np.zeros(2), camera.backing * np.ones(2))


def window_seen(shot: Shot, aspect: float) -> Array:
    """A window, in a stage's own units, that holds all that a shot can see."""
    half = 2 * max(aspect, 1) * np.abs(np.linalg.inv(shot.lens)).sum(axis=0)
    return np.stack([shot.centre - half, shot.centre + half], axis=1).reshape(-1)


def rulings(camera: Camera, shown: Numeric) -> list[Paths]:
    """The space's own axes and square grid, which show how the camera zooms and stretches it."""
    lens, marks = camera.lens, []
    shown = shown * np.clip(camera.place, 0, 1)  # At the start the bright grid is the space's own.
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
