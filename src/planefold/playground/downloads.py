"""The files that a playground hands out."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, final

from planefold import views
from planefold.data.generated import BUILT_IN
from planefold.errors import PlanefoldError
from planefold.figure import Figure
from planefold.importers.export import export
from planefold.playground.session import Session
from planefold.views.parts.playground_settings import LIVE


@final
@dataclass(frozen=True)
class Work:
    """What there is to download. `tab` makes the open tab's figure, as the reader has set it."""

    session: Session
    tab: Callable[[], Figure]

    @property
    def theme(self) -> str:
        return "dark" if self.session.options["theme"] == "dark" else "light"

    @property
    def run_file(self) -> str:
        """Named for what it holds: a browser would keep an older run under a name used twice."""
        run, data = self.session.experiment.run, self.session.experiment.data
        assert run.history and run.held_out is not None
        digest = hashlib.sha256(repr((run.settings, run.notes, data.schema, data.classes)).encode())
        for array in (run.history.parameters, run.held_out, data.X, data.y):
            digest.update(array.tobytes())
        return f"planefold-run-{digest.hexdigest()[:8]}.npz"


def script(work: Work) -> str:
    """Python that gives the run again: by training where that can, and else by opening it."""
    session = work.session
    run, options, own = session.experiment.run, session.options, session.state.own_set
    lines, saved = ["import planefold as pf", ""], work.run_file
    download = f"# Download the run too, and keep {saved} beside this script."
    if run.notes:
        lines += ["# Training again would not give this run:", *(f"# - {n}" for n in run.notes)]
        lines += [download, f"run = pf.load({saved!r})"]
    else:
        if options["data"] in BUILT_IN:
            lines += [_reading(options["data"], options.shape)]
        elif own and own.upload:
            lines += ["# Keep your table beside this script."]
            lines += [_reading(own.upload.name, own.upload.options)]
        else:
            lines += ["# These rows were painted or passed in, so they come from the saved run."]
            lines += [download, f"data = pf.load({saved!r}).data"]
        settings = [f"    {key}={value!r}," for key, value in run.settings.items()]
        lines += ["run = pf.train(", "    data,", *settings, ")"]
    return "\n".join([*lines, "print(run.summary())", ""])


def _reading(source: str, options: dict[str, object]) -> str:
    given = "".join(f", {key}={value!r}" for key, value in options.items())
    return f"data = pf.dataset({source!r}{given})"


def _figure(work: Work, path: Path) -> None:
    work.tab().save(path, theme=work.theme)


def _film(work: Work, path: Path) -> None:
    run = work.session.run
    if work.session.options["view"] in ("probe", "warp"):
        return _figure(work, path)
    if not run.history or len(run.history) < 2:
        raise PlanefoldError("The film shows the training, so press Play first.")
    return views.VIEWS["training"](run).save(path, theme=work.theme)


def _page(work: Work, path: Path) -> None:
    from planefold.report.page import explain

    explain(work.session.run).save(path)


def _live(work: Work, path: Path) -> None:
    """The page trains from the start, and lacks the controls that are hidden here."""
    options = work.session.options
    shown = [name for name, setting in LIVE.items() if setting.group not in options["hide"]]
    views.VIEWS["live"](work.session.experiment.run, speed=options["speed"], controls=shown).save(
        path
    )


class Download(NamedTuple):
    label: str
    name: str  # With none, that of `Work.run_file`.
    write: Callable[[Work, Path], object]


DOWNLOADS = {
    "run": Download("The run, for pf.load (.npz)", "", lambda work, to: work.session.run.save(to)),
    "onnx": Download(
        "The model (.onnx)", "planefold-model.onnx", lambda work, to: export(work.session.run, to)
    ),
    "png": Download("This tab as a figure (.png)", "planefold-figure.png", _figure),
    "svg": Download("This tab as a figure (.svg)", "planefold-figure.svg", _figure),
    "film": Download("A film (.mp4)", "planefold-film.mp4", _film),
    "page": Download("A page that explains it (.html)", "planefold-page.html", _page),
    "live": Download("A page that trains, with no Python (.html)", "planefold-live.html", _live),
    "script": Download(
        "The Python that reproduces it (.py)",
        "planefold-script.py",
        lambda work, to: to.write_text(script(work), "utf-8"),
    ),
}


def download(kind: str, work: Work) -> tuple[str, bytes]:
    """The file's name and bytes."""
    name = DOWNLOADS[kind].name or work.run_file
    with TemporaryDirectory(prefix="planefold-") as folder:
        DOWNLOADS[kind].write(work, Path(folder, name))
        return name, Path(folder, name).read_bytes()
