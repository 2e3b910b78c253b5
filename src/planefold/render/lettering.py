"""Fonts, and text as outlines."""

from functools import cache, lru_cache

import numpy as np
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from planefold.arrays import Array

FAMILY = "DejaVu Sans"  # It comes with matplotlib.
# From a line's middle down to its baseline, in ems. The player uses the same.
BASELINE = 0.35

_glyphs: dict[str, tuple[Array, Array]] = {}


@cache
def _covers(file: str) -> frozenset[int]:
    return frozenset(get_font(file).get_charmap())


@cache
def _family_for(character: str) -> str:
    """The default family, or for other scripts an installed one that has the character."""
    if character.isascii() or ord(character) in _covers(findfont(FAMILY)):
        return FAMILY
    fonts = (f for f in fontManager.ttflist if "Last Resort" not in f.name)
    return next((f.name for f in fonts if ord(character) in _covers(f.fname)), FAMILY)


def font(text: str, bold: bool) -> FontProperties:
    families = [FAMILY, *sorted(set(map(_family_for, text)) - {FAMILY})]
    return FontProperties(families, "normal", weight="bold" if bold else "normal", size=1)


@lru_cache(4096)
def outline(text: str, bold: bool, align: float) -> Path:
    """A line of text one unit high, anchored at the origin as a Text mark is."""
    face = text_to_path._get_font(font(text, bold))  # type: ignore[attr-defined]
    placed, new, _ = text_to_path.get_glyphs_with_font(face, text, _glyphs, True)  # type: ignore
    _glyphs.update(new)  # type: ignore[arg-type]
    if not any(len(_glyphs[name][0]) for name, *_ in placed):
        return Path(np.zeros((1, 2)))
    vertices = np.concatenate([_glyphs[name][0] + (x, y) for name, x, y, _ in placed])
    vertices /= text_to_path.FONT_SCALE
    codes = np.concatenate([_glyphs[name][1] for name, *_ in placed])
    return Path(vertices - (align * vertices[:, 0].max(), BASELINE), codes)
