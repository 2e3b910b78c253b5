"""Folding what a model's inputs went through in training into its first layer."""

from dataclasses import replace
from typing import Any

import numpy as np

from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.importers.dense.chain import Chain
from planefold.importers.dense.imported import Imported
from planefold.importers.dense.sklearn_steps import after_steps, read_steps, steps_of
from planefold.importers.scaling import means_and_scales
from planefold.network import Layer


def with_preprocess(model: Imported, preprocess: Any) -> Imported:
    """The model as a function of unscaled features."""
    if preprocess is None:
        return model
    if model.input_map:
        raise PlanefoldError(
            "The model encodes and scales its features itself. "
            "Drop preprocess= (--means, --scales)."
        )

    def folded(model: Imported) -> Imported:
        if hasattr(preprocess, "transform"):
            steps = steps_of(preprocess)
            return after_steps(model, read_steps(steps), steps[0])
        return model.after(_standardiser(preprocess, model.inputs))

    def prepare(X: Array) -> Array:
        copy = Layer(np.eye(model.inputs), np.zeros(model.inputs))
        return folded(Imported(model.source, [copy])).network()(X)

    result = folded(replace(model, fill=None, schema=(), refuses_gaps=()))
    features = result.features or (model.features if result.inputs == model.inputs else ())
    return replace(result, features=features, prepare=prepare)


def _standardiser(preprocess: Any, inputs: int) -> Chain:
    means, scales = means_and_scales(preprocess, allowed="a fitted scaler or (means, scales)")
    if not {len(means), len(scales)} <= {1, inputs}:
        raise PlanefoldError(
            f"The model takes {inputs} inputs, so give that many means and scales. "
            f"Got {len(means)} means and {len(scales)} scales."
        )
    return Chain.start(inputs).standardise(means, scales)
