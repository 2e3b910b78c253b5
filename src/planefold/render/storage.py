"""Arrays in forms that take little room in a page. `web/wire.js` and `paint.js` read them."""

import math
from base64 import b64encode
from io import BytesIO
from typing import Any

import numpy as np

from planefold.arrays import Array

# Arrays keep full precision up to this size, so that the sums shown equal Python's, and places up
# to this. Larger ones may be out by this share of their range.
EXACT_SIZE, EXACT_PLACES, UNSEEN = 8192, 512, 2e-5
# Up to so many numbers are not worth the search for a smaller form, and so many if it is `quick`.
FEW, FEW_IF_QUICK = 64, 512
NO_PLACE = 65535
TENS = 10.0 ** np.arange(7)[:, None, None]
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
    # One column a row, as NumPy is many times quicker along a row.
    columns = np.ascontiguousarray(array.reshape(-1, array.shape[-1] if array.ndim > 1 else 1).T)
    are_places = len(columns) == 2
    is_picture = are_places and (picked or array.ndim > 2) and not exact
    exact = exact or array.size <= (EXACT_PLACES if are_places else EXACT_SIZE)
    reading: dict[str, Any] = {}
    if array.size <= (FEW_IF_QUICK if quick else FEW):
        stored = columns
    elif is_picture and not quick and (lattice := _on_lattice(columns)):
        stored, reading = lattice
    elif not quick and ((tens := _decimal_scales(columns)) > 1).any():
        stored = _narrowed(np.where(tens > 1, np.round(columns * tens), columns), exact=exact)
        reading = {"tens": tens.ravel().tolist()}
    else:
        stored = _narrowed(columns, exact=exact)
    planes = stored[..., None].view(np.uint8).swapaxes(1, 2)
    return planes.tobytes(), {"type": stored.dtype.name, **reading}


def _decimal_scales(columns: Array) -> Array:
    """The powers of ten, (columns, 1), that make the columns whole with no loss, or else 1."""

    def fits(some: Array) -> Array:
        whole = np.round(some * TENS)
        return (((whole / TENS == some) & (np.abs(whole) < 2**24)) | np.isnan(some)).all(axis=2)

    tens, hopeful = np.ones((len(columns), 1)), fits(columns[:, :16]).any(axis=0)
    hopeful &= ~_are_whole(columns)
    tens[hopeful] = TENS[fits(columns[hopeful]).argmax(axis=0), 0]
    return tens


def _on_lattice(xy: Array) -> tuple[Array, dict[str, Any]] | None:
    """A picture's places, (2, places), as 16-bit steps from their corner, if no eye could tell."""
    known = np.isfinite(xy)
    finite = xy.compress(known[0] & known[1], axis=1)
    # A place is known or lifts the pen, and whole numbers may be codes, which must stay equal.
    if np.isinf(xy).any() or finite.size != known.sum() or _are_whole(finite).any():
        return None
    low, span = finite.min(axis=1), np.ptp(finite, axis=1)
    # A far outlier would take up all of the steps.
    few = np.sort(finite[:, :: finite.shape[1] // 100 + 1]).T
    if (span > 12 * (few[-1 - len(few) // 20] - few[len(few) // 20])).any():
        return None
    step = np.where(span > 0, span / (NO_PLACE - 1), 1)
    steps = np.fmin((xy - low[:, None]) / step[:, None] + 0.5, NO_PLACE).astype(np.uint16)
    return steps, {"low": low.tolist(), "step": step.tolist()}


def _are_whole(columns: Array) -> Array:
    return ~np.asarray((columns > np.floor(columns)).any(axis=1))


def _narrowed(columns: Array, *, exact: bool) -> Array:
    """The numbers in the smallest type that keeps them: if not `exact`, as far as can be seen."""
    whole = columns.astype(np.uint16)
    if (whole == columns).all() and not np.signbit(columns).any():
        return whole.astype(np.uint8) if whole.max() < 256 else whole
    single, allowed = columns.astype(np.float32), np.zeros(len(columns))
    if not exact:
        # Each column is judged by its own range: years and time stamps lie far from zero.
        low, high = np.fmin.reduce(columns, axis=1), np.fmax.reduce(columns, axis=1)
        allowed = np.where(_are_whole(columns), 0, np.where(high > low, high - low, np.abs(high)))
    return columns if (np.abs(single - columns) > UNSEEN * allowed[:, None]).any() else single
