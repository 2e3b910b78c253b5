from dataclasses import dataclass
from inspect import signature
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pytest

from planefold.errors import PlanefoldError
from planefold.options import Options, Reader, Within, parse, parsed

Count = Annotated[int, Within(1, 1000)]


@pytest.mark.parametrize(
    ("annotation", "given", "expected"),
    [
        (bool, "No", False),
        (int, "3", 3),
        (int, np.float32(3), 3),
        (int, str(2**62 + 1), 2**62 + 1),
        (float | None, "1e-3", 0.001),
        (Path, "a.csv", Path("a.csv")),
        (Literal["cross_entropy"], "Cross-Entropy", "cross_entropy"),
        (Count | Literal["all"], "all", "all"),
        (Count | Literal["all"], "20", 20),
        (str | int, "3", "3"),
        (str | int, 3, 3),
        (int | str, "3", 3),
        (str | int | float | bool, True, True),
        (str | Literal[False], False, False),
        (tuple[int, ...], "8, 8", (8, 8)),
        (tuple[int, ...], 8, (8,)),
        (tuple[int, ...], np.array([8, 4]), (8, 4)),
        (tuple[int, int], "30x20", (30, 20)),
        (tuple[float, float], "-1,2", (-1.0, 2.0)),
        (tuple[tuple[float, float], ...], [[0, 1], [2, 3]], ((0.0, 1.0), (2.0, 3.0))),
        (str | tuple[str, ...], "a,b", "a,b"),
        (dict[str, float | str], "age=3, smoker=yes", {"age": 3.0, "smoker": "yes"}),
        (Annotated[str, Reader(lambda name, value: name + value)], "!", "it!"),
        (object, {1}, {1}),
    ],
)
def test_a_value_or_its_text_is_read_as_the_type(annotation, given, expected):
    assert repr(parse("it", given, annotation)) == repr(expected)


@pytest.mark.parametrize(
    ("annotation", "given", "message"),
    [
        (Count, 0, "it must be a whole number from 1 to 1,000, not 0."),
        (int, True, "it must be a whole number, not True."),
        (Annotated[float, Within(0)], "nan", "it must be a number of 0 or more, not 'nan'."),
        (Count | Literal["all"], "a", "it must be a whole number from 1 to 1,000 or all, not 'a'."),
        (Literal["a", "b"] | None, "c", "Unknown it 'c'. Choose from: a, b."),
        (tuple[float, float], "1", "it must be 2 values (each a number), not '1'."),
        (Annotated[tuple[int, ...], Within(1)], "8,0", "it must be a whole number of 1 or more"),
        (dict[str, int], "a", "it must be names with values, such as a=1,b=2, not 'a'."),
        (str, 3, "it must be text, not 3."),
    ],
)
def test_a_refusal_gives_the_value_and_what_is_allowed(annotation, given, message):
    with pytest.raises(PlanefoldError) as error:
        parse("it", given, annotation)
    assert str(error.value).startswith(message)


@dataclass(frozen=True)
class Shape(Options):
    rows: Count = 10
    noise: float | None = None


@parsed
def draw(name, *, shape: Shape, seed: int = 0):
    return name, shape, seed


def test_related_options_arrive_as_one_value():
    assert list(signature(draw).parameters) == ["name", "rows", "noise", "seed"]
    assert draw("3", rows="5", seed="1") == ("3", Shape(5), 1)
    assert draw(name="a", rows=None, seed=None) == ("a", Shape(), 0)
    assert draw("a", shape=Shape(5), noise="2") == ("a", Shape(5, 2.0), 0)
    assert Shape(10, "1").given() == {"noise": 1.0}


def test_an_unknown_option_is_refused_with_the_known_ones():
    with pytest.raises(PlanefoldError, match=r"option of draw 'row'\. Choose from: rows, noise, s"):
        draw("a", row=1)
