"""Finding how a model wants its pixels, by racing the usual conventions on labelled images."""

from dataclasses import replace
from functools import cache
from math import prod

import numpy as np

from planefold import limits
from planefold.arrays import Array
from planefold.data.images import Fit, fitted, open_image
from planefold.importers.options import ModelOptions
from planefold.importers.recording.calling import outputs_of
from planefold.importers.recording.images import Images
from planefold.importers.recording.pixels import Convention
from planefold.importers.recording.trials import Judge, Performance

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
# A race runs about this many pixels, within a least and a most count of images.
RACED_PIXELS, FEWEST_RACED, MOST_RACED = 25_000_000, 1000, 6000
# The images' own means are measured on about this many pixels.
MEASURED_PIXELS = 2_500_000


def with_best_convention(
    feed: Images, options: ModelOptions, judge: Judge
) -> tuple[Images, list[str]]:
    """The feed with what neither the user nor the model states found by trying, and notes."""
    notes = []
    if feed.span:
        low, high = feed.span
        notes.append(f"The images' values from {low:g} to {high:g} were read as 256 shades.")
    if feed.runner.processor:
        return feed, notes
    (width, height), best = feed.size, feed.convention
    is_open = feed.format.white == 1 and options.pixels is None and options.preprocess is None
    may_stretch = any(w * height != h * width for w, h in feed.sizes) and not options.fit
    evidence = "That is assumed, as there is no score by which to try other ways."
    if (is_open or may_stretch) and _has_score(feed, judge):
        race, ranges = _Race(feed, ["crop", "stretch"] if may_stretch else [best.fit]), [best]
        if is_open:
            ranges = usual_ranges(race.shades())
            ranges = [c for c in ranges if options.channels in (None, c.channels)] or ranges
        best, evidence = race.winner(ranges, judge)
    if set(feed.sizes) != {feed.size}:
        how = "stretched" if best.fit == "stretch" else "scaled, and cropped about their centres,"
        notes.insert(0, f"Images were {how} to {height} × {width}.")
    if is_open:
        advice = "State it with pixels=, preprocess= and channels= (--pixels, --means, --scales)."
        notes.insert(0, f"The model was given {best}. {evidence}\n{advice}")
    return replace(feed, convention=best), notes


def _has_score(feed: Images, judge: Judge) -> bool:
    is_scored = (judge.asked.task or feed.runner.task) in (None, "classification", "regression")
    width = _outputs(feed, next(feed.sampled(2).batches()).inputs).shape[1]
    return is_scored and bool(feed.data.label) and 0 < width <= limits.CLASSES


def _outputs(feed: Images, inputs: Array) -> Array:
    outputs = outputs_of(feed.runner, inputs)
    return outputs[feed.runner.chosen(outputs)]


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


class _Race:
    """Tries conventions on a feed's images, in a random order, with each of `fits`."""

    def __init__(self, feed: Images, fits: list[Fit]) -> None:
        self._feed, self._fits, self._image = feed, fits, cache(self._opened)
        # The choice is made on training rows, so that the test score owes it nothing.
        rows, held_out = np.arange(len(feed.data)), feed.data.held_out
        rows = rows if held_out is None or held_out.all() else rows[~held_out]
        self._rows = np.random.default_rng(0).permutation(rows)

    def _opened(self, row: int) -> dict[Fit, Array]:
        feed = self._feed
        image = open_image(feed.inputs[feed.places[row]], feed.span)
        return {fit: fitted([image], feed.size, fit) for fit in self._fits}

    def _images(self, rows: Array, fit: Fit) -> Array:
        return np.concatenate([self._image(row)[fit] for row in rows])

    def shades(self) -> Array:
        rows = self._rows[: MEASURED_PIXELS // prod(self._feed.size) + 1]
        return self._feed.format.shades(self._images(rows, self._fits[0]))

    def _run(self, convention: Convention, rows: Array) -> list[Array]:
        feed, size = self._feed, self._feed.batch_rows()
        parts = (
            self._images(rows[n : n + size], convention.fit) for n in range(0, len(rows), size)
        )
        return [_outputs(feed, feed.format.encode(images, convention)) for images in parts]

    def winner(self, ranges: list[Convention], judge: Judge) -> tuple[Convention, str]:
        """The convention to use, and the evidence. The first stays unless another is right."""
        conventions = [replace(convention, fit=fit) for fit in self._fits for convention in ranges]
        most_runs = np.clip(RACED_PIXELS / prod(self._feed.size), FEWEST_RACED, MOST_RACED)
        first, left, done, runs = conventions[0], list(conventions), 0, 0
        outputs: dict[Convention, list[Array]] = {convention: [] for convention in conventions}
        results: dict[Convention, Performance] = {}
        for end in sorted({min(count, len(self._rows)) for count in ROUNDS}):
            runs += len(left) * (end - done)
            if done and runs > most_runs:
                break
            for convention in left:
                outputs[convention] += self._run(convention, self._rows[done:end])
                values = np.concatenate(outputs[convention])
                results[convention] = judge(values, self._feed.data.subset(self._rows[:end]))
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
        cropped = ", cropped," if first.fit != best.fit else ""
        return best, (
            f"Of {len(conventions)} usual ways, that does best: {results[best].score} on {done} "
            f"rows, where {first}{cropped} get {results[first].score} on {len(usual)}."
        )
