"""Every view in every format, on a small and a large input.

Seconds from the library, and in the last column for the whole `planefold draw` process that writes
a PNG from a saved run. Films are 2 seconds at the default size and rate. A dash means that the view
does not move, or does not suit the run.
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


def inputs() -> dict[str, pf.Run]:
    large = make_classification(
        50_000, 60, n_informative=12, n_classes=20, class_sep=2.5, random_state=1
    )
    return {
        "Small: fruit, 2-4-2-3 ReLU": pf.train("fruit", hidden=[4, 2], activation="relu"),
        "Large: 50,000 rows, 20 classes, 60-96-64-48-32-24-20 ReLU": pf.train(
            large, hidden=[96, 64, 48, 32, 24], activation="relu", epochs=4, restarts=1
        ),
    }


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
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        for name, run in inputs().items():
            run.save(saved := Path(folder, "run.npz"))
            # Imports and compiled code are loaded before the library is timed.
            for suffix in FORMATS:
                pf.views.probe(run).save(Path(folder, f"out.{suffix}"), seconds=0.1)
            headings = " | ".join(["view", *FORMATS, "command"])
            lines += [f"### {name}", "", f"| {headings} |", "|" + " --- |" * 8]
            for view in sorted(pf.views.VIEWS.keys() - {"lens"}):
                lines.append(f"| `{view}` | {' | '.join(cells(view, run, saved))} |")
            lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(measure())
