"""Seeded runs of sensible, odd and broken messages, none of which may break a playground."""

import random

import numpy as np
import pytest
from playground.driving import Reader, opened, request, sensible, warning

from planefold.playground.options import NAMES
from planefold.playground.screen import MALFORMED, pack_message

ODD = [
    "", "0", "-1", "1", "2.5", "64", "1e9", "1e-9", "1e400", "nan", "none", "auto", "true", "step",
    "a,b", "3,3", "<b>", "\ud800", "x-9", "%", "data=painted", None, 7, 10**400, True, [], {},
    [1], [0, 0], [1e140, -1e140], ["a", None], [[1], [2]],
]  # fmt: skip
OTHERS = ["point/regions", "point/network", "point/loss", "open", "link", "brush", "nothing"]


def odd(rng, reader):
    shown = [control[1]["name"] for control in reader.controls]
    name = rng.choice(rng.choice([shown, NAMES, OTHERS]))
    return [(name + rng.choice(["", "", "/1", "/0", "/x", "/99"]), rng.choice(ODD))]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(4))
def test_any_messages_leave_a_working_playground(seed, caplog):
    rng, reader = random.Random(seed), Reader()
    for _ in range(120):
        events = sensible(rng, reader) if rng.random() < 0.6 else odd(rng, reader)
        print(events)
        reader.send(*events, content=rng.choice([b"", rng.randbytes(40)]))
        history = reader.run.history
        assert np.isfinite(history.parameters).all() and np.isfinite(history.train_loss).all()
        assert (np.diff(history.epochs) > 0).all() and "loss" in reader.pictures
    assert not caplog.records


def test_damaged_requests_are_ignored():
    rng, reader = random.Random(0), Reader()
    reader.do("step")
    before, good = reader.run.network.parameters, request(("reset", ""))
    damaged = [good[:cut] for cut in range(0, len(good), 5)] + [rng.randbytes(n) for n in range(12)]
    damaged += [
        pack_message({"events": events, "have": {}, "room": {}}) for events in (5, [5], [[1, 2]])
    ]
    damaged += [
        pack_message({"events": [], "have": {}, "room": {"loss": "wide"}}),
        pack_message({}),
    ]
    damaged += [request(*[("reset", "")] * 201), request(("reset", "x" * 5000))]
    damaged += [(50_000).to_bytes(4, "little") + b"[" * 50_000]
    for message in damaged:
        said = warning(opened(reader.screen.answer(message))[0])
        assert said == MALFORMED
    np.testing.assert_array_equal(reader.run.network.parameters, before)
