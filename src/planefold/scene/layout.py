"""Placing a scene's words and panels on a fixed rectangle, for a still or a film."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, final

import numpy as np

from planefold.arrays import Numeric
from planefold.scene.formula import Evaluator, Formula
from planefold.scene.marks import Text
from planefold.scene.panel import MARGINS, Frame, Panel, Size, Viewport
from planefold.scene.scene import SWATCH, Scene
from planefold.scene.theme import INK, MUTED
from planefold.scene.words import BOLD, shorten, width, wrap

EDGE, GAP = 16, 12
SIDE_COLUMNS, WIDE_LINES = (330, 295, 230), (0, 560, 720, 900)
LEADING = 1.4
PARAGRAPH = "paragraph"
# Widths of text are estimates, so a paragraph's viewport is this much wider than its lines.
SLACK = 8

# A paragraph's texts, each of which starts a line.
Texts = tuple[str, ...]


class Placed(NamedTuple):
    """A viewport, enlarged by `zoom`, whose upper left corner is `x` to the right and `y` down."""

    viewport: Viewport
    x: float = 0
    y: float = 0
    zoom: float = 1


@final
@dataclass(frozen=True, eq=False)
class Layout:
    """Sheets overlap only where they cover the same rectangle, as a panel's do."""

    size: Size
    viewports: Sequence[Placed]


def lay_out(scene: Scene, shape: Size | None = None) -> Layout:
    """The arrangement that is largest in a rectangle of that shape, or the most compact."""
    panels, statuses = _trimmed(scene.panels), _statuses(scene)
    blocks = [Layout(p.frame.size, [Placed(viewport) for viewport in p.viewports]) for p in panels]
    count = len(blocks)
    if shape is None:
        across = count if count <= 3 else 2 if count == 4 else 3
        return _above(scene, statuses, _grid(blocks, across), 0)
    grids = [_grid(blocks, across) for across in range(1, min(count, 8) + 1)]

    def scale(layout: Layout) -> float:
        return min(shape[0] / layout.size[0], shape[1] / layout.size[1])

    options = []
    for grid in sorted(grids, key=scale, reverse=True)[:3]:
        # Wider lines of text are fewer, which leaves the panels more room.
        options += [_above(scene, statuses, grid, least) for least in WIDE_LINES]
        zooms = [_word_zoom(grid) * more for more in (1.35, 1)[count == 1 :]]
        options += [_beside(scene, statuses, grid, w, z) for z in zooms for w in SIDE_COLUMNS]
    if count > 2:  # The words can take the place of a panel, where a row has one to spare.
        zoom = 1.3 if count < 8 else 1.6
        cell = _column(scene, statuses, blocks[0].size[0] / zoom - 2 * GAP, zoom)
        if cell.size[1] <= blocks[0].size[1]:
            cells = [Layout(blocks[0].size, cell.viewports), *blocks]
            options += [_edged(_grid(cells, n), 1) for n in (2, 3, 4) if len(cells) % n == 0]
    # Of those that are about as large, the first is the easiest to read.
    largest = max(map(scale, options))
    return next(option for option in options if scale(option) > 0.98 * largest)


def _trimmed(panels: Sequence[Panel]) -> Sequence[Panel]:
    """A lone panel with no title gives up the room for one."""
    panel, frame = panels[0], panels[0].frame
    titled = any(not isinstance(text, str) or text for text in (panel.title, panel.note))
    if len(panels) > 1 or titled or frame.margins != MARGINS:
        return panels
    size = frame.size[0], frame.size[1] - MARGINS[3] + SLACK
    return [replace(panel, frame=replace(frame, size=size, margins=(*MARGINS[:3], SLACK)))]


def _statuses(scene: Scene) -> set[Texts]:
    """The longest things that the status says in a film, whose stills are laid out alike."""
    values, said = Evaluator(scene.settings), set()
    live = scene.film and isinstance(scene.status, Formula)
    for share in np.linspace(0, 1, 41 if live else 1):
        values.set(scene.film.at(share) if scene.film else {})
        said.add(tuple(np.atleast_1d(values(scene.status)).tolist()))
    return set(sorted(said, key=lambda texts: (width("".join(texts), 1), texts))[-4:])


def _above(scene: Scene, statuses: set[Texts], panels: Layout, least: float) -> Layout:
    zoom = _word_zoom(panels)
    room = max(panels.size[0], least * zoom)
    heading, footing = (_stack(part, 7, zoom) for part in _words(scene, statuses, room / zoom))
    centred = Layout((room, panels.size[1]), _moved(panels, (room - panels.size[0]) / 2, 0))
    return _edged(_stack([heading, centred, footing], 9 * zoom), zoom)


def _beside(scene: Scene, statuses: set[Texts], panels: Layout, room: float, zoom: float) -> Layout:
    words = _column(scene, statuses, room, zoom)
    left, height = (room + 2 * GAP) * zoom, max(words.size[1], panels.size[1])
    viewports = _moved(words, 0, (height - words.size[1]) / 2)
    viewports += _moved(panels, left, (height - panels.size[1]) / 2)
    return _edged(Layout((left + panels.size[0], height), viewports), zoom)


def _column(scene: Scene, statuses: set[Texts], room: float, zoom: float) -> Layout:
    heading, footing = _words(scene, statuses, room)
    return _stack([*heading, *footing], 14, zoom)


def _word_zoom(panels: Layout) -> float:
    """Many panels make each one small, and the words around them must not shrink as much."""
    return float(np.clip(np.hypot(*panels.size) / 1050, 1, 1.6))


def _words(scene: Scene, statuses: set[Texts], room: float) -> tuple[list[Layout], list[Layout]]:
    heading = [
        _paragraph(scene.title, room, 17, INK, bold=1),
        _paragraph(scene.caption, room, 11.5, MUTED),
        _legend(scene, room),
    ]
    footing = [
        _paragraph(scene.status, room, 12, INK, says=statuses),
        _paragraph(" ".join(scene.notes), room, 9.5, MUTED),
    ]
    return heading, footing


def _moved(layout: Layout, right: float, down: float, zoom: float = 1) -> list[Placed]:
    return [
        Placed(p.viewport, (p.x + right) * zoom, (p.y + down) * zoom, p.zoom * zoom)
        for p in layout.viewports
    ]


def _edged(layout: Layout, zoom: float) -> Layout:
    (w, h), edge = layout.size, EDGE * zoom
    return Layout((w + 2 * edge, h + 2 * edge), _moved(layout, edge, edge))


def _stack(blocks: Sequence[Layout], gap: float, zoom: float = 1) -> Layout:
    viewports, depth = [], 0.0
    for block in blocks:
        if block.size[1]:
            viewports += _moved(block, 0, depth, zoom)
            depth += block.size[1] + gap
    return Layout((max(b.size[0] for b in blocks) * zoom, max(0, depth - gap) * zoom), viewports)


def _grid(blocks: Sequence[Layout], across: int) -> Layout:
    """Rows as wide as `across` of the first block, so a wide one takes the place of several."""
    room = (across + 0.3) * (blocks[0].size[0] + GAP)
    viewports: list[Placed] = []
    x = y = wide = tall = 0.0
    for block in blocks:
        w, h = block.size
        if x and x + w > room:
            x, y = 0, tall + GAP
        viewports += _moved(block, x, y)
        x, wide, tall = x + w + GAP, max(wide, x + w), max(tall, y + h)
    return Layout((wide, tall), viewports)


def _paragraph(
    text: Numeric, room: float, size: float, colour: int, bold: int = 0, says: Iterable[Texts] = ()
) -> Layout:
    """Text that `flow` wraps. Text that can change gets room for all that it `says`."""
    count = max(len(_lines(texts, room, size * (1 + BOLD * bold))) for texts in says or [(text,)])
    height = max(count, isinstance(text, Formula)) * size * LEADING
    mark = Text(np.zeros((1, 2)), text, colour, size, align=0, bold=bold, name=PARAGRAPH)
    viewport = Viewport(Frame.pixels((room + SLACK, height or 1)), [mark])
    return Layout((room, height), [Placed(viewport)])


def flow(mark: Text, frame: Frame) -> Text:
    """A bound paragraph as lines, in smaller type if that is the only way to fit the frame."""
    texts, (room, height) = tuple(np.atleast_1d(mark.text).tolist()), frame.size
    for size in float(mark.size) * 0.95 ** np.arange(40):
        lines = _lines(texts, room - SLACK, float(size * (1 + BOLD * mark.bold)))
        if len(lines) * size * LEADING < height + 1e-6:
            break
    xy = [0, height] - (np.arange(len(lines))[:, None] + 0.5) * [0, size * LEADING]
    return replace(mark, xy=xy, text=np.array(lines, str), size=size)


@lru_cache(256)
def _lines(texts: Texts, room: float, size: float) -> list[str]:
    return [line for text in texts for line in wrap(text, room + 1e-6, size)]


def _legend(scene: Scene, room: float) -> Layout:
    """Keys on one line if they fit, and otherwise in columns unless that takes far more lines."""
    labels = [shorten(key.label, min(room - 24, 300), 11) for key in scene.legend]
    lengths = [SWATCH[0] + width(label, 11) + 2 + GAP for label in labels]
    places = _wrapped(lengths, room + GAP)
    if places and (lines := places[-1][1]):
        column = max(n for n in lengths if n <= 1.45 * np.median(lengths))
        tabbed = _wrapped([np.ceil(n / column) * column for n in lengths], room + GAP)
        places = tabbed if tabbed[-1][1] <= 1.34 * lines else places
    viewports, pitch = [], SWATCH[1] + 2
    for key, label, length, (x, line) in zip(scene.legend, labels, lengths, places, strict=True):
        text = Text(np.array([[2, SWATCH[1] / 2]]), label, INK, 11, align=0)
        words = Viewport(Frame.pixels((length - SWATCH[0], SWATCH[1])), [text])
        viewports += [
            Placed(key.viewport, x, line * pitch),
            Placed(words, x + SWATCH[0], line * pitch),
        ]
    return Layout((room, places[-1][1] * pitch + SWATCH[1] if places else 0), viewports)


def _wrapped(lengths: Sequence[float], room: float) -> list[tuple[float, int]]:
    """Where each length starts, and on which line."""
    places, x, line = [], 0.0, 0
    for length in lengths:
        if x and x + length > room:
            x, line = 0, line + 1
        places.append((x, line))
        x += length
    return places
