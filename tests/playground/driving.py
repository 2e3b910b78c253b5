"""Driving a playground as its page does, and starting the real server."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np

from planefold.playground.screen import Screen, pack_message
from planefold.playground.session import Session
from planefold.render.wire import NO_PLACE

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
    return pack_message({"events": events, "have": have or {}, "room": {}}, content)


def opened(frame):
    """A frame's header, its pictures by name, and its file."""
    start = 4 + int.from_bytes(frame[:4], "little")
    header, pictures = json.loads(frame[4:start]), {}
    for name, _, length in header["pictures"]:
        pictures[name], start = frame[start : start + length], start + length
    return header, pictures, frame[start:]


def elements(node):
    if not isinstance(node, str):
        yield node
        for child in node[2:]:
            yield from elements(child)


def warning(header):
    return "".join(e[2] for e in elements(header["form"]) if "pg-warning" in e[1].get("class", ""))


def column(picture, mark, key):
    """A stored column of a named mark, from a packed scene."""
    start = 4 + int.from_bytes(picture[:4], "little")
    scene = json.loads(picture[4:start])
    found = next(m for m in scene["panels"][0]["viewports"][1]["marks"] if m["name"] == mark)
    value = scene["nodes"][found["columns"][key]][2]
    if "data" in value:
        return np.reshape(value["data"], value["shape"])
    flat = np.frombuffer(picture, value["type"], np.prod(value["shape"]), start + value["offset"])
    array = flat.reshape(value["shape"])
    if "step" in value:
        return np.where(array == NO_PLACE, np.nan, value["low"] + array * np.array(value["step"]))
    return array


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
        return self.send((f"upload/{name}", len(content)), content=content)

    def stroke(self, *places):
        assert not self.send(*(("regions", list(place)) for place in places), ("regions", None))

    @property
    def run(self):
        return self.session.run

    @property
    def controls(self):
        return [e for e in elements(self.header["form"]) if "name" in e[1]]
