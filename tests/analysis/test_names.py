from dataclasses import replace

import numpy as np
import pytest

from planefold import Dataset, Layer, Network
from planefold.analysis.names import neuron_names


def three_heaps(classes=("apple", "orange", "pear"), counts=(100, 100, 100)):
    """Classes around x = -2, 0 and 2. The second feature is noise."""
    y = np.repeat(np.arange(3), counts)
    X = np.random.default_rng(0).normal(0, 0.2, (len(y), 2))
    X[:, 0] += 2 * y - 2
    return Dataset(X, y, ("x", "noise"), "kind", classes)


def detector(data, activation="sigmoid"):
    """High for the first class, low for the last, noise, and high for the first again."""
    hidden = Layer([[-6, -6, 0, -9], [0, 0, 6, 0]], [-6, 6, 0, -9], activation)
    output = Layer(np.random.default_rng(1).normal(size=(4, 3)), [1, 2, 3], "softmax")
    return Network([hidden, output], data.features, data.classes)


def test_neurons_are_named_for_what_they_track():
    data = three_heaps()
    assert neuron_names(detector(data), data) == [
        ("appleness", "not pear", "h3", "appleness (2)"),
        ("apple", "orange", "pear"),
    ]


@pytest.mark.parametrize(
    ("label", "name"),
    [("Adelie", "Adelie-like"), ("healthy", "healthy-like"), (7, "7-like"), ("a b", "detects a b")],
)
def test_only_plain_words_take_ness(label, name):
    data = three_heaps((label, "b", "c"))
    assert neuron_names(detector(data), data)[0][0] == name


def test_a_rare_class_among_many_rows_is_still_tracked():
    data = three_heaps(counts=(5, 50_000, 50_000))
    assert neuron_names(detector(data), data)[0][0] == "appleness"


@pytest.mark.parametrize(("activation", "weight"), [("identity", 1), ("sigmoid", 0.01)])
def test_a_ramp_over_the_classes_tracks_none(activation, weight):
    data = three_heaps()
    layers = [Layer([[weight], [0]], [0], activation), Layer([[1, 2, 3]], [0, 0, 0])]
    assert neuron_names(Network(layers), data)[0] == ("h1",)


def test_no_name_is_used_twice_in_a_network():
    data = three_heaps()
    hidden, output = detector(data).layers
    again = Layer(12 * np.eye(4), np.full(4, -6), "sigmoid")
    names = neuron_names(Network([hidden, again, output], data.features, data.classes), data)
    assert names[1] == ("appleness (3)", "not pear (2)", "h7", "appleness (4)")


def test_the_users_names_win():
    data = three_heaps()
    network = detector(data)
    hidden, output = network.layers
    network = replace(network, layers=[replace(hidden, names=tuple("abcd")), output])
    assert neuron_names(network, data)[0] == tuple("abcd")


def test_neutral_names_are_unique_across_layers_and_features():
    layers = [Layer(np.eye(2), [0, 0], "tanh")] * 2 + [Layer([[1], [1]], [0], "sigmoid")]
    network = Network(layers, ("h2", "b"), ("no", "yes"))
    assert neuron_names(network, None) == [("h1", "h3"), ("h4", "h5"), ("yes",)]


def test_outputs_of_regression_and_of_target_points():
    data = Dataset(np.eye(2), np.array([0.5, 2.0]), ("a", "b"), "price")
    assert neuron_names(Network([Layer([[1], [1]], [0])]), data) == [("price",)]
    aimed = Network([Layer(np.eye(2), [0, 0])], targets=[[-1, -1], [1, 1]])
    assert neuron_names(aimed, None) == [("output 1", "output 2")]
