"""Matching a model's outputs to the data's classes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.data.selection import without_rows
from planefold.errors import PlanefoldError, listed
from planefold.importers.dense.imported import Imported
from planefold.network import Feature, Label
from planefold.options import items

# Past this share of rows, labels that the model does not know are a mismatch, not strays.
MOST_UNKNOWN = 0.2


def given_classes(classes: Any) -> tuple[Label, ...] | None:
    """`classes=` as labels. In "3,4" they are numbers, and in "3,4,many" they are text."""
    if classes is None:
        return None
    if isinstance(classes, str):
        words = items(classes)
        whole = all(word.removeprefix("-").isdecimal() and str(int(word)) == word for word in words)
        classes = list(map(int, words)) if whole else words
    labels = tuple(c.item() if isinstance(c, np.generic) else c for c in items(classes))
    if not all(isinstance(c, str | int | float) for c in labels) or len(set(labels)) < len(labels):
        raise PlanefoldError(f"classes must be different names or numbers, not: {listed(labels)}.")
    return labels


def class_count(model: Imported) -> int:
    return max(2, model.layers[-1].width) if model.targets is None else len(model.targets)


def output_labels(model: Imported, data: Dataset | None) -> tuple[Label, ...]:
    """The label of each output: the model's own or, if it only numbers them, the data's."""
    own = model.classes or tuple(range(class_count(model)))
    if not data or not data.label or not is_numbered(own) or unknown_share(data, own) == 0:
        return own
    # A model that was fitted to the numbers 0, 1, 2 does not mean 1, 2, 3 by them.
    is_fitted = bool(model.classes) and model.source != "network"
    is_text = np.all(_places(data.classes, own) < 0) and isinstance(data.classes[0], str)
    if (is_fitted and not is_text) or np.all(_places(own, data.classes) >= 0):
        return own
    commonest = np.argsort(-data.counts, kind="stable")[: len(own)]
    if len(commonest) < len(own) or data.counts[commonest].sum() < (1 - MOST_UNKNOWN) * len(data):
        return own
    return encoder_order([data.classes[place] for place in commonest])


def encoder_order(labels: Sequence[Label]) -> tuple[Label, ...]:
    """The order in which LabelEncoder, get_dummies and ImageFolder number labels."""
    return tuple(sorted(labels, key=lambda label: (isinstance(label, str), label)))


def numbered_note(labels: Sequence[Label]) -> str:
    return (
        "The model's classes are only numbered, so they are taken to be, in order: "
        f"{listed(labels)}. If not, give classes= (--classes)."
    )


def with_classes(
    model: Imported, data: Dataset | None, given: tuple[Label, ...] | None
) -> tuple[Imported, Dataset | None]:
    """The model with a class for each output, and the data with `y` as positions among them."""
    labels, own = output_labels(model, data), model.classes or ()
    if given is not None:
        _check_given(given, own, class_count(model))
        if not data or not data.label or not _renames(given, data):
            labels = given
    if labels != given and labels != (own or tuple(range(len(labels)))):
        model = model.noting(numbered_note(labels))
    model = replace(model, classes=given or labels)
    if not data or not data.label:
        return model, data
    return model, replace(relabelled(data, labels), classes=given or labels)


def relabelled(data: Dataset, labels: tuple[Label, ...]) -> Dataset:
    """The data with `y` as positions in a model's classes, or as values if it has none.

    A few rows with another label are left out.
    """
    if not labels:
        return replace(data, y=data.labels.astype(float), classes=())
    data = without_strays(data, labels)
    return replace(data, y=positions(data, labels), classes=labels)


def without_strays(data: Dataset, labels: tuple[Label, ...]) -> Dataset:
    """The data less the rows whose label is none of these. Too many of them is an error."""
    unknown = _places(data.classes, labels) < 0
    strays = listed(np.array(data.classes, object)[unknown])
    if unknown_share(data, labels) > MOST_UNKNOWN:
        raise PlanefoldError(
            f"The model does not know {strays}. Its {len(labels)} classes are: "
            f"{listed(labels, 30)}. The data's {data.label} has: "
            f"{listed(data.classes, 30)}. Check the label, or name the model's classes in order "
            "with classes= (--classes). If its outputs are not classes, give task='embedding'."
        )
    if unknown.any():
        reason = f"the model does not know the {data.label} {strays}, so they cannot be scored"
        data = without_rows(data, {reason: unknown[data.y]})
    return data


def positions(data: Dataset, labels: Sequence[Label]) -> Array:
    """Each row's label as a position in `labels`, or -1."""
    return _places(data.classes, labels)[data.y]


def unknown_share(data: Dataset, labels: Sequence[Label]) -> float:
    return float(np.mean(positions(data, labels) < 0))


def is_numbered(labels: Sequence[Label]) -> bool:
    return bool(labels) and tuple(labels) == tuple(range(len(labels)))


def _places(labels: Sequence[Label], known: Sequence[Label]) -> Array:
    codes = Feature("label", tuple(known)).encode(np.array(labels, object))
    return np.nan_to_num(codes, nan=-1).astype(int)


def _renames(given: tuple[Label, ...], data: Dataset) -> bool:
    """Whether `classes=` gives new names to the data's labels, instead of listing them."""
    unknown = unknown_share(data, given)
    return unknown == 1 or (unknown > 0 and unknown_share(data, range(len(given))) == 0)


def _check_given(given: tuple[Label, ...], own: tuple[Label, ...], count: int) -> None:
    if len(given) != count:
        raise PlanefoldError(
            f"The model tells {count} classes apart, but classes= (--classes) has "
            f"{len(given)}: {listed(given)}."
        )
    if own and not is_numbered(own) and set(given) == set(own) and given != own:
        raise PlanefoldError(
            f"The model's classes are, in order: {listed(own)}. Leave out classes= (--classes)."
        )
