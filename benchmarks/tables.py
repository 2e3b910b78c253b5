"""Time and peak memory on large tables.

Each figure is of a whole process, on every core. The files hold random numbers, with two decimals
or at full precision, and a label of three classes. Reading is the best of three runs. For
`predict`, pandas reads the file and writes it back with as many new columns.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import planefold as pf
from benchmarks.report import Row, cost, show, shown

LONG, WIDE = (1_000_000, 20), (200, 9_999)
BUDGET_SECONDS, BUDGET_BYTES = 20, 2e9

# Three clusters. With 17 decimals, such a file is as long as it gets.
WRITE = """
import sys, numpy as np, polars as pl
path, rows, columns, decimals = sys.argv[1], *map(int, sys.argv[2:])
y = np.arange(rows) % 3
X = np.random.default_rng(0).normal(size=(rows, columns)) + (y[:, None] + range(columns)) % 3 * 0.4
frame = pl.DataFrame(X.round(decimals), [f"f{j}" for j in range(columns)], orient="row")
frame.with_columns(y=np.array(["ant", "bee", "wasp"])[y]).write_csv(path)
"""
READ = "import sys, planefold; planefold.dataset(sys.argv[1], label='y')"
PEER = "import sys, pandas; pandas.read_csv(sys.argv[1])"
PEER_PREDICT = """
import sys, numpy as np, pandas
frame = pandas.read_csv(sys.argv[1])
shares = np.exp(frame.iloc[:, :3].to_numpy())
frame["prediction"] = shares.argmax(axis=1)
frame[["P(0)", "P(1)", "P(2)"]] = (shares / shares.sum(axis=1, keepdims=True)).astype("float32")
frame.to_csv(sys.argv[2], index=False)
"""


def explain_row(path: Path, size: str) -> Row:
    page = path.with_suffix(".html")
    seconds, peak = cost("-m", "planefold", "explain", path, "--label", "y", "-o", page)
    met = seconds <= BUDGET_SECONDS and peak <= BUDGET_BYTES
    target = f"{BUDGET_SECONDS} s, {BUDGET_BYTES / 1e9:g} GB"
    return Row(f"`explain`, {size}", shown(seconds, peak), target=target, met=met)


def ratio_row(
    work: str, ours: tuple[float, float], peer: tuple[float, float], least: float | None
) -> Row:
    """A comparison with pandas, which should be at `least` so many times as fast."""
    ratio = peer[0] / ours[0]
    target, met = (f"{least:g}×", ratio >= least) if least else ("", None)
    return Row(
        work, shown(*ours), f"pandas {shown(*peer)}", f"{ratio:.1f}×", target=target, met=met
    )


def read_row(path: Path, size: str, least: float | None) -> Row:
    ours, peer = (min(cost("-c", script, path) for _ in range(3)) for script in (READ, PEER))
    return ratio_row(f"read a CSV, {size}", ours, peer, least)


def predict_row(path: Path, size: str) -> Row:
    columns = LONG[1]
    run, out = path.with_suffix(".npz"), path.with_name("predictions.csv")
    layer = pf.Layer(np.eye(columns, 3), np.zeros(3), "softmax")
    pf.Run(pf.Network([layer], [f"f{j}" for j in range(columns)])).save(run)
    ours = cost("-m", "planefold", "predict", run, path, "-o", out)
    return ratio_row(f"`predict`, {size}", ours, cost("-c", PEER_PREDICT, path, out), least=3)


def measure() -> list[Row]:
    rows = []
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for shape, decimals in ((LONG, 2), (LONG, 17), (WIDE, 17)):
            cost("-c", WRITE, path, *shape, decimals)
            size = "{:,} rows × {:,} columns ({:.0f} MB)".format(*shape, path.stat().st_size / 1e6)
            rows.append(read_row(path, size, least=1 if shape == LONG else None))
            if decimals == 2:
                rows.append(predict_row(path, size))
            else:
                rows.append(explain_row(path, size))
    return rows


if __name__ == "__main__":
    show(measure())
