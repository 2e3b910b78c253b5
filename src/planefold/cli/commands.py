"""The commands. Each imports what it needs, so that `--help` is instant."""

import io
import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

import planefold as pf
from planefold.cli.options import (
    Framing,
    Look,
    ModelFile,
    Reading,
    Real,
    Text,
    Training,
    Whole,
    grouped,
    option,
)
from planefold.cli.source import Source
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
@grouped
def explain(
    *,
    page: Annotated[Path | None, out("The page to write (SOURCE's name, with .html).")] = None,
    source: Source,
    framing: Framing,
    keep: Annotated[Text, option("Columns that a suggested change leaves alone.", "A,B")] = None,
    look: Look,
    as_json: AsJson = False,
) -> None:
    """Write one offline, interactive page on how a model treats the data."""
    from planefold.cli import printing
    from planefold.render.page import is_ours

    if page is None:
        page = Path(
            expanded(source.source or source.model or source.origin).absolute().stem + ".html"
        )
        if page.is_file() and not is_ours(page):
            raise PlanefoldError(f"{page} exists, and is not a Planefold page. Name one with -o.")
    source.check_output(page, ".html")
    theme, run = look.as_theme(), source.run()
    pf.explain(run, keep=keep or (), **framing.given()).save(page, theme=theme)
    (printing.print_json if as_json else printing.print_outcome)(run)
    _wrote(page, as_json)


@app.command()
@grouped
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
@grouped
def draw(
    view: Annotated[str, Argument(help="One of those that `planefold views` lists.")],
    *,
    path: Annotated[Path, out("A .png, .svg, .pdf, .gif, .mp4 or .html file.")],
    size: Annotated[Text, option("Width and height in pixels.", "1280x720")] = None,
    width: Annotated[Text, option("A still's width in print.", "84mm")] = None,
    fps: Annotated[Real, option("A film's frames a second.")] = None,
    seconds: Annotated[Real, option("A film's length.")] = None,
    title: Annotated[Text, option("Your own title.", "TEXT")] = None,
    brief: Annotated[
        bool, Option("--brief", help="Leave out the caption and small print.")
    ] = False,
    layer: Annotated[Text, option("The layer to show, from 1.")] = None,
    view_options: Annotated[
        Pairs, Option("--with", help="An option of the view.", metavar="NAME=VALUE")
    ] = None,
    at: Annotated[Pairs, option("Set a control, such as stage=3.", "NAME=VALUE")] = None,
    framing: Framing,
    look: Look,
    source: Source,
) -> None:
    """Draw one view as a figure, a film or a page."""
    from planefold.figure import SUFFIXES
    from planefold.views.examples import EXAMPLES

    check_choice("view", view, pf.views.VIEWS)
    source.check_output(path, *SUFFIXES)
    theme, shape, controls = look.as_theme(), _size(size), _pairs(at)
    options = framing.given() | ({"layer": _value(layer)} if layer else {}) | _pairs(view_options)
    run = None if not source.given() and view in EXAMPLES else source.run()
    for note in run.notes if run else ():
        remark(note)
    figure = pf.views.VIEWS[view](run, **options).at(**controls).titled(title)
    figure = figure.brief() if brief else figure
    figure.save(path, size=shape, theme=theme, width=width, fps=fps, seconds=seconds)
    _wrote(path)


@app.command()
def views() -> None:
    """List the views, with the options of each."""
    from planefold.views.view import own_options

    for name, view in pf.views.VIEWS.items():
        options = f" Options: {', '.join(own_options(view))}." if own_options(view) else ""
        print(f"{name:<12}{(view.__doc__ or '').splitlines()[0]}{options}")


@app.command()
@grouped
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
@grouped
def predict(
    run: Annotated[str, Argument(help="A saved run or a model file.")],
    table: Annotated[Path, Argument(help="Rows with the network's features.")],
    *,
    path: Annotated[Path | None, out("The CSV file to write (standard output).")] = None,
    why: Annotated[bool, Option("--why", help="Add each row's main reasons.")] = False,
    reading: Reading,
    model: ModelFile,
) -> None:
    """Add the network's prediction to each row of a table."""
    from planefold.data.predictions import predictions_csv

    source = Source(source=run, **model.given())
    if source.trains:
        raise PlanefoldError(
            f"{run} is not a saved run (.npz) or a dense model's file. Make one with train."
        )
    if path:
        source.check_output(path, ".csv")
    elif isinstance(sys.stdout, io.TextIOWrapper):  # The same bytes as in a file, in any locale.
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    loaded = source.run()
    if not loaded.data:
        from planefold.importers.dense.load import NO_DATA

        for assumption in (note for note in loaded.notes if not note.startswith(NO_DATA)):
            remark(assumption)
    label = loaded.data.label if loaded.data else ""
    extra = {}
    if why:
        from planefold.report.reasons import reasons

        # A model file holds no rows, so the table's own stand for the average.
        joined = Source(source=str(table), model=run, **model.given(), **reading.given())
        extra["why"] = reasons(loaded if loaded.data else joined.run())
    done = predictions_csv(
        loaded.network, table, path or sys.stdout, label=label, extra=extra, **reading.given()
    )
    if done.unreadable:
        remark(f"{done.unreadable:,} of {done.rows:,} rows lack a value, so have no prediction.")
    if path:
        _wrote(path)


@app.command()
@grouped
def export(
    source: Source,
    path: Annotated[Path, out("The .onnx file to write.")],
    by_column: Annotated[
        bool, Option("--by-column", help="Take one named input a column, with text as text.")
    ] = False,
) -> None:
    """Write a run's network as an ONNX model."""
    source.check_output(path, ".onnx")
    pf.export(source.run(), path, by_column=by_column)
    _wrote(path)


@app.command()
@grouped
def play(
    source: Source,
    port: Annotated[
        Whole, Option(help="The port to listen on.", min=0, max=65535, metavar="N")
    ] = None,
    no_open: Annotated[bool, Option("--no-open", help="Do not open a browser.")] = False,
) -> None:
    """Start the live playground."""
    from planefold.data.generated import BUILT_IN
    from planefold.playground.server import serve

    options = source.given(Training)
    # A built-in set goes by name, so that the playground can generate it afresh.
    by_name = source.origin in BUILT_IN and source.given().keys() <= {"source", *options}
    start = source.origin if by_name else source.data() if source.trains else source.run()
    serve(start, options if source.trains else {}, port, not no_open)


@app.command()
def lessons(
    folder: Annotated[Path, out("The folder to write the pages in.")],
    name: Annotated[Text, Argument(help="One lesson, or playground; all if none.")] = None,
) -> None:
    """Write the lessons as offline pages."""
    from planefold.lessons.site import write_lessons

    for path in write_lessons(expanded(folder), name):
        _wrote(path)


def _wrote(path: Path, aside: bool = False) -> None:
    """Say so on standard output, unless that is taken by JSON."""
    print(printable(f"Wrote {path}"), file=sys.stderr if aside else sys.stdout)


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
