"""Weights and values in a diagram: the colour of their sign, and their short spellings."""

import numpy as np

from planefold.arrays import Numeric
from planefold.scene import Key, number, significant
from planefold.scene.theme import NEGATIVE, POSITIVE


def sign_colour(x: Numeric) -> Numeric:
    return np.where(x < 0, NEGATIVE, POSITIVE)


def sign_keys(what: str = "weight") -> list[Key]:
    return [Key.line(f"positive {what}", POSITIVE), Key.line(f"negative {what}", NEGATIVE)]


def figures(x: Numeric) -> Numeric:
    """Numbers short enough for a circle."""
    return np.where(
        (np.abs(x) < 10) * ((np.abs(x) >= 0.1) + (x == 0)),
        number(x, 2),
        significant(x, 2 + (np.abs(x) >= 10)),
    )


def plain(x: Numeric, digits: int = 0) -> Numeric:
    """Numbers, short or to so many digits, without the zeros that round ones do not need."""

    def is_whole(y: Numeric) -> Numeric:
        return (np.abs(y - np.floor(y + 0.5)) <= 1e-9 * np.abs(y)) * (np.abs(y) < 1e6)

    full = significant(x, digits) if digits else figures(x)
    return np.where(is_whole(x), number(x, 0), np.where(is_whole(10 * x), number(x, 1), full))
