"""Finding how a model wants its pixels, by racing the usual conventions on labelled images."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.importers.recording.pixels import Convention
from planefold.importers.recording.trials import Judge, Result

IMAGENET = Convention(
    means=(0.485, 0.456, 0.406), scales=(0.229, 0.224, 0.225), origin="ImageNet's"
)
# As Caffe's models take them, and Keras's VGG and ResNet.
CAFFE = Convention((0, 255), (103.939, 116.779, 123.68), channels="bgr", origin="ImageNet's")
# After each of these counts of rows, the conventions that are clearly behind are dropped.
ROUNDS = (32, 64, 128, 256, 512)
# By this many rows, the first convention has won if it leads.
ENOUGH_ROWS = 128
# In a ranking, one unit of merit is worth this share of the rows.
MERIT_WEIGHT = 0.1
# Pixels that are far too small may leave a model's answers right, but with less skill than this.
NO_SKILL = 0.05


def usual_ranges(shades: Array) -> list[Convention]:
    """The plainest first. `shades` are images from 0 to 255, (rows, height, width, channels)."""
    ranges = [Convention(), Convention((0, 255)), Convention((-1, 1))]
    means = shades.mean(axis=(0, 1, 2), dtype=float) / 255
    scales = np.maximum(shades.std(axis=(0, 1, 2), dtype=float), 1) / 255
    own = Convention(means=(*means.round(4),), scales=(*scales.round(4),), origin="the images' own")
    if len(means) == 1:
        return [*ranges, own, Convention((1, 0)), Convention((255, 0))]  # Ink may be either shade.
    ranges += [own, IMAGENET]
    turned = [
        replace(c, means=c.means[::-1], scales=c.scales[::-1], channels="bgr") for c in ranges
    ]
    return [*ranges, *turned, CAFFE]


def race(
    conventions: Sequence[Convention],
    run: Callable[[Convention, slice], Array],
    data: Dataset,
    *,
    judge: Judge,
    most_runs: int,
) -> tuple[Convention, str]:
    """The convention to use, and the evidence for it. The first stays unless another is right.

    `run` gives the outputs for some of the rows of `data`, which are in a random order. No round
    is started that would take the count of rows run past `most_runs`.
    """
    first, left, done, runs = conventions[0], list(conventions), 0, 0
    outputs: dict[Convention, list[Array]] = {convention: [] for convention in conventions}
    results: dict[Convention, Result] = {}
    for end in sorted({min(count, len(data)) for count in ROUNDS}):
        runs += len(left) * (end - done)
        if done and runs > most_runs:
            break
        for convention in left:
            outputs[convention].append(run(convention, slice(done, end)))
            values = np.concatenate(outputs[convention])
            results[convention] = judge(values, data.subset(np.arange(end)))
        left.sort(key=lambda c: results[c].misses.mean() - MERIT_WEIGHT * results[c].merit)
        left, done = [c for c in left if not results[left[0]].beats(results[c])], end
        is_settled = len(left) == 1 or (left[0] == first and end >= ENOUGH_ROWS)
        if is_settled and results[left[0]].is_trained:
            break
    usual = results[first].misses
    trained = [c for c in left if results[c].is_trained]
    if results[first].skill >= NO_SKILL:
        trained = [c for c in trained if results[c].misses[: len(usual)].sum() <= usual.sum()]
    # Where they do about as well, the plainer is likelier.
    best = min(trained, key=lambda c: (c != first, c.channels != first.channels), default=first)
    if best == first:
        return best, f"None of {len(conventions) - 1} other usual ways does clearly better."
    return best, (
        f"Of {len(conventions)} usual ways, that does best: {results[best].score} on {done} rows, "
        f"where {first}{', cropped,' if first.fit != best.fit else ''} get {results[first].score} "
        f"on {len(usual)}."
    )
