"""A playground, driven by the messages that its page sends."""

import json
import re
import runpy
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest
from playground.driving import CLEAR, PENGUINS, Reader, opened, request, words

import planefold as pf
from planefold.playground import pictures, session
from planefold.playground.options import NAMES
from planefold.playground.sidebar import SHELF
from planefold.scene import Text, default_value
from planefold.scene.marks import columns
from planefold.scene.panel import TICK_SIZE
from planefold.scene.theme import signed
from planefold.scene.words import width
from planefold.views.parts.playground_settings import GROUPS, LIVE, SETTINGS, Setting, Span


@pytest.fixture
def wait(monkeypatch):
    """Lets seconds pass for a reader, in uneven ticks, on a clock of the test's own."""
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(session, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(session, "SLICE", 60)
    monkeypatch.setattr(session, "FINISH", 60)

    def passing(reader, ticks, seconds=0.037):
        for _ in range(ticks):
            clock.now += seconds
            said = reader.send()
        return said

    return passing


def rerun(reader, folder, monkeypatch):
    """The downloaded script, and the run that it makes."""
    monkeypatch.chdir(folder)
    Path("script.py").write_bytes(text := reader.download("script"))
    if b"pf.load" in text:
        content = reader.download("run")
        Path(reader.header["file"]).write_bytes(content)
    return text.decode(), runpy.run_path("script.py")["run"]


def assert_same(ours, theirs):
    np.testing.assert_array_equal(ours.data.X, theirs.data.X)
    X = ours.data.X
    np.testing.assert_allclose(ours.network(X), theirs.network(X), rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize(
    "link",
    [
        "data=fruit",
        "data=spirals&noise=0.05&draw=3&hidden=5,3&activation=relu,sine&optimizer=momentum&seed=4",
        "data=ring&hidden=none&inputs=square-1,square-2&l1=0.001&test_share=0.5&batch_size=7",
        "data=bumps&hidden=6&optimizer=sgd&l2=0.01&inputs=x,product",
    ],
)
def test_the_script_trains_the_same_network(link, wait, tmp_path, monkeypatch):
    reader = Reader()
    reader.do("link", link)
    reader.do("play", "true")
    wait(reader, 9)
    reader.do("play", "false")
    assert reader.run.history.epochs[-1] == 7
    text, again = rerun(reader, tmp_path, monkeypatch)
    assert "pf.train" in text and "pf.load" not in text
    assert_same(reader.run, again)


def test_the_script_reads_an_uploaded_table_again(tmp_path, monkeypatch):
    reader = Reader()
    name = "Tom's penguins, 2024.csv"
    assert not reader.upload(name, PENGUINS)
    names = reader.session.work.own_set.upload.names
    reader.do(f"column/{names.index('body mass (g)')}", "false")
    reader.do("step", times=3)
    assert "body mass (g)" not in reader.run.data.features
    (tmp_path / name).write_bytes(PENGUINS)
    text, again = rerun(reader, tmp_path, monkeypatch)
    assert "pf.load" not in text
    assert_same(reader.run, again)


@pytest.mark.parametrize(
    ("events", "reason"),
    [
        ([("weight/0", "0.5")], "by hand"),
        ([("learning_rate", "0.1"), ("step", "")], "Settings were changed"),
        ([("rewind", "1"), ("step", "")], "earlier epoch"),
        ([("tool", "paint"), ("point/regions", [140, 4])], "painted"),
    ],
)
def test_the_script_says_when_it_needs_the_run(events, reason, tmp_path, monkeypatch):
    reader = Reader()
    reader.do("step", times=3)
    assert not reader.send(*events)
    text, again = rerun(reader, tmp_path, monkeypatch)
    assert reason in text and "pf.train" not in text
    assert_same(reader.run, again)
    reader.do("reset")
    reader.do("step")
    text, again = rerun(reader, tmp_path, monkeypatch)
    assert "pf.train" in text
    assert_same(reader.run, again)


def test_downloads_are_the_files_they_claim_to_be():
    reader = Reader()
    reader.do("step", times=3)
    X = reader.run.data.X
    model = onnxruntime.InferenceSession(reader.download("onnx"))
    outputs = model.run(None, {"input": X.astype("f4")})[0]
    np.testing.assert_allclose(outputs, reader.run.network(X), atol=1e-4)
    signs = {"png": b"PNG", "svg": b"<svg", "film": b"ftyp", "page": b"<html"}
    for kind, sign in signs.items():
        assert sign in reader.download(kind)[:400]


def test_a_script_never_opens_another_download_of_its_name(tmp_path, monkeypatch):
    reader = Reader()
    assert not reader.send(("step", ""), ("weight/0", "0.5"))
    rerun(reader, tmp_path, monkeypatch)
    reader.do("weight/0", "0.7")
    Path("script.py").write_bytes(reader.download("script"))
    with pytest.raises(pf.PlanefoldError, match="planefold-run-"):
        runpy.run_path("script.py")


@pytest.fixture
def saved(monkeypatch):
    """The figures that downloads save."""
    figures = []

    def save(figure, path, **_):
        figures.append(figure)
        path.touch()

    monkeypatch.setattr(pf.Figure, "save", save)
    return figures


def test_a_downloaded_figure_is_the_open_tab(saved):
    reader = Reader()
    reader.do("step", times=3)
    for view, controls in {"probe": {"x": [150, 9]}, "warp": {"stage": [2]}, "space": {}}.items():
        reader.do("view", view)
        reader.download("svg", **controls)
        shown = reader.screen.display.draw()[view]
        titles = [
            [str(saved[-1].value(p.title)) for p in s.panels] for s in (saved[-1].scene, shown)
        ]
        assert titles[0] == titles[1]
        for name, value in controls.items():
            assert saved[-1].controls[name].ravel().tolist() == value
    assert len(saved[-1].scene.panels) > 1


def test_the_live_page_has_the_present_data_and_settings_and_hides_the_same(saved):
    reader = Reader("ring", hidden=[5, 3], activation="relu", hide="layers,more", inputs="square")
    assert not reader.send(("tool", "paint"), ("point/regions", [0, 0]), ("learning_rate", "0.1"))
    reader.download("live")
    page = saved[0]
    widgets = {widget.label: widget for widget in page.scene.widgets}
    assert widgets.keys() == {"Activation", "Optimiser", "Learning rate", "Batch size", "Inputs"}
    for label, text in {"Activation": "ReLU", "Learning rate": "0.1"}.items():
        assert widgets[label].options[int(page.value(widgets[label].control))] == text
    assert page.value(widgets["Inputs"].control).tolist() == [0, 0, 1, 1, 0, 0, 0]
    assert [page.controls[name] for name in ("layers", "neurons1", "neurons2")] == [2, 5, 3]


def test_a_typed_number_reads_back_as_typed():
    reader = Reader()
    assert not reader.send(("step", ""), ("weight/bias", "0"), ("weight/0", "0.1"))
    for events in ([], [("l2", "0.01")], [("rewind", "0"), ("rewind", "1")], CLEAR):
        assert not reader.send(*events)
        assert [reader.control(f"weight/{n}")["value"] for n in ("bias", 0)] == ["0", "0.1"]


def test_large_loss_ticks_have_room():
    X = np.random.default_rng(0).normal(size=(50, 2))
    panel = Reader((X, 700 * X[:, 0])).panel("loss")
    top = panel.ticks[1][1][-1]
    assert len(top) >= 6 and width(top, TICK_SIZE) < panel.frame.box[0] - 4
    drawn = [m for view in panel.viewports for m in view.marks if isinstance(m, Text)]
    assert any(top in default_value(mark.text).ravel() for mark in drawn)


def test_training_keeps_its_pace_and_stops_at_the_chosen_epoch(wait):
    reader = Reader(epochs=25, speed=10)
    reader.do("play", "true")
    wait(reader, 4, 0.5)
    assert reader.header["playing"] and reader.run.history.epochs[-1] == 20
    wait(reader, 2, 0.5)
    assert not reader.header["playing"] and reader.run.history.epochs[-1] == 25
    assert "stops at epoch 25" in reader.send(("play", "true"))
    assert "stops at epoch 25" in reader.send(("step", "")) and reader.run.history.epochs[-1] == 25


def test_checkpoints_are_bounded_and_rewinding_loses_nothing_until_training_goes_on():
    reader = Reader()
    reader.do("step", times=150)
    full = reader.run
    assert len(full.history) == 100
    reader.do("rewind", "10")
    np.testing.assert_array_equal(reader.run.network.parameters, full.history.parameters[10])
    reader.do("rewind", "99")
    np.testing.assert_array_equal(reader.run.network.parameters, full.network.parameters)
    reader.do("rewind", "10")
    reader.do("step")
    assert list(reader.run.history.epochs) == [
        *full.history.epochs[:11],
        full.history.epochs[10] + 1,
    ]


def test_divergence_pauses_on_good_weights_and_names_the_remedy(wait):
    reader = Reader("bumps", activation="relu", optimizer="sgd", learning_rate=0.01)
    reader.do("step", times=3)
    good = reader.run
    reader.send(("learning_rate", "1000"), ("play", "true"))
    said = wait(reader, 10, 1)
    assert "learning rate 1000 is too high" in said and "epoch 3, the last good" in said
    assert not reader.header["playing"]
    assert_same(reader.run, good)
    reader.do("learning_rate", "0.01")
    reader.do("step")
    assert reader.run.history.train_loss[-1] < good.history.train_loss[0]


def test_each_heat_map_is_its_neuron_over_the_window():
    reader = Reader(hidden=[3])
    reader.do("step", times=5)
    board, layer = reader.screen.display.diagram, reader.run.network.layers[0]
    image = reader.column("network", "maps", "colour", 1)
    x0, x1, y0, y1 = reader.column("network", "maps", "extent", 1)
    tiles, window = board.tiles.columns[1], reader.chart.frame.window
    for neuron, centre in enumerate(tiles.centres):
        for share in np.array([[0.2, 0.3], [0.8, 0.25], [0.5, 0.9]]):
            u, v = centre + (share - 0.5) * tiles.size
            cell = image[
                int((v - y0) / (y1 - y0) * len(image)), int((u - x0) / (x1 - x0) * image.shape[1])
            ]
            near = (
                window[::2]
                + (share + 0.07 * np.mgrid[-1:2, -1:2].reshape(2, -1).T) * np.diff(window)[::2]
            )
            colours = signed(np.tanh(near @ layer.weights + layer.bias)[:, neuron])
            assert colours.min() <= cell <= colours.max()


@pytest.mark.parametrize("name", ["fruit", "penguins"])
def test_a_dragged_line_passes_through_the_pointer(name):
    reader = Reader(name)
    reader.do("step", times=20)
    reader.do("tool", "line")
    before, chart = reader.run.network, reader.chart
    moved, pivot = reader.column("regions", "handles")
    target = moved + chart.frame.unit * [25, 30]
    reader.stroke(moved, target)
    layer = reader.run.network.layers[0]
    sums = chart.plane.lift(np.array([target, pivot])) @ layer.weights + layer.bias
    np.testing.assert_allclose(sums[:, 0], 0, atol=1e-4)
    np.testing.assert_allclose(layer.weights[:, 1:], before.layers[0].weights[:, 1:], rtol=1e-6)
    X = reader.run.data.X
    sides = [net.trace(X)[0][0][:, 0] > 0 for net in (before, reader.run.network)]
    assert np.mean(sides[0] == sides[1]) > 0.6


def test_painting_adds_rubs_out_and_makes_classes():
    reader = Reader("moons")
    reader.do("step", times=2)
    before = reader.run
    reader.send(("tool", "paint"), ("brush", "1"))
    reader.stroke((1.2, 0.8), (1.2001, 0.8), (1.4, 0.8))
    data = reader.run.data
    assert data.X[1000:].tolist() == [[1.2, 0.8], [1.4, 0.8]] and list(data.y[1000:]) == [1, 1]
    np.testing.assert_array_equal(reader.run.held_out, [*before.held_out, False, False])
    np.testing.assert_allclose(reader.run.network.parameters, before.network.parameters, atol=1e-5)
    reader.do("brush", "rubber")
    reader.stroke((1.4, 0.8))
    assert [1.4, 0.8] not in reader.run.data.X.tolist()
    window = reader.chart.frame.window
    reader.do("clear")
    assert list(reader.run.data.counts) == [1, 1]
    np.testing.assert_array_equal(reader.chart.frame.window, window)
    reader.do("brush", "0")
    reader.stroke((-1, 0.5))
    assert reader.run.data.X[reader.run.data.y == 0].tolist() == [[-1, 0.5]]
    reader.do("brush", "new")
    reader.stroke((0, 0), (0.5, 0))
    assert list(reader.run.data.counts) == [1, 1, 2] and reader.run.network.sizes[-1] == 3
    reader.do("data", "ring")
    reader.do("data", "painted")
    assert list(reader.run.data.counts) == [1, 1, 2]


def test_the_brush_never_outlives_its_class():
    reader = Reader("blobs", classes=6)
    reader.send(("tool", "paint"), ("brush", "5"), ("classes", "2"), ("tool", "paint"))
    reader.stroke((0, 0))
    assert list(reader.run.data.counts) == [501, 500]


@pytest.mark.parametrize(
    ("event", "said"),
    [
        (("width/1", "65"), "from 1 to 64"),
        (("hidden", "8,8,8,8,8,8,8,8,8"), "limit is 8"),
        (("hidden", "4,5000"), "limit is 64"),
        (("rows", "1e9"), "rows must be"),
        (("weight/0", "1e30"), "too large"),
        (("weight/0", "nan"), "must be a number"),
        (("data", "notes.csv"), "Unknown data"),
        (("data", "uploaded"), "uploaded"),
        (("download", "../run.npz"), "Unknown download"),
        (("activation", "step"), "no slope"),
        (("width/3", "2"), "no longer on the page"),
        (("neuron", "1,4"), "Unknown neuron"),
        (("upload/empty.csv", "0"), "empty"),
        (("upload/net.onnx", "0"), "net.onnx is a model"),
        (("upload/big.csv", "2e8"), "limit here is 100 MB"),
    ],
)
def test_a_refusal_loses_nothing(event, said):
    reader = Reader()
    reader.do("step", times=2)
    before, link = reader.run, reader.header["link"]
    assert said in reader.send(event)
    assert reader.header["link"] == link
    np.testing.assert_array_equal(reader.run.history.parameters, before.history.parameters)


def test_a_fault_in_planefold_is_reported_and_the_work_goes_on(monkeypatch, caplog):
    reader = Reader()
    reader.do("step")
    monkeypatch.setattr(pf.Run, "save", None)
    assert "a fault in Planefold" in reader.send(("download", "run")) and "TypeError" in caplog.text
    monkeypatch.setattr(pictures, "regions", None)
    reader.do("step")
    assert reader.run.history.epochs[-1] == 2
    assert "could not be drawn" in words(reader.header["form"]) and reader.control("undo")


def test_a_link_restores_every_setting():
    reader = Reader()
    events = {"data": "blobs", "classes": "7", "draw": "", "layers": "1", "widen/3": "1"}
    events |= {"activation/2": "relu", "input/sine-2": "true", "l2": "0.003", "hard": "true"}
    events |= {"test_share": "0.35", "hiding/rate": "true", "epochs": "40", "view": "space"}
    assert not reader.send(*events.items())
    other = Reader()
    other.do("link", reader.header["link"])
    assert other.session.options == reader.session.options
    assert other.run.network.sizes == [2, 4, 2, 3, 7] and other.run.held_out.sum() == 350
    assert [layer.activation for layer in other.run.network.layers[:3]] == ["tanh", "relu", "tanh"]
    assert_same(reader.run, other.run)


@pytest.mark.parametrize(
    ("link", "fault", "kept"),
    [
        ("data=moons&speed=fast&l2=0.1", "speed=fast", "data=moons&l2=0.1"),
        ("hiden=3&data=ring", "hiden=3", "data=ring"),
        ("data=mons&hidden=3", "data=mons", "data=fruit&hidden=3"),
        ("data=uploaded&hidden=3", "data=uploaded", "data=fruit&hidden=3"),
        ("hide=data,uplod,pin", "hide=uplod", "data=fruit&hide=data,pin"),
        ("output=softmax&data=wave&seed=2", "output=softmax", "data=wave&seed=2"),
        ("activation=relu,sine,relu&hidden=2,2,2&l1=x", "l1=x", "activation=relu,sine,relu"),
    ],
)
def test_one_fault_in_a_link_leaves_the_rest(link, fault, kept):
    reader = Reader()
    assert f"Left out of the link: {fault}." in reader.send(("link", link))
    assert reader.header["link"].endswith(kept)


@pytest.mark.parametrize(
    "options",
    [{}, {"data": "moons"}, {"output": "sigmoid"}, {"output": "points"}, {"hidden": "none"}],
)
def test_painting_a_new_class_keeps_the_training_and_the_split(options):
    reader = Reader(options.pop("data", "fruit"), **options)
    reader.do("step", times=12)
    before = reader.run
    assert not reader.send(("tool", "paint"), ("brush", "new"))
    reader.stroke(before.data.X.max(axis=0))
    after, X = reader.run, before.data.X
    assert len(after.classes) == len(before.classes) + 1
    np.testing.assert_array_equal(after.held_out, [*before.held_out, False])
    np.testing.assert_array_equal(after.history.epochs, before.history.epochs)
    for checkpoint in (3, -1):
        np.testing.assert_array_equal(*(run.at(checkpoint).decide(X) for run in (before, after)))
    assert after.notes[0] == "Points were painted or rubbed out."


def test_one_row_of_the_table_makes_a_setting(monkeypatch):
    row = Setting(
        "Threshold", "Where the second class wins.", "more", Span(0.05, 0.95, 0.05), default=0.5
    )
    row = replace(row, suits=lambda data, _: len(data.classes) == 2)
    monkeypatch.setitem(SETTINGS, "threshold", row)
    assert "threshold" not in {control[1]["name"] for control in Reader("fruit").controls}
    reader = Reader("moons")
    assert reader.control("threshold")["type"] == "range"
    reader.do("threshold", "0.8")
    assert "threshold=0.8" in reader.header["link"]
    assert reader.run.network.cut == pytest.approx(np.log(4))
    reader.do("undo")
    assert reader.run.network.cut == 0

    monkeypatch.setitem(LIVE, "l1", SETTINGS["l1"])
    page = pf.views.live(reader.run, controls="l2").scene
    assert "l1" in {name for step in page.loop.step.values() for name in step.controls}
    menu = {3: "small", 8: "large"}
    monkeypatch.setitem(LIVE, "dots", Setting("Dots", "Their size.", "more", menu, default=8))
    assert pf.views.live(reader.run, controls="l2").scene.loop


def test_the_docs_name_every_setting_and_group():
    text = (Path(__file__).parents[2] / "docs" / "playground.md").read_text("utf-8")
    assert {*NAMES, *GROUPS} <= set(re.findall(r"`(\w+)`", text))


def test_a_teacher_can_hide_each_control():
    def names(*hide):
        reader = Reader(hide=hide)
        return {(e[1]["name"], e[1].get("value")) for e in reader.controls}

    everything = {name for name in names() if not name[0].startswith("hiding")}
    assert all(everything - names(key) for key in GROUPS if key != "teacher")
    left = {name for name, _ in names(*GROUPS)}
    assert left == {"play", "step", "reset", "undo", "redo", "tool", "tests", "hard"}


def test_a_pinned_run_is_drawn_beside_the_next():
    reader = Reader()
    reader.do("step", times=4)
    first = reader.run
    reader.do("pin")
    reader.do("layers", "-1")
    drawn = reader.column("loss", "pinned")
    np.testing.assert_allclose(drawn[0, :, 1], first.history.train_loss, atol=1e-4)
    edge = reader.column("regions", "pinned").reshape(-1, 2)
    low, high = reader.chart.frame.window.reshape(2, 2).T
    inside = ((edge > low + 0.01) & (edge < high - 0.01)).all(axis=1)
    scores = np.sort(first.network.scores(edge[inside]), axis=1)
    assert np.median(scores[:, -1] - scores[:, -2]) < 0.01


def test_a_pin_from_other_rows_is_hidden_until_they_return():
    reader = Reader()
    assert not reader.send(("step", ""), ("pin", ""), ("noise", "2"))
    assert "other rows" in reader.hint and "%" not in reader.hint
    assert not reader.marks("loss", "pinned") and not reader.marks("regions", "pinned")
    reader.do("undo")
    assert "Pinned" in reader.hint and reader.marks("loss", "pinned")


def test_a_run_is_taken_up_where_it_ended():
    run = pf.train("xor", hidden=[5], activation="relu", derived="product", epochs=6, restarts=1)
    reader = Reader(run)
    assert_same(reader.run, run)
    reader.do("l2", "0.001")
    reader.do("step")
    assert reader.run.history.epochs[-1] == 7 and reader.run.history.epochs[0] == 0
    np.testing.assert_array_equal(reader.run.held_out, run.held_out)
    with pytest.raises(pf.PlanefoldError, match="its own network"):
        pf.play(run, hidden=[3])
    with pytest.raises(pf.PlanefoldError, match="needs data"):
        pf.play(pf.Run(run.network))


@pytest.mark.parametrize("name", SHELF)
def test_every_set_trains_and_has_every_view(name):
    reader = Reader(name)
    reader.do("step", times=8)
    assert reader.run.history.train_loss[-1] < reader.run.history.train_loss[0]
    for view in ("probe", "space", "warp", "network"):
        reader.do("view", view)
        assert view in reader.pictures


def test_a_page_that_has_the_last_frame_is_sent_only_what_changed():
    reader = Reader("moons")

    def frame(*events, behind=0):
        have = reader.screen.display.frames - behind
        return opened(reader.screen.answer(request(*events, have=have)))[:2]

    header, pictures = frame()
    assert header["form"] is None and not pictures
    assert list(frame(("hard", "true"))[1]) == ["regions"]
    reader.session.step()
    (header, some), (whole_header, whole) = frame(), frame(behind=1)
    assert set(some) == {"network", "regions", "loss"} < set(whole)
    assert len(whole["regions"]) - len(some["regions"]) > reader.run.data.X.astype("f4").nbytes
    assert len(json.dumps(header["form"])) < len(json.dumps(whole_header["form"])) / 5


@pytest.mark.parametrize("tool", ["look", "line"])
def test_every_tab_keeps_one_plane_and_a_truer_one_waits_for_a_rest(tool):
    reader = Reader("heart")
    reader.do("tool", tool)
    first = reader.chart.plane
    reader.do("step", times=30)
    reader.do("view", "probe")
    assert reader.chart.plane is first
    kept = first.measured(reader.run.network, reader.run.data.X).agreement
    assert reader.screen.display.context.plane.agreement == kept
    reader.send()
    assert reader.chart.plane.agreement > kept + 0.03


def test_what_is_kept_from_frame_to_frame_changes_no_picture(wait):
    def values(scene):
        drawn = [x for p in scene.panels for mark in p.marks for x in columns(mark).values()]
        setters = [*scene.widgets, *(gesture for p in scene.panels for gesture in p.gestures)]
        then = [x for setter in setters for x in setter.then.values()]
        return [default_value(x) for x in (scene.status, *drawn, *then)]

    reader = Reader(view="probe")
    display = reader.screen.display
    for events in ([("play", "true")], [("hidden", "5,2")], [("input/square-1", "true")]):
        assert not reader.send(*events)
        wait(reader, 4)
        kept = values(display.draw()["probe"])
        np.testing.assert_equal(kept, values(pf.views.probe(replace(display.context)).scene))
