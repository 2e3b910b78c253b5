"""The sections on a model's layers: which do the work, and what they say of classes and labels."""

import numpy as np

from planefold import views
from planefold.analysis import layers
from planefold.report.picture import shows_regions
from planefold.report.prose import Parts, beside, paragraph
from planefold.views.context import ViewContext
from planefold.views.naming import class_names
from planefold.views.needs import Need, lacking
from planefold.views.parts.layers.wording import interval, spoken, too_few
from planefold.views.wording import counted, joined

PROBE = "A linear probe is the simplest model that can read the label from one layer."


def summary(context: ViewContext) -> list[str]:
    """What a linear probe finds, layer by layer, on a page that leads with the layers."""
    run = context.run
    if shows_regions(context) or not run.data:
        return []
    if not run.data.target:
        return _unlabelled(context)
    first, best = run.spaces[0], run.spaces[layers.best_layer(run)]
    if not best.folds.are_enough:
        return [too_few(best.folds)]
    if not best.probe.beats_chance:
        return [f"In no layer does a linear probe tell {run.data.label} better than a guess."]
    aim = "parts the classes" if run.classes else f"tells {run.data.label}"
    written = run.target.label_score
    said, leading = [PROBE], run.spaces[layers.leading_layer(run)]
    tied, there, start = layers.best_layers(run), spoken(best), spoken(first)
    shown, others = first if first in tied else best, [spoken(s) for s in tied if s is not best]
    score = f"{written(shown.probe_score)} ({interval(shown.probe)})"
    if len(run.spaces) == 1:
        said.append(f"Here it gets {score}.")
    elif first in tied:
        said.append(f"It gets {score} at {start}, and no later layer clearly {aim} better.")
    else:
        rank = f"is not clearly better than {joined(others, 3)}" if others else f"{aim} best"
        before = written(first.probe_score)
        said.append(f"It gets {before} at {start}, and {score} at {there}, which {rank}.")
    if len(run.spaces) > 2 and (steps := layers.working_layers(run)):
        gains = [f"{s.space.name} ({written(s.before)} to {written(s.after)})" for s in steps]
        said.append(f"Most of the gain comes at {joined(gains)}.")
    if run.embeds and first.width == run.spaces[-1].width > leading.width:
        said.append(
            f"Every row passes through {counted(leading.width, 'neuron')} at {leading.name}, the "
            f"narrowest, where the probe gets {written(leading.probe_score)}."
        )
    return said


def _unlabelled(context: ViewContext) -> list[str]:
    """What can be said of rows with no labels: the model's answers, and how to read the map."""
    run, said = context.run, []
    if run.answers and run.classes:
        counts, names = np.bincount(run.decisions), class_names(run)
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        given = joined([f"{names[index]} for {counts[index]:,}" for index in order], 5)
        said.append(f"Of the {counted(len(context.data), 'row')}, the model answers {given}.")
    return [
        *said,
        "On the map, rows lie together if the model holds them alike. Its table has the rows least "
        "like any other, where errors and novelties tend to be. Choose any row to see its nearest.",
    ]


def tangles(context: ViewContext) -> Parts:
    run = context.run
    if shows_regions(context) or lacking(run, Need.LABELS, Need.CLASSES):
        return
    if not (pairs := layers.tangled_classes(run)):
        return
    names = class_names(run)
    yield "## Which classes stay tangled"
    mixed = [
        f"{names[p.first]} with {names[p.second]} ({p.mixed:,} of {p.rows:,} rows)" for p in pairs
    ]
    said = f"A linear probe most often mixes up {joined(mixed)}."
    if lacking(run, Need.HEAD, Need.ANSWERS):
        yield paragraph(said)
    else:
        opens = "The figure opens on the pair that the model itself confuses most."
        yield from beside([paragraph(said, opens)], [views.versus(context)])
