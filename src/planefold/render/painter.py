"""The four drawing calls, on any matplotlib renderer. `web/paint.js` mirrors them."""

from dataclasses import dataclass
from typing import Any, final

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.image import BboxImage
from matplotlib.path import Path
from matplotlib.text import Text as TextArtist
from matplotlib.transforms import Affine2D, Bbox, IdentityTransform

from planefold.arrays import Array
from planefold.render import lettering
from planefold.scene import Image, Mark, Paths, Points, Text
from planefold.scene.theme import NONE, PAPER, SHAPES

MARKERS = [Path.circle(radius=0.5)]
MARKERS += [Path(np.vstack([shape, shape[:1]]), closed=True) for shape in SHAPES[1:]]
HALO = 3.0
# Agg's fixed-point arithmetic overflows on places much further out than this.
FAR = 1e6


@final
@dataclass(frozen=True)
class Painter:
    """Paints bound marks, with `window` stretched over `box`; both are (x0, x1, y0, y1).

    `box` is in the renderer's pixels, of which there are `scale` to a pixel of the scene.
    """

    renderer: Any
    palette: Array
    window: Array
    box: Array
    scale: float

    def paint(self, mark: Mark) -> None:
        match mark:
            case Points():
                self._points(mark)
            case Paths():
                self._paths(mark)
            case Image():
                self._image(mark)
            case Text():
                self._text(mark)

    def _place(self, xy: Array) -> Array:
        low, start = self.window[::2], self.box[::2]
        with np.errstate(over="ignore"):
            share = (xy - low) / (self.window[1::2] - low)
            return np.clip(start + share * (self.box[1::2] - start), -FAR, FAR)

    @property
    def _clip(self) -> Bbox:
        return Bbox(self.box.reshape(2, 2).T)

    def _colours(self, colour: Any, alpha: Any, count: int) -> Array:
        rgba = self.palette[_each(colour, count).astype(int)]
        rgba[:, 3] *= np.clip(alpha, 0, 1)
        return rgba

    def _batch(
        self,
        paths: list[Path],
        fill: Array,
        stroke: Array,
        width: Array,
        xy: Array | None = None,
        matrices: Array | None = None,
        dash: Any = 0,
    ) -> None:
        """Draw the paths that can be seen in one call, each turned by a matrix and moved to `xy`."""
        count = len(paths)
        xy = np.zeros((count, 2)) if xy is None else xy
        seen = np.flatnonzero((fill[:, 3] + stroke[:, 3] > 0) & np.isfinite(xy).all(axis=1))
        if not len(seen):
            return
        points = self.scale / self.renderer.points_to_pixels(1)
        dashes = [(0, [d * points] * 2 if d else None) for d in _each(dash, count)[seen]]
        context = self.renderer.new_gc()
        context.set_clip_rectangle(self._clip)
        context.set_snap(False)  # Snapping makes slow marks jitter in a film.
        context.set_joinstyle("round")
        context.set_capstyle("butt" if np.any(dash) else "round")
        self.renderer.draw_path_collection(
            context,
            IdentityTransform(),
            [paths[i] for i in seen],
            np.zeros((0, 3, 3)) if matrices is None else matrices[seen],
            xy[seen],
            IdentityTransform(),
            fill[seen] if fill[:, 3].any() else np.zeros((0, 4)),
            stroke[seen] if stroke[:, 3].any() else np.zeros((0, 4)),
            (_each(width, count) * points * (stroke[:, 3] > 0))[seen],
            dashes if np.any(dash) else dashes[:1],
            [True],
            [None],
            "screen",
            hatchcolors=np.zeros((0, 4)),
        )
        context.restore()

    def _inks(self, mark: Points | Paths) -> tuple[Array, Array, Array]:
        count = len(mark.xy)
        fill = self._colours(mark.fill, mark.alpha * mark.tint, count)
        return fill, self._colours(mark.stroke, mark.alpha, count), mark.width

    def _points(self, mark: Points) -> None:
        count = len(mark.xy)
        markers = [MARKERS[shape] for shape in _each(mark.shape, count).astype(int).tolist()]
        matrices = _matrices(_each(mark.size, count) * self.scale, 0)
        self._batch(markers, *self._inks(mark), self._place(mark.xy), matrices)

    def _paths(self, mark: Paths) -> None:
        xy = self._place(mark.xy)
        drawn = np.isfinite(xy).all(axis=2)
        codes = np.full(drawn.shape, Path.MOVETO)
        codes[:, 1:][drawn[:, :-1]] = Path.LINETO
        paths = [
            Path(v[kept], c[kept]) if kept.any() else Path(np.zeros((1, 2)))
            for v, c, kept in zip(xy, codes, drawn, strict=True)
        ]
        self._batch(paths, *self._inks(mark), dash=mark.dash)

    def _image(self, mark: Image) -> None:
        corners = self._place(mark.extent.reshape(2, 2).T)
        image = BboxImage(Bbox(corners), origin="lower", interpolation="bilinear")
        image.set_figure(Figure(dpi=self.renderer.points_to_pixels(72)))
        rgba = self.palette[mark.colour.astype(int)]
        rgba[..., 3] *= mark.alpha
        image.set(data=rgba, clip_box=self._clip)
        image.draw(self.renderer)

    def _text(self, mark: Text) -> None:
        count = len(mark.xy)
        xy = self._place(mark.xy) + np.asarray(mark.offset) * self.scale
        texts, bold, align = (_each(c, count).tolist() for c in (mark.text, mark.bold, mark.align))
        size, angle = _each(mark.size, count) * self.scale, _each(mark.angle, count)
        ink, none = self._colours(mark.colour, mark.alpha, count), self._colours(NONE, 0, count)
        texts = [text if opacity else "" for text, opacity in zip(texts, ink[:, 3], strict=True)]
        outlines = [lettering.outline(*line) for line in zip(texts, bold, align, strict=True)]
        matrices = _matrices(size, np.radians(angle))
        halo = self._colours(PAPER, mark.alpha * mark.halo * 0.85, count)
        self._batch(outlines, none, halo, np.array(HALO), xy, matrices)
        if isinstance(self.renderer, RendererAgg):
            self._batch(outlines, ink, none, np.array(0), xy, matrices)
            return
        # In SVG and PDF, text stays text that can be found, copied and edited.
        dots = self.renderer.points_to_pixels(1)
        figure = Figure(dpi=72 * dots)
        for i in np.flatnonzero(self._inside(xy)):
            if texts[i]:
                # Editors keep text anchored only at its start, middle or end.
                side = round(align[i] * 2)
                shift = (side / 2 - align[i]) * np.ptp(outlines[i].vertices[:, 0])  # type: ignore
                x, y = xy[i] + Affine2D(matrices[i]).transform((shift, -lettering.BASELINE))
                artist = TextArtist(x, y, texts[i], ink[i], parse_math=False, usetex=False)
                artist.set(fontproperties=lettering.font(texts[i], bold[i]), figure=figure)
                artist.set(size=size[i] / dots, ha=("left", "center", "right")[side], va="baseline")
                artist.set(rotation=angle[i], rotation_mode="anchor")
                artist.draw(self.renderer)

    def _inside(self, xy: Array) -> Array:
        return ((xy >= self.box[::2] - 1) & (xy <= self.box[1::2] + 1)).all(axis=1)


def _each(column: Any, count: int) -> Array:
    return np.broadcast_to(column, count)


def _matrices(size: Array, angle: Any) -> Array:
    matrices = np.zeros((len(size), 3, 3))
    matrices[:, 0, 0] = matrices[:, 1, 1] = size * np.cos(angle)
    matrices[:, 1, 0] = size * np.sin(angle)
    matrices[:, 0, 1], matrices[:, 2, 2] = -matrices[:, 1, 0], 1
    return matrices
