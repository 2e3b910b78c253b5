"""How people write numbers, gaps and names in a cell."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from planefold.cells.units import MONEY_SCALES, scaled, standard

# A gap among words too. "Na" is sodium, so these are matched in lower and upper case only.
_ABSENT = {"", "?", "na", "n/a", "n.a.", "nan", "null", "<na>", "\\n", "#n/a", "#na", "#value!"}
_ABSENT |= {"#div/0!", "#ref!", "#num!", "#name?", "#null!"}
ABSENT = _ABSENT | {word.upper() for word in _ABSENT} | {"NaN", "NaT", "N/a", "Null"}

# A gap among numbers, though each could be a class among words.
_GAPS = _ABSENT | {"none", "missing", "unknown", "nil", "nd", "n.d.", "-", "--", "–", "—", ".", "*"}
_GAPS |= {"inf", "-inf", "+inf", "infinity", "-infinity", "∞", "-∞"}

PLAIN_FORMS = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}  # Full-width characters.
PLAIN_FORMS |= str.maketrans("−–’\xa0\u202f\u2009", "--'   ")

# Most cells, read at less cost. Three decimals could be a group of thousands.
_PLAIN = re.compile(r"-?[0-9]{1,30}(\.([0-9]{1,2}|[0-9]{4,30}))?")
_NUMBER = re.compile(
    r"(?P<bound>[<>]=?|[≤≥])?\s*(?P<open>\()?(?P<sign>[-+]?)\s*(?P<money>[$€£¥₹]?)\s*(?P<inner>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?(?:\.(?![a-zA-Z]{2}))?)"  # Not 001.png, which is a name.
    r"(?P<power>[eE][-+]?\d+)?(?P<plus>\+)?"
    r"\s*(?P<unit>(?:[%‰°$€£¥₹]|[^\W\d_])(?:[/°]|[^\W\d_]){0,9})?(?P<minus>[-+]?)(?(open)\))"
)
_DIGITS = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?:[{group}' ]\d\d\d?)*[{group}' ]\d{{3}})(?:[{mark}](\d*))?"
    )
    for mark, group in (".,", ",.")
}


class Number(NamedTuple):
    """A cell's value under each decimal mark, with NaN for a mark that it cannot have."""

    point: float
    comma: float
    unit: str = ""
    bound: bool = False  # The true value lies beyond this one, as in >100 or 3+.

    @property
    def ambiguous(self) -> bool:
        """Whether its value depends on the decimal mark, as that of 1.234 does."""
        return abs(self.point - self.comma) > 0

    @property
    def mark(self) -> str:
        """The decimal mark that this cell proves, if any."""
        return "." if math.isnan(self.comma) else "," if math.isnan(self.point) else ""

    def value(self, mark: str) -> float:
        return self.comma if (self.mark or mark) == "," else self.point


def number(text: str) -> Number | None:
    """Read -1.5, 1,234.5, 1 234,5, (12), 12-, $5, 5 kg, <5 and the like. None for anything else."""
    if text[:1].isalpha():
        return None
    if _PLAIN.fullmatch(text):
        return Number(float(text), math.nan if "." in text else float(text))
    found = len(text) < 400 and _NUMBER.fullmatch(tidy(text).translate(PLAIN_FORMS))
    if not found or found["unit"] in ("st", "nd", "rd", "th"):
        return None
    negative = found["open"] or "-" in (found["minus"], found["inner"], found["sign"])
    unit, scale = found["unit"] or "", 1.0
    if found["money"] and unit.lower() in MONEY_SCALES:
        unit, scale = "", MONEY_SCALES[unit.lower()]
    values = []
    for pattern in _DIGITS.values():
        value = math.nan
        if parts := pattern.fullmatch(found["digits"]):
            whole = re.sub(r"\D", "", parts[1])
            value = scaled(float(f"{whole}.{parts[2] or 0}{found['power'] or ''}"), scale)
        values.append(-value if negative else value)
    if not any(map(math.isfinite, values)):
        return None
    bound = bool(found["bound"] or found["plus"] or found["minus"] == "+")
    return Number(values[0], values[1], found["money"] + standard(unit), bound)


def is_gap(text: str) -> bool:
    return text.strip().casefold() in _GAPS


def tidy(text: str) -> str:
    """Text without padding, line breaks or invisible differences."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\u200b", "")
    return " ".join(text.split())


def folded(text: str) -> str:
    """The same for two spellings that differ only in case, spacing or width."""
    return tidy(text if text.isascii() else unicodedata.normalize("NFKC", text)).casefold()


def proven_mark(numbers: Iterable[Number | None]) -> str:
    """The decimal mark that most cells prove, or "" if none proves any."""
    votes = Counter(n.mark for n in numbers if n and n.mark)
    return max(votes, key=votes.__getitem__, default="")


def decimal_marks(samples: Sequence[Sequence[str]], delimiter: str = ",") -> list[str]:
    """Each column's decimal mark, from a sample of its cells; "" where 1.234 could be either."""
    cells = [cell for sample in samples for cell in sample]
    # With no comma and no 1.234.567, nothing can speak for a decimal comma.
    dotted = [cell for cell in cells if cell.count(".") > 1]
    unopposed = "," not in "".join(cells) and not any(map(number, dotted))
    if unopposed and (delimiter == "," or any(n and n.mark for n in map(number, cells))):
        return ["."] * len(samples)
    columns = []
    for sample in samples:
        read = [number(text) for text in sorted(set(sample)) if not is_gap(text)]
        numbers = [n for n in read if n]
        columns.append(numbers if 2 * len(numbers) >= len(read) else [])
    own = [proven_mark(numbers) for numbers in columns]
    proven = set(own) - {""}

    def assumed(numbers: list[Number]) -> str:
        if proven:
            return next(iter(proven)) if len(proven) == 1 else ""
        unsure = [n for n in numbers if n.ambiguous]
        if delimiter == ";" or any(abs(n.comma) < abs(n.point) for n in unsure):
            return ""
        # 987 beside 1.234 hints at thousands, but those who write so do not separate by commas.
        return "." if delimiter == "," or 0 < len(unsure) == len(numbers) else ""

    return [mark or assumed(numbers) for mark, numbers in zip(own, columns, strict=True)]


def natural(name: str) -> list[Any]:
    """A sort key that puts 2 before 10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d{1,18})", name))]
