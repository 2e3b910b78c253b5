"""A scene with a clock on its controls, as MP4 or GIF."""

import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path
from threading import current_thread, main_thread

import numpy as np

from planefold import limits
from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.options import real
from planefold.progress import progress, remark
from planefold.render.canvas import Canvas
from planefold.render.frames import FrameRenderer
from planefold.render.gif import FASTEST_GIF, Palette, gif_file, patches_are_smaller
from planefold.render.mp4 import mp4_file
from planefold.scene import Scene
from planefold.scene.theme import Theme

# The default size and rate. A GIF is for a web page, and at a video's size would be too heavy.
VIDEO, GIF = ((1280, 720), 30), ((800, 450), 20)
SLOWEST, FASTEST = 0.01, 240
# How many pictures may wait for the encoder, and how many a GIF's colours are chosen from.
WAITING, SAMPLES = 8, 9


def save_film(
    scene: Scene,
    path: Path,
    *,
    size: tuple[int, int] | None,
    theme: Theme,
    fps: float | None,
    seconds: float | None,
) -> None:
    """Write `round(fps * seconds)` frames, as a GIF or an MP4 by the path's suffix."""
    film, is_gif = scene.film, path.suffix.lower() == ".gif"
    if film is None:
        raise PlanefoldError(
            "Nothing in this figure moves, so save it as .png, .svg, .pdf or .html. "
            "Views that make films include warp, training, probe and lines."
        )
    seconds = min(film.seconds, limits.FILM_SECONDS) if seconds is None else seconds
    usual_size, usual_fps = GIF if is_gif else VIDEO
    if aspect := scene.full_frame:
        side = min(usual_size)
        usual_size = round(side * max(aspect, 1)), round(side / min(aspect, 1))
    fps = usual_fps if fps is None else fps
    _check_timing(fps, seconds)
    if theme.is_transparent:
        remark("A film cannot be transparent, so it gets the theme's usual background.")
        theme = replace(theme, background="auto")
    canvas = Canvas(scene, usual_size if size is None else size, theme)
    if is_gif and fps > FASTEST_GIF:
        remark(f"A GIF plays at most {FASTEST_GIF} frames a second, so it gets that many.")
        fps = FASTEST_GIF
    fps, count = float(fps), max(1, round(fps * seconds))
    renderer = FrameRenderer(canvas, scene.settings)

    with progress("Filming") as done, _interruptible() as check:

        def picture(share: float) -> Array:
            check()
            return renderer.picture(film.at(share))

        # A film that ends as it began leaves out its last moment, so as to loop with no stutter.
        steps = count if _alike(picture(1), picture(0)) else max(1, count - 1)
        if is_gif:
            shares = np.linspace(0, 1, SAMPLES)
            palette = Palette(map(picture, shares), canvas.palette)
            pairs = ((picture(s), picture(min(s + 1 / steps, 1))) for s in shares[1:-1:2] + 0.01)
            file = gif_file(
                path, canvas.size, fps, palette=palette, patched=patches_are_smaller(pairs)
            )
        else:
            file = mp4_file(path, canvas.size, fps)
        _record((picture(i / steps) for i in range(count)), file, lambda n: done(n / count))


def _check_timing(fps: float, seconds: float) -> None:
    real("fps", fps, SLOWEST, FASTEST)
    if not 0 < seconds <= limits.FILM_SECONDS:
        raise PlanefoldError(
            f"seconds must be above 0 and up to {limits.FILM_SECONDS}, not {seconds:g}."
        )
    if not round(fps * seconds):
        raise PlanefoldError(
            f"At fps={fps}, a film of seconds={seconds} has no frames. Raise one of them."
        )


def _alike(a: Array, b: Array) -> bool:
    """Whether two pictures differ by no more than rounding."""
    return int(np.count_nonzero(a != b)) < 1e-4 * a.size


@contextmanager
def _interruptible() -> Iterator[Callable[[], None]]:
    """Hold a first Ctrl-C until the function yielded is called.

    NumPy and Agg now and then swallow one that lands inside them, or turn it into another error.
    """
    presses: list[int] = []

    def check() -> None:
        if presses:
            raise KeyboardInterrupt

    def press(number: int, frame: object) -> None:
        check()
        presses.append(number)

    usual = signal.default_int_handler
    ours = current_thread() is main_thread() and signal.getsignal(signal.SIGINT) is usual
    if ours:
        signal.signal(signal.SIGINT, press)
    try:
        yield check
    finally:
        if ours:
            signal.signal(signal.SIGINT, usual)
    check()


def _record(
    pictures: Iterable[Array],
    file: AbstractContextManager[Callable[[Array], None]],
    done: Callable[[int], None],
) -> None:
    """Paint in this thread and encode in another. An error in either is raised here."""
    waiting: deque[Future[None]] = deque()
    with file as write, ThreadPoolExecutor(1, "planefold-film") as encoder:
        for count, picture in enumerate(pictures, 1):
            waiting.append(encoder.submit(write, picture))
            if len(waiting) > WAITING:
                waiting.popleft().result()
            done(count)
        for written in waiting:
            written.result()
