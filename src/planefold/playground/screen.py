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
from typing import Any, final

import numpy as np

from planefold import limits
from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.options import choice, real
from planefold.playground.display import Display, pair_of
from planefold.playground.downloads import DOWNLOADS, download
from planefold.playground.elements import actions, changes
from planefold.playground.form import page
from planefold.playground.options import NAMES
from planefold.playground.session import Session
from planefold.playground.sidebar import sidebar
from planefold.playground.upload import Upload
from planefold.playground.work import UndoStack
from planefold.render.wire import SceneFeed
from planefold.scene import Scene
from planefold.views.parts.playground_settings import SETTINGS, Span

MOST_JSON, MOST_EVENTS, LONGEST_VALUE = 100_000, 200, 4000
DRAGS = ("point", "rewind", *(name for name, s in SETTINGS.items() if isinstance(s.widget, Span)))
MALFORMED = "The page sent a message that could not be read, so it was ignored."
FAILED = "That failed, through a fault in Planefold. Python has printed the details."


def pack_message(header: dict[str, Any], *parts: bytes) -> bytes:
    text = json.dumps(header, separators=(",", ":")).encode()
    return b"".join([len(text).to_bytes(4, "little"), text, *parts])


def is_tick(request: bytes) -> bool:
    """Whether a request only asks for the next picture, so that nobody is waiting on it."""
    return request[4:].startswith(b'{"events":[]')


@final
class Screen:
    def __init__(self, session: Session, upload_bytes: int = limits.UPLOAD_BYTES) -> None:
        self.session, self.display, self.upload_bytes = session, Display(session), upload_bytes
        # What the page holds: the form, and each picture's last scene and frame.
        self._sidebar = sidebar(session, upload_bytes)
        self._form = page(self.display, self._sidebar)
        self._scenes: dict[str, Scene] = {}
        self._feeds = defaultdict[str, SceneFeed](SceneFeed)
        self._dragged: str | None = None
        self._file: tuple[str, bytes] | None = None

    def answer(self, request: bytes) -> bytes:
        """Act on a request, train for the time that has passed, and draw."""
        session = self.session
        try:
            events, have, content = self._read(request)
        except PlanefoldError:
            events, have, content, session.notice = [], None, b"", MALFORMED
        if any(value is not None and name != "open" for name, value in events):
            session.notice = ""
        for place, (name, value) in enumerate(events):
            try:
                if place:
                    self._catch_up(name)
                self._act(name, value, content)
            except PlanefoldError as error:
                session.notice = str(error)
            except Exception:  # Without an answer, the page would wait for ever.
                logging.getLogger(__name__).exception("Cannot act on %s", name)
                session.notice = FAILED
            self.display.tools.follow()
        session.tick()
        return self._frame(is_awaited=bool(events), is_behind=have != self.display.frames)

    def _read(self, request: bytes) -> tuple[list[Any], object, bytes]:
        """The events, the last frame that the page has, and the bytes after the JSON."""
        end = 4 + int.from_bytes(request[:4], "little")
        match _json(request[4:end]) if end <= 4 + MOST_JSON else None:
            case {"events": list(events), "have": have, "room": dict(room)}:
                if len(events) <= MOST_EVENTS and all(map(_is_event, events)):
                    sizes = self.display.room
                    for name in sizes.keys() & room.keys():
                        sizes[name] = tuple(pair_of(room[name]).clip(60, 3000).round().tolist())
                    return events, have, request[end:]
        raise PlanefoldError(MALFORMED)

    def _catch_up(self, name: str) -> None:
        """An event acts on the page as those before it have left it. A drag keeps its control."""
        self.display.look()
        if name != self._dragged:
            self._form = page(self.display, sidebar(self.session, self.upload_bytes))

    def _act(self, name: str, value: Any, content: bytes) -> None:
        session, (kind, _, argument) = self.session, name.partition("/")
        if name != self._dragged or value is None:
            self.display.tools.release()
        self._dragged = name if kind in DRAGS and value is not None else None
        if value is None:
            return
        if name == "link":
            session.follow(value)
        elif name == "open":
            if not self.display.frames:  # A page that comes back finds its work, whatever its link.
                session.follow(value)
                session.steps = UndoStack()
        elif name == "download":
            session.pause()  # So that a script and the run that it names agree.
            self._file = download(choice(name, value, DOWNLOADS), self.display, _controls(content))
        elif kind == "upload":
            self._upload(argument, value, content)
        elif act := dict(actions(self._form)).get(name):
            act(value)
        elif name in NAMES:
            session.set(**{name: value})
        else:
            raise PlanefoldError("That control is no longer on the page.")

    def _upload(self, name: str, claimed: str, content: bytes) -> None:
        """A page sends only the size of a file that is too large."""
        size = max(real("A file's size", claimed, 0, 1e18), len(content))
        if size > self.upload_bytes:
            raise PlanefoldError(
                f"{name[:60]} has {size / 1e6:,.1f} MB, and the limit here is "
                f"{self.upload_bytes / 1e6:g} MB. Give its path to planefold play or pf.play."
            )
        upload = Upload.of(name, content)
        if upload.is_run:
            self.session.use_run(upload.read_run())
        else:
            self.session.try_table(upload.surveyed({}))

    def _frame(self, *, is_awaited: bool, is_behind: bool) -> bytes:
        if is_behind:
            self._feeds.clear()
            self._scenes.clear()
        scenes, last = self.display.draw(is_awaited=is_awaited), self._scenes
        drawn = {n: self._feeds[n].next(s) for n, s in scenes.items() if s is not last.get(n)}
        # What the reader typed may have been refused, so an answer puts every control right.
        before = None if is_awaited or is_behind else self._form
        if not before:  # Training alone changes no setting.
            self._sidebar = sidebar(self.session, self.upload_bytes)
        self._form, self._scenes = page(self.display, self._sidebar), scenes
        (file, content), self._file = self._file or (None, b""), None
        header = {
            "number": self.display.frames,
            "form": changes(self._form, before),
            "link": self.session.options.link,
            "playing": self.session.playing,
            "pictures": [[name, len(picture)] for name, picture in drawn.items() if picture],
            "file": file,
        }
        return pack_message(header, *drawn.values(), content)


def _json(text: bytes) -> Any:
    try:
        return json.loads(text, parse_int=float)
    except (ValueError, RecursionError) as error:
        raise PlanefoldError(MALFORMED) from error


def _controls(content: bytes) -> dict[str, Array]:
    """Controls' values from JSON, in which a gap is null."""
    try:
        return {name: np.array(v, float) for name, v in _json(content or b"{}").items()}
    except (AttributeError, TypeError, ValueError) as error:
        raise PlanefoldError(MALFORMED) from error


def _is_event(event: object) -> bool:
    """A value is text, but for a place in a picture and for the end of a drag."""
    match event:
        case [str(name), value] if len(name) + len(str(value)) <= LONGEST_VALUE:
            return isinstance(value, str) or value is None or name.startswith("point/")
    return False
