"""The compiled loop and the NumPy losses, with PyTorch's autograd as the oracle."""

from dataclasses import replace
from math import comb

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from planefold import Dataset, Layer, Network
from planefold.learning.losses import default_loss, loss, loss_gradient
from planefold.learning.settings import HIDDEN_ACTIVATIONS, Settings
from planefold.learning.trainer import Trainer
from planefold.network import Feature

FUNCTIONS = {
    "identity": lambda z: z,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "relu": F.relu,
    "leaky_relu": F.leaky_relu,
    "elu": F.elu,
    "gelu": F.gelu,
    "gelu_tanh": lambda z: F.gelu(z, approximate="tanh"),
    "silu": F.silu,
    "softplus": F.softplus,
    "relu6": F.relu6,
    "selu": F.selu,
    "mish": F.mish,
    "softsign": F.softsign,
    "sine": torch.sin,
    "softmax": lambda z: F.softmax(z, dim=1),
}
# (classes, output, loss)
ENDINGS = [
    (2, "sigmoid", "cross_entropy"),
    (3, "sigmoid", "cross_entropy"),
    (3, "softmax", "cross_entropy"),
    (2, "sigmoid", "squared_error"),
    (3, "softmax", "squared_error"),
    (3, "points", "squared_error"),
    (0, "linear", "squared_error"),
]


def standard_data(classes, features=3, rows=75):
    """Already standardised, so that the loop's units are the user's."""
    rng = np.random.default_rng(1)
    table = rng.normal(size=(rows, features + 1))
    table = (table - table.mean(axis=0)) / table.std(axis=0)
    y = np.arange(rows) % classes if classes else table[:, -1]
    names = tuple(map(str, range(features)))
    return Dataset(table[:, :-1], y, names, classes=tuple(range(classes)))


def torch_loss(network, parameters, data, kind):
    x, y = torch.tensor(data.X), torch.tensor(data.y)
    for layer, (weights, bias) in zip(network.layers, network.split(parameters), strict=True):
        sums = x @ weights + bias
        x = FUNCTIONS[layer.activation](sums)
    if kind == "cross_entropy" and layer.activation != "sigmoid":
        return F.cross_entropy(sums, y)
    if network.targets is not None:
        ideal = torch.tensor(network.targets)[y]
    else:
        ideal = y[:, None].double() if layer.width == 1 else F.one_hot(y).double()
    if kind == "cross_entropy":
        return F.binary_cross_entropy_with_logits(sums, ideal, reduction="sum") / len(y)
    return F.mse_loss(x, ideal, reduction="sum") / len(y)


def check_gradient(data, **options):
    settings = Settings(optimizer="sgd", learning_rate=1, batch_size=len(data), **options)
    trainer = Trainer(data, None, settings)
    network, kind = trainer.network, trainer.settings.loss
    parameters = torch.tensor(network.parameters, requires_grad=True)
    expected = torch_loss(network, parameters, data, kind)
    expected.backward()
    assert trainer.losses()[0] == pytest.approx(expected.item(), rel=1e-5)
    assert loss(network, data.X, data.y, kind) == pytest.approx(expected.item(), rel=1e-12)

    _, deltas = network.backward(data.X, loss_gradient(network, data.X, data.y, kind))
    for ours, (_, bias) in zip(deltas, network.split(parameters.grad), strict=True):
        np.testing.assert_allclose(ours.mean(axis=0), bias, atol=1e-12)

    trainer.advance(1)
    np.testing.assert_allclose(network.parameters - trainer.parameters, parameters.grad, atol=5e-6)


@pytest.mark.parametrize("activation", [a for a in HIDDEN_ACTIVATIONS if a != "step"])
@pytest.mark.parametrize(("classes", "output", "kind"), ENDINGS)
def test_gradients(activation, classes, output, kind):
    data = standard_data(classes)
    check_gradient(data, hidden=[5, 4], activation=activation, output=output, loss=kind)


@pytest.mark.parametrize("size", [1, 7, 15, 16, 17, 31, 32, 33, 70])
def test_gradients_at_sizes_around_a_vector(size):
    data = standard_data(3, features=size, rows=size + 8)
    check_gradient(data, hidden=[size, 35], activation="elu,tanh")


@pytest.mark.parametrize("rows", [32, 64, 96])
def test_gradients_of_narrow_layers_on_whole_vectors_of_rows(rows):
    check_gradient(standard_data(2, features=9, rows=rows), hidden=[2, 11, 4])


@pytest.mark.parametrize(("l1", "l2"), [(0, 0), (0.01, 0.1)])
@pytest.mark.parametrize("optimizer", ["sgd", "momentum", "adam"])
def test_optimiser_steps(optimizer, l1, l2):
    data = standard_data(3)
    trainer = Trainer(
        data,
        None,
        Settings([6], optimizer=optimizer, learning_rate=0.05, batch_size=75, l1=l1, l2=l2),
    )
    network = trainer.network
    parameters = torch.tensor(network.parameters, requires_grad=True)
    peer = {
        "sgd": torch.optim.SGD([parameters], 0.05),
        "momentum": torch.optim.SGD([parameters], 0.05, momentum=0.9),
        "adam": torch.optim.Adam([parameters], 0.05),
    }[optimizer]
    for _ in range(8):
        peer.zero_grad()
        cost = sum(
            l1 * w.abs().sum() + l2 / 2 * (w * w).sum() for w, _ in network.split(parameters)
        )
        (torch_loss(network, parameters, data, "cross_entropy") + cost).backward()
        peer.step()
    trainer.advance(8)
    np.testing.assert_allclose(trainer.parameters, parameters.detach(), atol=2e-5)


def test_the_group_lasso_holds_a_categorys_inputs_together():
    numbers = standard_data(3, features=1)
    X = np.column_stack([numbers.X, np.arange(75) // 25])
    schema = (Feature("size"), Feature("town", ("a", "b", "c")))
    data = Dataset(X, numbers.y, ("size", "town"), classes=(0, 1, 2), schema=schema)
    after = []
    for strength in 0, 0.1:
        settings = Settings([4], optimizer="sgd", learning_rate=1, batch_size=75)
        trainer = Trainer(data, None, replace(settings, group_lasso=strength))
        start = torch.tensor(trainer.weights, requires_grad=True)
        trainer.advance(1)
        after.append(trainer.weights)
    (0.1 * (start[:4].norm() + (2 / 3) ** 0.5 * start[4:16].norm())).backward()
    np.testing.assert_allclose(after[0] - after[1], start.grad, atol=1e-4)


def test_the_average_weighs_each_step_by_how_late_it_is():
    settings = Settings([4], batch_size=75)
    plain, smooth = (
        Trainer(standard_data(3), None, replace(settings, average=on)) for on in (False, True)
    )
    path = []
    for _ in range(30):
        plain.advance(1)
        path.append(plain.parameters)
    smooth.advance(30)
    expected = np.average(path, axis=0, weights=[comb(step + 9, 9) for step in range(30)])
    np.testing.assert_allclose(smooth.parameters, expected, atol=1e-5)


def test_an_epoch_of_small_batches_visits_each_row_once():
    """With a tiny rate, the steps of an epoch add up to the whole gradient."""
    data = standard_data(0, rows=75)
    start = Network([Layer(np.zeros((3, 1)), [0])], data.features)
    trainer = Trainer(
        data, None, Settings(optimizer="sgd", learning_rate=1e-6, batch_size=7), start
    )
    trainer.advance(1)
    expected = 2 * data.y @ data.X / 7
    np.testing.assert_allclose(trainer.parameters[:3] / 1e-6, expected, rtol=1e-3)


@pytest.mark.parametrize("activation", [a for a in HIDDEN_ACTIVATIONS if a != "step"])
def test_compiled_activations_hold_far_from_zero(activation):
    data = standard_data(0, features=1, rows=500)
    layers = [Layer([[30, 3]], [1, 0], activation), Layer([[0.03], [1]], [0])]
    start = Network(layers, data.features)
    expected = loss(start, data.X, data.y)
    assert Trainer(data, None, Settings(), start).losses()[0] == pytest.approx(expected, rel=1e-5)


def test_logits_of_an_imported_network_get_cross_entropy():
    data = standard_data(3)
    network = Network([Layer(np.arange(9).reshape(3, 3) * 500, [0, 1, 2])])
    expected = torch_loss(network, torch.tensor(network.parameters), data, "cross_entropy")
    assert default_loss(network) == "cross_entropy"
    assert loss(network, data.X, data.y) == pytest.approx(expected.item())


def test_a_tanh_output_aims_at_minus_one_and_one():
    network = Network([Layer([[50]], [0], "tanh")])
    assert default_loss(network) == "squared_error"
    assert loss(network, np.array([[-1.0], [1.0]]), np.array([0, 0])) == pytest.approx(2)
