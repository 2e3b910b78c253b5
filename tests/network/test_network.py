from itertools import pairwise, product

import numpy as np
import pandas as pd
import pytest
import torch
from torch.nn import functional as F

from planefold import Layer, Network, PlanefoldError
from planefold.network import ACTIVATIONS, Encoder, Feature

ORACLES = {
    "identity": lambda z, a: z,
    "sigmoid": lambda z, a: torch.sigmoid(z),
    "tanh": lambda z, a: torch.tanh(z),
    "relu": lambda z, a: F.relu(z),
    "leaky_relu": F.leaky_relu,
    "elu": F.elu,
    "gelu": lambda z, a: F.gelu(z),
    "gelu_tanh": lambda z, a: F.gelu(z, approximate="tanh"),
    "silu": lambda z, a: F.silu(z),
    "softplus": lambda z, a: F.softplus(z, threshold=40),
    "relu6": lambda z, a: F.relu6(z),
    "selu": lambda z, a: F.selu(z),
    "mish": lambda z, a: F.mish(z),
    "softsign": lambda z, a: F.softsign(z),
    "sine": lambda z, a: torch.sin(z),
}
TERMS = (("x", (1,)), ("square", (0,)), ("product", (0, 1)), ("sine", (1,)))


def random_layers(sizes, activation="tanh", output="identity"):
    rng, kinds = np.random.default_rng(0), [activation] * (len(sizes) - 2) + [output]
    shapes = zip(pairwise(sizes), kinds, strict=True)
    return [Layer(rng.normal(size=s), rng.normal(size=s[1]), kind) for s, kind in shapes]


def test_every_activation_is_checked():
    assert {*ORACLES, "step", "softmax"} == set(ACTIVATIONS)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("parameter", [None, 0.3])
@pytest.mark.parametrize("name", ORACLES)
def test_values_and_slopes_match_pytorch(name, parameter):
    layer = Layer([[1]], [0], name, parameter)
    sums = np.r_[np.linspace(-6, 6, 49), -1000, -50, 50, 1000]
    z = torch.tensor(sums, requires_grad=True)
    y = ORACLES[name](z, layer.parameter)
    y.sum().backward()
    np.testing.assert_allclose(layer.activate(sums), y.detach(), atol=1e-12)
    np.testing.assert_allclose(layer.slope(sums), z.grad, atol=1e-12)
    low, high = layer.function.span
    assert low <= y.min() and y.max() <= high


def test_softmax_matches_pytorch_for_huge_sums_too():
    sums = np.array([[1.0, 2, 3], [1000, 999, -1000]])
    layer = Layer(np.eye(3), np.zeros(3), "softmax")
    np.testing.assert_allclose(layer(sums), torch.tensor(sums).softmax(1), atol=1e-15)


@pytest.mark.parametrize("derived", [False, True])
@pytest.mark.parametrize("name", ORACLES)
def test_forward_and_backward_match_pytorch(name, derived):
    rng, centre, scale = np.random.default_rng(1), np.array([1.0, -2]), np.array([2.0, 0.5])
    input_map = Encoder(TERMS, centre, scale) if derived else None
    network = Network(random_layers([4 if derived else 2, 5, 4, 3], name), input_map=input_map)
    X, gradient = rng.normal(size=(7, 2)), rng.normal(size=(7, 3))

    values = x = torch.tensor(X, requires_grad=True)
    if derived:
        u, v = ((x - torch.tensor(centre)) / torch.tensor(scale)).T
        values = torch.stack([v, u * u, u * v, v.sin()], dim=1)
    sums = []
    for layer in network.layers:
        sums.append(values @ torch.tensor(layer.weights) + torch.tensor(layer.bias))
        values = ORACLES[layer.activation](sums[-1], layer.parameter)
    expected = torch.autograd.grad(values, [x, *sums], torch.tensor(gradient))

    np.testing.assert_allclose(network(X), values.detach(), atol=1e-10)
    by_features, deltas = network.backward(X, gradient)
    for ours, theirs in zip([by_features, *deltas], expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-10)


def test_a_step_neuron_is_off_exactly_on_its_threshold():
    neuron = Network([Layer([[2], [1]], [-3], "step")])
    assert neuron([[1, 1], [1, 1 + 1e-12]]).tolist() == [[0], [1]]
    assert neuron.predict([[1, 1], [1, 2]]).tolist() == [0, 1]


def test_we_go_to_the_match_exactly_when_there_is_money():
    neuron = Layer([[5], [2], [1]], [-3.5], "step")
    network = Network([neuron], ("money", "team", "weather"), ("stay", "go"))
    assert network.predict([*product([0, 1], repeat=3)]).tolist() == ["stay"] * 4 + ["go"] * 4


def test_a_3_4_4_2_network_is_ten_hyperplanes():
    assert Network(random_layers([3, 4, 4, 2])).hyperplanes == 10


def test_saturated_outputs_do_not_tie_and_true_ties_go_to_the_first():
    network = Network([Layer([[1, 2]], [0, 0], "sigmoid")], classes=("a", "b"))
    assert network(100).tolist() == [[1, 1]]
    assert network.predict([100, 0]).tolist() == ["b", "a"]


def test_the_nearest_target_point_is_the_class():
    targets = np.array([[0, 3], [1, -1], [-2, 0]])
    network = Network(random_layers([2, 4, 2]), targets=targets)
    X = np.random.default_rng(0).normal(size=(200, 2))
    nearest = np.linalg.norm(network(X)[:, None] - targets, axis=2).argmin(axis=1)
    np.testing.assert_array_equal(network.decide(X), nearest)


def test_parameters_round_trip_and_a_network_splits_at_any_depth():
    network = Network(random_layers([2, 4, 3, 2]))
    X = np.random.default_rng(0).normal(size=(10_000, 2))  # More than one block.
    doubled = network.with_parameters(2 * network.parameters)
    np.testing.assert_array_equal(doubled.layers[1].weights, 2 * network.layers[1].weights)
    np.testing.assert_allclose(network.trace(X, doubled.parameters)[-1][1], doubled(X))
    np.testing.assert_allclose(network.after(2)(network.trace(X)[1][1]), network(X))


def test_a_data_frames_columns_are_matched_by_name():
    network = Network([Layer([[1], [10]], [0])], ("a", "b"))
    assert network.predict(pd.DataFrame({"b": [2], "note": ["x"], "a": [1]})).tolist() == [21]
    with pytest.raises(PlanefoldError, match="takes a, b, but got a, c"):
        network(pd.DataFrame({"a": [1], "c": [2]}))


def test_position_counts_only_where_one_side_has_no_names():
    layers, other = [Layer([[1], [10]], [0])], pd.DataFrame({"B": [2], "A": [1]})
    with pytest.raises(PlanefoldError, match="takes a, b, but got B, A"):
        Network(layers, ("a", "b")).predict(other)
    assert Network(layers).predict(other).tolist() == [12]
    assert Network(layers, ("a", "b")).predict(pd.DataFrame([[2, 1]])).tolist() == [12]


def test_a_layer_keeps_its_own_frozen_copy():
    weights = np.ones((1, 1))
    layer = Layer(weights, [0])
    weights[0, 0] = 5
    assert layer.weights[0, 0] == 1 and not layer.weights.flags.writeable


def test_derived_features_are_named_with_a_prime_when_scaled():
    schema = [Feature("a"), Feature("b")]
    assert Encoder(TERMS, [0, 5], [1, 2]).names(schema) == ("b′", "a²", "a·b′", "sin(b′)")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Layer([[1]], [0], "swish"), "Unknown activation 'swish'"),
        (lambda: Layer([[1, 2]], [0]), "one bias an output"),
        (lambda: Layer([[1], [1, 2]], [0]), "rectangular"),
        (lambda: Layer([[np.nan]], [0]), "finite"),
        (lambda: Layer([[1]], [0], names=("a", "b")), "2 names"),
        (lambda: Network([]), "one or more Layers"),
        (lambda: Network(random_layers([2, 3]) * 2), "takes 2 inputs, but is given 3"),
        (lambda: Network(random_layers([2, 2, 2], "softmax")), "Softmax can only end"),
        (lambda: Network(random_layers([2, 3]), classes="ab"), "tells 3 classes apart"),
        (lambda: Network(random_layers([1] * 66)), "Too many layers"),
        (lambda: Network(random_layers([2, 3]))([[1, 2, 3]]), "rows of 2 features"),
        (lambda: Network(random_layers([2, 3]))([[1, 2], [1, np.nan]]), "Row 2"),
        (lambda: Encoder((("product", (0, 2)),), [0, 0], [1, 1]), "does not fit"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(PlanefoldError, match=message):
        mistake()
