"""A map of the rows that a reader explores: it zooms, names what it can, and selects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.scene import Choice, Key, Panel, Part, Text, choose, control, take
from planefold.scene.part import Hint, items_of
from planefold.scene.theme import NONE
from planefold.views.context import ViewContext
from planefold.views.parts.layers.camera import SCALE, Camera
from planefold.views.parts.layers.colours import Colouring
from planefold.views.parts.layers.in_place import IN_PLACE, has_words, thumbnails, words
from planefold.views.parts.layers.names import class_labels
from planefold.views.parts.layers.picture import border, hover_example, square_frame
from planefold.views.parts.layers.wording import MOST_KEYS
from planefold.views.parts.rows.dots import choosing, dot_size, dots, wrong_rings
from planefold.views.parts.rows.examples import Examples

MAP = (520, 552)
# The opacity of the other rows while one is followed.
DIMMED = 0.3
# From so many halvings of the window on, rows' words take the place of the classes' names.
CLOSE = 1


@final
@dataclass(frozen=True, eq=False)
class RowMap:
    """The rows that a linked `context` shows, at `xy`, (rows, 2), where NaN hides one.

    They are on their way to `resting`, where `spots` are those of the classes. The map opens in
    the colouring at `start`. `followed` marks the rows that stay bright while the rest are dim.
    """

    context: ViewContext
    xy: Numeric
    resting: Numeric
    spots: Numeric
    colourings: Sequence[Colouring]
    start: int = 0
    followed: Numeric = 1

    @cached_property
    def camera(self) -> Camera:
        return Camera(self.context.talk.filled(square_frame(MAP)))

    @cached_property
    def _colour(self) -> Numeric:
        return control("color", self.start) if len(self.colourings) > 1 else 0

    def _chosen(self, column: str) -> Numeric:
        """A column of the present colouring, (rows,)."""
        every: Array = np.zeros(len(self.context.shown))
        return choose(self._colour, [getattr(each, column) + every for each in self.colourings])

    @property
    def _keys(self) -> list[Key]:
        """Each key once, shown in every colouring that has it."""
        keys = {key.label: key for each in self.colourings for key in each.keys}
        has = [[key.label for key in each.keys] for each in self.colourings]
        return [
            replace(key, when=take([label in labels for labels in has], self._colour))
            for label, key in keys.items()
        ]

    def panel(self, *, under: Part = (), over: Part = (), title: Numeric, note: Numeric) -> Panel:
        """With some parts `under` the rows, and some `over` them."""
        context, camera, state, xy = self.context, self.camera, self.context.state, self.xy
        size = dot_size(context) * (1 + camera.halvings / 4)
        # All rows are painted afresh in each frame, so those out of sight and outlines are spared.
        fill, alpha = self._chosen("fill"), np.where(self.followed, 1, DIMMED) * camera.sees(xy)
        look = {"shape": self._chosen("shape"), "size": size, "stroke": NONE}
        rows = dots(context, xy, fill=fill, alpha=alpha, **look)
        rings = any(np.shape(each.ringed) for each in self.colourings)
        names = [each.name for each in self.colourings]
        parts = [
            not context.talk.full_frame and border(camera.frame),
            self._keys,
            under,
            # Many names have no room to step aside, and could not be read under the rows.
            [self._names, rows] if len(context.classes) <= MOST_KEYS else [rows, self._names],
            rings and wrong_rings(xy, self._chosen("ringed") * state.selected, size),
            over,
            self._in_place(fill),
            choosing(context, xy),
            hover_example(context, camera.frame, xy),
            len(names) > 1 and Choice(self._colour, "Colour by", names),
            bool(context.classes) and state.class_menu(),
            camera.selecting(state, xy),
            camera.zooming(np.where(state.place >= 0, take(xy, state.place), np.nan)),
            Hint("Click a row to follow it."),
        ]
        # The widgets that fold away come last.
        ordered = sorted(items_of(parts), key=lambda item: bool(getattr(item, "group", "")))
        return Panel(camera.frame, ordered, title, note=note)

    @cached_property
    def _is_named(self) -> Numeric:
        """Whether the classes' names show."""
        context, camera, state = self.context, self.camera, self.context.state
        is_named = take([each.names_classes for each in self.colourings], self._colour)
        if has_words(context):  # Words and names would cover one another, so they take turns.
            is_close = (camera.halvings >= CLOSE) | (np.min(state.selected * self.followed) < 1)
            is_named = is_named * (1 - IN_PLACE * is_close)
        return is_named * bool(context.classes)

    @cached_property
    def _names(self) -> Text | None:
        context, frame = self.context, self.camera.frame
        if not context.classes:
            return None
        return class_labels(context, frame, self.spots, scale=SCALE, alpha=self._is_named)

    def _in_place(self, fill: Numeric) -> Part:
        """Some of the bright rows as themselves."""
        context, camera, xy = self.context, self.camera, self.xy
        bright = np.where((context.state.selected * self.followed)[:, None], self.resting, np.nan)
        if Examples.of(context).has_pictures:
            return thumbnails(context, camera, xy, bright, colour=fill, names=self._names)
        return has_words(context) and words(context, camera, xy, bright, when=1 - self._is_named)
