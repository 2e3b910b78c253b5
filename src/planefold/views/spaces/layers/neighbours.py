"""The row that the reader follows, and its neighbours in each layer."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import final

import numpy as np

from planefold.analysis.layers import isolated_rows
from planefold.arrays import Array, Numeric
from planefold.run.space import Space
from planefold.scene import Button, Part, Paths, Table, control, join, settled, take
from planefold.scene.shapes import segments
from planefold.scene.theme import INK
from planefold.views.parts.layers.wording import spoken
from planefold.views.parts.rows.examples import Examples
from planefold.views.parts.rows.row_table import answer_column, rows_among
from planefold.views.spaces.layers.glide import Glide

# A row gets between so many neighbours, the more the fewer that a page must store in all.
LISTED, STORED = (3, 7), 100_000
WIDE_LINES = 5


@final
@dataclass(frozen=True, eq=False)
class Neighbours:
    """While no row is chosen, the rows least like any other stand in for it and its neighbours."""

    glide: Glide

    @cached_property
    def _count(self) -> int:
        glide = self.glide
        places = len(glide.moments) * len(glide.layered.drawn) * len(glide.layered.places)
        return int(np.clip(STORED // places, *LISTED))

    def _shown(self, places: Array, count: int) -> Array:
        """Places among a space's rows as places among those shown, filled out with −1."""
        shown = self.glide.layered.places.argsort()[places[..., :count]]
        return np.concatenate([shown, np.full((*shown.shape[:-1], count), -1)], -1)[..., :count]

    @property
    def _place(self) -> Numeric:
        return self.glide.layered.context.state.place

    @cached_property
    def nearest(self) -> Numeric:
        """The places of the chosen row's neighbours, (count,), or −1."""

        def of(space: Space) -> Array:
            return self._shown(space.cloud.neighbours[self.glide.layered.places], self._count)

        return np.where(self._place >= 0, take(self.glide.nearest(of), self._place), -1)

    @cached_property
    def marked(self) -> Numeric:
        """Marks the chosen row and its neighbours among the rows shown."""
        places = np.arange(len(self.glide.layered.places))
        return np.max(np.equal(places[:, None], self._with_row), axis=1)

    @cached_property
    def _with_row(self) -> Numeric:
        return np.concatenate([self._place[None], self.nearest])

    def links(self, xy: Numeric) -> Part:
        at, row = take(xy, self._place)[None], self.glide.layered.context.state.row
        lines = segments(at, take(xy, self.nearest))
        return [
            Paths(lines, INK, 1.2, alpha=0.7 * (self.nearest >= 0), name="links"),
            Button(control("released", 0), "Let the row go", then={row: 0}, when=self._place >= 0),
        ]

    def table(self, decisions: Numeric | None, *, wide: bool) -> Table:
        """`decisions` are the model's for the rows shown, if it gives any."""
        glide, is_chosen, count = self.glide, self._place >= 0, self._count + 1
        context = glide.layered.context
        lonely = glide.nearest(lambda space: self._shown(isolated_rows(space, count), count))
        places = settled(np.where(is_chosen, self._with_row, lonely))
        answers = [] if decisions is None else [take(settled(decisions), places)]
        what = take(["Least like any other", "A row and its nearest"], is_chosen)
        title = join(
            what, " at ", take(list(map(spoken, glide.layered.drawn)), settled(glide.nearest_layer))
        )
        table = rows_among(
            context, places, title, [answer_column(context, "answer", a) for a in answers]
        )
        # Beside the map, sentences take more than a line each.
        lines = min(count, WIDE_LINES) if wide else count + 3 * Examples.of(context).has_text
        return replace(table, wide=wide, lines=lines)
