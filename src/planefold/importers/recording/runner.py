"""What recording needs of a model, whichever library it belongs to."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from typing import Any, NamedTuple, TypeVar

from planefold.arrays import Array
from planefold.errors import PlanefoldError, listed
from planefold.importers.errors import one_line
from planefold.importers.recording.batches import describe, token_mask
from planefold.importers.recording.blocks import Block
from planefold.importers.recording.pixels import ImageFormat
from planefold.importers.recording.pooling import seems_channels_first
from planefold.network import Label

T = TypeVar("T")
# Takes a block and its tensor, rows first, at once: the model may then change it in place.
Keep = Callable[[Block, Any], None]


class Plan(NamedTuple):
    """`blocks` are to be kept. `last` is the block that gives the outputs, kept or not."""

    blocks: Sequence[Block]
    last: Block


class Runner(ABC):
    """A batch is an array with the rows first, or a tuple or dictionary of them."""

    source: str  # As in "PyTorch module".
    classes: tuple[Label, ...] | None = None  # What the model calls its outputs, if it does.
    has_answers = True  # False where the outputs are known to be an embedding.
    reads_text = False
    most_rows: int | None = None  # In one batch.
    _format: ImageFormat | None = None
    _resized = False

    @abstractmethod
    def plan(self, batch: Any, layers: Sequence[str], classes: int | None) -> Plan:
        """Choose the blocks by trying a batch. `classes`, a count, helps to choose an output."""

    @abstractmethod
    def forward(self, batch: Any, keep: Keep | None) -> Any:
        """The outputs for a batch, after passing each planned block to `keep`."""

    def channels_first(self, block: Block, shape: Sequence[int]) -> bool:
        """Whether a block's tensor has its channels right after its rows, and not last."""
        if len(shape) > 2 and (shape[1] in block.channels) != (shape[-1] in block.channels):
            return shape[1] in block.channels
        return seems_channels_first(shape) or (len(shape) == 3 and shape[1] in block.channels)

    def image_format(self) -> ImageFormat:
        return ImageFormat()

    def encode_images(self, images: Sequence[Any], means: Array, scales: Array) -> Any:
        """A batch, from PIL images."""
        # The first image settles the size, where the model does not.
        self._format = self._format or self.image_format().sized_for(images[0].size)
        self._resized = self._resized or any(image.size != self._format.size for image in images)
        return self._format.encode(images, means, scales)

    def encode_text(self, texts: Sequence[str]) -> Any:
        raise PlanefoldError(
            f"The {self.source} has no tokenizer, so it cannot read text. Give it the token "
            "numbers as inputs, and the sentences as examples=."
        )

    def mask(self, batch: Any) -> Array | None:
        """Mark the tokens, (rows, tokens), that are not padding."""
        return token_mask(batch) if isinstance(batch, Mapping) else None

    def notes(self) -> list[str]:
        """What the reader should know of how the rows so far were run."""
        if not self._resized or not self._format or not self._format.size:
            return []
        width, height = self._format.size
        return [f"Images were scaled, and cropped about their centres, to {width} × {height}."]

    @contextmanager
    def at_rest(self) -> Iterator[None]:
        """Put the model in the state for running, and afterwards leave it as it was found."""
        yield

    @contextmanager
    def running(self, batch: Any) -> Iterator[None]:
        """Put whatever the model raises in plain words."""
        try:
            yield
        except PlanefoldError:
            raise
        except Exception as error:  # The user's code may raise anything.
            cause = one_line(error)
            raise PlanefoldError(
                f"The {self.source} raised {type(error).__name__} on a batch of {describe(batch)}: "
                f"{cause}. Check that the inputs have the shape and type that it takes, rows first."
            ) from error


def main_output(outputs: Sequence[tuple[str, Sequence[Any], T]], classes: int | None) -> T:
    """Of several (name, shape, output), the one that is likeliest to hold the answers."""

    def rank(entry: tuple[str, Sequence[Any], T]) -> tuple[Any, ...]:
        name, shape, _ = entry
        width = shape[-1] if len(shape) == 2 and isinstance(shape[-1], int) else 0
        named = name in ("logits", "last_hidden_state")
        return not named, width != classes, width < 2, width

    if not outputs:
        raise PlanefoldError("The model returns no tensor of real numbers, so it cannot be shown.")
    return min(outputs, key=rank)[2]


def matching(layers: Sequence[str], names: Sequence[str]) -> list[str]:
    """The names, in their order, that `layers` asks for. A * stands for part of one level."""

    def matches(name: str, pattern: str) -> bool:
        level = name.count(".") == pattern.count(".")
        return name == pattern or (level and fnmatchcase(name, pattern))

    for pattern in layers:
        if not any(matches(name, pattern) for name in names):
            coarse = sorted(dict.fromkeys(names), key=lambda name: name.count("."))
            raise PlanefoldError(
                f"The model has no layer called {pattern!r}. In layers= (--layers), choose from: "
                f"{listed(coarse, 40)}."
            )
    return [name for name in names if any(matches(name, pattern) for pattern in layers)]
