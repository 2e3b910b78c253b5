"""Deciding what a model's outputs mean, and matching them to the data's labels."""

import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np

from planefold.data.dataset import Dataset
from planefold.data.sources import TASKS
from planefold.data.spelling import folded
from planefold.errors import PlanefoldError, check_choice, listed
from planefold.importers.dense.imported import Imported
from planefold.network import Label
from planefold.options import items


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


def known_task(model: Imported, classes: Sequence[Label] | None, task: str | None) -> str | None:
    """The task, if the user or the model tells it. Otherwise the data may."""
    if task is not None:
        check_choice("task", task, TASKS)
        if classes is not None and bool(classes) != (task == "classification"):
            raise PlanefoldError(f"classes= (--classes) does not go with the task {task}.")
        return task
    if classes is not None:
        return "classification" if classes else "regression"
    if model.classes is None:
        return "classification" if model.layers[-1].activation in ("softmax", "step") else None
    if model.source == "network" and model.targets is None and _numbered(model.classes):
        return None if model.layers[-1].activation != "softmax" else "classification"
    return "classification" if model.classes else "regression"


def read_outputs(
    model: Imported, data: Dataset | None, given: tuple[Label, ...] | None, task: str | None
) -> tuple[tuple[Label, ...], list[str]]:
    """The class of each output, or none for regression, and notes on what had to be assumed."""
    last, labels = model.layers[-1], data.classes if data and data.label else None
    count = max(2, last.width) if model.targets is None else len(model.targets)
    notes = []
    if labels is not None:
        classifies = bool(labels)
        if labels and not task and last.width == 1 and len(labels) > 2:
            # Numbers are then a score, such as 1 to 5.
            classifies = any(isinstance(label, str) for label in labels)
    elif task or model.classes is not None:
        classifies = task == "classification" if task else bool(model.classes)
    else:
        classifies = last.activation == "sigmoid"
        if not classifies and last.width > 1:
            notes.append(
                f"The model does not say what its {last.width} outputs mean, so they are read as "
                "values, and the first is drawn. If they score classes, give classes= (--classes)."
            )
    if not classifies:
        if labels is not None and data and last.width > 1:
            notes.append(f"The first of {last.width} outputs is compared with {data.label}.")
        return (), notes
    if last.width == 1 and last.activation == "identity" and not model.classes:
        notes.append("The model's one output is read as a logit: above 0 is the second class.")
    own = model.classes or tuple(range(count))
    if given is not None:
        if len(given) != count:
            raise PlanefoldError(
                f"The model tells {count} classes apart, but classes= (--classes) has "
                f"{len(given)}: {listed(given)}."
            )
        if not _numbered(own) and set(given) == set(own) and given != own:
            raise PlanefoldError(
                f"The model's classes are, in order: {listed(own)}. Leave out classes= (--classes)."
            )
        own = given
    elif labels and _numbered(own):
        # A model that was fitted to the numbers 0, 1, 2 does not mean 1, 2, 3 by them.
        fitted = model.classes and model.source != "network" and not isinstance(labels[0], str)
        if not fitted and len(labels) == count and not _numbered(labels):
            own = labels
        if not fitted and not _numbered(labels):
            notes.append(
                f"The model's classes are only numbered, so they are taken to be, in order: "
                f"{listed(own)}. If not, give classes= (--classes)."
            )
    return own, notes


def relabelled(data: Dataset, classes: tuple[Label, ...]) -> Dataset:
    """The data with `y` as positions in the model's classes, or as values if it has none."""
    if not classes:
        return replace(data, y=data.labels.astype(float), classes=())
    places = {_key(label): place for place, label in enumerate(classes)}
    places |= {label: place for place, label in enumerate(classes) if isinstance(label, str)}
    found = [places.get(label, places.get(_key(label))) for label in data.classes]
    if unknown := [label for label, at in zip(data.classes, found, strict=True) if at is None]:
        raise PlanefoldError(
            f"The model does not know {listed(unknown)}. Its {len(classes)} classes are: "
            f"{listed(classes, 30)}. The data's {data.label} has: {listed(data.classes, 30)}. "
            "Check the label, or name the model's classes in order with classes= (--classes)."
        )
    return replace(data, y=np.array(found)[data.y], classes=classes)


def _numbered(labels: Sequence[Label]) -> bool:
    return bool(labels) and tuple(labels) == tuple(range(len(labels)))


def _key(label: Label) -> Any:
    """The same for 1, 1.0, "1" and True, and for "Yes" and "yes ", as files differ in these."""
    if not isinstance(label, str):
        return label
    if re.fullmatch(r"-?\d+(\.\d*)?", label.strip()):
        return Decimal(label)  # It equals, and hashes like, the same int or float.
    return {"true": 1, "false": 0}.get(folded(label), folded(label))
