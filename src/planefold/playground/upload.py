"""A table that was dropped on the page."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, final

from planefold.data.dataset import Dataset
from planefold.data.sources import columns_of, dataset
from planefold.errors import PlanefoldError


@final
class Upload:
    """The file, in a private folder that goes when this does, and the options that read it."""

    def __init__(self, name: str, content: bytes) -> None:
        self._folder = TemporaryDirectory(prefix="planefold-")
        # The name is only for messages, so nothing in it may lead out of the folder.
        self.name = re.sub(r"[^\w.()\- ]", "_", name)[-60:].strip(". ") or "table"
        self._path = Path(self._folder.name, self.name)
        self.options: dict[str, Any] = {}
        with self._reading():
            self._path.write_bytes(content)
            self.columns = columns_of(self._path)
        if not self.columns:
            raise PlanefoldError(f"{self.name} has no columns with anything in them.")

    @property
    def likely_label(self) -> str:
        """The default label, or else a likely one, or else the last column."""
        ranked = sorted(self.columns, key=lambda c: (not c.default_label, not c.likely_label))
        return (ranked[0] if ranked[0].likely_label else self.columns[-1]).name

    def read(self, options: dict[str, Any]) -> Dataset:
        with self._reading():
            return dataset(self._path, **options)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except PlanefoldError as error:
            raise PlanefoldError(str(error).replace(str(self._path), self.name)) from error
        except OSError as error:
            raise PlanefoldError(f"Cannot keep {self.name}: {error.strerror}.") from error
