"""Whole processes: starting up, the first run, and `explain` beside scikit-learn scripts."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import planefold as pf
from benchmarks.report import TABLES, Row, best_of, show

PENGUINS = Path(pf.__file__).parent / "data" / "penguins.csv"
COMMAND = [sys.executable, "-m", "planefold"]

BOUNDARY_PLOT = """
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

SHAP_SUMMARY = """
import sys
import matplotlib.pyplot as plt
import pandas as pd
import shap
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

X = pd.read_csv(sys.argv[1], index_col=0)
y = X.pop("churn")
text = ("text", OneHotEncoder(sparse_output=False), make_column_selector(dtype_exclude="number"))
encoder = ColumnTransformer([text], remainder=StandardScaler())
model = make_pipeline(encoder, MLPClassifier(random_state=0)).fit(X, y)
inputs = encoder.transform(X)
explainer = shap.Explainer(lambda rows: model[-1].predict_proba(rows)[:, 1], inputs[-100:])
shap.summary_plot(explainer(inputs[:200]), feature_names=encoder.get_feature_names_out())
plt.savefig("peer.png")
"""


def seconds(words: list, folder: str, repeats: int = 7, **variables: str) -> float:
    environment = os.environ | {"MPLBACKEND": "agg"} | variables
    options = {"cwd": folder, "env": environment, "check": True, "capture_output": True}
    return best_of(repeats, lambda: subprocess.run(words, **options))


def within(work: str, taken: float, budget: float) -> Row:
    return Row(work, f"{taken:.2f} s", target=f"{budget:g} s", met=taken <= budget)


def explaining(table: Path, label: str) -> list:
    return [*COMMAND, "explain", table, "--label", label, "-o", "page.html"]


def beside(work: str, ours: float, peer: tuple[str, float], target: float) -> Row:
    name, theirs = peer
    return Row(
        f"`explain` on {work}, whole process",
        f"{ours:.2f} s",
        f"{name} {theirs:.2f} s",
        f"{theirs / ours:.2f}×",
        f"{target:g}×",
        theirs / ours >= target,
    )


def measure() -> list[Row]:
    explain, churn = explaining(PENGUINS, "species"), TABLES / "mlc_churn.csv"
    with tempfile.TemporaryDirectory() as folder:
        peer = seconds([sys.executable, "-c", BOUNDARY_PLOT, PENGUINS], folder)
        name = "`MLPClassifier` and one boundary plot"
        rows = [beside("penguins", seconds(explain, folder), (name, peer), 2)]
        if churn.exists():
            peer = seconds([sys.executable, "-c", SHAP_SUMMARY, churn], folder, 2)
            name = "a one-hot `MLPClassifier` and a SHAP summary of 200 rows"
            ours = seconds(explaining(churn, "churn"), folder)
            rows.append(beside(f"`{churn.name}`", ours, (name, peer), 7))
        fresh = {"NUMBA_CACHE_DIR": f"{folder}/numba"}
        return [
            *rows,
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
