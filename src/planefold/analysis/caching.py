"""Working a thing out once for a run or a data set, however many views and sentences ask."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

Result = TypeVar("Result")


def once(function: Callable[..., Result]) -> Callable[..., Result]:
    """Keep the latest result for as long as the first argument lives. It must not refer to that."""
    known: WeakKeyDictionary[object, tuple[Hashable, Result]] = WeakKeyDictionary()

    @wraps(function)
    def remembering(owner: object, *others: Hashable) -> Result:
        if owner not in known or known[owner][0] != others:
            known[owner] = others, function(owner, *others)
        return known[owner][1]

    return remembering
