"""The grid of tokens by layers, with the next word that each cell's state would give."""

import numpy as np

from planefold.arrays import Numeric
from planefold.scene import Frame, Key, Nearest, Panel, Part, Paths, Text, formatted, number
from planefold.scene.formula import control, take
from planefold.scene.panel import BARE, SQUARE, TICK_SIZE
from planefold.scene.shapes import UNIT_SQUARE, pair
from planefold.scene.theme import INK, MUTED, NONE, POSITIVE
from planefold.scene.words import BOLD, shorten
from planefold.views.spaces.lens.place import Place

# A longer prompt is shown this many tokens at a time.
MOST_COLUMNS = 14
# In pixels: the layers' names, a cell's width, and its height at the least and the most.
NAMES_WIDTH, CELL_WIDTH, CELL_HEIGHTS = 74, 64, (15, 26)
# A certain word's cell is no darker than this, so that its text can be read.
DEEPEST_TINT = 0.42


def grid(place: Place) -> Panel:
    longest = max(len(lens.tokens) for lens in place.lenses)
    columns, layers = min(longest, MOST_COLUMNS), np.arange(place.blocks + 1)
    wide = max((SQUARE[0] - 8 - NAMES_WIDTH) / columns, CELL_WIDTH)
    tall = np.clip(280 / len(layers), *CELL_HEIGHTS)
    size = NAMES_WIDTH + columns * wide + 8, (len(layers) + 1.2) * tall + BARE[1] + BARE[3]
    frame = Frame((-NAMES_WIDTH / wide, columns, -len(layers), 1.2), size, BARE)

    # Pages count back from the prompt's end, so that a click on a cell never moves the grid.
    chosen = place.index - place.first
    page = np.floor((place.count - 1 - chosen) / columns)
    start = np.maximum(place.count - columns * (page + 1), 0)
    stop = place.count - columns * page
    shown = start + np.arange(columns)
    is_token, tokens = (shown < stop) * 1.0, place.first + shown

    def fitted(texts: Numeric) -> list[str]:
        return [shorten(text, wide - 2, TICK_SIZE * (1 + BOLD / 2)) for text in texts]

    corners = pair(np.arange(columns)[:, None], -1.0 - layers).reshape(-1, 2)
    best = take(place.leading[..., 0], tokens)
    chances = take(place.probabilities[..., 0], tokens).reshape(-1)
    alpha = (is_token[:, None] * np.where(layers <= place.layer, 1, 0.22)).reshape(-1)
    is_final = (best == best[:, -1:]).reshape(-1)
    cell = control("cell", 0)
    clicked = {
        place.token: np.minimum(start + np.floor(cell / len(layers)), stop - 1),
        place.block: cell - len(layers) * np.floor(cell / len(layers)),
    }
    names = ["token", "embedding", *(f"block {n}" for n in layers[1:])]
    column = pair(chosen - start, -len(layers)) + UNIT_SQUARE * [1, len(layers) + 1.1]
    outlines = corners[:, None] + 0.5 + (UNIT_SQUARE - 0.5) * [1 - 2 / wide, 1 - 1 / tall]
    tint, words = 0.03 + DEEPEST_TINT * chances, take(fitted(place.names), best).reshape(-1)
    tops, heads = pair(np.arange(columns) + 0.5, 0.55), take(fitted(place.spellings), tokens)
    sides = pair(0, np.append(0.55, -0.5 - layers))
    parts: Part = [
        Paths(outlines, NONE, fill=POSITIVE, tint=tint, alpha=alpha, name="cells"),
        Key.area("an unlikely word", POSITIVE, 0.06),
        Key.area("a certain one", POSITIVE, DEEPEST_TINT),
        Text(corners + 0.5, words, INK, TICK_SIZE, bold=is_final, alpha=alpha, name="words"),
        Text(tops, heads, INK, TICK_SIZE, bold=1, alpha=is_token, name="tokens"),
        Text(sides, names, MUTED, TICK_SIZE, align=1, offset=(-6, 0)),
        Paths(column[None], INK, 1.6, name="chosen"),
        Nearest(cell, corners + 0.5, click=True, then=clicked, reach=wide / 2),
    ]
    note: Numeric = "The final word is in bold."
    if longest > columns:
        span = (number(each, 0) for each in (start + 1, stop, place.count))
        note = formatted("{} These are tokens {} to {} of {}.", note, *span)
    is_masked = place.lenses[0].is_masked
    title = "The word read in each token's place" if is_masked else "The word read after each token"
    return Panel(frame, parts, title, note=note)
