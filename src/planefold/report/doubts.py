"""What to say of the labels that look wrong."""

from planefold.analysis.doubts import doubts_of
from planefold.numerals import percent
from planefold.run.run import Run
from planefold.views.wording import counted, joined


def summary(run: Run) -> list[str]:
    """How many labels look wrong and who says so, or that too few rows can be judged."""
    if not (found := doubts_of(run)) or not run.data:
        return []
    if not found.judges:
        rows = "rows" if run.held_out is None else "test rows"
        return [f"There are too few {rows} to say which labels look wrong."]
    if not (count := len(found.ranked)):
        return []
    is_test = run.held_out is not None and all(run.held_out[j.rows].all() for j in found.judges)
    among = counted(found.judged, "test row" if is_test else "row")
    among += "" if is_test or found.judged == len(run.data) else " judged"
    judges = [
        f"a linear probe of {judge.space}" if judge.space else f"the {run.model.noun}'s own answers"
        for judge in found.judges
    ]
    return [
        f"Of the {among}, about {count:,} ({percent(count / found.judged)}) "
        f"{'has a label that looks' if count == 1 else 'have labels that look'} wrong, "
        f"judging by {joined(judges)}.",
        "A row that is only unusual looks the same, so check each before you change its label.",
    ]
