"""Hand-set networks that training would not give: their words are true, or they are refused."""

from dataclasses import replace

import numpy as np
import pytest

import planefold as pf
from planefold.report import facts as report
from planefold.run.history import History
from planefold.views import VIEWS
from planefold.views.needs import NEEDS, Need

FRUIT = pf.dataset("fruit")
SCORES = pf.Layer([[1, 0, -1], [0, 1, 1]], [0, 0, 0], "softmax")


def on_fruit(*layers, held_out=None):
    return pf.Run(pf.Network([*layers, SCORES], FRUIT.features, FRUIT.classes), FRUIT, held_out)


def told(figure):
    return str(figure.value(figure.scene.status))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "draw", [*(VIEWS[v] for v in VIEWS if Need.FINITE in NEEDS[v]), pf.explain]
)
def test_sums_that_overflow_are_refused(draw):
    huge = pf.Layer(np.eye(2) * 1e200, [0, 0], "relu")
    run = on_fruit(huge, huge)
    history = History(np.arange(2), np.tile(run.network.parameters, (2, 1)), np.ones(2))
    with pytest.raises(pf.PlanefoldError, match=r"sums overflow.*Try health"):
        draw(replace(run, history=history))


def test_warp_says_what_odd_layers_do():
    figure = pf.views.warp(on_fruit(pf.Layer(np.zeros((2, 2)), [1, 1], "leaky_relu", 0.5)))
    assert "one point" in told(figure.at(stage=1))
    assert "negative sum by 0.5" in told(figure.at(stage=3))


def test_the_caption_of_space_fits_the_layer():
    first, last = (pf.views.space(on_fruit(), layer=n).scene.caption for n in (0, 1))
    assert "a feature" in first and "next layer" in first
    assert "a neuron's output" in last and "next layer" not in last
    with pytest.raises(pf.PlanefoldError, match="No layer"):
        pf.views.space(on_fruit(), layer=[])


def test_bounds_are_called_stated_only_if_they_were():
    network = on_fruit().network
    assert "default bounds" in " ".join(pf.views.lines(network).scene.notes)
    assert "stated bounds" in " ".join(pf.views.lines(network, bounds=(0, 1, 0, 1)).scene.notes)


def test_derived_features_count_as_bending():
    run = pf.train(pf.dataset("wave", rows=40), hidden="none", derived="square", epochs=1)
    prose = " ".join(p.scene.caption for p in pf.explain(run).parts if isinstance(p, pf.Figure))
    assert "done by the derived features" in prose and "nothing here bends" not in prose


def test_a_report_invents_no_training_and_counts_one_row():
    assert "trained" not in report.origin(on_fruit(held_out=np.arange(len(FRUIT)) < 9))
    lone = pf.Dataset(FRUIT.X[:1], FRUIT.y[:1], FRUIT.features, classes=FRUIT.classes)
    assert report.reading(pf.Run(on_fruit().network, lone))[0].startswith("The one row")


def test_a_control_refuses_words_and_a_page_takes_half_a_character():
    figure = pf.views.warp(on_fruit())
    with pytest.raises(pf.PlanefoldError, match="finite numbers"):
        figure.at(stage="last")
    assert b"<title>a?b</title>" in figure.titled("a\ud800b").html().encode()


def test_the_page_of_a_wide_table_is_under_a_megabyte():
    rng = np.random.default_rng(0)
    layers = [pf.Layer(rng.normal(size=(784, 8)) / 28, np.zeros(8), "tanh")]
    network = pf.Network([*layers, pf.Layer(rng.normal(size=(8, 3)), np.zeros(3), "softmax")])
    run = pf.from_model(network, (rng.normal(size=(600, 784)), np.arange(600) % 3))
    assert len(pf.explain(run).html()) < 1_000_000
