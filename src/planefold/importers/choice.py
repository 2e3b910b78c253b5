"""Whether a model is read as a chain of dense layers, or run and recorded."""

from dataclasses import replace

import numpy as np

from planefold.data.sources import is_table
from planefold.errors import PlanefoldError
from planefold.importers.dense.load import from_dense
from planefold.importers.dense.read import read_model
from planefold.importers.dense.sklearn_steps import steps_of
from planefold.importers.errors import NotDense
from planefold.importers.estimators import from_estimator
from planefold.importers.frameworks import is_estimator, to_numpy
from planefold.importers.options import RECORDING_OPTIONS, ModelOptions
from planefold.importers.recording.batches import arrays
from planefold.importers.recording.loaders import check_order, in_memory, unshuffled
from planefold.importers.recording.record import is_hugging_face, open_runner
from planefold.importers.recording.session import RecordingSession
from planefold.importers.recording.sources import has_images, is_loader
from planefold.importers.recording.tables import image_column
from planefold.importers.source import Source
from planefold.run.run import Run


def dense_or_session(
    model: object, source: Source, options: ModelOptions
) -> Run | RecordingSession:
    """The run of a dense network or of an estimator, or else a session that is ready to record."""
    given = options.given() | source.columns.given()
    asked = [f"{name}=" for name in RECORDING_OPTIONS if name in given]
    asked += ["A folder or a list of images"] if has_images(source.given) else []
    source = gathered(model, source, options)
    why = f"{asked[0]} was given" if asked else "This is a Hugging Face model"
    refusal = PlanefoldError(
        f"{asked[0] if asked else 'This data'} needs a model that can be run: a PyTorch or Keras "
        "model, an ONNX file, or a Hugging Face model."
    )
    if not asked and not is_hugging_face(model):
        try:
            return from_dense(model, source, options)
        except NotDense as error:
            refusal, why = error, f"The model uses {error.what}"
        except PlanefoldError:
            # Its inputs may be the pixels of the images that a table lists.
            if not (is_table(source.given) and image_column(source := source.parsed())):
                raise
    runner = None if source.given is None and is_hugging_face(model) else open_runner(model)
    can_run = runner or is_hugging_face(model) or is_estimator(model)
    if not can_run or (not runner and has_images(source.given)):
        raise refusal
    if source.given is None:
        raise PlanefoldError(
            f"{why}, so it has to be run and recorded, which needs data. Give a table, a folder of "
            "images, or (inputs, y)."
        )
    if runner:
        return RecordingSession(runner, source, options)
    run, last = from_estimator(model, source, options), steps_of(model)[-1]
    if asked or not (hasattr(last, "coefs_") or hasattr(last, "coef_")):
        return run
    return replace(run, notes=(*run.notes, f"{why}, so its weights are not drawn."))


def gathered(model: object, source: Source, options: ModelOptions) -> Source:
    """With a loader's rows in a known order, and as one (X, y) if the model is dense."""
    if not is_loader(source.given):
        return source
    source = replace(source, given=unshuffled(source.given))
    given = options.given() | source.columns.given()
    if by_row := [name for name in ("held_out", "name", "examples") if name in given]:
        check_order(source.given, by_row[0])
    if is_hugging_face(model) or not given.keys().isdisjoint(RECORDING_OPTIONS):
        return source
    try:
        read_model(model, options, verify=False)
    except NotDense:
        return source
    batches, labels = in_memory(source.given, source.columns.label)
    X = np.concatenate([to_numpy(arrays(inputs)[0]) for inputs in batches])
    return replace(source, given=(X, np.concatenate(labels)) if labels else X)
