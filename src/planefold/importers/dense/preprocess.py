"""Folding the scaling that a model was trained with into its first layer."""

from dataclasses import replace
from typing import Any

import numpy as np

from planefold.errors import PlanefoldError
from planefold.importers.dense.chain import Chain
from planefold.importers.dense.from_sklearn import input_names, read_transformer
from planefold.importers.dense.imported import Imported
from planefold.network.layer import frozen_numbers
from planefold.options import items


def with_preprocess(model: Imported, preprocess: Any) -> Imported:
    """The model as a function of unscaled features."""
    if preprocess is None:
        return model
    if model.input_map:
        raise PlanefoldError(
            "A network with derived features scales them itself. "
            "Drop preprocess= (--means, --scales)."
        )
    if hasattr(preprocess, "transform"):
        chain, features = read_transformer(preprocess), input_names(preprocess)
        if chain.width != model.inputs:
            raise PlanefoldError(
                f"preprocess= gives {chain.width} values a row, but the model takes {model.inputs}."
            )
    else:
        chain, features = _standardiser(preprocess, model.inputs), ()
    first, *rest = model.layers
    (folded,) = chain.dense(first.weights, first.bias).layers()
    layers = [replace(first, weights=folded.weights, bias=folded.bias), *rest]
    features = features or (model.features if folded.inputs == first.inputs else ())
    return replace(model, layers=layers, features=features, original=None)


def _standardiser(preprocess: Any, inputs: int) -> Chain:
    if not isinstance(preprocess, tuple | list | np.ndarray) or len(preprocess) != 2:
        raise PlanefoldError(
            f"preprocess must be a fitted scaler or (means, scales), not {preprocess!r:.60}."
        )
    means, scales = (
        frozen_numbers(items(part), what).ravel()
        for part, what in zip(preprocess, ("Means", "Scales"), strict=True)
    )
    if not {len(means), len(scales)} <= {1, inputs} or not scales.all():
        raise PlanefoldError(
            f"The model takes {inputs} inputs, so give that many means and scales, with no scale "
            f"of 0. Got {len(means)} means and {len(scales)} scales."
        )
    return Chain.start(inputs).standardise(means, scales)
