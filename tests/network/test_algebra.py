import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.mathtext import MathTextParser

from planefold import Layer, Network
from planefold.network import ACTIVATIONS, Encoder

HIDDEN = sorted(set(ACTIVATIONS) - {"softmax"})


def random_network(seed, sizes, activations):
    rng = np.random.default_rng(seed)
    shapes = zip(pairwise(sizes), activations, strict=True)
    return Network([Layer(rng.normal(size=s), rng.normal(size=s[1]), a) for s, a in shapes])


@st.composite
def networks(draw, kinds=HIDDEN):
    sizes = draw(st.lists(st.integers(1, 4), min_size=2, max_size=5))
    activations = [draw(st.sampled_from(kinds)) for _ in sizes[1:]]
    return random_network(draw(st.integers(0, 1000)), sizes, activations)


def rows_for(network):
    return np.random.default_rng(0).normal(size=(20, network.sizes[0]))


def by_hand(network, row, digits=4):
    """The outputs that the formula's text gives, when run as Python."""
    text = network.formula(digits=digits).replace("^", "**")
    text = re.sub(r"\b([yz])\[(.*?)\]", r"\1['\2']", text)
    text = re.sub(r"(?<![yz])\[(.*?)\]", r"named['\1']", text)
    named = dict(zip(network.features, row, strict=True))
    scope = {n: lambda z, a=0, f=f: f.value(z, a) for n, f in ACTIVATIONS.items()} | named
    scope |= {"named": named, "y": {}, "z": {}, "sin": np.sin}
    scope["softmax"] = lambda z: np.exp([*z.values()]) / np.exp([*z.values()]).sum()
    exec(text, scope)
    if text.endswith("softmax(z)"):
        return scope["y"]
    last_lines = text.splitlines()[-network.sizes[-1] :]
    return [eval(line.split(" = ")[0], scope) for line in last_lines]


@given(networks())
def test_the_formula_computes_the_network(network):
    row = rows_for(network)[0]
    np.testing.assert_allclose(by_hand(network, row, 12), network(row)[0], atol=1e-8)


@pytest.mark.parametrize("centre", [(140, 6), (2008, 1.7e9), (1e-7, 3e12)])
def test_folded_scaling_gets_the_digits_it_needs(centre):
    first, last = random_network(0, [2, 3, 3], ["tanh", "softmax"]).layers
    scale = np.array(centre) / 3000
    weights = first.weights / scale[:, None]
    first = Layer(weights, first.bias - centre @ weights, "tanh")
    network = Network([first, last], ("weight (g)", "size"), ("apple", "orange", "pear"))
    for row in centre + scale * rows_for(network):
        np.testing.assert_allclose(by_hand(network, row), network(row)[0], atol=5e-3)


def test_derived_features_are_defined_first():
    terms = (("x", (0,)), ("square", (1,)), ("product", (0, 1)), ("sine", (0,)))
    layers = random_network(0, [4, 3, 1], ["tanh", "identity"]).layers
    network = Network(layers, input_map=Encoder(terms, [140.123456, 0], [3, 1]))
    assert network.formula().startswith("u1 = (x1 - 140.12) / 3\n")
    np.testing.assert_allclose(by_hand(network, [142, 0.5], 9), network([142, 0.5])[0], atol=1e-6)


def test_a_tiny_network_is_one_nested_line():
    layers = [Layer([[2, -1]], [-1, 0], "sigmoid"), Layer([[4.5], [0.25]], [-3], "sigmoid")]
    network = Network(layers, ["x"], ["out", "in"])
    assert network.formula() == "y[in] = sigmoid(4.5*sigmoid(2*x - 1) + 0.25*sigmoid(-x) - 3)"
    assert network.formula(latex=True) == (
        r"y_{\text{in}} = \sigma(4.5\,\sigma(2\,x - 1) + 0.25\,\sigma(-x) - 3)"
    )


def test_a_name_used_twice_stays_two_variables():
    first, second, last = random_network(0, [2, 2, 2, 1], ["tanh", "tanh", "identity"]).layers
    layers = [replace(first, names=("a", "b")), replace(second, names=("b", "a")), last]
    network = Network(layers, ("a", "b"))
    np.testing.assert_allclose(by_hand(network, [1, 2], 9), network([1, 2])[0], atol=1e-6)


def test_a_huge_network_is_abridged():
    text = random_network(0, [784, 256, 10], ["relu", "softmax"]).formula()
    assert len(text) < 800
    assert "... (253 more)\nh256 = relu(" in text
    assert re.search(r"\*x2 \+ \.\.\. [+-] [\d.]+\*x784", text)


def test_latex_escapes_names():
    network = Network([Layer([[2], [3e-9]], [0])], ("cost_$ & 5%", r"\{x}^~#"))
    assert network.formula(latex=True) == (
        r"\text{output} = 2\,\text{cost\_\$ \& 5\%} + 3 \times 10^{-9}\,"
        r"\text{\textbackslash{}\{x\}\textasciicircum{}\textasciitilde{}\#}"
    )


@pytest.mark.parametrize("sizes", [[2, 3, 2], [30, 30, 6]])
def test_latex_lines_parse(sizes):
    network = random_network(0, sizes, ["leaky_relu", "softmax"])
    assert network.formula(latex=True).startswith("\\begin{aligned}\nh_{1} &= ")
    for line in network.formula(latex=True).splitlines()[1:-1]:
        equation = line.replace("&", "").removesuffix(r" \\")
        assert MathTextParser("path").parse(f"${equation}$").width > 0


@given(networks(["identity", "identity", "relu"]))
def test_collapsing_keeps_the_function_and_no_hidden_linear_layer(network):
    short, X = network.collapsed(), rows_for(network)
    np.testing.assert_allclose(short(X), network(X), atol=1e-10)
    assert all(layer.activation != "identity" for layer in short.layers[:-1])
    assert short.classes == network.classes
