"""The drawing calls, on any matplotlib renderer. `web/paint.js` mirrors them."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, final

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.text import Text as TextArtist
from matplotlib.transforms import Affine2D, Bbox, IdentityTransform
from numpy.typing import ArrayLike
from PIL import Image as Picture

from planefold.arrays import Array, Numeric
from planefold.render import lettering
from planefold.scene import Image, Mark, Paths, Points, Text
from planefold.scene.marks import Thumbnails
from planefold.scene.theme import NONE, PAPER, SHAPES

if TYPE_CHECKING:  # It loads Numba, which a still does not need.
    from planefold.render.raster import Raster

MARKERS = [Path.circle(radius=0.5)]
MARKERS += [Path(np.vstack([shape, shape[:1]]), closed=True) for shape in SHAPES[1:]]
UNIT_BOX = Path.unit_rectangle().transformed(Affine2D().translate(-0.5, -0.5))
# The width of the stroke around text that has a halo, in ems.
HALO = 0.25
# A thumbnail with no more pixels a side than this shows them as squares.
PIXELATED = 16
# On a line up to this many pixels wide, a round join looks like a bevel, which is quicker.
THIN = 2
# So many points are worth a compiled loop.
MANY = 64
# Agg's fixed-point arithmetic overflows on places much further out than this.
FAR = 1e6
# Matplotlib 3.11 needs this argument, and 3.10 refuses it.
NO_HATCHES = {"hatchcolors": np.zeros((0, 4))} if matplotlib.__version_info__ >= (3, 11) else {}


@final
@dataclass(frozen=True)
class Painter:
    """Paints bound marks, with `window` stretched over `box`; both are (x0, x1, y0, y1).

    `box` is in the renderer's pixels, of which there are `scale` to a pixel of the scene.
    `raster` is a quicker way than the renderer's to paint many markers, and paths.
    """

    renderer: Any  # Matplotlib declares no types for the calls used.
    _: KW_ONLY
    palette: Array
    window: Array
    box: Array
    scale: float
    family: str = lettering.FAMILY
    raster: "Raster | None" = None

    def paint(self, mark: Mark) -> None:
        if not np.any(mark.alpha):
            return
        match mark:
            case Points():
                self._points(mark)
            case Paths():
                self._paths(mark)
            case Image():
                self._image(mark)
            case Thumbnails():
                self._thumbnails(mark)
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

    def _colours(self, colour: ArrayLike, alpha: Numeric, count: int) -> Array:
        rgba = self.palette[_each(colour, count).astype(int)]
        rgba[:, 3] *= np.clip(alpha, 0, 1)
        return rgba

    def _batch(
        self,
        paths: list[Path],
        inks: tuple[Array, Array, Numeric],
        *,
        xy: Array | None = None,
        matrices: Array | None = None,
        dash: Numeric = 0,
    ) -> None:
        """Draw the visible paths in one call, each turned by a matrix and moved to `xy`.

        `inks` are their fills and strokes, each (paths, 4), and the strokes' widths.
        """
        count, (fill, stroke, width) = len(paths), inks
        xy = np.zeros((count, 2)) if xy is None else xy
        seen = np.flatnonzero((fill[:, 3] + stroke[:, 3] > 0) & np.isfinite(xy).all(axis=1))
        if not len(seen):
            return
        points = self.scale / self.renderer.points_to_pixels(1)
        dashed = np.any(dash)
        lengths = _each(dash, count)[seen] if dashed else [0]
        context = self.renderer.new_gc()
        context.set_clip_rectangle(self._clip)
        context.set_snap(False)  # Snapping makes slow marks jitter in a film.
        is_thin_line = matrices is None and np.max(width) * self.scale <= THIN
        context.set_joinstyle("bevel" if is_thin_line else "round")
        context.set_capstyle("butt" if dashed else "round")
        self.renderer.draw_path_collection(
            context,
            Affine2D(),
            paths if len(seen) == count else [paths[i] for i in seen],
            np.zeros((0, 3, 3)) if matrices is None else matrices[seen],
            xy[seen],
            IdentityTransform(),
            fill[seen] if fill[:, 3].any() else np.zeros((0, 4)),
            stroke[seen] if stroke[:, 3].any() else np.zeros((0, 4)),
            (_each(width, count) * points * (stroke[:, 3] > 0))[seen],
            [(0, [d * points] * 2 if d else None) for d in lengths],
            [True],
            [None],
            "screen",
            **NO_HATCHES,
        )
        context.restore()

    def _inks(self, mark: Points | Paths) -> tuple[Array, Array, Array]:
        count = len(mark.xy)
        fill = self._colours(mark.fill, mark.alpha * mark.tint, count)
        return fill, self._colours(mark.stroke, mark.alpha, count), mark.width

    def _points(self, mark: Points) -> None:
        count = len(mark.xy)
        xy, (fill, stroke, width) = self._place(mark.xy), self._inks(mark)
        sizes, shapes = _each(mark.size, count) * self.scale, _each(mark.shape, count).astype(int)
        if count >= MANY and self.raster:
            widths = _each(width, count) * self.scale
            markers = np.column_stack([xy, sizes, widths, fill, stroke])
            self.raster.markers(self.box, shapes, markers)
            return
        outlines = [MARKERS[shape] for shape in shapes.tolist()]
        self._batch(outlines, (fill, stroke, width), xy=xy, matrices=_matrices(sizes, 0))

    def _paths(self, mark: Paths) -> None:
        xy = self._place(mark.xy)
        if self.raster and not np.any(mark.dash):
            fill, stroke, width = self._inks(mark)
            widths = _each(width, len(xy)) * self.scale
            self.raster.paths(self.box, xy, np.column_stack([fill, stroke, widths]))
            return
        drawn: Any = np.isfinite(xy).all(axis=2)
        if drawn.size and drawn.all():
            self._batch(list(map(Path, xy)), self._inks(mark), dash=mark.dash)
            return
        codes = np.full(drawn.shape, Path.MOVETO)
        codes[:, 1:][drawn[:, :-1]] = Path.LINETO
        paths = [
            Path(v[kept], c[kept]) if kept.any() else Path(np.zeros((1, 2)))
            for v, c, kept in zip(xy, codes, drawn, strict=True)
        ]
        self._batch(paths, self._inks(mark), dash=mark.dash)

    def _image(self, mark: Image) -> None:
        """Only the part inside the box is enlarged, so a far zoom costs no more."""
        start, end = self._place(mark.extent.reshape(2, 2).T)
        low, high = np.clip(np.sort([start, end], axis=0), self.box[::2], self.box[1::2])
        dots = self.renderer.get_image_magnification()
        low, high = np.floor(low * dots + 0.5), np.floor(high * dots + 0.5)
        if not (high > low).all() or not mark.colour.size:
            return
        rgba = self.palette[np.nan_to_num(mark.colour, nan=NONE).astype(int)]
        rgba[..., 3] *= np.clip(mark.alpha, 0, 1)
        across, up = np.sign(end - start).astype(int)
        cells = Picture.fromarray((rgba[::up, ::across] * 255).round().astype(np.uint8))
        shares = (np.array([low, high]) / dots - np.minimum(start, end)) / np.abs(end - start)
        part = (np.clip(shares, 0, 1) * cells.size).ravel().tolist()
        # Bands are enlarged apart, as Pillow would round faint colours in multiplying by opacity.
        size, smooth = (high - low).astype(int).tolist(), Picture.Resampling.BILINEAR
        bands = [np.asarray(band.resize(size, smooth, part)) for band in cells.split()]
        context = self.renderer.new_gc()
        self.renderer.draw_image(context, *low / dots, np.stack(bands, axis=2))
        context.restore()

    def _thumbnails(self, mark: Thumbnails) -> None:
        count, sides = len(mark.xy), np.array(mark.images.shape[2:0:-1])
        xy, index = self._place(mark.xy), _each(mark.index, count).astype(int)
        sizes = np.outer(_each(mark.size, count) * self.scale, sides / sides.max())
        alpha = np.clip(_each(mark.alpha, count), 0, 1) * (index >= 0)
        border, width = self._colours(mark.stroke, alpha, count), _each(mark.width, count)
        method = Picture.Resampling["NEAREST" if sides.max() <= PIXELATED else "BICUBIC"]
        dots = self.renderer.get_image_magnification()
        context = self.renderer.new_gc()
        context.set_clip_rectangle(self._clip)
        for i in np.flatnonzero((alpha > 0) & np.isfinite(xy).all(axis=1)):
            low, high = np.floor((xy[i] + np.outer([-0.5, 0.5], sizes[i])) * dots + 0.5)
            if (high > low).all():
                picture = Picture.fromarray(mark.images[index[i], ::-1])
                picture = picture.resize((high - low).astype(int).tolist(), method).convert("RGB")
                picture.putalpha(round(alpha[i] * 255))
                self.renderer.draw_image(context, *low / dots, np.array(picture))
                outline = UNIT_BOX.transformed(Affine2D().scale(*sizes[i]))
                self._batch([outline], (np.zeros((1, 4)), border[[i]], width[i]), xy=xy[[i]])
        context.restore()

    def _text(self, mark: Text) -> None:
        count = len(mark.xy)
        xy = self._place(mark.xy) + np.asarray(mark.offset) * self.scale
        texts, bold, align = (_each(c, count).tolist() for c in (mark.text, mark.bold, mark.align))
        size = _each(mark.size, count) * self.scale * lettering.narrowing(self.family)
        angle = _each(mark.angle, count)
        ink, none = self._colours(mark.colour, mark.alpha, count), np.zeros((count, 4))
        texts = [text if opacity else "" for text, opacity in zip(texts, ink[:, 3], strict=True)]
        lines = zip(texts, bold, align, strict=True)
        outlines = [lettering.outline(t, bold=b, align=a, family=self.family) for t, b, a in lines]
        matrices = _matrices(size, np.radians(angle))
        if np.any(mark.halo):
            halo = self._colours(PAPER, mark.alpha * mark.halo * 0.85, count)
            self._batch(outlines, (none, halo, HALO * mark.size), xy=xy, matrices=matrices)
        if isinstance(self.renderer, RendererAgg):
            self._batch(outlines, (ink, none, 0), xy=xy, matrices=matrices)
            return
        # In SVG and PDF, text stays text that can be found, copied and edited.
        dots = self.renderer.points_to_pixels(1)
        figure = Figure(dpi=72 * dots)
        for i in np.flatnonzero(self._inside(xy)):
            if text := lettering.printable(texts[i]):
                # Editors keep text anchored only at its start, middle or end.
                side = round(align[i] * 2)
                shift = (side / 2 - align[i]) * np.ptp(outlines[i].vertices[:, 0])  # type: ignore
                x, y = xy[i] + Affine2D(matrices[i]).transform((shift, -lettering.BASELINE))
                families = lettering.families(text, self.family, bold=bold[i])
                font = lettering.font([*families, "sans-serif"], bold=bold[i])
                artist = TextArtist(x, y, text, color=ink[i], parse_math=False, usetex=False)
                artist.set(fontproperties=font, figure=figure, path_effects=[])
                artist.set(size=size[i] / dots, ha=("left", "center", "right")[side], va="baseline")
                artist.set(rotation=angle[i], rotation_mode="anchor")
                with lettering.quietly():
                    artist.draw(self.renderer)

    def _inside(self, xy: Array) -> Array:
        return np.all((xy >= self.box[::2] - 1) & (xy <= self.box[1::2] + 1), axis=1)


def _each(column: ArrayLike, count: int) -> Array:
    return np.full(count, column)


def _matrices(size: Array, angle: Array | float) -> Array:
    """The transforms, (items, 3, 3), that enlarge by `size` and turn by `angle` radians."""
    matrices = np.zeros((len(size), 3, 3))
    matrices[:, 0, 0] = matrices[:, 1, 1] = size * np.cos(angle)
    matrices[:, 1, 0] = size * np.sin(angle)
    matrices[:, 0, 1], matrices[:, 2, 2] = -matrices[:, 1, 0], 1
    return matrices
