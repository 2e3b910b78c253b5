from dataclasses import replace

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.errors import PlanefoldError
from planefold.geometry.statistics import sample
from planefold.network import Network
from planefold.scene import Choice, Frame, Panel, Part, Scene, control, pick_marks, take
from planefold.views.context import MOST_SHOWN, ViewContext
from planefold.views.dense.versus.match import SIZE, Match
from planefold.views.needs import Need
from planefold.views.options import Name
from planefold.views.parts.layers.contests import chosen_classes, most_confused
from planefold.views.parts.rows.dots import (
    choosing,
    dot_size,
    dots,
    hover_example,
    legend,
    wrong_rings,
)
from planefold.views.view import view
from planefold.views.wording import BY_PREDICTION, counted, sample_note


@view(Need.HEAD, Need.DATA, Need.ANSWERS, Need.CLASSES, Need.FINITE)
def versus(context: ViewContext, *, classes: tuple[Name, ...] | None = None) -> Scene:
    """Two or three classes, in the plane of the last hidden space where their contest is exact.

    Left out, `classes` is the pair that the model confuses most, and a page offers the next few.
    """
    run, data = context.run, context.data
    groups = (
        most_confused(run.decisions, data.y, len(run.classes))
        if classes is None
        else [chosen_classes(run, classes)]
    )
    involved = np.isin(data.y, np.concatenate(groups))
    if not involved.any():
        raise PlanefoldError("No row has any of those classes. Choose others.")
    rows = np.flatnonzero(involved)[sample(involved.sum(), MOST_SHOWN)]
    rows = np.random.default_rng(0).permutation(rows)
    if context.held is not None:
        rows = context.shown[involved[context.shown]]
    context = ViewContext(run, rows, context.row, held=context.held)
    values, weights, bias = _linear_scores(run.network, data.X[context.shown])
    matches = [
        Match(context, np.array(group), values=values, weights=weights, bias=bias)
        for group in groups
    ]
    chosen = control("contest", 0)

    def of_match(parts: list[Numeric]) -> Numeric:
        return take(np.array(parts), chosen) if len(parts) > 1 else parts[0]

    frame = Frame(of_match([match.frame.window for match in matches]), SIZE)
    xy = of_match([match.xy for match in matches])
    marks = matches[0].marks
    if len(matches) > 1:
        marks = pick_marks(chosen, len(matches), lambda index: matches[index].marks)
    keys = [
        replace(key, when=of_match([index in group for group in groups]))
        for index, key in zip(np.unique(context.y), legend(context), strict=True)
    ]
    wrong = of_match([match.wrong for match in matches])
    parts: Part = [
        [marks[:2], keys, dots(context, xy)],
        wrong_rings(xy, (wrong > 0) & (context.state.selected > 0), dot_size(context)),
        context.held is not None and choosing(context, xy),
        [marks[2:], hover_example(context, frame, xy)],
        len(groups) > 1 and Choice(chosen, "Classes", [match.title for match in matches]),
    ]
    labels = of_match([m.labels[0] for m in matches]), of_match([m.labels[1] for m in matches])
    notes: Part = [
        f"The plane lies in the {counted(values.shape[1], 'dimension')} that the scores are "
        "read from. It holds the differences between the class vectors, which alone decide the "
        "contest, so each row is where the model puts it. Arrows are the vectors less their mean, "
        "scaled alike.",
        sample_note(len(rows), int(involved.sum())),
        len(run.classes) > len(groups[0])
        and "A class that is left out may beat all of those shown.",
        not data.label and BY_PREDICTION,
    ]
    return Scene(
        "Class against class",
        "Each class has a vector, and wins where a row lies furthest along it.",
        [Panel(frame, [parts, notes], of_match([match.title for match in matches]), labels)],
        status=of_match([match.verdict for match in matches]),
    )


def _linear_scores(network: Network, X: Array) -> tuple[Array, Array, Array]:
    """The rows in the last space where scores are `values @ weights + bias`, with those two."""
    *_, given, outputs = network.values(X)
    last = network.layers[-1]
    if network.targets is None and last.function.rising:
        values, units = given, np.vstack([last.bias, last.bias + last.weights])
    else:
        values, units = outputs, np.eye(last.width + 1, last.width, -1)
    scores = network.read_scores(units, units)
    return values, scores[1:] - scores[0], scores[0]
