"""Time and peak memory on large tables, each in a process of its own."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.report import Row, show

SIZES = (100_000, 1_000_000)
COLUMNS = 20
BUDGET_SECONDS, BUDGET_BYTES = 60, 2e9

# Three clusters, at full precision: the longest that such a file gets.
WRITE = """
import sys, duckdb
path, rows, columns = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
noise = "(hash(range * 1000 + {0}) / 2 ** 63 + hash(-range * 1000 - {0} - 1) / 2 ** 63)"
features = [f"{noise.format(j)} + (range + {j}) % 3 * 0.4 AS f{j}" for j in range(columns)]
label = "['ant', 'bee', 'wasp'][1 + range % 3] AS y"
duckdb.execute("SET enable_progress_bar = false")
duckdb.sql(f"SELECT {', '.join(features)}, {label} FROM range({rows})").write_csv(path)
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


def measure() -> list[Row]:
    rows = []
    with TemporaryDirectory() as folder:
        path, out = Path(folder, "table.csv"), Path(folder, "predictions.csv")
        for count in SIZES:
            cost("-c", WRITE, path, count, COLUMNS)
            size = f"{count:,} rows × {COLUMNS} columns ({path.stat().st_size / 1e6:.0f} MB)"
            ours, peer = cost("-c", READ, path), cost("-c", PEER, path)
            ratio = f"{peer[0] / ours[0]:.1f}×"
            rows.append(Row(f"read a CSV, {size}", shown(*ours), f"pandas {shown(*peer)}", ratio))
            rows.append(Row(f"predict, {size}", shown(*cost("-c", PREDICT, path, out, COLUMNS))))
            rows.append(explain_row(path, size))
    return rows


if __name__ == "__main__":
    show(measure())
