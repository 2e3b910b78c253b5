"""Reading a model's outputs as answers to the data's label: classes, values, or no answer."""

from dataclasses import dataclass, replace
from typing import final

import numpy as np
from scipy import special

from planefold import limits
from planefold.arrays import Array, sample
from planefold.data.dataset import Dataset
from planefold.data.target import Values
from planefold.errors import PlanefoldError, listed
from planefold.geometry.statistics import standardiser
from planefold.importers.errors import check_size
from planefold.importers.labels import (
    MOST_UNKNOWN,
    Labels,
    encoder_order,
    is_numbered,
    is_text,
    output_labels,
    positions,
    unknown_share,
    with_whole_classes,
    without_strays,
)
from planefold.importers.outputs import Asked, Outputs, Task
from planefold.network.model import probability
from planefold.numerals import percent
from planefold.run.scores import mean_recall

# Outputs that differ in number from the classes stand for them only with this mean recall.
LEAST_RECALL = 2 / 3
# The first of several outputs stands for a number only with this R², as a constant gets about 0.
LEAST_FIT = 0.01
# Probabilities in single precision tell nothing apart beyond these.
LEAST_PROBABILITY, MOST_PROBABILITY = 1e-38, 1 - 1e-8
# Enough rows to tell which of a few ways to run a model is right.
RERUN_ROWS = 5000

UNSCORED = {
    "autoencoder": "The model has an output for each input, as an autoencoder has",
    "multilabel": "The model is multilabel: each output stands for a label of its own",
    "embedding": "The model gives no answers of its own",
}
AUTOENCODER_NOTE = (
    "The model is an autoencoder, so there is no score. Each row is coloured by the mean squared "
    "difference between the model's inputs and its outputs."
)


@final
@dataclass(frozen=True, eq=False)
class Answers:
    """How to read the `outputs`, and the data in the model's terms, less rows that it cannot know.

    Where the model `answers`, `classes` are its own, and empty for values. As in a Network, the
    class is that of the nearest of `targets`, if there are any, and `cut` is the lead that the
    second of two classes needs at the `threshold`.
    """

    outputs: Outputs
    data: Dataset | None
    answers: bool = True
    classes: Labels = ()
    targets: Array | None = None
    threshold: float | None = None
    cut: float = 0.0
    notes: tuple[str, ...] = ()

    def scores(self, values: Array) -> Array:
        """Each class's score, (rows, classes), or the predicted values, from raw outputs."""
        if not self.classes:
            return values
        if self.targets is not None:
            values = values @ self.targets.T - (self.targets**2).sum(axis=1) / 2
        elif self.outputs.form == "probabilities":
            shares = values.clip(LEAST_PROBABILITY, MOST_PROBABILITY)
            values = np.log(shares) if self.outputs.is_softmax else special.logit(shares)
        scores = np.pad(values, ((0, 0), (len(self.classes) - values.shape[1], 0)))
        scores[:, 0] += self.cut
        return scores

    def noting(self, *notes: str) -> "Answers":
        return replace(self, notes=(*self.notes, *filter(None, notes)))


def read_outputs(outputs: Outputs, data: Dataset | None, asked: Asked) -> Answers:
    """What the outputs mean: as the user says, as the model says, or as the data bears out."""
    columns = 1 if asked.truths is None else asked.truths.shape[1]
    if asked.task == "regression" and columns not in (1, outputs.width):
        raise PlanefoldError(
            f"y has {columns} columns, but the model gives {outputs.width} values a row. "
            "Give one label a row, or one column for each output."
        )
    if data and asked.task in ("multilabel", "autoencoder"):
        data = replace(data, label="")
    elif data and _has_numbered_classes(data, outputs, asked.task):
        data = with_whole_classes(data)
    task, note = (asked.task, "") if asked.task else _likely_task(outputs, data)
    if task == "classification":
        answers = _as_classes(outputs, data, asked.classes)
    elif task == "regression":
        answers = _as_values(outputs, data)
    elif data and task == "autoencoder" and (errors := _reconstruction(outputs, data)) is not None:
        data = replace(data, y=errors, label="reconstruction error")
        answers = Answers(outputs, data, answers=False, notes=(AUTOENCODER_NOTE,))
    elif data and asked.truths is not None and task == "multilabel" and columns == outputs.width:
        answers = _as_several_labels(outputs, data, asked.truths[data.row_numbers - 1] == 1)
    else:
        is_stated = bool({asked.task, outputs.task} & {"embedding", "autoencoder"})
        answers = _unscored(outputs, data, note or UNSCORED[task], is_stated=is_stated)
    if asked.threshold is not None:
        graded = () if outputs.form == "votes" else answers.classes
        cut = lead_at(asked.threshold, graded, answers.targets)
        answers = replace(answers, threshold=asked.threshold, cut=cut)
    return answers.noting(note) if answers.answers else answers


def lead_at(threshold: float, classes: Labels, targets: Array | None) -> float:
    """The lead of the second of two scores at a probability or, with `targets`, at an output."""
    if len(classes) != 2 or (targets is not None and targets.shape[1] > 1):
        raise PlanefoldError(
            "A threshold cuts between two classes' probabilities, but this model gives "
            f"{len(classes) if len(classes) > 2 else 'none'}. Leave it out."
        )
    if targets is None:
        return float(special.logit(probability(threshold)))
    return float((targets[1, 0] - targets[0, 0]) * (threshold - targets.mean()))


def _has_numbered_classes(data: Dataset, outputs: Outputs, task: Task | None) -> bool:
    """Whether values are codes: whole numbers with an output for each, or few for their rows."""
    if not data.label or data.classes or (data.y % 1).any() or outputs.width == 1:
        return False
    is_few = len(np.unique(data.y)) <= min(limits.CLASSES, len(data) / 4)
    has_outputs = np.ptp(data.y) < outputs.width <= limits.CLASSES
    return (task or outputs.task) != "regression" and (is_few or has_outputs)


def _likely_task(outputs: Outputs, data: Dataset | None) -> tuple[Task, str]:
    """The task that the model states or the data bears out, and a sentence if it is in doubt."""
    width, values, stated = outputs.width, outputs.values, outputs.task
    is_settled = outputs.fitted and (stated == "classification" or width == 1)
    if stated and (is_settled or stated not in ("classification", "regression")):
        return stated, ""
    if not width:
        return "embedding", ""
    if not data or not data.label:
        return _task_without_labels(outputs, data)
    own = outputs.own_classes
    may_classify = data.classes and stated != "regression" and width <= limits.CLASSES
    labels = _labels_of(outputs, data) if may_classify else ()
    knows_labels = bool(labels) and unknown_share(data, labels) <= MOST_UNKNOWN
    is_number = not is_text(data.classes)
    if stated == "regression" and is_number and not outputs.fitted:
        return stated, ""
    if width == 1 and is_number:
        # Many numbers are a score, such as 1 to 5, unless they are 0 and 1 with a few strays.
        has_strays = outputs.form != "linear" and is_numbered(labels)
        is_binary = knows_labels and (len(data.classes) <= 2 or has_strays)
        return "classification" if is_binary else "regression", ""
    recall = 0.0
    if knows_labels and values is not None:
        said = Answers(outputs, data, classes=own, targets=outputs.targets).scores(values)
        recall = mean_recall(said.argmax(axis=1), positions(data, labels))
    one_each = knows_labels and len(own) <= len(data.classes)
    if not (one_each and recall >= LEAST_RECALL) and _reconstructs(outputs, data):
        finding = "reproduce its inputs, as an autoencoder's do"
        return "embedding", f"The model's {width} outputs {finding}"
    has_most = knows_labels and outputs.is_softmax and len(own) < 2 * len(data.classes)
    is_named = knows_labels and not is_numbered(labels) and not is_numbered(own)
    if recall >= LEAST_RECALL or has_most or is_named or (one_each and (stated or width == 1)):
        return "classification", ""
    if one_each:
        return "classification", (
            f"The model's {width} outputs are read as scores of the classes.\n"
            "If it is an encoder, give task='embedding' (--task)."
        )
    if is_number and values is not None and not outputs.is_softmax:
        rows = sample(len(data), RERUN_ROWS)
        truth = data.labels[rows].astype(float)
        fits = [Values().score(output, truth) for output in values[rows].T]
        if fits[0] == max(fits) > LEAST_FIT:
            return "regression", ""
    theirs = f"classes ({listed(own, 3)})" if outputs.classes else "outputs"
    return "embedding", f"The model's {width:,} {theirs} do not match {data.label}"


def _labels_of(outputs: Outputs, data: Dataset) -> Labels:
    """The data's label for each of the model's classes."""
    own = outputs.own_classes
    labels = output_labels(own, data, fitted=outputs.fitted)
    if labels != tuple(map(str, own)) or not is_numbered(own) or outputs.values is None:
        return labels
    # Folders named 0 to 11 may have been taken as numbers, or sorted as text: 0, 1, 10, 11, 2.
    said = outputs.values.argmax(axis=1)
    return max(
        labels, encoder_order(labels), key=lambda order: np.sum(said == positions(data, order))
    )


def _task_without_labels(outputs: Outputs, data: Dataset | None) -> tuple[Task, str]:
    width = outputs.width
    if data and _reconstructs(outputs, data):
        return "autoencoder", ""
    if width > limits.CLASSES and outputs.task != "regression":
        return "embedding", f"The model's {width:,} outputs are too many to be read as classes"
    if outputs.task or outputs.classes or outputs.form != "linear" or outputs.is_softmax:
        return outputs.task or "classification", ""
    unsaid = f"The model does not say what its {width} outputs mean, so they are read as"
    if data and width > 1:
        return "classification", (
            f"{unsaid} scores of classes, numbered from 0.\nName them with classes= (--classes), "
            "or give task='regression' or 'embedding' (--task)."
        )
    advice = "values, and the first is drawn.\nIf they score classes, give classes= (--classes)."
    return "regression", f"{unsaid} {advice}" if width > 1 else ""


def _as_classes(outputs: Outputs, data: Dataset | None, given: Labels | None) -> Answers:
    own = outputs.own_classes
    check_size(len(own), limits.CLASSES, "classes")
    _check_given(given, outputs)
    answers = Answers(outputs, data, classes=given or own, targets=outputs.targets)
    if data and not data.label:
        answers = replace(answers, data=replace(data, classes=answers.classes))
    elif data:
        lists_labels = given is not None and not _renames(given, data)
        labels = given if given and lists_labels else _labels_of(outputs, data)
        classes = given or (own if is_numbered(labels) and not is_numbered(own) else labels)
        if outputs.values is not None:
            outputs = replace(outputs, values=outputs.values[positions(data, labels) >= 0])
        data = without_strays(data, labels)
        data = replace(data, y=positions(data, labels), classes=classes)
        answers = replace(answers, data=data, classes=classes)
        if not lists_labels and is_numbered(own) and labels not in (own, (*map(str, own),)):
            answers = answers.noting(
                "The model's classes are only numbered, so they are taken to be, in order: "
                f"{listed(labels)}.\nIf not, give classes= (--classes)."
            )
        elif not given and labels != classes:
            pairs = listed(f"{label} is {name}" for label, name in zip(labels, own, strict=True))
            answers = answers.noting(f"The labels go by the model's own names: {pairs}.")
    is_open = outputs.width == 1 and outputs.form == "linear" and outputs.targets is None
    return _with_one_output_read(outputs, answers) if is_open else answers


def _check_given(given: Labels | None, outputs: Outputs) -> None:
    own = outputs.own_classes
    if not outputs.width or (given is not None and len(given) != len(own)):
        has = f"tells {len(own)} classes apart" if outputs.width else "gives no answers"
        asks = f"classes= (--classes) has {len(given)}: {listed(given)}" if given else "task= does"
        raise PlanefoldError(f"The model {has}, but {asks}.")
    if given and not is_numbered(own) and set(given) == set(own) and given != own:
        raise PlanefoldError(
            f"The model's classes are, in order: {listed(own)}. Leave out classes= (--classes)."
        )


def _renames(given: Labels, data: Dataset) -> bool:
    """Whether `classes=` gives new names to the data's labels, instead of listing them."""
    unknown = unknown_share(data, given)
    return unknown == 1 or (unknown > 0 and unknown_share(data, range(len(given))) == 0)


def _with_one_output_read(outputs: Outputs, answers: Answers) -> Answers:
    """A classifier's lone output is a logit, unless it lies nearer to the labels themselves."""
    data, is_regressor = answers.data, outputs.task == "regression" and outputs.fitted
    pairs = [(0.0, 1.0)]
    if not is_text(answers.classes):
        pairs.append((float(answers.classes[0]), float(answers.classes[1])))
    fitted = pairs[-1] if is_regressor else None
    if data and data.label and outputs.values is not None:
        z, y = outputs.values[:, 0], data.y
        shares = {pair: (z - pair[0]) / (pair[1] - pair[0]) for pair in pairs}
        errors = {pair: np.mean((share - y) ** 2) for pair, share in shares.items()}
        best = min(errors, key=errors.__getitem__)
        # Least squares beats a constant, or at least gets the mean right. Untrained weights do not.
        is_fit = errors[best] < y.var() or abs(shares[best].mean() - y.mean()) < y.var() / 4
        if is_regressor or (is_fit and errors[best] < np.mean((special.expit(z) - y) ** 2)):
            fitted = best
    if fitted is None:
        return answers.noting(
            "The model's one output is read as a logit: above 0 is the second class."
        )
    return replace(answers, targets=np.array(fitted)[:, None]).noting(
        f"The model's one output is read as fitted to {fitted[0]:g} and {fitted[1]:g}, "
        "so the nearer of the two is its class."
    )


def _as_values(outputs: Outputs, data: Dataset | None) -> Answers:
    if not data or not data.label:
        return Answers(outputs, data)
    answers = Answers(outputs, replace(data, y=data.labels.astype(float), classes=()))
    note = f"The first of {outputs.width} outputs is compared with {data.label}."
    return answers.noting(note) if outputs.width > 1 else answers


def _as_several_labels(outputs: Outputs, data: Dataset, truths: Array) -> Answers:
    """Each output says whether a row has one of the labels that `truths`, (rows, labels), marks."""
    if outputs.values is None:
        return _unscored(outputs, data, UNSCORED["multilabel"], is_stated=True)
    is_logit = outputs.form != "probabilities" and outputs.task != "regression"
    wrong, shares = (outputs.values > (0 if is_logit else 0.5)) != truths, truths.mean(axis=0)
    data = replace(data, y=wrong.sum(axis=1, dtype=float), label="labels wrong")
    guessed, perfect = np.maximum(shares, 1 - shares).mean(), np.mean(data.y == 0)
    return Answers(outputs, data, answers=False).noting(
        f"The model is multilabel. It gets {percent(1 - wrong.mean())} of the labels right, where "
        f"a constant guess gets {percent(guessed)}, and all of them in {percent(perfect)} of the "
        "rows. Each row is coloured by how many it gets wrong."
    )


def _unscored(outputs: Outputs, data: Dataset | None, cause: str, *, is_stated: bool) -> Answers:
    """Outputs that are no answers. `cause` starts a sentence on why, found or `is_stated`."""
    note = f"{cause}, so there is no score."
    if data and data.label:
        note = f"{cause}, so there is no score but that of a linear probe for {data.label}."
        if not is_stated and 0 < outputs.width <= limits.CLASSES:
            note += "\nTo score them, give task= (--task) or classes=."
    return Answers(outputs, data, answers=False, notes=(note,))


def _reconstruction(outputs: Outputs, data: Dataset) -> Array | None:
    """Each row's mean squared difference between its inputs and its outputs, if they compare."""
    inputs = outputs.prepare(data.X) if outputs.prepare else data.X
    if not outputs.rerun or outputs.width != inputs.shape[1] or np.isnan(inputs).any():
        return None
    return np.mean((outputs.rerun(data.X) - inputs) ** 2, axis=1)


@np.errstate(all="ignore")
def _reconstructs(outputs: Outputs, data: Dataset) -> bool:
    """Whether the outputs explain most of the inputs, as they are or scaled in a usual way."""
    if not outputs.rerun or not 1 < outputs.width == len(data.features):
        return False
    X = data.X[sample(len(data), RERUN_ROWS)]
    values, ways = outputs.rerun(X), (X, *usual_scalings(X).values())
    return any(np.mean((values - x) ** 2) < x.var(axis=0).mean() / 2 for x in ways)


def usual_scalings(X: Array) -> dict[str, Array]:
    """The inputs as a model is most often trained on them, by description."""
    (mean, spread), span = standardiser(X), np.ptp(X, axis=0)
    return {
        "standardised inputs": (X - mean) / spread,
        "inputs scaled from 0 to 1": (X - X.min(axis=0)) / np.where(span > 0, span, 1),
    }
