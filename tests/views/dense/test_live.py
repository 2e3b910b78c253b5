"""A network that trains in the page: its arithmetic against Python's, and its controls."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from chromium import PHONE, settle

import planefold as pf
from planefold.learning.loop import SHUFFLED
from planefold.learning.settings import HIDDEN_ACTIVATIONS, OPTIMIZERS, Settings
from planefold.learning.trainer import Trainer
from planefold.lessons.site import live_playground
from planefold.render.wire import pack
from planefold.scene import Text
from planefold.scene.formula import Evaluator
from planefold.views.dense.live.knobs import Knobs
from planefold.views.dense.live.learner import Learner
from planefold.views.dense.live.task import Task
from planefold.views.dense.live.view import live
from planefold.views.dense_context import DenseContext
from planefold.views.parts.playground_settings import LIVE
from planefold.views.parts.wiring.signs import sign_colour

ADVANCE = "(figure, steps) => figure.player.playback.advance(steps)"
PARAMETERS = """({player: {scene, values}}, depths) => depths.flatMap((depth) =>
    [`weights ${depth}`, `bias ${depth}`].flatMap((name) =>
        [...values.get(scene.nodes.findIndex((node) => node[2].name === name)).data]))"""


@cache
def table():
    """Categories and gaps, with a label that needs both a number and a category."""
    rng = np.random.default_rng(0)
    soil, rain = rng.choice(["clay", "sand", "loam"], 150), rng.normal(600, 90, 150)
    grows = np.where((rain > 600) != (soil == "sand"), "yes", "no")
    frame = pd.DataFrame({"soil": soil, "rain": rain, "sun": rng.random(150), "grows": grows})
    frame.loc[::17, "sun"] = np.nan
    return pf.dataset(frame, label="grows")


def untrained(data="moons", **options):
    data = pf.dataset(data, rows=90) if isinstance(data, str) else data
    return pf.train(data, **{"hidden": (4, 3), "epochs": 0, "restarts": 1, **options})


def epoch(page):
    return int(page.get_by_text(re.compile(r"^Epoch \d+$")).inner_text().split()[1])


def scores(page):
    return [int(n) for n in re.findall(r"rows: (\d+)%", page.get_by_role("status").inner_text())]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    settle(page)


def in_python(run, start, steps):
    """The compiled trainer's weights, from the page's start and on the page's batches."""
    trainer = Trainer(run.data, run.held_out, Settings(**run.settings))
    trainer.weights[:] = start
    task = Task(DenseContext.of(run))
    rows, shares = Learner(Knobs([task], most_layers=2, most_neurons=8, speed=1)).batch()
    trained, batch = np.flatnonzero(~run.held_out), trainer.settings.batch_size
    for number in range(steps // -(-len(trained) // batch)):
        seen = number * len(trained) + np.arange(0, len(trained), batch)
        batches = [Evaluator({"rows seen": n}) for n in seen]
        order = np.concatenate([at(rows)[at(shares) > 0] for at in batches]).astype(int)
        order = np.searchsorted(trained, task.context.shown[order])
        assert sorted(order) == list(range(len(trained)))
        trainer._order[:], trainer._clock[SHUFFLED] = order, number
        trainer.advance(1)
    return trainer.weights


def test_the_pages_weights_after_100_steps_equal_pythons(visit):
    endings = [
        {"data": "moons"},
        {"data": "blobs", "l2": 0.01},
        {"data": "blobs", "loss": "squared_error"},
        {"data": "moons", "loss": "squared_error", "derived": "square,sine"},
        {"data": "blobs", "output": "sigmoid", "l1": 0.001},
        {"data": "blobs", "output": "points"},
        {"data": "bumps"},
    ]
    names = [name for name in HIDDEN_ACTIVATIONS if name != "step"] + [("relu", "tanh")]
    options = {"batch_size": 16, "learning_rate": 0.02}  # 72 rows, so the fifth batch is short.
    runs = [
        untrained(activation=name, optimizer=OPTIMIZERS[i % 3], **endings[i % 7], **options)
        for i, name in enumerate(names)
    ]
    runs += [
        untrained(table(), batch_size=25),
        untrained(hidden="none", activation="step", **options),
    ]
    page = visit(pf.Page("Equal", *map(live, runs)))
    for run, figure in zip(runs, page.locator("figure").all(), strict=True):
        depths = [1] if run.settings["activation"] == "step" else [1, 2, 5]
        start = figure.evaluate(PARAMETERS, depths)
        figure.evaluate(ADVANCE, 100)
        found = np.array(figure.evaluate(PARAMETERS, depths))
        assert np.abs(found - start).max() > 0.01
        np.testing.assert_allclose(
            found, in_python(run, start, 100), atol=3e-4, err_msg=run.settings
        )


def test_play_step_and_reset(visit):
    page = visit(live(untrained(), speed="max"))
    press(page, "Step")
    assert epoch(page) == 1
    press(page, "Play")
    page.get_by_text(re.compile(r"^Epoch \d{3,}$")).wait_for()
    press(page, "Pause")
    reached = epoch(page)
    page.wait_for_timeout(200)
    assert epoch(page) == reached
    assert scores(page)[0] > 90
    press(page, "Reset")
    assert epoch(page) == 0


def test_a_new_shape_starts_again_and_a_new_rate_goes_on_and_the_link_keeps_both(visit):
    page = visit(live(untrained(), sets=["penguins"]))
    figure = page.locator("figure")
    for label, option in [("Learning rate", "0.1"), ("Optimiser", "SGD"), ("Batch size", "all")]:
        press(page, "Step")
        page.get_by_label(label, exact=True).select_option(option)
    press(page, "Step")
    assert epoch(page) == 4
    page.get_by_label("Data", exact=True).select_option("penguins")
    for name in ("Hidden layers: one more", "Layer 1: one fewer", "body mass (g)", "New weights"):
        press(page, "Step")
        press(page, name)
        assert epoch(page) == 0
    start = figure.evaluate(PARAMETERS, [1, 2, 3, 5])
    assert len(start) == 4 * (3 * 4)  # 3-3-3-3-3
    assert "optimizer=SGD" in page.url
    page.reload()
    page.wait_for_selector("html[data-ready]", state="attached")
    assert figure.evaluate(PARAMETERS, [1, 2, 3, 5]) == start
    press(page, "Defaults")
    assert page.url.endswith("#")
    page.goto(f"{page.url}layers=1e9&neurons1=2.5&inputs=0,0&data=none&l2=0.1")
    press(page, "Step")
    assert page.url.endswith("#l2=0.1")


def test_a_blow_up_pauses_and_says_why(visit):
    page = visit(live(untrained("bumps", activation="relu", optimizer="sgd"), speed="max"))
    page.get_by_label("Learning rate", exact=True).select_option("10")
    press(page, "Play")
    page.get_by_role("alert").get_by_text("The learning rate 10 is so high").wait_for()
    assert np.isfinite(page.locator("figure").evaluate(PARAMETERS, [1, 2, 5])).all()
    page.get_by_label("Learning rate", exact=True).select_option("0.01")
    press(page, "Play")
    page.get_by_text(re.compile(r"^Epoch \d{3,}$")).wait_for()
    assert not page.get_by_role("alert").count()


PICTURES = """({player: {playback, values, scene}}, [count, epochs]) => {
    while (count-- && !playback.fault) playback.advance(epochs * values.item(scene.loop.stride));
}"""


def choose(page, **options):
    for label, option in options.items():
        page.get_by_label(label.replace("_", " "), exact=True).select_option(option)


@pytest.mark.parametrize("optimizer", ["adam", "momentum"])
def test_a_rate_of_10_does_not_lose_the_trained_spirals(optimizer, visit):
    run = untrained(pf.dataset("spirals", rows=300), hidden=(8, 8), optimizer=optimizer)
    page = visit(live(run, speed="max"))
    figure = page.locator("figure")
    figure.evaluate(PICTURES, [20, 20])
    trained = scores(page)
    choose(page, Learning_rate="10")
    press(page, "Play")
    page.get_by_role("alert").get_by_text("The learning rate 10 is so high").wait_for()
    assert scores(page) == trained == [100, 100] and epoch(page) >= 380
    # The rate is lowered before the page has noticed, and the harm is still put down to it.
    figure.evaluate(ADVANCE, 8)
    figure.evaluate(PICTURES, [2, 1])
    choose(page, Learning_rate="0.00001")
    figure.evaluate(PICTURES, [30, 1])
    assert "The learning rate 10 is" in page.get_by_role("alert").inner_text()
    assert scores(page)[0] == 100


def test_a_start_that_never_learns_is_a_blow_up_and_a_strong_penalty_is_none(visit):
    page = visit(live(untrained()))
    figure = page.locator("figure")
    figure.evaluate(PICTURES, [10, 20])
    choose(page, L2_penalty="1")
    figure.evaluate(PICTURES, [30, 5])
    assert scores(page)[0] < 60 and not page.get_by_role("alert").count()
    press(page, "Defaults")
    choose(page, Learning_rate="10", Batch_size="5")
    figure.evaluate(PICTURES, [200, 1])
    assert "The learning rate 10 is" in page.get_by_role("alert").inner_text()


def test_a_new_address_starts_again_and_says_what_does_not_fit(visit):
    page = visit(live(untrained(pf.dataset("moons", rows=400)), goal=0.8))
    figure, address = page.locator("figure"), page.url
    figure.evaluate(PICTURES, [10, 20])
    choose(page, Batch_size="5")
    press(page, "Play")
    assert "Goal reached" in page.get_by_role("status").inner_text()
    page.goto(f"{address}#learning_rate=0.0001&batch_size=7&neurons1=99&colour=red")
    page.get_by_text("Epoch 0", exact=True).wait_for()
    assert "Goal reached" not in page.get_by_role("status").inner_text()
    assert page.get_by_label("Learning rate", exact=True).input_value() == "0.0001"
    assert page.get_by_label("Batch size", exact=True).input_value() == "32"
    press(page, "Step")
    assert "out: batch_size=7, neurons1=99, colour=red." in page.get_by_role("alert").inner_text()
    page.goto(f"{address}#l2=0.1")
    page.get_by_text("Epoch 0", exact=True).wait_for()
    assert not page.get_by_role("alert").count()


def test_a_goal_once_reached_stays_with_its_epoch(visit):
    page = visit(live(untrained(pf.dataset("moons", rows=400)), goal=0.9))
    figure, first = page.locator("figure"), None
    while first is None:
        figure.evaluate(PICTURES, [1, 5])
        first = epoch(page) if scores(page)[1] >= 90 else None
        assert ("Goal reached" in page.get_by_role("status").inner_text()) == bool(first)
        assert epoch(page) < 500
    choose(page, L2_penalty="1")
    figure.evaluate(PICTURES, [10, 20])
    assert scores(page)[1] < 90
    assert f"on the test rows, at epoch {first}." in page.get_by_role("status").inner_text()
    press(page, "Reset")
    assert "Goal reached" not in page.get_by_role("status").inner_text()


def test_a_goal_out_of_reach_is_said_to_the_maker_and_the_reader(visit, capsys):
    ring = untrained(pf.dataset("ring", rows=300), hidden=4)
    for neurons, is_doubted in [(3, False), (1, True)]:
        page = visit(live(ring, goal=0.95, goal_neurons=neurons, controls="neurons"))
        assert ("out of reach" in page.get_by_role("status").inner_text()) == is_doubted
        assert ("out of reach" in capsys.readouterr().err) == is_doubted
    # With the squares of its inputs, one neuron is enough.
    live(ring, goal=0.95, goal_neurons=1, controls="neurons,inputs")
    assert not capsys.readouterr().err


@pytest.mark.parametrize("data", ["moons", "blobs", "wave"])
def test_an_imported_model_gives_a_page_its_shape(data):
    network = untrained(data, activation=("relu", "tanh")).network
    figure = live(pf.from_model(network, data))
    assert [figure.controls[name] for name in ("layers", "neurons1", "neurons2")] == [2, 4, 3]
    assert "ReLU, tanh" in figure.scene.widgets[0].options


def test_a_goal_that_one_answer_meets_is_said_to_the_maker(capsys):
    X = np.random.default_rng(0).normal(size=(200, 2))
    run = untrained((X, X[:, 0] > np.quantile(X[:, 0], 0.9)), hidden=2)
    for goal, is_easy in [(0.85, True), (0.95, False)]:
        live(run, goal=goal, controls="none")
        assert ("too easy: one answer for every row gets 90%" in capsys.readouterr().err) == is_easy


def test_a_goal_on_the_teachers_table_counts_neurons(visit):
    run = untrained(table(), hidden=5)
    page = visit(live(run, goal=0.8, goal_neurons=4, controls="neurons"))
    assert not page.get_by_role("combobox").count()
    for verdict in ("This network has 5", "✓ Goal reached: 80% right on the test rows"):
        page.locator("figure").evaluate(ADVANCE, 1000)
        assert verdict in page.get_by_role("status").inner_text()
        press(page, "Layer 1: one fewer")
    assert "Goal: 80%" in page.get_by_role("status").inner_text()


def test_each_setting_on_offer_explains_itself(visit):
    page = visit(live(untrained(), controls="learning_rate,neurons,data"), **PHONE)
    page.get_by_text("What the settings do").tap()
    assert page.locator(".pf-guide li").all_inner_texts() == [
        f"{LIVE[name].label} {LIVE[name].help}" for name in ("learning_rate", "neurons")
    ]
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]


def test_the_author_chooses_what_is_offered_and_the_page_carries_no_more():
    run = untrained()
    few = live(run, controls=["activation", "weights"], activations="identity,relu")
    assert [widget.label for widget in few.scene.widgets] == ["Activation", "New weights"]
    assert few.scene.widgets[0].options == ["identity", "ReLU", "tanh"]
    for unreachable in (b"weights 4", b"sin(", b"Adam"):
        assert unreachable in pack(live(run).scene)
        assert unreachable not in pack(few.scene)


def test_the_diagram_has_a_tile_for_each_column_and_draws_its_largest_weight():
    figure = live(untrained(table(), hidden=1))
    marks = figure.scene.panels[1].marks
    texts = [list(np.ravel(figure.value(m.text))) for m in marks if isinstance(m, Text)]
    assert ["soil", "rain", "sun"] in texts
    (weights,) = (s.value[:, 0] for s in figure.scene.loop.step if s.name == "weights 1")
    owners = Task(DenseContext.of(untrained(table()))).owners
    largest = np.array([max(weights[owners == column], key=abs) for column in range(3)])
    assert len(weights) > 3
    downwards = np.argsort(-figure.value(marks[0].xy)[:, 0, 1])
    np.testing.assert_array_equal(figure.value(marks[0].stroke)[downwards], sign_colour(largest))
    widths = figure.value(marks[0].width)[downwards]
    assert list(np.argsort(widths)) == list(np.argsort(abs(largest)))


def test_a_rare_class_keeps_its_share_of_the_rows_stored_and_of_those_that_move():
    rng = np.random.default_rng(0)
    figure = live(untrained((rng.normal(size=(2000, 60)), np.arange(2000) % 10 == 0), hidden=2))
    for panel, most in [(0, 1000), (2, 400)]:
        shapes = figure.value(figure.scene.panels[panel].mark("rows").shape)
        assert len(shapes) <= most
        assert np.mean(shapes != 0) == pytest.approx(0.1, abs=0.01)


def test_it_trains_in_a_notebooks_frame_and_in_a_sandboxed_one(visit, tmp_path):
    figure = live(untrained(), speed="max")
    figure.save(tmp_path / "live.html")
    framed = '<iframe src="live.html" sandbox="allow-scripts" width="900" height="600"></iframe>'
    host = f"<html data-ready>{figure._repr_html_()}{framed}"
    (tmp_path / "host.html").write_text(host, "utf-8")
    page = visit(tmp_path / "host.html")
    for place in (0, 1):
        frame = page.locator("iframe").nth(place).content_frame
        frame.get_by_label("Learning rate", exact=True).select_option("0.03")
        frame.get_by_role("button", name="Play").click()
        frame.get_by_text(re.compile(r"^Epoch \d{2,}$")).wait_for()
        frame.get_by_role("button", name="Pause").click()


def test_noise_is_not_learnt(visit):
    rng = np.random.default_rng(0)
    page = visit(live(untrained((rng.normal(size=(500, 2)), rng.integers(2, size=500)))))
    page.locator("figure").evaluate(ADVANCE, 3000)
    assert 38 < scores(page)[1] < 62


def test_out_of_sight_it_waits_and_its_memory_stays_flat(visit):
    page = visit(pf.Page("Sight", live(untrained(), speed="max"), "\n\n".join(["Words."] * 90)))
    session = page.context.new_cdp_session(page)

    def memory_after(pictures):
        script = "(f, n) => { while (n--) f.player.playback.advance(500); }"
        page.locator("figure").evaluate(script, pictures)
        session.send("HeapProfiler.collectGarbage")
        usage = session.send("Runtime.getHeapUsage")
        return usage["usedSize"] + usage.get("backingStorageSize", 0)

    assert -memory_after(60) + memory_after(120) < 1e6
    press(page, "Play")
    page.evaluate("scrollTo(0, 1e5)")
    page.wait_for_function("!document.querySelector('figure').player.inSight")
    waiting = epoch(page)
    page.wait_for_timeout(300)
    assert epoch(page) == waiting
    page.evaluate("scrollTo(0, 0)")
    page.get_by_text(f"Epoch {waiting}", exact=True).wait_for(state="detached")


@pytest.mark.parametrize("screen", [{"viewport": {"width": 1366, "height": 768}}, PHONE])
def test_the_playground_separates_the_spirals_and_learns_every_set(screen, visit):
    playground = live_playground()
    assert len(playground.html().encode()) < 500_000
    page = visit(playground, **screen)
    assert page.evaluate("document.documentElement.scrollWidth") == screen["viewport"]["width"]
    regions = page.locator(".pf-panel").first.bounding_box()
    assert regions["y"] + regions["height"] < screen["viewport"]["height"]
    menu = page.get_by_label("Data", exact=True)
    for name in menu.locator("option").all_inner_texts()[: 1 if screen is PHONE else None]:
        menu.select_option(name)
        page.locator("figure").evaluate(ADVANCE, 6000)
        said = page.get_by_role("status").inner_text()
        assert re.search(r"Test rows: (9\d%|100%|R² (0\.9|1\.0))", said), name


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"speed": "fast"}, "max"),
        ({"controls": "rate"}, "learning_rate"),
        ({"activations": "step"}, "tanh"),
        ({"sets": "ring", "controls": "l2"}, "controls has data"),
        ({"max_neurons": 2}, "from 4"),
        ({"goal": 95}, "0 to 1"),
        ({"goal_neurons": 3}, "needs a goal"),
        ({"goal": 0.9, "goal_neurons": 1, "controls": "neurons"}, "at least 2 hidden"),
        ({"goal": 0.9, "goal_neurons": 6, "controls": "weights"}, "at least 7 hidden"),
    ],
)
def test_bad_options_are_named(options, words):
    with pytest.raises(pf.PlanefoldError, match=words):
        live(untrained(), **options)
