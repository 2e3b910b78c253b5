"""A scene as bytes for the player: a length, a JSON description, and the arrays it refers to.

Every array and formula is a node, `[operation, arguments, options]`, listed after its arguments
and named by its position. A constant that the player already holds, from the frame before or from
a page's earlier scenes, is sent as `was`: its position among those nodes.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from math import isfinite
from typing import Any, final

from planefold.arrays import Array, Numeric
from planefold.render.storage import EXACT_SIZE, encoded, sheet
from planefold.scene import Formula, Key, Scene, Slider, Table, TableColumn, default_value
from planefold.scene.controls import Then
from planefold.scene.formula import Evaluator, formulas_in
from planefold.scene.marks import Mark, Thumbnails, columns
from planefold.scene.operations import is_text
from planefold.scene.panel import Viewport

# An array of up to so many numbers is written in the JSON, and not as bytes.
INLINE = 8
# A position among nodes, by what tells that node from any other.
Places = dict[Any, int]


def pack(scene: Scene) -> bytes:
    """One scene, packed for speed and not for size."""
    return _Packer(scene, {}, quick=True).message()


def pack_page(scenes: Iterable[Scene]) -> Iterator[bytes]:
    """Each scene, packed so as to compress well, with no array that an earlier one holds."""
    held: Places = {}
    count = 0
    for scene in scenes:
        packer = _Packer(scene, held, quick=False)
        yield packer.message()
        held = {key: count + place for key, place in packer.places.items()} | held
        count += len(packer.nodes)


@final
class SceneFeed:
    """Packs one picture frame after frame, for a player that holds the frame before."""

    def __init__(self) -> None:
        self._places: Places = {}
        self._description: dict[str, Any] = {}

    def next(self, scene: Scene) -> bytes:
        """What has changed. If nothing has, there are no bytes."""
        packer = _Packer(scene, self._places, quick=True)
        is_same = packer.places == self._places and packer.description == self._description
        self._places, self._description = packer.places, packer.description
        return b"" if is_same else packer.message()


@final
class _Packer:
    """A scene's `description` and `nodes`, for a player that has the constants `held`."""

    def __init__(self, scene: Scene, held: Places, *, quick: bool) -> None:
        self._scene, self._held, self._quick = scene, held, quick
        self._bytes = bytearray()
        self._packed: dict[Formula | float | str, int] = {}
        self.nodes: list[Any] = []
        self.places: Places = {}
        self.description = {
            "title": scene.title,
            "caption": scene.caption,
            "hint": scene.hint,
            "notes": list(scene.notes),
            "status": self._node(scene.status),
            "legend": list(map(self._key, scene.legend)),
            "widgets": list(map(self._record, scene.widgets)),
            "panels": [
                {
                    "size": panel.frame.size,
                    "title": str(default_value(panel.title)),
                    "viewports": list(map(self._viewport, panel.viewports)),
                    "gestures": list(map(self._record, panel.gestures)),
                }
                for panel in scene.panels
            ],
            "tables": list(map(self._record, scene.tables)),
            "settings": {name: self._node(value) for name, value in scene.settings.items()},
            "loop": scene.loop and self._record(scene.loop) | {"restarts": scene.loop.restarts},
        }

    def message(self) -> bytes:
        whole = self.description | {"nodes": self.nodes}
        text = json.dumps(
            whole, separators=(",", ":"), check_circular=False, default=lambda x: x.tolist()
        )
        return b"".join([len(text).to_bytes(4, "little"), text.encode(), self._bytes])

    def _key(self, key: Key) -> dict[str, Any]:
        viewport, when = self._viewport(key.viewport), self._node(key.when)
        return {"label": key.label, "viewport": viewport, "when": when}

    def _viewport(self, viewport: Viewport) -> dict[str, Any]:
        window, marks = self._node(viewport.frame.window), list(map(self._mark, viewport.marks))
        return {"window": window, "box": viewport.frame.box.tolist(), "marks": marks}

    def _mark(self, mark: Mark) -> dict[str, Any]:
        nodes = {key: self._node(value) for key, value in columns(mark).items()}
        if isinstance(mark, Thumbnails):
            nodes["images"] = self._sheet(mark.images)
        return {"kind": type(mark).__name__, "name": mark.name, "columns": nodes}

    def _record(self, item: Any) -> dict[str, Any]:
        """A widget, gesture, loop, table or column. A field that may be a formula is a node."""
        exact = isinstance(item, Table | TableColumn)  # A reader downloads these numbers.
        record = {"kind": type(item).__name__}
        for field in fields(item):
            value = getattr(item, field.name)
            if value is None:
                continue
            if field.type in (Numeric, Formula):
                value = self._node(value, exact=exact)
            elif field.type is Then:
                value = [(self._node(target), self._node(x)) for target, x in value.items()]
            elif field.type == Sequence[TableColumn]:
                value = list(map(self._record, value))
            elif field.name == "pictures":
                value = [self._sheet(value[0]), self._node(value[1])]
            record[field.name] = value
        return record

    def _node(self, x: Numeric, *, exact: bool = False) -> int:
        if isinstance(x, Formula):
            if x not in self._packed:
                for formula in formulas_in([x], self._packed.__contains__):
                    self._packed[formula] = self._operation(formula)
        elif not isinstance(x, (int, float, str)):
            return self._constant(x, exact=exact)
        elif x not in self._packed:  # Most of a mark's columns are a few such defaults.
            self._packed[x] = self._constant(x)
        return self._packed[x]

    def _operation(self, formula: Formula) -> int:
        op, options, value = formula.op, formula.options, formula.value
        if op == "defer":
            return self._constant(value, exact=value.size <= EXACT_SIZE)
        if op == "control":
            return self._add(op, [self._constant(value, exact=True)], options)
        args = list(map(self._node, formula.args))
        if op != "pick":
            return self._add(op, args, options | {"text": True} if is_text(value) else options)
        cases = [self._constant(options["case"](i), picked=True) for i in self._stops(formula)]
        return cases[0] if len(set(cases)) == 1 else self._add("choose", args + cases, {})

    def _stops(self, pick: Formula) -> list[int]:
        """The case shown for each index. Those that a slider steps over are only for films."""
        index, scene = pick.args[0], self._scene
        steps = (w.step for w in scene.widgets if isinstance(w, Slider) and w.control is index)
        step, present = max(1, int(next(steps, 1))), int(Evaluator(scene.settings)(index))
        return [i if i == present else i - i % step for i in range(pick.options["count"])]

    def _add(self, op: str, args: list[int], options: dict[str, Any], key: Any = None) -> int:
        """Equal nodes are stored, and so computed, once."""
        place = self.places.setdefault(key or (op, *args, repr(options)), len(self.nodes))
        if place == len(self.nodes):
            self.nodes.append([op, args, options])
        return place

    def _found(self, key: Any) -> int | None:
        """The node of a constant that this scene or the player already has."""
        if key in self._held and key not in self.places:
            return self._add("constant", [], {"was": self._held[key]}, key)
        return self.places.get(key)

    def _sheet(self, images: Array) -> int:
        found = self._found(key := (images.shape, images.tobytes()))
        return self._add("constant", [], sheet(images), key) if found is None else found

    def _constant(self, value: Numeric, *, picked: bool = False, exact: bool = False) -> int:
        array = default_value(value)
        exact = exact and array.size > INLINE and not is_text(array)
        key = (array.shape, array.dtype.char, array.tobytes(), exact)
        if (found := self._found(key)) is not None:
            return found
        options: dict[str, Any] = {"shape": array.shape}
        if is_text(array):
            options["text"] = array.ravel().tolist()
        elif array.size <= INLINE and all(map(isfinite, few := array.ravel().tolist())):
            options["data"] = few
        else:
            content, reading = encoded(array, picked=picked, exact=exact, quick=self._quick)
            options |= reading | {"offset": len(self._bytes)}
            self._bytes += content
        return self._add("constant", [], options, key)
