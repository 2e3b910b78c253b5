"""A column's cells as categories: finding its own, or matching those of a model."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from planefold.arrays import Array
from planefold.cells.column import Column
from planefold.cells.spelling import ABSENT, PLAIN_FORMS, folded, is_gap, natural, number, tidy

Label = str | int | float | bool

# The code of a category that a feature does not list.
UNSEEN = -1

# Other short texts may be symbols whose case matters, as Co and CO are.
_SHORT_WORDS = ("no", "ok", "ja", "si", "sí", "sì", "da", "ne", "да")
# A cell is rare, and so a slip or a gap, if others come so many times as often.
_RARE = 10
_DOUBLED = re.compile(r"(([a-z])\2++)++")


def read_categories(
    column: Column, known: Sequence[Label] = ()
) -> tuple[tuple[Label, ...], Array, dict[str, str]]:
    """A column's categories, sorted; each row's code, or NaN; and what odd spellings were read as.

    A cell that spells one of `known` is that one.
    """
    cells, places = column.levels
    meant = _as_numbers(column) if column.filled and not _spelt_as_names(column) else None
    if meant is None or any(isinstance(name, str) for name in known):
        meant = _as_names(column)
    if known:
        codes = map(_matcher(known), cells)
        meant = [known[int(c)] if c >= 0 else name for c, name in zip(codes, meant, strict=True)]
    names = tuple(sorted({name for name in meant if name is not None}, key=_natural))
    code_of = {name: code for code, name in enumerate(names)}
    respelt = {
        tidy(cell): name
        for cell, name in zip(cells, meant, strict=True)
        if isinstance(name, str) and isinstance(cell, str) and tidy(cell) != tidy(name)
    }
    own_codes = np.array([code_of.get(name, np.nan) for name in meant], float)
    return names, own_codes[places], respelt


def _as_numbers(column: Column) -> list[Any]:
    """What each of the column's different cells stands for: a number, or None."""
    values = np.full(len(column.levels.cells), np.nan)
    values[column.levels.places] = column.numbers
    return [
        None if v != v else int(v) if v % 1 == 0 and abs(v) < 2**63 else v for v in values.tolist()
    ]


def _as_names(column: Column) -> list[Any]:
    """What each of the column's different cells stands for: a name, or None."""
    cells = column.levels.cells if column.literal else list(map(tidy, column.levels.cells))
    if len({type(cell) for cell in cells if cell != ""}) > 1:
        cells = list(map(str, cells))
    if column.literal:
        return [None if cell == "" else cell for cell in cells]
    counts: Counter[str] = Counter()
    for cell, count in zip(cells, column.levels.counts.tolist(), strict=True):
        counts[cell] += count
    gaps = ABSENT - {"NA"} if counts["NA"] and _na_is_a_code(counts) else ABSENT
    usual = _usual_spellings({cell: count for cell, count in counts.items() if cell not in gaps})
    return list(map(usual.get, cells))


def codes_in(column: Column, categories: Sequence[Label]) -> Array:
    """Each row's position in `categories`, with UNSEEN for another value and NaN for a gap."""
    cells, places = column.levels
    return np.array(list(map(_matcher(categories), cells)), float)[places]


def _matcher(categories: Sequence[Label]) -> Callable[[Any], float]:
    """A cell is the category that it equals or, failing that, the only one that it could spell."""
    exact = {str(c): code for code, c in enumerate(categories)}
    loose: list[tuple[Callable[[str], Any], dict[Any, int]]] = []
    for key in (tidy, _value, _loose_spelling):
        codes: dict[Any, int] = {}
        for text, code in exact.items():
            spelt = key(text)
            codes[spelt] = UNSEEN if spelt in codes else code
        codes.pop(None, None)
        loose.append((key, codes))

    def match(cell: Any) -> float:
        text = str(cell)
        if text in exact:
            return exact[text]
        for key, codes in loose:
            if (code := codes.get(key(text), UNSEEN)) != UNSEEN:
                return code
            if tidy(text) in ABSENT:
                return np.nan
        return np.nan if is_gap(text) and all(map(number, exact)) else UNSEEN

    return match


def _value(text: str) -> tuple[float, str] | None:
    """The same for 1, "1.0" and TRUE."""
    read = number({"true": "1", "false": "0"}.get(folded(text), text))
    return (read.value("."), read.unit) if read and not read.bound else None


def _loose_spelling(text: str) -> str | None:
    """The same for "Yes", "yes" and "yes.". None where case is the point, as in Aa or AaBb."""
    key = folded(text).rstrip(".")
    return None if _DOUBLED.fullmatch(key) else key


def _usual_spellings(counts: dict[str, int]) -> dict[str, str]:
    """Each cell's commonest spelling, where another is plainly the same word typed differently."""
    groups: dict[str, list[str]] = {}
    for cell in sorted(counts, key=lambda cell: (-counts[cell], cell)):
        if key := _loose_spelling(cell):
            groups.setdefault(key, []).append(cell)
    meant = {cell: cell for cell in counts}
    for key, (main, *others) in groups.items():
        for cell in others:
            is_word = key in _SHORT_WORDS or len(key) > 2
            usual_case = cell in (main.lower(), main.upper(), main.title(), main.capitalize())
            bare = {text.translate(PLAIN_FORMS).rstrip(".") for text in (cell, main)}
            retyped = usual_case or len(bare) == 1
            if (is_word and retyped and len(groups) > 1) or _RARE * counts[cell] <= counts[main]:
                meant[cell] = main
    return meant


def _na_is_a_code(counts: Counter[str]) -> bool:
    """NA is North America beside EU and APAC, but a gap beside MALE and FEMALE, or YES and NO."""
    others = [cell for cell in counts if cell not in ABSENT]
    coded = all(re.fullmatch("[A-Z]{2,5}", cell) for cell in others)
    alike = any(len(cell) == 2 for cell in others) or _RARE * counts["NA"] >= counts.total()
    return bool(others) and coded and alike and not {"YES", "TRUE", "FALSE"} & set(others)


def _spelt_as_names(column: Column) -> bool:
    """Whether cells that read as numbers must keep their spelling: 007, 10 mg, TRUE or 3+.

    A word among them counts if it recurs. One that comes once is a typo.
    """
    if column.units or len(column.bounds) or not column.holds_numbers:
        return True
    cells, places = column.levels
    if column.literal and all(isinstance(cell, str | bool) for cell in cells):
        return True
    if np.bincount(places[column.words]).max(initial=0) > 1:
        return True
    texts = (str(cells[place]).strip() for place in np.unique(places[np.isfinite(column.numbers)]))
    return any(re.match(r"0\d|[tTfF]", text) for text in texts)


def _natural(label: Label) -> tuple[int, Any, str]:
    """An order in which numbers come by value, and "size 2" before "size 10"."""
    text = str(label)
    if read := number(text):
        return 0, read.value("."), text
    return 1, natural(folded(text)), text
