from dataclasses import replace
from typing import final

import numpy as np

from planefold.arrays import Array, sample
from planefold.errors import PlanefoldError
from planefold.geometry.contest import contest
from planefold.geometry.statistics import inliers
from planefold.network import Network
from planefold.scene import (
    Choice,
    Frame,
    Mark,
    Panel,
    Part,
    Paths,
    Scene,
    control,
    pick_marks,
    take,
)
from planefold.scene.panel import around
from planefold.scene.shapes import arrows, labels, padded
from planefold.scene.theme import INK, NONE, area_colour, class_colour
from planefold.scene.words import shorten
from planefold.views.context import MOST_SHOWN, ViewContext
from planefold.views.naming import class_names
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
from planefold.views.wording import BY_PREDICTION, counted, joined, sample_note

SIZE = (446, 440)
# The longest arrow, in pixels.
ARROW = 80
PLANE = "first direction of the contest", "second direction of the contest"
LINE = "distance along the class vectors", "the main direction that leaves the contest alone"


@view(Need.HEAD, Need.DATA, Need.ANSWERS, Need.CLASSES, Need.FINITE)
def versus(context: ViewContext, *, classes: tuple[Name, ...] | None = None) -> Scene:
    """Two or three classes, in the plane of the last hidden space where their contest is exact.

    Left out, `classes` is the pair that the model confuses most, and a page offers the next few.
    """
    run, data = context.run, context.data
    if classes is None:
        groups = most_confused(run.decisions, data.y, len(run.classes))
    else:
        groups = [chosen_classes(run, classes)]
    involved = np.isin(data.y, np.concatenate(groups))
    if not involved.any():
        raise PlanefoldError("No row has any of those classes. Choose others.")
    rows = np.flatnonzero(involved)[sample(involved.sum(), MOST_SHOWN)]
    rows = np.random.default_rng(0).permutation(rows)
    if context.held is not None:
        rows = context.shown[involved[context.shown]]
    context = ViewContext(run, rows, context.row, held=context.held)
    values, weights, bias = _linear_scores(run.network, data.X[context.shown])
    matches = [Match(context, np.array(group), values, weights, bias) for group in groups]
    titles = [match.title for match in matches]
    menu = Choice(control("contest", 0), "Classes", titles) if len(groups) > 1 else None
    chosen = menu.control if menu else 0
    frame = Frame(take([match.frame.window for match in matches], chosen), SIZE)
    xy = take([match.xy for match in matches], chosen)
    marks = pick_marks(chosen, len(matches), lambda index: matches[index].marks)
    keys = [
        replace(key, when=take([index in group for group in groups], chosen))
        for index, key in zip(np.unique(context.y), legend(context), strict=True)
    ]
    wrong = take([match.wrong for match in matches], chosen)
    parts: Part = [
        [marks[:2], keys, dots(context, xy)],
        wrong_rings(xy, (wrong > 0) & (context.state.selected > 0), dot_size(context)),
        context.held is not None and choosing(context, xy),
        [marks[2:], hover_example(context, frame, xy), menu],
    ]
    across, up = take([LINE if match.is_line else PLANE for match in matches], chosen)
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
        [Panel(frame, [parts, notes], take(titles, chosen), (across, up))],
        status=take([match.verdict for match in matches], chosen) if menu else matches[0].verdict,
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


@final
class Match:
    """The classes at the positions `group`. The rows shown score `values @ weights + bias`.

    They lie at `xy`, where those of other classes are NaN. `wrong` marks those of these classes
    that the model gets wrong, whichever class it gives them.
    """

    def __init__(
        self, context: ViewContext, group: Array, values: Array, weights: Array, bias: Array
    ) -> None:
        self._context, self._group, members = context, group, np.isin(context.y, group)
        self._names = [class_names(context.run)[index] for index in group]
        self.title = " against ".join(shorten(name, 290 / len(group), 15) for name in self._names)
        self.wrong = members & (context.run.decisions[context.shown] != context.y)
        # A sample may hold no row of two rare classes.
        own = values[members] if members.any() else values
        self._contest = flat = contest(own, weights[:, group], bias[group])
        self.is_line, self.xy = not flat.vectors[1].any(), np.full((len(values), 2), np.nan)
        self.xy[members] = flat.xy[: members.sum()]
        near = flat.xy[inliers(flat.xy)]
        window = around(np.vstack([near, [0, near[0, 1] if self.is_line else 0]]))
        self.frame = Frame(window, SIZE).equal()
        if self.is_line:  # The arrows get a strip above the rows, and room on both sides.
            left, right, low, high = window
            reach, top = 0.36 * (right - left), high + 0.1 * (high - low)
            self.frame = Frame((min(left, -reach), max(right, reach), low, top), SIZE)

    @property
    def marks(self) -> list[Mark]:
        """The areas and their boundaries, which go under the rows, and then the rest."""
        frame, colours = self.frame, class_colour(self._group)
        beyond = frame.window + np.repeat(frame.span, 2) * [-0.1, 0.1, -0.1, 0.1]
        areas = [self._contest.area(index, beyond) for index in range(len(self._group))]
        rings = padded([np.vstack([corners, corners[:1]]) for corners in areas])
        ways = self._contest.vectors.T / frame.unit
        ways = ways / (np.hypot(*ways.T).max() or 1)
        start = np.array([0, frame.window[3] - 20 * frame.unit[1] if self.is_line else 0])
        ends = start + ARROW * ways * frame.unit
        past_tips = ways[:, None] / (np.hypot(*ways.T)[:, None, None] + 1e-9) * [[18], [45]]
        beside = np.broadcast_to([[0, 16], [0, -16]], past_tips.shape)
        spots = ends[:, None] + np.concatenate([past_tips, beside], axis=1) * frame.unit
        avoid = np.vstack([self._contest.xy, *np.linspace(start + 0 * ends, ends, 60)])
        return [
            Paths(rings, NONE, fill=area_colour(self._group), tint=0.12, name="areas"),
            Paths(rings, INK, 1, alpha=0.45, name="boundary"),
            arrows(frame, start, ends, colours, head=10, width=2.6, name="vectors"),
            labels(frame, spots, self._names, avoid, [], 13, bold=1),
        ]

    @property
    def verdict(self) -> str:
        """How many of all these classes' rows are beaten, by the model's own scores."""
        run, y, group = self._context.run, self._context.data.y, self._group
        rows = np.flatnonzero(np.isin(y, group))
        beaten = np.sum(group[run.scores[rows][:, group].argmax(axis=1)] != y[rows])
        lost = np.sum(run.decisions[rows] != y[rows]) - beaten
        count = f"{beaten:,} {'is' if beaten == 1 else 'are'}" if beaten else "none is"
        said = f"Of the {len(rows):,} rows of {joined(self._names)}, {count} on the wrong side."
        more = f" The model gives {lost:,} on the right side to a class not shown."
        return said + more * bool(lost)
