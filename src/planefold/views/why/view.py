"""The `why` view."""

from planefold.analysis.column_groups import group_values
from planefold.analysis.importance import RecordedImportance, importance_of
from planefold.analysis.removal import parts_kind
from planefold.errors import PlanefoldError
from planefold.scene import Scene, take
from planefold.views.context import ViewContext
from planefold.views.dense_context import DenseContext
from planefold.views.needs import EXPLAINED
from planefold.views.parts.rows.cells import as_text, exact_decimals
from planefold.views.parts.rows.dots import legend
from planefold.views.view import view
from planefold.views.why.dense import why_x
from planefold.views.why.explained import Explained
from planefold.views.why.parts import why_parts
from planefold.views.why.waterfall import Shares, reason, waterfall


@view(*EXPLAINED)
def why(context: ViewContext, *, keep: object = ()) -> Scene:
    """Why a row gets its answer, by its columns, words or patches.

    A dense network also shows a small change that flips X, and rows like it. The change leaves the
    columns in `keep` alone, or with `{"hours": (30, 45)}` within a range.
    """
    run, is_table = context.run, parts_kind(context.run) == "table"
    if is_table and not importance_of(run).players:
        raise PlanefoldError(f"The {run.model.noun} gives no column any weight. Try health.")
    if isinstance(context, DenseContext):
        return why_x(context, keep)
    if keep:
        raise PlanefoldError("keep is for a dense network, and this model was recorded.")
    return (_why_columns if is_table else why_parts)(Explained(context))


def _why_columns(explained: Explained) -> Scene:
    run, context, place = explained.run, explained.context, explained.place
    found = importance_of(run)
    assert isinstance(found, RecordedImportance)
    own = list(zip(explained.shares, explained.answered, strict=True))
    cells = group_values(found.players, context.data.X[context.shown])
    schema = [group.feature for group in found.players]
    shares = Shares(
        found,
        take([each.base[output] for each, output in own], place),
        take([found.by_player(each.values[output]) for each, output in own], place),
        take(as_text(cells, schema, exact_decimals(cells, 0), 150), place),
        take(explained.answered, place),
        len(found.background),
    )
    return Scene(
        "Why X gets its answer",
        "X is the chosen row. Each bar is one column's share of the way to X's own score.",
        [explained.faded(waterfall(context, shares))],
        legend(context) if run.classes else (),
        tables=explained.tables,
        status=explained.status(reason(run, shares, explained.answer)),
    )
