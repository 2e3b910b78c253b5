"""What recording needs of a model, whichever library it belongs to."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Sequence
from contextlib import AbstractContextManager, nullcontext
from math import inf
from typing import NamedTuple

from planefold.errors import PlanefoldError
from planefold.importers.errors import in_words, one_line
from planefold.importers.outputs import Task
from planefold.importers.recording.batches import Inputs, Tensor, describe, is_real, named_arrays
from planefold.importers.recording.blocks import ModelBlock, distinct_names
from planefold.importers.recording.pixels import ImageFormat
from planefold.importers.recording.tokenizer import Tokenizer
from planefold.network import Label

# How far two runs of one row may differ by rounding alone, as a share of the values' size: in
# single precision, on a GPU that multiplies with ten bits, and in half precision.
SINGLE_ROUNDING, GPU_ROUNDING, HALF_ROUNDING = 3e-5, 5e-3, 5e-2

Key = ModelBlock | str  # A block, or an output's name.
# Takes a tensor as the model holds it, at once: the model may then change it in place.
Keep = Callable[[Key, Tensor], None]


class MixesRows(PlanefoldError):
    """A row's results are not its own alone. `share` is how far they move, for their size."""

    def __init__(self, message: str, share: float = inf) -> None:
        super().__init__(message)
        self.share = share


class Plan(NamedTuple):
    """`blocks` are to be kept, out of `path`: the finest that lead to the output called `output`.

    `peek` gives any of the path's tensors, by their keys, for the batch that was tried.
    """

    blocks: Sequence[ModelBlock]
    path: Sequence[ModelBlock]
    output: str
    peek: Callable[[Sequence[Hashable]], list[Tensor]]


class Runner(ABC):
    """A model of one library. It takes a batch as it is given, and returns tensors as they are."""

    source: str  # As in "PyTorch module".
    classes: tuple[Label, ...] | None = None  # What the model calls its outputs, if it does.
    task: Task | None = None  # What the model says that its outputs are, if it does.
    output: str | None = None  # The output to record. Without one, the logits or else the first.
    tokenizer: Tokenizer | None = None
    processor: Callable[..., Inputs] | None = None  # From PIL images to a batch, if it has one.
    tags_tokens = False  # Whether it says that it answers at each token.
    rounding = SINGLE_ROUNDING

    @abstractmethod
    def plan(self, batch: Inputs, rows: int, layers: Sequence[str]) -> Plan:
        """Choose the blocks, or find those that `layers` names, by trying a batch of `rows`."""

    @abstractmethod
    def forward(self, batch: Inputs, blocks: Sequence[ModelBlock], keep: Keep) -> None:
        """Run a batch, and pass on these blocks of the latest plan and then every real output."""

    def stated_rows(self, batch: Inputs, axes: Sequence[int]) -> int | None:
        """The batch size that the model states, if it takes each input's rows on these axes.

        The batch has its rows first. It is refused if their shape is not the stated one.
        """
        return None

    def encode_text(self, texts: Sequence[str]) -> Inputs:
        """Sentences as a batch, for a model that takes them as they are and has no tokenizer."""
        raise PlanefoldError(
            f"The {self.source} has no tokenizer, so it cannot read text. Give it the token "
            "numbers as inputs, and the sentences as examples=."
        )

    def image_format(self) -> ImageFormat:
        """What the model states of the images that it takes."""
        return ImageFormat()

    def at_rest(self) -> AbstractContextManager[None]:
        """Put the model in the state for running, and afterwards leave it as it was found."""
        return nullcontext()

    def running(self, batch: Inputs) -> AbstractContextManager[None]:
        """Put whatever the model raises in plain words."""
        return in_words(
            lambda error: (
                f"The {self.source} raised {type(error).__name__} on a batch of {describe(batch)}: "
                f"{one_line(error)}. Check that the inputs have the shape and type that it takes, "
                "rows first."
            )
        )

    def chosen(self, outputs: Collection[str]) -> str:
        """The name of the output to record, out of those that may hold the rows."""
        if not outputs:
            raise MixesRows(
                f"The {self.source} returns no tensor of real numbers with one result for each "
                "row. Check that the inputs have the shape that it takes, rows first."
            )
        return next(name for name in (self.output, *outputs) if name and name in outputs)


def real_outputs(results: object) -> dict[str, Tensor]:
    """A model's tensors of real numbers, by their keys or fields, or else by position from 1."""
    found = named_arrays(results)
    names = distinct_names([name or str(place) for place, (name, _) in enumerate(found, 1)])
    return {name: x for name, (_, x) in zip(names, found, strict=True) if is_real(x)}
