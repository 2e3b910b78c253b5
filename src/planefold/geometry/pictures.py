"""Flat pictures of a layer's values, in which no row's own label helps to place it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import Enum
from typing import final

import numpy as np

from planefold.arrays import Array
from planefold.geometry.class_map import among_places
from planefold.geometry.planes import leading_directions, unit_norm
from planefold.geometry.probes import Probe, nearest, neighbour_score, votes
from planefold.geometry.projection import best_alignment

# A plainer picture is kept if its score is within this of a cleverer one's.
TOLERANCE = 0.015
# Neighbours draw the map only if the best picture falls this far short of them.
SHORTFALL = 0.02
# Pictures are compared after a blur of this share of their size, as the eye sees no finer.
BLUR = 0.04
# How far rows scatter about their spot on a class map, where classes are 1 apart.
SCATTER = 0.12


class Kind(Enum):
    """The ways to draw a layer, from the plainest to the furthest from its own shape."""

    WHOLE = "the whole space"
    COMPONENTS = "principal components"
    PROBE_PLANE = "the probe's plane"
    CLASS_MAP = "a class map"
    NEIGHBOUR_MAP = "a class map by neighbours"


@final
@dataclass(frozen=True, eq=False)
class Picture:
    """Rows at `xy`, (rows, 2)."""

    xy: Array
    kind: Kind


def whole(values: Array) -> Picture:
    """One or two columns as they are. Along one, rows are spread upwards at random."""
    heights = np.random.default_rng(0).uniform(-0.15, 0.15, (len(values), 2 - values.shape[1]))
    return Picture(np.hstack([values, heights]), Kind.WHOLE)


def plainest(
    components: Array, probe: Probe, *, neighbours: float, places: Callable[[], Array]
) -> Picture:
    """The plainest picture that tells the labels about as well as any.

    `neighbours` is the score of ten neighbours in every dimension. `places` gives a class map's.
    """
    folds, reach = probe.folds, max(probe.score, neighbours)
    tolerance = min(TOLERANCE, (reach - folds.guess) / 6)
    components = np.pad(components, ((0, 0), (0, max(0, 2 - components.shape[1]))))

    blur = np.random.default_rng(0).normal(size=(len(components), 2))

    def blurred_score(picture: Picture) -> float:
        size = np.median(np.hypot(*(picture.xy - picture.xy.mean(axis=0)).T)) or 1
        return neighbour_score(picture.xy / size + BLUR * blur, folds)

    def candidates() -> Iterator[Picture]:
        """Each is made only if the best so far falls short of what it could show."""
        if probe.beats_chance and score < probe.score - tolerance:
            plane = Picture(_probe_plane(components, probe), Kind.PROBE_PLANE)
            if len(folds.present) <= 3 or blurred_score(plane) >= probe.score - tolerance:
                yield plane
            else:
                yield Picture(_class_map(components, probe.probabilities, places()), Kind.CLASS_MAP)
        # Where classes lie in bent shapes, neighbours can read what no linear probe can.
        luck = 4 * np.sqrt(folds.guess * (1 - folds.guess) / len(folds.originals))
        if folds.classes and neighbours > max(score + SHORTFALL, folds.guess + luck):
            shares = votes(nearest(components, folds, np.arange(len(components))), folds)
            yield Picture(_class_map(components, shares, places()), Kind.NEIGHBOUR_MAP)

    best = Picture(components[:, :2], Kind.COMPONENTS)
    score = blurred_score(best)
    for picture in candidates():
        if (tried := blurred_score(picture)) > score + tolerance / 3:
            best, score = picture, tried
    return best


def _probe_plane(components: Array, probe: Probe) -> Array:
    """The main directions of the probe's scores. A lone score is set against what else varies."""
    scores = probe.scores - probe.scores.mean(axis=0)
    if probe.folds.classes:
        scores = scores[:, probe.folds.present]
        scores -= scores.mean(axis=1, keepdims=True)
    if scores.shape[1] > 2:
        return scores @ leading_directions(unit_norm(scores))
    across = unit_norm(scores[:, -1:])
    return np.hstack([across, 0.6 * _leftover(components, across)[:, :1]])


def _class_map(components: Array, probabilities: Array, places: Array) -> Array:
    """Rows that are read alike would hide one another, so what else varies scatters them."""
    scatter = _leftover(components, probabilities) * np.sqrt(len(components))
    scatter /= np.sqrt(1 + np.sum(scatter**2, axis=1, keepdims=True) / 16)
    return among_places(probabilities, places) + SCATTER * scatter


def _leftover(components: Array, shown: Array) -> Array:
    """The two main directions of what the columns `shown` do not explain, each of length 1."""
    rest = components[:, :32]
    rest = rest - shown @ np.linalg.lstsq(shown.T @ shown, shown.T @ rest, rcond=1e-9)[0]
    return np.column_stack([unit_norm(column) for column in (rest @ leading_directions(rest)).T])


def aligned(picture: Picture, previous: Array | None, usual: Array) -> Picture:
    """The picture centred, of size 1, and turned or mirrored to match the `previous` places."""
    xy = picture.xy - picture.xy[usual].mean(axis=0)
    xy = xy / (np.sqrt(np.sum(xy[usual] ** 2) / usual.sum()) or 1)
    if previous is not None:
        xy = xy @ best_alignment(xy[usual], previous[usual])
    return replace(picture, xy=xy)
