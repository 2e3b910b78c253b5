"""A file that was dropped on the page."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, final

from planefold.data.dataset import Dataset
from planefold.data.formats.values import holds_arrays
from planefold.data.labels import guessed_label
from planefold.data.options import Reading
from planefold.data.sources import dataset, read_table
from planefold.errors import NeedsOption, PlanefoldError
from planefold.importers.formats import FORMATS, PICKLE_SUFFIXES
from planefold.run.run import Run, load

# What to do in the page about each option that an error may ask for.
REMEDIES = {
    "label": "Choose it under Data.",
    "decimal": "Choose the decimal mark under Data.",
    "encoding": "Choose its encoding under Data, or save it as CSV (UTF-8) or XLSX.",
    "features": "Choose another label under Data, or drop another table.",
}


@final
@dataclass(frozen=True, eq=False)
class Upload:
    """A file's bytes, and how to read them as a table.

    `reading` holds `decimal` and `encoding`. `chosen` names the columns that are ticked, whichever
    is the label; with None, `dataset` chooses. There are no `names` if it cannot be read.
    """

    name: str
    content: bytes
    reading: Mapping[str, str] = field(default_factory=dict)
    names: tuple[str, ...] = ()
    label: str | None = None
    chosen: frozenset[str] | None = None

    @staticmethod
    def of(name: str, content: bytes) -> "Upload":
        """The name is the file's own, for the script to use, less any folders before it."""
        name = Path(re.sub("[\0-\x1f\ud800-\udfff]", "_", name)).name
        if Path(name).suffix.lower() in (*FORMATS, *PICKLE_SUFFIXES):
            raise PlanefoldError(f"{name} is a model. Drop a table, or a saved run (.npz).")
        return Upload(name if name.strip(".") else "table", content)

    def surveyed(self, reading: Mapping[str, str]) -> "Upload":
        """With these options of reading ("" for the default), its columns and a likely label."""
        options: dict[str, Any] = {k: v for k, v in {**self.reading, **reading}.items() if v}
        other = Upload(self.name, self.content, options)
        with suppress(PlanefoldError), self._file() as path:  # `read` will say what is wrong.
            table = read_table(path, Reading(**options))
            names = tuple(column.name for column in table.columns if not column.empty)
            if self.label and names == self.names:
                return replace(self, reading=options)
            return replace(other, names=names, label=guessed_label(table))
        return other

    @property
    def options(self) -> dict[str, Any]:
        """The options of `dataset` that read it."""
        options: dict[str, Any] = {"label": self.label, **self.reading}
        if self.chosen is not None:
            options["features"] = [n for n in self.names if n in self.chosen and n != self.label]
        return options

    def reads_as(self, other: "Upload") -> bool:
        return (self.name, self.options, self.content) == (other.name, other.options, other.content)

    def read(self) -> Dataset:
        if self.options.get("features") == []:
            raise PlanefoldError("The network needs at least one column. Tick another first.")
        with self._file() as path:
            return dataset(path, **self.options)

    @property
    def is_run(self) -> bool:
        return self.name.lower().endswith(".npz") and not holds_arrays(BytesIO(self.content))

    def read_run(self) -> Run:
        with self._file() as path:
            return load(path)

    @contextmanager
    def _file(self) -> Iterator[Path]:
        """The bytes as a file. Errors in reading it are worded for the page."""
        with TemporaryDirectory(prefix="planefold-") as folder:
            path = Path(folder, self.name)
            try:
                path.write_bytes(self.content)
                yield path
            except NeedsOption as error:
                cause = error.cause.replace(str(path), self.name)
                raise NeedsOption(cause, error.option, REMEDIES[error.option]) from error
            except PlanefoldError as error:
                raise PlanefoldError(str(error).replace(str(path), self.name)) from error
            except OSError as error:
                raise PlanefoldError(f"Cannot read {self.name}: {error.strerror}.") from error
