"""Images on their way into a model, at the size and with the pixels that it wants."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from math import prod

import numpy as np

from planefold import limits
from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.data.images import Fit, Picture, Size, Span, fitted, open_image, survey
from planefold.data.thumbnails import thumbnail_size
from planefold.errors import PlanefoldError, listed
from planefold.geometry.statistics import sample
from planefold.importers.dense.preprocess import means_and_scales
from planefold.importers.options import IMAGE_OPTIONS, ModelOptions
from planefold.importers.recording.batches import Batch
from planefold.importers.recording.calling import outputs_of
from planefold.importers.recording.conventions import race, usual_ranges
from planefold.importers.recording.feeds import Stored, rows_for
from planefold.importers.recording.pixels import Convention, ImageFormat
from planefold.importers.recording.runner import Runner
from planefold.importers.recording.shapes import takes
from planefold.importers.recording.trials import Judge

# The commonest size is that among this many images.
SURVEYED = 200
# Images with a longer side are photographs, which models take at this size.
LARGEST_SIDE, PHOTO_SIZE = 512, (224, 224)
USUAL_SIDES = (28, 30, 32, 48, 64, 96, 100, 128, 150, 180, 224, 256, 299)
# A race of conventions runs about this many pixels, within a least and a most count of images.
RACED_PIXELS, FEWEST_RACED, MOST_RACED = 25_000_000, 1000, 6000
# The images' own means are measured on about this many pixels.
MEASURED_PIXELS = 2_500_000


@dataclass
class Images(Stored):
    """Image files or PIL images. Without a `format`, the runner prepares them by itself.

    `sizes` counts the sizes of a sample of them, and `span` is that of any with more than 8 bits.
    """

    sizes: Counter[Size]
    span: Span | None
    format: ImageFormat | None = None
    convention: Convention = Convention()  # noqa: RUF009

    @classmethod
    def of(
        cls, data: Dataset, images: Sequence[Picture] | Array, runner: Runner, options: ModelOptions
    ) -> "Images":
        """`images` has one for each row that was read. Pixels are as stated, or from 0 to 1."""
        places = data.row_numbers - 1
        sizes, span = survey(images[int(place)] for place in places[sample(len(places), SURVEYED)])
        feed = cls(data, images, places, runner, sizes, span)
        if not runner.reads_images:
            stated = runner.image_format()
            feed = replace(feed, format=stated, convention=_stated_convention(stated, options))
            return replace(feed, format=replace(stated, size=feed._size(stated, options)))
        if given := [name for name in ("preprocess", *IMAGE_OPTIONS) if name in options.given()]:
            raise PlanefoldError(
                f"The {runner.source} scales images by itself. Leave out {given[0]}=."
            )
        return feed

    def with_best_convention(
        self, options: ModelOptions, judge: Judge
    ) -> tuple["Images", list[str]]:
        """With what neither the user nor the model states found by trying, and notes on it."""
        notes = []
        if self.span:
            low, high = self.span
            notes.append(f"The images' values from {low:g} to {high:g} were read as 256 shades.")
        if not self.format or not self.format.size:
            return self, notes
        (width, height), best = self.format.size, self.convention
        is_open = self.format.white == 1 and options.pixels is None and options.preprocess is None
        may_stretch = any(w * height != h * width for w, h in self.sizes) and not options.fit
        evidence = "That is assumed, as there is no score by which to try other ways."
        if (is_open or may_stretch) and self._has_score(judge):
            fits: list[Fit] = ["crop", "stretch"] if may_stretch else [best.fit]
            best, evidence = self._raced(judge, fits, options, is_open=is_open)
        if is_open:
            advice = (
                "State it with pixels=, preprocess= and channels= (--pixels, --means, --scales)."
            )
            notes.insert(0, f"The model was given {best}. {evidence} {advice}")
        if set(self.sizes) != {self.format.size}:
            how = (
                "stretched" if best.fit == "stretch" else "scaled, and cropped about their centres,"
            )
            notes.insert(is_open, f"Images were {how} to {height} × {width}.")
        return replace(self, convention=best), notes

    def _has_score(self, judge: Judge) -> bool:
        is_scored = (judge.asked.task or self.runner.task) in (None, "classification", "regression")
        width = self._outputs(self._batch(np.arange(min(2, len(self.data)))).inputs).shape[1]
        return is_scored and bool(self.data.label) and 0 < width <= limits.CLASSES

    def _raced(
        self, judge: Judge, fits: Sequence[Fit], options: ModelOptions, *, is_open: bool
    ) -> tuple[Convention, str]:
        assert self.format and self.format.size
        stated, size, held_out = self.format, self.format.size, self.data.held_out
        # The choice is made on training rows, so that the test score owes it nothing.
        rows = np.arange(len(self.data))
        rows = rows if held_out is None or held_out.all() else rows[~held_out]
        rows = np.random.default_rng(0).permutation(rows)

        @cache
        def image(row: int) -> dict[Fit, Array]:
            opened = [open_image(self.inputs[self.places[row]], self.span)]
            return {fit: fitted(opened, size, fit) for fit in fits}

        def run(convention: Convention, some: slice) -> Array:
            images = np.concatenate([image(row)[convention.fit] for row in rows[some]])
            parts = np.split(images, range(self._batch_rows(), len(images), self._batch_rows()))
            return np.concatenate([self._outputs(stated.encode(x, convention)) for x in parts])

        most_runs = int(np.clip(RACED_PIXELS / prod(size), FEWEST_RACED, MOST_RACED))
        ranges = [self.convention]
        if is_open:
            measured = rows[: MEASURED_PIXELS // prod(size) + 1]
            ranges = usual_ranges(stated.shades(np.vstack([image(r)[fits[0]] for r in measured])))
            ranges = [c for c in ranges if options.channels in (None, c.channels)] or ranges
        conventions = [replace(convention, fit=fit) for fit in fits for convention in ranges]
        return race(conventions, run, self.data.subset(rows), judge=judge, most_runs=most_runs)

    def _outputs(self, inputs: Array) -> Array:
        outputs = outputs_of(self.runner, inputs)
        return outputs[self.runner.chosen(outputs)]

    def _size(self, stated: ImageFormat, options: ModelOptions) -> Size:
        """As the user or the model states it, or else the commonest if the model takes that."""
        if options.image_size is not None:
            height, width = np.broadcast_to(options.image_size, 2).tolist()
            if stated.size not in (None, (width, height)) and not stated.row_shape:
                raise PlanefoldError(
                    f"The {self.runner.source} takes images of {stated.size[1]} × "
                    f"{stated.size[0]}. Leave out image_size= (--image-size)."
                )
            return width, height
        if stated.size:
            return stated.size

        def is_taken(size: Size) -> bool:
            blank = np.zeros((2, size[1], size[0], 3), np.uint8)
            return takes(self.runner, stated.encode(blank, self.convention))

        commonest = self._commonest if max(self._commonest) <= LARGEST_SIDE else PHOTO_SIZE
        if is_taken(commonest):
            return commonest
        sides = [side for side in USUAL_SIDES if is_taken((side, side))]
        if len(sides) == 1:
            return sides[0], sides[0]
        if sides:
            raise PlanefoldError(
                f"The {self.runner.source} refuses images of {commonest[1]} × {commonest[0]}, and "
                f"runs on squares of {listed(sides)}. Give the size that it was trained on as "
                "image_size= (--image-size)."
            )
        try:
            outputs_of(self.runner, stated.encode(np.zeros((2, *commonest[::-1], 3)), Convention()))
        except PlanefoldError as error:
            advice = "If it wants another size of image, give that as image_size= (--image-size)."
            raise PlanefoldError(f"{error} {advice}") from error
        return commonest

    @property
    def _commonest(self) -> Size:
        """Of sizes that are as common as any, the middle one."""
        most = max(self.sizes.values())
        alike = sorted((size for size, count in self.sizes.items() if count == most), key=prod)
        return alike[len(alike) // 2]

    def _batch_rows(self) -> int:
        taken = (self.format.size if self.format else None) or PHOTO_SIZE
        return rows_for(3 * max(prod(taken), prod(self._commonest)))

    def _batch(self, positions: Array) -> Batch:
        images = [open_image(self.inputs[place], self.span) for place in self.places[positions]]
        fit = self.convention.fit
        pictures = fitted(images, thumbnail_size(self._commonest), fit)
        if not self.format or not self.format.size:
            return Batch(positions, self.runner.encode_images(images), pictures)
        is_small = pictures.shape[2:0:-1] == self.format.size
        pixels = pictures if is_small else fitted(images, self.format.size, fit)
        return Batch(positions, self.format.encode(pixels, self.convention), pictures)


def _stated_convention(stated: ImageFormat, options: ModelOptions) -> Convention:
    pair = (0, 1) if options.preprocess is None else options.preprocess
    means, scales = means_and_scales(pair, allowed="(means, scales) for images")
    # A mean or a scale above 1 makes sense only for pixels from 0 to 255.
    white = 255 if max(*means, *scales) > 1 else stated.white
    return Convention(
        options.pixels or (0, white),
        tuple(means),
        tuple(scales),
        channels=options.channels or "rgb",
        fit=options.fit or "crop",
    )
