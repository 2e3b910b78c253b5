"""A session as a page sees it: each request is answered with one frame.

Python only ever answers, so a slow page gets the latest picture and a closed one trains nothing.
Both ways, a message is a length, that many bytes of JSON, and then any binary parts.

A request has `events`, a list of [name, value]; `have`, the checksum of each picture that the
page holds; and `room`, each picture's size. An uploaded file follows. A frame has the `form`, the
`link`, whether it is `playing`, the new `pictures` as [name, checksum, length], and perhaps the
name of a `file`, whose bytes come last.
"""

import json
import logging
import zlib
from dataclasses import replace
from typing import Any, final

import numpy as np

from planefold import limits
from planefold.arrays import Array
from planefold.data.sources import BUILT_IN
from planefold.errors import PlanefoldError
from planefold.options import real, whole
from planefold.playground import pictures
from planefold.playground.actions import ACTIONS
from planefold.playground.downloads import DOWNLOADS, Work, download
from planefold.playground.form import Form
from planefold.playground.network_panel import NetworkPanel
from planefold.playground.options import one_of
from planefold.playground.session import Session
from planefold.playground.sidebar import SHELF
from planefold.playground.upload import Upload
from planefold.render.wire import pack
from planefold.scene import Mark
from planefold.views.dense_context import DenseContext
from planefold.views.parts.maps.chart import Chart

MOST_JSON, MOST_EVENTS, LONGEST_VALUE, LONGEST_NOTICE = 100_000, 200, 4000, 500
ROOM = {"network": (620.0, 360.0), "loss": (320.0, 70.0)}
# While training, a better plane is looked for once in so many frames.
SEARCH_EVERY = 10
MALFORMED = "The page sent a message that could not be read, so it was ignored."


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
        self._room = dict(ROOM)
        self._frames = self._data_count = 0
        self._chart: Chart | None = None
        self._board: NetworkPanel | None = None
        self._file: tuple[str, bytes] | None = None
        self._thumbnails: dict[str, tuple[Any, bytes]] = {}
        self._outline: tuple[Any, list[Mark]] = None, []

    def answer(self, request: bytes) -> bytes:
        """Act on a request, train for the time that has passed, and draw."""
        session, have = self.session, dict[str, Any]()
        try:
            header, content = _unwrap(request)
            events, have = self._read(header)
        except PlanefoldError as error:
            events, session.notice = [], str(error)
        if any(value is not None and name != "open" for name, value in events):
            session.notice = ""
        for name, value in events:
            try:
                self._act(name, value, content)
            except PlanefoldError as error:
                session.notice = str(error)[:LONGEST_NOTICE]
        session.tick()
        return self._frame(have)

    def _read(self, header: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        match header:
            case {"events": list(events), "have": dict(have), "room": dict(room)} if len(
                events
            ) <= MOST_EVENTS and all(map(_is_event, events)):
                for name in ROOM.keys() & room.keys():
                    self._room[name] = tuple(_pair(room[name]).clip(60, 3000).round().tolist())
                return events, have
        raise PlanefoldError(MALFORMED)

    def _act(self, name: str, value: Any, content: bytes) -> None:
        session, (action, _, argument) = self.session, name.partition("/")
        if action == "open":  # A page that comes back finds its work, whatever its link says.
            action, value = "link", "" if self._frames else value
        if action == "regions":
            session.press(self._look()[1], None if value is None else _pair(value))
        elif action in ("network", "loss"):
            self._point(action, value)
        elif action == "upload":
            self._upload(argument, value, content)
        elif action == "clear":
            session.paint(self._look()[1], None)
        elif action == "download":
            name = one_of("download", value, DOWNLOADS)
            self._file = name, download(name, self._work())
        elif action in ACTIONS and isinstance(value, str):
            ACTIONS[action](session, argument, value)
        else:
            raise PlanefoldError(MALFORMED)

    def _point(self, picture: str, value: Any) -> None:
        session = self.session
        if value is not None and picture == "loss":
            places = np.log10(1 + session.experiment.history.epochs)
            session.rewind(np.abs(places - _pair(value)[0]).argmin())
        elif value is not None and self._board:
            neurons = self._board.targets[1]
            session.choose(*neurons[whole("The place", value, 0, len(neurons) - 1)])
            session.tool = "look" if "weights" in session.options.hide else "line"

    def _upload(self, name: str, claimed: Any, content: bytes) -> None:
        """A page sends only the size of a file that is too large."""
        size = max(real("A file's size", claimed, 0, 1e18), len(content))
        if size > self.upload_bytes:
            raise PlanefoldError(
                f"{name[:60]} has {size / 1e6:,.1f} MB, and the limit here is "
                f"{self.upload_bytes / 1e6:g} MB. Give its path to planefold play or pf.play."
            )
        session = self.session
        session.upload = Upload(name, content)
        session.read_upload(label=session.upload.likely_label)

    def _work(self) -> Work:
        session, options = self.session, self.session.options
        source = (options.data, options.shape) if options.data in BUILT_IN else None
        if options.data == "uploaded" and session.upload and session.upload.options:
            source = session.upload.name, session.upload.options
        theme = "dark" if options.theme == "dark" else "light"
        return Work(session.run, options.view, theme, source)

    def _look(self) -> tuple[DenseContext, Chart]:
        """The run as views see it, and the chart of its input."""
        session, last = self.session, self._chart
        run = session.run
        if last and last.context.run.data is run.data:
            context = replace(last.context, run=run)
        else:
            context, self._data_count = DenseContext.of(run), self._data_count + 1
            if session.options.data == "painted":  # A sample could leave out what was just painted.
                every = np.arange(len(session.experiment.data))
                context = replace(context, shown=every, bounds=session.bounds)
        # A plane must not swing round under a hand that is moving a line.
        due = self._frames % SEARCH_EVERY == 0 if session.playing else session.tool != "line"
        self._chart = pictures.steady_chart(context, last, due)
        return context, self._chart

    def _frame(self, have: dict[str, Any]) -> bytes:
        session, (context, chart) = self.session, self._look()
        self._frames += 1
        drawn, said = self._pictures(context, chart)
        # A view's controls, such as X, are forgotten when they would no longer make sense.
        edition = f"{self._data_count} {context.network.sizes}"
        form = Form(session, context, said, edition, self.upload_bytes).tree()
        sums = {name: zlib.crc32(picture) for name, picture in drawn.items()}
        new = [name for name in drawn if have.get(name) != sums[name]]
        (file, content), self._file = self._file or (None, b""), None
        header = {
            "form": form,
            "link": session.options.link,
            "playing": session.playing,
            "pictures": [[name, sums[name], len(drawn[name])] for name in new],
            "file": file,
        }
        return pack_message(header, *(drawn[name] for name in new), content)

    def _pictures(self, context: DenseContext, chart: Chart) -> tuple[dict[str, bytes], str]:
        """Each picture by name, and the network's caption or the reason that there is no view."""
        session, options, experiment = self.session, self.session.options, self.session.experiment
        drawn = {f"data/{name}": pictures.built_in_thumbnail(name) for name in SHELF}
        for name, data in session.own.items():
            if self._thumbnails.get(name, [None])[0] is not data:
                self._thumbnails[name] = data, pictures.thumbnail(data)
            drawn[f"data/{name}"] = self._thumbnails[name][1]
        drawn["loss"] = pack(
            pictures.losses(
                experiment.history, experiment.position, session.pinned, self._room["loss"]
            )
        )
        if options.view != "network":
            try:
                scene = pictures.view(options.view, context, session.playing)
                return drawn | {options.view: pack(scene)}, ""
            except PlanefoldError as error:
                return drawn, str(error)
            except Exception:  # The page must stay usable, or the work in it would be lost.
                logging.getLogger(__name__).exception("Cannot draw %s", options.view)
                return drawn, "This view could not be drawn for this network."
        if self._outline[0] != (chart, session.pinned):
            marks = (
                pictures.pinned_outline(context, chart, session.pinned) if session.pinned else []
            )
            self._outline = (chart, session.pinned), marks
        self._board = NetworkPanel(context, chart, self._room["network"], session.chosen)
        regions = pictures.regions(
            context,
            chart,
            tests=options.tests,
            hard=options.hard,
            moving=session.playing,
            tool=session.tool,
            chosen=session.chosen,
            pinned=self._outline[1],
        )
        drawn |= {"network": pack(self._board.scene), "regions": pack(regions)}
        return drawn, self._board.caption


def _is_event(event: Any) -> bool:
    match event:
        case [str(name), value]:
            return len(name) + len(str(value)) <= LONGEST_VALUE
    return False


def _pair(value: Any) -> Array:
    match value:
        case [x, y]:
            return np.array([real("A place", part, -1e150, 1e150) for part in (x, y)])
    raise PlanefoldError(MALFORMED)
