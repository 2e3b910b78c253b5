"""What a command's SOURCE and its options name: data, or a run."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, final

import planefold as pf
from planefold.cli.options import Callee, Given, spelt, take, with_help
from planefold.data.options import Columns, Reading, Shape
from planefold.errors import PlanefoldError, listed
from planefold.files import check_output, expanded
from planefold.importers.models import MODEL_SUFFIXES, from_model
from planefold.learning.settings import Settings
from planefold.options import Help

SOURCE_HELP = "SOURCE is a built-in set (fruit if none), table, image folder, saved run or model."


def scaling(
    *,
    means: Annotated[str, Help("What was subtracted from a model's inputs.", "1,2")] = "0",
    scales: Annotated[str, Help("What a model's inputs were then divided by.", "1,2")] = "1",
) -> Given:
    """The two options that stand for `from_model`'s `preprocess`."""
    return {"preprocess": (means, scales)}


@final
@dataclass(frozen=True)
class CommandSource:
    """`options` are those given of `SOURCE`."""

    source: str | None
    options: Given
    model: Annotated[
        str | None, Help("Use this model, saved run or hf:NAME, and train none.", "FILE")
    ] = None

    @staticmethod
    def of(source: str | None, options: Given) -> "CommandSource":
        return CommandSource(source, options, **take(options, CommandSource))

    @property
    def origin(self) -> str:
        return "fruit" if self.source is None else self.source

    @property
    def trains(self) -> bool:
        path = expanded(self.origin)
        is_hugging_face = self.origin.startswith("hf:") or os.path.isfile(path / "config.json")
        is_model = is_hugging_face or path.suffix.lower() in MODEL_SUFFIXES
        return not (self.model or is_model or is_run(self.origin))

    def check_output(self, path: Path, *suffixes: str) -> None:
        """Find a bad output path before any time is spent."""
        check_output(path, suffixes, [self.source, self.model])

    def data(self) -> "pf.Dataset":
        self._allow("training a network. Give --model to import one", *TRAINING)
        given = self.given(Columns, Reading, Shape)
        return pf.dataset(self.origin, **given, seed=self.options.get("seed"))

    def run(self) -> "pf.Run":
        if self.trains:
            return pf.train(self.data(), **self.given(Settings))
        if is_run(self.origin) and not self.model:
            self._allow("a saved run", also="threshold")
            run, threshold = pf.load(self.origin), self.options.get("threshold")
            return run if threshold is None else run.with_threshold(threshold)
        data = self.source if self.model else None
        return self.imported(pf.load(data).data if data and is_run(data) else data)

    def imported(self, data: object) -> "pf.Run":
        """The model, joined to this data."""
        self._allow("a model that is already trained", *IMPORTING)
        scaled = self.given(scaling)
        options = self.given(from_model, Columns, Reading) | (scaling(**scaled) if scaled else {})
        return from_model(self.model or self.origin, data, **options)

    def given(self, *callees: Callee) -> Given:
        """The options that were given, of these functions or groups."""
        names = {parameter.name for callee in callees for parameter in with_help(callee)}
        return {name: value for name, value in self.options.items() if name in names}

    def _allow(self, what: str, *callees: Callee, also: str = "") -> None:
        """An option that would be ignored is a mistake."""
        allowed = {also, *self.given(*callees)}
        if unused := [spelt(name) for name in self.options if name not in allowed]:
            raise PlanefoldError(f"{listed(unused)} cannot be used with {what}.")


TRAINING = (Columns, Reading, Shape, Settings)
IMPORTING = (from_model, scaling, Columns, Reading)
SOURCE = (*TRAINING, CommandSource, *IMPORTING)


def is_run(path: str) -> bool:
    """Whether a path is meant as a saved run. A `.npz` file may instead hold the user's arrays."""
    from planefold.data.formats.values import holds_arrays

    return Path(path).suffix.lower() == ".npz" and not holds_arrays(expanded(path))
