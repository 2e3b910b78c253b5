"""Images, as the numbers that a model takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, final

import numpy as np

from planefold.arrays import Array
from planefold.data.images import Fit, Size
from planefold.errors import PlanefoldError

# The shares of red, green and blue in grey, by ITU-R 601.
LUMA = np.array([[0.299], [0.587], [0.114]], np.float32)


@final
@dataclass(frozen=True)
class Convention:
    """How images become numbers: black and white are `pixels`, less `means`, over `scales`.

    `means` and `scales` have one number, or one for each channel in the model's order.
    """

    pixels: tuple[float, float] = (0, 1)
    means: tuple[float, ...] = (0,)
    scales: tuple[float, ...] = (1,)
    channels: Literal["rgb", "bgr"] = "rgb"
    fit: Fit = "crop"
    origin: str = ""  # Whose means these are, as in "ImageNet's".

    def __str__(self) -> str:
        text = f"pixels from {self.pixels[0]:g} to {self.pixels[1]:g}"
        text += " in the order blue, green, red" if self.channels == "bgr" else ""
        if any(self.means):
            text += f", less {self.origin or 'the'} means {_written(self.means)}"
        if set(self.scales) != {1}:
            text += f", over the scales {_written(self.scales)}"
        return text


def _written(numbers: Sequence[float]) -> str:
    return f"({', '.join(f'{number:.4g}' for number in numbers)})"


@final
@dataclass(frozen=True)
class ImageFormat:
    """What a model states of its images. `white` is the top value, and 1 if it states none."""

    channels: int = 3
    size: Size | None = None
    channels_first: bool = True
    white: float = 1.0
    row_shape: tuple[int, ...] = ()  # For a model that takes pixels with no channel axis.

    @classmethod
    def declared(cls, shape: Sequence[object], white: float = 1.0) -> "ImageFormat":
        """The format that the shape of one row of input implies. A free size is not a number."""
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
            case [count] if count and 3 * (side := round((count / 3) ** 0.5)) ** 2 == count:
                return cls(3, (side, side), white=white, row_shape=(count,))
        raise PlanefoldError(
            f"The model takes rows of the shape {tuple(shape)}, which is not that of an image. "
            "Give its inputs as an array, in (inputs, y)."
        )

    def shades(self, images: Array) -> Array:
        """uint8 RGB images, (rows, height, width, 3), with the model's count of channels."""
        return images @ LUMA if self.channels == 1 else images

    def encode(self, images: Array, convention: Convention) -> Array:
        """The model's float32 input, from uint8 RGB images, (rows, height, width, 3)."""
        means, scales = np.array(convention.means), np.array(convention.scales)
        if not {len(means), len(scales)} <= {1, self.channels}:
            raise PlanefoldError(
                f"The model's images have {self.channels} channels, so give that many means and "
                f"scales. Got {len(means)} means and {len(scales)} scales."
            )
        shades = self.shades(images)[..., :: -1 if convention.channels == "bgr" else 1]
        if self.channels_first:
            shades = np.moveaxis(shades, 3, 1)
            means, scales = means[:, None, None], scales[:, None, None]
        black, white = convention.pixels
        x = np.array(shades, np.float32, order="C")
        x /= 255 / (white - black)
        x -= (means - black).astype(np.float32)
        x /= scales.astype(np.float32)
        return x.reshape(len(x), *self.row_shape) if self.row_shape else x
