"""Classes named in place, wherever there is room."""

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.scene import Frame, Text
from planefold.scene.theme import INK
from planefold.scene.words import BOLD, shorten, width
from planefold.views.context import ViewContext
from planefold.views.naming import class_names
from planefold.views.parts.layers.wording import MOST_KEYS
from planefold.views.parts.rows.dots import MOST_SPOKEN

# A class's spot is the purest of this many of its rows, judged by up to so many rows around each.
TRIED, CROWD = 12, 40
# A spot is a class's own if its share there is at least this, and this many standard errors above
# its share of all rows.
PURE, LUCK = 0.4, 4.5
WIDEST_NAME, ROUNDS = 150, 3
# The steps by which a name may leave its spot, shortest first, in a map that runs from −1 to 1.
STEPS = np.outer(np.arange(9) * 0.06, np.exp(2j * np.pi * np.arange(8) / 8)).ravel()[7:]
# About a pixel of such a map, and the most rows that a name is kept clear of.
PIXEL, AVOIDED = 0.005, 1000


def class_spots(context: ViewContext, xy: Array) -> Array:
    """Where each class is named, (classes, 2): at its purest spot, or NaN if it holds none.

    A few names have room to step aside from the rows.
    """
    y, places, spots = context.y, xy @ [1, 1j], np.full(len(context.classes), np.nan * 1j)
    for index in np.unique(y) if context.classes else ():
        own, middle = places[y == index], np.median(xy[y == index], axis=0) @ [1, 1j]
        tried = own[np.abs(own - middle).argsort()][:: 1 + len(own) // TRIED]
        crowd = int(np.clip(len(own) // 2, min(len(own), 8), CROWD))
        shares, prior = _purity(places - tried[:, None], y == index, crowd), len(own) / len(y)
        if shares.max() >= np.clip(prior + LUCK * np.sqrt(prior * (1 - prior) / crowd), PURE, 0.95):
            # The most central of those that are about as pure.
            spots[index] = tried[np.argmax(shares >= shares.max() - 0.1)]
            if len(context.classes) <= MOST_KEYS:
                spots[index] = _aside(context, places, spots[: index + 1])
    return np.column_stack([spots.real, spots.imag])


def _purity(gaps: Array, is_own: Array, count: int) -> Array:
    """A class's share of the `count` rows nearest to each place, from gaps, (places, rows)."""
    return np.mean(is_own[np.abs(gaps).argpartition(count - 1, axis=1)[:, :count]], axis=1)


def _aside(context: ViewContext, places: Array, spots: Array) -> complex:
    """A place near the last of `spots`, among its class as that is, off rows and earlier names."""
    names, index = class_names(context.run)[: len(spots)], len(spots) - 1
    *halves, half = (PIXEL * (min(width(name, 15), WIDEST_NAME) / 2 + 6) for name in names)
    tried, some = spots[-1] + STEPS, slice(None, None, 1 + len(places) // AVOIDED)
    tried = np.clip(tried.real, half - 1.1, 1.1 - half) + 1j * np.clip(tried.imag, -1.05, 1.05)
    gaps = places[some] - tried[:, None]
    covered = np.sum((np.abs(gaps.real) < half) & (np.abs(gaps.imag) < 14 * PIXEL), axis=1)
    apart = spots[:-1] - tried[:, None]
    hidden = (np.abs(apart.real) < np.add(halves, half)) & (np.abs(apart.imag) < 18 * PIXEL)
    covered += AVOIDED * hidden.any(axis=1)
    shares = _purity(gaps, context.y[some] == index, min(10, gaps.shape[1]))
    return complex(tried[np.argmin(np.where(shares >= shares[0], covered, np.inf))])


def class_labels(
    context: ViewContext, frame: Frame, spots: Numeric, *, scale: Numeric = 1, alpha: Numeric = 1
) -> Text | None:
    """Each class's name on its spot. Of many, it stands above, and keeps others at a distance.

    `scale` is the size at which the panel is shown, since text does not shrink with it.
    """
    if not context.classes:
        return None
    are_few = len(context.classes) <= MOST_KEYS
    size, rise, spare = (13, 0, [2, 1]) if are_few else (11, 13, [4, 9])
    is_spoken = len(context.classes) <= MOST_SPOKEN
    names = class_names(context.run) if is_spoken else map(str, context.classes)
    texts = [shorten(name, WIDEST_NAME, size) for name in names]
    halves = np.array([[width(text, size * (1 + BOLD)), size] for text in texts]) / 2 + spare
    halves = halves / np.minimum(scale, 1)
    look: dict[str, Numeric] = {"offset": (0, rise), "bold": 1, "halo": 1, "name": "classes"}
    shown = uncovered(frame, spots, halves, wanted=alpha > 0)
    return Text(slid_in(frame, spots, halves), np.array(texts), INK, size, alpha=shown, **look)


def slid_in(frame: Frame, xy: Numeric, halves: Numeric) -> Numeric:
    """Boxes' centres, (boxes, 2), moved as little as keeps the boxes in the window."""
    reach = halves * frame.unit
    return np.clip(xy, frame.low + reach, frame.low + frame.span - reach)


def uncovered(frame: Frame, xy: Numeric, halves: Numeric, wanted: Numeric = 1) -> Numeric:
    """Mark the `wanted` boxes in the window that overlap none that is marked before them.

    They are centred at `xy`, (boxes, 2), and reach `halves` pixels each way.
    """
    pixels, count = frame.to_pixels(slid_in(frame, xy, halves)), len(xy)
    wanted = wanted * np.min(np.abs(xy - frame.low - frame.span / 2) < frame.span / 2, axis=1)
    across, up = (
        np.abs(pixels[:, None, axis] - pixels[:, axis]) < halves[:, None, axis] + halves[:, axis]
        for axis in (0, 1)
    )
    covers = np.where(np.tri(count, k=-1), across & up, 0)
    # A box that a clear one covers takes up no room, so in each round more come clear.
    standing = wanted
    for _ in range(ROUNDS):
        standing = standing * (covers @ (standing * (covers @ standing < 1)) < 1)
    return standing * (covers @ standing < 1)
