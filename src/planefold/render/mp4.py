"""Pictures as H.264 in an MP4 file, of the kind that browsers and slides play."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import count
from pathlib import Path
from typing import Any

import av
import numpy as np

from planefold.arrays import Array
from planefold.compiled import jit

OPTIONS = {
    # Looking ahead would about halve the file, but take three times as long.
    "preset": "superfast",
    "qp": "26",
    # For line art. The defaults suit a camera, and leave ghosts where a faint line has been.
    "x264-params": "dct-decimate=0:psy=0:weightp=0:bframes=0:scenecut=0",
    # The pixels are sRGB. Untagged, each player guesses, and the colours shift.
    "colorspace": "bt709",
    "color_primaries": "bt709",
    "color_trc": "iec61966-2-1",
    "color_range": "tv",
}


@contextmanager
def mp4_file(path: Path, size: tuple[int, int], fps: float) -> Iterator[Callable[[Array], None]]:
    """Yield a function that adds a picture. H.264 needs even sides, so an odd one gains a pixel."""
    width, height = size
    times = count()
    last: Any = None
    frame: Any = None

    def write(picture: Array) -> None:
        nonlocal last, frame
        if picture is not last:
            last = picture
            if width % 2 or height % 2:
                picture = np.pad(picture, [(0, height % 2), (0, width % 2)], "edge")
            frame = av.VideoFrame.from_numpy_buffer(_yuv(picture), "yuv420p")
        frame.pts = next(times)
        file.mux(stream.encode(frame))

    # FFmpeg reads what comes before a colon in a path as a protocol, unless it is given one.
    with av.open(f"file:{path}", "w", "mp4", options={"movflags": "+faststart"}) as file:
        stream = file.add_stream("libx264", Fraction(fps).limit_denominator(1001), dict(OPTIONS))
        codec = stream.codec_context
        codec.width, codec.height = width + width % 2, height + height % 2
        codec.pix_fmt, codec.thread_type = "yuv420p", "FRAME"
        yield write
        file.mux(stream.encode())


@jit
def _yuv(picture: Array) -> Array:
    """Even-sided pixels as BT.709 planes, one under another. FFmpeg takes six times as long."""
    height, width = picture.shape
    planes = np.empty((height * 3 // 2, width), np.uint8)
    blues, reds = planes[height:].reshape(2, height // 2, width // 2)
    for row in range(height):
        line, lumas = picture[row], planes[row]
        for column in range(width):
            r, g, b = line[column] & 255, line[column] >> 8 & 255, line[column] >> 16 & 255
            lumas[column] = np.int32(11966 * r + 40254 * g + 4064 * b + (33 << 15)) >> 16
    for row in range(height // 2):
        upper, lower, blue, red = picture[2 * row], picture[2 * row + 1], blues[row], reds[row]
        for column in range(width // 2):
            p, q, s, t = (
                upper[2 * column],
                upper[2 * column + 1],
                lower[2 * column],
                lower[2 * column + 1],
            )
            # Red and blue lie far enough apart in a pixel to be added up together.
            both = np.int32((p & 0xFF00FF) + (q & 0xFF00FF) + (s & 0xFF00FF) + (t & 0xFF00FF))
            g = np.int32((p & 0xFF00) + (q & 0xFF00) + (s & 0xFF00) + (t & 0xFF00)) >> 8
            r, b = both & 0xFFFF, both >> 16
            blue[column] = np.int32(-6596 * r - 22189 * g + 28785 * b + (257 << 17)) >> 18
            red[column] = np.int32(28785 * r - 26145 * g - 2640 * b + (257 << 17)) >> 18
    return planes
