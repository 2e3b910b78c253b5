import numpy as np
import pytest
from scipy.special import expit

import planefold as pf
from planefold.scene.theme import palette

WEIGHTS, BIAS = np.array([[1.5], [-0.5]]), 0.4


def test_the_surface_and_its_half_way_line_are_the_neurons():
    figure = pf.views.surfaces(pf.Network([pf.Layer(WEIGHTS, BIAS, "sigmoid")]))
    panel = figure.scene.panels[0]
    # From the front the panel shows the first input and the height; the cube spans ±2 and 0 to 1.
    front = figure.at(angles=[0, 0]).value(panel.mark("surface").xy).reshape(-1, 2)
    above = figure.at(angles=[0, np.pi / 2])
    uv = 2 * above.value(panel.mark("surface").xy).reshape(-1, 2)
    expected = expit(uv @ WEIGHTS[:, 0] + BIAS)
    assert np.sort((front[:, 1] + 1) / 2) == pytest.approx(np.sort(expected))
    shore = 2 * above.value(panel.mark("crossing").xy)[0]
    assert np.abs(shore @ WEIGHTS + BIAS).max() < 0.05


def test_one_feature_gives_curves_with_the_rows_on_them():
    run = pf.train("band", hidden=[2], activation="sigmoid", epochs=20)
    first, _, output = pf.views.surfaces(run).scene.panels
    layer = run.network.layers[0]
    for xy in first.mark("curve").xy[0], first.mark("rows").xy:
        assert xy[:, 1] == pytest.approx(expit(xy[:, 0] * layer.weights[0, 0] + layer.bias[0]))
    assert output.mark("surface").xy.shape[1:] == (4, 2)


def test_many_neurons_become_heat_maps_that_are_blank_where_they_are_off():
    turns = np.linspace(0, 6, 9)
    weights = np.array([np.cos(turns), np.sin(turns)])
    layers = [pf.Layer(weights, np.zeros(9), "relu"), pf.Layer(np.ones((9, 1)), 0)]
    figure = pf.views.surfaces(pf.Network(layers), layer="1")
    for unit, (a, b) in enumerate(weights.T, 1):
        colours = figure.scene.panels[0].mark(f"heat {unit}").colour.astype(int)
        ink = 3 - palette("light")[colours][..., :3].sum(axis=2)
        u = (np.arange(len(ink)) + 0.5) / len(ink) - 0.5
        expected = np.maximum(a * u + b * u[:, None], 0)
        assert ink / ink.max() == pytest.approx(expected / expected.max(), abs=0.04)
    assert figure.scene.film is None


def test_a_few_of_many_neurons_can_be_picked():
    run = pf.train("moons", hidden=[9], epochs=2)
    assert len(pf.views.surfaces(run, neuron="2,5").scene.panels) == 2
    with pytest.raises(pf.PlanefoldError, match="Unknown neuron"):
        pf.views.surfaces(run, neuron=10)
