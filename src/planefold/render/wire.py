"""A scene as bytes for the player: a length, a JSON description, and the arrays it refers to.

Every array and formula is a node, `[operation, arguments, options]`, listed after its arguments
and named by its position.
"""

import json
from dataclasses import dataclass, field, fields
from math import isfinite
from typing import Any, final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.render.blocks import EXACT_SIZE, block
from planefold.render.sheet import sheet
from planefold.scene import Formula, Loop, Scene, Slider, default_value
from planefold.scene.controls import Then
from planefold.scene.formula import Evaluator
from planefold.scene.marks import Mark, Thumbnails, columns
from planefold.scene.operations import is_text
from planefold.scene.panel import Viewport
from planefold.scene.table import Table

# A block of this many bytes is stored once in a page, however many figures use it.
SHARED_BYTES = 1000
NODE_FIELDS = ("control", "text", "shows", "at", "xy", "when", "scale")


@final
@dataclass(frozen=True)
class Shared:
    """What a page's earlier scenes have stored: numbered blocks, and sheets by their pixels."""

    blocks: dict[bytes, int] = field(default_factory=dict)
    sheets: dict[tuple[tuple[int, ...], bytes], dict[str, Any]] = field(default_factory=dict)


def pack(scene: Scene, shared: Shared | None = None) -> bytes:
    """Without `shared`, the scene is packed for speed, not size."""
    packer = _Packer(scene, shared)
    return packer.message(_description(scene, packer))


@final
class SceneFeed:
    """Packs one picture frame after frame, for a player that holds the frame before.

    A constant that was in that frame is sent as `was`, its position there.
    """

    def __init__(self) -> None:
        self._places: dict[Any, int] = {}
        self._description: dict[str, Any] = {}

    def next(self, scene: Scene) -> bytes:
        """What has changed. If nothing has, there are no bytes."""
        packer = _Packer(scene, None, self._places)
        description = _description(scene, packer)
        is_same = packer.places == self._places and description == self._description
        self._places, self._description = packer.places, description
        return b"" if is_same else packer.message(description)


def _description(scene: Scene, packer: "_Packer") -> dict[str, Any]:
    return {
        "title": scene.title,
        "caption": scene.caption,
        "hint": scene.hint,
        "notes": list(scene.notes),
        "status": packer.node(scene.status),
        "legend": [
            {"label": k.label, "viewport": packer.viewport(k.viewport), "when": packer.node(k.when)}
            for k in scene.legend
        ],
        "widgets": [packer.setter(widget) for widget in scene.widgets],
        "panels": [
            {
                "size": panel.frame.size,
                "title": str(default_value(panel.title)),
                "viewports": [packer.viewport(viewport) for viewport in panel.viewports],
                "gestures": [packer.setter(gesture) for gesture in panel.gestures],
            }
            for panel in scene.panels
        ],
        "tables": [packer.table(table) for table in scene.tables],
        "settings": {name: packer.node(value) for name, value in scene.settings.items()},
        "loop": scene.loop and packer.loop(scene.loop),
    }


@final
class _Packer:
    def __init__(
        self, scene: Scene, shared: Shared | None, last: dict[Any, int] | None = None
    ) -> None:
        self._last = last or {}
        self._shared, self._quick = shared or Shared(), shared is None
        self._present = Evaluator(scene.settings)
        self._steps: dict[Any, float] = {
            w.control: w.step for w in scene.widgets if isinstance(w, Slider)
        }
        self.nodes: list[Any] = []
        self.blocks: list[bytes] = []
        self._length = 0
        self.places: dict[Any, int] = {}
        self._packed: dict[Formula, int] = {}

    def message(self, description: dict[str, Any]) -> bytes:
        whole = description | {"nodes": self.nodes}
        text = json.dumps(
            whole, separators=(",", ":"), check_circular=False, default=np.generic.item
        )
        return b"".join([len(text).to_bytes(4, "little"), text.encode(), *self.blocks])

    def viewport(self, viewport: Viewport) -> dict[str, Any]:
        marks = [
            {"kind": type(mark).__name__, "name": mark.name, "columns": self._columns(mark)}
            for mark in viewport.marks
        ]
        window = self.node(viewport.frame.window)
        return {"window": window, "box": viewport.frame.box.tolist(), "marks": marks}

    def _columns(self, mark: Mark) -> dict[str, int]:
        nodes = {key: self.node(value) for key, value in columns(mark).items()}
        if isinstance(mark, Thumbnails):
            nodes["images"] = self._sheet(mark.images)
        return nodes

    def _sheet(self, images: Array) -> int:
        key, sheets = (images.shape, images.tobytes()), self._shared.sheets
        if key not in self.places:
            options = dict(sheets.get(key) or sheets.setdefault(key, sheet(images)))
            self._add("constant", [], self._texts(options.pop("text")) | options, key)
        return self.places[key]

    def table(self, table: Table) -> dict[str, Any]:
        def exact(x: Numeric) -> int:  # A reader downloads these numbers.
            return self.node(x) if isinstance(x, Formula) else self._constant(x, exact=True)

        record = vars(table) | {"kind": "Table", "then": self._pairs(table.then)}
        record |= {key: exact(record[key]) for key in ("title", "note", "listed", "rank", "keys")}
        record["control"] = None if table.control is None else self.node(table.control)
        del record["pictures"]
        if pictures := table.pictures:
            record |= {"images": self._sheet(pictures[0]), "places": self.node(pictures[1])}
        record["columns"] = [
            vars(column)
            | {"values": exact(column.values), "labels": list(column.labels)}
            | {"colours": None if column.colours is None else self.node(column.colours)}
            for column in table.columns
        ]
        return record

    def setter(self, setter: Any) -> dict[str, Any]:
        """A widget or gesture."""
        record: dict[str, Any] = {f.name: getattr(setter, f.name) for f in fields(setter)}
        for key in NODE_FIELDS:
            if record.get(key) is not None:
                record[key] = self.node(record[key])
        return record | {"kind": type(setter).__name__, "then": self._pairs(setter.then)}

    def loop(self, loop: Loop) -> dict[str, Any]:
        keys = ("pace", "stride", "text", "fault", "safe")
        nodes = {key: self.node(getattr(loop, key)) for key in keys}
        pairs = {"step": self._pairs(loop.step), "record": self._pairs(loop.record)}
        return {**nodes, **pairs, "restarts": loop.restarts, "guide": dict(loop.guide)}

    def _pairs(self, then: Then) -> list[tuple[int, int]]:
        return [(self.node(target), self.node(x)) for target, x in then.items()]

    def node(self, root: Numeric) -> int:
        if isinstance(root, int | float | str):  # Most of a mark's columns are a few such defaults.
            if root not in self.places:
                self.places[root] = self._constant(root)
            return self.places[root]
        if not isinstance(root, Formula):
            return self._constant(root)
        if root in self._packed:
            return self._packed[root]
        # A stack of our own, as a deep network's formula is deeper than Python's.
        pending = [root]
        while pending:
            args = pending[-1].args
            if missing := [x for x in args if isinstance(x, Formula) and x not in self._packed]:
                pending += missing
            elif (formula := pending.pop()) not in self._packed:
                self._packed[formula] = self._operation(formula)
        return self._packed[root]

    def _operation(self, formula: Formula) -> int:
        if formula.op == "control":
            return self._add(
                "control", [self._constant(formula.value, exact=True)], formula.options
            )
        if formula.op == "defer":
            return self._constant(formula.value, exact=formula.value.size <= EXACT_SIZE)
        args = [self.node(arg) for arg in formula.args]
        if formula.op == "pick":
            case, count = formula.options["case"], formula.options["count"]
            # Cases that a slider steps over are for films, and are not computed or stored.
            index = formula.args[0]
            step, present = max(1, int(self._steps.get(index, 1))), int(self._present(index))
            stops = (i if i == present else i - i % step for i in range(count))
            cases = [self._constant(case(i), picked=True) for i in stops]
            return cases[0] if len(set(cases)) == 1 else self._add("pick", args + cases, {})
        if formula.op == "choose":
            return self._add("pick", args, {})
        options = formula.options | ({"text": True} if is_text(formula.value) else {})
        return self._add(formula.op, args, options)

    def _add(self, op: str, args: list[int], options: dict[str, Any], key: Any = None) -> int:
        """Equal nodes are stored, and so computed, once."""
        key = key or (op, tuple(args), repr(options))
        if key not in self.places:
            self.places[key] = len(self.nodes)
            self.nodes.append([op, args, options])
        return self.places[key]

    def _stored(self, content: bytes, reading: dict[str, Any]) -> dict[str, Any]:
        """How to read a block, with where it lies in this scene, or its number in the page."""
        blocks = self._shared.blocks
        is_new = content not in blocks
        if len(content) >= SHARED_BYTES:
            reading["block"] = blocks.setdefault(content, len(blocks))
        if is_new:
            reading["offset"] = self._length
            self.blocks.append(content)
            self._length += len(content)
        return reading

    def _texts(self, texts: list[str]) -> dict[str, Any]:
        """The texts themselves, or if they are long, a block that holds them as JSON."""
        content = json.dumps(texts, separators=(",", ":")).encode()
        if len(content) < SHARED_BYTES:
            return {"text": texts}
        return self._stored(content, {"bytes": len(content)})

    def _constant(self, value: Numeric, *, picked: bool = False, exact: bool = False) -> int:
        array = default_value(value)
        key = (array.shape, array.dtype.char, array.tobytes(), exact)
        if key in self.places:
            return self.places[key]
        if key in self._last:
            return self._add("constant", [], {"was": self._last[key]}, key)
        options: dict[str, Any] = {"shape": array.shape}
        if is_text(array):
            options |= self._texts(array.ravel().tolist())
        elif array.size <= 8 and all(map(isfinite, numbers := array.ravel().tolist())):
            options["data"] = numbers
        else:
            options |= self._stored(*block(array, picked=picked, exact=exact, quick=self._quick))
        return self._add("constant", [], options, key)
