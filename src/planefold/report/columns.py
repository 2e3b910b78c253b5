"""The section on which columns matter."""

import numpy as np

from planefold import views
from planefold.analysis.column_groups import ColumnGroup
from planefold.analysis.findings import Condition, Finding, Findings
from planefold.analysis.importance import Importance, importance_of
from planefold.analysis.leaks import giveaways
from planefold.analysis.removal import parts_kind
from planefold.numerals import amount, percent
from planefold.report.performance import beats_guessing
from planefold.report.prose import Parts, beside, paragraph
from planefold.run.recording import InputKind
from planefold.run.run import Run
from planefold.views.context import ViewContext
from planefold.views.importance.words import carriers
from planefold.views.naming import class_names
from planefold.views.needs import EXPLAINED, lacking
from planefold.views.parts.contribution_scale import NOT_CAUSES, score_word
from planefold.views.parts.rows.examples import images
from planefold.views.wording import joined

# A column is named among the main ones if it has this share of the first one's effect.
MAIN_SHARE, MOST_MAIN = 0.2, 3
# So many of the first columns are tried as pairs, and as giving the label away.
LEADING = 6
# Words are ranked only if one of them carries this many sentences.
FEWEST_SENTENCES = 3
LOG_ODDS = "Effects are in log-odds: adding 1 makes the odds about 2.7 times as high."


def explained_kind(run: Run) -> InputKind | None:
    """What the rows are made of, if there is something true to say by column, word or patch."""
    if lacking(run, *EXPLAINED) or not beats_guessing(run):
        return None
    if (kind := parts_kind(run)) == "table" and (images(run) or not importance_of(run).players):
        return None  # One pixel is no reason.
    return kind


def summary(run: Run) -> list[str]:
    """The main columns, the size of each in the data, and the pair that most act together."""
    if explained_kind(run) != "table" or not run.data:
        return []
    found = importance_of(run)
    least = MAIN_SHARE * found.sizes[found.ranked[0]]
    main = [found.players[p] for p in found.ranked[:MOST_MAIN] if found.sizes[p] >= least]
    said = [f"Its answers depend most on {joined([group.name for group in main])}."]
    said = said if len(found.groups) > 1 else []
    if not run.data.target:
        return said
    findings = Findings(run)
    sized = [*map(findings.of, main), findings.pair(_leading(found))]
    return said + [_sentence(run, finding) for finding in sized if finding]


def warnings(run: Run) -> list[str]:
    """Words that may be shortcuts, or columns that give the label away."""
    if (kind := explained_kind(run)) == "text" and run.classes:
        return [
            f"One word may be a shortcut: “{word.word}” carries the answer {name} in "
            f"{word.sentences} of the {found.sentences} sentences explained that get it."
            for name, found in zip(class_names(run), carriers(run), strict=True)
            if (word := found.shortcut)
        ][:MOST_MAIN]
    if kind != "table" or not run.data or not run.data.label:
        return []
    columns = np.array([group.columns[0] for group in _leading(importance_of(run))])
    return [
        f"{name} alone gives {run.data.label} away: it gets {run.target.say_score(score)}. "
        "If it would not be known when a prediction is needed, drop it."
        for name, score in giveaways(run.data, columns).items()
    ]


def section(context: ViewContext) -> Parts:
    run, kind = context.run, explained_kind(context.run)
    words = [word for each in carriers(run) for word in each.words] if kind == "text" else []
    if any(word.sentences >= FEWEST_SENTENCES for word in words):
        yield from ("## Which words matter", views.importance(context))
    elif kind == "table" and len(importance_of(run).groups) > 1:
        said = paragraph(LOG_ODDS * (score_word(run) == "log-odds"), NOT_CAUSES)
        yield from ("## Which columns matter", *beside([said], [views.importance(context)]))


def _leading(found: Importance) -> list[ColumnGroup]:
    return [found.players[place] for place in found.ranked[:LEADING]]


def _sentence(run: Run, finding: Finding) -> str:
    assert run.data
    label, where = run.data.label, _words(finding.condition)
    write = _rounded if finding.position is None else percent
    inside, outside, *elsewhere = map(write, (*finding.means, *finding.elsewhere))
    claim = f"{label} averages {inside}"
    if finding.position is not None:
        claim = f"{label} is {run.classes[finding.position]} in {inside} of rows"
    if not finding.context:
        return f"Where {where}, {claim}, against {outside} elsewhere."
    return (
        f"Where {_words(finding.context)}, {claim} if {where}, and {outside} if not. "
        f"In the other rows, it is {elsewhere[0]} if {where}, and {elsewhere[1]} if not."
    )


def _words(condition: Condition) -> str:
    """Such as "calls is 4 or more"."""
    feature = condition.group.feature

    def written(value: float) -> str:
        own = feature.decode(value)
        if feature.categories or own is None:
            return "missing" if own is None else str(own)
        return f"{own:{',' if abs(value) > 9999 else ''}} {feature.unit}".strip().replace("-", "−")

    if condition.codes:
        values = list(map(written, condition.codes))
        if not condition.negated:
            return f"{feature.name} is {joined(values, conjunction='or')}"
        if len(feature.categories) == 2 and condition.codes[0] in (0, 1):
            return f"{feature.name} is {written(1 - condition.codes[0])}"
        return f"{feature.name} is not {joined(values, conjunction='or')}"
    if np.isinf(condition.high):
        return f"{feature.name} is {written(condition.low)} or more"
    start = "" if np.isinf(condition.low) else f"at least {written(condition.low)} and "
    return f"{feature.name} is {start}under {written(condition.high)}"


def _rounded(mean: float, /) -> str:
    """To three significant digits, as in 41,600."""
    is_large = 1e3 <= abs(mean) < 1e15
    return f"{float(f'{mean:.3g}'):,.0f}".replace("-", "−") if is_large else amount(mean)
