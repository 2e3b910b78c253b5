"""A run in words, or as JSON, on standard output."""

import json
from collections.abc import Iterable
from typing import Any

from planefold.analysis.health import health_of
from planefold.progress import printable
from planefold.report import facts, performance, prompts
from planefold.run.run import Run
from planefold.views.dense_context import DenseContext
from planefold.views.wording import plane_note

# A network with more weights than this is no easier to follow for being written out.
MOST_WRITTEN = 60


def print_json(run: Run, **more: Any) -> None:
    print(json.dumps(run.summary() | more, allow_nan=False))


def findings(run: Run) -> list[str]:
    return list(map(str, health_of(run).findings)) if run.data and run.data.label else []


def print_outcome(run: Run) -> None:
    """What was read, and how well the model does."""
    if run.lenses:
        return _paragraph(prompts.sentences(run))
    _paragraph(line for note in run.notes for line in note.splitlines())
    _paragraph([*facts.reading(run), *(run.data.left_out if run.data else ())])
    scores = [*performance.headline(run), *performance.cautions(run)]
    _paragraph([facts.origin(run), *scores])


def print_details(run: Run) -> None:
    _table(performance.by_class(run))
    if run.data and run.data.label and not (run.is_dense and run.answers):
        probes = ([space.name, run.target.label_score(space.probe_score)] for space in run.spaces)
        _table([["layer", "linear probe"], *probes])
    if run.is_dense:
        _paragraph(plane_note(DenseContext.of(run)) if run.answers else ())
        if run.network.parameters.size <= MOST_WRITTEN:
            _paragraph(run.network.formula().splitlines())
    if run.data and run.data.label:
        _paragraph(f"Health: {finding}" for finding in findings(run) or [health_of(run).verdict])


def _table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    _paragraph("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _paragraph(lines: Iterable[str]) -> None:
    if text := "\n".join(map(printable, lines)):
        print(text, end="\n\n")
