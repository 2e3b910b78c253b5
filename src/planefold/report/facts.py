"""A run's facts as plain sentences, for the `explain` page and the terminal."""

import numpy as np

from planefold.analysis.scores import confusion
from planefold.arrays import Array
from planefold.geometry.statistics import standardiser
from planefold.run.run import Run
from planefold.views.wording import amount, counted, joined, percent, shape


def reading(run: Run) -> list[str]:
    """What was read. `Dataset.left_out` says what was not."""
    data, features = run.data, run.network.features
    inputs = f"{counted(len(features), 'feature')}: {joined(list(features), 12)}"
    if not data:
        return [f"The network takes {inputs}."]
    used = (
        f"{len(data):,} of the {data.rows_read:,}"
        if len(data) < data.rows_read
        else f"All {len(data):,}"
    )
    said = [f"{used} rows of {data.name} are used, with {inputs}."]
    if data.rows_read == 1:
        said = [f"The one row of {data.name} is used, with {inputs}."]
    if data.label and data.classes:
        sizes = [
            f"{name} ({count:,})" for name, count in zip(data.classes, data.counts, strict=True)
        ]
        said.append(f"The label is {data.label}: {joined(sizes, 12)}.")
    elif data.label:
        said.append(
            f"The label is {data.label}, from {amount(data.y.min())} to {amount(data.y.max())}."
        )
    return said


def origin(run: Run) -> str:
    """Where the network came from."""
    network, settings = run.network, run.settings
    size = (
        f"The network is {shape(network)}, with {network.parameters.size:,} weights and biases. "
        f"Each neuron is one hyperplane, so it has {counted(network.hyperplanes, 'hyperplane')}."
    )
    if run.held_out is None or "epochs" not in settings:
        return size + (f" Source: {settings['source']}." if "source" in settings else "")
    rule = (
        "the perceptron rule" if settings.get("activation") == "step" else settings.get("optimizer")
    )
    rule = {"adam": "Adam", "sgd": "SGD", "momentum": "SGD with momentum"}.get(str(rule), rule)
    epochs = counted(round(settings.get("epochs") or 0), "epoch")
    rows = counted(int((~run.held_out).sum()), "row")
    return f"{size} It was trained by {rule} for {epochs} on {rows}."


def judged_rows(run: Run) -> tuple[Array, str] | None:
    """The fairest rows to score on, and what to call them."""
    if not (fairest := run.fairest_split()):
        return None
    name, rows = fairest
    words = {
        "test_score": "{} that it never saw in training",
        "train_score": "the {} that it was trained on",
        "score": "these {}, which it may have seen in training",
    }[name]
    return rows, words.format(counted(int(rows.sum()), "row"))


def performance(run: Run) -> list[str]:
    """How well the network does, against the guess that needs no network."""
    if not run.data or not (judged := judged_rows(run)):
        return []
    (rows, which), data = judged, run.data
    known = run.splits().get("train_score", rows)
    said, y = run.decisions[rows], data.y[rows]
    own, trained = run.score_on(rows), run.score_on(known)
    if data.classes:
        commonest = np.bincount(data.y[known]).argmax()
        guess = float(np.mean(y == commonest))
        sentences = [
            f"On {which}, the network gets {(said == y).sum():,} right: {percent(own)}.",
            f"Always guessing the commonest class, {data.classes[commonest]},"
            f" gets {percent(guess)}.",
        ]
        if never := [str(data.classes[i]) for i in np.setdiff1d(data.y, run.decisions)]:
            sentences.append(f"It predicts {joined(never)} for no row at all.")
        seen = percent(trained)
    else:
        guess, mean = 0, standardiser(data.y[known])[0]
        sentences = [
            f"On {which}, the network is off by {amount(np.abs(said - y).mean())} on average, "
            f"and R² is {amount(own)}.",
            f"Always guessing the mean is off by {amount(np.abs(mean - y).mean())}.",
        ]
        seen = f"an R² of {amount(trained)}"
    if own <= guess and run.held_out is not None:
        sentences.append("So it has learnt nothing that a plain guess does not know.")
    if known is not rows:
        gap = ", so part of what it learnt fits only those rows" * (trained - own > 0.1)
        sentences.append(f"On its training rows it gets {seen}{gap}.")
    return sentences


def by_class(run: Run) -> list[list[str]]:
    """A table, headings first, of how each class fares."""
    if not run.data or not run.data.classes or not (judged := judged_rows(run)):
        return []
    classes, rows = run.data.classes, judged[0]
    counts = confusion(run.decisions[rows], run.data.y[rows], len(classes))
    table = [[run.data.label, "rows", "right", "taken for"]]
    for index, (name, row) in enumerate(zip(classes, counts, strict=True)):
        wrong = np.where(np.arange(len(row)) == index, 0, row)
        right = f"{row[index]:,} ({percent(row[index] / row.sum())})" if row.sum() else "–"
        rival = f"{classes[wrong.argmax()]} ({wrong.max():,})" if wrong.any() else "–"
        table.append([str(name), f"{row.sum():,}", right, rival])
    return table
