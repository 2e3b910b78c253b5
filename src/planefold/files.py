"""The files that a user names: inputs checked, and outputs written whole or not at all."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from planefold.errors import PlanefoldError, listed

PathLike = str | os.PathLike[str]


def expanded(path: PathLike) -> Path:
    """With ~ as the home folder. A shell leaves it alone in --model=~/m.onnx, as Python does."""
    return Path(os.path.expanduser(path))


def check_input(path: PathLike, what: str) -> Path:
    """Refuse a path that is not a readable file. `what` is what it should hold, as "a table"."""
    path = expanded(path)
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise PlanefoldError(f"{path} is not a file. Give the path of {what}.")
        path.open("rb").close()
    except FileNotFoundError as error:
        raise PlanefoldError(f"{path} does not exist. Give the path of {what}.") from error
    except OSError as error:
        raise PlanefoldError(f"Cannot read {path}: {error.strerror}.") from error
    return path


def check_output(
    path: PathLike, suffixes: Iterable[str] = (), inputs: Iterable[PathLike | None] = ()
) -> Path:
    """Refuse a path that could not be written, or that would overwrite one of `inputs`."""
    path, suffixes = expanded(path), list(suffixes)
    if os.path.isdir(path):
        raise PlanefoldError(f"{path} is a folder. Give the name of a file to write.")
    if os.path.exists(path):
        if any(os.path.exists(s) and path.samefile(s) for s in map(expanded, filter(None, inputs))):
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
    # A symbolic link keeps pointing at the new file.
    target = Path(os.path.realpath(check_output(path)))
    draft = target.with_name(f".planefold-{os.urandom(4).hex()}{Path(path).suffix}")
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
