"""Every view in every format: seconds on a small and on a large input.

Small is fruit on 2-4-2-3, and large 50,000 rows of 20 classes on 60-96-64-48-32-24-20, both ReLU.
The last column is a whole `planefold draw` process that writes a PNG from a saved run. Films are
2 seconds at the default size and rate. A dash is a view that does not move, or suit the run.
"""

import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from sklearn.datasets import make_classification

import planefold as pf
from benchmarks.commands import COMMAND
from benchmarks.report import best_of

FORMATS = ("png", "svg", "pdf", "html", "mp4", "gif")
FILM_SECONDS = 2


def inputs() -> list[pf.Run]:
    large = make_classification(
        50_000, 60, n_informative=12, n_classes=20, class_sep=2.5, random_state=1
    )
    return [
        pf.train("fruit", hidden=[4, 2], activation="relu"),
        pf.train(large, hidden=[96, 64, 48, 32, 24], activation="relu", epochs=4, restarts=1),
    ]


def cells(view: str, run: pf.Run, saved: Path) -> Iterator[str]:
    """The view is built afresh for each."""
    words = [*COMMAND, "draw", view, saved, "-o", saved.with_suffix(".png")]

    def from_library(suffix: str) -> None:
        pf.views.VIEWS[view](replace(run)).save(saved.with_suffix(suffix), seconds=FILM_SECONDS)

    works = [partial(from_library, f".{suffix}") for suffix in FORMATS]
    for work in (*works, partial(subprocess.run, words, check=True, capture_output=True)):
        try:
            yield f"{best_of(1, work):.2f}"
        except (pf.PlanefoldError, subprocess.CalledProcessError):
            yield "–"


def measure() -> str:
    found = {view: [] for view in sorted(pf.views.VIEWS.keys() - {"lens"})}
    with tempfile.TemporaryDirectory() as folder:
        for run in inputs():
            run.save(saved := Path(folder, "run.npz"))
            # Imports and compiled code are loaded before the library is timed.
            for suffix in FORMATS:
                pf.views.probe(run).save(Path(folder, f"out.{suffix}"), seconds=0.1)
            for view, times in found.items():
                times.append(list(cells(view, run, saved)))
    rows = [["view", *FORMATS, "command"], ["---"] * 8]
    rows += [[f"`{view}`", *map(", ".join, zip(*t, strict=True))] for view, t in found.items()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


if __name__ == "__main__":
    print(measure())
