"""What the readers of model files share: limits, optional libraries and damaged files."""

import zipfile
from contextlib import AbstractContextManager
from importlib import import_module
from pathlib import Path
from types import ModuleType

from planefold import limits
from planefold.errors import PlanefoldError
from planefold.importers.errors import in_words, one_line

# The most weights in double precision, with room for an optimiser's copies of them.
MOST_BYTES = 32 * limits.WEIGHTS
MOST_HEADER_BYTES = 10_000_000


def library(name: str, purpose: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError as error:
        raise PlanefoldError(f"{purpose} needs {name}. Install it: pip install {name}") from error


def reading(name: str, kind: str) -> AbstractContextManager[None]:
    """Put any failure to read a model in plain words."""
    fault = f"Cannot read {name} as {kind}: it is damaged, or in another format"
    return in_words(lambda error: f"{fault} ({one_line(error, 160) or type(error).__name__}).")


def open_archive(path: Path) -> zipfile.ZipFile:
    """A zip file whose members are known to be small enough to unpack."""
    archive = zipfile.ZipFile(path)
    members = archive.infolist()
    limits.check(sum(m.file_size for m in members), MOST_BYTES, "unpacked bytes in the model file")
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise zipfile.BadZipFile("unusual compression")
    return archive


def read_member(archive: zipfile.ZipFile, name: str, most: int = MOST_BYTES) -> bytes:
    size = archive.getinfo(name).file_size
    limits.check(size, most, f"bytes in the model's {name}")
    with archive.open(name) as member:
        return member.read(size)  # With no size, a member that lies would be unpacked whole.
