"""Options, read from a Python value or from the command line's text by their annotations.

    @parsed
    def warp(run, *, layer: Annotated[int, Within(1, 64), Help("The layer to show.")] = 1): ...

takes `layer=2` or `layer="2"`, and refuses `layer=0`. None always asks for the default.
"""

import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import numpy as np

from planefold.errors import PlanefoldError, check_choice, listed

Result = TypeVar("Result")


@dataclass(frozen=True)
class Within:
    """The range of every number in an option, ends included."""

    low: float = -math.inf
    high: float = math.inf

    def __str__(self) -> str:
        low, high = (f"{end:,}" if isinstance(end, int) else f"{end:,.12g}" for end in self.ends)
        if self.high < math.inf:
            return f" from {low} to {high}"
        return f" of {low} or more" if self.low > -math.inf else ""

    @property
    def ends(self) -> tuple[float, float]:
        return self.low, self.high


@dataclass(frozen=True)
class Help:
    """What `--help` says of an option. An option that has it is also one of the command."""

    text: str
    metavar: str = ""


@dataclass(frozen=True)
class Reader:
    """A function of an option's name and value, for a form that no type describes."""

    read: Callable[[str, Any], object]


@dataclass(frozen=True)
class Options:
    """The base of a frozen dataclass of related options, which reads each of its fields."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            read = field.default if value is None else parse(field.name, value, field.type)
            vars(self)[field.name] = read

    def given(self) -> dict[str, Any]:
        """The options that are not at their defaults."""
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {
            field.name: value
            for field, value in values
            if type(value) is not type(field.default) or value != field.default
        }


def parsed(function: Callable[..., Result]) -> Callable[..., Result]:
    """Make a function read its keyword-only parameters, and refuse any that it does not have.

    A parameter whose type is a class of `Options` is given as that class's fields, or whole.
    """
    own = signature(function).parameters
    keywords = {name: p for name, p in own.items() if p.kind is p.KEYWORD_ONLY}
    groups = {name: p.annotation for name, p in keywords.items() if _is_group(p.annotation)}
    flat = {
        each.name: each.replace(kind=each.KEYWORD_ONLY) if name in groups else each
        for name, p in own.items()
        for each in (signature(groups[name]).parameters.values() if name in groups else [p])
    }
    is_open = any(p.kind is p.VAR_KEYWORD for p in own.values())

    @wraps(function)
    def reading(*arguments: object, **options: Any) -> Result:
        read = {}
        for name, group in groups.items():
            base = options.pop(name) if isinstance(options.get(name), group) else group()
            changes = {f.name: options[f.name] for f in fields(group) if f.name in options}
            read[name] = replace(base, **changes) if changes else base
        for name, value in options.items():
            if name not in flat and not is_open:
                known = [p.name for p in flat.values() if p.kind is p.KEYWORD_ONLY]
                check_choice(f"option of {function.__name__}", name, known)
            if name in keywords and name not in groups:
                if value is not None:
                    read[name] = parse(name, value, keywords[name].annotation)
            elif name not in flat or flat[name].kind is not Parameter.KEYWORD_ONLY:
                read[name] = value
        return function(*arguments, **read)

    vars(reading)["__signature__"] = signature(function).replace(parameters=list(flat.values()))
    return reading


def _is_group(annotation: object) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, Options)


def parse(name: str, value: Any, annotation: Any, within: Within | None = None) -> Any:
    """`value` as the annotation's type, or else an error that says what the option takes.

    It reads bool, int, float, str, Path, Literal, tuples ("1,2" or "1x2"), dictionaries
    ("a=1,b=2") and unions, whose first member that fits wins. Other classes are only checked.
    """
    kind, parts, span = get_origin(annotation) or annotation, get_args(annotation), within
    value = value.item() if isinstance(value, np.generic) else value
    if kind is Annotated:
        if reader := marker(annotation, Reader):
            return reader.read(name, value)
        return parse(name, value, parts[0], marker(annotation, Within) or span)
    if kind in (Union, UnionType):
        return _parse_union(name, value, parts, span)
    if kind is Literal:
        return choice(name, value, parts)
    if kind is bool:
        return flag(name, value)
    if kind in (int, float):
        return (whole if kind is int else real)(name, value, *(span or Within()).ends)
    if kind is Path and isinstance(value, str | os.PathLike):
        return Path(value)
    if kind is tuple and parts and not isinstance(value, Mapping):
        if parts[-1] is ...:
            return tuple(parse(name, item, parts[0], span) for item in items(value))
        size = isinstance(value, str) and parts == (int, int)
        if len(given := items(value.lower().replace("x", ",") if size else value)) == len(parts):
            return tuple(parse(name, *pair, span) for pair in zip(given, parts, strict=True))
    elif kind in (dict, Mapping) and parts:
        if (pairs := _pairs(value)) is not None:
            return {parse(name, k, parts[0]): parse(name, v, parts[1], span) for k, v in pairs}
    elif kind is Any or not isinstance(kind, type) or isinstance(value, kind):
        return value
    raise _refusal(name, value, annotation, span)


def marker(annotation: object, kind: type[Result]) -> Result | None:
    """The annotation's `Help`, `Within` or `Reader`, if it has one."""
    found = [each for each in getattr(annotation, "__metadata__", ()) if isinstance(each, kind)]
    return found[-1] if found else None


def _parse_union(name: str, value: object, members: tuple[Any, ...], span: Within | None) -> Any:
    if value is None and NoneType in members:
        return None
    kinds = [member for member in members if member is not NoneType]
    if len(kinds) == 1:
        return parse(name, value, kinds[0], span)
    if not isinstance(value, str):  # True stays True, and 1.0 a float, where the union has both.
        kinds.sort(key=lambda kind: kind is not type(value))
    for kind in kinds:
        try:
            return parse(name, value, kind, span)
        except PlanefoldError:
            continue
    raise _refusal(name, value, Union[members], span)  # noqa: UP007


def _pairs(value: object) -> Iterable[tuple[object, object]] | None:
    """A dictionary's items, or those of text such as "a=1, b=2". None for anything else."""
    if isinstance(value, str):
        parts = [item.partition("=") for item in items(value)]
        return [(k.strip(), v.strip()) for k, _, v in parts] if all(p[1] for p in parts) else None
    return value.items() if hasattr(value, "items") else None


def _refusal(name: str, value: object, annotation: object, span: Within | None) -> PlanefoldError:
    return PlanefoldError(f"{name} must be {_described(annotation, span)}, not {value!r:.200}.")


def _described(annotation: Any, span: Within | None) -> str:
    kind, parts = get_origin(annotation) or annotation, get_args(annotation)
    if kind is Annotated:
        return _described(parts[0], marker(annotation, Within) or span)
    if kind in (Union, UnionType):
        return " or ".join(_described(part, span) for part in parts if part is not NoneType)
    if kind is Literal:
        return listed(parts, 30)
    if kind is tuple and parts:
        count = "a list" if parts[-1] is ... else f"{len(parts)} values"
        return f"{count} (each {_described(parts[0], span)})"
    if kind in (int, float):
        return f"a {'whole ' if kind is int else ''}number{span or ''}"
    pairs = "names with values, such as a=1,b=2"
    words = {bool: "yes or no", str: "text", dict: pairs, Mapping: pairs}
    return words.get(kind) or f"a {getattr(kind, '__name__', kind)}"


def items(value: Any) -> list[Any]:
    """A list, from a sequence, one value, None, or text such as "a, b"."""
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    value = value.tolist() if hasattr(value, "tolist") else value
    return [] if value is None else list(value) if isinstance(value, Iterable) else [value]


def choice(name: str, value: object, allowed: Iterable[Result]) -> Result:
    """The one of `allowed` that a value spells, in any case and with - or a blank for _."""

    def spelling(each: object) -> str:
        return str(each).strip().lower().replace("-", "_").replace(" ", "_")

    known = {spelling(each): each for each in allowed}
    if spelling(value) not in known:
        choices = listed(known.values(), 30)
        raise PlanefoldError(f"Unknown {name} {value!r:.200}. Choose from: {choices}.")
    return known[spelling(value)]


def flag(name: str, value: object) -> bool:
    word = choice(f"value of {name}", value, ("true", "false", "yes", "no", "1", "0"))
    return word in ("true", "yes", "1")


def real(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    # Past 1e300, a sum of a few such numbers overflows.
    if not max(low, -1e300) <= as_float(value) <= min(high, 1e300):
        raise _refusal(name, value, float, Within(low, high))
    return float(value)


def whole(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> int:
    if not (as_float(value).is_integer() and low <= float(value) <= high):
        raise _refusal(name, value, int, Within(low, high))
    # A float would lose the last digits of a large seed.
    return int(value) if str(value).isdecimal() else int(float(value))


def as_float(value: Any) -> float:
    """NaN for what is not one number."""
    try:
        return math.nan if isinstance(value, bool) or np.ndim(value) else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def matching(text: str, names: Sequence[object]) -> int | None:
    """The place of a name, with outer spaces ignored, and case too if that finds none."""
    for fold in (str.strip, lambda name: name.strip().casefold()):
        if fold(text) in (folded := [fold(str(name)) for name in names]):
            return folded.index(fold(text))
    return None


def positions(kind: str, wanted: object, names: Sequence[str]) -> list[int]:
    """The places of some names. One name may hold a comma."""
    found = []
    for name in [wanted] if isinstance(wanted, str) and wanted in names else items(wanted):
        if (place := matching(str(name), names)) is None:
            check_choice(kind, name, names)
        found.append(place or 0)
    return found
