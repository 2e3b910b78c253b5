"""Image files as data: a folder with a subfolder for each class."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps

from planefold import limits
from planefold.arrays import Array
from planefold.errors import PlanefoldError, listed, plural
from planefold.files import PathLike, expanded

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".gif", ".webp", ".tif", ".tiff", ".ppm", ".pgm")
# Pillow opens further formats by running other programs.
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "WEBP", "TIFF", "PPM")


class ImageFolder(NamedTuple):
    """`names` are the paths within the folder, and `labels` the subfolders that they lie in."""

    paths: list[Path]
    names: list[str]
    labels: list[str]
    left_out: tuple[str, ...]


def is_folder(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and os.path.isdir(expanded(source))


def is_image(item: Any) -> bool:
    """Whether this is a PIL image, or the path of an image file."""
    if isinstance(item, str | os.PathLike):
        return str(item).lower().endswith(SUFFIXES) and os.path.isfile(item)
    return isinstance(item, Image.Image)


def read_folder(path: PathLike) -> ImageFolder:
    """List the images, in the order of their names. Hidden files and folders are passed over."""
    root = expanded(path)
    found: list[Path] = []
    for top in sorted(root.iterdir()):
        found += sorted(top.rglob("*")) if top.is_dir() else [top]
    within = [file.relative_to(root) for file in found if not file.is_dir()]
    visible = [f for f in within if not any(p.startswith((".", "__MACOSX")) for p in f.parts)]
    images = [f for f in visible if f.suffix.lower() in SUFFIXES and len(f.parts) > 1]
    if not images:
        raise PlanefoldError(
            f"{root} has no subfolders of images. Put each class's images ({listed(SUFFIXES, 3)}) "
            "in a subfolder named for it."
        )
    limits.check(len(images), limits.ROWS, "images")
    left_out = []
    if others := sorted(set(visible) - set(images)):
        left_out.append(
            f"Left out {len(others):,} {plural('file', len(others))} "
            f"({listed((f.as_posix() for f in others), 3)}): not an image in a class's subfolder."
        )
    return ImageFolder(
        paths=[root / file for file in images],
        names=[file.as_posix() for file in images],
        labels=[file.parts[0] for file in images],
        left_out=tuple(left_out),
    )


def open_image(item: Any) -> Image.Image:
    """An upright RGB image, from a path or a PIL image."""
    try:
        if isinstance(item, Image.Image):
            return _as_rgb(item)
        with Image.open(item, formats=FORMATS) as image:
            return _as_rgb(image)
    except Exception as error:  # A damaged file can make a decoder raise anything.
        name = item if isinstance(item, str | os.PathLike) else f"a {type(item).__name__}"
        raise PlanefoldError(
            f"Cannot read {name} as an image: it is damaged, too large, or in another format. "
            "Replace it, or remove it."
        ) from error


def _as_rgb(image: Image.Image) -> Image.Image:
    if "exif" in image.info:
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16"):  # Converting would clip at 255.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return image.convert("RGB")


def fitted(images: Sequence[Image.Image], size: tuple[int, int]) -> Array:
    """uint8 (rows, height, width, 3). Other sizes than (width, height) are scaled and cropped."""
    same = [
        image if image.size == size else ImageOps.fit(image, size, Image.Resampling.BILINEAR)
        for image in images
    ]
    return np.stack([np.asarray(image) for image in same])
