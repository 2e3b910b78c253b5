"""Time and peak memory on large tables.

Each figure is of a whole process, on every core. The files hold random numbers at full precision,
and a label of three classes. Reading is the best of three runs.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.report import Row, show

LONG, WIDE = (1_000_000, 20), (200, 9_999)
BUDGET_SECONDS, BUDGET_BYTES = 20, 2e9

# Three clusters, at full precision: the longest that such a file gets.
WRITE = """
import sys, numpy as np, polars as pl
path, rows, columns = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
y = np.arange(rows) % 3
X = np.random.default_rng(0).normal(size=(rows, columns)) + (y[:, None] + range(columns)) % 3 * 0.4
frame = pl.DataFrame(X, [f"f{j}" for j in range(columns)], orient="row")
frame.with_columns(y=np.array(["ant", "bee", "wasp"])[y]).write_csv(path)
"""
READ = "import sys, planefold; planefold.dataset(sys.argv[1], label='y')"
PEER = "import sys, pandas; pandas.read_csv(sys.argv[1])"
PREDICT = """
import sys, numpy as np, planefold as pf
from planefold.data.predictions import predictions_csv
count = int(sys.argv[3])
layer = pf.Layer(np.eye(count, 3), np.zeros(3), "softmax")
predictions_csv(pf.Network([layer], [f"f{j}" for j in range(count)]), sys.argv[1], sys.argv[2])
"""


def cost(*arguments: object) -> tuple[float, float]:
    """The seconds and peak bytes of one Python process."""
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def shown(seconds: float, peak: float) -> str:
    return f"{seconds:.1f} s, {peak / 1e9:.2f} GB"


def explain_row(path: Path, size: str) -> Row:
    page = path.with_suffix(".html")
    seconds, peak = cost("-m", "planefold", "explain", path, "--label", "y", "-o", page)
    met = seconds <= BUDGET_SECONDS and peak <= BUDGET_BYTES
    target = f"{BUDGET_SECONDS} s, {BUDGET_BYTES / 1e9:g} GB"
    return Row(f"`explain`, {size}", shown(seconds, peak), target=target, met=met)


def read_row(path: Path, size: str, most: float | None) -> Row:
    """Reading the table, which may take `most` times as long as pandas."""
    ours, peer = (min(cost("-c", script, path) for _ in range(3)) for script in (READ, PEER))
    ratio = ours[0] / peer[0]
    return Row(
        f"read a CSV, {size}",
        shown(*ours),
        f"pandas {shown(*peer)}",
        f"{ratio:.1f}× its time",
        target=f"at most {most:g}×" if most else "",
        met=ratio <= most if most else None,
    )


def measure() -> list[Row]:
    rows = []
    with TemporaryDirectory() as folder:
        path, out = Path(folder, "table.csv"), Path(folder, "predictions.csv")
        for shape in (LONG, WIDE):
            cost("-c", WRITE, path, *shape)
            size = "{:,} rows × {:,} columns ({:.0f} MB)".format(*shape, path.stat().st_size / 1e6)
            rows.append(read_row(path, size, most=2 if shape == LONG else None))
            rows.append(Row(f"predict, {size}", shown(*cost("-c", PREDICT, path, out, shape[1]))))
            rows.append(explain_row(path, size))
    return rows


if __name__ == "__main__":
    show(measure())
