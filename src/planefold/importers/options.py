"""The options of `from_model`. This file is light, so that `--help` is quick."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from planefold.errors import PlanefoldError, listed
from planefold.network import Label
from planefold.options import Help, Options, Reader, Within, items

# Pixels along a side. A batch of larger images would take gigabytes.
LARGEST_IMAGE = 4096


def given_classes(option: str, classes: object) -> tuple[Label, ...]:
    """`classes=` as labels. In "3,4" they are numbers, and in "3,4,many" they are text."""
    if isinstance(classes, str):
        words = items(classes)
        whole = all(word.removeprefix("-").isdecimal() and str(int(word)) == word for word in words)
        classes = list(map(int, words)) if whole else words
    labels = tuple(c.item() if isinstance(c, np.generic) else c for c in items(classes))
    if not all(isinstance(c, str | int | float) for c in labels) or len(set(labels)) < len(labels):
        raise PlanefoldError(f"{option} must be different names or numbers, not: {listed(labels)}.")
    return labels


def _names(option: str, names: object) -> tuple[str, ...]:
    return tuple(map(str, items(names)))


Classes = Annotated[
    tuple[Label, ...] | None,
    Reader(given_classes),
    Help("The model's classes, in the order of its outputs.", "A,B"),
]
Names = Annotated[tuple[str, ...], Reader(_names)]


@dataclass(frozen=True)
class ModelOptions(Options):
    """How to read a model, and what its inputs and outputs mean.

    `preprocess` is the scaler, or the (means, scales), that the model's inputs went through.
    `examples` are the sentences or images that a recorded model's inputs were made from.
    """

    activation: Annotated[Names, Help("The activations of a file of weights.", "NAME")] = ()
    network: Annotated[Names, Help("Which of several networks in a file to read.", "NAME")] = ()
    bounds: Annotated[object, Help("Where to draw a model that has no data.", "LOW,HIGH")] = None
    preprocess: object = None
    classes: Classes = None
    threshold: Annotated[
        float | None, Help("The probability above which the second of two classes wins.", "P")
    ] = None
    output: Annotated[
        str | int | None, Help("Which of a model's outputs answers: a name, or a position.", "NAME")
    ] = None
    image_size: Annotated[
        int | tuple[int, int] | None,
        Within(1, LARGEST_IMAGE),
        Help("The height and width of the images that a model takes.", "HxW"),
    ] = None
    fit: Annotated[
        Literal["crop", "stretch"] | None, Help("crop or stretch images to that size.", "HOW")
    ] = None
    pixels: Annotated[
        tuple[float, float] | None,
        Help("The values of black and white, before any means and scales.", "LOW,HIGH"),
    ] = None
    channels: Annotated[
        Literal["rgb", "bgr"] | None, Help("rgb or bgr: the order of a model's colours.", "ORDER")
    ] = None
    layers: Annotated[Names, Help("The blocks of a deep model to record.", "A,B")] = ()
    pooling: Annotated[
        Literal["mean", "first", "last", "tokens"] | None,
        Help("Which tokens stand for a text, or tokens for a point a word.", "HOW"),
    ] = None
    examples: object = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pixels and self.pixels[0] == self.pixels[1]:
            raise PlanefoldError(
                "pixels must give black and white different values, as 0,255 does."
            )


IMAGE_OPTIONS = ("image_size", "fit", "pixels", "channels")
# A model is read as dense layers only without the first, and is recorded only without the second.
RECORDING_OPTIONS = ("layers", "pooling", "output", "examples", "text", *IMAGE_OPTIONS)
DENSE_OPTIONS = ("activation", "bounds", "network")
