"""What a command's SOURCE and its options name: data, or a run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, final

from typer import Argument

import planefold as pf
from planefold.cli.options import Columns, Generating, Importing, Reading, Text, Training, names_in
from planefold.errors import PlanefoldError, listed
from planefold.files import check_output
from planefold.importers.models import MODEL_SUFFIXES
from planefold.learning.settings import Settings


# Fields are gathered from the last base to the first, which is the order of `--help`.
@final
@dataclass(frozen=True)
class Source(Importing, Training, Generating, Reading, Columns):
    source: Annotated[
        Text,
        Argument(help="A built-in set (fruit if none), table, image folder, saved run or model."),
    ] = None

    @property
    def origin(self) -> str:
        return "fruit" if self.source is None else self.source

    @property
    def trains(self) -> bool:
        return not self.model and _suffix(self.origin) not in (".npz", *MODEL_SUFFIXES)

    def check_output(self, path: Path, *suffixes: str) -> None:
        """Find a bad output path before any time is spent."""
        check_output(path, suffixes, [self.source, self.model])

    def data(self) -> "pf.Dataset":
        what = "training a network. Give --model to import one"
        self._allow(what, Columns, Reading, Generating, Training)
        seed: dict[str, Any] = {} if self.seed is None else {"seed": Settings(seed=self.seed).seed}
        return pf.dataset(self.origin, **self.given(Columns, Reading, Generating), **seed)

    def run(self) -> "pf.Run":
        if self.trains:
            return pf.train(self.data(), **self.given(Training))
        if _suffix(self.origin) == ".npz" and not self.model:
            self._allow("a saved run", also=["threshold"])
            run = pf.load(self.origin)
            return run if self.threshold is None else run.with_threshold(self.threshold)
        self._allow("a model that is already trained", Columns, Reading, Importing)
        data: Any = self.source if self.model else None
        if data and _suffix(data) == ".npz":
            data = pf.load(data).data
        options = self.given(Columns, Reading, Importing)
        scaling = options.pop("means", None), options.pop("scales", None)
        if any(scaling):
            if not all(scaling):
                raise PlanefoldError("Give both --means and --scales, one of each for each input.")
            options["preprocess"] = scaling
        return pf.from_model(options.pop("model", self.origin), data, **options)

    def _allow(self, what: str, *groups: Any, also: Sequence[str] = ()) -> None:
        """An option that would be ignored is a mistake."""
        allowed = {"source", *also, *names_in(*groups)}
        if unused := [name for name in self.given() if name not in allowed]:
            flags = listed(f"--{name.replace('_', '-')}" for name in unused)
            raise PlanefoldError(f"{flags} cannot be used with {what}.")


def _suffix(path: str) -> str:
    return Path(path).suffix.lower()
