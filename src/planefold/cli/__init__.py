"""The `planefold` command: it parses options, calls the library and prints."""

import atexit
import gc
import io
import signal
import sys
from contextlib import suppress

from planefold.errors import PlanefoldError


def main() -> None:
    # Searching the imported modules for garbage, and again at exit, is a fifth of a short command.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    import click

    from planefold.cli.commands import app
    from planefold.progress import remark

    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot encode must not end the command. Flushing lines makes a
        # closed pipe or a full disk show while the command runs, and not as Python exits.
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    # Leaving by an exception removes drafts and temporary copies, as Ctrl-C does.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        if sys.stdout is None:
            raise PlanefoldError("Standard output is closed. Open it, or send it to a file.")
        sys.exit(app(prog_name="planefold", standalone_mode=False) or 0)
    except click.Abort:
        sys.exit(128 + signal.SIGINT)
    except click.ClickException as error:
        error.show()
    except PlanefoldError as error:
        remark(f"planefold: {error}")
    except OSError as error:
        remark(f"planefold: {error}")
        with suppress(OSError):  # Python would try again to write what is left.
            sys.stdout.close()
    sys.exit(2)
