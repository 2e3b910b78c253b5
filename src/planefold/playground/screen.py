"""A session as a page sees it: each request is answered with one frame.

Python only ever answers, so a slow page gets the latest picture and a closed one trains nothing.
Both ways, a message is a length, that many bytes of JSON, and then any binary parts.

A request has `events`, a list of [name, value]; `have`, the `number` of the last frame that the
page got; and `room`, each picture's size. An uploaded file follows, or for a download the open
tab's controls as JSON. A frame has its `number`, the `form`, the `link`, whether it is `playing`,
`pictures` as [name, length], and perhaps the name of a `file`, whose bytes come last. A page that
has the frame before is sent only what has changed.

An event is named for its control, and a gesture on a picture is "point/" and the picture's name.
A drag, there or on a slider, is many events of one name, and ends in one whose value is null.
"""

import json
import logging
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any, final

import numpy as np

from planefold import limits
from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.options import choice, real, whole
from planefold.playground.actions import ACTIONS
from planefold.playground.display import Display
from planefold.playground.downloads import DOWNLOADS, Work, download
from planefold.playground.editor import Editor
from planefold.playground.elements import Node, changes
from planefold.playground.form import PageForm
from planefold.playground.session import Session
from planefold.playground.state import UndoStack
from planefold.playground.upload import Upload
from planefold.render.wire import SceneFeed
from planefold.views.parts.playground_settings import SETTINGS, Span

MOST_JSON, MOST_EVENTS, LONGEST_VALUE = 100_000, 200, 4000
DRAGS = ("point", "rewind", *(name for name, s in SETTINGS.items() if isinstance(s.widget, Span)))
MALFORMED = "The page sent a message that could not be read, so it was ignored."
FAILED = "That failed, through a fault in Planefold. Python has printed the details."


def pack_message(header: dict[str, Any], *parts: bytes) -> bytes:
    text = json.dumps(header, separators=(",", ":")).encode()
    return b"".join([len(text).to_bytes(4, "little"), text, *parts])


def _unwrap(data: bytes) -> tuple[dict[str, Any], bytes]:
    length = int.from_bytes(data[:4], "little")
    try:
        header = json.loads(data[4 : 4 + length], parse_int=float) if length <= MOST_JSON else None
    except (ValueError, RecursionError):
        header = None
    if not isinstance(header, dict):
        raise PlanefoldError(MALFORMED)
    return header, data[4 + length :]


def is_tick(request: bytes) -> bool:
    """Whether a request only asks for the next picture, so that nobody is waiting on it."""
    return request[4:].startswith(b'{"events":[]')


@final
class Screen:
    def __init__(self, session: Session, upload_bytes: int = limits.UPLOAD_BYTES) -> None:
        self.session, self.upload_bytes = session, upload_bytes
        self.editor = editor = Editor(session)
        self.display = Display(session, editor)
        self._content, self._last = b"", ""
        # What the page holds: each picture's last frame, the thumbnails, and the form.
        self._feeds = defaultdict[str, SceneFeed](SceneFeed)
        self._shelf: dict[str, bytes] = {}
        self._form: Node = ""
        self._file: tuple[str, bytes] | None = None
        # Each takes the argument in an event's name, and its value. No name can hide another.
        self.actions: dict[str, Callable[[str, Any], object]] = dict(
            **{name: partial(action, session) for name, action in ACTIONS.items()},
            open=self._open,
            point=self._point,
            upload=self._upload,
            download=self._download,
            neuron=lambda _, value: editor.choose(*value.partition("/")[::2]),
            weight=editor.set_weight,
            tool=lambda _, value: editor.set_tool(value),
            brush=lambda _, value: editor.set_brush(value),
            clear=lambda _, value: editor.clear(self.display.look()[1]),
        )

    def answer(self, request: bytes) -> bytes:
        """Act on a request, train for the time that has passed, and draw."""
        session, have = self.session, None
        try:
            header, self._content = _unwrap(request)
            events, have = self._read(header)
        except PlanefoldError as error:
            events, session.notice = [], str(error)
        if any(value is not None and name != "open" for name, value in events):
            session.notice = ""
        for name, value in events:
            try:
                self._act(name, value)
            except PlanefoldError as error:
                session.notice = str(error)
            except Exception:  # Without an answer, the page would wait for ever.
                logging.getLogger(__name__).exception("Cannot act on %s", name)
                session.notice = FAILED
            self.editor.follow()
        self._content = b""
        session.tick()
        if have != self.display.frames:
            self._feeds.clear()
            self._shelf, self._form = {}, ""
        return self._frame(is_awaited=bool(events))

    def _read(self, header: dict[str, Any]) -> tuple[list[Any], object]:
        match header:
            case {"events": list(events), "have": have, "room": dict(room)}:
                if len(events) > MOST_EVENTS or not all(map(_is_event, events)):
                    raise PlanefoldError(MALFORMED)
                sizes = self.display.room
                for name in sizes.keys() & room.keys():
                    sizes[name] = tuple(_pair(room[name]).clip(60, 3000).round().tolist())
                return events, have
        raise PlanefoldError(MALFORMED)

    def _act(self, name: str, value: Any) -> None:
        action, _, argument = name.partition("/")
        is_drag = action in DRAGS
        fits = isinstance(value, str) or action == "point" or (is_drag and value is None)
        if action not in self.actions or not fits:
            raise PlanefoldError(MALFORMED)
        if not is_drag or name != self._last or value is None:
            self.editor.release()
        self._last = name
        if value is not None:
            self.actions[action](argument, value)

    def _open(self, _: str, link: str) -> None:
        """A page that comes back finds its work, whatever its link says."""
        if not self.display.frames:
            self.actions["link"]("", link)
            self.session.steps = UndoStack()

    def _point(self, picture: str, value: object) -> None:
        """The value is a place, or in the diagram one of its targets."""
        session, editor, diagram = self.session, self.editor, self.display.diagram
        if picture == "regions":
            editor.press(self.display.look()[1], _pair(value))
        elif picture == "loss":
            places = np.log10(1 + session.experiment.history.epochs)
            session.rewind(np.abs(places - _pair(value)[0]).argmin())
        elif picture == "network" and diagram:
            neurons = diagram.targets[1]
            editor.choose(*neurons[whole("The place", value, 0, len(neurons) - 1)])
            editor.tool = "line"

    def _upload(self, name: str, claimed: str) -> None:
        """A page sends only the size of a file that is too large."""
        size = max(real("A file's size", claimed, 0, 1e18), len(self._content))
        if size > self.upload_bytes:
            raise PlanefoldError(
                f"{name[:60]} has {size / 1e6:,.1f} MB, and the limit here is "
                f"{self.upload_bytes / 1e6:g} MB. Give its path to planefold play or pf.play."
            )
        upload = Upload.of(name, self._content)
        if upload.is_run:
            self.session.use_run(upload.read_run())
        else:
            self.session.try_table(upload.surveyed())

    def _download(self, _: str, kind: str) -> None:
        """Training pauses, so that a script and the run that it names agree."""
        kind, controls = choice("download", kind, DOWNLOADS), _controls(self._content)
        self.session.pause()
        self._file = download(kind, Work(self.session, partial(self.display.figure, controls)))

    def _frame(self, *, is_awaited: bool) -> bytes:
        session, shown = self.session, self.display.draw(is_awaited=is_awaited)
        shelf, form = self.display.shelf(), PageForm(session, self.editor, shown, self.upload_bytes)
        drawn = {name: new for name, new in shelf.items() if new != self._shelf.get(name)}
        drawn |= {name: self._feeds[name].next(scene) for name, scene in shown.scenes.items()}
        # What the reader typed may have been refused, so an answer puts every control right.
        before, self._form, self._shelf = "" if is_awaited else self._form, form.tree(), shelf
        (file, content), self._file = self._file or (None, b""), None
        header = {
            "number": self.display.frames,
            "form": changes(self._form, before),
            "link": session.options.link,
            "playing": session.playing,
            "pictures": [[name, len(picture)] for name, picture in drawn.items() if picture],
            "file": file,
        }
        return pack_message(header, *drawn.values(), content)


def _controls(content: bytes) -> dict[str, Array]:
    """Controls' values from JSON, in which a gap is null."""
    try:
        return {name: np.array(v, float) for name, v in json.loads(content or "{}").items()}
    except (AttributeError, TypeError, ValueError, OverflowError, RecursionError) as error:
        raise PlanefoldError(MALFORMED) from error


def _is_event(event: object) -> bool:
    match event:
        case [str(name), value]:
            return len(name) + len(str(value)) <= LONGEST_VALUE
    return False


def _pair(value: object) -> Array:
    match value:
        case [x, y]:
            return np.array([real("A place", part, -1e150, 1e150) for part in (x, y)])
    raise PlanefoldError(MALFORMED)
