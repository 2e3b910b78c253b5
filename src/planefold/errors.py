"""The one error that a user can cause, and the usual way to word it."""

from collections.abc import Iterable


class PlanefoldError(ValueError):
    """A mistake in what the user supplied. The message names the cause and the repair."""


class NeedsOption(PlanefoldError):
    """A mistake that an option mends. A page words its own advice from `cause` and `option`."""

    def __init__(self, cause: str, option: str, advice: str) -> None:
        super().__init__(cause, option, advice)
        self.cause, self.option, self.advice = cause, option, advice

    def __str__(self) -> str:
        return f"{self.cause} {self.advice}"


def listed(items: Iterable[object], most: int = 12) -> str:
    """Join items for a message, abridging a long list."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def plural(noun: str, count: int) -> str:
    if count == 1:
        return noun
    return noun + ("es" if noun.endswith("s") else "s")


def check_choice(kind: str, value: object, allowed: Iterable[object]) -> None:
    """Refuse a value that is not among those allowed."""
    allowed = list(allowed)
    if value not in allowed:
        choices = f"Choose from: {listed(allowed, 30)}" if allowed else "There are none"
        raise PlanefoldError(f"Unknown {kind} {value!r}. {choices}.")
