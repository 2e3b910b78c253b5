"""The options that every command with a SOURCE takes, and the run that they name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, final

from typer import Argument, Option

import planefold as pf
from planefold.errors import PlanefoldError, listed
from planefold.files import check_output
from planefold.importers.models import MODEL_SUFFIXES

if TYPE_CHECKING:
    from planefold import Dataset, Run

Text = str | None
Whole = int | None
Real = float | None

READING = ("sheet", "decimal", "encoding")
TABLE = ("label", "features", "drop", "categorical", "name", "held_out", "task", *READING)
GENERATED = ("rows", "noise", "turns")
TRAINING = (
    *("hidden", "activation", "output", "derived", "loss", "optimizer", "learning_rate"),
    *("batch_size", "epochs", "l1", "l2", "restarts", "test_share", "seed", "threshold"),
)
IMPORT = ("activation", "classes", "bounds", "threshold", "network", "text", "layers")


def option(help: str, metavar: str = "N") -> Any:
    return Option(help=help, metavar=metavar, show_default=False)


Sheet = Annotated[Text, option("The sheet of a workbook.", "NAME")]
Decimal = Annotated[Text, option("The decimal mark, where the table does not show it.", "MARK")]
Encoding = Annotated[Text, option("A text file's encoding, such as shift_jis.", "NAME")]
Threshold = Annotated[Real, option("The probability from which the second class wins (0.5).", "P")]
Chosen = Annotated[Text, option("One of several networks in a model file.", "NAME")]
Classes = Annotated[Text, option("The class of each of a model's outputs.", "A,B")]
Means = Annotated[Text, option("What was subtracted from a model's inputs.", "1,2")]
Scales = Annotated[Text, option("What a model's inputs were then divided by.", "1,2")]


@final
@dataclass(frozen=True)
class Source:
    """Each field is an option of the command line; None means that it was not given."""

    source: Annotated[
        Text,
        Argument(help="A built-in set (fruit if none), table, image folder, saved run or model."),
    ] = None
    label: Annotated[
        Text, option("The column to predict: a name, or a position from 1.", "COLUMN")
    ] = None
    features: Annotated[Text, option("The columns to predict it from.", "A,B")] = None
    drop: Annotated[Text, option("Columns to leave out.", "A,B")] = None
    categorical: Annotated[Text, option("Columns whose numbers are categories.", "A,B")] = None
    name: Annotated[Text, option("A column that names rows in pictures.", "COLUMN")] = None
    held_out: Annotated[Text, option("A column that marks your own test rows.", "COLUMN")] = None
    threshold: Threshold = None
    task: Annotated[
        Text, option("classification or regression; for a model, embedding too.", "TASK")
    ] = None
    sheet: Sheet = None
    decimal: Decimal = None
    encoding: Encoding = None
    rows: Annotated[Whole, option("The size of a generated set.")] = None
    noise: Annotated[Real, option("The noise of a generated set.")] = None
    turns: Annotated[Real, option("How far the spirals turn.")] = None
    hidden: Annotated[Text, option("Hidden widths, none, or auto (the default).", "8,8")] = None
    activation: Annotated[
        Text, option("One for all hidden layers (tanh), or one each.", "NAME")
    ] = None
    output: Annotated[Text, option("softmax, sigmoid or points.", "KIND")] = None
    derived: Annotated[Text, option("Add features: square, product, sine.", "A,B")] = None
    loss: Annotated[Text, option("cross_entropy or squared_error.", "NAME")] = None
    optimizer: Annotated[Text, option("sgd, momentum or adam (the default).", "NAME")] = None
    learning_rate: Annotated[Real, option("The size of each step.")] = None
    batch_size: Annotated[Whole, option("Rows to a step.")] = None
    epochs: Annotated[Whole, option("Run exactly this many epochs.")] = None
    l1: Annotated[Real, option("A penalty on the weights' sizes.")] = None
    l2: Annotated[Real, option("A penalty on the weights' squares.")] = None
    restarts: Annotated[Whole, option("Starts to try; the best is kept.")] = None
    test_share: Annotated[Real, option("The share of rows held out (0.2).")] = None
    seed: Annotated[Whole, option("One seed gives one run (0).")] = None
    model: Annotated[
        Text, option("Use this model, saved run or hf:NAME, and train none.", "FILE")
    ] = None
    network: Chosen = None
    text: Annotated[Text, option("The column of sentences that a text model reads.", "COLUMN")] = (
        None
    )
    layers: Annotated[Text, option("The blocks of a deep model to record.", "A,B")] = None
    classes: Classes = None
    means: Means = None
    scales: Scales = None
    bounds: Annotated[Text, option("Where to draw a model that has no data.", "LOW,HIGH")] = None

    @property
    def origin(self) -> str:
        return "fruit" if self.source is None else self.source

    @property
    def is_blank(self) -> bool:
        return not self.given(*vars(self))

    @property
    def trains(self) -> bool:
        return not self.model and _suffix(self.origin) not in (".npz", *MODEL_SUFFIXES)

    def given(self, *names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def check_output(self, path: Path, *suffixes: str) -> None:
        """Find a bad output path before any time is spent."""
        check_output(path, suffixes, [self.source, self.model])

    def data(self) -> "Dataset":
        self._allow("training a network. Give --model to import one", *TABLE, *GENERATED, *TRAINING)
        return pf.dataset(self.origin, **self.given(*TABLE, *GENERATED, "seed"))

    def run(self) -> "Run":
        if self.trains:
            return pf.train(self.data(), **self.given(*TRAINING))
        if _suffix(self.origin) == ".npz" and not self.model:
            self._allow("a saved run")
            return pf.load(self.origin)
        self._allow("a model that is already trained", *TABLE, *IMPORT, "model", "means", "scales")
        data: Any = self.source if self.model else None
        if data and _suffix(data) == ".npz":
            data = pf.load(data).data
        options = self.given(*TABLE, *IMPORT)
        if self.means or self.scales:
            if not (self.means and self.scales):
                raise PlanefoldError("Give both --means and --scales, one of each for each input.")
            options["preprocess"] = self.means, self.scales
        return pf.from_model(self.model or self.origin, data, **options)

    def _allow(self, what: str, *names: str) -> None:
        """An option that would be ignored is a mistake."""
        unused = self.given(*(name for name in vars(self) if name not in ("source", *names)))
        if unused:
            flags = listed(f"--{name.replace('_', '-')}" for name in unused)
            raise PlanefoldError(f"{flags} cannot be used with {what}.")


def _suffix(path: str) -> str:
    return Path(path).suffix.lower()


def takes_source(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's `source` parameter with all the options of a Source."""
    shared = signature(Source).parameters
    own = [p for name, p in signature(command).parameters.items() if name != "source"]
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *shared.values())]

    @wraps(command)
    def gathered(**options: Any) -> None:
        command(source=Source(**{name: options.pop(name) for name in shared}), **options)

    vars(gathered)["__signature__"] = signature(command).replace(parameters=parameters)
    gathered.__annotations__ = {p.name: p.annotation for p in parameters}
    return gathered
