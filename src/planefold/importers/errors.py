"""The refusals that a caller of the dense importers can act on."""

from collections.abc import Iterable, Sequence
from math import prod

from planefold import limits
from planefold.errors import PlanefoldError


class NotDense(PlanefoldError):
    """A sound model that is not a chain of dense layers. `what` names the part that is not."""

    def __init__(self, what: str) -> None:
        super().__init__(what)
        self.what = what

    def __str__(self) -> str:
        return (
            f"The model uses {self.what}. "
            "Only a plain chain of dense layers and activations can be read."
        )


class TooLarge(NotDense):
    """A model past the limits of a dense network. It may still be run and recorded."""

    def __init__(self, what: str, reason: str) -> None:
        super().__init__(what)
        self._reason = reason

    def __str__(self) -> str:
        return self._reason


class CannotRun(Exception):
    """The source of a model cannot be run here, so an import cannot be checked against it."""


def check_size(count: float, limit: int, what: str) -> None:
    """Like `limits.check`, for the size of a model."""
    try:
        limits.check(count, limit, what)
    except PlanefoldError as error:
        raise TooLarge(f"more than {limit:,} {what}", str(error)) from None


def check_weights(shapes: Iterable[Sequence[float]]) -> None:
    """Check the sizes that stored tensors claim, the matrices' apart from the vectors'."""
    sizes = [(len(shape) > 1, prod(map(float, shape))) for shape in shapes]
    for kind in (True, False):
        check_size(sum(n for is_matrix, n in sizes if is_matrix == kind), limits.WEIGHTS, "weights")


def one_line(error: Exception, most: int = 300) -> str:
    """The start of another library's error, to quote within a sentence."""
    return " ".join(str(error).split())[:most].rstrip(".")
