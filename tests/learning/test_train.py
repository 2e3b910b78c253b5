import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import planefold as pf
from planefold.learning import search
from planefold.learning.losses import loss
from planefold.learning.settings import Settings

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SEEDS = range(5)


def held_out_score(data, **options):
    run = pf.train(data, **options)
    return run.score_on(run.held_out)


def table(X, y, classes=(0, 1)):
    return pf.Dataset(X, y, tuple(f"x{i}" for i in range(X.shape[1])), classes=classes)


def lopsided():
    y = (np.arange(500) < 50).astype(int)
    return np.random.default_rng(0).normal(size=(500, 2)) + 4 * y[:, None], y


def assert_same(one, other):
    np.testing.assert_array_equal(one.history.parameters, other.history.parameters)
    np.testing.assert_array_equal(one.history.train_loss, other.history.train_loss)
    assert one.settings == other.settings


@pytest.mark.parametrize("name", ["band", "stripe", "ring", "xor", "moons", "spirals"])
def test_defaults_learn_the_shapes(name):
    data = pf.dataset(name, turns=1.75) if name == "spirals" else pf.dataset(name)
    assert min(held_out_score(data, seed=seed) for seed in SEEDS) >= 0.97


def test_defaults_learn_penguins():
    assert min(held_out_score("penguins", seed=seed) for seed in SEEDS) >= 0.95


def test_defaults_learn_the_published_penguins(shared):
    data = pf.dataset(shared / "tables" / "penguins.csv", label="species")
    assert min(held_out_score(data, seed=seed) for seed in SEEDS) >= 0.95


@pytest.mark.parametrize("name", ["spirals", "spirals3"])
def test_networks_two_wide_part_spirals(name):
    assert min(held_out_score(name, hidden="2,2,2,2,2,2", seed=seed) for seed in SEEDS) >= 0.98


@pytest.mark.parametrize("points", ["points", [[0, 2, 1], [3, 0, 1]]])
def test_spirals_are_carried_to_their_points(points):
    run = pf.train("spirals", hidden=[2] * 6, output=points)
    ends = np.array([[-1, -1], [1, 1]] if points == "points" else points)[run.data.y]
    assert np.mean(np.linalg.norm(run.network(run.data.X) - ends, axis=1) < 0.3) > 0.97


@pytest.mark.parametrize(
    ("name", "hidden", "activation", "least"),
    [
        ("fruit", [2], "sigmoid", 0.94),
        ("fruit", "none", "sigmoid", 0.94),
        ("band", [2], "sigmoid", 0.98),
        ("stripe", [2], "sigmoid", 0.98),
        ("ring", [3], "sigmoid", 0.98),
        ("xor", [4], "relu", 0.98),
    ],
)
def test_textbook_networks(name, hidden, activation, least):
    for seed in SEEDS:
        run = pf.train(name, hidden=hidden, activation=activation, output="sigmoid", seed=seed)
        assert np.mean(run.decisions == run.data.y) >= least


def test_more_neurons_fit_the_wave_better():
    scores = [held_out_score("wave", hidden=width) for width in (1, 2, 4, 8, 32)]
    assert scores[0] < scores[1] < scores[2] < min(scores[3:])
    assert min(scores[3:]) > 0.98


def test_auto_takes_the_smallest_network_that_does():
    assert pf.train("stripe").settings["hidden"] == [2]
    assert pf.train("ring").settings["hidden"] in ([3], [4, 2])
    gate = pf.dataset("and")
    assert pf.train(replace(gate, y=gate.X.sum(axis=1).astype(int) % 2)).settings["hidden"] == [2]
    run = pf.train("ring", activation="tanh,relu")
    assert [layer.activation for layer in run.network.layers] == ["tanh", "relu", "sigmoid"]


def test_derived_features_let_one_neuron_learn_a_ring():
    run = pf.train("ring", hidden="none", derived="square")
    assert [kind for kind, _ in run.network.input_map.terms] == ["x", "x", "square", "square"]
    assert run.summary()["test_score"] >= 0.98
    assert held_out_score("xor", hidden="none", derived=[("product", (0, 1))]) >= 0.98


@pytest.mark.parametrize("cores", [1, 7])
def test_one_seed_gives_one_run_on_any_number_of_threads(monkeypatch, cores):
    usual = pf.train("spirals3")
    monkeypatch.setattr(search.os, "cpu_count", lambda: cores)
    assert_same(usual, pf.train("spirals3"))
    assert not np.array_equal(usual.held_out, pf.train("spirals3", epochs=1, seed=1).held_out)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("fruit", {}),
        ("penguins", {}),
        ("xor", {"derived": "sine", "activation": "relu,tanh"}),
        ("wave", {"hidden": 3}),
        ("spirals", {"output": [[0, 1], [1, 0]]}),
        ("nand", {"hidden": "none", "activation": "step"}),
    ],
)
def test_a_run_s_settings_give_the_run_again(name, options):
    run = pf.train(name, **options)
    assert_same(run, pf.train(name, **json.loads(json.dumps(run.settings))))


def test_two_optimisers_share_a_start():
    one, other = (
        pf.train("ring", hidden=[4], optimizer=name, epochs=3, restarts=1).history.parameters
        for name in ("sgd", "adam")
    )
    np.testing.assert_array_equal(one[0], other[0])
    assert not np.array_equal(one[-1], other[-1])


@pytest.mark.parametrize(
    ("name", "options"), [("fruit", {"derived": "sine"}), ("wave", {}), ("penguins", {})]
)
def test_test_rows_sway_nothing(name, options):
    run = pf.train(name, **options)
    data, held = run.data, run.held_out
    spoilt = replace(data, X=np.where(held[:, None], data.X[::-1] * 3, data.X), held_out=held)
    if not data.classes:
        spoilt = replace(spoilt, y=np.where(held, 100, data.y))
    again = pf.train(spoilt, **options)
    np.testing.assert_array_equal(again.network.parameters, run.network.parameters)


def test_the_split_is_stratified_and_a_lone_row_is_trained_on():
    X, y = lopsided()
    y[-1] = 2
    run = pf.train(table(X, y, ("a", "b", "c")), epochs=1)
    assert np.bincount(y[run.held_out], minlength=3).tolist() == [90, 10, 0]


@pytest.mark.parametrize("gate", ["and", "or", "nand"])
@pytest.mark.parametrize("options", [{}, {"hidden": "none", "activation": "step"}])
def test_gates_are_learnt_from_all_their_rows(gate, options):
    run = pf.train(gate, **options)
    assert run.decisions.tolist() == run.data.y.tolist()
    assert not run.held_out.any()
    assert run.history.test_loss is None


def test_the_perceptron_moves_only_by_a_misread_row():
    run = pf.train("and", hidden="none", activation="step", learning_rate=0.05, epochs=20)
    steps = np.diff(run.history.parameters, axis=0)[np.isclose(np.diff(run.history.epochs), 0.25)]
    # The gate's inputs are ±1 in standard units, so a weight moves by the rate over their scale.
    assert set(np.abs(steps[:, :2]).round(5).ravel()) == {0, 0.1}
    assert run.network.layers[0].activation == "step"


@pytest.mark.parametrize(("name", "epochs"), [("penguins", 37), ("wave", 300), ("ring", 0)])
def test_the_history_is_true_from_start_to_end(name, epochs):
    run = pf.train(name, hidden=[5], epochs=epochs)
    history, data = run.history, run.data
    assert history.epochs[[0, -1]].tolist() == [0, epochs]
    assert (np.diff(history.epochs) > 0).all()
    assert len(history) <= 100
    np.testing.assert_array_equal(history.parameters[-1], run.network.parameters)
    for rows, recorded in (~run.held_out, history.train_loss), (run.held_out, history.test_loss):
        real = [loss(run.at(i), data.X[rows], data.y[rows]) for i in range(len(history))]
        np.testing.assert_allclose(recorded, real, rtol=1e-4)


def test_a_film_of_the_checkpoints_has_no_jump():
    run = pf.train("ring", hidden=[4], epochs=2000)
    outputs = np.array([run.at(i)(run.data.X) for i in range(len(run.history))])
    moves = np.abs(np.diff(outputs, axis=0)).mean(axis=(1, 2))
    assert moves.max() < 0.05 * moves.sum()
    assert np.median(run.history.epochs) < 200


@pytest.mark.parametrize("far", [1e3, 1e300])
@pytest.mark.parametrize("options", [{}, {"hidden": "none"}, {"activation": "relu"}])
def test_a_small_class_is_learnt_despite_a_far_outlier(far, options):
    X, y = lopsided()
    X[77] = far
    run = pf.train(table(X, y), **options)
    assert min(np.mean(run.decisions[y == c] == c) for c in (0, 1)) >= 0.9
    rows = ~run.held_out
    assert run.history.train_loss[-1] == pytest.approx(loss(run.network, X[rows], y[rows]), 1e-5)


@pytest.mark.parametrize("units", [(1e300, 1e300), (1e-300, 1e-300), (1e-9, 1e12)])
def test_units_make_no_difference(units):
    X, y = lopsided()
    usual, scaled = pf.train(table(X, y)), pf.train(table((X + 1000) * units, y))
    np.testing.assert_allclose(scaled.network(scaled.data.X), usual.network(X), atol=1e-3)


def test_regression_answers_in_the_user_s_units():
    X, _ = lopsided()
    run = pf.train(table(X, X @ [2e6, -5e6] + 1e9, ()), hidden="none", epochs=200)
    np.testing.assert_allclose(run.network.parameters, [2e6, -5e6, 1e9], rtol=0.02)


def test_a_constant_column_gets_no_weight():
    X, y = lopsided()
    run = pf.train(table(np.c_[X, X, np.full(500, 0.1)], y), hidden=[1, 1])
    assert run.summary()["test_score"] >= 0.97
    assert abs(run.network.layers[0].weights[-1, 0]) < 1e-3


@given(
    seed=st.integers(0, 99),
    rows=st.sampled_from([1, 2, 5, 40]),
    sizes=st.lists(st.sampled_from([0, 1, 1e300, 1e-300, 1e307, 1e-320]), min_size=2, max_size=4),
    classes=st.integers(0, 3),
    hidden=st.sampled_from(["auto", "none", "1", "3,1"]),
    activation=st.sampled_from(["tanh", "relu", "sine"]),
    derived=st.sampled_from(["none", "square,product,sine"]),
    rate=st.sampled_from([None, 1e4]),
)
@example(
    seed=0,
    rows=40,
    sizes=[1, 1e300, 1e-300],
    classes=2,
    hidden="auto",
    activation="relu",
    derived="none",
    rate=None,
)
def test_odd_tables_give_a_finite_run_or_a_message(seed, rows, sizes, classes, rate, **options):
    cells = np.random.default_rng(seed).normal(size=(rows, len(sizes))) * sizes
    y = np.arange(rows) % classes if classes else cells[:, 0]
    try:
        run = pf.train(
            table(cells[:, 1:], y, tuple(range(classes))), learning_rate=rate, epochs=20, **options
        )
    except pf.PlanefoldError:
        assert rows < 5 or classes < 2 or rate or {1e307, 1e-320} & set(sizes)
        return
    history = run.history
    for numbers in history.parameters, history.train_loss, run.network(run.data.X):
        assert np.isfinite(numbers).all()


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("wave", {"optimizer": "sgd", "learning_rate": 50}, "diverged.*rate 50 is too high. Try"),
        ("fruit", {"learning_rate": 1000, "epochs": 3}, "diverged.*rate 1000 is too high"),
        ("fruit", {"optimizer": "sgd", "l2": 1000}, "diverged.*l2 penalty 1000 is too strong"),
        ("fruit", {"optimizer": "sgd", "l1": 1000}, "diverged.*l1 penalty 1000 is too strong"),
        ("xor", {"activation": "step", "hidden": [2]}, "no slope"),
        ("fruit", {"activation": "step", "hidden": "none"}, "two classes"),
        ("fruit", {"hidden": "8,x"}, "hidden must be.*'8,x'"),
        ("fruit", {"hidden": [0]}, "hidden must be"),
        ("fruit", {"hidden": [5000, 5000]}, "Too many weights"),
        ("fruit", {"hidden": [10**9]}, "Too many neurons"),
        ("fruit", {"hidden": [2] * 70}, "Too many layers"),
        ("fruit", {"hidden": [2], "activation": "tanh,relu"}, "2 activations.*1 hidden"),
        ("fruit", {"activation": "softmax"}, "Unknown activation 'softmax'.*tanh"),
        ("fruit", {"output": "points", "loss": "cross_entropy"}, "needs probabilities"),
        ("fruit", {"output": [[0, 0], [1, 1]]}, "2 target points for 3 classes"),
        ("wave", {"output": "softmax"}, "does not suit regression"),
        ("fruit", {"derived": "cube"}, "Unknown derived feature"),
        ("fruit", {"derived": [("square", (5,))]}, "does not fit"),
        ("fruit", {"epochs": 1.5}, "epochs must be a whole number"),
        ("fruit", {"learning_rate": float("nan")}, "learning_rate must be"),
        ("fruit", {"test_share": 1}, "test_share must be"),
        ("fruit", {"seed": -1}, "seed must be"),
    ],
)
def test_mistakes_are_named(name, options, words):
    with pytest.raises(pf.PlanefoldError, match=words):
        pf.train(name, **options)


def test_a_network_that_learns_nothing_says_so():
    assert "weaker penalty" in pf.train("fruit", l2=100).notes[0]
    assert pf.train("fruit").notes == ()


def test_useless_columns_are_switched_off():
    X = np.random.default_rng(0).normal(size=(800, 20))
    run = pf.train(table(X, (X[:, 0] * X[:, 1] > 0) * 1))
    lengths = np.linalg.norm(run.network.layers[0].weights, axis=1)
    assert run.summary()["test_score"] > 0.93
    assert lengths[2:].max() < 0.05 * lengths[:2].min()


@pytest.mark.parametrize("given", [{"l2": 0}, {"l1": 0.001}, {"hidden": [2], "epochs": 5}])
def test_no_penalty_is_added_to_what_was_asked_for(given):
    settings = pf.train("penguins", **given).settings
    for name in "l1", "l2", "group_lasso":
        assert settings[name] == given.get(name, 0)


@pytest.mark.parametrize(("shift", "learnt"), [(0, False), (1, True)])
def test_a_rare_class_is_told_from_noise(shift, learnt):
    y = (np.arange(10_000) < 60) * 1
    X = np.random.default_rng(0).normal(size=(10_000, 4)) + np.outer(y, [shift, 0, 0, 0])
    run = pf.train(table(X, y))
    assert any("next to nothing" in note for note in run.notes) != learnt


def test_text_and_values_read_alike():
    text = Settings("8, 8", "tanh,ReLU", "Softmax", "sine,square", "cross-entropy", epochs="10")
    values = [8, 8], ["tanh", "relu"], "softmax", ["square", "sine"], "cross_entropy"
    assert text == Settings(*values, epochs=np.int64(10))
    assert Settings("none") == Settings([])
