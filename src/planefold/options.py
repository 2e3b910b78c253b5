"""Reading an option from a Python value or from the command line's text."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from planefold.errors import PlanefoldError, check_choice


def items(value: Any) -> list[Any]:
    """A list, from a sequence, one value, None, or text such as "a, b"."""
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    value = value.tolist() if hasattr(value, "tolist") else value
    return [] if value is None else list(value) if isinstance(value, Iterable) else [value]


def without_none(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were given."""
    return {name: value for name, value in options.items() if value is not None}


def flag(name: str, value: Any) -> bool:
    word = str(value).strip().lower()
    check_choice(f"value of {name}", word, ("true", "false", "yes", "no", "1", "0"))
    return word in ("true", "yes", "1")


def real(name: str, value: Any, low: float = -1e300, high: float = 1e300) -> float:
    if not low <= as_float(value) <= high:
        within = f" from {low:,.12g} to {high:,.12g}" if high < 1e300 else ""
        raise PlanefoldError(f"{name} must be a number{within}, not {value!r}.")
    return float(value)


def whole(name: str, value: Any, low: int, high: int) -> int:
    if not (as_float(value).is_integer() and low <= float(value) <= high):
        raise PlanefoldError(
            f"{name} must be a whole number from {low} to {high:,}, not {value!r}."
        )
    # A float would lose the last digits of a large seed.
    return int(value) if str(value).isdecimal() else int(float(value))


def as_float(value: Any) -> float:
    """NaN for what is not one number."""
    try:
        return math.nan if isinstance(value, bool) or np.ndim(value) else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def matching(text: str, names: Sequence[Any]) -> int | None:
    """The place of a name, with outer spaces ignored, and case too if that finds none."""
    for fold in (str.strip, lambda name: name.strip().casefold()):
        if fold(text) in (folded := [fold(str(name)) for name in names]):
            return folded.index(fold(text))
    return None


def positions(kind: str, wanted: Any, names: Sequence[str]) -> list[int]:
    """The places of some names. One name may hold a comma."""
    found = []
    for name in [wanted] if isinstance(wanted, str) and wanted in names else items(wanted):
        if (place := matching(str(name), names)) is None:
            check_choice(kind, name, names)
        found.append(place or 0)
    return found
