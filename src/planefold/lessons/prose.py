"""Computed facts, spelt as the lessons print them."""

from collections.abc import Iterable, Iterator

import planefold as pf
from planefold.numerals import rounded

# What a section of a lesson yields.
Parts = Iterator[str | pf.Figure]


def point(values: Iterable[float], decimals: int = 2) -> str:
    return "(" + ",\N{NO-BREAK SPACE}".join(rounded(value, decimals) for value in values) + ")"


def right(run: pf.Run) -> str:
    """Such as "144 of the 150" or "all 150", counting every row."""
    assert run.data
    count, total = (run.decisions == run.data.y).sum(), len(run.data)
    return f"all {total:,}" if count == total else f"{count:,} of the {total:,}"


def weighted_sum(weights: Iterable[float], names: Iterable[str], bias: float) -> str:
    """Such as "2x - 1.5y + 3", in LaTeX."""
    terms = [f"{rounded(weight)}\\,{name}" for weight, name in zip(weights, names, strict=True)]
    return " + ".join([*terms, rounded(bias)]).replace("+ −", "- ").replace("−", "-")


def shape(network: pf.Network) -> str:
    return "\N{NON-BREAKING HYPHEN}".join(map(str, network.sizes))


def maths(*lines: str) -> str:
    """LaTeX, displayed. Several lines are lined up at their `&`."""
    joined = r" \\ ".join(lines).replace("−", "-")
    return f"$$\n\\begin{{aligned}} {joined} \\end{{aligned}}\n$$"


def table(headings: list[str], rows: Iterable[Iterable[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [headings, ["-"] * len(headings), *rows])
