"""Matching a model's classes to the data's labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.data.selection import without_rows
from planefold.errors import PlanefoldError, listed
from planefold.network import Feature, Label

Labels = tuple[Label, ...]

# Past this share of rows, labels that the model does not know are a mismatch, not strays.
MOST_UNKNOWN = 0.2


def output_labels(own: Labels, data: Dataset, *, fitted: bool = False) -> Labels:
    """The data's label for each of a model's classes, `own`, which may be mere numbers.

    They go by name, by number, or in sorted order. A model that was `fitted` to the numbers
    0, 1, 2 does not mean 1, 2, 3 by them.
    """
    numbers = tuple(range(len(own)))
    if not is_numbered(own):
        by_number = is_text(own) and unknown_share(data, numbers) < unknown_share(data, own)
        return numbers if by_number else own if fitted else _as_spelt(own, data)
    if unknown_share(data, own) == 0 or np.all(_places(own, data.classes) >= 0):
        return own if fitted else _as_spelt(own, data)
    commonest = np.argsort(-data.counts, kind="stable")[: len(own)]
    covers = data.counts[commonest].sum() >= (1 - MOST_UNKNOWN) * len(data)
    if len(commonest) < len(own) or not covers or (fitted and not is_text(data.classes)):
        return own
    return encoder_order([data.classes[place] for place in commonest])


def encoder_order(labels: Sequence[Label]) -> Labels:
    """The order in which LabelEncoder, get_dummies and ImageFolder number labels."""
    return tuple(sorted(labels, key=lambda label: (isinstance(label, str), label)))


def without_strays(data: Dataset, labels: Labels) -> Dataset:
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


def with_whole_classes(data: Dataset) -> Dataset:
    """The data with its values, which are whole numbers, as classes."""
    values, y = np.unique(data.y, return_inverse=True)
    return replace(data, y=y, classes=tuple(values.astype(int).tolist()))


def positions(data: Dataset, labels: Sequence[Label]) -> Array:
    """Each row's label as a position in `labels`, or -1."""
    return _places(data.classes, labels)[data.y]


def unknown_share(data: Dataset, labels: Sequence[Label]) -> float:
    return float(np.mean(positions(data, labels) < 0))


def is_numbered(labels: Sequence[Label]) -> bool:
    return bool(labels) and tuple(labels) == tuple(range(len(labels)))


def is_text(labels: Sequence[Label]) -> bool:
    return any(isinstance(label, str) for label in labels)


def _as_spelt(labels: Labels, data: Dataset) -> Labels:
    """The labels, each as the data spells it if it has it."""
    spelt = dict(zip(_places(data.classes, labels).tolist(), data.classes, strict=True))
    return tuple(spelt.get(place, label) for place, label in enumerate(labels))


def _places(labels: Sequence[Label], known: Sequence[Label]) -> Array:
    codes = Feature("label", tuple(known)).encode(np.array(labels, object))
    return np.nan_to_num(codes, nan=-1).astype(int)
