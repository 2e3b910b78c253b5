"""Copying the data rows of a text file into the one plain form that the loader reads."""

from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import final

from charset_normalizer import from_bytes

from planefold.data.layout import Dialect, Layout, find_layout
from planefold.data.table import check_size
from planefold.errors import PlanefoldError

BLOCK = 1 << 22
LONGEST_LINE = 2_000_000

# What spreadsheets save in, each with how much odd-looking text counts against it. A table has too
# few words to tell more encodings apart, and bytes that are valid Unicode are so on purpose.
ENCODINGS = {"utf_8": 0, "utf_16": 0, "utf_32": 0, "cp1252": 1, "cp1251": 2}


@final
@dataclass(frozen=True)
class Copy:
    layout: Layout
    quotes: int  # How many quotation marks the data rows hold.


def copy_rows(
    path: Path, target: Path, name: str, dialect: Dialect | None = None, encoding: str | None = None
) -> Copy:
    """Write the rows under the header as UTF-8, with one kind of line end and of separator."""
    refusal = PlanefoldError(
        f"{name} is not text in an encoding that Planefold knows. Save it as CSV (UTF-8) or XLSX."
    )
    encoding = "utf_8" if dialect else encoding or _encoding(path)
    if not encoding:
        raise refusal
    try:
        with (
            path.open(encoding=encoding) as file,
            target.open("w", encoding="utf-8", newline="") as out,
        ):
            blocks = (
                block.replace("\ufeff", "").replace("\0", "").replace("\x1a", "")
                for block in iter(lambda: file.read(BLOCK) + file.readline(LONGEST_LINE), "")
            )
            head = next(blocks, "")
            layout = find_layout(head, dialect)
            body = "".join(head.split("\n", layout.skip)[layout.skip :])
            lines = quotes = 0
            for block in chain([body], blocks):
                lines += block.count("\n")
                quotes += block.count('"')
                check_size(lines, layout.width)
                out.write(layout.dialect.regular(block))
    except UnicodeError as error:
        raise refusal from error
    return Copy(layout, quotes)


def _encoding(path: Path) -> str | None:
    # Only a block that is not plain ASCII says anything, and a whole file may not fit in memory.
    with path.open("rb") as file:
        first = file.read(BLOCK)
        blocks = chain([first], iter(partial(file.read, BLOCK), b""))
        block = next((block for block in blocks if not block.isascii()), first)
    whole = block[: block.rfind(b"\n")] if len(block) == BLOCK else block
    matches = from_bytes(whole, cp_isolation=list(ENCODINGS), threshold=100)
    oddness = {name: match.chaos for match in matches for name in match.could_be_from_charset}
    possible = [name for name in ENCODINGS if name in oddness]
    return min(possible, key=lambda name: oddness[name] * ENCODINGS[name], default=None)
