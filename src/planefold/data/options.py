"""The options of `dataset`, in three groups. This file is light, so that `--help` is quick."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Literal

from planefold import limits
from planefold.errors import PlanefoldError
from planefold.network import Feature, Label
from planefold.options import Help, Options, Reader, Within, items, parse

# A column's name, or its position from 1.
Name = str | int
# Text stays whole until there is a table to look in, since one name may hold a comma.
Names = str | tuple[Name, ...]


@dataclass(frozen=True)
class Columns(Options):
    """The part that each of a table's columns plays.

    `group` and `time` are looked for if True. A `label` of False says that the rows have none.
    `group` may give each row's subject, and `held_out` may be a mask of the rows. For a `trained`
    model, `schema` is its features and `known_classes` its classes, where it tells them, and cells
    are read in their terms.
    """

    label: Annotated[
        Name | Literal[False] | None,
        Help("The column to predict: a name, or a position from 1.", "COLUMN"),
    ] = None
    features: Annotated[Names | None, Help("The columns to predict it from.", "A,B")] = None
    drop: Annotated[Names | None, Help("Columns to leave out.", "A,B")] = None
    categorical: Annotated[Names | None, Help("Columns whose numbers are codes.", "A,B")] = None
    name: Annotated[
        Name | Collection | None, Help("A column that names rows in pictures.", "COLUMN")
    ] = None
    held_out: Annotated[
        Name | Collection | None, Help("A column that marks your own test rows.", "COLUMN")
    ] = None
    text: Annotated[
        Names | int | None, Help("The column of sentences that a text model reads.", "COLUMN")
    ] = None
    group: Annotated[
        Literal[True, False] | Name | Collection,
        Help("The column of subjects, each kept on one side of the split; or false.", "COLUMN"),
    ] = True
    time: Annotated[
        Literal[True, False] | Names | int,
        Help("The date or columns by which the latest rows are tested; or false.", "COLUMN"),
    ] = True
    task: Annotated[
        Literal["classification", "regression", "embedding"] | None,
        Help("classification or regression; for a model, embedding too.", "TASK"),
    ] = None
    trained: bool = False
    schema: tuple[Feature, ...] = ()
    known_classes: tuple[Label, ...] = ()

    @property
    def split(self) -> Name | None:
        """The column that marks the test rows, unless `held_out` is a mask."""
        return self.held_out if isinstance(self.held_out, Name) else None

    @property
    def group_column(self) -> Name | None:
        """The column of subjects, if `group` names one."""
        return self.group if type(self.group) in (str, int) else None  # type: ignore[return-value]

    @property
    def mentioned(self) -> tuple[str, ...]:
        """The names that these options expect of a table, which show where its header is."""
        named = [self.label, self.name, self.split, self.group]
        named += [*items(self.text), *items(self.features)]
        return tuple(n for n in [*named, *(f.name for f in self.schema)] if isinstance(n, str))


def _encoding(name: str, value: object) -> object:
    try:
        "".encode(parse(name, value, str))
    except LookupError as error:
        raise PlanefoldError(f"Unknown {name} {value!r}. Try utf-8 or cp1250.") from error
    return value


def _decimal(name: str, value: object) -> str:
    word = {".": "point", "dot": "point", ",": "comma"}.get(str(value), value)
    return parse(name, word, Literal["point"] | Literal["comma"])


@dataclass(frozen=True)
class Reading(Options):
    """How to read a file. What is None is worked out from the file itself."""

    sheet: Annotated[Name | None, Help("The sheet of a workbook.", "NAME")] = None
    decimal: Annotated[
        str | None,
        Reader(_decimal),
        Help("point or comma, where the table does not show.", "MARK"),
    ] = None
    encoding: Annotated[
        str | None, Reader(_encoding), Help("A text file's encoding, such as shift_jis.", "NAME")
    ] = None

    @property
    def mark(self) -> str:
        """The decimal mark that was asked for, or ""."""
        return {None: "", "point": ".", "comma": ","}[self.decimal]


@dataclass(frozen=True)
class Shape(Options):
    """The size and shape of a generated set. What is None is the set's own default."""

    rows: Annotated[int | None, Within(2, limits.ROWS), Help("The size of a generated set.")] = None
    noise: Annotated[float | None, Within(0, 100), Help("The noise of a generated set.")] = None
    turns: Annotated[float | None, Within(0, 100), Help("How far the spirals turn.")] = None
    classes: Annotated[int | None, Within(2, limits.CLASSES)] = None
