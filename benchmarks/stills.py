"""A `regions` PNG is timed in process, from the trained network to the saved file, beside
scikit-learn's `DecisionBoundaryDisplay` of the same network at one prediction a pixel. The best of
seven rounds counts.
"""

import tempfile
import warnings
from pathlib import Path

from matplotlib.figure import Figure
from sklearn.exceptions import ConvergenceWarning
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.neural_network import MLPClassifier

import planefold as pf
from benchmarks.report import Row, best_of, show

SIDE, ROUNDS = 800, 7


def race(activation: str, path: Path) -> Row:
    """Both sides draw the same network: scikit-learn's, which Planefold imports."""
    data = pf.dataset("spirals3")
    model = MLPClassifier((32, 32), activation, learning_rate_init=0.01, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(data.X, data.y)
    for weights in model.coefs_:  # Dead neurons' weights decay to denormals, which slow the peer.
        weights[abs(weights) < 1e-20] = 0
    run = pf.from_model(model, (data.X, data.y))

    def ours() -> None:
        pf.views.regions(run).save(path, size=(SIDE, SIDE))

    def theirs() -> None:
        figure = Figure((SIDE / 100, SIDE / 100), dpi=100)
        ax = figure.subplots()
        DecisionBoundaryDisplay.from_estimator(
            model, data.X, grid_resolution=SIDE, response_method="predict", ax=ax, alpha=0.3
        )
        ax.scatter(*data.X.T, c=data.y, s=16, edgecolors="white", linewidths=0.5)
        figure.savefig(path)

    own, peer = best_of(ROUNDS, ours), best_of(ROUNDS, theirs)
    return Row(
        f"a `regions` PNG, {SIDE}×{SIDE}, 2-32-32-3 {activation}",
        f"{own * 1000:.0f} ms",
        f"scikit-learn {peer * 1000:.0f} ms",
        f"{peer / own:.1f}×",
        "4×",
        peer / own >= 4,
    )


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        return [race(activation, Path(folder, "regions.png")) for activation in ("relu", "tanh")]


if __name__ == "__main__":
    show(measure())
