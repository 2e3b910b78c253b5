"""The sections on a model's layers: which do the work, and what they say of classes and labels."""

import numpy as np

from planefold import views
from planefold.analysis.layers import (
    best_layer,
    best_layers,
    leading_layer,
    tangled_classes,
    working_layers,
)
from planefold.report.picture import shows_regions
from planefold.report.prose import Parts, paragraph
from planefold.views.context import ViewContext
from planefold.views.naming import class_names
from planefold.views.needs import Need, lacking
from planefold.views.parts.layers.wording import spoken, spread, too_few
from planefold.views.wording import counted, joined

PROBE = "A linear probe is the simplest model that can read the label from one layer."


def summary(context: ViewContext) -> list[str]:
    """What a linear probe finds, layer by layer, on a page that leads with the layers."""
    run = context.run
    if shows_regions(context) or not run.data:
        return []
    if not run.data.target:
        return _unlabelled(context)
    first, best = run.spaces[0], run.spaces[best_layer(run)]
    if not best.folds.are_enough:
        return [too_few(best.folds)]
    if not best.probe.beats_chance:
        return [f"In no layer does a linear probe tell {run.data.label} better than a guess."]
    aim = "parts the classes" if run.classes else f"tells {run.data.label}"
    written = run.target.label_score
    said, leading = [PROBE], run.spaces[leading_layer(run)]
    if run.embeds and first.width == run.spaces[-1].width > leading.width:
        said.append(
            f"Every row passes through {counted(leading.width, 'neuron')} at {leading.name}, "
            f"the narrowest. A linear probe for {run.data.label} gets "
            f"{written(leading.probe_score)} there."
        )
    tied, score = best_layers(run), f"{written(best.probe_score)} ({spread(best.probe)})"
    start = f"{written(first.probe_score)} at {spoken(first)}"
    if len(run.spaces) == 1:
        said.append(f"A linear probe for {run.data.label} gets {score}.")
    elif first in tied:
        said.append(
            f"No later layer clearly {aim} better than {spoken(first)}, where a linear probe gets "
            f"{written(first.probe_score)} ({spread(first.probe)})."
        )
    elif len(tied) == 1:
        said.append(
            f"Of its layers, {spoken(best)} {aim} best: a linear probe there gets {score}, "
            f"against {start}."
        )
    else:
        others = joined([spoken(space) for space in tied if space is not best], 3)
        said.append(
            f"A linear probe gets {start}, and {score} at {spoken(best)}, which is not clearly "
            f"better than {others}."
        )
    if len(run.spaces) > 2 and (steps := working_layers(run)):
        gains = [f"{s.space.name} ({written(s.before)} to {written(s.after)})" for s in steps]
        said.append(f"Most of the gain comes at {joined(gains)}.")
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
        "On the map, rows lie together if the model holds them alike. Under it are the rows least "
        "like any other, where errors and novelties tend to be. Choose any row to see its nearest.",
    ]


def tangles(context: ViewContext) -> Parts:
    run = context.run
    if shows_regions(context) or lacking(run, Need.LABELS, Need.CLASSES):
        return
    if not (pairs := tangled_classes(run)):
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
        yield paragraph(said, "The figure opens on the pair that the model itself confuses most.")
        yield views.versus(context)
