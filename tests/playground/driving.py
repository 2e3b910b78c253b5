"""Driving a playground as its page does, and starting the real server."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import planefold as pf
from planefold.playground.screen import Screen, pack_message
from planefold.playground.session import Session
from planefold.scene import default_value

PENGUINS = (Path(pf.__file__).parent / "data" / "penguins.csv").read_bytes()
CLEAR = [("tool", "paint"), ("clear", "")]
COMMAND = [sys.executable, "-c", "from planefold.cli import main; main()", "play", "--no-open"]


@contextmanager
def served(*arguments):
    """`planefold play` on a free port. Gives the process and the address that it printed."""
    command = [*COMMAND, "--port", "0", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.send_signal(signal.SIGINT)


def request(*events, content=b"", have=None):
    return pack_message({"events": events, "have": have, "room": {}}, content)


def opened(frame):
    """A frame's header, its pictures by name, and its file."""
    start = 4 + int.from_bytes(frame[:4], "little")
    header, pictures = json.loads(frame[4:start]), {}
    for name, length in header["pictures"]:
        pictures[name], start = frame[start : start + length], start + length
    return header, pictures, frame[start:]


def elements(node):
    if not isinstance(node, str):
        yield node
        for child in node[2:]:
            yield from elements(child)


def words(node):
    return node if isinstance(node, str) else " ".join(map(words, node[2:]))


def warning(header):
    return "".join(e[2] for e in elements(header["form"]) if "pg-warning" in e[1].get("class", ""))


class Reader:
    """Uses a playground without a browser."""

    def __init__(self, source="fruit", **options):
        self.session = Session(source, options)
        self.screen = Screen(self.session)
        self.send(("open", ""))

    def send(self, *events, content=b""):
        """Gives the warning that the page then shows."""
        frame = self.screen.answer(request(*events, content=content))
        self.header, self.pictures, self.file = opened(frame)
        return warning(self.header)

    def do(self, name, value="", times=1):
        assert not self.send(*[(name, value)] * times)

    def upload(self, name, content):
        return self.send((f"upload/{name}", str(len(content))), content=content)

    def stroke(self, *places):
        events = [("point/regions", list(place)) for place in places]
        assert not self.send(*events, ("point/regions", None))

    def download(self, kind, **controls):
        """The file's bytes. `controls` are those of the open tab's figure."""
        assert not self.send(("download", kind), content=json.dumps(controls).encode())
        return self.file

    def panel(self, picture):
        return self.screen.display.draw()[picture].panels[0]

    def marks(self, picture, name):
        return [mark for mark in self.panel(picture).marks if mark.name == name]

    def column(self, picture, name, key="xy", which=0):
        return default_value(getattr(self.marks(picture, name)[which], key))

    def control(self, name):
        """The attributes of the first control of that name."""
        return next(e[1] for e in self.controls if e[1]["name"] == name)

    @property
    def hint(self):
        return next(e[2] for e in elements(self.header["form"]) if e[1].get("class") == "pg-notice")

    @property
    def chart(self):
        return self.screen.display.chart

    @property
    def run(self):
        return self.session.run

    @property
    def controls(self):
        return [e for e in elements(self.header["form"]) if "name" in e[1]]


def sensible(rng, reader):
    """What a reader could do with one of the controls on the page."""
    if rng.random() < 0.3:
        x0, x1, y0, y1 = reader.chart.frame.window
        places = [[rng.uniform(x0, x1), rng.uniform(y0, y1)] for _ in range(3)]
        first = [("tool", rng.choice(["paint", "line"])), ("view", "network")]
        return [*first, *(("point/regions", place) for place in places), ("point/regions", None)]
    usable = [e for e in reader.controls if not e[1]["name"].startswith(("download", "hiding"))]
    tag, attributes, *_ = control = rng.choice(usable)
    value = attributes.get("value", "")
    if tag == "select":
        value = rng.choice(list(elements(control))[1:])[1]["value"]
    elif attributes.get("type") == "range":
        value = str(rng.choice([attributes["min"], attributes["max"]]))
    elif attributes.get("type") == "number":
        value = rng.choice(["0", "1", "3", "12"])
    elif attributes.get("type") == "checkbox":
        value = str(not attributes["checked"])
    return [(attributes["name"], value), *[("step", "")] * rng.choice([0, 0, 2])]
