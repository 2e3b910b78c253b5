"""Images on their way into a model, at the size that it wants."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from planefold.arrays import Array, sample
from planefold.data.dataset import Dataset
from planefold.data.images import ImageSource, Levels, Size, fitted, open_image, survey
from planefold.data.thumbnails import thumbnail_size
from planefold.errors import PlanefoldError, listed
from planefold.importers.options import IMAGE_OPTIONS, ModelOptions
from planefold.importers.recording.batches import Batch
from planefold.importers.recording.calling import outputs_of
from planefold.importers.recording.feeds import Stored, rows_for
from planefold.importers.recording.pixels import Convention, ImageFormat
from planefold.importers.recording.runner import Runner
from planefold.importers.recording.shapes import takes
from planefold.importers.scaling import means_and_scales

# The commonest size is that among this many images.
SURVEYED = 200
# Images with a longer side are photographs, which models take at this size.
LARGEST_SIDE, PHOTO_SIZE = 512, (224, 224)
USUAL_SIDES = (28, 30, 32, 48, 64, 96, 100, 128, 150, 180, 224, 256, 299)


@dataclass
class Images(Stored):
    """Image files or PIL images. A runner's processor, if it has one, prepares them by itself.

    `sizes` counts the sizes of a sample of them, and `span` is that of any with more than 8 bits.
    """

    runner: Runner
    sizes: Counter[Size]
    span: Levels | None
    size: Size = PHOTO_SIZE
    format: ImageFormat = ImageFormat()  # noqa: RUF009
    convention: Convention = Convention()  # noqa: RUF009

    @classmethod
    def of(
        cls,
        data: Dataset,
        images: Sequence[ImageSource] | Array,
        runner: Runner,
        options: ModelOptions,
    ) -> "Images":
        """`images` has one for each row that was read. Pixels are as stated, or from 0 to 1."""
        places = data.row_numbers - 1
        sizes, span = survey(images[int(place)] for place in places[sample(len(places), SURVEYED)])
        feed = cls(data, images, places, runner, sizes, span)
        if not runner.processor:
            stated = runner.image_format()
            feed = replace(feed, format=stated, convention=_stated_convention(stated, options))
            return replace(feed, size=feed._taken_size(options))
        if given := [name for name in ("preprocess", *IMAGE_OPTIONS) if name in options.given()]:
            raise PlanefoldError(
                f"The {runner.source} scales images by itself. Leave out {given[0]}=."
            )
        return feed

    def batch_rows(self) -> int:
        return rows_for(3 * max(prod(self.size), prod(self._commonest)))

    def batch(self, positions: Array) -> Batch:
        images = [open_image(self.inputs[place], self.span) for place in self.places[positions]]
        small, fit = thumbnail_size(self._commonest), self.convention.fit
        pictures = fitted(images, small, fit)
        if self.runner.processor:
            return Batch(positions, self.runner.processor(images), pictures)
        pixels = pictures if small == self.size else fitted(images, self.size, fit)
        return Batch(positions, self.format.encode(pixels, self.convention), pictures)

    @property
    def _commonest(self) -> Size:
        """Of sizes that are as common as any, the middle one."""
        most = max(self.sizes.values())
        alike = sorted((size for size, count in self.sizes.items() if count == most), key=prod)
        return alike[len(alike) // 2]

    def _taken_size(self, options: ModelOptions) -> Size:
        """As the user or the model states it, or else the commonest if the model takes that."""
        stated, source = self.format, self.runner.source
        if options.image_size is not None:
            height, width = np.broadcast_to(options.image_size, 2).tolist()
            if stated.size not in (None, (width, height)) and not stated.row_shape:
                raise PlanefoldError(
                    f"The {source} takes images of {stated.size[1]} × {stated.size[0]}. "
                    "Leave out image_size= (--image-size)."
                )
            return width, height
        if stated.size:
            return stated.size

        def blank(width: int, height: int) -> Array:
            return stated.encode(np.zeros((2, height, width, 3), np.uint8), self.convention)

        commonest = self._commonest if max(self._commonest) <= LARGEST_SIDE else PHOTO_SIZE
        images = blank(*commonest)
        try:
            outputs_of(self.runner, images)
        except PlanefoldError as error:
            sides = [side for side in USUAL_SIDES if takes(self.runner, blank(side, side))]
            if len(sides) == 1:
                return sides[0], sides[0]
            advice = f"{error} If it wants another size of image, give that"
            if sides:
                advice = (
                    f"The {source} refuses images of {commonest[1]} × {commonest[0]}, and runs on "
                    f"squares of {listed(sides)}. Give the size that it was trained on"
                )
            raise PlanefoldError(f"{advice} as image_size= (--image-size).") from error
        return commonest


def _stated_convention(stated: ImageFormat, options: ModelOptions) -> Convention:
    pair = (0, 1) if options.preprocess is None else options.preprocess
    means, scales = map(tuple, means_and_scales(pair, allowed="(means, scales) for images"))
    # A mean or a scale above 1 makes sense only for pixels from 0 to 255.
    pixels = options.pixels or (0, 255 if max(*means, *scales) > 1 else stated.white)
    return Convention(pixels, means, scales, options.channels or "rgb", options.fit or "crop")
