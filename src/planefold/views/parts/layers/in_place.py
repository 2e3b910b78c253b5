"""Rows as themselves on a map, wherever there is room: a thumbnail, a name or a few words."""

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.scene import Part, Points, Switch, Text, control, settled, take
from planefold.scene.theme import INK, NONE
from planefold.scene.words import width
from planefold.views.context import ViewContext
from planefold.views.parts.layers.camera import FOLDED, SCALE, Camera
from planefold.views.parts.layers.names import slid_in, uncovered
from planefold.views.parts.rows.examples import Examples

IN_PLACE = control("in_place", 1)
# In pixels: a thumbnail's side from afar and close up, and the room that each is given.
THUMBNAIL, THUMBNAIL_CELL = (26, 44), (78, 78)
# The same for words: their size, their greatest width, and the room beside and under them.
WORDS, WIDEST, WORD_MARGIN = 11, 200, (20, 44)


def has_words(context: ViewContext) -> bool:
    examples = Examples.of(context)
    return not examples.has_pictures and (examples.has_text or context.data.row_names is not None)


def thumbnails(
    context: ViewContext,
    camera: Camera,
    xy: Numeric,
    resting: Numeric,
    *,
    colour: Numeric,
    names: Text | None,
) -> Part:
    """Some of the rows at `xy`, chosen where they are `resting`, both (rows, 2), or not if at NaN.

    Each has a border of its `colour`, and leaves the `names` clear.
    """
    index, found = _one_a_cell(camera, resting, np.array(THUMBNAIL_CELL), scale=1)
    side = np.minimum(THUMBNAIL[0] + 8 * camera.halvings, THUMBNAIL[1])
    at, wanted = take(xy, index), found * IN_PLACE
    if names:
        offsets = np.abs(at[:, None] - names.xy) / camera.frame.unit - side / 2
        widths = np.array([width(text, names.size) for text in names.text])
        is_under = (offsets[..., 0] < widths / 2) & (offsets[..., 1] < names.size / 2)
        wanted = wanted * (np.sum(is_under * names.alpha, axis=1) < 1)
    shown = uncovered(camera.frame, at, side / 2 + np.ones(at.shape), wanted)
    examples, index = Examples.of(context), np.where(shown, index, -1)
    marks = examples.thumbnails(at, index, side, take(colour, index), name="in place")
    return [marks, Switch(IN_PLACE, "Pictures in place", FOLDED)]


def words(
    context: ViewContext, camera: Camera, xy: Numeric, resting: Numeric, *, when: Numeric
) -> Part:
    """The same for the rows' names, or else the start of their sentences, each over a ring."""
    examples, every = Examples.of(context), np.arange(len(context.shown))
    is_named = context.data.row_names is not None
    texts = (
        examples.name(every, WIDEST, WORDS) if is_named else examples.lines(every, WIDEST, 1)[:, 0]
    )
    widths, scale = np.ceil([width(text, WORDS) for text in texts]), np.minimum(SCALE, 1)
    cell = np.add(WORD_MARGIN, [np.median(widths), 0])
    index, found = _one_a_cell(camera, resting, cell, scale=scale)
    at, wide = take(xy, index), take(widths, index)
    halves = np.stack([wide / 2 + 4, 0 * wide + WORDS + 3], axis=1) / scale
    shown = uncovered(camera.frame, at, halves, found * IN_PLACE * when)
    look = {"offset": (0, WORDS + 1), "halo": 1, "alpha": shown, "name": "in place"}
    return [
        Points(at, NONE, 11, stroke=INK, alpha=0.6 * shown),
        Text(slid_in(camera.frame, at, halves * [1, 1.5]), take(texts, index), INK, WORDS, **look),
        Switch(IN_PLACE, "Words in place", FOLDED),
    ]


def _one_a_cell(
    camera: Camera, xy: Numeric, pixels: Array, *, scale: Numeric
) -> tuple[Numeric, Numeric]:
    """For each cell of a grid over the window, the row nearest its middle, and if that is in it.

    The grid is fixed to the map, so that the same rows stay while it pans.
    """
    whole = camera.whole
    counts = np.ceil(whole.span / whole.unit / pixels).astype(int) + 1
    grid = np.stack(np.meshgrid(*map(np.arange, counts)), axis=-1).reshape(-1, 2)
    cell = pixels * whole.unit / 2 ** (np.floor(2 * settled(camera.halvings)) / 2) / scale
    middles = np.floor(settled(camera.frame.low) / cell) + grid + 0.5
    places = settled(np.where(np.isnan(xy), np.inf, xy)) / cell
    gaps = np.maximum(*(np.abs(places[:, axis] - middles[:, None, axis]) for axis in (0, 1)))
    return np.argmin(gaps, axis=1), np.min(gaps, axis=1) < 0.5
