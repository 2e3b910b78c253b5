"""Deciding whether a model's outputs answer the user's label, and reading them as scores."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from planefold import limits
from planefold.analysis.scores import beats_chance, best_order, mean_recall
from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.errors import PlanefoldError, listed
from planefold.geometry.statistics import score
from planefold.importers.dense.labels import encoder_order, numbered_note, positions, relabelled
from planefold.importers.dense.outputs import LEAST_RECALL
from planefold.network import Label

# Probabilities in single precision tell nothing apart beyond these.
LEAST_PROBABILITY, MOST_PROBABILITY = 1e-38, 1 - 1e-8
REORDERING_GAIN = 0.25
NO_SCORE = "so there is no score. The layers show how well each parts the rows"


class Answers(NamedTuple):
    """`data` has the model's classes if the model `answers`, and else its own."""

    data: Dataset
    answers: bool
    notes: Sequence[str] = ()


def match_outputs(
    outputs: Array | None,
    data: Dataset,
    *,
    width: int | None,
    own: tuple[Label, ...] | None = None,
    given: tuple[Label, ...] | None = None,
    task: str | None = None,
) -> Answers:
    """`outputs`, (rows, `width`), are None where they cannot be answers, being many or not flat.

    `own` is what the model calls its classes, and `given` is what the user does.
    """
    count = max(2, width or 0)
    if given is not None and (outputs is None or len(given) != count):
        has = f"tells {count} classes apart" if width else "gives no answers"
        raise PlanefoldError(
            f"The model {has}, but classes= (--classes) has {len(given)}: {listed(given)}."
        )
    if not data.label:
        return _unlabelled(outputs, data, given or own)
    data = _with_task(data, width, "classification" if given else task)
    if given is not None:
        return Answers(_with_given(data, given), True)
    if not width:
        return Answers(data, False, [f"The model gives no answers of its own, {NO_SCORE}."])
    if not data.classes and width == 1:
        return Answers(data, True)
    if outputs is not None and data.classes and (found := _by_class(outputs, data, own)):
        return found
    theirs = f"{len(own):,} classes ({listed(own, 3)})" if own else f"{width:,} outputs"
    advice = (
        "" if outputs is None else " If they are, name them in order with classes= (--classes)."
    )
    return Answers(
        data, False, [f"The model's {theirs} are not those of {data.label}, {NO_SCORE}.{advice}"]
    )


def as_scores(outputs: Array, *, classifies: bool) -> Array:
    """Logits, (rows, classes), from logits or probabilities. Predicted values stay as they are."""
    scores = outputs.astype(float)
    if classifies and 0 <= scores.min() <= scores.max() <= 1:
        shares = scores.shape[1] > 1 and np.allclose(scores.sum(axis=1), 1, atol=1e-2)
        scores = scores.clip(LEAST_PROBABILITY, MOST_PROBABILITY)
        scores = np.log(scores) if shares else logit(scores)
    return np.pad(scores, ((0, 0), (1, 0))) if classifies and scores.shape[1] == 1 else scores


def chance_notes(decisions: Array, data: Dataset) -> list[str]:
    """Says so if the classes seem to be out of order, or the model is no better than guessing."""
    if not data.label or not np.ptp(data.y):
        return []
    reached, count = score(decisions, data.y, bool(data.classes)), len(data.classes)
    fact = f"gets {reached:.0%} of the rows right" if count else f"has an R² of {reached:.3g}"
    if count and len(data) >= 20 * count:  # With fewer rows, some order would do well by luck.
        best, truths = best_order(decisions, data.y, count)
        if best > reached + REORDERING_GAIN:
            order = listed((data.classes[truth] for truth in truths), count)
            return [
                f"The model {fact}, but would get {best:.0%} with its classes in another order. "
                f"If that is their true order, give it as classes= (--classes): {order}."
            ]
    if beats_chance(reached, data):
        return []
    return [
        f"The model does no better than chance on this data: it {fact}. Check that it is trained, "
        "and that the inputs are scaled as they were then, with preprocess= (--means, --scales)."
    ]


def _with_task(data: Dataset, width: int | None, task: str | None) -> Dataset:
    """Whole numbers are values for a model with one output, and classes for any other."""
    if data.classes:
        numbers = not any(isinstance(label, str) for label in data.classes)
        if not task and width == 1 and len(data.classes) > 2 and numbers:
            return relabelled(data, ())
        return data
    values, y = np.unique(data.y, return_inverse=True)
    few = len(values) <= min(limits.CLASSES, len(data) / 4) and not (values % 1).any()
    if task == "classification" or (not task and width != 1 and few):
        return replace(data, y=y, classes=tuple(values.astype(int).tolist()))
    return data


def _with_given(data: Dataset, given: tuple[Label, ...]) -> Dataset:
    """`given` are the data's own labels, or else names for its labels 0, 1, 2 and so on."""
    numbers = tuple(range(len(given)))
    y = positions(data, given)
    y = positions(data, numbers) if (y < 0).all() else y
    if (y < 0).any():
        raise PlanefoldError(
            f"The data's {data.label} has {listed(np.unique(data.labels[y < 0]))}, which "
            f"classes= (--classes) lacks. It has: {listed(given, 30)}."
        )
    return replace(data, y=y, classes=given)


def _by_class(outputs: Array, data: Dataset, own: tuple[Label, ...] | None) -> Answers | None:
    count = max(2, outputs.shape[1])
    if own and len(own) == count and (y := positions(data, own)).min() >= 0:
        spelt = dict(zip(y.tolist(), (data.classes[c] for c in data.y), strict=True))
        classes = tuple(spelt.get(place, label) for place, label in enumerate(own))
        return Answers(replace(data, y=y, classes=classes), True)
    numbers = tuple(range(count))
    if (y := positions(data, numbers)).min() >= 0:
        pairs = listed(f"{place} is {label}" for place, label in enumerate(own or ()))
        advice = "To show those names, give them as classes= (--classes)."
        notes = [f"In the model's own words, {pairs}. {advice}"] if own else []
        if len(data.classes) == count:
            classes = tuple(data.classes[data.y[y == place][0]] for place in numbers)
            return Answers(replace(data, y=y, classes=classes), True, notes)
        # These are some of its classes, unless it is an embedding that happens to be this wide.
        said = as_scores(outputs, classifies=True).argmax(axis=1)
        recall = mean_recall(said, y)
        return Answers(relabelled(data, numbers), True, notes) if recall >= LEAST_RECALL else None
    if own or len(data.classes) != count:
        return None
    classes = encoder_order(data.classes)
    return Answers(relabelled(data, classes), True, [numbered_note(classes)])


def _unlabelled(outputs: Array | None, data: Dataset, names: tuple[Label, ...] | None) -> Answers:
    if outputs is None:
        raise PlanefoldError(
            f"The model does not choose among {limits.CLASSES} classes or fewer, so the rows need "
            "labels of their own. Give (inputs, y)."
        )
    classes = names or (tuple(range(outputs.shape[1])) if outputs.shape[1] > 1 else ())
    scores = as_scores(outputs, classifies=bool(classes))
    y = scores.argmax(axis=1) if classes else scores[:, 0]
    note = (
        "No label was given, so the rows show what the model says of them, and there is no score."
    )
    return Answers(replace(data, y=y, classes=classes), True, [note])
