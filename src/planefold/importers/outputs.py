"""What is known of a model's outputs before they are read: by the model, and by the user."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Any, Literal, final

import numpy as np

from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.importers.frameworks import to_numpy
from planefold.importers.labels import Labels
from planefold.importers.options import ModelOptions
from planefold.importers.source import Source

Task = Literal["classification", "regression", "embedding", "multilabel", "autoencoder"]
# "linear" outputs may be logits, values or an embedding. "logits" are known to score classes.
# "votes" mark the class that the model chose, and say nothing of its confidence.
Form = Literal["probabilities", "logits", "linear", "votes"]


@final
@dataclass(frozen=True, eq=False)
class Outputs:
    """`values`, (rows, `width`), are None without data, or where they are too many to keep.

    `width` is 0 unless each row has one flat output. `task` and `classes` are what the model says
    of itself, and so are its `targets`, as in a Network. If it was `fitted` to the user's labels,
    other labels are an error, where a pretrained model merely has no score. For a table, `rerun`
    gives the outputs for other rows of features, and `prepare` those rows after `preprocess=`.
    `logarithm` says that the model itself gives the logarithms of these probabilities.
    """

    width: int
    values: Array | None = None
    form: Form = "linear"
    task: Task | None = None
    classes: Labels = ()
    targets: Array | None = None
    fitted: bool = False
    rerun: Callable[[Array], Array] | None = None
    prepare: Callable[[Array], Array] | None = None
    logarithm: bool = False

    @property
    def own_classes(self) -> Labels:
        """The model's names for its classes, or else their numbers. One output stands for two."""
        count = max(2, self.width) if self.targets is None else len(self.targets)
        return self.classes if len(self.classes) == count else tuple(range(count))

    @cached_property
    def is_softmax(self) -> bool:
        """Whether each row's values, or their exponentials, add up to 1."""
        if self.values is None or self.width < 2:
            return False
        shares = np.exp(self.values) if self.values.max() <= 0 else self.values
        return bool(shares.min() >= 0 and np.allclose(shares.sum(axis=1), 1, atol=1e-2))

    @property
    def is_log_softmax(self) -> bool:
        are_negative = self.values is not None and self.values.max() <= 0
        return self.logarithm or (are_negative and self.is_softmax)


def form_of(values: Array | None) -> Form:
    """The form of outputs whose last activation is not known."""
    is_share = values is not None and 0 <= values.min() <= values.max() <= 1
    return "probabilities" if is_share else "linear"


@final
@dataclass(frozen=True, eq=False)
class Asked:
    """What the user says of the outputs. `truths` is a y with several columns, for every row."""

    task: Task | None = None
    classes: Labels | None = None
    threshold: float | None = None
    truths: Array | None = None

    @classmethod
    def of(cls, source: Source, options: ModelOptions, stated: Outputs) -> tuple[Source, "Asked"]:
        """The source with one label a row, to be read in the model's terms, and what is asked."""
        task, classes = source.columns.task, options.classes
        if classes is not None:
            if task and bool(classes) != (task == "classification"):
                raise PlanefoldError(f"classes= (--classes) does not go with the task {task}.")
            task = task or ("classification" if classes else "regression")
        if (several := _several_labels(source.given)) is not None:
            implied, y = several
            asked = cls(implied, threshold=options.threshold, truths=to_numpy(source.given[1]))
            source = replace(source, given=(source.given[0], y))
            return source.with_columns(task="regression"), asked
        known = task or (stated.task if stated.fitted else None)
        names = [c for c in (*(classes or ()), *stated.classes) if isinstance(c, str)]
        source = source.with_columns(
            task=known if known in ("classification", "regression") else None,
            known_classes=tuple(dict.fromkeys(names)) if known == "classification" else (),
        )
        return source, cls(task, classes, options.threshold)


def _several_labels(pair: Any) -> tuple[Task, Any] | None:
    """The task that several columns in the y of (X, y) imply, and the one that stands for them.

    One-hot columns are one label. The inputs themselves, or several labels, give way to zeros.
    """
    if not isinstance(pair, tuple) or len(pair) != 2:
        return None
    X, y = pair
    if prod(getattr(y, "shape", ())[1:]) == 1:
        return None
    values = to_numpy(y)
    if y is X or (getattr(X, "shape", ()) == values.shape and np.array_equal(values, to_numpy(X))):
        return "autoencoder", np.zeros(len(values))
    if values.ndim > 2 or len(values) != getattr(X, "shape", values.shape)[0] or len(values) == 1:
        return None
    if not np.isin(values, (0, 1)).all():
        return "regression", y[y.columns[0]] if hasattr(y, "columns") else values[:, 0]
    return None if (values.sum(axis=1) == 1).all() else ("multilabel", np.zeros(len(values)))
