"""The rectangles that a still or film is laid out from: panels, paragraphs and the legend."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import final

import numpy as np

from planefold.arrays import Numeric
from planefold.scene.formula import Formula, default_value
from planefold.scene.marks import Text, Thumbnails
from planefold.scene.panel import TICK_SIZE, TITLE_SIZE, Frame, Panel, Size, Viewport
from planefold.scene.scene import SWATCH, Key
from planefold.scene.theme import MUTED
from planefold.scene.words import BOLD, shorten, width, wrap

GAP, LEADING = 12, 1.4
# Widths of text are estimates, so a paragraph's viewport is this much wider than its lines.
SLACK = 8
# The top of a panel that its title takes, and that its title and note take.
TITLE_ROOM, NOTE_ROOM = 18, 34

# A legend's columns are as wide as its longest key that is within so many times the median, and
# may make it so many times deeper.
USUAL_KEY, DEEPER = 1.45, 1.34

# A paragraph's texts, each of which starts a line.
Texts = tuple[str, ...]


@final
@dataclass(frozen=True, eq=False)
class Block:
    """Viewports overlap only where they cover the same rectangle, as a panel's do."""

    size: Size
    viewports: Sequence[Viewport]

    def moved(self, right: float, down: float, zoom: float = 1) -> list[Viewport]:
        return [
            p._replace(x=(p.x + right) * zoom, y=(p.y + down) * zoom, zoom=p.zoom * zoom)
            for p in self.viewports
        ]

    def edged(self, edge: float) -> "Block":
        return Block((self.size[0] + 2 * edge, self.size[1] + 2 * edge), self.moved(edge, edge))

    def centred(self, room: float) -> "Block":
        return Block((room, self.size[1]), self.moved((room - self.size[0]) / 2, 0))


def stack(blocks: Sequence[Block], gap: float, zoom: float = 1) -> Block:
    viewports, depth = [], 0.0
    for block in blocks:
        if block.size[1]:
            viewports += block.moved(0, depth, zoom)
            depth += block.size[1] + gap
    return Block((max(b.size[0] for b in blocks) * zoom, max(0, depth - gap) * zoom), viewports)


def rows(blocks: Sequence[Block], room: float, gap: float = GAP) -> Block:
    """Blocks from left to right, in rows `gap` apart and no wider than `room`."""
    viewports: list[Viewport] = []
    x = y = wide = tall = 0.0
    for block in blocks:
        w, h = block.size
        if x and x + w > room:
            x, y = 0, tall + gap
        viewports += block.moved(x, y)
        x, wide, tall = x + w + GAP, max(wide, x + w), max(tall, y + h)
    return Block((wide, tall), viewports)


def is_blank(text: Numeric) -> bool:
    return not isinstance(text, Formula) and not str(text)


def plot(panel: Panel, stretch: float, zoom: float) -> Block:
    """A panel without its heading, with its box `stretch` times as large and its marks `zoom`.

    The axes' text keeps its size.
    """
    frame, (left, bottom, right, top) = panel.frame, panel.frame.margins
    wide, tall = np.diff(frame.box)[::2]
    heading = NOTE_ROOM if not is_blank(panel.note) else 0 if is_blank(panel.title) else TITLE_ROOM
    # A diagram has no margins, and keeps the room for its heading inside its window.
    cropped = max(0, heading - top)
    window = frame.window - np.array([0, 0, 0, cropped]) * frame.unit[1]
    margins = np.array([left, bottom, right, min(top, SLACK)])
    size = np.array([wide, tall - cropped]) * stretch + margins[:2] + margins[2:]
    marks = [
        replace(mark, size=mark.size * stretch / zoom) if isinstance(mark, Thumbnails) else mark
        for mark in panel.marks
    ]
    bare = replace(panel, frame=Frame(window, tuple(size), tuple(margins)), title="", note="")
    inner = Frame(window, tuple(size / zoom), tuple(margins / zoom))
    return Block(bare.frame.size, [bare.viewports[0], Viewport(inner, marks, zoom=zoom)])


def headed(
    panels: Sequence[Panel], plots: Sequence[Block], *, level: bool = True, size: float = TITLE_SIZE
) -> list[Block]:
    """Each plot under its panel's title and note, which take as many lines as they need.

    With `level`, all get the room of the tallest, so that plots in a row line up.
    """
    headings = []
    for panel, block in zip(panels, plots, strict=True):
        room = block.size[0] - SLACK
        title = paragraph(panel.title, room, size=size, bold=1)
        headings.append(
            stack([title, paragraph(panel.note, room, size=TICK_SIZE, colour=MUTED)], 0)
        )
    if level:
        tallest = max(heading.size[1] for heading in headings)
        headings = [replace(heading, size=(heading.size[0], tallest)) for heading in headings]
    return [stack(pair, 0) for pair in zip(headings, plots, strict=True)]


def paragraph(
    text: Numeric, room: float, *, size: float, says: Iterable[Texts] = (), **style: Numeric
) -> Block:
    """Text that `flow` wraps. Text that can change gets room for all that it `says`."""
    ems = size * (1 + BOLD * style.get("bold", 0))
    present = tuple(np.atleast_1d(default_value(text)).tolist())
    count = max(len(_lines(texts, room, ems)) for texts in says or [present])
    height = max(count, isinstance(text, Formula)) * size * LEADING
    mark = replace(Text(np.zeros((1, 2)), text, size=size, align=0), **style)
    frame = Frame.pixels((room + SLACK, height or 1))
    return Block((room, height), [Viewport(frame, [mark], wraps=True)])


def flow(mark: Text, frame: Frame) -> Text:
    """A bound paragraph as lines, in smaller type if that is the only way to fit the frame."""
    texts, (room, height) = tuple(np.atleast_1d(mark.text).tolist()), np.diff(frame.box)[::2]
    for size in float(mark.size) * 0.95 ** np.arange(40):
        lines = _lines(texts, room - SLACK, float(size * (1 + BOLD * mark.bold)))
        if len(lines) * size * LEADING < height + 1e-6:
            break
    xy = [mark.align * room, height] - (np.arange(len(lines))[:, None] + 0.5) * [0, size * LEADING]
    return replace(mark, xy=xy, text=np.array(lines, str), size=size)


@lru_cache(256)
def _lines(texts: Texts, room: float, size: float) -> list[str]:
    return [line for text in texts for line in wrap(text, room + 1e-6, size)]


def legend(keys: Sequence[Key], room: float) -> Block:
    """Keys on one line if they fit, and otherwise in columns unless that takes far more lines."""
    entries, (_, line) = [_entry(key, room) for key in keys], SWATCH
    block = rows(entries, room, 2)
    if block.size[1] > line:
        lengths = np.array([entry.size[0] + GAP for entry in entries])
        column = lengths[lengths <= USUAL_KEY * np.median(lengths)].max()
        cells = zip(np.ceil(lengths / column) * column - GAP, entries, strict=True)
        tabbed = rows([Block((wide, line), entry.viewports) for wide, entry in cells], room, 2)
        block = tabbed if tabbed.size[1] - line <= DEEPER * (block.size[1] - line) else block
    return Block((room, block.size[1]), block.viewports)


def _entry(key: Key, room: float) -> Block:
    """A key's sample, and its label beside it."""
    label, (wide, tall) = shorten(key.label, min(room - 24, 300), TICK_SIZE), SWATCH
    length = width(label, TICK_SIZE) + 2
    text = Text(np.array([[2, tall / 2]]), label, size=TICK_SIZE, align=0)
    words = Viewport(Frame.pixels((length + GAP / 2, tall)), [text], x=wide)
    return Block((wide + length, tall), [key.viewport, words])
