"""A run in words, or as JSON, on standard output."""

import json
from collections.abc import Iterable
from typing import Any

from planefold.analysis.health import health
from planefold.progress import printable
from planefold.report import facts as report
from planefold.run.run import Run
from planefold.views.dense_context import DenseContext
from planefold.views.wording import plane_note, recipe

# A network with more weights than this is no easier to follow for being written out.
MOST_WRITTEN = 60


def print_json(run: Run, **more: Any) -> None:
    print(json.dumps(run.summary() | more, allow_nan=False))


def findings(run: Run) -> list[str]:
    labelled = run.data and run.data.label
    return list(map(str, health(run.network, run.data, run.history).findings)) if labelled else []


def print_outcome(run: Run) -> None:
    """What was read, and how well the network does."""
    _paragraph(run.notes)
    _paragraph([*report.reading(run), *(run.data.left_out if run.data else ())])
    _paragraph([report.origin(run), *report.performance(run)])


def print_details(run: Run) -> None:
    table, context = report.by_class(run), DenseContext.of(run)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    _paragraph("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)
    _paragraph([recipe(context), *plane_note(context)])
    if run.network.parameters.size <= MOST_WRITTEN:
        _paragraph(run.network.formula().splitlines())
    if run.data and run.data.label:
        _paragraph([f"Health: {finding}" for finding in findings(run) or ["no faults found."]])


def _paragraph(lines: Iterable[str]) -> None:
    if text := "\n".join(map(printable, lines)):
        print(text, end="\n\n")
