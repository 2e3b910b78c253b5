"""A model from elsewhere, as a Run."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

from planefold.data.options import Columns, Reading
from planefold.errors import PlanefoldError, listed
from planefold.importers.formats import FORMATS, PICKLE_SUFFIXES
from planefold.importers.options import ModelOptions
from planefold.options import Help, Reader, items, parsed

if TYPE_CHECKING:
    from planefold.run.run import Run

# Pickles are among them so that they are refused for the right reason.
MODEL_SUFFIXES = (*FORMATS, *PICKLE_SUFFIXES)


def _prompts(name: str, value: object) -> tuple[str, ...]:
    prompts = (value,) if isinstance(value, str) else tuple(items(value))
    if not prompts or not all(isinstance(each, str) and each for each in prompts):
        raise PlanefoldError(f"A {name} is empty, or is not text. Give the start of a sentence.")
    return prompts


@parsed
def from_model(
    model: object,
    data: object = None,
    *,
    prompt: Annotated[
        Iterable[str],
        Reader(_prompts),
        Help("Text for a language model. Repeat it for more.", "TEXT"),
    ] = (),
    options: ModelOptions,
    columns: Columns,
    reading: Reading,
) -> "Run":
    """Read a chain of dense layers, or run and record any other model, and join it to data.

    `model` is a fitted model, a state dict, a model file, a Network, or a Hugging Face model:
    `hf:NAME`, a folder or a pipeline. `data` is anything that `dataset` takes, with its options
    such as `label`, or unlabelled rows; or (inputs, y) of any shape, sentences or images, a
    DataLoader, or a folder of images. `activation` names the activations of a state dict, and
    `network` one of several in a file. `layers` names the parts to record. `preprocess` is the
    scaler, or the (means, scales), that the model's inputs went through. `classes` names the
    outputs in order, and `threshold` is the probability above which the second of two wins.
    Without data, `bounds` is the (low, high) to draw: one for all features, or one for each.
    `examples` are the sentences or images that a recorded model's inputs were made from.
    `output` chooses among several, and `image_size`, `fit`, `pixels` and `channels` say how images
    become inputs. Anything else with `predict_proba` or `predict` is a model with no layers.

    With `prompt`, one text or a list, a language model is read through its lens, with no data.
    """
    if prompt:
        from planefold.importers.language.prompts import from_prompts

        if data is not None:
            raise PlanefoldError("Give a prompt or data, not both.")
        if unused := options.given() | columns.given() | reading.given():
            raise PlanefoldError(f"{listed(unused)} cannot be used with a prompt.")
        return from_prompts(model, tuple(prompt))
    from planefold.importers.choice import dense_or_session
    from planefold.importers.source import Source
    from planefold.run.run import Run

    found = dense_or_session(model, Source(data, columns, reading), options)
    return found if isinstance(found, Run) else found.run(found.capture())
