"""Whole processes: starting up, the first run, and `explain` beside a scikit-learn script."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import planefold as pf
from benchmarks.report import Row, best_of, show

PENGUINS = Path(pf.__file__).parent / "data" / "penguins.csv"
COMMAND = [sys.executable, "-m", "planefold"]

PEER = """
import sys
import matplotlib.pyplot as plt
import pandas as pd
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

table = pd.read_csv(sys.argv[1])
X = table.select_dtypes("number").iloc[:, :2].dropna()
y = table.species[X.index].factorize()[0]
model = make_pipeline(StandardScaler(), MLPClassifier(random_state=0)).fit(X, y)
DecisionBoundaryDisplay.from_estimator(model, X).ax_.scatter(*X.T.values, c=y)
plt.savefig("peer.png")
"""


def seconds(words: list, folder: str, repeats: int = 7, **variables: str) -> float:
    environment = os.environ | {"MPLBACKEND": "agg"} | variables
    options = {"cwd": folder, "env": environment, "check": True, "capture_output": True}
    return best_of(repeats, lambda: subprocess.run(words, **options))


def within(work: str, taken: float, budget: float) -> Row:
    return Row(work, f"{taken:.2f} s", target=f"{budget:g} s", met=taken <= budget)


def measure() -> list[Row]:
    explain = [*COMMAND, "explain", PENGUINS, "--label", "species", "-o", "page.html"]
    with tempfile.TemporaryDirectory() as folder:
        ours = seconds(explain, folder)
        peer = seconds([sys.executable, "-c", PEER, PENGUINS], folder)
        fresh = {"NUMBA_CACHE_DIR": f"{folder}/numba"}
        return [
            Row(
                "`explain` on penguins, whole process",
                f"{ours:.2f} s",
                f"`MLPClassifier` and one boundary plot {peer:.2f} s",
                f"{peer / ours:.2f}×",
                "1×",
                ours <= peer,
            ),
            within("`planefold --help`", seconds([*COMMAND, "--help"], folder), 0.3),
            within(
                "`import planefold`",
                seconds([sys.executable, "-c", "import planefold"], folder),
                0.3,
            ),
            within(
                "the first `explain`, compiling included", seconds(explain, folder, 1, **fresh), 20
            ),
        ]


if __name__ == "__main__":
    show(measure())
