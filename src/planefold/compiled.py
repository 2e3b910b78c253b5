"""The one way that the package compiles a function."""

import inspect
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from planefold.progress import remark


def jit(
    function: Callable[..., Any] | None = None,
    *,
    uses: Sequence[Any] = (),
    cache: bool = True,
    **options: Any,
) -> Any:
    """Compile with Numba on first call, without the GIL, and keep the result on disk if possible.

    Numba notices edits to the function's own file alone, so `uses` lists the other modules whose
    code is compiled into it. `options` go to `numba.njit`. Division by zero follows NumPy.
    """
    if function is None:
        return partial(jit, uses=uses, cache=cache, **options)
    for module in uses:  # The cache's files are named after the function.
        function.__qualname__ += f"_{zlib.crc32(Path(inspect.getfile(module)).read_bytes()):x}"
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    if cache:
        with suppress(RuntimeError):  # No folder can be written, so each process compiles afresh.
            compiled._cache = _Cache(function)
    return compiled


class _Cache(FunctionCache):
    """Numba's cache, but quicker to read, and no cause of failure."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import all that it needs to compile, which takes longer than training.
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except (OSError, EOFError, UnpicklingError):
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # Such as a full disk.
            super().save_overload(signature, compiled)


class _Announcer(event.Listener):
    """Explains the pause, once. A function found in the cache raises no event."""

    said = False

    def on_start(self, compiling: event.Event) -> None:
        if not self.said and compiling.data["dispatcher"].__module__.startswith("planefold."):
            self.said = True
            remark("Compiling for this machine, which takes a few seconds on a first run.")

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
