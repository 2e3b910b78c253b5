from dataclasses import replace

import numpy as np
import pytest
from recordings import digits
from runs import run as trained
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

import planefold as pf
from planefold.analysis import health


@pytest.fixture(scope="module")
def run():
    return pf.train("moons", hidden=[12, 6], activation="relu", epochs=40)


def with_first_layer(run, **changes):
    first, *rest = run.network.layers
    return pf.Run(replace(run.network, layers=(replace(first, **changes), *rest)), run.data)


def test_straight_cuts_score_as_scikit_learns_do(run):
    figure = pf.views.health(run)
    drawn = figure.scene.panels[0].mark("dots").xy[:, 0]
    stages = [run.data.X, *(outputs for _, outputs in run.network.trace(run.data.X))]
    model = LogisticRegression(C=1e3, max_iter=2000)
    expected = [cross_val_score(model, values, run.data.y, cv=3).mean() for values in stages]
    assert drawn == pytest.approx(expected, abs=0.02)
    assert "no fault" in figure.scene.title


def test_dead_neurons_lie_on_the_floor_and_get_a_remedy(run):
    bias = np.where(np.arange(12) < 8, -99, run.network.layers[0].bias)
    sick = with_first_layer(run, bias=bias)
    scene = pf.views.health(sick).scene
    neurons = scene.panels[1].mark("neurons")
    on = (run.data.X @ sick.network.layers[0].weights + bias > 0).mean(axis=0)
    assert neurons.xy[:12, 1] == pytest.approx(on)
    assert np.array_equal(neurons.fill[:12] == neurons.fill[0], on == 0)
    assert "dead" in scene.status[0]
    assert "leaky ReLU" in scene.status[0]


def test_an_exploding_signal_gets_its_own_panel(run):
    first = run.network.layers[0]
    loud = with_first_layer(run, weights=first.weights * 1e4)
    spread = pf.views.health(loud).scene.panels[2].mark("spread").xy[0, 0, 1]
    assert 10**spread == pytest.approx((run.data.X @ first.weights * 1e4).std(axis=0).mean())


def test_without_data_it_names_another_view(run):
    with pytest.raises(pf.PlanefoldError, match=r"needs data.*regions"):
        pf.views.health(run.network)


def test_constant_and_identical_neurons_are_not_drawn_as_working(run):
    first, second, last = run.network.layers
    layers = (
        replace(first, bias=np.full(12, -99.0)),
        replace(second, bias=np.arange(6) + 1.0),
        last,
    )
    blocked = pf.views.health(pf.Run(replace(run.network, layers=layers), run.data))
    assert "Of 18: 6 constant, 12 dead" in vars(blocked.scene.panels[1]).values()
    clones = pf.views.health(with_first_layer(run, weights=np.ones((2, 12)), bias=np.zeros(12)))
    assert any("12 identical" in str(part) for part in vars(clones.scene.panels[1]).values())


def test_an_idle_neuron_is_called_harmless(run):
    first, second, last = run.network.layers
    weights, bias = np.c_[first.weights, [1, 1]], np.r_[first.bias, -99]
    wider = replace(second, weights=np.vstack([second.weights, np.ones(6)]))
    layers = (replace(first, weights=weights, bias=bias), wider, last)
    scene = pf.views.health(pf.Run(replace(run.network, layers=layers), run.data)).scene
    assert "no fault" in scene.title and "no harm" in str(scene.status)


def test_an_epoch_shows_that_checkpoint(run):
    scene = pf.views.health(run, epoch=0).scene
    on = (run.at(0).trace(run.data.X)[0][0] > 0).mean(axis=0)
    assert scene.panels[1].mark("neurons").xy[:12, 1] == pytest.approx(on)
    assert "at epoch 0" in scene.title
    with pytest.raises(pf.PlanefoldError, match="from 0 to 40"):
        pf.views.health(run, epoch=41)


def test_the_sentence_and_the_chart_give_one_score_for_a_layer():
    scene = pf.views.health(
        pf.train(trained("digits").data, hidden=[2], epochs=30, restarts=1)
    ).scene
    before, after, _ = scene.panels[0].mark("numbers").text
    assert f"{before} on the input and {after} after this layer" in scene.status[0]


def test_a_recorded_run_states_the_probe_scores_that_layers_does():
    run = digits()
    drawn = pf.views.health(run).scene.panels[0].mark("dots").xy[:, 0]
    figure = pf.views.layers(run, checkpoints=1)
    assert drawn.tolist() == figure.value(figure.scene.panels[1].mark("dots").xy)[:, 0].tolist()
    untrained = pf.views.health(run, epoch=0).scene
    assert "at epoch 0: 1 fault" in untrained.title and "Train for longer" in untrained.status[0]


def test_a_page_measures_health_once(monkeypatch):
    calls, find = [], health.find_faults
    monkeypatch.setattr(health, "find_faults", lambda *given: calls.append(1) or find(*given))
    stuck = pf.train("moons", hidden=[1], epochs=5, restarts=1)
    pf.explain(stuck).html()
    pf.views.health(stuck)
    assert len(calls) == 1
