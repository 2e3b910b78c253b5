"""A map of the rows that a reader explores: it zooms, names what it can, and selects."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from planefold.arrays import Numeric
from planefold.scene import Choice, Key, Panel, Part, choose, control, take
from planefold.scene.part import Hint, items_of
from planefold.scene.theme import NONE
from planefold.views.context import ViewContext
from planefold.views.parts.layers.camera import Viewfinder
from planefold.views.parts.layers.colours import Colouring
from planefold.views.parts.layers.in_place import in_place
from planefold.views.parts.layers.picture import border, square_frame
from planefold.views.parts.layers.wording import MOST_KEYS
from planefold.views.parts.rows.dots import choosing, dot_size, dots, hover_example, wrong_rings

MAP = (520, 552)
# The opacity of the other rows while one is followed.
DIMMED = 0.3


class Places(NamedTuple):
    """The rows shown at `xy`, (rows, 2), where NaN hides one, and a `note` on what places them.

    They are on their way to `resting`, where their classes are named at `spots`.
    """

    xy: Numeric
    resting: Numeric
    spots: Numeric
    note: Numeric


def row_map(
    context: ViewContext,
    places: Places,
    title: Numeric,
    colourings: Sequence[Colouring],
    start: int,
    *,
    followed: Numeric = 1,
    under: Part = (),
    over: Part = (),
) -> Panel:
    """A linked context's rows between two parts, opening in the colouring at `start`.

    `followed` marks the rows that stay bright while the rest are dim.
    """
    state, xy, finder = context.state, places.xy, Viewfinder(context.talk.filled(square_frame(MAP)))
    chosen: Numeric = control("color", start) if len(colourings) > 1 else 0
    fill, shape, ringed = (
        choose(chosen, [getattr(each, column) + np.zeros(len(xy)) for each in colourings])
        for column in ("fill", "shape", "ringed")
    )
    # All rows are painted afresh in each frame, so those out of sight and outlines are spared.
    size, alpha = dot_size(context) * (1 + finder.halvings / 4), np.where(followed, 1, DIMMED)
    look = {"fill": fill, "shape": shape, "size": size, "stroke": NONE}
    rows = dots(context, xy, alpha=alpha * finder.sees(xy), **look)
    is_named = take([each.names_classes for each in colourings], chosen) * bool(context.classes)
    bright = state.lit * followed
    names, examples = in_place(context, finder, places[:3], bright, fill, is_named=is_named)
    has_rings = any(np.shape(each.ringed) for each in colourings)
    parts = [
        not context.talk.full_frame and border(finder.frame),
        _keys(colourings, chosen),
        under,
        # Many names have no room to step aside, and could not be read under the rows.
        [names, rows] if len(context.classes) <= MOST_KEYS else [rows, names],
        has_rings and wrong_rings(xy, ringed * state.lit, size),
        over,
        examples,
        choosing(context, xy),
        hover_example(context, finder.frame, xy),
        len(colourings) > 1 and Choice(chosen, "Colour by", [each.name for each in colourings]),
        bool(context.classes) and state.class_menu,
        finder.selecting(state, xy),
        finder.zooming(np.where(state.place >= 0, take(xy, state.place), np.nan)),
        Hint("Click a row to follow it."),
    ]
    # The widgets that fold away come last.
    ordered = sorted(items_of(parts), key=lambda item: bool(getattr(item, "group", "")))
    return Panel(finder.frame, ordered, title, note=places.note)


def _keys(colourings: Sequence[Colouring], chosen: Numeric) -> list[Key]:
    """Each key once, shown in every colouring that has it."""
    keys = {key.label: key for each in colourings for key in each.keys}
    has = [[key.label for key in each.keys] for each in colourings]
    return [replace(keys[text], when=take([text in own for own in has], chosen)) for text in keys]
