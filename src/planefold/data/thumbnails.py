"""Arrays of images: telling them by their shape, and making small pictures of them."""

import numpy as np

from planefold.arrays import Array

THUMBNAIL_SIDE = 48
LEAST_SIDE = 8
# Whether a table holds images is judged on at most this many rows, and on no fewer than this.
MEASURED_ROWS, FEWEST_MEASURED = 300, 10
# Neighbouring pixels correlate at least this much, and by this much more than distant ones.
LEAST_LIKENESS, LEAST_LEAD = 0.2, 0.1


def thumbnail_size(size: tuple[int, int]) -> tuple[int, int]:
    shrink = min(1, THUMBNAIL_SIDE / max(size))
    return max(1, round(size[0] * shrink)), max(1, round(size[1] * shrink))


def channels_last(values: Array) -> Array | None:
    """(rows, height, width, 1 or 3), if the rows have the shape of images."""
    if values.ndim == 3 and values.shape[1] == values.shape[2]:
        values = values[..., None]
    elif values.ndim == 4 and values.shape[3] not in (1, 3):
        values = np.moveaxis(values, 1, 3)
    fits = values.ndim == 4 and values.shape[3] in (1, 3) and min(values.shape[1:3]) >= LEAST_SIDE
    return values if fits else None


def shrunk(images: Array) -> Array:
    """Images (rows, height, width, channels), averaged in blocks down to a thumbnail's size."""
    rows, height, width, channels = images.shape
    step = -(-max(height, width) // THUMBNAIL_SIDE)
    if step == 1:
        return images
    height, width = max(1, height // step), max(1, width // step)
    bands = images[:, : height * step, : width * step].reshape(
        rows, height, -1, width * step, channels
    )
    return bands.mean(axis=2).reshape(rows, height, width, step, channels).mean(axis=3)


def as_pictures(images: Array) -> Array:
    """uint8 (rows, height, width, 3), from images (rows, height, width, 1 or 3) on any scale."""
    pictures = np.empty((*images.shape[:3], 3), np.uint8)
    if images.dtype == np.uint8:
        pictures[:] = images
        return pictures
    low, high = (f.reduce(f.reduce(images), (0, 1)).astype(float) for f in (np.fmin, np.fmax))
    if low.min() >= 0:  # Only standardising gives each channel a scale of its own.
        low, high = 0 * low, 0 * high + high.max()
    # Whole images of these, since NumPy is slow to repeat three numbers.
    gain, low = (np.zeros(images.shape[1:]) + v for v in (255 / np.fmax(high - low, 1e-30), low))
    for start in range(0, len(images), 16):
        pictures[start : start + 16] = np.fmax((images[start : start + 16] - low) * gain + 0.5, 0)
    return pictures


def square_images(X: Array) -> Array | None:
    """A table's rows as square images, (rows, side, side, 1 or 3), if that is what they are.

    In an image a pixel goes with its neighbours, beside it and below it, more than with pixels
    further on. A spectrum or a time series of 64 or 784 columns passes only the first test.
    """
    layouts = pixel_layouts(X)
    return X[:, layouts[0]] if layouts and _neighbour_likeness(X, layouts[0]) else None


def pixel_layouts(X: Array) -> list[Array]:
    """The ways in which a table's columns can be square images, the most image-like first.

    Each holds a column's position for every pixel, (side, side, 1 or 3).
    """
    places, layouts = np.arange(X.shape[1]), []
    for channels in (1, 3):
        side = round((X.shape[1] / channels) ** 0.5)
        if side >= LEAST_SIDE and side * side * channels == X.shape[1]:
            layouts.append(np.moveaxis(places.reshape(channels, side, side), 0, 2))
            layouts += [places.reshape(side, side, 3)] if channels == 3 else []
    return sorted(layouts, key=lambda layout: -_neighbour_likeness(X, layout))


def _neighbour_likeness(X: Array, layout: Array) -> float:
    """The correlation of pixels with their neighbours, or 0 if it is not that of images."""
    images = X[:: 1 + len(X) // MEASURED_ROWS][:, layout]
    if len(images) < FEWEST_MEASURED or not np.isfinite(images).all():
        return 0
    spread = images / max(float(np.abs(images).max()), 1e-30)
    spread = spread - spread.mean(axis=0)
    side = spread.shape[1]

    def correlation(down: int, across: int) -> float:
        here, there = spread[:, : side - down, : side - across], spread[:, down:, across:]
        return (here * there).sum() / max(np.sqrt((here**2).sum() * (there**2).sum()), 1e-30)

    near = min(correlation(0, 1), correlation(1, 0))
    return near if near > max(LEAST_LIKENESS, correlation(0, side // 2) + LEAST_LEAD) else 0
