"""Images, as the numbers that a model takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, final

import numpy as np

from planefold.arrays import Array
from planefold.data.images import fitted
from planefold.errors import PlanefoldError

# The shares of red, green and blue in grey, by ITU-R 601.
LUMA = np.array([[0.299], [0.587], [0.114]], np.float32)
LARGEST_SIDE, USUAL_SIZE = 512, (224, 224)


@final
@dataclass(frozen=True)
class ImageFormat:
    """`size` is (width, height), if the model states one. `white` is the top value."""

    channels: int = 3
    size: tuple[int, int] | None = None
    channels_first: bool = True
    white: float = 1.0
    row_shape: tuple[int, ...] = ()  # For a model that takes pixels with no channel axis.

    @classmethod
    def declared(cls, shape: Sequence[Any], white: float = 1.0) -> "ImageFormat":
        """From the shape of one row of a model's input, where a free size is not a number."""
        sizes = [size if isinstance(size, int) and size > 0 else 0 for size in shape]
        match sizes:
            case [1 | 3 as channels, height, width]:
                return cls(channels, (width, height) if width * height else None, white=white)
            case [height, width, 1 | 3 as channels]:
                size = (width, height) if width * height else None
                return cls(channels, size, channels_first=False, white=white)
            case [height, width] if height and width:
                return cls(1, (width, height), white=white, row_shape=(height, width))
            case [count] if count and (side := round(count**0.5)) ** 2 == count:
                return cls(1, (side, side), white=white, row_shape=(count,))
        raise PlanefoldError(
            f"The model takes rows of the shape {tuple(shape)}, which is not that of an image. "
            "Give its inputs as an array, in (inputs, y)."
        )

    def sized_for(self, size: tuple[int, int]) -> "ImageFormat":
        """With a size: its own, or that of an image, unless that is a photograph's."""
        return replace(self, size=self.size or (size if max(size) <= LARGEST_SIDE else USUAL_SIZE))

    def encode(self, images: Sequence[Any], means: Array, scales: Array) -> Array:
        """float32 pixels of PIL images: (value - means) / scales, channel by channel."""
        if not {len(means), len(scales)} <= {1, self.channels}:
            raise PlanefoldError(
                f"The model's images have {self.channels} channels, so give that many means and "
                f"scales. Got {len(means)} means and {len(scales)} scales."
            )
        pixels = fitted(images, self.size or images[0].size)
        pixels = pixels @ LUMA if self.channels == 1 else pixels
        if self.channels_first:
            pixels = np.moveaxis(pixels, 3, 1)
            means, scales = means[:, None, None], scales[:, None, None]
        x = np.array(pixels, np.float32, order="C")
        x /= 255 / self.white
        x -= means
        x /= scales
        return x.reshape(len(x), *self.row_shape) if self.row_shape else x
