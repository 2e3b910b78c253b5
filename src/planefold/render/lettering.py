"""Fonts, and text as outlines."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache

import numpy as np
from matplotlib import get_cachedir
from matplotlib.font_manager import FontPath, FontProperties, findfont, fontManager, get_font
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from planefold.arrays import Array
from planefold.progress import remark

# Both come with matplotlib. The second has a box for every character.
FAMILY, BOXES = "DejaVu Sans", "Last Resort High-Efficiency"
# From a line's middle down to its baseline, in ems. The player uses the same.
BASELINE = 0.35
# What no font draws and XML forbids: control codes, half characters and non-characters.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")

_glyphs: dict[str, tuple[Array, Array]] = {}
_unmet: list[str] = []


def printable(text: str) -> str:
    return UNPRINTABLE.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)


@contextmanager
def any_weight() -> Iterator[None]:
    """Take a font's nearest weight in silence. Many scripts' fonts have just one."""
    log = logging.getLogger("matplotlib.font_manager")

    def other(record: logging.LogRecord) -> bool:
        return "font weight" not in str(record.msg)

    log.addFilter(other)
    try:
        yield
    finally:
        log.removeFilter(other)


def font(names: list[str], bold: bool) -> FontProperties:
    """Every property is given, so that none comes from the user's settings."""
    weight = "bold" if bold else "normal"
    return FontProperties(
        family=names, style="normal", variant="normal", weight=weight, stretch="normal", size=1
    )


@cache
def _file(family: str, bold: bool) -> str:
    with any_weight():
        return findfont(font([family], bold))


@cache
def _covered(file: str) -> frozenset[int]:
    try:
        return frozenset(get_font(file).get_charmap())
    except OSError:  # Matplotlib's list outlives a font that is removed.
        return frozenset()


@cache
def _installed() -> list[tuple[str, str]]:
    """Each family and one of its files, with those most like the default first."""
    files = {f.name: FontPath(f.fname, f.index) for f in fontManager.ttflist if f.name != BOXES}
    return sorted(files.items(), key=lambda f: ("Sans" not in f[0], "Mono" in f[0], f[0]))


@cache
def _family_for(character: str, bold: bool) -> str:
    """The default family, or for other scripts an installed one that has the character."""
    code = ord(character)
    if character.isascii() or code in _covered(_file(FAMILY, bold)):
        return FAMILY
    for family, file in _installed():
        # Finding a family's own file is slow, and a system may have thousands.
        if code in _covered(file) and code in _covered(_file(family, bold)):
            return family
    if not _unmet:
        _unmet.append(character)
        remark(
            f"No installed font has {character} (U+{ord(character):04X}), so a box stands for each "
            "such character, except in SVG and HTML. Install a font that has it, such as one of "
            f"Noto's, and delete matplotlib's list of fonts in {get_cachedir()}."
        )
    return BOXES


def families(text: str, bold: bool) -> list[str]:
    """The families that between them have all of a printable text."""
    others = {_family_for(character, bold) for character in text} - {FAMILY}
    return [FAMILY, *sorted(others, key=lambda name: (name == BOXES, name))]


@lru_cache(1024)
def outline(text: str, bold: bool, align: float) -> Path:
    """A line of text one unit high, anchored at the origin as a Text mark is."""
    text = printable(text)
    face = get_font([_file(family, bold) for family in families(text, bold)])
    face.set_size(text_to_path.FONT_SCALE, text_to_path.DPI)
    placed, new, _ = text_to_path.get_glyphs_with_font(face, text, _glyphs, True)
    _glyphs.update(new)
    if not any(len(_glyphs[name][0]) for name, *_ in placed):
        return Path(np.zeros((1, 2)))
    vertices = np.concatenate([_glyphs[name][0] + (x, y) for name, x, y, _ in placed])
    vertices /= text_to_path.FONT_SCALE
    codes = np.concatenate([_glyphs[name][1] for name, *_ in placed])
    return Path(vertices - (align * vertices[:, 0].max(), BASELINE), codes)
