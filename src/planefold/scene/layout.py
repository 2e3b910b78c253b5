"""Placing a scene's words and panels on a fixed rectangle, for a still or a film."""

from collections.abc import Sequence

import numpy as np

from planefold.scene import blocks
from planefold.scene.blocks import GAP, SLACK, Block, Texts, is_blank, paragraph, stack
from planefold.scene.formula import Evaluator, Formula
from planefold.scene.panel import LABEL_SIZE, MARGINS, TICK_SIZE, Frame, Panel, Size, Viewport
from planefold.scene.scene import Key, Scene
from planefold.scene.theme import MUTED
from planefold.scene.words import width

EDGE = 11
# The widths tried for words that stand beside the panels, and the least for words above them.
SIDE_COLUMNS, WIDE_LINES = (330, 295, 230), (0, 560, 720, 900)
MOST_ACROSS = 8
# In full frame, in pixels.
SHORTER_SIDE, SUBTITLE_SIZE = 450, 24


def lay_out(scene: Scene, shape: Size | None = None, text_scale: float = 1) -> Block:
    """The arrangement that is largest in a rectangle of that shape, or the most compact."""
    statuses = _statuses(scene)
    if scene.full_frame:
        return _full_frame(scene, statuses, shape=shape, text_scale=text_scale)
    panels = _panels(scene.panels, text_scale)
    count = len(panels)
    if shape is None:
        return _above(scene, statuses, _grid(panels, usual_columns(count)))

    def scale(layout: Block) -> float:
        return min(shape[0] / layout.size[0], shape[1] / layout.size[1])

    options = []
    for grid in sorted(_grids(panels), key=scale, reverse=True)[:3]:
        # Wider lines of text are fewer, which leaves the panels more room.
        options += [_above(scene, statuses, grid, least=least) for least in WIDE_LINES]
        for more in (1,) if count == 1 else (1.35, 1):
            zoom = _word_zoom(grid) * more
            options += [_beside(scene, statuses, grid, room=w, zoom=zoom) for w in SIDE_COLUMNS]
    if count > 2:  # The words can take the place of a panel, where a row has one to spare.
        zoom = 1.3 if count < 8 else 1.6
        cell = _column(scene, statuses, room=panels[0].size[0] / zoom - 2 * GAP, zoom=zoom)
        if cell.size[1] <= panels[0].size[1]:
            cells = [Block(panels[0].size, cell.viewports), *panels]
            options += [_grid(cells, n).edged(EDGE) for n in (2, 3, 4) if len(cells) % n == 0]
    # Of those that are about as large, the first is the easiest to read.
    largest = max(map(scale, options))
    return next(option for option in options if scale(option) > 0.98 * largest)


def usual_columns(panels: int) -> int:
    """How many of so many panels stand in a row, where no shape is given."""
    return 2 if panels == 4 else min(panels, 3)


def shown_keys(scene: Scene) -> list[Key]:
    values = Evaluator(scene.settings)
    return [key for key in scene.legend if values(key.when)]


def words(
    scene: Scene, room: float, statuses: set[Texts] | None = None, *, title_size: float = 17
) -> tuple[list[Block], list[Block]]:
    """What goes above the panels, and what goes below."""
    above = [
        paragraph(scene.title, room, size=title_size, bold=1),
        paragraph(scene.caption, room, size=LABEL_SIZE, colour=MUTED),
        blocks.legend(shown_keys(scene), room),
    ]
    below = [
        paragraph(scene.status, room, size=LABEL_SIZE, says=statuses or ()),
        paragraph(" ".join(scene.notes), room, size=TICK_SIZE, colour=MUTED),
    ]
    return above, below


def _panels(panels: Sequence[Panel], text_scale: float) -> list[Block]:
    """Larger text is made by smaller plots. A lone panel needs no room for a blank title."""
    untitled = len(panels) == 1 and is_blank(panels[0].title) and is_blank(panels[0].note)
    if text_scale == 1 and not (untitled and panels[0].frame.margins == MARGINS):
        return [Block(p.frame.size, p.viewports) for p in panels]
    plots = [blocks.plot(panel, 1 / text_scale, 1 / text_scale) for panel in panels]
    return blocks.headed(panels, plots)


def _full_frame(
    scene: Scene, statuses: set[Texts], *, shape: Size | None, text_scale: float
) -> Block:
    """A lone panel that has the full frame's shape widens to `shape`, with its note in a corner.

    Other panels stand under their keys. Either way the status is a subtitle.
    """
    panel, shape = scene.panels[0], shape or (scene.full_frame or 1, 1)
    w, h = np.array(shape) * SHORTER_SIDE / min(shape)
    room, size = w - 2 * EDGE - SLACK, SUBTITLE_SIZE * text_scale
    subtitle = paragraph(scene.status, room, size=size, says=statuses, align=0.5, halo=1)
    if len(scene.panels) > 1 or not np.isclose(np.divide(*panel.frame.size), scene.full_frame or 0):
        tall = h - subtitle.size[1] - 3 * EDGE
        picture = _fitted_grid(scene, (w - 2 * EDGE, tall), text_scale)
        below = subtitle.moved(EDGE, h - EDGE - subtitle.size[1])
        return Block((w, h), picture.moved(EDGE, EDGE) + below * bool(subtitle.size[1]))
    note = paragraph(panel.note, room, size=LABEL_SIZE * text_scale, halo=1)
    viewports = [Viewport(panel.frame.filling((w, h)), panel.marks)]
    for block, bottom in ((note, h - EDGE - note.size[1]), (subtitle, EDGE)):
        # Each covers the whole rectangle, so that a film paints it again over the picture.
        inner = block.viewports[0]
        margins = (EDGE, bottom, EDGE, h - bottom - inner.frame.size[1])
        viewports.append(inner._replace(frame=Frame(inner.frame.window, (w, h), margins)))
    return Block((w, h), viewports)


def _fitted_grid(scene: Scene, size: Size, text_scale: float) -> Block:
    """The keys over the panels, as large as fits in the middle of that size."""
    panels, keys = _panels(scene.panels, text_scale), shown_keys(scene)
    options = [stack([blocks.legend(keys, grid.size[0]), grid], GAP) for grid in _grids(panels)]
    zooms = [min(np.divide(size, option.size)) for option in options]
    zoom, best = max(zooms), options[int(np.argmax(zooms))]
    right, down = (np.array(size) / zoom - best.size) / 2
    return Block(size, best.moved(right, down, zoom))


def _statuses(scene: Scene) -> set[Texts]:
    """The longest things that the status says in a film, whose stills are laid out alike."""
    values, said = Evaluator(scene.settings), set()
    live = scene.film and isinstance(scene.status, Formula)
    for share in np.linspace(0, 1, 41 if live else 1):
        values.set(scene.film.at(share) if scene.film else {})
        said.add(tuple(np.atleast_1d(values(scene.status)).tolist()))
    return set(sorted(said, key=lambda texts: (width("".join(texts), 1), texts))[-4:])


def _above(scene: Scene, statuses: set[Texts], panels: Block, *, least: float = 0) -> Block:
    zoom = _word_zoom(panels)
    room = max(panels.size[0], least * zoom)
    above, below = (stack(part, 7, zoom) for part in words(scene, room / zoom, statuses))
    return stack([above, panels.centred(room), below], 9 * zoom).edged(EDGE * zoom)


def _beside(
    scene: Scene, statuses: set[Texts], panels: Block, *, room: float, zoom: float
) -> Block:
    column = _column(scene, statuses, room=room, zoom=zoom)
    left, height = (room + 2 * GAP) * zoom, max(column.size[1], panels.size[1])
    viewports = column.moved(0, (height - column.size[1]) / 2)
    viewports += panels.moved(left, (height - panels.size[1]) / 2)
    return Block((left + panels.size[0], height), viewports).edged(EDGE * zoom)


def _column(scene: Scene, statuses: set[Texts], *, room: float, zoom: float) -> Block:
    above, below = words(scene, room, statuses)
    return stack([*above, *below], 14, zoom)


def _word_zoom(panels: Block) -> float:
    """Many panels make each one small, and the words around them must not shrink as much."""
    return float(np.clip(np.hypot(*panels.size) / 1050, 1, 1.6))


def _grids(panels: Sequence[Block]) -> list[Block]:
    """The panels in rows of each width, up to the one that holds them all."""
    grids = [_grid(panels, across) for across in range(1, MOST_ACROSS + 1)]
    return list({grid.size: grid for grid in grids}.values())


def _grid(panels: Sequence[Block], across: int) -> Block:
    """Rows as wide as `across` of the first panel, so a wide one takes the place of several."""
    return blocks.rows(panels, (across + 0.3) * (panels[0].size[0] + GAP))
