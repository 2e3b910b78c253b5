"""A stack of thumbnails as one compressed picture, for a page."""

import math
from base64 import b64encode
from io import BytesIO
from typing import Any

import numpy as np

from planefold.arrays import Array

# Up to this many bytes of pixels are stored without loss.
LOSSLESS = 1_000_000
# JPEG codes blocks of this side, and neighbours that shared one would bleed into each other.
BLOCK = 8


def sheet(images: Array) -> dict[str, Any]:
    """The picture as a data URL under "text", and how the thumbnails lie in it."""
    from PIL import Image  # Most pages have no thumbnails.

    count, height, width = images.shape[:3]
    across = math.isqrt(count) + 1
    padding = [(0, -count % across), (0, -height % BLOCK), (0, -width % BLOCK), (0, 0)]
    cells = np.pad(images, padding[: images.ndim], "edge")
    rows = cells.reshape(-1, across, *cells.shape[1:]).swapaxes(1, 2)
    picture = Image.fromarray(rows.reshape(-1, across * cells.shape[2], *cells.shape[3:]))
    kind, file = "png" if images.size <= LOSSLESS else "jpeg", BytesIO()
    picture.save(file, kind, quality=90, subsampling=0)
    return {
        "shape": [],
        "text": [f"data:image/{kind};base64,{b64encode(file.getvalue()).decode()}"],
        "across": across,
        "cell": cells.shape[2:0:-1],
        "sides": (width, height),
    }
