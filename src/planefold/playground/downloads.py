"""The files that a playground hands out."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from planefold import views
from planefold.arrays import Array
from planefold.data.generated import BUILT_IN
from planefold.errors import PlanefoldError
from planefold.importers.export import export
from planefold.playground.display import Display
from planefold.playground.session import Session
from planefold.run.run import Run
from planefold.views.parts.playground_settings import LIVE

# Each kind's words in the menu, and its file's name.
DOWNLOADS = {
    "run": ("The run, for pf.load (.npz)", "planefold-run-{}.npz"),
    "onnx": ("The model (.onnx)", "planefold-model.onnx"),
    "png": ("This tab as a figure (.png)", "planefold-figure.png"),
    "svg": ("This tab as a figure (.svg)", "planefold-figure.svg"),
    "film": ("A film (.mp4)", "planefold-film.mp4"),
    "page": ("A page that explains it (.html)", "planefold-page.html"),
    "live": ("A page that trains, with no Python (.html)", "planefold-live.html"),
    "script": ("The Python that reproduces it (.py)", "planefold-script.py"),
}


def download(kind: str, display: Display, controls: Mapping[str, Array]) -> tuple[str, bytes]:
    """The file's name and bytes. `controls` holds what the reader has set in the open tab."""
    session, options, run = display.session, display.session.options, display.session.run
    name, theme = _file_name(kind, run), "dark" if options["theme"] == "dark" else "light"
    with TemporaryDirectory(prefix="planefold-") as folder:
        path = Path(folder, name)
        match kind:
            case "run":
                run.save(path)
            case "onnx":
                export(run, path)
            case "script":
                path.write_text(_script(session), "utf-8")
            case "page":
                from planefold.report.page import explain

                explain(run).save(path)
            case "live":  # It lacks the controls that are hidden here.
                shown = [name for name, setting in LIVE.items() if session.shows(setting.group)]
                views.VIEWS["live"](run, speed=options["speed"], controls=shown).save(path)
            case "film" if options["view"] not in ("probe", "warp"):
                if not session.experiment.position:
                    raise PlanefoldError("The film shows the training, so press Play first.")
                views.VIEWS["training"](run).save(path, theme=theme)
            case _:
                display.figure(controls).save(path, theme=theme)
        return name, path.read_bytes()


def _file_name(kind: str, run: Run) -> str:
    """A run is named for what it holds: a browser would keep an older one under the same name."""
    assert run.data and run.history and run.held_out is not None
    data = run.data
    digest = hashlib.sha256(repr((run.settings, run.notes, data.schema, data.classes)).encode())
    for array in (run.history.parameters, run.held_out, data.X, data.y):
        digest.update(array.tobytes())
    return DOWNLOADS[kind][1].format(digest.hexdigest()[:8])


def _script(session: Session) -> str:
    """Python that gives the run again: by training where that can, and else by opening it."""
    run, options, upload = session.run, session.options, session.work.own_set.upload
    lines, saved = ["import planefold as pf", ""], _file_name("run", run)
    download = f"# Download the run too, and keep {saved} beside this script."
    if reasons := session.experiment.departures:
        lines += ["# Training again would not give this run:", *(f"# - {r}" for r in reasons)]
        lines += [download, f"run = pf.load({saved!r})"]
    else:
        if options["data"] in BUILT_IN:
            lines += [_reading(options["data"], options.shape)]
        elif upload:
            lines += [
                "# Keep your table beside this script.",
                _reading(upload.name, upload.options),
            ]
        else:
            lines += ["# These rows were painted or passed in, so they come from the saved run."]
            lines += [download, f"data = pf.load({saved!r}).data"]
        settings = [f"    {key}={value!r}," for key, value in run.settings.items()]
        lines += ["run = pf.train(", "    data,", *settings, ")"]
    return "\n".join([*lines, "print(run.summary())", ""])


def _reading(source: str, options: dict[str, object]) -> str:
    given = "".join(f", {key}={value!r}" for key, value in options.items())
    return f"data = pf.dataset({source!r}{given})"
