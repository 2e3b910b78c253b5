"""The confusion matrix: as a panel in which the reader selects a cell, and as a table by class."""

from collections.abc import Sequence

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.scene import Drag, Frame, Key, Panel, Part, Paths, Text, number
from planefold.scene.formula import Formula, control, default_value, take
from planefold.scene.panel import SQUARE
from planefold.scene.shapes import UNIT_SQUARE, pair
from planefold.scene.table import Table, TableColumn
from planefold.scene.theme import ACCENT, FAINT, GRID, INK, NEGATIVE, NONE, POSITIVE
from planefold.scene.words import shorten, width
from planefold.views.context import ViewContext
from planefold.views.state import ANSWER, LABEL

# With more classes, names would touch, so only those selected are written.
NAMED_CLASSES = 24
# In pixels: the panel at its widest, its heading, a class's name, an axis's label, and the type.
WIDEST, TOP, NAME_ROOM, EDGE, SIZE = 440, 40, 96, 28, 11
# The least side, in pixels, of a cell that holds its count.
ROOMY = 12
HEIGHT = SQUARE[1] - TOP
# The selected classes' positions, or −1.
TRUTH, GIVEN = LABEL - 1, ANSWER - 1


def matrix(context: ViewContext, counts: Numeric) -> Panel:
    """`counts`, (true class, predicted class), may be a formula."""
    size, named = len(counts), len(counts) <= NAMED_CLASSES
    names = [shorten(str(name), NAME_ROOM if named else 190, SIZE) for name in context.classes]
    room = max(width(name, SIZE) for name in names) + 8 if named else 0
    lying = room <= min(WIDEST - EDGE - room, HEIGHT - 2 * EDGE) / size
    left, below = EDGE + room, EDGE + (0 if not named else 20 if lying else room)
    side = min(WIDEST - left - 2, HEIGHT - below)
    pitch, top = side / size, HEIGHT - 2
    low = np.array([left, top - side])
    steps, ends = np.arange(0, size + 1, 1 if named else size)[:, None] * pitch, [0, side]
    rules = low + np.concatenate([pair(steps, np.array(ends)), pair(np.array(ends), steps)])
    # The selection is a cell, or a whole line or column where one of its classes is any.
    is_one = np.stack([GIVEN, TRUTH]) >= 0
    corner = low + is_one * np.stack([GIVEN, size - 1 - TRUTH]) * pitch
    extent = np.where(is_one, pitch, side)
    outline = corner + UNIT_SQUARE * (extent + 2) - 1
    pointer = control("cell pointer", [-1, -1])
    answer, up = np.clip(np.floor((pointer - low) / pitch), 0, size - 1)
    # An arrow key's step is shorter than a cell, so steps add up from the pointer.
    middle = corner + extent / 2
    handle = np.where(np.max(np.abs(pointer - middle) - extent / 2) <= 0, pointer, middle)
    label = shorten(context.data.label, side - 70, 12)
    parts: Part = [
        _cells(counts, low, pitch),
        Paths(rules, GRID if named else FAINT),
        Text(np.array([[8, top - side / 2]]), f"true {label}", angle=90),
        Text(np.array([[left + side / 2, top - side - below + 10]]), f"predicted {label}"),
        _axis_names(names, low, pitch, lying=lying)
        if named
        else _cross(names, low, corner + pitch / 2, side),
        Paths(outline[None], ACCENT, 2, alpha=np.max(is_one), name="selection"),
        Drag(pointer, handle, then=context.state.selecting_classes(size - 1 - up, answer)),
    ]
    wide = max(left + side + 4, 300)
    frame = Frame((0, wide, 0, HEIGHT), (wide, SQUARE[1]), (0, 0, 0, TOP))
    return Panel(frame, parts, "Confusion matrix", note="Shaded by share of the true class")


def _cells(counts: Numeric, low: Array, pitch: float) -> Part:
    """Shaded by their share of the true class. Mistakes have a scale of their own."""
    size, is_roomy, live = len(counts), pitch > ROOMY, isinstance(counts, Formula)
    truth, answer = np.nonzero(np.ones((size, size)) if live else counts)
    found, right = take(counts.reshape(-1), truth * size + answer), truth == answer
    share = found / np.maximum(default_value(counts).sum(axis=1), 1)[truth]
    worst = 1 if live else max(share[~right].max(initial=0), 0.1)
    strength = np.where(right, 0.45 * share, (0.6 if is_roomy else 1) * np.sqrt(share / worst))
    tint = np.where(found > 0, np.maximum(strength, 0.06 if is_roomy else 0.3), 0)
    xy, fill = low + pair(answer, size - 1 - truth) * pitch, np.where(right, POSITIVE, NEGATIVE)
    fits = (found < 10 ** min((pitch - 1) // width("0", SIZE), 12)) * 1.0
    text_size = float(np.clip(pitch / 5, SIZE, 18))
    return [
        Paths(xy[:, None] + UNIT_SQUARE * pitch, NONE, fill=fill, tint=tint, name="cells"),
        Key.area("right", POSITIVE, 0.45),
        Key.area("wrong", NEGATIVE, 0.6),
        is_roomy
        and Text(xy + pitch / 2, number(found, 0), size=text_size, alpha=fits, name="counts"),
    ]


def by_class(context: ViewContext, counts: Array) -> Table:
    """Each class's share of right answers and its commonest mistake, the worst class first."""
    classes, names = np.arange(len(counts)), list(map(str, context.classes))
    wrong, sizes = np.where(np.eye(len(counts)), 0, counts), counts.sum(axis=1)
    right = np.diag(counts) / np.where(sizes, sizes, np.nan)
    instead = zip(wrong.argmax(axis=1), wrong.max(axis=1), strict=True)
    taken = [f"{names[c]} ({count:,.0f})" if count else "" for c, count in instead]
    columns = [
        TableColumn(context.data.label, classes, labels=names, are_classes=True),
        TableColumn("rows", sizes),
        TableColumn("right", right, percent=True),
        TableColumn("most often taken for", taken),
    ]
    return Table(
        "Each class, the hardest first",
        columns,
        rank=np.nan_to_num(right, nan=2),
        control=LABEL,
        keys=classes + 1,
        then=context.state.selecting_classes(TRUTH),
        lines=11,
    )


def _axis_names(names: Sequence[str], low: Array, pitch: float, *, lying: bool) -> Part:
    """Each class's name by its line and under its column, where it is `lying` or upright."""
    classes = np.arange(len(names))
    middles = (classes + 0.5) * pitch
    lines, columns = pair(-6, middles[::-1]), pair(middles, -11 if lying else -6)
    level: dict[str, Numeric] = {"align": 1}
    turn: dict[str, Numeric] = {} if lying else {"angle": 90, "align": 1}
    return [
        Text(low + xy, names, np.where(np.equal(classes, chosen), ACCENT, INK), SIZE, **style)
        for xy, chosen, style in ((lines, TRUTH, level), (columns, GIVEN, turn))
    ]


def _cross(names: Sequence[str], low: Array, at: Numeric, side: float) -> Part:
    """Lines through the selected cell, at `at`, with its classes' names on the far side."""
    (x, y), ends, is_one = at, np.array([0, side]), np.stack([TRUTH, GIVEN]) >= 0
    far = (at - low < side / 2) * 1.0
    edge, near = low + 4 + far * (side - 8), np.where(far > 0, 9, -9)
    xy = np.stack([pair(edge[0], y + near[1]), pair(x + near[0], edge[1])])
    texts = take(names, np.stack([TRUTH, GIVEN]))
    style: dict[str, Numeric] = {"halo": 1, "bold": 1, "alpha": is_one}
    return [
        Paths(np.stack([pair(low[0] + ends, y), pair(x, low[1] + ends)]), ACCENT, alpha=is_one / 3),
        Text(xy, texts, ACCENT, SIZE, align=far, angle=np.array([0, 90]), **style),
    ]
