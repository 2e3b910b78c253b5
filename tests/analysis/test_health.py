import subprocess
import sys
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn import datasets
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale

import planefold as pf
from planefold import Dataset, Layer, Network, PlanefoldError
from planefold.analysis.health import health_of
from planefold.run.history import History


def health(network, data, history=None):
    return health_of(pf.Run(network, data, history=history))


def table(X, y, classifies=True):
    classes = tuple(range(y.max() + 1)) if classifies else ()
    return Dataset(X, y, tuple(f"x{i}" for i in range(X.shape[1])), classes=classes)


@cache
def data_named(name):
    if name not in ("digits", "wine", "diabetes"):
        return pf.dataset(name)
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    return table(scale(X), y, name != "diabetes")


@cache
def trained(name, hidden="auto", activation=None, seed=0):
    return pf.train(data_named(name), hidden=hidden, activation=activation, seed=seed).network


def altered(network, depth, **changes):
    layers = list(network.layers)
    layers[depth] = replace(layers[depth], **changes)
    return replace(network, layers=layers)


def found(network, data):
    return [(finding.kind, finding.layer) for finding in health(network, data).findings]


def untrained(data, hidden, activation="tanh", size=1.0):
    rng, sizes = np.random.default_rng(0), [data.X.shape[1], *hidden, max(1, len(data.classes))]
    weights = [size * rng.normal(size=shape) / np.sqrt(shape[0]) for shape in pairwise(sizes)]
    layers = [Layer(w, np.zeros(w.shape[1]), activation) for w in weights]
    return Network([*layers[:-1], replace(layers[-1], activation="identity")])


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(
    "name", ["fruit", "penguins", "spirals", "band", "wave", "digits", "wine", "diabetes", "and"]
)
def test_default_runs_are_sound(name, seed):
    assert found(trained(name, seed=seed), data_named(name)) == []


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize("name", ["moons", "digits", "wine"])
def test_scikit_learns_networks_are_sound(name, activation):
    data = data_named(name)
    model = MLPClassifier(
        (64, 32), activation, learning_rate_init=0.01, max_iter=40, random_state=0
    )
    model.fit(data.X, data.y)
    kinds = [activation, activation, model.out_activation_.replace("logistic", "sigmoid")]
    assert found(Network([*map(Layer, model.coefs_, model.intercepts_, kinds)]), data) == []


def test_dead_relus_are_found_and_counted():
    data, network = data_named("digits"), trained("digits", (32, 32), "relu")
    assert found(network, data) == []
    report = health(
        altered(network, 1, bias=network.layers[1].bias - np.arange(32) % 2 * 1e3), data
    )
    assert [(f.kind, f.layer) for f in report.findings] == [("dead", 1)]
    assert report.layers[1].is_dead[1::2].all() and not report.layers[1].active[1::2].any()
    assert f"{report.layers[1].dead_count} of the 32 ReLU neurons in layer 2" in str(
        report.findings[0]
    )


@pytest.mark.parametrize("activation", ["sigmoid", "tanh"])
def test_saturated_layers_are_found(activation):
    data, network = data_named("penguins"), trained("penguins", (8,), activation)
    first = network.layers[0]
    assert found(network, data) == []
    steep = altered(network, 0, weights=first.weights * 50, bias=first.bias * 50)
    assert found(steep, data) == [("saturated", 0)]
    assert health(steep, data).layers[0].is_saturated.sum() >= 6
    stuck = altered(network, 0, bias=first.bias + np.arange(8) % 2 * 100)
    assert found(stuck, data) == [("saturated", 0)]


@pytest.mark.parametrize(
    ("name", "hidden", "layer", "words"),
    [
        ("digits", (32, 1), 1, "loses what it is given"),
        ("digits", (2,), 0, "loses what it is given"),
        ("ring", (2,), 0, "holds the network back"),
        ("xor", (1, 8), 0, "holds the network back"),
        ("wave", (1,), 0, "holds the network back"),
    ],
)
def test_a_too_narrow_layer_is_found(name, hidden, layer, words):
    (finding,) = health(trained(name, hidden), data_named(name)).findings
    assert (finding.kind, finding.layer) == ("narrow", layer)
    assert words in finding.text and finding.remedy.startswith("Widen")


def test_unscaled_inputs_are_blamed_once():
    data = data_named("penguins")
    for activation, kind in [("tanh", "saturated"), ("relu", "exploding")]:
        (finding,) = health(untrained(data, [16, 16], activation), data).findings
        assert (finding.kind, finding.layer) == (kind, 0)
        assert "Standardise the inputs" in finding.remedy


def test_a_linear_network_on_bent_data_and_an_untrained_one_are_told_apart():
    assert found(trained("ring", ()), data_named("ring")) == [("linear", 0)]
    digits = data_named("digits")
    assert found(untrained(digits, [64, 32]), digits) == [("undertrained", 2)]


@pytest.mark.parametrize(
    ("activation", "start", "kind"),
    [
        ("relu", lambda m: torch.nn.init.normal_(m.weight, std=0.005), "vanishing"),
        ("sigmoid", lambda m: None, "vanishing"),
        ("relu", lambda m: torch.nn.init.normal_(m.weight, std=1), "exploding"),
        ("tanh", lambda m: torch.nn.init.normal_(m.weight, std=5), "saturated"),
        ("relu", lambda m: torch.nn.init.constant_(m.bias, -5), "dead"),
        ("tanh", lambda m: [torch.nn.init.constant_(p, 0.1) for p in m.parameters()], "identical"),
        ("relu", lambda m: [torch.nn.init.zeros_(p) for p in m.parameters()], "identical"),
    ],
)
def test_a_badly_initialised_pytorch_model_is_explained(activation, start, kind):
    torch.manual_seed(0)
    data = data_named("digits")
    dense = [torch.nn.Linear(*shape) for shape in pairwise([64, 32, 32, 32, 32, 10])]
    for module in dense:
        start(module)
    optimizer = torch.optim.SGD([p for m in dense for p in m.parameters()], lr=1e-5)
    for _ in range(10):
        values = torch.tensor(data.X[:200], dtype=torch.float32)
        for module in dense[:-1]:
            values = getattr(torch, activation)(module(values))
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(dense[-1](values), torch.tensor(data.y[:200])).backward()
        optimizer.step()
    layers = [Layer(m.weight.T.tolist(), m.bias.tolist(), activation) for m in dense]
    network = altered(Network(layers), -1, activation="identity")
    assert [f.kind for f in health(network, data).findings] == [kind]


@pytest.mark.parametrize("name", ["penguins", "moons", "digits", "wave", "diabetes"])
def test_separation_matches_scikit_learn(name):
    data, network = data_named(name), trained(name)
    probe = LogisticRegression(C=10, max_iter=300) if data.classes else LinearRegression()
    folds = KFold(3, shuffle=True, random_state=0)
    stages = [data.X, *(outputs for _, outputs in network.trace(data.X))]
    expected = [cross_val_score(probe, scale(v), data.y, cv=folds).mean() for v in stages]
    np.testing.assert_allclose(health(network, data).separation, expected, atol=0.04)


@pytest.mark.parametrize("classifies", [True, False])
def test_a_wide_layer_gets_no_credit_for_memorising_noise(classifies):
    rng = np.random.default_rng(0)
    data = table(rng.normal(size=(200, 20)), rng.integers(0, 2, 200), classifies)
    report = health(untrained(data, [1500]), data)
    assert max(report.separation) < report.guess + 0.08


def test_a_truth_table_is_fitted_whole():
    X = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
    gate = Network([Layer([[1], [1]], [-1.5], "step")])
    report = health(gate, table(X, np.array([0, 0, 0, 1])))
    assert report.separation == (1, 1) and not report.findings


def test_many_rows_are_sampled_and_an_outlier_spoils_nothing():
    X = np.random.default_rng(0).normal(size=(50_000, 2))
    y = (X[:, 0] > 1.28).astype(int)
    X[::500, 0] *= 1e9
    report = health(Network([Layer([[1], [0]], [-1.28], "sigmoid")]), table(X, y))
    assert report.rows == 4000 and report.separation[0] > 0.98


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("classifies", [True, False])
@pytest.mark.parametrize(("rows", "unit", "size"), [(1, 1, 1), (50, 1e300, 1), (50, 1, 1e120)])
def test_extreme_input_gives_finite_figures(rows, unit, size, classifies):
    X = np.random.default_rng(0).normal(size=(rows, 2)) * [unit, 0]
    data = replace(table(X, np.arange(rows) % 2), classes=(0, 1) * classifies)
    report = health(untrained(data, [4, 4, 1], "relu", size), data)
    assert np.isfinite([*report.separation, report.score, report.neighbours]).all()


def test_missing_or_unfitting_data_is_refused():
    network = untrained(data_named("wine"), [3])
    with pytest.raises(PlanefoldError, match="measured on data"):
        health(network, None)
    with pytest.raises(PlanefoldError, match="13 features, but the data has 2"):
        health(network, data_named("moons"))


def test_health_needs_only_numpy():
    code = "import sys, planefold.analysis.health; sys.exit(any(map(sys.modules.get, sys.argv)))"
    assert not subprocess.run([sys.executable, "-c", code, "scipy", "sklearn", "numba"]).returncode


def history_of(networks, losses):
    return History(
        np.array([0.0, 100]), np.array([n.parameters for n in networks]), np.array(losses)
    )


def test_a_wholly_dead_layer_leads_and_its_history_gives_the_cause():
    data = data_named("moons")
    sound = untrained(data, [16, 16, 16], "relu")
    idle = altered(sound, 0, bias=-9.0 * (np.arange(16) < 6))
    dead = altered(idle, 1, bias=np.full(16, -30.0))
    (plain,) = health(dead, data).findings
    assert plain.text.startswith("Nothing passes layer 2") and "layer 1" not in plain.text
    assert "to 50% there" in plain.text
    (born,) = health(dead, data, history_of([dead, dead], [0.695, 0.693])).findings
    assert "began with 16 of its 16" in born.text and "from 0.695 to 0.693" in born.text
    assert "biases" in born.remedy and "learning rate" not in born.remedy
    (died,) = health(dead, data, history_of([sound, dead], [0.9, 0.693])).findings
    assert died.remedy.startswith("Lower the learning rate") and "hardly moved" not in died.text


def test_the_worst_of_several_ill_layers_leads():
    data = data_named("moons")
    ill = altered(untrained(data, [16, 16], "relu"), 0, bias=-9.0 * (np.arange(16) < 7))
    ill = altered(ill, 1, bias=np.where(np.arange(16) < 15, -30.0, 5))
    first = health(ill, data).findings[0]
    assert first.text.startswith("15 of the 16 ReLU neurons in layer 2") and "layer 1" in first.text


def test_huge_weights_are_named_as_drawn_and_claim_nothing_of_training():
    data = data_named("moons")
    text = " ".join(map(str, health(untrained(data, [16, 16], "sigmoid", 400), data).findings))
    assert text.startswith("Layer 1 is saturated")
    assert "in the output layer" in text and "layer 3" not in text and "overshoot" not in text


def test_a_harmless_dead_neuron_is_owned_up_to():
    data, network = data_named("digits"), trained("digits", (32, 32), "relu")
    report = health(altered(network, 0, bias=network.layers[0].bias - np.eye(32)[0] * 1e3), data)
    dead = sum(layer.dead_count for layer in report.layers)
    assert dead and not report.findings
    assert f"Of 64 hidden neurons, {dead} {'is' if dead == 1 else 'are'} dead" in report.verdict


def test_categories_and_gaps_are_measured_as_the_first_layer_reads_them():
    rng = np.random.default_rng(0)
    colour, size = rng.integers(3, size=300), rng.normal(size=300)
    columns = {"colour": np.array(list("rgb"))[colour], "size": np.where(size > 1, np.nan, size)}
    frame = pd.DataFrame(columns | {"y": colour == 1})
    report = health_of(pf.train(pf.dataset(frame, label="y"), hidden=[4], restarts=1))
    assert report.separation[0] == 1 and not report.findings


def test_one_wild_target_spoils_no_probe():
    X = np.random.default_rng(0).normal(size=(500, 3))
    y = np.append(999, X[1:, 0])
    report = health(Network([Layer([[1], [0], [0]], [0])]), table(X, y, classifies=False))
    assert min(report.score, *report.separation) > 0.99
