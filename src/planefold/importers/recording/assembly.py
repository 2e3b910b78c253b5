"""Joining what was captured of a model to the rows' labels, as a Run."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import logit

from planefold.data.dataset import Dataset
from planefold.errors import PlanefoldError
from planefold.importers.dense.chain import NotFinite
from planefold.importers.recording.answers import Answers, as_scores, chance_notes
from planefold.importers.recording.capture import Capture
from planefold.importers.recording.head import dense_head
from planefold.network import Network
from planefold.network.model import probability
from planefold.run.recording import Recording
from planefold.run.run import Run


def check_finite(found: Capture, data: Dataset) -> None:
    places = [(f"layer {layer.name!r}", layer.values, found.rows) for layer in found.layers]
    if found.outputs is not None:
        places.append(("the outputs", found.outputs, np.arange(len(data))))
    for place, values, rows in places:
        if not (sound := np.isfinite(values).all(axis=1)).all():
            raise NotFinite(
                f"Row {data.row_numbers[rows[sound.argmin()]]} has NaN or infinity in {place}. "
                "Check that row's inputs, and that the model's training did not diverge."
            )


def as_recording(found: Capture, matched: Answers, threshold: Any) -> Recording:
    """With the scores and the head, if the model answers the label."""
    classes = matched.data.classes
    cut = _cut(threshold, matched)
    recording = Recording(tuple(found.layers), found.rows, pictures=found.pictures)
    if not matched.answers or found.outputs is None:
        return recording
    scores = as_scores(found.outputs, classifies=bool(classes))
    scores[:, 0] += cut
    recording = replace(recording, scores=scores, cut=cut)
    body = found.layers[:-1] if found.ends_with_outputs else found.layers
    if not body or not found.weights:
        return recording
    layer = dense_head(found.weights, body[-1].values, found.outputs[found.rows])
    if layer is None:
        return recording
    names = [f"unit {number + 1}" for number in range(layer.inputs)]
    head = Network([layer], names, classes, cut=cut)
    if layer.activation == "identity" and classes:  # Logits can lie between 0 and 1 by chance.
        scores = np.pad(found.outputs, ((0, 0), (len(classes) - layer.width, 0)))
        scores[:, 0] += cut
    return replace(recording, layers=tuple(body), scores=scores, head=head)


def as_run(
    recording: Recording,
    matched: Answers,
    *,
    source: str,
    notes: Sequence[str] = (),
    threshold: Any = None,
) -> Run:
    data, notes = matched.data, [*notes, *matched.notes]
    if len(recording.rows) < len(data):
        scored = " The scores count every row." if matched.answers else ""
        notes.append(
            f"The layers show a random sample of {len(recording.rows):,} of the {len(data):,} "
            f"rows.{scored}"
        )
    if (scores := recording.scores) is not None:
        notes[:0] = chance_notes(scores.argmax(axis=1) if data.classes else scores[:, 0], data)
    settings = {"source": source} | (
        {} if threshold is None else {"threshold": probability(threshold)}
    )
    return Run(recording, data, data.held_out, settings=settings, notes=tuple(notes))


def _cut(threshold: Any, matched: Answers) -> float:
    if threshold is None:
        return 0.0
    if not matched.answers or len(matched.data.classes) != 2:
        raise PlanefoldError(
            "threshold= (--threshold) is for a model that chooses between two classes."
        )
    return float(logit(probability(threshold)))
