from itertools import pairwise

import numpy as np
import pytest

import planefold as pf
from planefold.scene.theme import NONE


def random_network(*sizes):
    rng = np.random.default_rng(0)
    kinds = ["relu"] * (len(sizes) - 2) + ["softmax"]
    return pf.Network(
        [
            pf.Layer(rng.normal(size=(a, b)) * (2 / a) ** 0.5, 0.4 * rng.normal(size=b), kind)
            for (a, b), kind in zip(pairwise(sizes), kinds, strict=True)
        ]
    )


def points_of(mark):
    xy = mark.xy.reshape(-1, 2)
    return xy[np.isfinite(xy[:, 0])]


def test_a_neuron_of_its_layer_is_zero_on_each_crease_and_classes_tie_on_the_boundary():
    network = random_network(2, 6, 5, 3)
    figure = pf.views.pieces(network)
    panel = figure.scene.panels[0]
    for depth in 1, 2:
        sums = network.trace(points_of(panel.mark(f"creases {depth}")))[depth - 1][0]
        assert np.abs(sums).min(axis=1).max() < 1e-9
    chances = np.sort(network(points_of(panel.mark("boundary"))))
    assert chances[:, -1] == pytest.approx(chances[:, -2])
    first = figure.at(layers=1)
    assert [bool(first.value(panel.mark(f"creases {d}").alpha)) for d in (1, 2)] == [True, False]


def test_three_crossing_lines_make_seven_pieces():
    lines = pf.Layer([[1, 0, 1], [0, 1, 1]], [0, 0, -1], "relu")
    title = pf.views.pieces(pf.Network([lines, pf.Layer(np.ones((3, 1)), 0)])).scene.title
    assert "7 linear pieces" in title


def test_past_the_limit_creases_are_sampled_and_it_says_so():
    network = random_network(2, 4, 2)
    scene = pf.views.pieces(network, most="2").scene
    assert "sampled" in " ".join(scene.notes)
    image, first = scene.panels[0].mark("creases"), network.layers[0]
    shares = (np.argwhere(image.colour != NONE)[:, ::-1] + 0.5) / len(image.colour)
    xy = image.extent[::2] + shares * np.diff(image.extent)[::2]
    distances = np.abs(xy @ first.weights + first.bias) / np.linalg.norm(first.weights, axis=0)
    assert len(xy) > 400
    assert distances.min(axis=1).max() < 0.011


def test_twenty_thousand_regions_make_a_small_page():
    figure = pf.views.pieces(random_network(2, 100, 100, 64, 3))
    assert int(figure.scene.title.split()[3].replace(",", "")) > 20_000
    assert len(figure.html()) < 400_000


def test_a_curved_network_is_sent_to_another_view():
    with pytest.raises(pf.PlanefoldError, match=r"curved.*regions view"):
        pf.views.pieces(pf.train("xor", hidden=[2], activation="tanh", epochs=1))
