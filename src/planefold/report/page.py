"""The main job: one page that tells how a model treats some data."""

from dataclasses import replace
from itertools import chain
from typing import Annotated, Any, Literal, get_args

from planefold.data.table import LABEL_NAMES
from planefold.errors import PlanefoldError, check_choice
from planefold.figure import Figure, Page, PagePart
from planefold.network import Network
from planefold.options import Help, parsed
from planefold.report import (
    columns,
    doubts,
    facts,
    findings,
    inside,
    layers,
    method,
    picture,
    prompts,
    row,
    rows,
)
from planefold.report.prose import Parts, beside
from planefold.run.run import Run
from planefold.views.context import MOST_SHOWN, as_run
from planefold.views.held_rows import MaxRows, linked
from planefold.views.needs import Need, require
from planefold.views.parts.layers.colours import Color
from planefold.views.spaces.lens.view import WordsOption
from planefold.views.state import LINKED
from planefold.views.view import SHARED, context_of
from planefold.views.wording import counted

Section = Literal[
    "findings",
    "map",
    "columns",
    "mistakes",
    "rows",
    "row",
    "classes",
    "doubts",
    "inside",
    "health",
    "method",
]
SECTIONS: tuple[Section, ...] = get_args(Section)
# A page with more headings than this has a list of contents.
FEW_HEADINGS = 3
OPENING = SECTIONS[:2]


@parsed
def explain(
    run: Run | Network,
    *,
    title: Annotated[str | None, Help("The page's title.", "TEXT")] = None,
    sections: Annotated[
        tuple[Section, ...], Help(f"Its sections, in order: {', '.join(SECTIONS)}.", "A,B")
    ] = SECTIONS,
    max_rows: MaxRows = MOST_SHOWN,
    keep: Annotated[object, Help("Columns that a suggested change leaves alone.", "A,B")] = (),
    words: WordsOption = (),
    color: Color = None,
    **framing: Any,
) -> Page:
    """The story of a run or a bare network, with every sentence computed from it.

    A section that has nothing true to show is left out. The page holds at most `max_rows` rows.
    `plane`, `x`, `row`, `bounds` and `names` are as for a view, `keep` as for `why`, and `words` as
    for `lens`, which is the page of a run on prompts. `color` is as for `layers`, which then leads.
    """
    own = ["title", "sections", "max_rows", "keep", "words", "color"]
    for option in framing:
        check_choice("option of explain", option, [*own, *(each.name for each in SHARED)])
    run = as_run(run)
    if run.lenses or words:
        return prompts.page(run, words, title)
    require(run, "explain", Need.FINITE)
    if not run.answers:
        require(run, "explain", Need.DATA)
    context = context_of(run, **framing)
    if framing.get("row") is None and framing.get("x") is None:
        context = replace(context, row=row.opening_row(run))
    context = linked(context, max_rows, rows.wanted(run))
    makers = {
        "findings": findings.section,
        "map": lambda context: picture.section(context, color),
        "columns": columns.section,
        "mistakes": rows.mistakes,
        "rows": rows.table,
        "row": lambda context: row.section(context, keep),
        "classes": layers.tangles,
        "doubts": doubts.section,
        "inside": inside.section,
        "health": inside.health,
        "method": method.section,
    }
    made: dict[str, list[PagePart]] = {name: list(makers[name](context)) for name in sections}
    if made.get("mistakes"):  # It has the table of rows too.
        made.pop("rows", None)
    if not any(made.values()):
        raise PlanefoldError(f"This run has nothing to show in: {', '.join(made) or 'no section'}.")
    blocks = _said_once(list(_arranged(made)))
    return Page(title or _title(run), *blocks, link=LINKED, notes=facts.holding(context))


def _arranged(made: dict[str, list[PagePart]]) -> Parts:
    """The sections in order, opening with the findings beside the map where both lead."""
    headings = [name for name, blocks in made.items() if blocks and name not in OPENING]
    contents, rest = ["[contents]"] if len(headings) > FEW_HEADINGS else [], list(made.values())
    if tuple(made)[:2] == OPENING and all(rest[:2]):
        return chain(beside([*rest[0], *contents], rest[1]), *rest[2:])
    return chain(contents, *rest)


def _title(run: Run) -> str:
    who, label = f"a {run.model.noun}", run.data.label if run.data else ""
    classes = counted(len(run.classes), "class")
    is_unnamed = bool(run.classes) and label.lower() in LABEL_NAMES
    if not run.answers:
        held = f"part {classes}" if is_unnamed else f"hold {label}" if label else "place the rows"
        return f"How {who}'s layers {held}"
    if is_unnamed:
        return f"How {who} tells {classes} apart"
    return f"How {who} " + (f"predicts {label}" if label else "treats its inputs")


def _said_once(parts: list[PagePart]) -> Parts:
    """The parts, less any small print that the prose or an earlier figure has."""
    said = "\n".join(part for part in parts if isinstance(part, str))
    for part in parts:
        if isinstance(part, Figure):
            notes = [note for note in part.scene.notes if Page.literal(note) not in said]
            said += "".join(map(Page.literal, notes))
            part = Figure(replace(part.scene, notes=notes))
        yield part
