"""The commands. Each imports what it needs, so that `--help` is instant."""

import io
import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

import planefold as pf
from planefold.cli.source import (
    TRAINING,
    Classes,
    Means,
    Real,
    Scales,
    Sheet,
    Source,
    Text,
    Whole,
    option,
    takes_source,
)
from planefold.errors import PlanefoldError, check_choice
from planefold.files import expanded
from planefold.progress import printable, remark

app = Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Theme = Annotated[Text, option("light or dark.", "NAME")]
Plane = Annotated[Text, option("Two features, or three row numbers, to slice along.", "A,B")]
Point = Annotated[Text, option("Where X starts: all its values, or some by name.", "A=1,B=yes")]
Row = Annotated[Whole, option("Start X at this row.")]
Pairs = list[str] | None


def out(help: str) -> Any:
    return Option("-o", "--out", help=help, metavar="PATH", show_default=False)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"planefold {pf.__version__}")
        raise Exit


@app.callback()
def planefold(
    version: Annotated[
        bool, Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """See what a neural network does to data. To start, run: planefold explain"""


@app.command()
@takes_source
def explain(
    source: Source,
    page: Annotated[Path | None, out("The page to write (SOURCE's name, with .html).")] = None,
    theme: Theme = None,
    plane: Plane = None,
    x: Point = None,
    row: Row = None,
    as_json: AsJson = False,
) -> None:
    """Write one offline, interactive page on how a network treats the data."""
    from planefold.cli import printing
    from planefold.render.page import is_ours

    if page is None:
        page = Path(
            expanded(source.source or source.model or source.origin).absolute().stem + ".html"
        )
        if page.is_file() and not is_ours(page):
            raise PlanefoldError(f"{page} exists, and is not a Planefold page. Name one with -o.")
    source.check_output(page, ".html")
    _check_theme(theme)
    run = source.run()
    pf.explain(run, plane=plane, x=x, row=row).save(page, theme=theme)
    (printing.print_json if as_json else printing.print_outcome)(run)
    _wrote(page, as_json)


@app.command()
@takes_source
def train(
    source: Source,
    path: Annotated[Path | None, out("Save the run as this .npz file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Train a network, say how well it does, and save the run."""
    from planefold.cli import printing

    if path:
        source.check_output(path, ".npz")
    run = source.run()
    if path:
        run.save(path)
    (printing.print_json if as_json else printing.print_outcome)(run)
    if path:
        _wrote(path, as_json)
    elif not as_json:
        remark("The run was not saved. To keep it, add: -o run.npz")


@app.command()
@takes_source
def draw(
    view: Annotated[str, Argument(help="One of those that `planefold views` lists.")],
    source: Source,
    path: Annotated[Path, out("A .png, .svg, .pdf, .gif, .mp4 or .html file.")],
    size: Annotated[Text, option("Width and height in pixels.", "1280x720")] = None,
    theme: Theme = None,
    fps: Annotated[Real, option("A film's frames a second.")] = None,
    seconds: Annotated[Real, option("A film's length.")] = None,
    title: Annotated[Text, option("Your own title.", "TEXT")] = None,
    brief: Annotated[
        bool, Option("--brief", help="Leave out the caption and small print.")
    ] = False,
    layer: Annotated[Text, option("The layer to show, from 1.")] = None,
    plane: Plane = None,
    x: Point = None,
    row: Row = None,
    view_options: Annotated[
        Pairs, Option("--with", help="An option of the view.", metavar="NAME=VALUE")
    ] = None,
    at: Annotated[Pairs, option("Set a control, such as stage=3.", "NAME=VALUE")] = None,
) -> None:
    """Draw one view as a figure, a film or a page."""
    from planefold.figure import SUFFIXES
    from planefold.views.examples import EXAMPLES

    check_choice("view", view, pf.views.VIEWS)
    source.check_output(path, *SUFFIXES)
    _check_theme(theme)
    shape, controls = _size(size), _pairs(at)
    named = {"layer": layer and _value(layer), "plane": plane, "x": x, "row": row}
    options = {name: value for name, value in named.items() if value is not None}
    options |= _pairs(view_options)
    run = None if source.is_blank and view in EXAMPLES else source.run()
    for note in run.notes if run else ():
        remark(note)
    figure = pf.views.VIEWS[view](run, **options).at(**controls).titled(title)
    figure = figure.brief() if brief else figure
    figure.save(path, size=shape, theme=theme, fps=fps, seconds=seconds)
    _wrote(path)


@app.command()
def views() -> None:
    """List the views, with the options of each."""
    from planefold.views.view import own_options

    for name, view in pf.views.VIEWS.items():
        options = f" Options: {', '.join(own_options(view))}." * bool(own_options(view))
        print(f"{name:<12}{(view.__doc__ or '').splitlines()[0]}{options}")


@app.command()
@takes_source
def info(
    source: Source,
    as_json: AsJson = False,
    latex: Annotated[bool, Option("--latex", help="Print only the formula, as LaTeX.")] = False,
) -> None:
    """Describe a saved run or a model file in words."""
    from planefold.cli import printing

    run = source.run()
    if as_json:
        printing.print_json(run, findings=printing.findings(run))
    elif latex:
        print(run.network.formula(latex=True))
    else:
        printing.print_outcome(run)
        printing.print_details(run)


@app.command()
def predict(
    run: Annotated[str, Argument(help="A saved run or a model file.")],
    table: Annotated[Path, Argument(help="Rows with the network's features.")],
    path: Annotated[Path | None, out("The CSV file to write (standard output).")] = None,
    sheet: Sheet = None,
    activation: Annotated[Text, option("For a model file that holds only weights.", "NAME")] = None,
    classes: Classes = None,
    means: Means = None,
    scales: Scales = None,
) -> None:
    """Add the network's prediction to each row of a table."""
    from planefold.data.predictions import predictions_csv

    source = Source(run, activation=activation, classes=classes, means=means, scales=scales)
    if source.trains:
        raise PlanefoldError(
            f"{run} is not a saved run (.npz) or a model file. Make one with train."
        )
    if path:
        source.check_output(path, ".csv")
    elif isinstance(sys.stdout, io.TextIOWrapper):  # The same bytes as in a file, in any locale.
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    loaded = source.run()
    if not loaded.data:
        from planefold.importers.dense.joining import NO_DATA

        for assumption in (note for note in loaded.notes if not note.startswith(NO_DATA)):
            remark(assumption)
    label = loaded.data.label if loaded.data else ""
    done = predictions_csv(loaded.network, table, path or sys.stdout, sheet=sheet, label=label)
    if done.unreadable:
        remark(f"{done.unreadable:,} of {done.rows:,} rows lack a value, so have no prediction.")
    if path:
        _wrote(path)


@app.command()
@takes_source
def export(source: Source, path: Annotated[Path, out("The .onnx file to write.")]) -> None:
    """Write a run's network as an ONNX model."""
    source.check_output(path, ".onnx")
    pf.export(source.run(), path)
    _wrote(path)


@app.command()
@takes_source
def play(
    source: Source,
    port: Annotated[
        Whole, Option(help="The port to listen on.", min=0, max=65535, metavar="N")
    ] = None,
    no_open: Annotated[bool, Option("--no-open", help="Do not open a browser.")] = False,
) -> None:
    """Start the live playground."""
    from planefold.data.sources import BUILT_IN
    from planefold.playground.server import serve

    options = source.given(*TRAINING)
    # A built-in set goes by name, so that the playground can generate it afresh.
    by_name = source.origin in BUILT_IN and source.given(*vars(source)).keys() <= {
        "source",
        *options,
    }
    start = source.origin if by_name else source.data() if source.trains else source.run()
    serve(start, options if source.trains else {}, port, not no_open)


@app.command()
def lessons(
    folder: Annotated[Path, out("The folder to write the pages in.")],
    name: Annotated[Text, Argument(help="One lesson; all five and an index if none.")] = None,
) -> None:
    """Write the lessons as offline pages."""
    from planefold.lessons.site import write_lessons

    for path in write_lessons(expanded(folder), name):
        _wrote(path)


def _wrote(path: Path, aside: bool = False) -> None:
    """Say so on standard output, unless that is taken by JSON."""
    print(printable(f"Wrote {path}"), file=sys.stderr if aside else sys.stdout)


def _check_theme(theme: str | None) -> None:
    from planefold.scene.theme import THEMES

    check_choice("theme", theme or "light", THEMES)


def _size(text: str | None) -> tuple[int, int] | None:
    try:
        width, height = map(int, (text or "0x0").lower().replace(",", "x").split("x"))
    except ValueError as error:
        raise PlanefoldError(f"A size is like 1280x720, not {text!r}.") from error
    return (width, height) if text else None


def _pairs(texts: Pairs) -> dict[str, Any]:
    parts = [text.partition("=") for text in texts or ()]
    return {
        name.replace("-", "_"): _value(text) if equals else True for name, equals, text in parts
    }


def _value(text: str) -> Any:
    """A number, true or false, or a list of those, and otherwise the text itself."""
    with suppress(ValueError):
        values = json.loads(f"[{text}]")
        return values[0] if len(values) == 1 else values
    return text
