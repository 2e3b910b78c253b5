"""What one pass over a text file's bytes tells of it, before any is kept."""

import gzip
import math
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

import numpy as np

from planefold import limits
from planefold.data.formats.layout import SAMPLE_LINES
from planefold.data.table import check_bytes

# What spreadsheets save in. A table has too few words to tell more encodings apart.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "cp1251"]
_GARBLED = 0.2  # The library's own limit on how messy a right reading looks.
BLOCK = 1 << 18  # It stays in the processor's cache.


class Survey(NamedTuple):
    size: int
    lines: int
    sample: bytes  # The first block that is not plain ASCII, if any, in whole characters.
    has_quotes: bool
    has_controls: bool  # Marks that editors leave, or lines that end in a bare carriage return.


def unpacked(path: Path) -> BinaryIO:
    """The file, opened for its bytes, which are unpacked if it is gzipped."""
    with path.open("rb") as file:
        is_packed = file.read(2) == b"\x1f\x8b"
    return cast(BinaryIO, gzip.open(path)) if is_packed else path.open("rb")


def blocks(path: Path, size: int, skip: int = 0) -> Iterator[bytes]:
    """The file's bytes after `skip` lines, in blocks of whole lines."""
    with unpacked(path) as file:
        next(islice(file, skip, skip), None)
        while block := file.read(size) + file.readline(size):
            yield block


def count_in(block: bytes, character: str) -> int:
    """How often a character comes. NumPy counts several times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))


def survey(path: Path) -> Survey:
    """Count a file's bytes and lines, and refuse it as soon as either is past the limit."""
    size, lines, block, sample, quotes, controls = 0, 0, b"\n", b"", False, False
    for block in blocks(path, BLOCK):
        size, lines = size + len(block), lines + (ends := count_in(block, "\n"))
        check_bytes(size)
        limits.check(lines - SAMPLE_LINES, limits.ROWS, "rows")
        sample = sample or (b"" if block.isascii() else block[:BLOCK] if b"\0" in block else block)
        quotes = quotes or b'"' in block
        returns = b"\r" in block and count_in(block, "\r") > ends
        controls = controls or returns or b"\0" in block or b"\x1a" in block
    return Survey(size, lines + (not block.endswith(b"\n")), sample, quotes, controls)


def encoding_of(sample: bytes) -> str:
    """The best of the library's matches. Bytes are not valid UTF-8 by chance, however odd."""
    from charset_normalizer import from_bytes

    ranked = [
        (name != "utf_8", match.chaos > _GARBLED, ENCODINGS.index(name))
        for match in from_bytes(sample, cp_isolation=ENCODINGS, threshold=math.inf)
        for name in match.could_be_from_charset
    ]
    return ENCODINGS[min(ranked, default=[0])[-1]]
