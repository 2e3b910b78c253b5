"""Placing a scene's words and panels on a fixed rectangle, for a still or a film."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import final

import numpy as np

from planefold.arrays import Numeric
from planefold.scene.formula import now
from planefold.scene.marks import Text
from planefold.scene.panel import Frame, Panel, Sheet, Size
from planefold.scene.scene import SWATCH, Scene
from planefold.scene.theme import INK, MUTED
from planefold.scene.words import BOLD, shorten, width, wrap

EDGE, GAP = 16, 12
SIDE_COLUMN = 330
LEADING = 1.4
PARAGRAPH = "paragraph"

# A sheet, and how far its upper left corner is from the layout's: to the right, and down.
Placed = tuple[Sheet, float, float]


@final
@dataclass(frozen=True, eq=False)
class Layout:
    size: Size
    sheets: Sequence[Placed]


def lay_out(scene: Scene, shape: Size | None = None) -> Layout:
    """The arrangement that is largest in a rectangle of that shape, or the most compact."""
    counts = range(1, len(scene.panels) + 1)
    if shape is None:
        across = len(counts) if len(counts) <= 3 else 2 if len(counts) == 4 else 3
        return _arrange(scene, across, beside=False, least=0)
    options = [_arrange(scene, n, side, 0) for n, side in product(counts[:6], (False, True))]
    # Wider lines of text are fewer, which leaves the panels more room.
    options += [_arrange(scene, n, False, wide) for n, wide in product(counts[:3], (560, 900))]
    return max(options, key=lambda o: min(shape[0] / o.size[0], shape[1] / o.size[1]))


def _arrange(scene: Scene, across: int, beside: bool, least: float) -> Layout:
    panels = _grid(scene.panels, across)
    room = SIDE_COLUMN if beside else max(panels.size[0], least)
    heading = [
        _paragraph(scene.title, room, 17, INK, bold=1),
        _paragraph(scene.caption, room, 11.5, MUTED),
        _legend(scene, room),
    ]
    footing = [
        _paragraph(scene.status, room, 12, INK, spare=0.5 if scene.film else 0),
        _paragraph(" ".join(scene.notes), room, 9.5, MUTED),
    ]
    if beside:
        words = _stack([*heading, *footing], 14)
        height = max(words.size[1], panels.size[1])
        sheets = _moved(words, 0, (height - words.size[1]) / 2)
        sheets += _moved(panels, room + 2 * GAP, (height - panels.size[1]) / 2)
        whole = Layout((room + 2 * GAP + panels.size[0], height), sheets)
    else:
        centred = Layout((room, panels.size[1]), _moved(panels, (room - panels.size[0]) / 2, 0))
        whole = _stack([*heading, centred, *footing], 7)
    return Layout((whole.size[0] + 2 * EDGE, whole.size[1] + 2 * EDGE), _moved(whole, EDGE, EDGE))


def _moved(layout: Layout, right: float, down: float) -> list[Placed]:
    return [(sheet, x + right, y + down) for sheet, x, y in layout.sheets]


def _stack(blocks: Sequence[Layout], gap: float) -> Layout:
    sheets, depth = [], 0.0
    for block in blocks:
        if block.size[1]:
            sheets += _moved(block, 0, depth)
            depth += block.size[1] + gap
    return Layout((max(block.size[0] for block in blocks), max(0, depth - gap)), sheets)


def _grid(panels: Sequence[Panel], across: int) -> Layout:
    """Rows as wide as `across` of the first panel, so a wide one takes the place of several."""
    room = across * (panels[0].frame.size[0] + GAP) * 1.1
    sheets: list[Placed] = []
    x = y = wide = tall = 0.0
    for panel in panels:
        w, h = panel.frame.size
        if x and x + w > room:
            x, y = 0, tall + GAP
        sheets += [(sheet, x, y) for sheet in panel.sheets]
        x, wide, tall = x + w + GAP, max(wide, x + w), max(tall, y + h)
    return Layout((wide, tall), sheets)


def _paragraph(
    text: Numeric, room: float, size: float, colour: int, bold: int = 0, spare: float = 0
) -> Layout:
    """Text that the painter wraps, as a film's may change; `spare` keeps room for it to grow."""
    texts = np.atleast_1d(now(text)).tolist()
    count = sum(len(wrap(t, room / (1 + spare), size * (1 + BOLD * bold))) for t in texts)
    height = count * size * LEADING
    xy = np.array([[0, height - size * LEADING / 2]])
    mark = Text(xy, text, colour, size, align=0, bold=bold, name=PARAGRAPH)
    return Layout((room, height), [(Sheet(Frame.pixels((room + 8, height or 1)), [mark]), 0, 0)])


def flow(mark: Text, frame: Frame) -> Text:
    """A bound paragraph as lines."""
    size = float(mark.size * (1 + BOLD * mark.bold))
    texts = np.atleast_1d(mark.text).tolist()
    lines = [line for text in texts for line in wrap(text, frame.size[0] - 8, size)]
    xy = mark.xy - np.arange(len(lines))[:, None] * [0, mark.size * LEADING]
    return replace(mark, xy=xy, text=np.array(lines, str))


def _legend(scene: Scene, room: float) -> Layout:
    sheets: list[Placed] = []
    x = y = 0.0
    for key in scene.legend:
        label = shorten(key.label, min(room - 24, 300), 11)
        length = width(label, 11) + 2
        if x and x + SWATCH[0] + length > room:
            x, y = 0, y + SWATCH[1] + 2
        text = Text(np.array([[2, SWATCH[1] / 2]]), label, INK, 11, align=0)
        words = Sheet(Frame.pixels((length + 12, SWATCH[1])), [text])
        sheets += [(key.sheet, x, y), (words, x + SWATCH[0], y)]
        x += SWATCH[0] + length + 11
    return Layout((room, y + SWATCH[1] if sheets else 0), sheets)
