"""A token's path across the plane in which two or three words compete."""

from collections.abc import Sequence
from dataclasses import replace
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.geometry.contest import contest
from planefold.run.lens import Lens, Word
from planefold.scene import Frame, Mark, Panel, Part, Paths, Points, keyed, pick, pick_marks, take
from planefold.scene.panel import BARE, around
from planefold.scene.shapes import arrows, labels, padded, pair, segments
from planefold.scene.theme import ACCENT, INK, MUTED, NONE, PAPER, class_colour
from planefold.views.spaces.lens.place import Place, legible
from planefold.views.talk import Talk

# The shares of a full frame's height that its subtitle and its note take.
SUBTITLE, NOTE = 0.16, 0.1
# The longest word's vector is drawn this share of the path's extent long.
VECTOR_SHARE = 0.3
# Where a label may stand around its point, in pixels.
TURNS = np.exp(2j * np.pi * np.array([2, 6, 1, 3, 5, 7, 0, 4]) / 8)
AROUND = np.column_stack([TURNS.real, TURNS.imag])


@final
class WordPlane:
    """One token's contest. `xy`, (steps + 1, 2), is its path, and `scores` the words' along it."""

    def __init__(self, lens: Lens, token: int, words: Sequence[Word], talk: Talk) -> None:
        self.words = words or [lens.vocabulary[i] for i in lens.leading[-1, token, :3]]
        self.names = [legible(word.spelling) for word in self.words]
        points = lens.points[:, token].astype(float)
        vectors = np.array([word.vector for word in self.words], float).T
        bias = np.array([word.bias for word in self.words])
        self.scores, self.contest = points @ vectors + bias, contest(points, vectors, bias)
        self.xy, directions = self.contest.xy, self.contest.vectors.T
        if len(self.words) == 2:  # Their contest is a line, which leaves the height for the blocks.
            height = 0.75 * np.ptp(np.append(self.xy[:, 0], 0))
            self.xy = pair(self.xy[:, 0], np.linspace(0.1, 1, len(points)) * height)
        extent = np.ptp(np.vstack([self.xy, [0, 0]]), axis=0).max() or 1
        self.tips = directions * VECTOR_SHARE * extent / (np.hypot(*directions.T).max() or 1)
        window = around(np.vstack([self.xy, 1.35 * self.tips]), 0.08)
        self.frame = self._labelled = talk.filled(Frame(window, margins=BARE).equal())
        if talk.full_frame:
            window = self.frame.window + np.array([0, 0, SUBTITLE, -NOTE]) * self.frame.span[1]
            tall = self.frame.size[1]
            self._labelled = Frame(window, self.frame.size, (0, SUBTITLE * tall, 0, NOTE * tall))

    def backdrop(self, steps_a_block: int) -> list[Mark]:
        """Each word's area, vector and name, and last the blocks' numbers."""
        frame, colours = self._labelled, class_colour(np.arange(len(self.words)))
        areas = padded([self.contest.area(i, self.frame.window) for i in range(len(self.words))])
        lines = np.vstack([segments(self.xy[:-1], self.xy[1:]), segments(np.zeros(2), self.tips)])
        along = np.linspace(lines[:, 0], lines[:, 1], 14).reshape(-1, 2)
        taken: list[Array] = []

        def spots(xy: Array, *reaches: float) -> Array:
            return xy[:, None] + np.vstack([AROUND * r for r in reaches]) * frame.unit

        outwards = self.tips / np.maximum(np.hypot(*self.tips.T), 1e-300)[:, None]
        beyond = spots(self.tips + outwards * [44, 18] * frame.unit, 0, 14, 30)
        quoted = [f"“{name}”" for name in self.names]
        names = labels(frame, beyond, quoted, along, taken, 14, colour=colours, bold=1)
        # Where numbers crowd one another, those of the longest moves are kept.
        ends = self.xy[::steps_a_block]
        order = np.argsort(-np.append(np.inf, np.hypot(*np.diff(ends, axis=0).T)), kind="stable")
        texts = np.where(order, order.astype(str), "start")
        places = spots(ends[order], 12)
        places[0] = spots(ends[:1], 24)[0]
        numbers = labels(frame, places, texts.tolist(), along, taken, most_covered=2, colour=MUTED)
        back = np.argsort(order)
        return [
            Paths(areas, NONE, fill=colours, tint=0.13, name="areas"),
            arrows(frame, np.zeros(2), self.tips, colours, 10, width=2.4, name="vectors"),
            names,
            replace(numbers, xy=numbers.xy[back], text=texts[back], alpha=numbers.alpha[back]),
        ]


def path(place: Place, planes: Sequence[WordPlane], talk: Talk) -> Panel:
    lens, each = place.lenses[0], place.lenses[0].steps_a_block
    window = pick(place.index, len(planes), lambda i: planes[i].frame.window)
    frame = replace(planes[0].frame, window=window)
    *backdrop, numbers = pick_marks(place.index, len(planes), lambda i: planes[i].backdrop(each))
    xy = pick(place.index, len(planes), lambda i: planes[i].xy)
    steps = np.arange(place.blocks * each)
    done = np.clip(place.progress * each - steps, 0, 1)[:, None]
    moves = (xy[1:] - xy[:-1]) * done
    colours: Numeric = np.where(steps % 2, ACCENT, INK) if each == 2 else INK
    kinds = ("a block's attention", "its MLP") if each == 2 else ("a block",)
    moved = arrows(frame, xy[:-1], xy[:-1] + moves, colours, width=1.5, alpha=done[:, 0] > 0)
    here = xy[0] + np.sum(moves, axis=0)
    is_reached = np.arange(place.blocks + 1) <= place.progress + 1e-9
    parts: Part = [
        backdrop,
        Paths(xy[None], MUTED, 0.8, alpha=0.3, name="path"),
        keyed(moved, *kinds),
        Points(xy[::each], PAPER, 4.5, stroke=INK, alpha=is_reached, name="blocks"),
        replace(numbers, alpha=numbers.alpha * is_reached),
        keyed(Points(here[None], INK, 10, stroke=PAPER, width=1.5, name="token"), "the token"),
        "The plane is exact. Each word's arrow is its vector less the words' mean, rescaled.",
        lens.is_held
        and "The path holds the last norm at its final scale, so that the steps add up. The grid "
        "does not, so the two can differ before the last block.",
        bool(lens.cap)
        and f"The model then squeezes its scores to within {lens.cap:.3g}, in the same order.",
    ]
    note: Numeric = "The colour under the point is that of the leading word."
    if len(planes[0].words) == 2:
        note = "Across: the lead in score. Up: one block after another."
    if talk.full_frame:
        note = take([f"“{prompt}”" for prompt in place.prompts], place.prompt)
    return Panel(frame, parts, "The token's path between the words", note=note)
