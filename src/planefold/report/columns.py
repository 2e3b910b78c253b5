"""The section on which columns matter."""

import numpy as np

from planefold import views
from planefold.analysis.importance import Importance, importance_of, trend
from planefold.analysis.leaks import giveaways
from planefold.numerals import amount
from planefold.report.performance import beats_guessing, shown
from planefold.report.prose import Parts, paragraph
from planefold.run.run import Run
from planefold.views.context import ViewContext
from planefold.views.naming import class_names
from planefold.views.parts.rows.examples import pictured_rows
from planefold.views.parts.why.scale import NOT_CAUSES, score_word
from planefold.views.wording import joined

# A column is named among the main ones if it has this share of the first one's effect.
MAIN_SHARE, MOST_MAIN = 0.25, 3
# A category needs this many of the rows measured before a sentence rests on it.
FEWEST_ROWS = 8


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
    names = [found.data.features[found.columns[place]] for place in main]
    return [f"Its answers depend most on {joined(names)}.", *_direction(run, found, main[0])]


def warnings(run: Run) -> list[str]:
    if not has_reasons(run) or not run.data or not run.data.label:
        return []
    found = importance_of(run)
    measure = "{} right" if run.classes else "an R² of {}"
    return [
        f"{name} alone gives {run.data.label} away: it gets {measure.format(shown(run, score))}. "
        "If it would not be known when a prediction is needed, drop it."
        for name, score in giveaways(run.data, found.columns[found.ranked[:5]]).items()
    ]


def section(context: ViewContext) -> Parts:
    run = context.run
    if not has_reasons(run) or len(run.network.features) < 2:
        return
    found = importance_of(run)
    yield "## Which columns matter"
    said = [s for place in _main(found)[1:] for s in _direction(run, found, place)]
    if run.classes and score_word(run) == "log-odds":
        said.append("Effects are in log-odds: adding 1 makes the odds about 2.7 times as high.")
    yield paragraph(*said, NOT_CAUSES)
    yield views.importance(context)


def _main(found: Importance) -> list[int]:
    top = found.ranked[:MOST_MAIN]
    return top[found.sizes[top] >= MAIN_SHARE * found.sizes[top[0]]].tolist()


def _direction(run: Run, found: Importance, place: int) -> list[str]:
    """A sentence on how one column moves the answer, if a plain one is true."""
    if len(run.classes) > 2:
        return []
    column = found.columns[place]
    feature, values = found.data.schema[column], found.data.X[found.rows, column]
    shares = found.values[:, place]
    what = "The prediction"
    if run.classes:
        kind = "chance of" if score_word(run) == "log-odds" else "score for"
        what = f"The {kind} {class_names(run)[1]}"
    if feature.categories:
        codes = [c for c in range(len(feature.categories)) if (values == c).sum() >= FEWEST_ROWS]
        if len(codes) < 2:
            return []
        means = np.array([shares[values == code].mean() for code in codes])
        high, low = (feature.categories[codes[i]] for i in (means.argmax(), means.argmin()))
        gap = "" if run.classes else f"on average {amount(float(f'{np.ptp(means):.2g}'), 2)} "
        return [f"{what} is {gap}higher where {feature.name} is {high} than where it is {low}."]
    if np.isnan(values).mean() > 0.5 or len(means := trend(values, shares, 6)[:, 1]) < 2:
        return []
    # It is one-way if nearly all of the curve's travel is in one direction.
    net, travel = means[-1] - means[0], np.abs(np.diff(means)).sum()
    if abs(net) < 0.85 * travel or abs(net) < shares.std():
        return []
    return [f"{what} {'rises' if net > 0 else 'falls'} as {feature.name} rises."]
