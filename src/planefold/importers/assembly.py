"""Joining a model and the reading of its outputs, as a Run."""

from collections.abc import Sequence
from dataclasses import replace

from planefold.importers.answers import Answers
from planefold.importers.chance import chance_note
from planefold.network import Model, Network
from planefold.run.history import History
from planefold.run.run import Run

UNLABELLED_NOTE = (
    "No label was given, so the rows show what the model says of them, and there is no score.\n"
    "If a column holds the truth, name it with label= (--label)."
)
LOGARITHM_NOTE = "The model ends in log-softmax. Its answers are shown as probabilities."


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
        embeds=isinstance(model, Network) and not answers.answers,
    )
    notes = [*notes, _sample_note(run), *answers.notes]
    if answers.answers and answers.outputs.is_log_softmax:
        notes.insert(0, LOGARITHM_NOTE)
    if data and answers.answers and data.label:
        notes.insert(0, chance_note(run, data, answers))
    elif data and answers.answers:
        data = replace(data, y=run.decisions)
        notes.append(UNLABELLED_NOTE)
    return replace(run, data=data, notes=tuple(filter(None, notes)))


def _sample_note(run: Run) -> str:
    shown, count = len(run.space_rows), len(run.data or ())
    scored = " The scores count every row." if run.answers else ""
    note = f"The layers show a random sample of {shown:,} of the {count:,} rows.{scored}"
    return note if shown < count else ""
