"""The colours of positive and negative weights and values."""

import numpy as np

from planefold.arrays import Numeric
from planefold.scene import Key
from planefold.scene.theme import NEGATIVE, POSITIVE


def sign_colour(x: Numeric) -> Numeric:
    return np.where(x < 0, NEGATIVE, POSITIVE)


def sign_keys(what: str = "weight") -> list[Key]:
    return [Key.line(f"positive {what}", POSITIVE), Key.line(f"negative {what}", NEGATIVE)]
