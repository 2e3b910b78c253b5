"""No control loses the reader's work, and Undo brings back whatever one replaced."""

import random

import numpy as np
import pytest
from playground.driving import CLEAR, PENGUINS, Reader, sensible

import planefold as pf
from planefold.playground.work import SMALLEST_STEP


@pytest.fixture
def reader():
    reader = Reader()
    reader.do("step", times=3)
    return reader


def work(reader):
    run = reader.run
    return run.history.parameters.tolist(), run.data.X.tolist(), run.notes, reader.header["link"]


PAINT = [("tool", "paint"), ("point/regions", [140, 4]), ("point/regions", [150, 4])]
CHANGES = {
    "Reset": [("reset", "")],
    "the change of data": [("data", "ring")],
    "the change of network": [("widen/1", "1")],
    "setting “Learning rate”": [("learning_rate", "0.3"), ("step", "")],
    "the typed weight": [("weight/0", "2")],
    "the painting": [*PAINT, ("point/regions", None)],
    "clearing the points": CLEAR,
}


@pytest.mark.parametrize("what", CHANGES)
def test_each_change_is_undone_and_redone(reader, what):
    before = work(reader)
    assert not reader.send(*CHANGES[what])
    after = work(reader)
    assert after != before and reader.control("undo")["title"] == f"Undo {what}"
    reader.do("undo")
    assert work(reader) == before and reader.control("undo")["aria-disabled"] == "true"
    reader.do("redo")
    assert work(reader) == after
    assert "nothing to redo" in reader.send(("redo", ""))


def test_training_goes_on_after_an_undo_as_if_nothing_had_happened(reader):
    assert not reader.send(("weight/0", "2"), ("step", ""), ("undo", ""), ("step", ""))
    undisturbed = Reader()
    undisturbed.do("step", times=4)
    assert work(reader) == work(undisturbed)


def test_undo_brings_back_the_epochs_that_a_rewind_trained_over(reader):
    before = work(reader)
    assert not reader.send(("rewind", "1"), ("step", ""), ("undo", ""), ("rewind", "3"))
    assert work(reader) == before


def test_a_slider_drawn_through_many_values_is_one_step(reader):
    before = work(reader)
    for count in range(100, 2500, 50):
        reader.do("rows", str(count))
        reader.session.experiment.advance(1, seconds=9)  # As if it were playing.
    assert not reader.send(("rows", None), ("rows", "60"), ("rows", None), ("undo", ""))
    assert len(reader.run.data) == 2450
    reader.do("undo")
    assert work(reader) == before


def test_each_ticked_column_is_a_step():
    reader = Reader()
    assert not reader.upload("penguins.csv", PENGUINS)
    assert not reader.send(("column/1", "false"), ("column/2", "false"), ("undo", ""))
    assert len(reader.run.data.features) == 3


def test_a_change_in_mid_run_keeps_the_optimisers_memory(reader):
    assert not reader.send(("epochs", "9"), ("step", ""))
    np.testing.assert_array_equal(
        reader.run.network.parameters,
        pf.train("fruit", hidden=[4, 2], epochs=4, restarts=1).network.parameters,
    )


def test_small_changes_never_push_out_a_trained_network(reader, monkeypatch):
    monkeypatch.setattr("planefold.playground.work.MOST_NUMBERS", 5 * SMALLEST_STEP)
    before = work(reader)
    assert not reader.send(*[("weights", ""), ("step", "")] * 40)
    assert len(reader.session.steps.done) == 5
    reader.do("undo", times=5)
    assert work(reader) == before


def test_training_that_was_undone_outlives_the_next_change(reader):
    assert not reader.send(("data", "ring"), ("step", ""))
    ring = work(reader)
    assert not reader.send(("undo", ""), ("l2", "0.1"), ("undo", ""), ("undo", ""))
    assert work(reader) == ring


def networks(session):
    """Every checkpoint that Undo and Redo can reach, as bytes."""
    steps = [*session.steps.done, ("", session.work), *session.steps.undone]
    return {row.tobytes() for _, each in steps for row in each.experiment.history.parameters}


@pytest.mark.parametrize("seed", range(5))
def test_no_gestures_lose_a_trained_network(seed):
    rng, reader, trained = random.Random(seed), Reader(), set()
    for _ in range(70):
        events = rng.choice([sensible(rng, reader), drag(rng, reader), [("undo", "")]])
        print(events)
        reader.send(*events)
        reader.send(("play", "false"), ("epochs", ""))
        if rng.random() < 0.4 and not reader.send(("step", "")):
            trained.add(reader.run.network.parameters.tobytes())
        assert trained <= networks(reader.session)
    # The buttons themselves reach them all.
    reader.send(*[("redo", "")] * 150)
    found = {row.tobytes() for row in reader.session.experiment.history.parameters}
    while not reader.send(("undo", "")):
        found |= {row.tobytes() for row in reader.session.experiment.history.parameters}
    assert len(trained) > 15 and trained <= found


def drag(rng, reader):
    """One of the page's sliders, drawn through many values."""
    slider = rng.choice([e[1] for e in reader.controls if e[1].get("type") == "range"])
    low, step = slider["min"], slider["step"]
    values = [min(low + n * step, slider["max"]) for n in range(rng.choice([1, 3, 35]))]
    return [*((slider["name"], f"{value:g}") for value in values), (slider["name"], None)]


def test_a_click_on_the_data_in_use_changes_nothing(reader):
    assert not reader.send(("noise", "2"), ("step", ""))
    before = work(reader)
    reader.do("data", "fruit")
    assert work(reader) == before


def test_the_same_table_and_columns_again_change_nothing():
    reader = Reader()
    assert not reader.upload("penguins.csv", PENGUINS)
    reader.do("step")
    before = work(reader)
    assert not reader.send(("columns", "")) and not reader.upload("penguins.csv", PENGUINS)
    assert work(reader) == before


@pytest.mark.parametrize("content", [b"", b"a,label\n1,same\n2,same\n3,same\n", b"PK\3\4broken"])
def test_a_refused_upload_leaves_the_good_table_and_its_controls(content):
    reader = Reader()
    assert not reader.upload("good.csv", PENGUINS)
    reader.do("step")
    before = work(reader)
    assert reader.upload("bad.csv", content)
    assert work(reader) == before and reader.control("label")["value"] == "species"
    reader.do("column/1", "false")
    assert (reader.run.data.name, len(reader.run.data.features)) == ("good.csv", 3)


def test_another_label_keeps_the_chosen_columns():
    reader = Reader()
    assert not reader.upload("penguins.csv", PENGUINS)
    assert not reader.send(("only/1", ""), ("column/4", "true"))
    chosen = reader.run.data.features
    assert chosen == ("bill length (mm)", "body mass (g)")
    reader.do("label", "flipper length (mm)")
    assert reader.run.data.features == chosen
    assert not reader.send(("label", "body mass (g)"), ("label", "species"))
    assert reader.run.data.features == chosen


def test_clearing_the_points_keeps_the_checkpoints(reader):
    before = reader.run.history
    assert not reader.send(*CLEAR)
    assert len(reader.run.data) == 3
    np.testing.assert_array_equal(reader.run.history.parameters, before.parameters)


def test_each_painted_set_stays_among_the_data(reader):
    reader.do("tool", "paint")
    reader.stroke((140, 4))
    assert not reader.send(("data", "ring"), ("tool", "paint"))
    reader.stroke((0.5, 0.5))
    for name, place in {"painted": [140, 4], "painted-2": [0.5, 0.5]}.items():
        reader.do("data", name)
        assert reader.run.data.X[-1].tolist() == place
