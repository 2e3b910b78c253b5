"""One row of results, and the table that rows make."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

# Public tables, which are not part of the project. Rows that need them are left out without them.
TABLES = Path(__file__).parents[2] / "shared" / "data" / "tables"


@dataclass(frozen=True)
class Row:
    """`met` is None for a figure that has no target."""

    work: str
    ours: str
    peers: str = ""
    result: str = ""
    target: str = ""
    met: bool | None = None


def best_of(repeats: int, work: Callable[[], object]) -> float:
    """The shortest of several timings, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def cost(*arguments: object, python: object = sys.executable) -> tuple[float, float]:
    """The seconds and peak bytes of one Python process."""
    start = time.perf_counter()
    command = [str(word) for word in (python, *arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def shown(seconds: float, peak: float) -> str:
    return f"{seconds:.1f} s, {peak / 1e9:.2f} GB"


def table(rows: Iterable[Row]) -> str:
    verdicts = {True: "yes", False: "**no**", None: ""}
    lines = ["| work | Planefold | peers | result | target | met |", "|" + " --- |" * 6]
    for r in rows:
        lines.append(
            f"| {r.work} | {r.ours} | {r.peers} | {r.result} | {r.target} | {verdicts[r.met]} |"
        )
    return "\n".join(lines)


def show(rows: Iterable[Row]) -> None:
    print(table(rows))
