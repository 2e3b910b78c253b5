"""The row that the reader follows, and its neighbours in each layer."""

from dataclasses import replace

import numpy as np

from planefold.analysis.layers import isolated_rows
from planefold.arrays import Array, Numeric
from planefold.scene import Button, Part, Paths, Table, control, join, settled, take
from planefold.scene.shapes import segments
from planefold.scene.theme import INK
from planefold.views.parts.layers.wording import spoken
from planefold.views.parts.rows import examples
from planefold.views.parts.rows.row_table import excerpt
from planefold.views.spaces.layers.glide import Glide
from planefold.views.state import State, places_among

# A row gets between so many neighbours, the more the fewer that a page must store in all.
LISTED, STORED = (3, 7), 100_000
# On a page, the table stands under the findings, with room for this many pictures.
PICTURES_UNDER_PROSE = 5


def neighbourhood(glide: Glide) -> Numeric:
    """The places among the rows shown of the chosen row and then of its neighbours, or −1."""
    place, places = glide.context.state.place, glide.layered.places
    maps = len(glide.moments) * len(glide.layered.drawn)
    count = int(np.clip(STORED // (maps * len(places)), *LISTED))
    nearest = glide.nearest(lambda space: _shown(glide, space.cloud.neighbours[places], count))
    return np.concatenate([place[None], np.where(place >= 0, take(nearest, place), -1)])


def links(state: State, xy: Numeric, near: Numeric) -> Part:
    """Lines from the first row of a neighbourhood to the rest."""
    lines = segments(take(xy, near[:1]), take(xy, near[1:]))
    return [
        Paths(lines, INK, 1.2, alpha=0.7 * (near[1:] >= 0), name="links"),
        Button(control("released", 0), "Let the row go", then={state.row: 0}, when=near[0] >= 0),
    ]


def neighbour_table(glide: Glide, near: Numeric, rows: Table, *, wide: bool) -> Table:
    """A neighbourhood among all the `rows` held. With none, the rows least like any other."""
    context, count, is_chosen = glide.context, len(near), near[0] >= 0
    lonely = glide.nearest(lambda space: _shown(glide, isolated_rows(space, count), count))
    places = settled(np.where(is_chosen, near, lonely))
    slots = np.where(places < 0, -1, take(places_among(context.shown, context.whole.shown), places))
    what = take(["Least like any other at ", "A row and its nearest at "], is_chosen)
    title = join(what, take(list(map(spoken, glide.layered.drawn)), settled(glide.nearest_layer)))
    lines = count + 2 * bool(examples.texts(context))  # Some sentences take more than a line.
    lines = PICTURES_UNDER_PROSE if wide and rows.pictures else lines
    printed = is_chosen | (not context.data.target)  # A still of labelled rows has the chart.
    return replace(excerpt(rows, slots), title=title, wide=wide, lines=lines, printed=printed)


def _shown(glide: Glide, places: Array, count: int) -> Array:
    """`count` places among a space's rows as places among those shown, filled out with −1."""
    shown = glide.layered.places.argsort()[places[..., :count]]
    return np.concatenate([shown, np.full((*shown.shape[:-1], count), -1)], -1)[..., :count]
