"""The one description of a picture, from which every output is made."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.scene.controls import Film, Loop, Widget
from planefold.scene.formula import Evaluator, Formula, default_value, formulas_in
from planefold.scene.marks import Mark, Paths, Points, columns
from planefold.scene.panel import Frame, Panel, Viewport
from planefold.scene.part import Hint, Part, items_of, notes_of
from planefold.scene.table import Table
from planefold.scene.theme import NONE

SWATCH = (18, 16)
# In pixels: a larger marker does not fit a key, and a thinner line shows no colour there.
LARGEST_SAMPLE, THINNEST = 12, 1.2


@final
@dataclass(frozen=True, eq=False)
class Key:
    """One entry of a legend: a label, and a sample of its mark. It shows while `when` is true."""

    label: str
    mark: Mark
    when: Numeric = 1

    @classmethod
    def point(cls, label: str, **style: Numeric) -> "Key":
        style.setdefault("size", 9)
        return cls(label, Points(np.array([[9.0, 8.0]]), **style))

    @classmethod
    def line(cls, label: str, colour: Numeric, width: float = 2, **style: Numeric) -> "Key":
        return cls(label, Paths(np.array([[[1.0, 8.0], [17.0, 8.0]]]), colour, width, **style))

    @classmethod
    def area(cls, label: str, colour: Numeric, tint: float = 1) -> "Key":
        square = np.array([[[2.0, 2.0], [16.0, 2.0], [16.0, 14.0], [2.0, 14.0]]])
        return cls(label, Paths(square, NONE, fill=colour, tint=tint))

    @property
    def viewport(self) -> Viewport:
        return Viewport(Frame.pixels(SWATCH), [self.mark])


def keyed(mark: Points | Paths, *labels: str, when: Numeric = 1) -> Part:
    """A mark with keys in its own style: the first label's is that of its first item, and so on."""

    def key(place: int, label: str) -> Key:
        def style(column: str) -> float:
            values = default_value(getattr(mark, column)).ravel()
            return float(values[place % len(values)])

        if isinstance(mark, Points):
            look = {column: style(column) for column in ("fill", "shape", "stroke", "width")}
            return Key.point(label, size=min(style("size"), LARGEST_SAMPLE), **look)
        if style("stroke") == NONE:
            return Key.area(label, style("fill"), style("tint"))
        return Key.line(label, style("stroke"), max(style("width"), THINNEST), dash=style("dash"))

    return [mark, *(replace(key(*each), when=when) for each in enumerate(labels) if each[1])]


@final
@dataclass(frozen=True, eq=False)
class Stages:
    """How far a moving scene has come `now`, from 0. With `titles`, that is a place among them."""

    now: Numeric
    titles: Sequence[str] = ()


@final
@dataclass(frozen=True, eq=False)
class Scene:
    """Panels and the words around them.

    `caption` says how to read the picture, and `hint` what a reader can do with it on a page.
    `status` is live text: one line or an array of them. `notes` are the small print. `settings`
    replace the defaults of controls. A film leaves the `tables` out. With `full_frame`, a width
    over a height, a still or film has only the panels, and the status as a subtitle.

    What the panels' parts carry moves to the scene, each once. Its own keys, widgets and film come
    before theirs, and its own notes and hint after.
    """

    title: str
    caption: str
    panels: Sequence[Panel]
    legend: Sequence[Key] = ()
    _: KW_ONLY
    tables: Sequence[Table] = ()
    widgets: Sequence[Widget] = ()
    status: Numeric = ""
    notes: Sequence[str] = ()
    hint: str = ""
    film: Film | None = None
    settings: Mapping[str, Array] = field(default_factory=dict)
    loop: Loop | None = None
    stages: Stages | None = None
    full_frame: float | None = None

    def __post_init__(self) -> None:
        carried = list(items_of([panel.parts for panel in self.panels]))
        labels = {key.label for key in self.legend}
        keys = list(self.legend)
        for item in carried:
            if isinstance(item, Key) and item.label not in labels:
                labels.add(item.label)
                keys.append(item)
        widgets = [*self.widgets, *(item for item in carried if isinstance(item, Widget))]
        hints = [*(item for item in carried if isinstance(item, Hint)), self.hint]
        vars(self).update(
            hint=" ".join(dict.fromkeys(hints)).strip(),
            film=self.film or next((item for item in carried if isinstance(item, Film)), None),
            panels=[p if p.parts == p.marks else replace(p, parts=p.marks) for p in self.panels],
            legend=keys,
            widgets=list(dict.fromkeys(widgets)),
            notes=notes_of([carried, self.notes]),
        )

    @property
    def still(self) -> "Scene":
        """This scene with each table as a panel of text."""
        values = Evaluator(self.settings)
        printed = [table.panel(values) for table in self.tables if values(table.printed)]
        return replace(self, panels=[*self.panels, *printed], tables=())

    @cached_property
    def controls(self) -> dict[str, Formula]:
        """Every control that the picture depends on, by name."""
        return {x.name: x for x in formulas_in(self._properties()) if x.op == "control"}

    def _properties(self) -> Iterator[Numeric]:
        yield self.status
        for table in self.tables:
            yield from table.properties()
        for panel in self.panels:
            for viewport in panel.viewports:
                yield viewport.frame.window
                for mark in viewport.marks:
                    yield from columns(mark).values()
