"""The refusals that a caller of the dense importers can act on."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from math import prod

from planefold import limits
from planefold.errors import PlanefoldError


class NotDense(PlanefoldError):
    """A model that is no chain of dense layers within the limits. It may still be run.

    `what` names the part that is not, and `message` says so where the usual sentence does not fit.
    """

    def __init__(self, what: str, message: str = "") -> None:
        usual = "Only a plain chain of dense layers and activations can be read."
        super().__init__(message or f"The model uses {what}. {usual}")
        self.what = what


class CannotRun(Exception):
    """The source of a model cannot be run here, so an import cannot be checked against it."""


def check_size(count: float, limit: int, what: str) -> None:
    """Like `limits.check`, for the size of a model."""
    try:
        limits.check(count, limit, what)
    except PlanefoldError as error:
        raise NotDense(f"more than {limit:,} {what}", str(error)) from None


def check_weights(shapes: Iterable[Sequence[float]]) -> None:
    """Check the sizes that stored tensors claim, the matrices' apart from the vectors'."""
    sizes = [(len(shape) > 1, prod(map(float, shape))) for shape in shapes]
    for kind in (True, False):
        check_size(sum(n for is_matrix, n in sizes if is_matrix == kind), limits.WEIGHTS, "weights")


def one_line(error: Exception, most: int = 300) -> str:
    """The start of another library's error, to quote within a sentence."""
    return " ".join(str(error).split())[:most].rstrip(".")


@contextmanager
def in_words(message: Callable[[Exception], str]) -> Iterator[None]:
    """Turn any error of another library's code, or of the user's, into a PlanefoldError."""
    try:
        yield
    except PlanefoldError:
        raise
    except Exception as error:
        raise PlanefoldError(message(error)) from error
