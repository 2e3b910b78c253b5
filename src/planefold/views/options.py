"""Reading a view's own options, from Python values or the command line's text."""

from typing import Any

from planefold.errors import PlanefoldError, check_choice
from planefold.network.layer import frozen_numbers


def flag(name: str, value: Any) -> bool:
    word = str(value).strip().lower()
    check_choice(f"value of {name}", word, ("true", "false", "yes", "no", "1", "0"))
    return word in ("true", "yes", "1")


def real(name: str, value: Any, low: float = -1e300, high: float = 1e300) -> float:
    """One finite number within limits."""
    within = f" from {low:,.12g} to {high:,.12g}" * (high < 1e300)
    mistake = PlanefoldError(f"{name} must be a number{within}, not {value!r}.")
    try:
        number = frozen_numbers(value, name)
    except PlanefoldError as error:
        raise mistake from error
    if number.ndim or not low <= number <= high:
        raise mistake
    return float(number)
