"""A scene with a clock on its controls, as MP4 or GIF."""

from fractions import Fraction
from pathlib import Path

import av

from planefold.errors import PlanefoldError
from planefold.progress import progress
from planefold.render.canvas import Canvas
from planefold.render.still import blank
from planefold.scene import Scene
from planefold.scene.formula import Evaluator

SIZE = (1280, 720)


def save_film(
    scene: Scene,
    path: Path,
    size: tuple[int, int] | None,
    theme: str,
    fps: float,
    seconds: float | None,
) -> None:
    import numpy as np

    if scene.film is None:
        raise PlanefoldError("This figure does not move. Try warp, probe, lines or training.")
    count = round(fps * (seconds or scene.film.seconds))
    canvas, values = Canvas(scene, size or SIZE, theme), Evaluator(scene.settings)
    gif = path.suffix.lower() == ".gif"
    with av.open(str(path), "w") as file, progress("Filming") as done:
        stream = file.add_stream("gif" if gif else "libx264", Fraction(fps).limit_denominator(1001))
        stream.width, stream.height = (n + n % 2 for n in canvas.size)  # type: ignore
        stream.pix_fmt = "rgb8" if gif else "yuv420p"  # type: ignore
        for index in range(count):
            values.set(scene.film.at(index / max(count - 1, 1)))
            renderer = blank(canvas)
            canvas.paint(renderer, values, canvas.items)
            frame = av.VideoFrame.from_ndarray(np.asarray(renderer.buffer_rgba()), "rgba")
            file.mux(stream.encode(frame))  # type: ignore
            done(index / count)
        file.mux(stream.encode())  # type: ignore
