"""Joining texts, and fitting words to a width."""

import re
import unicodedata
from functools import cache, lru_cache, reduce

from planefold.arrays import Numeric
from planefold.scene.formula import apply

# How much wider bold text is.
BOLD = 0.13
# Chinese, Japanese, Thai and their neighbours have no spaces, and may break between any letters.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"
_WORD = re.compile(f" ?(?:[{_UNSPACED}]|[^ {_UNSPACED}]+)")


def join(*parts: Numeric) -> Numeric:
    """Texts end to end, element by element."""
    return reduce(lambda a, b: apply("join", a, b), parts)


def formatted(template: str, *texts: Numeric) -> Numeric:
    """`template` with each {} replaced by one of `texts`, which may be formulas.

    The user's words go among the `texts`, since they may hold braces.
    """
    first, *rest = template.split("{}")
    return join(first, *(part for pair in zip(texts, rest, strict=True) for part in pair))


@cache
def _advance(character: str) -> float:
    """A character's width in ems: about that of DejaVu Sans, the widest face that shows it."""
    if unicodedata.combining(character):
        return 0
    if unicodedata.east_asian_width(character) in "WF" or character in "mwMW%@—…→":
        return 0.97
    if character in "iljI.,:;'| ·":
        return 0.31
    if character in "ftr()-/[]":
        return 0.39
    return 0.84 if character in "+=−×<>" else 0.7 if character.isupper() else 0.625


@lru_cache(4096)
def width(text: str, size: float) -> float:
    return size * sum(map(_advance, text))


def shorten(text: str, room: float, size: float) -> str:
    """The text on one line, less its middle if it is wider than `room`."""
    text = " ".join(text.split())
    if width(text, size) <= room:
        return text
    for kept in range(min(len(text), int(room / size / 0.3)), 1, -1):
        tail = kept // 3
        short = text[: kept - tail].rstrip() + "…" + text[len(text) - tail :]
        if width(short, size) <= room:
            return short
    return text[:1] + "…"


def wrap(text: str, room: float, size: float) -> list[str]:
    """Lines no wider than `room`."""
    lines: list[str] = []
    for word in _words(text):
        if lines and width(lines[-1] + word, size) <= room:
            lines[-1] += word
        else:
            lines.append(shorten(word, room, size))
    return lines


def _words(text: str) -> list[str]:
    """The pieces that a line may start with, each with any space before it."""
    words: list[str] = []
    for piece in _WORD.findall(re.sub(r"[^\S\xa0]+", " ", text)):  # A no-break space holds.
        # Neither does a line start with an accent or a closing mark.
        if words and unicodedata.category(piece[0]) in ("Mn", "Mc", "Lm", "Po", "Pe"):
            words[-1] += piece
        else:
            words.append(piece)
    return words
