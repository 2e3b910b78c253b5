"""scikit-learn's networks and linear models, alone or at the end of a pipeline."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy import sparse, special

from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.importers.answers import lead_at
from planefold.importers.dense.chain import Chain
from planefold.importers.dense.imported import Imported, margin_targets
from planefold.importers.dense.sklearn_columns import UNSEEN_TEXT
from planefold.importers.dense.sklearn_steps import (
    after_steps,
    check_fitted,
    input_names,
    kind_of,
    numbered_names,
    read_steps,
    steps_of,
)
from planefold.importers.errors import NotDense
from planefold.network import UNSEEN, Feature

ACTIVATION_NAMES = {"logistic": "sigmoid"} | {n: n for n in ("identity", "tanh", "relu", "softmax")}
LOGISTIC = ("LogisticRegression", "LogisticRegressionCV")
OTHER_LINEAR = ("LinearSVC", "LinearSVR", "LinearDiscriminantAnalysis")
LOG_LINEAR = ("PoissonRegressor", "GammaRegressor", "TweedieRegressor")
THRESHOLDED = ("FixedThresholdClassifier", "TunedThresholdClassifierCV")

ONE_VS_REST_NOTE = (
    "The model scores each class against the rest, and scales those probabilities to add up to 1. "
    "Its first layer holds the scores, and its last does the scaling."
)


def read_estimator(model: Any) -> Imported:
    *steps, last = steps_of(model)
    wrapper = last if kind_of(last) in THRESHOLDED else None
    if wrapper:
        *inner, last = steps_of(getattr(wrapper, "estimator_", wrapper.estimator))
        steps += inner
    check_fitted(last)
    bare, method = _read_last(last)
    if wrapper:
        threshold = _threshold(wrapper, last, bare)
        bare = replace(bare, cut=lead_at(threshold, bare.classes or (), bare.targets))
    first = (*steps, last)[0]
    imported, names, nones = replace(bare, features=input_names(last)), input_names(first), set()
    if steps:
        prepared, every = read_steps(steps), names or numbered_names(first)
        imported = after_steps(bare, prepared, first)
        nones = {every[column.feature] for column in prepared.columns if column.gaps_are_none}

    def original(x: Array) -> Array:
        columns = {
            feature.name: cells_of(feature, values, None if feature.name in nones else np.nan)
            for feature, values in zip(imported.network().schema, x.T, strict=True)
        }
        dropped = np.zeros(len(x))  # A named column that no step reads is no feature.
        rows = as_table([columns.get(name, dropped) for name in names or columns], names)
        with warnings.catch_warnings(action="ignore"):  # Unnamed columns, and unseen categories.
            for step in steps:
                rows = step.transform(rows)
            return getattr(last, method)(rows)

    return replace(imported, original=original)


def _read_last(model: Any) -> tuple[Imported, str]:
    """The estimator that ends a pipeline, and its method that gives the same outputs."""
    kind, classes = kind_of(model), tuple(np.asarray(getattr(model, "classes_", ())).tolist())
    source, chain = f"scikit-learn {kind}", Chain.start(model.n_features_in_)
    if len(classes) == 1:
        raise PlanefoldError(f"The {kind} was fitted to one class, {classes[0]}. It needs two.")
    if kind in ("MLPClassifier", "MLPRegressor"):
        names = [model.activation] * (len(model.coefs_) - 1) + [model.out_activation_]
        for weights, bias, name in zip(model.coefs_, model.intercepts_, names, strict=True):
            if name not in ACTIVATION_NAMES:
                raise NotDense(f"the activation {name}")
            chain = chain.dense(weights, bias).activate(ACTIVATION_NAMES[name])
        is_multilabel = names[-1] == "logistic" and chain.width > 1
        imported = Imported.of(source, chain, classes=classes)
        method = "predict_proba" if classes else "predict"
        return _multilabel(imported) if is_multilabel else imported, method
    members = model.estimators_ if kind == "OneVsRestClassifier" else [model]
    weights, bias = (np.hstack(part) for part in zip(*map(_coefficients, members), strict=True))
    chain = chain.dense(weights, bias)
    if not classes:
        return Imported.of(source, chain, classes=()), "predict"
    link = _link(members[0])
    if getattr(model, "multilabel_", False):
        if not link:
            raise NotDense(f"a multilabel {kind} that gives no probabilities")
        return _multilabel(Imported.of(source, chain.activate("sigmoid"))), "predict_proba"
    if not link:
        margins = Imported.of(source, chain, classes=classes)
        return replace(margins, targets=margin_targets(chain.width)), "decision_function"
    if chain.width == 1:  # A softmax of (-z, z) is the sigmoid of 2z.
        chain = chain.scale(2 if link == "softmax" else 1).activate("sigmoid")
    elif link == "softmax":
        chain = chain.activate("softmax")
    else:
        imported = Imported.of(source, _one_vs_rest(weights, bias), classes=classes)
        return imported.noting(ONE_VS_REST_NOTE), "predict_proba"
    return Imported.of(source, chain, classes=classes), "predict_proba"


def _multilabel(model: Imported) -> Imported:
    return replace(model, classes=(), task="multilabel")


def _coefficients(model: Any) -> tuple[Array, Array]:
    """A linear model's weights, (inputs, outputs), and biases."""
    kind = kind_of(model)
    is_linear = type(model).__module__.startswith("sklearn.linear_model") or kind in OTHER_LINEAR
    if not is_linear or kind in LOG_LINEAR or not hasattr(model, "coef_"):
        raise NotDense(kind)
    weights = np.atleast_2d(model.coef_.toarray() if sparse.issparse(model.coef_) else model.coef_)
    return weights.T, np.broadcast_to(model.intercept_, len(weights))


def _link(model: Any) -> str:
    """What makes a linear classifier's scores probabilities: "sigmoid", "softmax" or nothing."""
    kind, is_binary = kind_of(model), len(model.classes_) == 2
    if kind == "SGDClassifier":
        return "sigmoid" if model.loss == "log_loss" else ""
    if kind not in (*LOGISTIC, "LinearDiscriminantAnalysis"):
        return ""
    chosen = getattr(model, "multi_class", None)  # Before scikit-learn 1.8.
    if chosen in ("ovr", "multinomial"):
        return "sigmoid" if chosen == "ovr" else "softmax"
    return "sigmoid" if is_binary or model.solver == "liblinear" else "softmax"


def _one_vs_rest(weights: Array, bias: Array) -> Chain:
    """Sigmoids scaled to add up to 1 are a softmax of their logarithms, `-softplus(-z)`.

    A trace of `softplus(z)` lets the larger score win where two sigmoids have both reached 1.
    """
    chain = Chain(len(weights)).dense(np.hstack([-weights, weights]), np.append(-bias, bias))
    each = np.eye(len(bias))
    return chain.activate("softplus").dense(np.vstack([-each, 1e-18 * each])).activate("softmax")


def _threshold(wrapper: Any, model: Any, imported: Imported) -> float:
    """Where a wrapper cuts between two classes, in the imported network's output."""
    is_tuned = kind_of(wrapper) == "TunedThresholdClassifierCV"
    by_chance = wrapper.response_method != "decision_function" and hasattr(model, "predict_proba")
    value = wrapper.best_threshold_ if is_tuned else wrapper.threshold
    if isinstance(value, str):
        value = 0.5 if by_chance else 0
    # A tuned threshold is for the positive label of its scorer.
    first = wrapper._curve_scorer._get_pos_label() if is_tuned else wrapper.pos_label
    if first is not None and first == model.classes_[0]:
        value = 1 - value if by_chance else -value
    if imported.targets is not None:  # Only modified Huber loss has margins and probabilities.
        return 2 * value - 1 if by_chance else value
    return value if by_chance else special.expit(value * (2 if _link(model) == "softmax" else 1))


def as_table(columns: Sequence[Array], names: Sequence[str]) -> Any:
    """An array or, for a model that was fitted to columns with these `names`, a data frame."""
    named = dict(zip(names, columns, strict=bool(names)))
    if names and find_spec("pandas"):
        import pandas

        return pandas.DataFrame(
            {name: pandas.Series(v, dtype=v.dtype) for name, v in named.items()}
        )
    if names:
        import polars

        return polars.DataFrame({name: polars.Series(values=v) for name, v in named.items()})
    return np.stack(columns, axis=1)


def cells_of(feature: Feature, values: Array, gap: float | None = np.nan) -> Array:
    """A feature's numbers or codes as the cells that they stand for."""
    if not feature.categories:
        return values
    numbers = [cell for cell in feature.categories if not isinstance(cell, str)]
    is_text = len(numbers) < len(feature.categories)
    cells = [*feature.categories, gap, UNSEEN_TEXT if is_text else max(numbers) + 1]
    codes = np.nan_to_num(values, nan=UNSEEN - 1).astype(int)
    return np.array(cells, object if is_text or gap is None else float)[codes]
