"""The pictures that the map switches between: each layer's own shape, and its probe's planes."""

from functools import cache

import numpy as np

from planefold.arrays import Array
from planefold.geometry.probes import probe_plane
from planefold.scene import Choice, Part, Paths, Switch, choose, control, take
from planefold.scene.theme import MUTED
from planefold.views.naming import class_names
from planefold.views.options import Name
from planefold.views.parts.layers import wording
from planefold.views.parts.layers.contests import chosen_classes, most_confused
from planefold.views.parts.layers.names import class_spots
from planefold.views.parts.layers.picture import EDGE, fitted
from planefold.views.parts.layers.row_map import Places
from planefold.views.spaces.layers.glide import Glide, Moment
from planefold.views.state import places_among

METHOD = "The probe's plane shows what can be read from a layer, and not the layer's own shape."
# All but this share of a plane's rows lie within this of its middle, clear of the classes' names.
STRAYS, REACH = 0.005, 0.93
# By the number of classes, none being a value: how the rows are placed, the ends of the lines from
# zero along which two classes tie, and where each class is named.
NOTES = {
    0: "The probe's plane: its prediction across, and the main other direction up",
    2: "The probe's plane: its lean across, and the main other direction up",
    3: "The probe's plane: each row lies towards the class that it is taken for",
}
TIES = {0: [[0, 0]] * 3, 2: [[0, 2], [0, -2], [0, 0]], 3: [[0, -2], [2, 1.155], [-2, 1.155]]}
CORNERS = {0: np.nan, 2: [[-0.55, 1.05], [0.55, 1.05]], 3: [[-0.7, -1.03], [0.7, -1.03], [0, 1.05]]}


def chosen_picture(
    glide: Glide, classes: tuple[Name, ...] | None, *, opens_on_probe: bool
) -> tuple[Places, Part]:
    """The picture that the reader has chosen, and the switch with what goes under the rows."""
    run, shape = glide.context.run, _shape(glide)
    if not glide.context.data.target:
        return shape, []
    groups, probe = [list[int]()], glide.moments[-1].spaces[glide.start].probe
    if classes:
        groups = [chosen_classes(run, classes)]
    elif run.classes:
        groups = most_confused(probe.decisions, probe.folds.y, len(run.classes))
        groups.sort(key=len, reverse=True)
    is_probe, contest = control("probe", int(opens_on_probe)), control("contest", 0)
    chosen, names = is_probe * (1 + contest * (len(groups) > 1)), class_names(run)
    each = [shape, *(_plane(glide, group) for group in groups)]
    ends = take([TIES[len(group)] for group in groups], contest)
    options = [" against ".join(names[index] for index in group) for group in groups]
    return Places(*(choose(chosen, cases) for cases in zip(*each, strict=True))), [
        Paths(np.stack([0 * ends, ends], axis=1), MUTED, dash=4, alpha=is_probe, name="ties"),
        Switch(is_probe, "The probe's plane"),
        len(groups) > 1 and Choice(contest, "Classes", options, when=is_probe),
    ]


def _shape(glide: Glide) -> Places:
    @cache
    def places(moment: Moment) -> Array:
        return np.array([fitted(space, glide.layered.places) for space in moment.drawn])

    spots = glide.here(lambda moment: [class_spots(glide.context, xy) for xy in places(moment)])
    return Places(*glide.gliding(places), spots, glide.nearest(wording.note))


def _plane(glide: Glide, classes: list[int]) -> Places:
    """The rows of the classes at these positions, or all if there are none. Others are at NaN."""
    layered, context = glide.layered, glide.context
    members = np.flatnonzero(np.isin(context.y, classes) | (not classes))
    spots = np.full((len(context.classes), 2), np.nan)
    spots[classes] = CORNERS[len(classes)]
    if not len(members):
        nowhere = np.full((len(context.y), 2), np.nan)
        return Places(nowhere, nowhere, spots, "No row that is drawn has one of these classes")
    # A page stores the members alone.
    slots = places_among(np.arange(len(context.y)), members)
    blank = np.where(slots < 0, np.nan, 0)[:, None]

    def places(moment: Moment) -> Array:
        rows, stops = np.searchsorted(moment.spaces[0].rows, context.shown[members]), list[Array]()
        for space, drawn in zip(moment.spaces, moment.drawn, strict=True):
            points = drawn.cloud.points[layered.places[members]]
            xy = probe_plane(space.probe.scores[rows], points, classes)
            if stops and len(classes) < 3 and xy[:, 1] @ stops[-1][:, 1] < 0:
                xy[:, 1] *= -1
            # Three classes keep their angles only if both axes are scaled alike.
            reach = np.quantile(np.abs(xy), 1 - STRAYS, axis=None if len(classes) == 3 else 0)
            stops.append(np.clip(REACH * xy / np.where(reach, reach, 1), -EDGE, EDGE))
        return np.array(stops)

    xy, resting = (take(each, slots) + blank for each in glide.gliding(places))
    return Places(xy, resting, spots, NOTES[len(classes)])
