"""Arrays in forms that take little room in a page. `web/wire.js` and `paint.js` read them."""

import math
from base64 import b64encode
from io import BytesIO
from typing import Any

import numpy as np

from planefold.arrays import Array

# Arrays keep full precision up to this size, so that the sums shown equal Python's.
EXACT_SIZE = 8192
# Up to so many numbers are not worth the search for a smaller form, and so many if it is `quick`.
FEW, FEW_IF_QUICK = 64, 512
NO_PLACE = 65535
TENS = 10.0 ** np.arange(7)
# Thumbnails of up to this many bytes in all are stored without loss.
LOSSLESS = 1_000_000
# JPEG codes squares of this side, and neighbours that shared one would bleed into each other.
JPEG_SIDE = 8


def sheet(images: Array) -> dict[str, Any]:
    """Thumbnails as one picture, in a data URL under "text", and how they lie in it."""
    from PIL import Image  # Most pages have no thumbnails.

    count, height, width = images.shape[:3]
    across = math.isqrt(count) + 1
    padding = [(0, -count % across), (0, -height % JPEG_SIDE), (0, -width % JPEG_SIDE), (0, 0)]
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


@np.errstate(all="ignore")
def encoded(
    array: Array, *, picked: bool, exact: bool, quick: bool
) -> tuple[bytes, dict[str, Any]]:
    """The bytes, and how to read them. A `picked` array is one of many pictures.

    Like bytes of each column lie together, since neighbouring rows share their high bytes. A
    `quick` array is not going to be compressed, so no time is spent on making it compress well.
    """
    reading: dict[str, Any] = {}
    if array.size <= (FEW_IF_QUICK if quick else FEW):
        stored = array
    elif quick:
        stored = _narrowed(array, exact=exact)
    elif lattice := None if exact else _on_lattice(array, picked=picked):
        stored, reading = lattice
    elif ((tens := _decimal_scales(_table(array))) > 1).any():
        stored = _narrowed(np.where(tens > 1, np.round(array * tens), array), exact=exact)
        reading = {"tens": tens.tolist()}
    else:
        stored = _narrowed(array, exact=exact)
    rows = np.ascontiguousarray(_table(stored)).view(np.uint8)
    return rows.T.tobytes(), {"type": stored.dtype.name, **reading}


def _table(array: Array) -> Array:
    return array.reshape(-1, array.shape[-1] if array.ndim > 1 else 1)


def _decimal_scales(table: Array) -> Array:
    """For each column, the power of ten that makes it whole with no loss, or else 1."""

    def fits(rows: Array) -> Array:
        whole = np.round(rows * TENS[:, None, None])
        kept = (whole / TENS[:, None, None] == rows) & (np.abs(whole) < 2**24)
        return (kept | np.isnan(rows)).all(axis=1)

    tens, hopeful = np.ones(table.shape[1]), fits(table[:16]).any(axis=0)
    if hopeful.any():
        hopeful &= ~_whole_columns(table)
        tens[hopeful] = TENS[fits(table[:, hopeful]).argmax(axis=0)]
    return tens


def _are_places(array: Array) -> bool:
    return array.ndim > 1 and array.shape[-1] == 2


def _on_lattice(array: Array, *, picked: bool) -> tuple[Array, dict[str, Any]] | None:
    """Stored pictures as 16-bit steps from their lowest corner, if no eye could tell."""
    if not (_are_places(array) and (picked or array.ndim > 2)):
        return None
    xy = array.reshape(-1, 2)
    known = np.isfinite(xy)
    finite = xy[known[:, 0] & known[:, 1]]
    # A place is known or lifts the pen, and whole numbers may be codes, which must stay equal.
    if np.isinf(xy).any() or finite.size != known.sum() or _whole_columns(finite).any():
        return None
    low, high = finite.T.min(axis=1), finite.T.max(axis=1)
    # A far outlier would take up all of the steps.
    few = np.sort(finite[:: len(finite) // 100 + 1], axis=0)
    if (high - low > 12 * (few[-1 - len(few) // 20] - few[len(few) // 20])).any():
        return None
    step = np.where(high > low, (high - low) / (NO_PLACE - 1), 1)
    steps = np.fmin((xy - low) / step + 0.5, NO_PLACE).astype(np.uint16)
    return steps, {"low": low.tolist(), "step": step.tolist()}


def _whole_columns(table: Array) -> Array:
    return ~(np.abs(table - np.floor(table)) > 0).any(axis=0)


def _narrowed(array: Array, *, exact: bool) -> Array:
    """The array in the smallest type that keeps what can be seen of it."""
    for kind in (np.uint8, np.uint16):
        if np.array_equal(array.astype(kind), array) and not np.signbit(array).any():
            return array.astype(kind)
    single = array.astype(np.float32)
    error = np.abs(single - array)
    if not (error > 0).any():
        return single
    if exact or array.size <= (512 if _are_places(array) else EXACT_SIZE):
        return array
    # Each column is judged by its own range: years and time stamps lie far from zero.
    table = _table(array)
    spread = np.fmax.reduce(table) - np.fmin.reduce(table)
    allowed = np.where(spread > 0, spread, np.abs(np.fmax.reduce(table))) * 2e-5
    allowed[_whole_columns(table)] = 0
    return array if (error.reshape(table.shape) > allowed).any() else single
