"""scikit-learn's networks, linear models, and the linear steps of its pipelines."""

import warnings
from typing import Any

import numpy as np

from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.importers.dense.chain import Chain
from planefold.importers.dense.imported import Imported
from planefold.importers.errors import NotDense

ACTIVATIONS = {"logistic": "sigmoid"} | {n: n for n in ("identity", "tanh", "relu", "softmax")}
LOGISTIC = ("LogisticRegression", "LogisticRegressionCV")
LINEAR_CLASSIFIERS = ("LinearSVC", "Perceptron", "SGDClassifier", "RidgeClassifier")
LINEAR_REGRESSORS = ("LinearRegression", "Ridge", "Lasso", "ElasticNet", "SGDRegressor")


def read_estimator(model: Any) -> Imported:
    model = getattr(model, "best_estimator_", model)  # A finished search stands for its winner.
    *steps, last = _steps(model)
    _check_fitted(last)
    features = input_names(model)
    chain = Chain.start(next(step for step in (*steps, last)).n_features_in_)
    for step in steps:
        chain = _transform(chain, step)
    kind, classes = _kind(last), tuple(np.asarray(getattr(last, "classes_", ())).tolist())
    method = "predict_proba" if classes else "predict"
    if kind in ("MLPClassifier", "MLPRegressor"):
        names = [last.activation] * (len(last.coefs_) - 1) + [last.out_activation_]
        for weights, bias, name in zip(last.coefs_, last.intercepts_, names, strict=True):
            if name not in ACTIVATIONS:
                raise NotDense(f"the activation {name}")
            chain = chain.dense(weights, bias).activate(ACTIVATIONS[name])
    elif kind in (*LOGISTIC, *LINEAR_CLASSIFIERS, *LINEAR_REGRESSORS):
        weights = last.coef_.toarray() if hasattr(last.coef_, "toarray") else last.coef_
        chain = chain.dense(np.atleast_2d(weights).T, last.intercept_)
        if kind in LOGISTIC:
            chain = chain.activate("sigmoid" if chain.width == 1 else "softmax")
        elif classes:
            method = "decision_function"
    else:
        raise NotDense(kind)
    if len(classes) == 1:
        raise PlanefoldError(f"The {kind} was fitted to one class, {classes[0]}. It needs two.")

    def original(x: Array) -> Array | None:
        rows: Any = x
        if features and any(_kind(step) == "ColumnTransformer" for step in steps):
            import pandas  # It picks columns by name, so it was fitted to a data frame.

            rows = pandas.DataFrame(x, columns=list(features))
        with warnings.catch_warnings(action="ignore"):  # The rows have no column names.
            return getattr(model, method)(rows)

    return Imported(f"scikit-learn {kind}", chain.layers(), features, classes, original=original)


def read_transformer(transformer: Any) -> Chain:
    """A fitted scaler, or a pipeline of linear steps."""
    steps = _steps(transformer)
    _check_fitted(steps[0])
    return _transform(Chain.start(steps[0].n_features_in_), transformer)


def input_names(model: Any) -> tuple[str, ...]:
    return tuple(map(str, getattr(_steps(model)[0], "feature_names_in_", ())))


def _kind(step: Any) -> str:
    """The name of a scikit-learn class. A subclass may compute anything, so it is told apart."""
    name = type(step).__name__
    return name if type(step).__module__.startswith("sklearn.") else f"the custom class {name}"


def _steps(model: Any) -> list[Any]:
    if not hasattr(model, "steps"):
        return [model]
    steps = [step for _, step in model.steps if step not in (None, "passthrough")]
    return [inner for step in steps for inner in _steps(step)]


def _check_fitted(step: Any) -> None:
    if not hasattr(step, "n_features_in_"):
        raise PlanefoldError(f"The {type(step).__name__} is not fitted. Call its fit method first.")


def _transform(chain: Chain, transformer: Any) -> Chain:
    for step in _steps(transformer):
        _check_fitted(step)
        chain = _linear_step(chain, step)
    return chain


def _linear_step(chain: Chain, step: Any) -> Chain:
    kind = _kind(step)
    if getattr(step, "clip", False):
        raise NotDense(f"{kind} with clip=True, which is not linear")
    match kind:
        case "StandardScaler":
            mean, spread = step.mean_ if step.with_mean else 0, step.scale_ if step.with_std else 1
            return chain.standardise(mean, spread)
        case "RobustScaler":
            centre = step.center_ if step.with_centering else 0
            return chain.standardise(centre, step.scale_ if step.with_scaling else 1)
        case "MaxAbsScaler":
            return chain.standardise(0, step.scale_)
        case "MinMaxScaler":
            return chain.scale(step.scale_, step.min_)
        case "PCA" | "IncrementalPCA":
            chain = chain.standardise(step.mean_, 1).project(step.components_.T)
            spread = np.maximum(np.sqrt(step.explained_variance_), np.finfo(float).eps)
            return chain.standardise(0, spread) if step.whiten else chain
        case "TruncatedSVD":
            return chain.project(step.components_.T)
        case "SimpleImputer" if np.isnan(step.missing_values) and not step.add_indicator:
            return chain  # Rows with a missing value are left out, so it has nothing to fill.
        case "FunctionTransformer" if step.func is None:
            return chain
        case "ColumnTransformer":
            return _by_column(chain, step)
    if hasattr(step, "get_support"):
        return chain.take(step.get_support(indices=True))
    raise NotDense(f"{kind}, which is not a linear step")


def _by_column(chain: Chain, step: Any) -> Chain:
    parts = []
    for name, transformer, _ in step.transformers_:
        # The public list holds whatever picked the columns: names, masks, slices or a function.
        columns = step._transformer_to_input_indices[name]
        if transformer != "drop" and len(columns):
            weight = (step.transformer_weights or {}).get(name, 1)
            part = chain.take(columns)
            part = part if transformer == "passthrough" else _transform(part, transformer)
            parts.append(part.scale(weight))
    return Chain.side_by_side(parts)
