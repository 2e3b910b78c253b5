import os
import re
import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence

import planefold as pf
from planefold.render import film
from planefold.render.canvas import Canvas
from planefold.render.frames import FrameRenderer
from planefold.render.painter import Painter
from planefold.render.raster import Raster
from planefold.render.still import pixels
from planefold.scene import Film, Frame, Panel, Paths, Points, Scene, control, take
from planefold.scene.formula import Evaluator
from planefold.scene.theme import INK, NONE, PAPER, SHAPES, class_colour, palette

SMALL = (320, 180)
both_formats = pytest.mark.parametrize("suffix", [".mp4", ".gif"])


@pytest.fixture(scope="module")
def run():
    return pf.train(pf.dataset("ring", rows=200), hidden=[3], restarts=1, epochs=40)


def sliding(status="", count=1, size=30):
    """Discs that cross a bare panel from left to right."""
    clock = control("clock", 0)
    xy = np.stack([clock, 0 * clock])[None] + np.zeros((count, 2))
    panel = Panel(Frame((-1, 2, -1, 1)), [Points(xy, class_colour(1), size)])
    status = status if isinstance(status, str) else take(status, clock * len(status))
    moves = Film({clock: np.array([0.0, 1.0])}, 1)
    return pf.Figure(Scene("Title", "", [panel], status=status, film=moves))


def decoded(path):
    if path.suffix == ".gif":
        with Image.open(path) as gif:
            return np.array([frame.convert("RGB") for frame in ImageSequence.Iterator(gif)], int)
    with av.open(path) as file:
        frames = file.decode(video=0)
        return np.array(
            [
                f.to_ndarray(format="rgb24", src_colorspace="ITU709", dst_colorspace="ITU601")
                for f in frames
            ],
            int,
        )


def rgb(picture):
    return picture[..., None].view(np.uint8)[..., :3].astype(int)


def error(a, b):
    return np.sqrt(np.mean((a[..., :3].astype(float) - b[..., :3]) ** 2))


@both_formats
@pytest.mark.parametrize(("fps", "seconds"), [(30, 0.5), (29.97, 0.7), (7, 1.1), (0.5, 4), (1, 1)])
def test_a_film_has_the_frames_size_and_length_asked_for(tmp_path, suffix, fps, seconds):
    path = tmp_path / f"a:b %d{suffix}"
    sliding().save(path, size=SMALL, fps=fps, seconds=seconds)
    count = round(fps * seconds)
    assert decoded(path).shape == (count, 180, 320, 3)
    with av.open(path) as file:
        assert file.duration / av.time_base == pytest.approx(count / fps, abs=0.0051)


def test_the_default_is_720p_for_as_long_as_the_scene_says(tmp_path):
    sliding().save(tmp_path / "a.mp4", fps=3)
    assert decoded(tmp_path / "a.mp4").shape == (3, 720, 1280, 3)


@both_formats
@pytest.mark.parametrize("theme", ["light", "dark"])
@pytest.mark.parametrize(("width", "most"), [(2, 1), (3, 1.2)])  # A sheet has more coloured lines.
def test_each_frame_of_warp_is_the_still_of_its_moment(tmp_path, suffix, theme, width, most):
    run = pf.train(pf.dataset("ring", rows=200), hidden=[width], restarts=1, epochs=40)
    figure, path, size = pf.views.warp(run), tmp_path / f"warp{suffix}", (640, 360)
    moments = [figure.scene.film.at(share) for share in np.linspace(0, 1, 13)]
    figure.save(path, size=size, theme=theme, fps=13, seconds=1)
    stills = [pixels(figure.at(**moment).scene, size, theme) for moment in moments[::3]]
    for frame, still in zip(decoded(path)[::3], stills, strict=True):
        assert error(frame, still) < most * (5 if suffix == ".mp4" else 2)
    assert error(stills[0], stills[2]) > 6 < error(stills[2], stills[4])


@pytest.mark.parametrize("view", ["warp", "probe", "training", "lines", "space"])
def test_repainting_what_changed_gives_the_picture_painted_afresh(run, view):
    scene = pf.views.VIEWS[view](run).scene
    canvas = Canvas(scene, (501, 333), "light")
    renderer = FrameRenderer(canvas, {})
    for share in [0, 0.01, 0.3, 0.31, 0.9, 0.5, 1, 1]:
        fresh = canvas.blank()
        raster = Raster(np.asarray(fresh.buffer_rgba()).view(np.uint32)[..., 0])
        canvas.paint_all(fresh, Evaluator(scene.film.at(share)), raster=raster)
        expected = np.asarray(fresh.buffer_rgba())[..., :3]
        assert np.array_equal(rgb(renderer.picture(scene.film.at(share))), expected)


def test_only_what_moves_is_painted_again(monkeypatch):
    renderer = FrameRenderer(Canvas(sliding().scene, SMALL, "light"), {})
    first, _ = renderer.picture({"clock": 0}), renderer.picture({"clock": 0.1})
    painted = []
    monkeypatch.setattr(Painter, "paint", lambda self, mark: painted.append(type(mark)))
    second = renderer.picture({"clock": 0.5})
    assert renderer.picture({"clock": 0.5, "other": 1}) is second is not first
    assert painted == [Points]


def test_a_film_keeps_the_controls_that_were_set(run, tmp_path):
    figure = pf.views.warp(run)
    figure.save(tmp_path / "a.gif", size=SMALL, fps=1, seconds=1)
    figure.at(hover=3).save(tmp_path / "b.gif", size=SMALL, fps=1, seconds=1)
    still = pixels(figure.at(hover=3, stage=0).scene, SMALL)
    assert error(decoded(tmp_path / "b.gif"), still) < error(decoded(tmp_path / "a.gif"), still)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("fill", "width"), [(True, 0), (False, 0.5), (False, 1.3), (True, 6)])
def test_rastered_paths_look_like_those_of_agg(seed, fill, width):
    """They cross themselves, lift the pen, and leave the frame on every side."""
    rng = np.random.default_rng(seed)
    xy = rng.uniform(-40, 240, (3, 9, 2))
    xy[0, 4], xy[1, 2], xy[2, 1, 1] = np.nan, xy[1, 1], xy[2, 0, 1]
    look = {"fill": class_colour(np.arange(3)) if fill else NONE, "tint": 0.5, "alpha": 0.8}
    panel = Panel(Frame.pixels((200, 200)), [Paths(xy, INK, width, **look)])
    scene = Scene("", "", [panel])
    drawn = pixels(scene, (300, 300), "light")[..., :3].astype(int)
    rastered = rgb(FrameRenderer(Canvas(scene, (300, 300), "light"), {}).picture({}))
    assert np.abs(rastered - drawn).sum() < 0.08 * (255 - drawn).sum()
    assert (255 - rastered).sum() == pytest.approx((255 - drawn).sum(), rel=0.05)


@pytest.mark.parametrize("count", [1, 100])
def test_slow_points_glide(count):
    """A hundred are stamped; one goes through Agg. All but one are put out of sight."""
    clock = control("clock", 0)
    xy = np.stack([20 + clock, 20 + 0 * clock]) + 500 * np.arange(count)[:, None]
    canvas = Canvas(Scene("", "", [Panel(Frame.pixels((64, 64)), [Points(xy)])]), (96, 96), "light")
    renderer, middles = FrameRenderer(canvas, {}), []
    for step in range(21):
        ink = (255 - rgb(renderer.picture({"clock": step / 10}))).sum(axis=(0, 2))
        middles.append(np.average(np.arange(96), weights=ink))
    assert np.diff(middles) == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize("shape", range(len(SHAPES)))
@pytest.mark.parametrize(("fill", "stroke", "size"), [(INK, PAPER, 8), (NONE, INK, 20), (9, 10, 4)])
def test_stamped_markers_look_like_those_of_agg(shape, fill, stroke, size):
    xy = np.random.default_rng(0).uniform(-10, 210, (100, 2))
    xy[0] = np.nan
    mark = Points(
        xy,
        fill,
        size,
        shape=shape,
        stroke=stroke,
        width=1.3,
        alpha=np.linspace(0, 1, 100),
        tint=0.8,
    )
    scene = Scene("", "", [Panel(Frame.pixels((200, 200)), [mark])])
    stamped = rgb(FrameRenderer(Canvas(scene, (300, 300), "light"), {}).picture({}))
    drawn = pixels(scene, (300, 300))[..., :3].astype(int)
    assert np.abs(stamped - drawn).sum() < 0.1 * (255 - drawn).sum()
    assert (255 - stamped).sum() == pytest.approx((255 - drawn).sum(), rel=0.05)


def test_a_full_turn_does_not_show_its_first_frame_twice(run, tmp_path):
    figure = pf.views.space(run)
    figure.save(tmp_path / "a.gif", size=SMALL, fps=4, seconds=1)
    still = pixels(figure.at(**figure.scene.film.at(0.75)).scene, SMALL)
    assert error(decoded(tmp_path / "a.gif")[-1], still) < 2


@pytest.mark.parametrize("words", [60, 400])
def test_a_growing_status_stays_in_its_place(words):
    """The long text shows too briefly for the layout to have seen it."""
    texts = ["short"] * 200 + [" ".join(["word"] * words)] + ["a longer one " * 20] * 300
    scene = sliding(texts).scene
    item = next(
        i
        for i in Canvas(scene, (1280, 720), "light").items
        if getattr(i.mark, "text", "") is scene.status
    )
    for index, text in [(0, texts[0]), (200, texts[200]), (500, texts[500])]:
        lines = item.bound(Evaluator({"clock": (index + 0.5) / 501})).mark
        assert " ".join(lines.text) == text.strip()
        assert lines.xy[-1, 1] >= lines.size / 2
        assert lines.size == 12 or index == 200


def test_an_mp4_is_what_browsers_play_and_keeps_its_colours(tmp_path):
    path = tmp_path / "a.mp4"
    sliding(size=150).save(path, size=(321, 181), seconds=0.2)
    with av.open(path) as file:
        video = file.streams.video[0].codec_context
        assert (video.name, video.pix_fmt) == ("h264", "yuv420p")
        assert (video.width, video.height) == (322, 182)
        # In H.273's numbers: BT.709's matrix and primaries, sRGB's curve, and limited range.
        tags = video.colorspace, video.color_primaries, video.color_trc, video.color_range
        assert tags == (1, 1, 13, 1)
    assert 0 < path.read_bytes().find(b"moov") < path.read_bytes().find(b"mdat")
    frame, orange = decoded(path)[0], palette("light")[int(class_colour(1)), :3] * 255
    inside = (np.abs(pixels(sliding(size=150).scene, (321, 181))[..., :3] - orange) < 1).all(axis=2)
    assert np.median(frame[:181, :321][inside], axis=0) == pytest.approx(orange, abs=3)
    assert frame[-1, -1].tolist() == [255, 255, 255]


def test_a_gif_loops_keeps_flat_colours_and_writes_only_what_changed(tmp_path):
    sliding().save(tmp_path / "a.gif", size=(321, 181), theme="dark", seconds=0.3)
    with Image.open(tmp_path / "a.gif") as gif:
        assert (gif.info["loop"], gif.size) == (0, (321, 181))
        gif.seek(4)
        left, top, right, bottom = gif.dispose_extent
    assert (right - left) * (bottom - top) < 600
    colours = np.unique(decoded(tmp_path / "a.gif")[-1].reshape(-1, 3), axis=0).tolist()
    for role in (PAPER, int(class_colour(1))):
        assert (palette("dark")[role, :3] * 255).round().tolist() in colours


@pytest.mark.parametrize("fps", [12, 30, 50, 60, 144])
def test_a_gif_lasts_as_long_in_a_browser_at_any_rate(tmp_path, capsys, fps):
    sliding().save(tmp_path / "a.gif", size=(64, 64), fps=fps, seconds=2)
    with Image.open(tmp_path / "a.gif") as gif:
        delays = [frame.info["duration"] for frame in ImageSequence.Iterator(gif)]
    assert (sum(delays), len(delays)) == (2000, 2 * min(fps, 50))
    assert min(delays) >= 20  # Browsers stretch anything shorter to 100 ms.
    assert ("at most 50" in capsys.readouterr().err) == (fps > 50)


@both_formats
def test_memory_does_not_grow_with_length(tmp_path, suffix):
    peaks = []
    for seconds in (0.5, 0.5, 6):
        tracemalloc.start()
        sliding().save(tmp_path / f"a{suffix}", size=SMALL, seconds=seconds)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 8 * 320 * 180 * 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"fps": fps}, "fps must be") for fps in (0, -1, np.nan, np.inf, 1e6, "fast", True)),
        *(({"seconds": s}, "up to 600") for s in (0, -1, 601)),
        *(({"seconds": s}, "seconds must be a number") for s in (np.nan, np.inf, "long")),
        ({"fps": 1, "seconds": 0.2}, "no frames"),
        *(({"size": s}, "size must be") for s in (0, (), (np.nan, 99), "big", (99,))),
        ({"size": (10, 720)}, "A size is 64"),
        ({"size": (100_000, 720)}, "8,192"),
        ({"theme": "sepia"}, "light, dark"),
    ],
)
def test_bad_options_are_refused_and_leave_no_file(tmp_path, options, message):
    with pytest.raises(pf.PlanefoldError, match=message):
        sliding().save(tmp_path / "a.mp4", **options)
    assert not list(tmp_path.iterdir())


def test_a_scene_that_does_not_move_is_refused(tmp_path):
    with pytest.raises(pf.PlanefoldError, match=r"Nothing in this figure moves.*warp"):
        pf.Figure(replace(sliding().scene, film=None)).save(tmp_path / "a.gif")


def assert_left_as_it_was(path):
    assert list(path.parent.iterdir()) == [path]
    assert path.read_text() == "older"
    assert not any(thread.name.startswith("planefold-film") for thread in threading.enumerate())


@both_formats
@pytest.mark.parametrize("fault", [RuntimeError, KeyboardInterrupt])
def test_a_fault_while_painting_ends_cleanly(tmp_path, monkeypatch, suffix, fault):
    path, picture, calls = tmp_path / f"a{suffix}", FrameRenderer.picture, iter(range(1000))
    path.write_text("older")

    def failing(renderer, settings):
        if next(calls) == 20:
            raise fault
        return picture(renderer, settings)

    monkeypatch.setattr(FrameRenderer, "picture", failing)
    with pytest.raises(fault):
        sliding().save(path, size=SMALL)
    assert_left_as_it_was(path)


def test_ctrl_c_is_not_lost_in_code_that_swallows_it(tmp_path, monkeypatch):
    path, picture, calls = tmp_path / "a.mp4", FrameRenderer.picture, iter(range(1000))
    path.write_text("older")

    def swallowing(renderer, settings):
        if next(calls) == 5:
            with suppress(KeyboardInterrupt):
                signal.raise_signal(signal.SIGINT)
        return picture(renderer, settings)

    monkeypatch.setattr(FrameRenderer, "picture", swallowing)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            sliding().save(path, size=SMALL)
    finally:
        assert signal.signal(signal.SIGINT, before) is signal.default_int_handler
    assert next(calls) == 6
    assert_left_as_it_was(path)


def test_a_film_can_be_saved_from_another_thread(tmp_path):
    with ThreadPoolExecutor() as pool:
        pool.submit(sliding().save, tmp_path / "a.mp4", size=SMALL, fps=5).result()
    assert len(decoded(tmp_path / "a.mp4")) == 5


@pytest.mark.parametrize("failing", [0, 29])
def test_a_fault_while_encoding_ends_cleanly(tmp_path, monkeypatch, failing):
    path, written = tmp_path / "a.mp4", []
    path.write_text("older")

    def write(picture):
        written.append(threading.current_thread())
        if len(written) > failing:
            raise RuntimeError("the encoder broke")

    monkeypatch.setattr(film, "mp4_file", contextmanager(lambda *_: (yield write)))
    with pytest.raises(RuntimeError, match="the encoder broke"):
        sliding().save(path, size=SMALL)
    assert len(written) <= failing + 1 + film.WAITING
    assert threading.current_thread() not in written
    assert_left_as_it_was(path)


@both_formats
@pytest.mark.parametrize("share", [0.1, 0.9, 0.9999])
def test_a_full_disk_is_reported_and_loses_nothing(tmp_path, suffix, share):
    resource = pytest.importorskip("resource")
    path, before = tmp_path / f"a{suffix}", resource.getrlimit(resource.RLIMIT_FSIZE)
    sliding().save(path, size=SMALL)
    room = int(path.stat().st_size * share)
    path.write_text("older")
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
    try:
        with pytest.raises(pf.PlanefoldError, match=r"Cannot write .*File too large"):
            sliding().save(path, size=SMALL)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert_left_as_it_was(path)


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar_and_ctrl_c_stops_the_film(run, tmp_path):
    run.save(tmp_path / "run.npz")
    script = (
        "import signal, planefold as pf; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "pf.views.warp(pf.load('run.npz')).save('a.mp4', size=(320, 180), seconds=100)"
    )
    screen, terminal = os.openpty()
    options = {"cwd": tmp_path, "stderr": terminal, "env": os.environ | {"TERM": "xterm"}}
    with subprocess.Popen([sys.executable, "-c", script], **options) as process:
        os.close(terminal)
        shown = b""
        while not re.search(rb"Filming.* [1-9]\d?%", shown):
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        with suppress(OSError):  # A terminal that is not read would hold the process up.
            while os.read(screen, 4096):
                pass
    os.close(screen)
    assert process.returncode == -signal.SIGINT
    assert [path.name for path in tmp_path.iterdir()] == ["run.npz"]
