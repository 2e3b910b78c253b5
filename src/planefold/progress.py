"""Progress bars and remarks, which go to standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def remark(text: str) -> None:
    """Tell the user something that is not a result."""
    print(text, file=sys.stderr)


@contextmanager
def progress(what: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share done. Only a terminal gets a bar."""
    if not sys.stderr.isatty():
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(what, total=1)
        yield lambda share: bar.update(task, completed=share)
