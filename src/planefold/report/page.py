"""The main job: one page that tells how a model treats some data."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from planefold.data.table import LABEL_NAMES
from planefold.errors import check_choice
from planefold.figure import Figure, Page
from planefold.report import columns, findings, inside, layers, method, mistakes, picture, row
from planefold.report.prose import Parts
from planefold.run.run import Run
from planefold.views.context import as_run
from planefold.views.dense_context import DenseContext
from planefold.views.needs import Need, require
from planefold.views.view import SHARED, context_of
from planefold.views.wording import counted


def explain(run: Any, *, keep: Any = (), **framing: Any) -> Page:
    """The story of a run or a bare network, with every sentence computed from it.

    `plane`, `x`, `row`, `bounds` and `names` are as for a view, and `keep` as for `why`. A section
    that has nothing true to show is left out.
    """
    for option in framing:
        check_choice("option of explain", option, ["keep", *(each.name for each in SHARED)])
    run = as_run(run)
    require(run, "explain", Need.FINITE)
    if not run.answers:
        require(run, "explain", Need.DATA)
    if framing.get("row") is None and framing.get("x") is None:
        framing["row"] = row.telling_row(run)
    context = context_of(run, **framing)
    parts = [
        *findings.section(context),
        *picture.section(context),
        "[contents]",
        *columns.section(context),
        *row.section(context, keep),
        *layers.tangles(context),
        *mistakes.section(context),
        *layers.suspects(context),
        *(inside.section(context) if isinstance(context, DenseContext) and run.answers else ()),
        *inside.health(context),
    ]
    folded = method.section(context)
    return Page(_title(run), *_said_once(parts, method.small_print(context)), *folded, link=["x"])


def _title(run: Run) -> str:
    who, label = "a network" if run.is_dense else "a model", run.data.label if run.data else ""
    classes = counted(len(run.classes), "class")
    is_unnamed = bool(run.classes) and label.lower() in LABEL_NAMES
    if not run.answers:
        held = f"part {classes}" if is_unnamed else f"hold {label}" if label else "place the rows"
        return f"How {who}'s layers {held}"
    if is_unnamed:
        return f"How {who} tells {classes} apart"
    return f"How {who} " + (f"predicts {label}" if label else "treats its inputs")


def _said_once(parts: Iterable[str | Figure], elsewhere: Iterable[str]) -> Parts:
    """The parts, with each line of small print under only the first figure that has it."""
    said = set(elsewhere)
    for part in parts:
        if isinstance(part, Figure):
            notes = [note for note in part.scene.notes if note not in said]
            said.update(notes)
            part = Figure(replace(part.scene, notes=notes))
        yield part
