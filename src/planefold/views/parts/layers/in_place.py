"""Rows as themselves on a map, wherever there is room: a thumbnail, a name or a few words."""

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.scene import Part, Points, Switch, Text, control, settled, take
from planefold.scene.shapes import pair
from planefold.scene.theme import INK, NONE
from planefold.scene.words import width
from planefold.views.context import ViewContext
from planefold.views.parts.layers.camera import FOLDED, SCALE, Viewfinder
from planefold.views.parts.layers.names import class_labels, slid_in, uncovered
from planefold.views.parts.rows import examples

IN_PLACE = control("in_place", 1)
# In pixels: a thumbnail's side from afar and close up, and the room that each is given.
THUMBNAIL, THUMBNAIL_CELL = (26, 44), (78, 78)
# The same for words: their size, their greatest width, and the room beside and under them.
WORDS, WIDEST, WORD_MARGIN = 11, 200, (20, 44)
# From so many halvings of the window on, rows' words take the place of the classes' names.
CLOSE = 1


def in_place(
    context: ViewContext,
    finder: Viewfinder,
    places: tuple[Numeric, Numeric, Numeric],
    bright: Numeric,
    colour: Numeric,
    *,
    is_named: Numeric,
) -> tuple[Part, Part]:
    """The classes' names while `is_named`, and some of the rows marked `bright` as themselves.

    `places` are as in `Places`. Rows are chosen where they rest, so that the same ones glide.
    """
    (xy, resting, spots), texts = places, _words(context)
    resting = np.where(bright[:, None], resting, np.nan)
    if texts:  # Words and names would cover one another, so they take turns.
        is_named = is_named * (1 - IN_PLACE * ((finder.halvings >= CLOSE) | (np.min(bright) < 1)))
    names = class_labels(context, finder.frame, spots, scale=SCALE, alpha=is_named)
    if texts:
        return names, _written(finder, texts, xy, resting, when=1 - is_named)
    if not examples.pictures(context):
        return names, None
    index, found = _one_a_cell(finder, resting, np.array(THUMBNAIL_CELL), scale=1)
    side = np.minimum(THUMBNAIL[0] + 8 * finder.halvings, THUMBNAIL[1])
    at, wanted = take(xy, index), found * IN_PLACE
    if names:
        offsets = np.abs(at[:, None] - names.xy) / finder.frame.unit - side / 2
        widths = np.array([width(text, names.size) for text in names.text])
        is_under = (offsets[..., 0] < widths / 2) & (offsets[..., 1] < names.size / 2)
        wanted = wanted * (np.sum(is_under * names.alpha, axis=1) < 1)
    index = np.where(uncovered(finder.frame, at, side / 2 + np.ones(at.shape), wanted), index, -1)
    look = {"size": side, "stroke": take(colour, index), "name": "in place"}
    switch = Switch(IN_PLACE, "Pictures in place", group=FOLDED)
    return names, [examples.thumbnails(context, at, index, **look), switch]


def _words(context: ViewContext) -> list[str]:
    """Each row's name, or else the start of its sentence, unless the rows have pictures."""
    if examples.pictures(context):
        return []
    if context.data.row_names is None:
        return [examples.lines(text, WIDEST, 1)[0] for text in examples.texts(context)]
    return list(examples.name(context, np.arange(len(context.shown)), WIDEST, WORDS))


def _written(
    finder: Viewfinder, texts: list[str], xy: Numeric, resting: Numeric, *, when: Numeric
) -> Part:
    """Some of the rows' `texts`, each over a ring on its row."""
    widths, scale = np.ceil([width(text, WORDS) for text in texts]), np.minimum(SCALE, 1)
    cell = np.add(WORD_MARGIN, [np.median(widths), 0])
    index, found = _one_a_cell(finder, resting, cell, scale=scale)
    at, halves = take(xy, index), pair(take(widths, index) / 2 + 4, WORDS + 3) / scale
    shown = uncovered(finder.frame, at, halves, found * IN_PLACE * when)
    look = {"offset": (0, WORDS + 1), "halo": 1, "alpha": shown, "name": "in place"}
    return [
        Points(at, NONE, 11, stroke=INK, alpha=0.6 * shown),
        Text(slid_in(finder.frame, at, halves * [1, 1.5]), take(texts, index), INK, WORDS, **look),
        Switch(IN_PLACE, "Words in place", group=FOLDED),
    ]


def _one_a_cell(
    finder: Viewfinder, xy: Numeric, pixels: Array, *, scale: Numeric
) -> tuple[Numeric, Numeric]:
    """For each cell of a grid over the window, the row nearest its middle, and if that is in it.

    The grid is fixed to the map, so that the same rows stay while it pans.
    """
    whole = finder.whole
    counts = np.ceil(whole.span / whole.unit / pixels).astype(int) + 1
    grid = np.stack(np.meshgrid(*map(np.arange, counts)), axis=-1).reshape(-1, 2)
    cell = pixels * whole.unit / 2 ** (np.floor(2 * settled(finder.halvings)) / 2) / scale
    middles = np.floor(settled(finder.frame.low) / cell) + grid + 0.5
    places = settled(np.where(np.isnan(xy), np.inf, xy)) / cell
    gaps = np.maximum(*(np.abs(places[:, axis] - middles[:, None, axis]) for axis in (0, 1)))
    return np.argmin(gaps, axis=1), np.min(gaps, axis=1) < 0.5
