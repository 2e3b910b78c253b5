"""Whether a model is read as a chain of dense layers, or run and recorded."""

from dataclasses import replace

import numpy as np

from planefold import limits
from planefold.errors import PlanefoldError
from planefold.importers.dense.load import from_dense
from planefold.importers.dense.read import read_model
from planefold.importers.errors import NotDense
from planefold.importers.frameworks import to_numpy
from planefold.importers.options import RECORDING_OPTIONS, ModelOptions
from planefold.importers.recording.batches import arrays
from planefold.importers.recording.feeds import loaded
from planefold.importers.recording.record import is_hugging_face, open_runner
from planefold.importers.recording.session import Session
from planefold.importers.recording.sources import has_images, is_loader
from planefold.importers.source import Source
from planefold.run.run import Run


def dense_or_session(model: object, source: Source, options: ModelOptions) -> Run | Session:
    """The run of a dense network, or else a session that is ready to record."""
    given = options.given() | source.columns.given()
    asked = [f"{name}=" for name in RECORDING_OPTIONS if name in given]
    asked += ["A folder or a list of images"] if has_images(source.given) else []
    cause = PlanefoldError(
        f"{asked[0] if asked else 'This data'} needs a model that can be run: a PyTorch or Keras "
        "model, an ONNX file, or a Hugging Face model."
    )
    if not asked and not is_hugging_face(model):
        try:
            return from_dense(model, gathered(model, source, options), options)
        except NotDense as error:
            cause = error
    if source.given is None and is_hugging_face(model):
        raise PlanefoldError("A Hugging Face model is run and recorded, so it needs data.")
    runner = open_runner(model)
    if runner is None:
        raise cause
    if source.given is None:
        why = (
            f"The model uses {cause.what}"
            if isinstance(cause, NotDense)
            else f"{asked[0]} was given"
        )
        raise PlanefoldError(
            f"{why}, so it has to be run and recorded, which needs data. Give a table, a folder of "
            "images, or (inputs, y)."
        )
    return Session(runner, source, options)


def gathered(model: object, source: Source, options: ModelOptions) -> Source:
    """With a loader's batches as one (X, y), if the model is dense. Other data stays as it is."""
    if not is_loader(source.given) or is_hugging_face(model):
        return source
    try:
        read_model(model, options, verify=False)
    except NotDense:
        return source
    inputs, labels, cells = [], [], 0
    for x, y in loaded(source.given, source.columns.label):
        inputs.append(np.array(to_numpy(arrays(x)[0])))
        labels += [] if y is None else [y]
        cells += inputs[-1].size
        limits.check(cells, limits.CELLS, "values in the loader")
    if not inputs:
        raise PlanefoldError("The data has no rows.")
    X = np.concatenate(inputs)
    return replace(source, given=(X, np.concatenate(labels)) if labels else X)
