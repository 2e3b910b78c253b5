"""Colours and marker shapes. A scene names a colour by its role, and a theme gives it a value."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Annotated, Any, final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.errors import PlanefoldError, check_choice
from planefold.options import Help, items, real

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
_FIRST_AREA = _FIRST_SIGNED + _STEPS
CLASS_COLOURS = range(_FIRST_CLASS, _FIRST_RAMP)

_ROLES = {
    "light": "#000000 #ffffff #1b2029 #636d7c #b9c0cb #eceff3 #3d5573 #d23f57 #7430e0",
    "dark": "#000000 #14171d #edf0f5 #9aa4b4 #505968 #242932 #a9c3e6 #f2687d #be95ff",
}
_RAMP = "#3b2f80 #3268a8 #1f9e9a #7cc460 #f2c12e"
THEMES = tuple(_ROLES)
# On a background of the user's, how far each grey lies from it towards the ink.
_GREYS = {MUTED: 0.7, FAINT: 0.3, GRID: 0.08}
# Ordinary text is 12 pixels of the scene high, which a screen shows as 9 points.
TEXT_PIXELS, SCREEN_POINTS, SMALLEST_POINTS = 12, 9, 6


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


def area_colour(index: Numeric) -> Numeric:
    """A class's colour for a thin wash. On dark paper it is purer, or it would turn to grey."""
    return class_colour(index) - _FIRST_CLASS + _FIRST_AREA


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


@final
@dataclass(frozen=True)
class Theme:
    """The look of a still, film or page. A colour is anything that matplotlib takes for one.

    `colors` are for the classes, in order; any further classes get default ones. `background` is
    a colour, "none" (or None) for transparent, or "auto" for that of the `mode`: "light", "dark",
    or "auto", which suits the background, and without one is light or follows a page's reader.
    `font` is a family, or several to try in turn. `font_size` is in points.
    """

    colors: Annotated[Any, Help("The classes' colours, in order.", "A,B")] = ()
    background: Annotated[Any, Help("A colour, or none.", "COLOUR")] = "auto"
    accent: Annotated[Any, Help("The colour of X and of controls.", "COLOUR")] = None
    font: Annotated[Any, Help("A font family, such as serif.", "NAME")] = "sans-serif"
    font_size: Annotated[Any, Help("The size of text, in points.")] = None
    mode: str = "auto"

    def __post_init__(self) -> None:
        check_choice("theme", self.mode, (*THEMES, "auto"))
        if isinstance(self.colors, Mapping):
            raise PlanefoldError("colors is a list, in the order of the classes.")
        colours = getattr(self.colors, "colors", self.colors)  # A listed colormap has them.
        checked: dict[str, Any] = {
            "colors": tuple(_hex("colors", colour) for colour in items(colours)),
            "font": tuple(map(_family, items(self.font))) or ("sans-serif",),
        }
        if str(self.background).lower() in ("none", "transparent"):
            checked["background"] = "none"
        elif str(self.background) != "auto":
            checked["background"] = paper = _hex("background", self.background)
            # At this luminance, light and dark ink stand out equally.
            is_dark = _rgb(paper)[0] ** 2.2 @ [0.213, 0.715, 0.072] < 0.19
            checked["mode"] = THEMES[int(is_dark)] if self.mode == "auto" else self.mode
        if self.accent is not None:
            checked["accent"] = _hex("accent", self.accent)
        if self.font_size is not None:
            checked["font_size"] = real("font_size", self.font_size, SMALLEST_POINTS, 24)
        vars(self).update(checked)

    @staticmethod
    def of(value: "ThemeLike") -> "Theme":
        """A theme from itself, its mode, a dictionary of its fields, or None."""
        if isinstance(value, Mapping):
            for name in value:
                check_choice("part of a theme", name, [field.name for field in fields(Theme)])
            return Theme(**value)
        if isinstance(value, Theme):
            return value
        return Theme(mode="auto" if value is None else value)

    @property
    def is_transparent(self) -> bool:
        return bool(self.background == "none")

    @property
    def text_scale(self) -> float:
        """How much larger than usual text is on a screen."""
        return float(self.font_size or SCREEN_POINTS) / SCREEN_POINTS

    def in_mode(self, mode: str) -> "Theme":
        """This theme in `mode`, unless it has its own."""
        return replace(self, mode=mode) if self.mode == "auto" else self


ThemeLike = Theme | str | Mapping[str, Any] | None


def _hex(name: str, colour: Any) -> str:
    from matplotlib.colors import is_color_like, to_hex

    if not is_color_like(colour) or str(colour).lower() == "none":
        raise PlanefoldError(f"{name} takes colours such as '#0b6e4f' or 'teal', not {colour!r}.")
    return to_hex(colour)


def _family(name: object) -> str:
    """A font's name goes into CSS and SVG, so it may hold nothing that means something there."""
    family = name.strip("'\" ") if isinstance(name, str) else ""
    if not re.fullmatch(r"\w[\w .+-]*", family):
        raise PlanefoldError(f"font takes the name of a family, such as 'serif', not {name!r}.")
    return family


def palette(theme: ThemeLike) -> Array:
    """Red, green, blue and opacity from 0 to 1, (colours, 4)."""
    return _palette(Theme.of(theme).in_mode("light"))


@cache
def _palette(theme: Theme) -> Array:
    roles = _rgb(_ROLES[theme.mode])
    if theme.background.startswith("#"):
        roles[PAPER] = paper = _rgb(theme.background)[0]
        for role, share in _GREYS.items():
            roles[role] = np.round(255 * (paper + share * (roles[INK] - paper))) / 255
    if theme.accent:
        roles[ACCENT] = _rgb(theme.accent)[0]
    classes = _rgb(_CLASSES[theme.mode])
    chosen = _rgb(" ".join(theme.colors[:_CLASS_COUNT])).reshape(-1, 3)
    for colour in chosen:  # Each replaces the default that it could be taken for.
        classes = np.delete(classes, np.linalg.norm(classes - colour, axis=1).argmin(), axis=0)
    lift = 0.17 if theme.mode == "dark" else 0
    quantities = lift + (1 - lift) * _gradient(_rgb(_RAMP))
    signs = _gradient(roles[[NEGATIVE, PAPER, POSITIVE]])
    classes = np.concatenate([chosen, classes])
    pure = classes - 0.9 * classes.min(axis=1, keepdims=True)
    pure = pure / np.maximum(pure.max(axis=1, keepdims=True), 0.3)
    washes = pure if theme.mode == "dark" else classes
    colours = np.concatenate([roles, classes, quantities, signs, washes])
    return np.column_stack([colours, np.arange(len(colours)) != NONE])
