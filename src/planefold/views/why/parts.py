"""Why a sentence or an image gets its answer: each word or patch, tinted by its share."""

import numpy as np

from planefold.analysis.removal import REMOVED
from planefold.arrays import Array, Numeric
from planefold.scene import Frame, Panel, Scene, formatted, join, number, take
from planefold.scene.marks import Mark, Paths, Text, Thumbnails, pick_marks
from planefold.scene.panel import BARE, TICK_SIZE
from planefold.scene.shapes import UNIT_SQUARE, pair
from planefold.scene.theme import INK, MUTED, NONE, PAPER
from planefold.scene.words import shorten, width
from planefold.views.naming import class_names
from planefold.views.parts import contribution_scale as scale
from planefold.views.why.explained import Explained

# In pixels: the width of a sentence's panel, its words' size, a line with its numbers, the widest
# run of words, and the side of an image.
ROOM, WORD_SIZE, LINE, WIDEST_RUN, SIDE = 500, 15, 44, 240, 236
# The tint of a row's largest share. One of less than `NUMBERED` of that gets no number.
DEEPEST, NUMBERED = 0.62, 0.2


def why_parts(explained: Explained) -> Scene:
    run, is_text, y = explained.run, explained.is_text, explained.context.y
    if len(run.classes) > 2:
        # The rival is the true class where the answer is wrong, and otherwise the runner-up.
        second = np.argsort(-run.scores[explained.context.shown], axis=1, kind="stable")[:, 1]
        is_right = y == explained.answered
        roles = np.where(is_right, "the runner-up", "the label")
        panels = [
            _panel(explained, explained.answered, ["the answer"]),
            _panel(explained, np.where(is_right, second, y), roles),
        ]
    else:
        panels = [_panel(explained, explained.answered)]
    if not is_text:
        panels.insert(0, Panel(panels[0].frame, _image(explained), "The image"))
    effect = "speaks for the class of that colour" if run.classes else "moves the prediction"
    return Scene(
        f"Which {'words' if is_text else 'parts of the image'} give the answer",
        f"The deeper a {'word' if is_text else 'patch'}'s colour, the more it {effect}.",
        list(map(explained.faded, panels)),
        scale.direction_keys(run, DEEPEST),
        tables=explained.tables,
        status=explained.status(),
        notes=[
            f"The numbers add up to the gain in {scale.score_word(run)} over an empty row.",
            REMOVED[explained.shares[0].kind],
            "This is what the model reads, not what a person would.",
        ],
        hint="Choose a row." * (len(y) > 1),
    )


def _panel(explained: Explained, outputs: Array, roles: Numeric = None) -> Panel:
    """For each row, `outputs` has the class whose score is shown, and `roles` says why."""
    run, place = explained.run, explained.place
    names, title = class_names(run), "Each one's share"
    if roles is not None:
        name = take([shorten(name, 100, 15) for name in names], take(outputs, place))
        title = formatted("For {}, {}", name, take(roles, place))
    own = zip(explained.shares, outputs, strict=True)
    ends = take([each.base[c] + np.array([0, each.values[c].sum()]) for each, c in own], place)
    has_odds = scale.score_word(run) == "log-odds"
    written = scale.chance(ends) if has_odds else number(ends, scale.decimals(run))
    whose = f"{shorten(names[1], 70, TICK_SIZE)}: " if len(names) == 2 else ""
    draw, blank = (_words, "with no words") if explained.is_text else (_patches, "if blank")
    note = formatted("{}{} {}, {} as it is", whose, written[0], blank, written[1])
    return Panel(*draw(explained, outputs), title, note=note)


def _look(explained: Explained, row: int, output: int) -> tuple[Array, Array, Array]:
    """Each part's colour, tint and number. Tints compare within a row, and noise stays pale."""
    run, shares = explained.run, explained.shares[row]
    values = shares.values[output].ravel()
    shown = [explained.answered[row], output]
    sizes = np.abs(values) / max(np.abs(shares.values[shown]).max(), scale.noticeable_size(run))
    written = join(np.where(values > 0, "+", ""), number(values, scale.decimals(run) - 1))
    colours = scale.direction_colour(run, values, output)
    return colours, DEEPEST * np.minimum(sizes, 1), np.where(sizes >= NUMBERED, written, "")


def _words(explained: Explained, outputs: Array) -> tuple[Frame, list[Mark]]:
    texts = [[shorten(w, WIDEST_RUN, WORD_SIZE) for w in each.words] for each in explained.shares]
    boxes = list(map(_boxes, texts))
    tall = LINE * (1 + max(each[-1, 1] for each in boxes))

    def marks(row: int) -> list[Mark]:
        left, line, wide = boxes[row].T
        middles = pair(left + wide / 2, tall - LINE * line - 15)
        outlines = middles[:, None] + (UNIT_SQUARE - 0.5) * pair(wide, 24)[:, None]
        colours, tints, numbers = _look(explained, row, outputs[row])
        return [
            Paths(outlines, NONE, fill=colours, tint=tints, name="shares"),
            Text(middles, np.array(texts[row]), size=WORD_SIZE, name="words"),
            Text(middles, numbers, MUTED, TICK_SIZE, offset=(0, -20), name="numbers"),
        ]

    frame = Frame((0, ROOM, 0, tall), (ROOM + 8, tall + BARE[1] + BARE[3]), BARE)
    return frame, pick_marks(explained.place, len(texts), marks)


def _boxes(words: list[str]) -> Array:
    """Each word's left edge, line and width, (words, 3)."""
    boxes, left, line = [], 0.0, 0
    for word in words:
        wide = max(width(word, WORD_SIZE) + 4, 16)
        if left + wide > ROOM:
            left, line = 0, line + 1
        boxes.append((left, line, wide))
        left += wide + 2
    return np.array(boxes)


def _image(explained: Explained) -> Mark:
    pictures = np.array([shares.picture for shares in explained.shares])
    return Thumbnails(
        np.full((1, 2), SIDE / 2), pictures, explained.place[None], SIDE, name="image"
    )


def _patches(explained: Explained, outputs: Array) -> tuple[Frame, list[Mark]]:
    first = explained.shares[0]
    assert first.picture is not None
    (down, across), size = first.values.shape[1:], np.array(first.picture.shape[1::-1])
    size = size * SIDE / size.max()
    rows, columns = np.divmod(np.arange(down * across), across)
    corners = pair(columns, down - 1 - rows)[:, None] + UNIT_SQUARE
    outlines = (corners / [across, down] - 0.5) * size + SIDE / 2
    looks = [_look(explained, row, output) for row, output in enumerate(outputs)]
    colours, tints, numbers = (take(each, explained.place) for each in zip(*looks, strict=True))
    marks = [
        _image(explained),
        # The image's own colours would be taken for shares, so it is veiled.
        Paths(outlines, NONE, fill=PAPER, tint=0.68),
        Paths(outlines, PAPER, 0.6, fill=colours, tint=1.3 * tints, name="shares"),
        Text(outlines[:, :4].mean(axis=1), numbers, INK, halo=1, name="numbers"),
    ]
    return Frame((0, SIDE, 0, SIDE), (SIDE + 8, SIDE + BARE[1] + BARE[3]), BARE), marks
