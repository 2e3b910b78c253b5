"""The playground in a notebook cell."""

from typing import final

import anywidget
import traitlets

from planefold.playground import assets
from planefold.playground.screen import Screen
from planefold.playground.session import Session
from planefold.run.run import Run

# Jupyter drops a connection that sends 10 MiB at once.
UPLOAD_BYTES = 8_000_000


@final
class Playground(anywidget.AnyWidget):
    """A live playground. It trains while its cell is on a page and the kernel is free."""

    _esm = assets.script("notebook.js")
    styles = traitlets.Unicode(assets.style()).tag(sync=True)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._screen = Screen(session, UPLOAD_BYTES)
        self.on_msg(self._answer)

    def __repr__(self) -> str:
        return f"<Playground: {self.run!r}>"

    @property
    def run(self) -> Run:
        """The run as it stands, for any view, or to save."""
        return self._screen.session.run

    def _answer(self, _: object, view: object, buffers: list[memoryview]) -> None:
        # One widget may be shown in several places, so the answer names the one that asked.
        self.send(view, [self._screen.answer(b"".join(buffers))])


def play(data: object = "fruit", **options: object) -> Playground:
    """The playground, as a widget whose `run` is the current Run.

    `data` is a Run to go on from, or anything that `dataset` takes. `options` are those of
    `train`, where `epochs` is the epoch to stop at, and any setting that a link can hold.
    """
    return Playground(Session(data, options))
