"""Pictures as a looping GIF with one palette and no dithering, so that flat colour stays flat.

Pillow's palettes turn white paper grey, and give larger files in twice the time.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import count
from pathlib import Path
from typing import Any, final

import av
import numpy as np

from planefold.arrays import Array

# A GIF's clock ticks 100 times a second, and browsers slow down any frame that lasts one tick.
TICKS, FASTEST_GIF = 100, 50
# The place in the palette that leaves a pixel as it was.
CLEAR = 0
# How far, in steps of 1/255, a colour on one pixel in a million may be from its place in the
# palette. Fewer colours pack smaller. Each of the theme's own counts as so many pixels more.
TOLERANCE, THEME_PIXELS = 100, 60
RGB = 0xFFFFFF


@final
class Palette:
    """A palette for the pictures of which these are `samples`, drawn from a theme's `colours`."""

    def __init__(self, samples: Iterable[Array], colours: Array) -> None:
        seen: Array = np.zeros(0, np.uint32)
        counts: Array = np.zeros(0)
        for sample in samples:
            found, times = np.unique(sample[::2] & RGB, return_counts=True)
            seen, places = np.unique(np.append(seen, found), return_inverse=True)
            counts = np.bincount(places, np.append(counts, times * 1e6 / sample.size))
        # The theme's colours stand for whatever shows only between the samples.
        candidates = np.vstack([_channels(seen), (colours[:, :3] * 255).round()], dtype=np.float32)
        counts = np.append(counts, np.full(len(colours), THEME_PIXELS))
        self.colours = _spread(candidates, counts)
        self._places = np.full(RGB + 1, CLEAR, np.uint8)

    def places(self, pixels: Array) -> Array:
        """Where each pixel's nearest colour is in the palette. A colour is looked for only once."""
        pixels = pixels & RGB
        places = self._places.take(pixels)
        if len(unknown := np.flatnonzero(places == CLEAR)):
            new = np.unique(pixels[unknown])
            for some in np.array_split(new, len(new) // 256 + 1):
                nearness = _channels(some) @ self.colours.T - (self.colours**2).sum(axis=1) / 2
                self._places[some] = 1 + nearness.argmax(axis=1)
            places[unknown] = self._places.take(pixels[unknown])
        return places

    @property
    def table(self) -> Array:
        """Opacity, red, green and blue, (256, 4)."""
        table = np.full((256, 4), 255, np.uint8)
        table[CLEAR] = 0
        table[1 : len(self.colours) + 1, 1:] = self.colours
        return table


def _channels(pixels: Array) -> Array:
    return pixels[:, None].view(np.uint8)[:, :3].astype(np.float32)


def _spread(colours: Array, counts: Array) -> Array:
    """Up to 255 of the colours, each the worst served by those before it.

    A common colour counts for more, so the paper and the areas on it come out exact.
    """
    channels, weights = np.ascontiguousarray(colours.T), np.maximum(counts, 1) ** 0.6
    errors, chosen = np.full(len(colours), np.inf), [counts.argmax()]
    while len(chosen) < 255:
        gaps = channels - channels[:, chosen[-1], None]
        errors = np.minimum(errors, np.einsum("ij,ij->j", gaps, gaps) * weights)
        if errors.max() < TOLERANCE**2:
            break
        chosen.append(errors.argmax())
    return colours[chosen]


def patches_are_smaller(steps: Iterable[tuple[Array, Array]]) -> bool:
    """Whether frames pack smaller as their changes, judged by pictures and those that follow.

    Patching a moving line takes both the line and its erasure, so often they do not.
    """
    saved = 0
    for before, after in steps:
        rows, columns = (np.flatnonzero((before != after).any(axis)) for axis in (1, 0))
        if len(rows):
            part = np.s_[rows[0] : rows[-1] + 1 : 4, columns[0] : columns[-1] + 1]
            whole, patch = after[part], np.where(before[part] == after[part], 0, after[part])
            saved += int(np.count_nonzero(np.diff(whole)) - np.count_nonzero(np.diff(patch)))
    return saved > 0


@contextmanager
def gif_file(
    path: Path, size: tuple[int, int], fps: float, *, palette: Palette, patched: bool
) -> Iterator[Callable[[Array], None]]:
    """Yield a function that adds a picture.

    Each frame holds the rectangle that changed; if `patched`, only the pixels of it that did.
    """
    places, table, frames = np.zeros(size[::-1], np.uint8), palette.table, count()
    last: Any = np.zeros(size[::-1], np.uint32)

    def write(picture: Array) -> None:
        nonlocal last
        if picture is not last:
            changed, last = np.flatnonzero(picture != last), picture
            places.reshape(-1)[changed] = palette.places(picture.take(changed))
        frame = av.VideoFrame.from_ndarray((places, table), "pal8")
        # Each frame starts on the tick nearest its true time, so no error builds up.
        index = next(frames)
        frame.pts, end = round(index * TICKS / fps), round((index + 1) * TICKS / fps)
        for packet in stream.encode(frame):
            packet.duration = end - frame.pts
            file.mux(packet)

    flags = "offsetting+transdiff" if patched else "offsetting"
    with av.open(f"file:{path}", "w", "gif", options={"loop": "0"}) as file:
        stream: Any = file.add_stream("gif", Fraction(TICKS), {"gifflags": flags})
        codec = stream.codec_context
        (codec.width, codec.height), codec.pix_fmt = size, "pal8"
        yield write
