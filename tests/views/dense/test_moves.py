import numpy as np
import pytest
from scipy.special import expit

import planefold as pf


@pytest.fixture(scope="module")
def run():
    return pf.train("stripe", hidden=[2], activation="sigmoid", epochs=30)


def test_points_go_from_their_features_to_the_layers_outputs(run):
    figure, layer = pf.views.moves(run), run.network.layers[0]
    panel = figure.scene.panels[0]
    starts, rows = panel.mark("starts").xy, panel.mark("rows").xy
    assert np.isin(starts, run.data.X).all()
    assert figure.value(rows) == pytest.approx(expit(starts @ layer.weights + layer.bias))
    assert figure.at(progress=0).value(rows) == pytest.approx(starts)
    assert panel.mark("arrows").xy[:, 0] == pytest.approx(starts)


def test_one_class_is_drawn_in_the_frame_of_all(run):
    every, one = (pf.views.moves(run, only=only).scene.panels[0] for only in (None, "stripe"))
    assert np.isin(one.mark("starts").xy, run.data.X[run.data.labels == "stripe"]).all()
    assert np.array_equal(every.frame.window, one.frame.window)


def test_grams_are_rescaled_to_sit_beside_chances_and_it_says_so():
    figure = pf.views.moves(pf.train("fruit", hidden=[2], activation="sigmoid", epochs=50))
    panel = figure.scene.panels[0]
    assert np.abs(panel.mark("starts").xy).max() < 3
    assert np.abs(figure.value(panel.mark("rows").xy) - 0.5).max() <= 0.5
    assert "rescaled" in " ".join(figure.scene.notes)


def test_regression_has_no_class_to_pick():
    with pytest.raises(pf.PlanefoldError, match="predicts a number"):
        pf.views.moves(pf.train("wave", hidden=[2], epochs=1), only="a")


def test_a_bounded_layer_of_two_has_its_box_in_the_frame(run):
    panel = pf.views.moves(run).scene.panels[0]
    assert {*map(tuple, panel.mark("box").xy[0])} == {(0, 0), (0, 1), (1, 0), (1, 1)}
    assert (panel.frame.window[::2] < 0).all() and (panel.frame.window[1::2] > 1).all()
    unbounded = pf.views.moves(pf.Network([pf.Layer(np.eye(2), [0, 0], "relu")])).scene.panels[0]
    assert "box" not in [mark.name for mark in unbounded.marks]
