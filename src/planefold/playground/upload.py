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
    """A file's bytes, and the options of `dataset` that last read them."""

    def __init__(self, name: str, content: bytes) -> None:
        # The name is only for messages, so nothing in it may lead out of a folder.
        self.name = re.sub(r"[^\w.()\- ]", "_", name)[-60:].strip(". ") or "table"
        self._content = content
        self.options: dict[str, Any] = {}
        with self._file() as path:
            self.columns = columns_of(path)
        if not self.columns:
            raise PlanefoldError(f"{self.name} has no columns with anything in them.")

    @property
    def likely_label(self) -> str:
        """The default label, or else a likely one, or else the last column."""
        ranked = sorted(self.columns, key=lambda c: (not c.default_label, not c.likely_label))
        return (ranked[0] if ranked[0].likely_label else self.columns[-1]).name

    def read(self, options: dict[str, Any]) -> Dataset:
        with self._file() as path:
            return dataset(path, **options)

    @contextmanager
    def _file(self) -> Iterator[Path]:
        with TemporaryDirectory(prefix="planefold-") as folder:
            path = Path(folder, self.name)
            try:
                path.write_bytes(self._content)
                yield path
            except PlanefoldError as error:
                raise PlanefoldError(str(error).replace(str(path), self.name)) from error
            except OSError as error:
                raise PlanefoldError(f"Cannot read {self.name}: {error.strerror}.") from error
