"""Groups of options that several commands take. None means that an option was not given."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, is_dataclass, make_dataclass
from functools import wraps
from inspect import signature
from typing import Annotated, Any, final

from typer import Option

import planefold as pf
from planefold.learning.settings import OPTIONS

Text = str | None
Whole = int | None
Real = float | None


def option(help: str, metavar: str = "N") -> Any:
    return Option(help=help, metavar=metavar, show_default=False)


def names_in(*groups: Any) -> list[str]:
    return [field.name for group in groups for field in fields(group)]


@dataclass(frozen=True)
class Group:
    def given(self, *groups: Any) -> dict[str, Any]:
        """The options of these groups, or of all, that were given."""
        values = {name: getattr(self, name) for name in names_in(*groups or [self])}
        return {name: value for name, value in values.items() if value is not None}


@dataclass(frozen=True)
class Reading(Group):
    sheet: Annotated[Text, option("The sheet of a workbook.", "NAME")] = None
    decimal: Annotated[Text, option("point or comma, where the table does not show.", "MARK")] = (
        None
    )
    encoding: Annotated[Text, option("A text file's encoding, such as shift_jis.", "NAME")] = None


@dataclass(frozen=True)
class Columns(Group):
    label: Annotated[
        Text, option("The column to predict: a name, or a position from 1.", "COLUMN")
    ] = None
    features: Annotated[Text, option("The columns to predict it from.", "A,B")] = None
    drop: Annotated[Text, option("Columns to leave out.", "A,B")] = None
    categorical: Annotated[Text, option("Columns whose numbers are categories.", "A,B")] = None
    name: Annotated[Text, option("A column that names rows in pictures.", "COLUMN")] = None
    held_out: Annotated[Text, option("A column that marks your own test rows.", "COLUMN")] = None
    task: Annotated[
        Text, option("classification or regression; for a model, embedding too.", "TASK")
    ] = None


@dataclass(frozen=True)
class Generating(Group):
    rows: Annotated[Whole, option("The size of a generated set.")] = None
    noise: Annotated[Real, option("The noise of a generated set.")] = None
    turns: Annotated[Real, option("How far the spirals turn.")] = None


def _from_settings(name: str, wanted: Iterable[str]) -> Any:
    """A group of training's options. `Settings` reads their text."""
    declared = [
        (each, Annotated[Text, option(OPTIONS[each].text, OPTIONS[each].metavar or "N")], None)
        for each in wanted
    ]
    return make_dataclass(name, declared, bases=(Group,), frozen=True)


Training: Any = _from_settings("Training", OPTIONS)
_AnyNetwork: Any = _from_settings("AnyNetwork", ("activation", "threshold"))


@dataclass(frozen=True)
class ModelFile(_AnyNetwork):
    network: Annotated[Text, option("One of several networks in a model file.", "NAME")] = None
    classes: Annotated[Text, option("The class of each of a model's outputs.", "A,B")] = None
    means: Annotated[Text, option("What was subtracted from a model's inputs.", "1,2")] = None
    scales: Annotated[Text, option("What a model's inputs were then divided by.", "1,2")] = None


@dataclass(frozen=True)
class Importing(ModelFile):
    model: Annotated[
        Text, option("Use this model, saved run or hf:NAME, and train none.", "FILE")
    ] = None
    text: Annotated[Text, option("The column of sentences that a text model reads.", "COLUMN")] = (
        None
    )
    layers: Annotated[Text, option("The blocks of a deep model to record.", "A,B")] = None
    bounds: Annotated[Text, option("Where to draw a model that has no data.", "LOW,HIGH")] = None


@final
@dataclass(frozen=True)
class Framing(Group):
    plane: Annotated[Text, option("Two features, or three row numbers, to slice along.", "A,B")] = (
        None
    )
    x: Annotated[Text, option("Where X starts: all its values, or some by name.", "A=1,B=yes")] = (
        None
    )
    row: Annotated[Whole, option("Start X at this row.")] = None


@final
@dataclass(frozen=True)
class Look(Group):
    theme: Annotated[Text, option("light or dark.", "NAME")] = None
    colors: Annotated[Text, option("The classes' colours, in order.", "A,B")] = None
    background: Annotated[Text, option("A colour, or none.", "COLOUR")] = None
    accent: Annotated[Text, option("The colour of X and of controls.", "COLOUR")] = None
    font: Annotated[Text, option("A font family, such as serif.", "NAME")] = None
    font_size: Annotated[Real, option("The size of text, in points.")] = None

    def as_theme(self) -> "pf.Theme":
        options = self.given()
        return pf.Theme(mode=options.pop("theme", "auto"), **options)


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Replace each of a command's parameters that is a Group with that group's options."""
    own = signature(command).parameters.values()
    groups: dict[str, Any] = {p.name: p.annotation for p in own if is_dataclass(p.annotation)}
    parameters = [
        each.replace(kind=each.KEYWORD_ONLY)
        for p in own
        for each in (signature(p.annotation).parameters.values() if p.name in groups else [p])
    ]

    @wraps(command)
    def gathered(**options: Any) -> None:
        for name, group in groups.items():
            options[name] = group(**{field: options.pop(field) for field in names_in(group)})
        command(**options)

    vars(gathered)["__signature__"] = signature(command).replace(parameters=parameters)
    gathered.__annotations__ = {p.name: p.annotation for p in parameters}
    return gathered
