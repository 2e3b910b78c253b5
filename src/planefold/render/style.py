"""A theme as a page needs it: CSS for its words and controls, and palettes for its canvases."""

from typing import Any

import numpy as np

from planefold.arrays import Array
from planefold.scene.theme import (
    ACCENT,
    CLASS_COLOURS,
    INK,
    MUTED,
    PAPER,
    SHAPES,
    THEMES,
    Theme,
    palette,
)

STACKS = {
    "sans-serif": '-apple-system, "Segoe UI", Roboto, "Helvetica Neue", Arial, sans-serif',
    "serif": 'Charter, Georgia, "Times New Roman", serif',
    "monospace": "ui-monospace, Menlo, Consolas, monospace",
}
ROLES = {"paper": PAPER, "ink": INK, "muted": MUTED, "accent": ACCENT}
# Borders and fills, by how far each lies from the paper towards the ink.
TINTS = {"faint": 0.17, "wash": 0.04}


def css(theme: Theme) -> str:
    """The custom properties that the style sheets use."""
    light, dark = (_colours(palette(theme.in_mode(mode))) for mode in THEMES)
    rules = {name: f"light-dark({light[name]}, {dark[name]})" for name in light}
    rules["background"] = "transparent" if theme.is_transparent else "var(--paper)"
    rules |= {"font": _font(theme), "text": f"{theme.text_scale:.4g}"}
    declared = " ".join(f"--{name}: {value};" for name, value in rules.items())
    return f".planefold {{ {declared} }}\n"


def look(theme: Theme) -> dict[str, Any]:
    """The script's `LOOK`."""
    return {
        "palettes": {mode: _hexes(palette(theme.in_mode(mode))) for mode in THEMES},
        "shapes": [shape.round(3).tolist() for shape in SHAPES],
        "classes": list(CLASS_COLOURS),
        "font": _font(theme),
        "text": theme.text_scale,
    }


def _font(theme: Theme) -> str:
    names = dict.fromkeys([*theme.font, "sans-serif"])
    return ", ".join(STACKS.get(name.lower(), f'"{name}"') for name in names)


def _colours(colours: Array) -> dict[str, str]:
    named = {name: colours[role] for name, role in ROLES.items()}
    for name, share in TINTS.items():
        named[name] = colours[PAPER] + share * (colours[INK] - colours[PAPER])
    return dict(zip(named, _hexes(np.array(list(named.values()))), strict=True))


def _hexes(rgba: Array) -> list[str]:
    return ["#" + rgb.tobytes().hex() for rgb in (rgba[:, :3] * 255).round().astype(np.uint8)]
