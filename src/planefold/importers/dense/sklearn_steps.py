"""Following the user's columns through the steps of a scikit-learn pipeline."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, final

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from planefold.errors import PlanefoldError
from planefold.importers.dense.chain import Chain
from planefold.importers.dense.encoding import Transformed, is_null, with_columns
from planefold.importers.dense.imported import Imported
from planefold.importers.dense.sklearn_columns import ENCODERS, encoded, filled, flagged
from planefold.importers.errors import NotDense


@final
@dataclass(frozen=True, eq=False)
class Prepared:
    """What a pipeline's steps have made so far: `chain`, an affine map of `columns`."""

    columns: Sequence[Transformed]
    chain: Chain

    @classmethod
    def of(cls, columns: Sequence[Transformed]) -> "Prepared":
        return cls(columns, Chain(len(columns)))

    @staticmethod
    def side_by_side(parts: Sequence["Prepared"]) -> "Prepared":
        columns = [column for part in parts for column in part.columns]
        maps = [part.chain.affine() for part in parts]
        matrix = sparse.csr_array(sparse.block_diag([step.matrix for step in maps]))
        shift = np.concatenate([step.shift for step in maps])
        return Prepared(columns, Chain(len(columns)).project(matrix, shift))

    def take(self, places: ArrayLike) -> "Prepared":
        """Some of the outputs, with only the columns that they need."""
        matrix, shift = self.chain.take(places).affine()
        matrix = sparse.csr_array(matrix)
        used = np.flatnonzero(np.diff(matrix.indptr))
        chain = Chain(len(used)).project(matrix[used], shift)
        return Prepared([self.columns[place] for place in used.tolist()], chain)

    def outputs(self, step: Any) -> list[Transformed]:
        """Each output as a Transformed, for a `step` that acts on each by itself."""
        matrix, shift = self.chain.affine()
        matrix = sparse.csc_array(matrix)
        if (np.diff(matrix.indptr) != 1).any():
            raise NotDense(f"{kind_of(step)} after a step that mixes columns, such as PCA")
        entries = zip(matrix.indices, matrix.data, shift, strict=True)
        return [self.columns[place].scaled(factor, added) for place, factor, added in entries]


def read_steps(steps: Sequence[Any]) -> Prepared:
    """What these fitted steps make of the first one's inputs."""
    check_fitted(steps[0])
    count = Chain.start(steps[0].n_features_in_).width
    return _transform(Prepared.of([Transformed(feature) for feature in range(count)]), steps)


def after_steps(model: Imported, prepared: Prepared, first: Any) -> Imported:
    """The model as a function of what the `first` step takes."""
    if prepared.chain.width != model.inputs:
        raise PlanefoldError(
            f"preprocess= gives {prepared.chain.width} values a row, "
            f"but the model takes {model.inputs}."
        )
    columns, names = prepared.columns, input_names(first)
    if names:  # What a ColumnTransformer drops, such as an id or free text, is no feature.
        used = {old: new for new, old in enumerate(sorted({column.feature for column in columns}))}
        columns = [replace(column, feature=used[column.feature]) for column in columns]
        names = tuple(names[old] for old in used)
    model = replace(model.after(prepared.chain), features=names)
    return with_columns(model, columns, names or numbered_names(first))


def numbered_names(step: Any) -> list[str]:
    return [f"x{place + 1}" for place in range(step.n_features_in_)]


def input_names(step: Any) -> tuple[str, ...]:
    return tuple(map(str, getattr(step, "feature_names_in_", ())))


def kind_of(step: Any) -> str:
    """The name of a scikit-learn class. A subclass may compute anything, so it is told apart."""
    name = type(step).__name__
    return name if type(step).__module__.startswith("sklearn.") else f"the custom class {name}"


def steps_of(model: Any) -> list[Any]:
    """A model's steps in order. Nested pipelines, finished searches and wrappers are opened."""
    if kind_of(model) == "FrozenEstimator":
        return steps_of(model.estimator)
    if hasattr(model, "best_estimator_"):
        return steps_of(model.best_estimator_)
    if not hasattr(model, "steps"):
        return [] if model in (None, "passthrough") else [model]
    return [inner for _, step in model.steps for inner in steps_of(step)]


def check_fitted(step: Any) -> None:
    if hasattr(step, "n_features_in_"):
        return
    # A vectoriser takes no columns, and a function or a user's own step may need no fitting.
    is_own = type(step).__module__.startswith("sklearn.") and not hasattr(step, "func")
    if not is_own or type(step).__module__.startswith("sklearn.feature_extraction"):
        raise NotDense(kind_of(step))
    raise PlanefoldError(f"The {type(step).__name__} is not fitted. Call its fit method first.")


def _transform(prepared: Prepared, steps: Sequence[Any]) -> Prepared:
    for step in steps:
        prepared = _step(prepared, step)
    return prepared


def _step(prepared: Prepared, step: Any) -> Prepared:
    kind = kind_of(step)
    if kind == "FunctionTransformer" and step.func is None:
        return prepared
    check_fitted(step)
    match kind:
        case "ColumnTransformer":
            # The public list holds whatever picked the columns: names, masks, slices or a function.
            places = step._transformer_to_input_indices
            parts = [(name, inner, places[name]) for name, inner, _ in step.transformers_]
        case "FeatureUnion":
            parts = [(*named, range(prepared.chain.width)) for named in step.transformer_list]
        case "SimpleImputer":
            return Prepared.of(_imputed(step, prepared.outputs(step)))
        case "MissingIndicator":
            return Prepared.of(_flags(step, prepared.outputs(step)))
        case _ if kind in ENCODERS:
            return Prepared.of(encoded(step, prepared.outputs(step)))
        case _:
            return replace(prepared, chain=_linear_step(prepared.chain, step))
    results = []
    for name, inner, picked in parts:
        if inner != "drop" and len(picked):
            part = _transform(prepared.take(picked), steps_of(inner))
            weight = (step.transformer_weights or {}).get(name, 1)
            results.append(replace(part, chain=part.chain.scale(weight)))
    return Prepared.side_by_side(results)


def _imputed(imputer: Any, columns: list[Transformed]) -> list[Transformed]:
    """A column that was empty in training has no fill, and the imputer drops it."""
    fills = zip(columns, imputer.statistics_, strict=True)
    kept = [filled(c, imputer.missing_values, fill) for c, fill in fills if not is_null(fill)]
    return kept + _flags(imputer.indicator_, columns) if imputer.add_indicator else kept


def _flags(indicator: Any, columns: list[Transformed]) -> list[Transformed]:
    return [flagged(columns[place], indicator.missing_values) for place in indicator.features_]


def _linear_step(chain: Chain, step: Any) -> Chain:
    kind = kind_of(step)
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
    if hasattr(step, "get_support"):
        return chain.take(step.get_support(indices=True))
    raise NotDense(f"{kind}, which is not a linear step")
