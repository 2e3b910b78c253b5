"""A model from elsewhere, as a Run."""

from typing import TYPE_CHECKING, Any

from planefold.importers.formats import FORMATS, PICKLE_SUFFIXES

if TYPE_CHECKING:
    from planefold.run.run import Run

# Pickles are among them so that they are refused for the right reason.
MODEL_SUFFIXES = (*FORMATS, *PICKLE_SUFFIXES)


def from_model(
    model: Any,
    data: Any = None,
    *,
    activation: Any = None,
    preprocess: Any = None,
    classes: Any = None,
    bounds: Any = None,
    task: str | None = None,
    label: Any = None,
    features: Any = None,
    drop: Any = None,
    sheet: str | int | None = None,
) -> "Run":
    """Read a fitted model, a state dict, a model file or a Network, and join it to data.

    `data` is anything that `dataset` takes, with the options from `task` on, or unlabelled rows.
    `activation` names the activations of a state dict. `preprocess` is the scaler, or the (means,
    scales), that the model's inputs went through. `classes` names the outputs in order. Without
    data, `bounds` is the (low, high) to draw: one for all features, or one for each.
    """
    from planefold.importers.dense.joining import join
    from planefold.importers.dense.read import read_model

    options = {"task": task, "label": label, "features": features, "drop": drop, "sheet": sheet}
    bare = read_model(model, activation)
    return join(bare, data, preprocess=preprocess, classes=classes, bounds=bounds, **options)
