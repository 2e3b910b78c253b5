"""The confusion matrix as a panel, in which the reader chooses a cell."""

from collections.abc import Sequence
from typing import Any, final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.scene import (
    Choice,
    Drag,
    Formula,
    Frame,
    Key,
    Mark,
    Panel,
    Paths,
    Text,
    control,
    default_value,
    number,
    take,
)
from planefold.scene.controls import Then
from planefold.scene.shapes import UNIT_SQUARE
from planefold.scene.theme import ACCENT, FAINT, GRID, INK, MUTED, NEGATIVE, NONE, POSITIVE
from planefold.scene.words import BOLD, shorten, width
from planefold.views.spaces.mistakes.listing import FROM_THE_TOP, HEIGHT, TOP

# With more classes, names would touch, so only the chosen are written, and the worst cells listed.
MOST_NAMED = 24
WIDEST, NAME_ROOM, EDGE, SIZE = 440, 96, 28, 11
RANKED, RANKED_WIDTH = 11, 340


def keys() -> list[Key]:
    return [Key.area("right", POSITIVE, 0.45), Key.area("wrong", NEGATIVE, 0.6)]


@final
class Matrix:
    """`counts`, (true class, predicted class), may be a formula. `start` is the cell to open on."""

    def __init__(self, counts: Numeric, names: Sequence[str], start: tuple[int, int]) -> None:
        self._counts, self._names, self._size = counts, list(names), len(names)
        self.truth, self.answer = control("true class", start[0]), control("answer", start[1])
        self.cell = self.truth * self._size + self.answer

    def menus(self) -> list[Choice]:
        return [
            Choice(self.truth, "True", self._names, then=FROM_THE_TOP),
            Choice(self.answer, "Predicted", self._names, then=FROM_THE_TOP),
        ]

    def panels(self, label: str, note: str) -> list[Panel]:
        many = self._size > MOST_NAMED and isinstance(self._counts, np.ndarray)
        ranked = many and self._counts.sum() > np.trace(self._counts)
        return [self._grid(label, note), *([self._ranking()] if ranked else [])]

    def _grid(self, label: str, note: str) -> Panel:
        size, named = self._size, self._size <= MOST_NAMED
        names = [shorten(name, NAME_ROOM if named else 190, SIZE) for name in self._names]
        room = max(width(name, SIZE) for name in names) + 8 if named else 0
        lying = room <= min(WIDEST - EDGE - room, HEIGHT - TOP - 2 * EDGE) / size
        left, below = EDGE + room, EDGE + (0 if not named else 20 if lying else room)
        side = min(WIDEST - left - 2, HEIGHT - TOP - below)
        pitch, top = side / size, HEIGHT - TOP - 2
        wide = max(left + side + 4, 300)

        def corner(truth: Numeric, answer: Numeric) -> Numeric:
            return np.stack([left + answer * pitch, top - (truth + 1) * pitch], axis=-1)

        steps, ends = np.arange(size + 1) * pitch, np.array([0, side])
        steps = steps if named else ends
        across, down = np.broadcast_arrays(steps[:, None], ends)
        rules = [
            np.stack([left + x, top - y], axis=-1) for x, y in ((across, down), (down, across))
        ]
        marks: list[Mark] = [
            *self._cells(corner, pitch),
            Paths(np.concatenate(rules), GRID if named else FAINT),
            Text(np.array([[8, top - side / 2]]), shorten(f"true {label}", side, 12), angle=90),
            Text(
                np.array([[left + side / 2, top - side - below + 10]]),
                shorten(f"predicted {label}", side, 12),
            ),
        ]
        at = corner(self.truth, self.answer)
        if named:
            middles = (np.arange(size) + 0.5) * pitch
            rows = np.stack([np.full(size, left - 6), top - middles], axis=1)
            columns = np.stack(
                [left + middles, np.full(size, top - side - (11 if lying else 6))], axis=1
            )
            turn = {} if lying else {"angle": 90, "align": 1}
            for xy, chosen, style in (
                (rows, self.truth, {"align": 1}),
                (columns, self.answer, turn),
            ):
                colour = np.where(np.equal(np.arange(size), chosen), ACCENT, INK)
                marks.append(Text(xy, names, colour, SIZE, name="classes", **style))
        else:
            marks += self._cross(at + pitch / 2, names, np.array([left, top - side]), side)
        marks.append(
            Paths((at + UNIT_SQUARE * (pitch + 2) - 1)[None], ACCENT, 2, name="chosen cell")
        )
        pointer = control("cell pointer", [-1, -1])
        truth = np.clip(np.floor((top - pointer[1]) / pitch), 0, size - 1)
        answer = np.clip(np.floor((pointer[0] - left) / pitch), 0, size - 1)
        # An arrow key's step is shorter than a cell, so steps add up from the pointer.
        handle = np.where(
            np.max(np.abs(pointer - at - pitch / 2)) <= pitch / 2, pointer, at + pitch / 2
        )
        drag = Drag(pointer, handle, self._choosing(truth, answer))
        return Panel(_frame(wide), marks, "Confusion matrix", note=note, gestures=[drag])

    def _cells(self, corner: Numeric, pitch: float) -> list[Mark]:
        """Shaded by their share of the true class. Mistakes have a scale of their own."""
        size, counts = self._size, self._counts
        live = isinstance(counts, Formula)
        truth, answer = np.nonzero(np.ones((size, size)) if live else counts)
        found, right = take(counts.reshape(-1), truth * size + answer), truth == answer
        share = found / np.maximum(default_value(counts).sum(axis=1), 1)[truth]
        worst = 1 if live else max(share[~right].max(initial=0), 0.1)
        fits = width(str(int(default_value(counts).max())), SIZE) <= pitch - 2
        strength = np.where(
            right, 0.45 * share, (0.6 if pitch > 12 else 1) * np.sqrt(share / worst)
        )
        tint = np.where(found > 0, np.maximum(strength, 0.06 if pitch > 12 else 0.3), 0)
        xy = corner(truth, answer)
        marks: list[Mark] = [
            Paths(
                xy[:, None] + UNIT_SQUARE * pitch,
                NONE,
                fill=np.where(right, POSITIVE, NEGATIVE),
                tint=tint,
                name="cells",
            )
        ]
        if pitch > 12:
            legible = 1.0 if fits else (found < 10 ** ((pitch - 1) // width("0", SIZE))) * 1.0
            text_size = float(np.clip(pitch / 5, SIZE, 18))
            marks.append(
                Text(xy + pitch / 2, number(found, 0), size=text_size, alpha=legible, name="counts")
            )
        return marks

    def _cross(self, at: Numeric, names: list[str], low: Array, side: float) -> list[Mark]:
        """Lines through the chosen cell, with its classes' names on the side away from it."""
        (x, y), ends = at, np.array([0, side])
        lines = [
            np.stack([low[0] + ends, y + 0 * ends], 1),
            np.stack([x + 0 * ends, low[1] + ends], 1),
        ]
        far = (at - low < side / 2) * 1.0
        edge = low + 4 + far * (side - 8)
        near = np.where(far > 0, 9, -9)
        style: dict[str, Any] = {"colour": ACCENT, "size": SIZE, "halo": 1, "bold": 1}
        return [
            Paths(np.stack(lines), ACCENT, alpha=0.35),
            Text(
                np.stack([edge[0], y + near[1]])[None],
                take(names, self.truth),
                align=far[0],
                **style,
            ),
            Text(
                np.stack([x + near[0], edge[1]])[None],
                take(names, self.answer),
                align=far[1],
                angle=90,
                **style,
            ),
        ]

    def _ranking(self) -> Panel:
        wrong = np.where(np.eye(self._size), 0, self._counts).ravel()
        cells = np.argsort(-wrong, kind="stable")[: min(RANKED, np.count_nonzero(wrong))]
        truth, answer = np.divmod(cells, self._size)
        pitch, room = (HEIGHT - TOP) / RANKED, RANKED_WIDTH - 50
        lows = np.stack([0 * cells, HEIGHT - TOP - pitch * (1 + np.arange(len(cells)))], axis=1)
        bars = np.stack(
            [(RANKED_WIDTH - 2) * wrong[cells] / wrong.max(), 0 * cells + pitch - 3], axis=1
        )
        firsts = [shorten(self._names[c], room, SIZE * (1 + BOLD)) for c in truth]
        seconds = [shorten(f"taken for {self._names[c]}", room, SIZE) for c in answer]
        outlines = lows[:, None] + UNIT_SQUARE * [RANKED_WIDTH - 2, pitch - 3] + 1
        marks: list[Mark] = [
            Paths(lows[:, None] + UNIT_SQUARE * bars[:, None] + 1, NONE, fill=NEGATIVE, tint=0.13),
            Paths(outlines, ACCENT, 1.5, alpha=np.equal(cells, self.cell)),
            Text(lows + np.array([22, pitch / 2]), number(wrong[cells], 0), size=13, bold=1),
            Text(
                lows + np.array([44, pitch / 2 + 6]),
                firsts,
                size=SIZE,
                align=0,
                bold=1,
                name="confused",
            ),
            Text(lows + np.array([44, pitch / 2 - 7]), seconds, MUTED, SIZE, align=0),
        ]
        pointer = control("ranking pointer", [RANKED_WIDTH / 2, HEIGHT - TOP - 1])
        place = np.floor((HEIGHT - TOP - pointer[1]) / pitch)
        handle = np.clip(pointer, 0, np.array([RANKED_WIDTH, HEIGHT - TOP]))
        drag = Drag(pointer, handle, self._choosing(take(truth, place), take(answer, place)))
        note = f"{len(cells)} of the {np.count_nonzero(wrong):,} kinds of mistake"
        return Panel(
            _frame(RANKED_WIDTH), marks, "The commonest mistakes", note=note, gestures=[drag]
        )

    def _choosing(self, truth: Numeric, answer: Numeric) -> Then:
        return {self.truth: truth, self.answer: answer, **FROM_THE_TOP}


def _frame(wide: float) -> Frame:
    return Frame((0, wide, 0, HEIGHT - TOP), (wide, HEIGHT), (0, 0, 0, TOP))
