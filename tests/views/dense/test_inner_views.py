"""`probe`, `warp` and `training`, as data."""

import re

import numpy as np
import pytest
from runs import forward, run

import planefold as pf
from planefold.views.dense_context import DenseContext


def column(figure, mark, key="xy", panel=0):
    return figure.value(getattr(figure.scene.panels[panel].mark(mark), key))


@pytest.mark.parametrize("name", ["fruit", "points"])
def test_each_move_of_the_warp_ends_at_the_networks_value(name):
    network, figure, X = run(name).network, pf.views.warp(run(name)), DenseContext.of(run(name)).X
    expected = [X]
    for layer, (sums, outputs) in zip(network.layers, forward(network, X), strict=True):
        expected += [sums - layer.bias, sums, outputs] * (layer.width == 2)
    for stage, values in enumerate(expected[: int(figure.scene.widgets[0].high) + 1]):
        np.testing.assert_allclose(column(figure.at(stage=stage), "rows"), values, atol=1e-9)


@pytest.mark.parametrize("name", ["fruit", "penguins", "relu", "band", "derived"])
def test_the_warp_stays_in_frame_and_fills_it(name):
    figure = pf.views.warp(run(name))
    for stage in np.arange(0, figure.scene.widgets[0].high, 0.1):
        shown = figure.at(stage=stage)
        window = shown.value(figure.scene.panels[0].frame.window)
        xy = np.vstack([column(shown, "rows"), column(shown, "grid").reshape(-1, 2)])
        share = (xy - window[::2]) / (window[1::2] - window[::2])
        assert share.min() >= 0 and share.max() <= 1
        assert np.ptp(share, axis=0).max() > 0.3


def test_a_turn_is_shown_as_a_turn_and_a_reflection_is_named():
    def warped(weights):
        return pf.views.warp(pf.Network([pf.Layer(weights, [0, 0], "tanh")]))

    half_turn = warped([[-1, 0.01], [-0.01, -1]])
    start, halfway = (column(half_turn.at(stage=stage), "grid") for stage in (0, 0.5))
    np.testing.assert_allclose(halfway, start @ [[0, 1], [-1, 0]], atol=0.02)
    mirror = warped([[0, 1], [1, 0]])
    assert "flips" in str(mirror.at(stage=1).value(mirror.scene.status))
    assert "flips" not in str(half_turn.at(stage=1).value(half_turn.scene.status))


def test_training_shows_each_checkpoint_as_it_was():
    trained = run("fruit")
    figure, X = pf.views.training(trained, checkpoints=1000), DenseContext.of(trained).X
    for i in (0, 9, len(trained.history) - 1):
        shown, network = figure.at(checkpoint=i), trained.at(i)
        np.testing.assert_allclose(column(shown, "rows", panel=1), forward(network, X)[0][1])
        for neuron, line in enumerate(column(shown, "lines")):
            assert not (np.abs(forward(network, line)[0][0][:, neuron]) > 1e-9).any()
        loss = float(re.search(r"training loss ([\d.]+)", str(shown.value(figure.scene.status)))[1])
        assert loss == pytest.approx(trained.history.train_loss[i], 0.01)


@pytest.mark.parametrize("names", [{"h1": "size", "pearness": "shape"}, "h1=size,h2=shape"])
def test_neurons_are_named_for_their_class_or_by_the_user(names):
    assert pf.views.space(run("fruit")).scene.panels[0].labels == ("appleness", "pearness")
    assert pf.views.space(run("fruit"), names=names).scene.panels[0].labels == ("size", "shape")


def test_training_states_each_epochs_own_agreement():
    trained = run("penguins")
    figure, X, plane = pf.views.training(trained), trained.data.X, trained.plane
    start = trained.at(0)
    share = np.mean(start.predict(plane.lift(plane.project(X))) == start.predict(X))
    assert share < 0.95 < plane.agreement
    assert f"{share:.0%}" in str(figure.at(checkpoint=0).value(figure.scene.panels[0].note))


def test_a_layer_that_sends_every_row_to_one_point_says_so():
    dead = pf.Layer(np.zeros((2, 5)), -np.ones(5), "relu")
    network = pf.Network([dead, pf.Layer(np.ones((5, 1)), [0], "sigmoid")])
    assert "same point" in pf.views.space(network).scene.panels[0].note


def test_controls_are_checked_and_a_brief_figure_keeps_its_verdict():
    with pytest.raises(pf.PlanefoldError, match="stage runs from 0 to 6"):
        pf.views.warp(run("fruit")).at(stage=99)
    with pytest.raises(pf.PlanefoldError, match="no checkpoint 1000"):
        run("fruit").at(1000)
    brief = pf.views.probe(run("fruit"), x=[155, 5]).brief()
    assert not brief.scene.notes and "X is pear" in brief.value(brief.scene.status).item()
