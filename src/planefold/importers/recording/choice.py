"""Whether a model is read as a chain of dense layers, or run and recorded."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from planefold import limits
from planefold.errors import PlanefoldError
from planefold.importers.dense.load import from_dense
from planefold.importers.dense.read import read_model
from planefold.importers.errors import NotDense
from planefold.importers.frameworks import to_numpy
from planefold.importers.recording.batches import arrays
from planefold.importers.recording.feeds import loaded
from planefold.importers.recording.record import Session, is_hugging_face, open_runner
from planefold.importers.recording.sources import has_images, is_loader
from planefold.options import without_none
from planefold.run.run import Run

RECORDING_OPTIONS = ("layers", "examples", "text")


def dense_or_session(model: Any, data: Any, **options: Any) -> Run | Session:
    """The run of a dense network, or else a session that is ready to record."""
    options = without_none(options)
    asked = [f"{name}=" for name in RECORDING_OPTIONS if name in options]
    asked += ["A folder or a list of images"] if has_images(data) else []
    cause = PlanefoldError(
        f"{asked[0] if asked else 'This data'} needs a model that can be run: a PyTorch or Keras "
        "model, an ONNX file, or a Hugging Face model."
    )
    if not asked and not is_hugging_face(model):
        try:
            return from_dense(model, gathered(model, data, options), **options)
        except NotDense as error:
            cause = error
    if data is None and is_hugging_face(model):
        raise PlanefoldError("A Hugging Face model is run and recorded, so it needs data.")
    runner = open_runner(model)
    if runner is None:
        raise cause
    if data is None:
        why = (
            f"The model uses {cause.what}"
            if isinstance(cause, NotDense)
            else f"{asked[0]} was given"
        )
        raise PlanefoldError(
            f"{why}, so it has to be run and recorded, which needs data. Give a table, a folder of "
            "images, or (inputs, y)."
        )
    return Session(runner, data, **options)


def gathered(model: Any, data: Any, options: Mapping[str, Any]) -> Any:
    """A loader's batches as one (X, y), if the model is dense. Other data stays as it is."""
    if not is_loader(data) or is_hugging_face(model):
        return data
    try:
        read_model(model, options.get("activation"), verify=False)
    except NotDense:
        return data
    inputs, labels, cells = [], [], 0
    for x, y in loaded(data, options.get("label")):
        inputs.append(np.array(to_numpy(arrays(x)[0])))
        labels += [] if y is None else [y]
        cells += inputs[-1].size
        limits.check(cells, limits.CELLS, "values in the loader")
    if not inputs:
        raise PlanefoldError("The data has no rows.")
    X = np.concatenate(inputs)
    return (X, np.concatenate(labels)) if labels else X.reshape(len(X), -1)
