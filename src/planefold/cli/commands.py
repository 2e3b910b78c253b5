"""The commands. Each imports what it needs, so that `--help` is instant."""

import io
import json
import sys
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import click

import planefold as pf
from planefold.cli.options import Callee, Command, Takes, take
from planefold.cli.source import IMPORTING, SOURCE, SOURCE_HELP, CommandSource, is_run
from planefold.data.options import Reading
from planefold.errors import PlanefoldError, check_choice
from planefold.files import check_output, expanded
from planefold.learning.settings import Settings
from planefold.options import Help, Within
from planefold.progress import printable, remark

# Options of a model that change a run's scores or pictures, but none of its predictions.
_FOR_RUNS = ("name", "held_out", "group", "time", "bounds", "layers", "pooling", "prompt")

Json = Annotated[bool, Help("Print one JSON object.")]
Mode = Annotated[str, Help("light or dark.", "NAME")]


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(pf.__version__, message="planefold %(version)s", help="Print the version.")
def app() -> None:
    """See what a neural network does to data. To start, run: planefold explain"""


def command(takes: Takes = tuple, but: Collection[str] = ()) -> Callable[[Callable], None]:
    """List a command, which also has the options of the callees that `takes` returns."""

    def listed(function: Callable[..., None]) -> None:
        app.add_command(made := Command(function, takes, but))
        made.epilog = SOURCE_HELP if "source" in function.__annotations__ else None

    return listed


def _framing() -> Callee:
    """What declares the options of every view."""
    from planefold.views.dense_context import DenseContext

    return DenseContext.of


@command(lambda: [*SOURCE, pf.explain, _framing(), pf.Theme])
def explain(
    source: str | None = None,
    *,
    out: Annotated[Path | None, Help("The page to write (SOURCE's name, .html).", "PATH")] = None,
    theme: Mode = "auto",
    json_: Json = False,
    **options: str,
) -> None:
    """Write one offline page on how a model treats the data."""
    from planefold.cli import printing
    from planefold.render.page import is_ours

    look = pf.Theme(mode=theme, **take(options, pf.Theme))
    own = take(options, pf.explain, _framing())
    given = CommandSource.of(source, options)
    if out is None:
        out = Path(expanded(source or given.model or given.origin).absolute().stem + ".html")
        if out.is_file() and not is_ours(out):
            raise PlanefoldError(f"{out} exists, and is not a Planefold page. Name one with -o.")
    given.check_output(out, ".html")
    run = given.run()
    page = pf.explain(run, **own)
    page.save(out, theme=look)
    (printing.print_json if json_ else printing.print_outcome)(run)
    _wrote(out, page.notes, aside=json_)


@command(lambda: [pf.compare, pf.Theme, *IMPORTING], but=("prompt",))
def compare(
    a: str,
    b: str,
    *,
    out: Annotated[Path, Help("The page to write.", "PATH")],
    data: Annotated[str | None, Help("The rows to run two models on.", "SOURCE")] = None,
    theme: Mode = "auto",
    json_: Json = False,
    **options: str,
) -> None:
    """Set two saved runs side by side or, with --data, two models."""
    look, own = pf.Theme(mode=theme, **take(options, pf.Theme)), take(options, pf.compare)
    check_output(out, [".html"], [a, b, data])
    if not (data or (is_run(a) and is_run(b))):
        raise PlanefoldError("Give two saved runs (.npz), or two models and their rows as --data.")

    def runs(**more: str) -> list[pf.Run]:
        given = options | more
        return [
            (CommandSource(data, given, one) if data else CommandSource(one, given)).run()
            for one in (a, b)
        ]

    both = pf.compare(*runs(), **own)
    if data and both.pair.poolings and "pooling" not in options:
        remark("The models read different tokens, so both are recorded again by the tokens' mean.")
        both = pf.compare(*runs(pooling="mean"), **own)
    both.save(out, theme=look)
    lines = "\n".join(both.findings).splitlines()
    print(json.dumps(both.summary()) if json_ else "\n".join(map(printable, lines)))
    _wrote(out, both.page.notes, aside=json_)


@command(lambda: SOURCE)
def train(
    source: str | None = None,
    *,
    out: Annotated[Path | None, Help("Save the run as this .npz file.", "PATH")] = None,
    json_: Json = False,
    **options: str,
) -> None:
    """Train a network, say how well it does, and save the run."""
    from planefold.cli import printing
    from planefold.report.row import explained

    given = CommandSource.of(source, options)
    if out:
        given.check_output(out, ".npz")
    run = given.run()
    if out:
        explained(run)  # The file will not hold the model, which alone can explain a row.
        run.save(out)
    (printing.print_json if json_ else printing.print_outcome)(run)
    if out:
        _wrote(out, aside=json_)
    elif not json_:
        remark("The run was not saved. To keep it, add: -o run.npz")


@command(lambda: [pf.Figure.save, _framing(), pf.Theme, *SOURCE])
def draw(
    view: str,
    source: str | None = None,
    *,
    out: Annotated[Path, Help("A .png, .svg, .pdf, .gif, .mp4 or .html file.", "PATH")],
    title: Annotated[str | None, Help("Your own title.", "TEXT")] = None,
    brief: Annotated[bool, Help("Leave out the caption and small print.")] = False,
    layer: Annotated[str | None, Help("The layer to show, from 1.")] = None,
    words: Annotated[str | None, Help("The words that lens compares.", "A,B")] = None,
    with_: Annotated[Iterable[str], Help("An option of the view.", "NAME=VALUE")] = (),
    at: Annotated[Iterable[str], Help("Set a control, such as stage=3.", "NAME=VALUE")] = (),
    theme: Mode = "auto",
    **options: str,
) -> None:
    """Draw one view as a figure, a film or a page. `planefold views` lists them."""
    from planefold.figure import SUFFIXES
    from planefold.views.examples import EXAMPLES

    check_choice("view", view, pf.views.VIEWS)
    look = pf.Theme(mode=theme, **take(options, pf.Theme))
    saving = take(options, pf.Figure.save)
    own = take(options, _framing())
    own |= {name: value for name, value in (("layer", layer), ("words", words)) if value}
    own |= {name: _value(text) if text[:1] in "[{" else text for name, text in _pairs(with_)}
    given = CommandSource.of(source, options)
    given.check_output(out, *SUFFIXES)
    is_bare = source is None and not given.model and not options
    run = None if is_bare and view in EXAMPLES else given.run()
    for note in run.notes if run else ():
        remark(note)
    controls = {name: _value(text) for name, text in _pairs(at)}
    figure = pf.views.VIEWS[view](run, **own).at(**controls).titled(title)
    (figure.brief() if brief else figure).save(out, theme=look, **saving)
    _wrote(out)


@command()
def views() -> None:
    """List the views, with the options of each."""
    from planefold.views.view import own_options

    for name, view in pf.views.VIEWS.items():
        options = f" Options: {', '.join(own_options(view))}." if own_options(view) else ""
        print(f"{name:<12}{(view.__doc__ or '').splitlines()[0]}{options}")


@command(lambda: SOURCE)
def info(
    source: str | None = None,
    *,
    json_: Json = False,
    latex: Annotated[bool, Help("Print only the formula, as LaTeX.")] = False,
    **options: str,
) -> None:
    """Describe a saved run or a model file in words."""
    from planefold.cli import printing

    run = CommandSource.of(source, options).run()
    if json_:
        printing.print_json(run, findings=printing.findings(run))
    elif latex:
        print(run.network.formula(latex=True))
    else:
        printing.print_outcome(run)
        printing.print_details(run)


@command(lambda: IMPORTING, but=_FOR_RUNS)
def predict(
    run: str,
    table: str,
    *,
    out: Annotated[Path | None, Help("The CSV file to write (standard output).", "PATH")] = None,
    why: Annotated[bool, Help("Add each row's main reasons.")] = False,
    **options: str,
) -> None:
    """Add predictions to each row of a table.

    RUN is a saved run or a model, and TABLE may be a folder of images.
    """
    from planefold.cli import predicting

    reading = Reading(**take(options, Reading))
    model = CommandSource(run, options)
    if model.trains:
        raise PlanefoldError(f"{run} is not a saved run (.npz) or a model. Make one with train.")
    if out:
        check_output(out, [".csv"], [run, table])
    elif isinstance(sys.stdout, io.TextIOWrapper):  # The same bytes as in a file, in any locale.
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    predicting.predict(model, table, reading, out or sys.stdout, why=why)
    if out:
        _wrote(out)


@command(lambda: SOURCE)
def export(
    source: str | None = None,
    *,
    out: Annotated[Path, Help("The .onnx or .csv file to write.", "PATH")],
    by_column: Annotated[bool, Help("Take one named input a column, with text as text.")] = False,
    **options: str,
) -> None:
    """Write a run's network as ONNX, or its rows as CSV."""
    from planefold.data.writing import write_csv

    given = CommandSource.of(source, options)
    given.check_output(out, ".onnx", ".csv")
    if out.suffix.lower() == ".onnx":
        pf.export(given.run(), out, by_column=by_column)
    elif by_column:
        raise PlanefoldError("--by-column is for an ONNX model. Leave it out.")
    else:
        write_csv(given.run().table(), out)
    _wrote(out)


@command(lambda: SOURCE)
def play(
    source: str | None = None,
    *,
    port: Annotated[int | None, Within(0, 65535), Help("The port to listen on.")] = None,
    no_open: Annotated[bool, Help("Do not open a browser.")] = False,
    **options: str,
) -> None:
    """Start the live playground."""
    from planefold.data.generated import BUILT_IN
    from planefold.playground.server import serve

    given = CommandSource.of(source, options)
    settings = given.given(Settings) if given.trains else {}
    # A built-in set goes by name, so that the playground can generate it afresh.
    by_name = given.trains and given.origin in BUILT_IN and options == settings
    start = given.origin if by_name else given.data() if given.trains else given.run()
    serve(start, settings, port, open_browser=not no_open)


@command()
def lessons(
    name: str | None = None,
    *,
    out: Annotated[Path, Help("The folder to write the pages in.", "PATH")],
) -> None:
    """Write the lessons as offline pages. NAME is one lesson, or playground."""
    from planefold.lessons.site import write_lessons

    for path in write_lessons(expanded(out), name):
        _wrote(path)


def _wrote(path: Path, notes: Iterable[str] = (), *, aside: bool = False) -> None:
    """Say so, after any notes on the file: on standard output, unless that is taken by JSON."""
    for line in (*notes, f"Wrote {path}"):
        print(printable(line), file=sys.stderr if aside else sys.stdout)


def _pairs(texts: Iterable[str]) -> list[tuple[str, str]]:
    """Each NAME=VALUE as a pair. A name alone means true."""
    parts = [text.partition("=") for text in texts]
    return [(name.replace("-", "_"), text if equals else "true") for name, equals, text in parts]


def _value(text: str) -> object:
    """A number, true or false, or a list of those, and otherwise the text itself."""
    with suppress(ValueError):
        values = json.loads(f"[{text}]")
        return values[0] if len(values) == 1 else values
    return text
