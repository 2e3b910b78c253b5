"""Pictures as H.264 in an MP4 file, of the kind that browsers and slides play."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import count
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from planefold.arrays import Array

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
    converter, times = VideoReformatter(), count()
    last: Any = None
    frame: Any = None

    def write(picture: Array) -> None:
        nonlocal last, frame
        if picture is not last:
            last = picture
            if width % 2 or height % 2:
                picture = np.pad(picture, [(0, height % 2), (0, width % 2)], "edge")
            frame = converter.reformat(
                av.VideoFrame.from_numpy_buffer(picture[..., None].view(np.uint8), "rgba"),
                format="yuv420p",
                dst_colorspace="ITU709",
                dst_color_range="MPEG",
            )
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
