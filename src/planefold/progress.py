"""Progress bars and remarks, which go to standard error."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def remark(text: str) -> None:
    """Tell the user something that is not a result."""
    print("\n".join(map(printable, text.splitlines())), file=sys.stderr)


def printable(text: str) -> str:
    """The text with its control characters spelt out, so that a terminal does not obey them."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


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
