"""Writing outputs whole or not at all."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from planefold.errors import PlanefoldError, listed

PathLike = str | os.PathLike[str]


def check_output(
    path: PathLike, suffixes: Iterable[str] = (), inputs: Iterable[PathLike | None] = ()
) -> Path:
    """Refuse a path that could not be written, or that would overwrite one of `inputs`."""
    path, suffixes = Path(path), list(suffixes)
    if os.path.isdir(path):
        raise PlanefoldError(f"{path} is a folder. Give the name of a file to write.")
    if os.path.exists(path):
        if any(s and os.path.exists(s) and path.samefile(s) for s in inputs):
            raise PlanefoldError(f"{path} is also an input. Choose another output name.")
        if not path.is_file():
            raise PlanefoldError(f"{path} is not an ordinary file. Choose another output name.")
    if suffixes and path.suffix.lower() not in suffixes:
        raise PlanefoldError(f"Cannot write {path}: the name must end in {listed(suffixes)}.")
    if not os.path.isdir(path.parent):
        raise PlanefoldError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if not os.access(path.parent, os.W_OK):
        raise PlanefoldError(f"Cannot write {path}: the folder {path.parent} is read-only.")
    return path


@contextmanager
def whole_file(path: PathLike) -> Iterator[Path]:
    """Yield a draft path with the same suffix, which replaces `path` if the block succeeds."""
    target = check_output(path).resolve()  # A symbolic link keeps pointing at the new file.
    draft = target.with_name(f".planefold-{secrets.token_hex(4)}{Path(path).suffix}")
    try:
        draft.touch(exist_ok=False)
        if target.exists():
            draft.chmod(target.stat().st_mode)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise PlanefoldError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        draft.unlink(missing_ok=True)
