"""One neuron, four ways: its wiring, truth table, line and activation."""

from itertools import product

import numpy as np

from planefold.arrays import Array
from planefold.network.activations import sigmoid
from planefold.scene import Frame, Key, Panel, Part, Paths, Points, Text, default_value, join, take
from planefold.scene.numerals import trimmed
from planefold.scene.panel import around
from planefold.scene.part import items_of
from planefold.scene.shapes import (
    QUARTER_TURN,
    UNIT_SQUARE,
    arrows,
    crossing,
    length,
    pair,
    segments,
)
from planefold.scene.solid import Solid, angles
from planefold.scene.theme import ACCENT, FAINT, INK, MUTED, NONE, PAPER, POSITIVE
from planefold.scene.words import shorten
from planefold.views.dense.neuron.model import NeuronModel
from planefold.views.dense.neuron.nerve_cell import SIZE
from planefold.views.parts.charts import line_chart, rule
from planefold.views.parts.maps.cube import section
from planefold.views.parts.rows import pointer
from planefold.views.parts.rows.dots import keyed_dots
from planefold.views.parts.wiring.signs import sign_colour, sign_keys
from planefold.views.wording import counted, rows_note


def wiring(model: NeuronModel) -> Panel:
    count = len(model.names)
    inputs = pair(50, 140 - (np.arange(count) - (count - 1) / 2) * min(190 / count, 66) * 1.08)
    total, gate, output = np.array([[[212.0, 140.0]], [[296.0, 140.0]], [[378.0, 140.0]]])
    colour, middles = sign_colour(model.weights), 0.55 * inputs + 0.45 * total
    frame, z = Frame.pixels(SIZE), np.linspace(-4, 4, 65)
    curve = sigmoid(z) if model.layer.activation == "softmax" else model.layer.activate(z)
    icon = gate + pair(z * 3.6, 24 * ((curve - curve.min()) / np.ptp(curve) - 0.5))
    box = gate + 40 * (UNIT_SQUARE - 0.5)
    circles, sizes = np.vstack([inputs, total, output]), np.array([*[34] * count, 54, 42])
    values = np.concatenate([model.inputs, np.stack([model.total(model.inputs), model.output])])
    fullness = np.concatenate([model.levels, np.stack([0 * model.firing, model.firing])])
    word, value = ("threshold ", model.threshold) if model.by_threshold else ("bias ", model.bias)
    held = counted(model.others, "more input")
    more = f"+ {trimmed(model.rest)} from {held}".replace("+ −", "− ") if model.others else ""
    lit, holder = 0.35 + 0.5 * model.levels, gate if model.by_threshold else total
    headings = pair(np.array([50, middles[0, 0], 212, 296, 378]), 16)
    marks: Part = [
        Paths(segments(inputs, total), colour, 0.6 + 4 * model.strengths, alpha=lit),
        arrows(frame, np.vstack([total, gate]), np.vstack([gate, output]) - [22, 0], MUTED),
        Paths(box[None], MUTED, 1.1, fill=PAPER),
        Paths(icon[None], INK, 1.8),
        Points(circles, PAPER, sizes),
        Points(circles, ACCENT, sizes, stroke=MUTED, width=1.1, tint=0.35 * fullness),
        Text(circles, trimmed(values), INK, 11, name="values"),
        Paths(segments(middles - [13, 0], middles + np.array([13, 0])), PAPER, 16),
        Text(middles, trimmed(model.weights), colour, 11.5, bold=1, name="weights"),
        Text(inputs, [shorten(n, 96, 11) for n in model.names], INK, 11, offset=(0, 25), halo=1),
        Text(output, shorten(model.name, 80, 11), INK, 11, offset=(0, 31)),
        Text(gate, shorten(model.layer.function.label, 78, 11), INK, 11, offset=(0, 31)),
        Text(holder, join(word, trimmed(value)), INK, 11, offset=(0, -40), halo=1),
        Text(total, more, MUTED, 11, align=0.15, offset=(0, -56)),
        Text(headings, ["inputs", "weights", "sum", "activation", "output"], INK, 11, bold=1),
    ]
    return Panel(frame, [marks, sign_keys()], "An artificial neuron")


def _cases(model: NeuronModel) -> Array:
    return np.array(list(product([0.0, 1.0], repeat=len(model.names))))


def truth_table(model: NeuronModel) -> Panel:
    cases = _cases(model)
    names = [*model.names, "sum", model.name]
    x = 14 + (np.arange(len(names)) + 0.5) * 396 / len(names)
    pitch = min(232 / len(cases), 40)
    y, size = 240 - (np.arange(len(cases)) + 0.5) * pitch, 12 if pitch > 16 else 11
    excess = model.excess(cases)
    answers = np.stack([model.total(cases), model.activate(excess, cases)], axis=1)
    cells = trimmed(np.concatenate([cases, answers], axis=1))
    bands = pair(14 + 396 * UNIT_SQUARE[:, 0], y[:, None] + pitch * (UNIT_SQUARE[:, 1] - 0.5))
    current = np.sum(model.inputs * 2.0 ** np.arange(len(model.names))[::-1])
    marks: Part = [
        Paths(bands, NONE, fill=POSITIVE, tint=0.16 * (excess > 0), name="firing"),
        Paths(np.array([[[14, 240], [410, 240]]]), FAINT),
        Paths(take(bands, current)[None], ACCENT, 1.8),
        Text(pair(x, 252), [shorten(n, 380 / len(x) / 1.13, 11) for n in names], size=11, bold=1),
        Text(pair(x, y[:, None]).reshape(-1, 2), cells.reshape(-1), size=size, name="table"),
    ]
    note = "Shaded where it fires" + ("; the other inputs are held" if model.others else "")
    return Panel(Frame.pixels(SIZE), marks, "Its truth table", note=note)


def line(model: NeuronModel) -> Panel:
    """Where the sum meets the threshold: among two inputs a line, and among three a plane."""
    count = len(model.names)
    if count == 3:
        return _plane(model)
    axes = np.sort(np.argsort(-default_value(model.strengths), kind="stable")[:2])
    ranges = around(model.ranges[axes].T, 0.3 * model.is_binary)
    frame = Frame(np.append(ranges, [-1, 1])[:4])
    flat = np.eye(count)[:, axes] @ np.eye(len(axes), 2)
    weights = (model.weights[None] @ flat).T
    bias = model.excess(model.inputs * ~flat.any(axis=1))
    ends, crosses = crossing(frame.window, weights, bias[None])
    along = (ends[0, 1] - ends[0, 0]) / frame.unit
    feet = ends[0, 0] + np.array([[0.12], [0.5], [0.88]]) * (ends[0, 1] - ends[0, 0])
    tips = feet + (along / length(along))[None] @ QUARTER_TURN * 16 * frame.unit
    parts: Part = [
        Paths(ends, INK, 2, alpha=crosses, name="line"),
        arrows(frame, feet, tips, INK, 6, alpha=crosses[0]),
        count <= 2 and _rows(model, flat),
        pointer.marker((model.inputs[None] @ flat)[0], frame),
    ]
    ticks = (np.arange(2), ["0", "1"]) if model.is_binary else None
    title = "Its line" if count > 1 else "Its cut point"
    names = model.names[axes[0]], model.names[axes[1]] if count > 1 else None
    held = "; the other inputs are as set" if count > 2 or model.others else ""
    note = f"It fires on the arrows' side{held}"
    return Panel(frame, parts, title, names, ticks=(ticks, ticks), note=note)


def _rows(model: NeuronModel, axes: Array) -> Part:
    """The data; or for a gate every case, filled if it fires."""
    context = model.context
    if model.is_binary:
        fill = np.where(model.excess(_cases(model)) > 0, POSITIVE, PAPER)
        size, states = 14 if len(axes) == 3 else 27, {"fires": POSITIVE, "stays quiet": PAPER}
        return [
            Points(_cases(model) @ axes, fill, size, stroke=POSITIVE, width=1.5, name="cases"),
            [Key.point(label, fill=colour, stroke=POSITIVE) for label, colour in states.items()],
        ]
    # The line holds only for X's other inputs, which the rows do not share.
    if model.others or not len(context.X):
        return []
    xy = context.network.values(context.X)[model.depth - 1][:, model.shown] @ axes
    if len(axes) == 1:
        xy[:, 1] = np.random.default_rng(0).uniform(-0.3, 0.3, len(xy))
    return [keyed_dots(context, xy), rows_note(context)]


def _plane(model: NeuronModel) -> Panel:
    solid = Solid(model.ranges, model.names, angles())
    outline, middle, way = section(model.ranges, model.weights, model.excess(np.zeros(3)))
    meets = np.max(np.abs(outline - outline[0])) > 0
    look = {"alpha": meets, "fill": POSITIVE, "tint": 0.2}
    parts: Part = [
        Paths(solid.project(outline)[None], INK, 1.4, name="plane", **look),
        solid.arrows(middle[None], (middle + 0.6 * way)[None], alpha=meets, width=1.5),
        [solid.show(i) if isinstance(i, Points) else i for i in items_of(_rows(model, np.eye(3)))],
        pointer.marker(solid.project(model.inputs[None])[0]),
    ]
    return solid.panel(parts, "Its plane", note="It fires on the arrow's side")


def activation(model: NeuronModel) -> Panel:
    excess = model.excess(model.inputs)
    reach = np.maximum(6, 1.15 * np.abs(excess))
    z = np.concatenate([np.linspace(-1, 0, 60) ** 3, np.linspace(1e-4, 1, 60) ** 3]) * reach
    own, label = model.activate(z, model.inputs), model.layer.function.label
    rivals = {"step": ((z > 0) * 1.0, 2), "sigmoid": (sigmoid(z), 5)}
    rivals.pop(label, None)
    low, high = np.minimum(np.min(own), 0), np.maximum(np.max(own), 1)
    pad = 0.08 * (high - low)
    frame = Frame((model.threshold - reach, model.threshold + reach, low - pad, high + pad))
    x, at = z + model.threshold, pair(model.total(model.inputs), model.output)
    faint = [line_chart(x, y, MUTED, 1.4, keys=[n], dash=d, name=n) for n, (y, d) in rivals.items()]
    curve = line_chart(x, own, INK, 2.2, keys=[label], name=label)
    parts = [faint, curve, rule(frame, x=at[0]), pointer.marker(at)]
    is_other = len(rivals) == 2
    title = "Its activation, against step and sigmoid" if is_other else "Step against sigmoid"
    return Panel(frame, parts, title, ("sum", "output"))
