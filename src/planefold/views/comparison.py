"""The figures that set two runs side by side."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from planefold.analysis.comparison import Pair
from planefold.arrays import Array, Numeric
from planefold.geometry.statistics import evenly
from planefold.run.space import Space, of_rows
from planefold.scene import Film, Frame, Key, Panel, Paths, Scene, Slider, Text, control, take
from planefold.scene.controls import eased
from planefold.scene.panel import TICK_SIZE
from planefold.scene.shapes import UNIT_SQUARE, pair
from planefold.scene.table import TableColumn
from planefold.scene.theme import FAINT, INK, MUTED, PAPER, signed
from planefold.scene.words import shorten, width
from planefold.views.context import ViewContext
from planefold.views.parts.layers import wording
from planefold.views.parts.layers.colours import Colouring, own_colourings, with_asked
from planefold.views.parts.layers.names import class_spots
from planefold.views.parts.layers.picture import fitted
from planefold.views.parts.layers.row_map import MAP, Places, row_map
from planefold.views.parts.layers.score_chart import NAMED_LAYERS, probe_chart, short_names
from planefold.views.parts.motion.stage_clock import HOLD
from planefold.views.parts.rows.row_table import answer_column, listing
from planefold.views.wording import sample_note

MATRIX, CHART = (430, 430), (290, 430)
SECONDS = 2.5
# A cell shows its number if it has this size in pixels, in the paper's colour if it is this dark.
LEGIBLE, DARK = (28, TICK_SIZE + 2), 0.55


def glide(both: Pair, context: ViewContext, color: object) -> Scene:
    """One map in which the rows shown glide from one model's leading layer to the other's."""
    shared = np.searchsorted(both.rows, context.shown)
    spaces = of_rows(both.leading, np.isin(both.leading[0].rows, shared))
    stops = np.array([fitted(space, np.searchsorted(space.rows, shared)) for space in spaces])
    model = control("model", 0)
    side, share = np.floor(model + 0.5), eased(model, HOLD)
    decisions = take(np.array(both.answers)[:, shared], side) if both.answers else None
    own = own_colourings(context, decisions)
    if both.answers and context.classes:
        changed, keys = both.differs[shared], [*own[0].keys, Key.point("the same", fill=FAINT)]
        fill = np.where(changed, own[0].fill, FAINT)
        own.append(Colouring("changed answer", fill, own[0].shape, keys, names_classes=True))
    places = Places(
        stops[0] + share * (stops[1] - stops[0]),
        take(stops, side),
        take([class_spots(context, xy) for xy in stops], side),
        take([wording.note(space) for space in spaces], side),
    )
    named = zip("AB", map(wording.spoken, spaces), strict=True)
    titles = [shorten(f"Model {name}, at {layer}", MAP[0] - 20, 15) for name, layer in named]
    text = take(["A", "B"], side)
    return Scene(
        "The same rows, in each model",
        "Each point is a row. Near rows are alike to that model; far gaps mean little.",
        [row_map(context, places, take(titles, side), *with_asked(context, own, color))],
        widgets=[Slider(model, "Model", 0, 1, 0.02, text=text, seconds=SECONDS, notch=1)],
        notes=[*wording.methods(spaces), *sample_note(len(shared), len(both.rows))],
        film=Film({model: np.arange(2)}, SECONDS),
    )


def changed_rows(both: Pair, context: ViewContext) -> Scene:
    """A table of the rows held whose answer differs, the largest difference in a value first."""
    assert both.answers
    context = context.whole
    shared, state = np.searchsorted(both.rows, context.shown), context.state
    first, second = (answers[shared] for answers in both.answers)
    columns = [answer_column(context, "A says", first)]
    if (second < 0).any() and context.classes:  # The second has classes that the first lacks.
        theirs = both.b.decisions[both.others[shared]]
        columns.append(TableColumn("B says", theirs, labels=list(map(str, both.b.classes))))
    elif context.classes:
        columns.append(answer_column(context, "B says", second))
    else:
        columns += [TableColumn("B says", second), TableColumn("change", second - first)]
    if both.unseen is not None:
        name = "unseen by " + both.knowing.replace("AB", "both")
        columns.append(TableColumn(name, both.unseen[shared], labels=["no", "yes"]))
    listed, total = both.differs[shared], int(both.differs.sum())
    held = f"This page holds {listed.sum():,} of the {total:,}." if listed.sum() < total else ""
    table = listing(
        context,
        "Rows whose answer changed",
        columns,
        note=held,
        listed=listed * state.selected,
        rank=0 if context.classes else -np.abs(second - first),
        download="changed",
        missing=f"Only rows whose answer changed are listed. {held}".strip(),
        wide=True,
    )
    return Scene("", "", [], tables=[table], widgets=[state.clear_button])


def matching_layers(both: Pair) -> Scene:
    """Linear CKA for each pair of layers, beside each model's probes."""
    panels = [_matrix(both)]
    if both.target:
        least = min(space.probe.interval[0] for side in both.spaces for space in side)
        panels += [
            replace(probe_chart([side], CHART, least=least), title=f"Linear probe of {letter}")
            for letter, side in zip("AB", both.spaces, strict=True)
        ]
    return Scene(
        "Which layers match",
        "1 means that two layers give the rows the same shape, however it is turned.",
        panels,
        notes=[
            "The likeness is linear CKA. A cell is shaded by how far it is above what the same "
            f"layers get with their rows shuffled, which is at most {both.likeness[1].max():.2f}.",
            *wording.pooling_notes([space for side in both.spaces for space in side]),
        ],
    )


def _matrix(both: Pair) -> Panel:
    """The first model's layers run down, and the second's across."""
    cka, chance = both.likeness
    rows, columns = map(_ticks, both.spaces)
    left, below = (max(width(name, TICK_SIZE) for name in each[1]) + 26 for each in (rows, columns))
    top, (down, across) = MATRIX[1] - 36, cka.shape
    cell = np.array([(MATRIX[0] - 6 - left) / across, (top - below) / down])
    x, y = left + cell[0] * (np.arange(across) + 0.5), top - cell[1] * (np.arange(down) + 0.5)
    middles = pair(x, y[:, None]).reshape(-1, 2)
    above = np.clip((cka - chance) / np.maximum(1 - chance, 1e-9), 0, 1).ravel()
    numbers, ink = [f"{value:.2f}" for value in cka.ravel()], np.where(above > DARK, PAPER, INK)
    look: dict[str, Numeric] = {"colour": MUTED, "size": TICK_SIZE, "align": 1}
    parts = [
        Paths(
            middles[:, None] + cell * (UNIT_SQUARE - 0.5), PAPER, fill=signed(above), name="cells"
        ),
        (cell >= LEGIBLE).all() and Text(middles, np.array(numbers), ink, TICK_SIZE, name="cka"),
        Text(pair(left - 5, y[rows[0]]), rows[1], **look),
        Text(pair(x[columns[0]], below - 5), columns[1], angle=90, **look),
        Text(np.array([[8, y.mean()], [x.mean(), 8]]), np.array(["A", "B"]), bold=1),
    ]
    return Panel(Frame.pixels(MATRIX), parts, "Likeness of each layer of A to each of B")


def _ticks(spaces: Sequence[Space]) -> tuple[Array, Array]:
    """The positions of the spaces that there is room to name, and their names."""
    named = evenly(len(spaces), NAMED_LAYERS)
    names = short_names([spaces[depth].name for depth in named])
    return named, np.array([shorten(name, 100, TICK_SIZE) for name in names])
