"""The files that a playground hands out."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, final

from planefold import views
from planefold.errors import PlanefoldError
from planefold.importers.export import export
from planefold.run.run import Run

RUN_FILE = "planefold-run.npz"


@final
@dataclass(frozen=True)
class Work:
    """What there is to download. `source` is the call that gives the data, if any call can."""

    run: Run
    view: str
    theme: str
    source: tuple[str, dict[str, Any]] | None


def script(work: Work) -> str:
    """Python that gives the run again: by training where that can, and else by opening it."""
    lines = ["import planefold as pf", ""]
    download = f"# Download the run too, and keep {RUN_FILE} beside this script."
    if work.run.notes:
        lines += ["# Training again would not give this run:"]
        lines += [f"# - {note}" for note in work.run.notes]
        lines += [download, f"run = pf.load({RUN_FILE!r})"]
    else:
        if work.source:
            name, options = work.source
            given = "".join(f", {key}={value!r}" for key, value in options.items())
            lines += ["# Keep your table beside this script."] * ("label" in options)
            lines += [f"data = pf.dataset({name!r}{given})"]
        else:
            lines += ["# These rows were painted or passed in, so they come from the saved run."]
            lines += [download, f"data = pf.load({RUN_FILE!r}).data"]
        settings = [f"    {key}={value!r}," for key, value in work.run.settings.items()]
        lines += ["run = pf.train(", "    data,", *settings, ")"]
    return "\n".join([*lines, "print(run.summary())", ""])


def _figure(work: Work, path: Path) -> None:
    view = views.VIEWS["regions" if work.view == "network" else work.view]
    view(work.run).save(path, theme=work.theme)


def _film(work: Work, path: Path) -> None:
    name = work.view if work.view in ("probe", "warp") else "training"
    if name == "training" and not (work.run.history and len(work.run.history) > 1):
        raise PlanefoldError("The film shows the training, so press Play first.")
    views.VIEWS[name](work.run).save(path, theme=work.theme)


def _page(work: Work, path: Path) -> None:
    from planefold.report.page import explain

    explain(work.run).save(path)


# Each file's name, what the menu calls it, and what writes it.
DOWNLOADS: dict[str, tuple[str, Callable[[Work, Path], object]]] = {
    RUN_FILE: ("The run, for pf.load (.npz)", lambda work, path: work.run.save(path)),
    "planefold-model.onnx": ("The model (.onnx)", lambda work, path: export(work.run, path)),
    "planefold-figure.png": ("A figure (.png)", _figure),
    "planefold-figure.svg": ("A figure (.svg)", _figure),
    "planefold-film.mp4": ("A film (.mp4)", _film),
    "planefold-page.html": ("The offline page (.html)", _page),
    "planefold-script.py": (
        "The Python that reproduces it (.py)",
        lambda work, path: path.write_text(script(work), "utf-8"),
    ),
}


def download(name: str, work: Work) -> bytes:
    with TemporaryDirectory(prefix="planefold-") as folder:
        DOWNLOADS[name][1](work, Path(folder, name))
        return Path(folder, name).read_bytes()
