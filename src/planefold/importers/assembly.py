"""Joining a model and the reading of its outputs, as a Run."""

from collections.abc import Sequence
from dataclasses import replace

from planefold.importers.answers import Answers
from planefold.importers.chance import chance_note
from planefold.network import Model, Network
from planefold.run.history import History
from planefold.run.run import Run

UNLABELLED_NOTE = (
    "No label was given, so the rows show what the model says of them, and there is no score. "
    "If a column holds the truth, name it with label= (--label)."
)


def as_run(
    model: Model,
    answers: Answers,
    *,
    source: str,
    notes: Sequence[str] = (),
    history: History | None = None,
) -> Run:
    """`source` says what the model was, and `notes` what was assumed in reading or running it."""
    data = answers.data
    settings = {"source": source, "threshold": answers.threshold}
    run = Run(
        model,
        data,
        held_out=data.held_out if data else None,
        history=history,
        settings={name: value for name, value in settings.items() if value is not None},
        notes=(*notes, *answers.notes),
        embeds=isinstance(model, Network) and not answers.answers,
    )
    if not data or not answers.answers:
        return run
    if not data.label:
        data = replace(data, y=run.decisions)
        return replace(run, data=data, notes=(*run.notes, UNLABELLED_NOTE))
    note = chance_note(run, data, answers)
    return replace(run, notes=(note, *run.notes)) if note else run
