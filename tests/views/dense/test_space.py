import re

import numpy as np
import pytest
from recordings import digits, recorded, ten_neighbours
from runs import forward, run
from sklearn.neural_network import MLPClassifier

import planefold as pf
from planefold.views.dense_context import DenseContext


def rows(figure, panel=0):
    return figure.value(figure.scene.panels[panel].mark("rows").xy)


def noise(count, width):
    rng = np.random.default_rng(0)
    return pf.dataset((rng.normal(size=(count, width)), rng.permutation(count) % 3))


def test_a_narrow_layer_is_shown_whole():
    outputs = forward(run("relu").network, DenseContext.of(run("relu")).X)[1][1]
    np.testing.assert_allclose(rows(pf.views.space(run("relu"))), outputs)


def test_a_projection_says_how_much_it_keeps():
    figure, context = pf.views.space(run("penguins"), layer=1), DenseContext.of(run("penguins"))
    outputs, panel = forward(context.network, context.X)[0][1], figure.scene.panels[0]
    kept = rows(figure).var(axis=0).sum() / outputs.var(axis=0).sum()
    assert float(re.search(r"([\d.]+)% of the", panel.note)[1]) == pytest.approx(100 * kept, abs=2)


def test_noise_through_an_untrained_wide_network_looks_like_noise():
    rng, data = np.random.default_rng(1), noise(200, 300)
    first = pf.Layer(rng.normal(size=(300, 768)) / 17, np.zeros(768), "relu")
    last = pf.Layer(rng.normal(size=(768, 3)) / 27, np.zeros(3), "softmax")
    context = DenseContext.of(pf.Run(pf.Network([first, last], data.features), data))
    figure = pf.views.space(context, layer=[0, 1])
    linear = context.planes[1].project(forward(context.network, context.X)[0][1])
    for xy in rows(figure, 0), rows(figure, 1), linear:
        assert ten_neighbours(xy, context.y) < 0.43


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_model_that_has_memorised_noise_is_drawn_by_its_test_rows():
    data, test = noise(450, 60), np.arange(450) >= 300
    model = MLPClassifier((64,), learning_rate_init=0.02, max_iter=60, random_state=0)
    model.fit(data.X[~test], data.y[~test])
    network = pf.Network([*map(pf.Layer, model.coefs_, model.intercepts_, ["relu", "softmax"])])
    memorised = pf.Run(network, data, test)
    shown = DenseContext.of(memorised).shown
    y = data.y[shown[test[shown]]]
    for figure in pf.views.space(memorised, layer=1), pf.views.layers(memorised, layer="output"):
        assert len(rows(figure)) == 150 and ten_neighbours(rows(figure), y) < 0.45
        assert "scores 100% on its training rows" in " ".join(figure.scene.notes)
    assert len(rows(pf.views.space(memorised, rows="all"))) == 450


def test_digits_are_neighbour_maps_that_say_what_they_keep_and_name_every_class():
    figure, y = pf.views.space(run("digits"), layer="all"), DenseContext.of(run("digits")).y
    assert "gaps between far groups" in " ".join(figure.scene.notes)
    for depth, panel in enumerate(figure.scene.panels):
        kept = float(re.fullmatch(r"A neighbour map: keeps ([\d.]+)% .*", panel.note)[1])
        assert kept == pytest.approx(100 * run("digits").spaces[depth].neighbours_kept, abs=0.5)
        names, xy = panel.mark("classes"), rows(figure, depth)
        nearest = np.linalg.norm(names.xy[:, None] - xy, axis=2).argsort(axis=1)[:, :10]
        assert names.alpha.all() and (y[nearest] == np.arange(10)[:, None]).mean() > 0.9


def test_no_class_is_named_in_noise():
    data = noise(600, 30)
    panel = pf.views.space(recorded({"noise": data.X}, data.y)).scene.panels[0]
    assert not panel.mark("classes").alpha.any()


def test_a_recorded_layer_is_chosen_by_name_or_number():
    figure = pf.views.space(digits(), layer="block 1, 0")
    titles = [panel.title for panel in figure.scene.panels]
    assert titles == ["At block 1, 64 wide", "At pixels, 64 wide"]
    with pytest.raises(pf.PlanefoldError, match=r"0 to 2, or one of: .*pixels"):
        pf.views.space(digits(), layer="head")
    with pytest.raises(pf.PlanefoldError, match="No test rows"):
        pf.views.space(digits(), rows="test")
