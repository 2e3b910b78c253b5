"""The section on which columns matter."""

import numpy as np

from planefold import views
from planefold.analysis.importance import Importance, importance_of, trend
from planefold.analysis.leaks import giveaways
from planefold.arrays import Array
from planefold.geometry.statistics import standardiser
from planefold.network import Feature
from planefold.numerals import amount
from planefold.report.performance import beats_guessing
from planefold.report.prose import Parts, paragraph
from planefold.run.run import Run
from planefold.views.context import ViewContext
from planefold.views.naming import class_names
from planefold.views.parts.contribution_scale import NOT_CAUSES, score_word
from planefold.views.parts.rows.examples import pictured_rows
from planefold.views.wording import joined

# A column is named among the main ones if it has this share of the first one's effect.
MAIN_SHARE, MOST_MAIN = 0.25, 3
# A category needs this many of the rows measured before a sentence rests on it.
FEWEST_ROWS = 8
# One cut in a number stands for its effect if it accounts for this share of the variance.
STEP_SHARE = 1 / 3


def has_reasons(run: Run) -> bool:
    """Whether there is something true to say by column. One pixel is no reason."""
    if not (run.is_dense and run.data and run.answers) or pictured_rows(run) is not None:
        return False
    return beats_guessing(run) and bool(len(importance_of(run).columns))


def summary(run: Run) -> list[str]:
    """The main columns, and the way in which the first moves the answer."""
    if not has_reasons(run) or len(run.network.features) < 2:
        return []
    found = importance_of(run)
    main = _main(found)
    names = [_name(found, group) for group in main]
    return [f"Its answers depend most on {joined(names)}.", *_direction(run, found, main[0])]


def warnings(run: Run) -> list[str]:
    if not has_reasons(run) or not run.data or not run.data.label:
        return []
    found = importance_of(run)
    return [
        f"{name} alone gives {run.data.label} away: it gets {run.target.say_score(score)}. "
        "If it would not be known when a prediction is needed, drop it."
        for name, score in giveaways(run.data, found.columns[found.ranked[:5]]).items()
    ]


def section(context: ViewContext) -> Parts:
    run = context.run
    if not has_reasons(run) or len(run.network.features) < 2:
        return
    found = importance_of(run)
    yield "## Which columns matter"
    main = _main(found)
    said = [sentence for group in main[1:] for sentence in _direction(run, found, group)]
    for group in (group for group in main if len(group) > 1):
        names = [found.data.features[column] for column in found.columns[group]]
        said.append(
            f"The columns {joined(names)} rise and fall as one, so their bars share one effect, of "
            f"{amount(found.size_of(group), 2)}, and to change one alone makes an unlikely row."
        )
    if run.classes and score_word(run) == "log-odds":
        said.append("Effects are in log-odds: adding 1 makes the odds about 2.7 times as high.")
    yield paragraph(*said, NOT_CAUSES)
    yield views.importance(context)


def _main(found: Importance) -> list[list[int]]:
    """The main columns' places, each with those of its near copies."""
    top = found.groups[:MOST_MAIN]
    return [group for group in top if found.size_of(group) >= MAIN_SHARE * found.size_of(top[0])]


def _name(found: Importance, group: list[int]) -> str:
    first, *copies = (found.data.features[column] for column in found.columns[group])
    return f"{first} (with {joined(copies, 3)})" if copies else first


def _direction(run: Run, found: Importance, group: list[int]) -> list[str]:
    """A sentence on how one column moves the answer, if a plain one is true."""
    if len(run.classes) > 2:
        return []
    column = found.columns[group[0]]
    feature, values = found.data.schema[column], found.data.X[found.rows, column]
    shares = found.values[:, group].sum(axis=1)
    what = "the prediction"
    if run.classes:
        kind = "chance of" if score_word(run) == "log-odds" else "score for"
        what = f"the {kind} {class_names(run)[1]}"
    known = ~np.isnan(values)
    if feature.categories or len(np.unique(values[known])) == 2:
        how = _contrast(run, feature, values, shares)
    elif known.mean() >= 0.5:
        values, shares = values[known], shares[known]
        how = _step(feature, values, shares) or _slope(feature, values, shares)
    else:
        return []
    return [f"On average, {what} {how}."] if how else []


def _contrast(run: Run, feature: Feature, values: Array, shares: Array) -> str:
    """The two common values that pull hardest, one each way."""
    codes, counts = np.unique(values, return_counts=True)
    is_common = (counts >= FEWEST_ROWS) & [feature.decode(code) is not None for code in codes]
    codes, counts = codes[is_common], counts[is_common]
    if len(codes) < 2:
        return ""
    means = np.array([shares[values == code].mean() for code in codes])
    pulls = (means - np.average(means, weights=counts)) * np.sqrt(counts)
    ends = [pulls.argmax(), pulls.argmin()]
    high, low = (feature.decode(code) for code in codes[ends])
    gap = "" if run.classes else f"{amount(float(f'{np.ptp(means[ends]):.2g}'), 2)} "
    return f"is {gap}higher where {feature.name} is {high} than where it is {low}"


def _slope(feature: Feature, values: Array, shares: Array) -> str:
    """It is one-way if nearly all of the curve's travel is in one direction."""
    means = trend(values, shares, 6)[:, 1]
    net, travel = means[-1] - means[0], np.abs(np.diff(means)).sum()
    if abs(net) < 0.85 * travel or abs(net) <= shares.std():
        return ""
    return f"{'rises' if net > 0 else 'falls'} as {feature.name} rises"


def _step(feature: Feature, values: Array, shares: Array) -> str:
    """The cut that best parts high effects from low ones, if it tells more than a line does."""
    order = np.argsort(values)
    values, sums = values[order], np.cumsum(shares[order] - shares.mean())[:-1]
    below = np.arange(1, len(values))
    above = len(values) - below
    is_open = (np.diff(values) > 0) & (np.minimum(below, above) >= FEWEST_ROWS)
    explained = np.where(is_open, sums**2 / below / above, 0)
    centre, scale = standardiser(values)
    line = np.mean((values - centre) / scale * shares[order]) ** 2
    if explained.max(initial=0) <= max(STEP_SHARE * shares.var(), line):
        return ""
    cut = explained.argmax()
    start = feature.decode(values[cut + 1])
    return f"is {'higher' if sums[cut] < 0 else 'lower'} where {feature.name} is {start} or more"
