"""A `warp` film is saved beside matplotlib's `FuncAnimation`, and beside Agg blitted by hand and
piped to FFmpeg. Both peers need `ffmpeg` on the PATH. They are given the positions ready made and
keep their axes and words still, while Planefold computes and paints all of them.
PSNR compares decoded frames with the same moments saved as stills.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from matplotlib.animation import FFMpegWriter, FuncAnimation
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

import planefold as pf
from benchmarks.report import Row, best_of, show
from planefold.render.canvas import Canvas
from planefold.render.frames import FrameRenderer
from planefold.render.painter import MARKERS
from planefold.render.still import pixels
from planefold.scene.formula import Evaluator
from planefold.scene.marks import map_columns

SIZE, FPS, FRAMES = (1280, 720), 30, 240
# What matplotlib asks of FFmpeg for each format.
CODECS = {
    ".mp4": ["-vcodec", "h264", "-pix_fmt", "yuv420p"],
    ".gif": ["-filter_complex", "split [a][b];[a] palettegen [p];[b][p] paletteuse"],
}
GOALS = {".mp4": {"FuncAnimation": 8, "hand-blitted": 2.5}, ".gif": {"FuncAnimation": 10}}
SOLID_GOALS = {"FuncAnimation": 5}
PEAK_MEMORY = """
import sys, threading, time, psutil, planefold as pf
figure = pf.views.warp(pf.load(sys.argv[1]))
saving = threading.Thread(target=lambda: figure.save(sys.argv[2], seconds=float(sys.argv[3])))
saving.start()
peak = 0
while saving.is_alive():
    peak = max(peak, psutil.Process().memory_info().rss)
    time.sleep(0.02)
print(peak)
"""


def moment(figure: pf.Figure, frame: int) -> pf.Figure:
    return figure.at(**figure.scene.film.at(frame / (FRAMES - 1)))


class Peer:
    """The film's lines and points as matplotlib artists, in the same place, size and colour.

    Their positions are worked out beforehand, and the axes and words stay still, so a peer has
    less to do than Planefold has.
    """

    def __init__(self, figure: pf.Figure) -> None:
        self.scene, panel = figure.scene, figure.scene.panels[0]
        self.grid, self.rows = panel.mark("grid"), panel.mark("rows")
        self.canvas = Canvas(figure.scene, SIZE, "light")
        self.moments = []
        for frame in range(FRAMES):
            value = moment(figure, frame).value
            low, high = value(panel.frame.window).reshape(2, 2).T
            self.moments.append(
                [(value(m.xy) - low) / (high - low) for m in (self.grid, self.rows)]
            )

    def artists(self) -> tuple[Figure, Callable[[int], list[Any]]]:
        item, palette = (
            next(i for i in self.canvas.items if i.mark is self.rows),
            self.canvas.palette,
        )
        (x0, y0), (x1, y1) = item.box.reshape(2, 2).T / SIZE
        figure = Figure(np.array(SIZE) / 72, dpi=72)
        FigureCanvasAgg(figure)
        ax = figure.add_axes((x0, y0, x1 - x0, y1 - y0), xlim=(0, 1), ylim=(0, 1))
        figure.text(0.03, 0.6, self.scene.title, size=26, weight="bold")
        widths, ink = self.grid.width * item.scale, palette[self.grid.stroke]
        lines = LineCollection([], colors=ink, linewidths=widths, alpha=self.grid.alpha)
        ax.add_collection(lines)
        look = {"s": (self.rows.size * item.scale) ** 2, "ec": "white", "lw": item.scale / 2}
        # With one colour to a scatter, matplotlib would snap points to pixels, and they'd jitter.
        colours = palette[self.rows.fill.astype(int)]
        dots = ax.scatter(*self.moments[0][1].T, c=colours, zorder=3, **look)
        dots.set_paths([MARKERS[int(shape)] for shape in self.rows.shape])

        def update(frame: int) -> list[Any]:
            grid, rows = self.moments[frame]
            lines.set_segments(grid)
            dots.set_offsets(rows)
            return [lines, dots]

        return figure, update

    def animate(self, path: Path) -> None:
        figure, update = self.artists()
        FuncAnimation(figure, update, FRAMES).save(path, FFMpegWriter(FPS))

    def blit(self, path: Path) -> None:
        figure, update = self.artists()
        canvas: Any = figure.canvas
        for artist in update(0):
            artist.set_animated(True)
        canvas.draw()
        backdrop = canvas.copy_from_bbox(figure.bbox)

        def picture(frame: int) -> Any:
            canvas.restore_region(backdrop)
            for artist in update(frame):
                figure.draw_artist(artist)
            return canvas.buffer_rgba()

        pipe(picture, path)


class SolidPeer(Peer):
    """The same for a sheet in three dimensions. It comes already projected, shaded and sorted."""

    def __init__(self, figure: pf.Figure) -> None:
        self.canvas, panel = Canvas(figure.scene, SIZE, "light"), figure.scene.panels[0]
        self.rows, self.moments = panel.mark("rows"), []
        for frame in range(FRAMES):
            values = Evaluator(figure.scene.film.at(frame / (FRAMES - 1)))
            low, high = values(panel.frame.window).reshape(2, 2).T
            marks = (map_columns(panel.mark(name), values) for name in ("sheet", "grid", "rows"))
            self.moments.append([replace(m, xy=(m.xy - low) / (high - low)) for m in marks])

    def artists(self) -> tuple[Figure, Callable[[int], list[Any]]]:
        item = next(i for i in self.canvas.items if i.mark is self.rows)
        (x0, y0), (x1, y1) = item.box.reshape(2, 2).T / SIZE
        figure = Figure(np.array(SIZE) / 72, dpi=72)
        FigureCanvasAgg(figure)
        ax = figure.add_axes((x0, y0, x1 - x0, y1 - y0), xlim=(0, 1), ylim=(0, 1))
        ax.set_axis_off()
        tiles, lines = PolyCollection([], linewidths=0), LineCollection([])
        ax.add_collection(tiles)
        ax.add_collection(lines)
        dots = ax.scatter([], [], ec="white", lw=item.scale / 2, zorder=3)

        def colours(colour: Any, alpha: Any) -> Any:
            rgb = self.canvas.palette[(colour + 0 * alpha).astype(int), :3]
            return np.column_stack([rgb, alpha])

        def update(frame: int) -> list[Any]:
            sheet, grid, rows = self.moments[frame]
            tiles.set(verts=sheet.xy, facecolor=colours(sheet.fill, sheet.tint))
            lines.set(segments=grid.xy, color=colours(grid.stroke, grid.alpha))
            lines.set_linewidth(grid.width * item.scale)
            dots.set(offsets=rows.xy, facecolor=colours(rows.fill, rows.alpha))
            dots.set_sizes((rows.size * item.scale) ** 2)
            dots.set_paths([MARKERS[int(shape)] for shape in rows.shape])
            return [tiles, lines, dots]

        return figure, update


def pipe(picture: Callable[[int], Any], path: Path) -> None:
    source = f"-v error -y -f rawvideo -pix_fmt rgba -s {SIZE[0]}x{SIZE[1]} -r {FPS} -i -"
    command = ["ffmpeg", *source.split(), *CODECS[path.suffix], str(path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as ffmpeg:
        for frame in range(FRAMES):
            ffmpeg.stdin.write(picture(frame))


def fidelity(path: Path, figure: pf.Figure) -> float:
    """The peak signal-to-noise ratio of every twentieth frame against its still, in decibels."""
    errors = []
    with av.open(str(path)) as file:
        for i, frame in islice(enumerate(file.decode(video=0)), 5, None, 20):
            still = pixels(moment(figure, i).scene, SIZE)[..., :3].astype(float)
            errors.append(np.mean((frame.to_ndarray(format="rgb24") - still) ** 2))
    return float(10 * np.log10(255**2 / np.mean(errors)))


def megabytes(path: Path) -> float:
    return path.stat().st_size / 1e6


def race(figure: pf.Figure, peer: Peer, path: Path) -> list[Row]:
    makers = {"ours": partial(figure.save, size=SIZE, fps=FPS, seconds=FRAMES / FPS)}
    is_solid = isinstance(peer, SolidPeer)
    goals = (SOLID_GOALS if is_solid else GOALS[path.suffix]) if shutil.which("ffmpeg") else {}
    peers = {"FuncAnimation": peer.animate, "hand-blitted": peer.blit}
    makers |= {name: peers[name] for name in goals}
    figure.save(path, seconds=0.1)  # So that nothing is left to compile.
    rates = {n: FRAMES / best_of(1, partial(make, path.with_stem(n))) for n, make in makers.items()}
    kind, ours = path.suffix[1:].upper(), path.with_stem("ours")
    work = f"{kind} of `warp`: {FRAMES} frames of 1280×720, 42 grid lines, 1,000 points"
    work += ", on a sheet in three dimensions" if is_solid else ""
    speed = f"{rates['ours']:.0f} frames/s, {megabytes(ours):.2f} MB"
    if len(makers) == 1:
        likeness = f"{speed}, {fidelity(ours, figure):.1f} dB"
        return [Row(work, likeness, "not run: no ffmpeg on the PATH")]
    rows = []
    for name, goal in goals.items():
        theirs = f"{name} {rates[name]:.0f} frames/s, {megabytes(path.with_stem(name)):.2f} MB"
        ratio = rates["ours"] / rates[name]
        verdict = f"{goal}×", ratio >= goal
        rows.append(Row("the same" if rows else work, speed, theirs, f"{ratio:.1f}×", *verdict))
    if is_solid:
        return rows
    if path.suffix == ".mp4":
        return [*rows, loss(figure, ours)]
    share = megabytes(ours) / megabytes(path.with_stem("FuncAnimation"))
    quality = f"{megabytes(ours):.2f} MB, {fidelity(ours, figure):.1f} dB"
    work = "GIF size, and PSNR against stills"
    return [*rows, Row(work, quality, theirs, f"{share:.2f}×", "no larger", share <= 1)]


def loss(figure: pf.Figure, ours: Path) -> Row:
    """The peers' films lack the moving axes and words, so their encoder gets our own pictures."""
    renderer, theirs = (
        FrameRenderer(Canvas(figure.scene, SIZE, "light"), {}),
        ours.with_stem("theirs"),
    )
    pipe(lambda frame: renderer.picture(moment(figure, frame).scene.settings).data, theirs)
    own, peer = (fidelity(path, figure) for path in (ours, theirs))
    return Row(
        "MP4 size, and PSNR against stills, for the same pictures",
        f"{megabytes(ours):.2f} MB, {own:.1f} dB",
        f"the peers' FFmpeg command {megabytes(theirs):.2f} MB, {peer:.1f} dB",
        f"{own - peer:+.1f} dB",
        "no more than 1 dB worse",
        own >= peer - 1,
    )


def memory(run: Path, suffix: str) -> Row:
    """Each film is made in a process of its own."""
    command = [sys.executable, "-c", PEAK_MEMORY, str(run), str(run.with_suffix(suffix))]
    short, long = (int(subprocess.check_output([*command, n])) / 1e6 for n in ("8", "24"))
    work = f"peak memory for an 8 s and a 24 s {suffix[1:].upper()}"
    growth = long / short
    return Row(work, f"{short:.0f} and {long:.0f} MB", "", f"{growth:.2f}×", "flat", growth < 1.1)


def measure() -> list[Row]:
    run = pf.train(pf.dataset("spirals", rows=1000), hidden=[2] * 6)
    figure = pf.views.warp(run)
    peer, rows = Peer(figure), []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run.save(folder / "run.npz")
        for suffix in CODECS:
            rows += race(figure, peer, folder / f"film{suffix}")
            rows.append(memory(folder / "run.npz", suffix))
        tight = pf.dataset("spirals", rows=1000, turns=1.5)
        solid = pf.views.warp(pf.train(tight, hidden=[3] * 5, l2=0.0003))
        rows += race(solid, SolidPeer(solid), folder / "solid.mp4")
    return rows


if __name__ == "__main__":
    show(measure())
