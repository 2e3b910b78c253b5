"""The `planefold` command: it parses options, calls the library and prints."""

import io
import sys

from planefold.errors import PlanefoldError


def main() -> None:
    from planefold.cli.commands import app
    from planefold.progress import remark

    # A name in a script that the terminal cannot encode must not end the command.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="planefold")
    except PlanefoldError as error:
        remark(f"planefold: {error}")
        sys.exit(2)
