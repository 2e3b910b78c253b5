"""A scene as bytes for the player: a length, a JSON description, and the arrays it refers to.

Every array and formula is a node, `[operation, arguments, options]`, listed after its arguments
and named by its position.
"""

import json
from dataclasses import fields
from typing import Any, final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.render.sheet import sheet
from planefold.scene import Formula, Loop, Scene, Slider, default_value
from planefold.scene.controls import Then
from planefold.scene.formula import Evaluator
from planefold.scene.marks import Mark, Thumbnails, columns
from planefold.scene.operations import is_text
from planefold.scene.panel import Viewport

# Arrays keep full precision up to this size, so that the sums shown equal Python's.
EXACT_SIZE = 8192
NO_PLACE = 65535
NODE_FIELDS = ("control", "text", "shows", "at", "xy", "when")


def pack(scene: Scene) -> bytes:
    packer = _Packer(scene)
    description = {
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
        "settings": {name: packer.node(value) for name, value in scene.settings.items()},
        "loop": scene.loop and packer.loop(scene.loop),
        "nodes": packer.nodes,
    }
    header = json.dumps(description, separators=(",", ":"), default=np.generic.item).encode()
    header += b" " * (-(len(header) + 4) % 8)
    return b"".join([len(header).to_bytes(4, "little"), header, *packer.blocks])


@final
class _Packer:
    def __init__(self, scene: Scene) -> None:
        self._present = Evaluator(scene.settings)
        self._steps: dict[Any, float] = {
            w.control: w.step for w in scene.widgets if isinstance(w, Slider)
        }
        self.nodes: list[Any] = []
        self.blocks: list[bytes] = []
        self._length = 0
        self._places: dict[Any, int] = {}
        self._packed: dict[Formula, int] = {}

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
            key = id(mark.images)
            nodes["images"] = self._places.get(key) or self._add(
                "constant", [], sheet(mark.images), key
            )
        return nodes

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
        return {**nodes, **pairs, "restarts": loop.restarts}

    def _pairs(self, then: Then) -> list[tuple[int, int]]:
        return [(self.node(target), self.node(x)) for target, x in then.items()]

    def node(self, root: Numeric) -> int:
        if not isinstance(root, Formula):
            return self._constant(root)
        # A stack of our own, as a deep network's formula is deeper than Python's.
        pending = [root]
        while pending:
            inner = [arg for arg in pending[-1].args if isinstance(arg, Formula)]
            if missing := [arg for arg in inner if arg not in self._packed]:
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
        if key not in self._places:
            self._places[key] = len(self.nodes)
            self.nodes.append([op, args, options])
        return self._places[key]

    def _constant(self, value: Numeric, *, picked: bool = False, exact: bool = False) -> int:
        array = default_value(value)
        key = (array.shape, array.dtype.str, array.tobytes(), exact)
        if key in self._places:
            return self._places[key]
        options: dict[str, Any] = {"shape": array.shape}
        if is_text(array):
            options["text"] = array.ravel().tolist()
        elif array.size <= 8 and np.isfinite(array).all():
            options["data"] = array.ravel().tolist()
        else:
            with np.errstate(all="ignore"):
                lattice = None if exact else _on_lattice(array, picked)
                stored, scale = lattice or (_narrowed(array, exact), {})
            options |= {"type": stored.dtype.name, "offset": self._length, **scale}
            self.blocks.append(stored.tobytes() + bytes(-stored.nbytes % 8))
            self._length += len(self.blocks[-1])
        return self._add("constant", [], options, key)


def _are_places(array: Array) -> bool:
    return array.size > 64 and array.ndim > 1 and array.shape[-1] == 2


def _on_lattice(array: Array, picked: bool) -> tuple[Array, dict[str, Any]] | None:
    """Stored pictures as 16-bit steps from their lowest corner, if no eye could tell."""
    if not (_are_places(array) and (picked or array.ndim > 2)):
        return None
    xy = array.reshape(-1, 2)
    known = np.isfinite(xy)
    finite = xy[known[:, 0] & known[:, 1]]
    # A place is known or lifts the pen, and whole numbers may be codes, which must stay equal.
    if np.isinf(xy).any() or finite.size != known.sum() or _whole_columns(finite).any():
        return None
    low, high = finite.T.min(axis=1), finite.T.max(axis=1)
    # A far outlier would take up all of the steps.
    few = np.sort(finite[:: len(finite) // 100 + 1], axis=0)
    if (high - low > 12 * (few[-1 - len(few) // 20] - few[len(few) // 20])).any():
        return None
    step = np.where(high > low, (high - low) / (NO_PLACE - 1), 1)
    steps = np.fmin((xy - low) / step + 0.5, NO_PLACE).astype(np.uint16)
    return steps, {"low": low.tolist(), "step": step.tolist()}


def _whole_columns(table: Array) -> Array:
    return ~(np.abs(table - np.floor(table)) > 0).any(axis=0)


def _narrowed(array: Array, exact: bool) -> Array:
    """The array in the smallest type that keeps what can be seen of it."""
    for kind in (np.uint8, np.uint16):
        if np.array_equal(array.astype(kind), array) and not np.signbit(array).any():
            return array.astype(kind)
    single = array.astype(np.float32)
    error = np.abs(single - array)
    if not (error > 0).any():
        return single
    if exact or array.size <= (512 if _are_places(array) else EXACT_SIZE):
        return array
    # Each column is judged by its own range: years and time stamps lie far from zero.
    table = array.reshape(-1, array.shape[-1] if array.ndim > 1 else 1)
    spread = np.fmax.reduce(table) - np.fmin.reduce(table)
    allowed = np.where(spread > 0, spread, np.abs(np.fmax.reduce(table))) * 2e-5
    allowed[_whole_columns(table)] = 0
    return array if (error.reshape(table.shape) > allowed).any() else single
