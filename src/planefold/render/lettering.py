"""Fonts, and text as outlines."""

import logging
import re
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache

import numpy as np
from matplotlib import __version_info__, get_cachedir
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from planefold.arrays import Array
from planefold.progress import remark
from planefold.scene.words import width

# These come with matplotlib.
GENERIC = {"sans-serif": "DejaVu Sans", "serif": "DejaVu Serif", "monospace": "DejaVu Sans Mono"}
FAMILY = GENERIC["sans-serif"]
# This has a box for every character, and comes with matplotlib from 3.11.
LAST_RESORT = "Last Resort High-Efficiency"
SAMPLE = "The network's answer for each of 1,000 rows, layer by layer"
# From a line's middle down to its baseline, in ems. The player uses the same.
BASELINE = 0.35
# What no font draws and XML forbids: control codes, half characters and non-characters.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")

_glyphs: dict[str, tuple[Array, Array]] = {}
_unmet: list[str] = []
_remark_once = cache(remark)


def printable(text: str) -> str:
    return UNPRINTABLE.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)


@contextmanager
def quietly() -> Iterator[None]:
    """Silence matplotlib on missing weights, which are usual, and glyphs, which we report once."""
    log = logging.getLogger("matplotlib.font_manager")

    def other(record: logging.LogRecord) -> bool:
        return "font weight" not in str(record.msg)

    log.addFilter(other)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            yield
    finally:
        log.removeFilter(other)


def font(names: list[str], *, bold: bool) -> FontProperties:
    """Every property is given, so that none comes from the user's settings."""
    weight = "bold" if bold else "normal"
    return FontProperties(
        family=names, style="normal", variant="normal", weight=weight, stretch="normal", size=1
    )


@cache
def _file(family: str, *, bold: bool) -> str:
    with quietly():
        return findfont(font([family], bold=bold))


@cache
def _covered(file: str) -> frozenset[int]:
    try:
        return frozenset(get_font(file).get_charmap())
    except OSError:  # Matplotlib's list outlives a font that is removed.
        return frozenset()


@cache
def _installed() -> list[tuple[str, str]]:
    """Each family and one of its files, with those most like the default first."""
    files = {font.name: font.fname for font in fontManager.ttflist if font.name != LAST_RESORT}
    return sorted(files.items(), key=lambda f: ("Sans" not in f[0], "Mono" in f[0], f[0]))


@cache
def choose_family(wanted: tuple[str, ...]) -> str:
    """The first of a theme's fonts that is installed."""
    known = {name.lower(): name for name, _ in _installed()} | GENERIC
    for name in wanted:
        if name.lower() in known:
            return known[name.lower()]
    remark(f"No installed font is called {' or '.join(wanted)}, so {FAMILY} stands in for it.")
    return FAMILY


@cache
def narrowing(family: str) -> float:
    """What to multiply sizes by, for a family wider than the one that layouts allow for."""
    if family == FAMILY:
        return 1
    return min(1, width(SAMPLE, 1) / outline(SAMPLE, family=family).get_extents().x1)


@cache
def _family_for(character: str, first: str, *, bold: bool) -> str:
    """The `first` family if it has the character, and otherwise an installed one that does."""
    code = ord(character)
    if __version_info__ < (3, 11) and unicodedata.bidirectional(character) in ("R", "AL"):
        _remark_once("Right-to-left text needs matplotlib 3.11 or later, except in SVG and HTML.")
    for family in (first, FAMILY):
        if code in _covered(_file(family, bold=bold)):
            return family
    for family, file in _installed():
        # Finding a family's own file is slow, and a system may have thousands.
        if code in _covered(file) and code in _covered(_file(family, bold=bold)):
            return family
    if not _unmet:
        _unmet.append(character)
        remark(
            f"No installed font has {character} (U+{ord(character):04X}), so a box stands for each "
            "such character, except in SVG and HTML. Install a font that has it, such as one of "
            f"Noto's, and delete matplotlib's list of fonts in {get_cachedir()}."
        )
    return LAST_RESORT if any(f.name == LAST_RESORT for f in fontManager.ttflist) else first


def families(text: str, first: str = FAMILY, *, bold: bool = False) -> list[str]:
    """The families that between them have all of a printable text."""
    others = {_family_for(character, first, bold=bold) for character in text} - {first}
    return [first, *sorted(others, key=lambda name: (name == LAST_RESORT, name))]


@lru_cache(1024)
def outline(text: str, *, bold: bool = False, align: float = 0, family: str = FAMILY) -> Path:
    """A line of text one unit high, anchored at the origin as a Text mark is."""
    text = printable(text)
    face = get_font([_file(name, bold=bold) for name in families(text, family, bold=bold)])
    face.set_size(text_to_path.FONT_SCALE, text_to_path.DPI)
    with quietly():
        placed, new, _ = text_to_path.get_glyphs_with_font(
            face, text, _glyphs, return_new_glyphs_only=True
        )
    _glyphs.update(new)
    if not any(len(_glyphs[name][0]) for name, *_ in placed):
        return Path(np.zeros((1, 2)))
    vertices = np.concatenate([_glyphs[name][0] + (x, y) for name, x, y, _ in placed])
    vertices /= text_to_path.FONT_SCALE
    codes = np.concatenate([_glyphs[name][1] for name, *_ in placed])
    return Path(vertices - (align * vertices[:, 0].max(), BASELINE), codes)
