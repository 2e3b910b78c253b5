"""Every view in every format, from the library and the command, on a small and a large input."""

import subprocess
import tempfile
from dataclasses import replace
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


def cell(view: str, run: pf.Run, saved: Path, out: Path) -> str:
    """Seconds from the library, then from the command, with the view built afresh each time."""

    def from_library() -> None:
        pf.views.VIEWS[view](replace(run)).save(out, seconds=FILM_SECONDS)

    words = [*COMMAND, "draw", view, saved, "-o", out, "--seconds", str(FILM_SECONDS)]
    try:
        library = best_of(1, from_library)
    except pf.PlanefoldError:
        return "–"
    command = best_of(1, lambda: subprocess.run(words, check=True, capture_output=True))
    return f"{library:.2f} / {command:.1f}"


def tables() -> str:
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        for name, run in inputs().items():
            run.save(saved := Path(folder, "run.npz"))
            # Imports and compiled code are loaded before the library is timed.
            for suffix in FORMATS:
                pf.views.probe(run).save(Path(folder, f"out.{suffix}"), seconds=0.1)
            lines += [f"### {name}", "", f"| view | {' | '.join(FORMATS)} |", "|" + " --- |" * 7]
            for view in sorted(pf.views.VIEWS):
                cells = [
                    cell(view, run, saved, Path(folder, f"out.{suffix}")) for suffix in FORMATS
                ]
                lines.append(f"| `{view}` | {' | '.join(cells)} |")
            lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(tables())
