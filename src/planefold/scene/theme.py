"""Colours and marker shapes. A scene names a colour by its role, and a theme gives it a value."""

from functools import cache

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.errors import check_choice

NONE, PAPER, INK, MUTED, FAINT, GRID, POSITIVE, NEGATIVE, ACCENT = range(9)

# Each in turn is as far as can be from those before it, in Oklab, for full colour vision,
# deuteranopia and protanopia at once. The dark theme has the same hues, lighter.
_CLASSES = {
    "light": "#2f6fd0 #f28e1c #14a38b #b02f5c #6cc0f2 #4e3a08 #58088a #08ee9e #9e6c08 #a880f8 "
    "#dad008 #f86cb2 #126c76 #a8b276 #6c1244 #8a4ea8 #1c6208 #da6258 #263ab2 #e4a8bc",
    "dark": "#5287d8 #f4a143 #3cb39f #bd5278 #85cbf4 #806c3a #944eb2 #62da8a #bc9e76 #a894d0 "
    "#eeee08 #e4b2c6 #088a94 #dae4b2 #da4ea8 #e480f8 #4e9408 #da6c58 #5858da #f880a8",
}
_CLASS_COUNT, _STEPS = 20, 49
_FIRST_CLASS = ACCENT + 1
_FIRST_RAMP = _FIRST_CLASS + _CLASS_COUNT
_FIRST_SIGNED = _FIRST_RAMP + _STEPS

_ROLES = {
    "light": "#000000 #ffffff #1b2029 #636d7c #b9c0cb #eceff3 #3d5573 #d23f57 #8a3ffc",
    "dark": "#000000 #14171d #edf0f5 #9aa4b4 #505968 #242932 #a9c3e6 #f2687d #be95ff",
}
_RAMP = "#3b2f80 #3268a8 #1f9e9a #7cc460 #f2c12e"
THEMES = tuple(_ROLES)


def _polygon(corners: int, radius: float, turn: float = 0, inner: float = 1) -> Array:
    angles = np.pi / 2 + turn + 2 * np.pi * np.arange(corners) / corners
    radii = radius * np.where(np.arange(corners) % 2, inner, 1)
    return (radii * np.array([np.cos(angles), np.sin(angles)])).T


# Outlines of about equal weight, for a marker of size 1. Shape 0 is drawn as a true circle.
# Their number shares no factor with the colours', so no two classes have both alike.
SHAPES = [
    _polygon(24, 0.5),
    _polygon(3, 0.7),
    _polygon(4, 0.62, np.pi / 4),
    _polygon(4, 0.65),
    _polygon(3, 0.7, np.pi),
    _polygon(10, 0.75, inner=0.5),
    _polygon(8, 0.75, np.pi / 4, inner=0.5),
]


def class_colour(index: Numeric) -> Numeric:
    return _FIRST_CLASS + index - _CLASS_COUNT * np.floor(index / _CLASS_COUNT)


def class_shape(index: Numeric) -> Numeric:
    return index - len(SHAPES) * np.floor(index / len(SHAPES))


def ramp(share: Numeric) -> Numeric:
    """The colour of a quantity between 0 and 1."""
    return _FIRST_RAMP + np.floor(np.clip(share, 0, 1) * (_STEPS - 1) + 0.5)


def signed(share: Numeric) -> Numeric:
    """The colour of a quantity between −1 and 1: NEGATIVE, through PAPER, to POSITIVE."""
    return ramp((share + 1) / 2) + _STEPS


def _rgb(names: str) -> Array:
    return np.array([list(bytes.fromhex(name[1:])) for name in names.split()]) / 255


def _gradient(stops: Array) -> Array:
    places = np.linspace(0, len(stops) - 1, _STEPS)
    return np.stack([np.interp(places, np.arange(len(stops)), c) for c in stops.T], axis=1)


@cache
def palette(theme: str) -> Array:
    """Red, green, blue and opacity from 0 to 1, (colours, 4)."""
    check_choice("theme", theme, THEMES)
    roles = _rgb(_ROLES[theme])
    lift = 0.17 if theme == "dark" else 0
    quantities = lift + (1 - lift) * _gradient(_rgb(_RAMP))
    signs = _gradient(roles[[NEGATIVE, PAPER, POSITIVE]])
    colours = np.concatenate([roles, _rgb(_CLASSES[theme]), quantities, signs])
    return np.column_stack([colours, np.arange(len(colours)) != NONE])
