"""Image files as data: a folder with a subfolder for each class, and each image as RGB."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps

from planefold import limits
from planefold.arrays import Array
from planefold.errors import PlanefoldError, listed, plural
from planefold.files import PathLike, expanded

ImageSource = PathLike | Image.Image
Size = tuple[int, int]  # (width, height)
Fit = Literal["crop", "stretch"]
Levels = tuple[float, float]  # The values that stand for black and for white.

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".gif", ".webp", ".tif", ".tiff", ".ppm", ".pgm")
# Pillow opens further formats by running other programs.
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "WEBP", "TIFF", "PPM")
# A word of a folder's name, as in seg_train or "Test Set". The first of these found is held out.
SPLITS = {"test": "test(ing)?", "validation": "val(id|idation)?|dev|eval", "train": "train(ing)?"}
# White in images of real numbers, and of 8, 12 and 16 bits.
USUAL_WHITES = (1, 255, 4095, 65535)
# Colours this near, out of 255, cannot be told apart once an image's transparency is dropped.
ALIKE = 16


class ImageFolder(NamedTuple):
    """`names` are the paths within the folder. There are no `labels` without class subfolders."""

    paths: list[Path]
    names: list[str]
    labels: list[str] | None
    held_out: Array | None
    left_out: tuple[str, ...]


def is_folder(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and os.path.isdir(expanded(source))


def is_image(item: object) -> bool:
    """Whether this is a PIL image, or the path of an image file."""
    if isinstance(item, str | os.PathLike):
        return str(item).lower().endswith(SUFFIXES) and os.path.isfile(item)
    return isinstance(item, Image.Image)


def read_folder(path: PathLike) -> ImageFolder:
    """List the images, in the order of their names. Hidden files and folders are passed over.

    The classes' folders may lie within those of a split, as in train/cat and test/cat.
    """
    root = expanded(path)
    found: list[Path] = []
    for top in sorted(root.iterdir()):
        found += sorted(top.rglob("*")) if top.is_dir() else [top]
    within = [file.relative_to(root) for file in found if not file.is_dir()]
    visible = [f for f in within if not any(p.startswith((".", "__MACOSX")) for p in f.parts)]
    images = [file for file in visible if file.suffix.lower() in SUFFIXES]
    if not images:
        raise PlanefoldError(
            f"{root} has no images ({listed(SUFFIXES, 3)}). Put each class's images in a "
            "subfolder named for it."
        )
    limits.check(len(images), limits.ROWS, "images")
    places = _classes_and_splits({file: file.parts[:-1] for file in images if file.parts[:-1]})
    images = [file for file in images if file in places] or images
    left_out = []
    if others := sorted(set(visible) - set(images)):
        kind = "an image in a class's subfolder" if places else "an image"
        left_out.append(
            f"Left out {len(others):,} {plural('file', len(others))} "
            f"({listed((f.as_posix() for f in others), 3)}): not {kind}."
        )
    splits = np.array([places[file][1] for file in images if places], str)
    held = next((split for split in ("test", "validation") if split in splits), None)
    return ImageFolder(
        paths=[root / file for file in images],
        names=[file.as_posix() for file in images],
        labels=[places[file][0] for file in images] if places else None,
        held_out=None if held is None else splits == held,
        left_out=tuple(left_out),
    )


def _classes_and_splits(folders: dict[Path, tuple[str, ...]]) -> dict[Path, tuple[str, str]]:
    """Each file's class and split, from the folders that lead to it. A split may be ""."""
    tops = {parts[0] for parts in folders.values()}
    nested = {file: parts for file, parts in folders.items() if len(parts) > 1}
    splits = {top: split for top in {p[0] for p in nested.values()} if (split := _split_of(top))}
    # Beside car and plane, a lone train is a class.
    if len(splits) > 1 or (splits and all(map(_split_of, tops))):
        places: dict[Path, tuple[str, str]] = {}
        for top, split in splits.items():
            inner = {file: parts[1:] for file, parts in nested.items() if parts[0] == top}
            places |= {file: (c, split) for file, (c, _) in _classes_and_splits(inner).items()}
        return places
    if len(tops) == 1 and len({parts[1:] for parts in nested.values()}) > 1:
        # One folder around all the others, as an archive unpacks.
        return _classes_and_splits({file: parts[1:] for file, parts in nested.items()})
    return {file: (parts[0], "") for file, parts in folders.items()}


def _split_of(folder: str) -> str:
    words = re.findall("[a-z]+", folder.lower())
    found = (s for s, names in SPLITS.items() if any(re.fullmatch(names, w) for w in words))
    return next(found, "")


@contextmanager
def _opened(item: ImageSource) -> Iterator[Image.Image]:
    is_open = isinstance(item, Image.Image)
    try:
        with nullcontext(item) if is_open else Image.open(item, formats=FORMATS) as image:  # type: ignore[arg-type]
            yield image  # type: ignore[misc]
    except Exception as error:  # A damaged file can make a decoder raise anything.
        name = item if isinstance(item, str | os.PathLike) else f"a {type(item).__name__}"
        raise PlanefoldError(
            f"Cannot read {name} as an image: it is damaged, too large, or in another format. "
            "Replace it, or remove it."
        ) from error


def survey(items: Iterable[ImageSource]) -> tuple[Counter[Size], Levels | None]:
    """How many of the images have each size, and the span of any with more than 8 bits."""
    sizes, ends = Counter[Size](), []
    for item in items:
        with _opened(item) as image:
            # These orientations turn an image on its side.
            is_turned = (
                "exif" in image.info and image.getexif().get(ExifTags.Base.Orientation, 1) > 4
            )
            sizes[image.size[::-1] if is_turned else image.size] += 1
            if _is_deep(image):
                ends += _ends(np.asarray(image))
    return sizes, _span(ends) if ends else None


def open_image(item: ImageSource, span: Levels | None = None) -> Image.Image:
    """An upright RGB image. One of more than 8 bits runs over `span`, or else over its own."""
    with _opened(item) as image:
        if "exif" in image.info:
            image = ImageOps.exif_transpose(image)
        if _is_deep(image):  # Converting would clip at 255.
            values = np.nan_to_num(np.asarray(image, float))
            low, high = span or _span(_ends(np.asarray(image)))
            shares = (values.clip(low, high) - low) / (high - low)
            image = Image.fromarray((255 * shares).round().astype(np.uint8))
        return (
            _opaque(image.convert("RGBA")) if image.has_transparency_data else image.convert("RGB")
        )


def _is_deep(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def _ends(values: Array) -> list[float]:
    finite = values[np.isfinite(values)]
    return [float(finite.min(initial=0)), float(finite.max(initial=0))]


def _span(ends: Sequence[float]) -> Levels:
    low, high = min(ends), max(ends)
    return low, next((white for white in USUAL_WHITES if high <= white and not low), high or 1)


def _opaque(image: Image.Image) -> Image.Image:
    """RGB without the transparency, as frameworks read it, unless only that shows the picture."""
    pixels = np.asarray(image)
    colours, is_shown = pixels[..., :3].astype(int), pixels[..., 3] > pixels[..., 3].min()
    if is_shown.any():
        hidden = np.median(colours[~is_shown], axis=0)
        if np.mean(np.abs(colours[is_shown] - hidden).max(axis=1) < ALIKE) > 0.5:
            paper = Image.new("RGBA", image.size, "white" if hidden.mean() < 128 else "black")
            image = Image.alpha_composite(paper, image)
    return image.convert("RGB")


def fitted(images: Sequence[Image.Image], size: Size, fit: Fit = "crop") -> Array:
    """uint8 (rows, height, width, 3). Other sizes are scaled, and cropped about their centres."""
    resize = ImageOps.fit if fit == "crop" else Image.Image.resize
    same = [i if i.size == size else resize(i, size, Image.Resampling.BILINEAR) for i in images]
    return np.stack([np.asarray(image) for image in same])
