"""What a model makes of the same rows, as it trains."""

from typing import NamedTuple

import numpy as np

from planefold.importers.recording.capture import INPUT, Capture
from planefold.importers.recording.session import RecordingSession
from planefold.run.run import Run

ROWS = 1000
MOST = 12


class Snapshot(NamedTuple):
    epoch: float
    found: Capture


class Snapshots:
    """Takes any number of snapshots, and keeps the first, the last, and most of the early ones."""

    # Each costs a forward pass, so the calls between two grow by this share.
    growth = 0.1

    def __init__(self, session: RecordingSession) -> None:
        session.feed = session.feed.sampled(ROWS)
        self._session = session
        self._kept: list[Snapshot] = []

    @property
    def last_epoch(self) -> float | None:
        return self._kept[-1].epoch if self._kept else None

    def add(self, epoch: float) -> None:
        """Run the model now. Any snapshots from this epoch on are forgotten."""
        found = self._session.capture()
        if self._kept:  # The inputs stay as they were, so one copy serves all.
            first = self._kept[0].found
            inputs = [layer for layer in first.layers[:1] if layer.name == INPUT.name]
            layers = [*inputs, *found.layers[len(inputs) :]]
            found = found._replace(layers=layers, pictures=first.pictures)
        self._kept = [*(s for s in self._kept if s.epoch < epoch), Snapshot(epoch, found)]
        if len(self._kept) > MOST:
            times = np.sqrt([snapshot.epoch for snapshot in self._kept])
            del self._kept[1 + np.argmin(times[2:] - times[:-2])]

    def run(self) -> Run:
        """The last snapshot, with all of them as its checkpoints."""
        data, notes = self._session.feed.dataset(), []
        if len(data) == ROWS < data.rows_read:
            notes.append(
                f"Training was followed on a random sample of {ROWS:,} of the "
                f"{data.rows_read:,} rows, and the scores are theirs."
            )
        history = [(epoch, found._replace(pictures=None)) for epoch, found in self._kept]
        return self._session.run(self._kept[-1].found, history, notes)

    last_good_run = run
