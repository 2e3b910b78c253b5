import numpy as np
import pytest
import torch
from torch.nn import functional

import planefold as pf


def numbers(figure, panel, name):
    texts = figure.value(figure.scene.panels[panel].mark(name).text)
    return np.array([float(t.removeprefix("bias ").replace("−", "-")) for t in texts])


def by_pytorch(network, x, loss):
    """Each layer's weights and bias, holding their gradients."""
    pairs = [
        [torch.tensor(a, requires_grad=True) for a in (layer.weights, layer.bias)]
        for layer in network.layers
    ]
    (w1, b1), (w2, b2) = pairs
    loss(torch.tanh(torch.tensor(x) @ w1 + b1) @ w2 + b2).backward()
    return pairs


@pytest.mark.parametrize("data", ["fruit", "moons", "wave"])
def test_gradients_and_the_step_match_pytorch(data):
    run = pf.train(data, hidden=[2], activation="tanh", epochs=3)
    x, y = run.data.X[4], torch.tensor(run.data.y[4])
    loss = {
        "fruit": lambda z: functional.cross_entropy(z, y),
        "moons": lambda z: functional.binary_cross_entropy_with_logits(z[0], y.double()),
        "wave": lambda z: (z[0] - y) ** 2,
    }[data]
    figure = pf.views.backprop(run, row=5, learning_rate="0.5")
    for depth, (weights, bias) in enumerate(by_pytorch(run.at(0), x, loss), 1):
        expected = weights.grad.numpy().ravel()
        assert numbers(figure, 1, f"weights {depth}") == pytest.approx(expected, rel=0.05)
        assert numbers(figure, 1, f"deltas {depth}") == pytest.approx(bias.grad.numpy(), rel=0.006)
        moved = (weights - 0.5 * weights.grad).detach().numpy().ravel()
        assert numbers(figure.at(stage=6), 0, f"weights {depth}") == pytest.approx(moved, rel=0.05)


def test_values_go_forward_before_gradients_come_back():
    figure = pf.views.backprop(pf.train("band", hidden=[2], epochs=3))
    marks = [(0, "values 1"), (0, "values 2"), (1, "deltas 2"), (1, "deltas 1"), (1, "weights 1")]
    for stage in range(6):
        seen = [
            figure.at(stage=stage).value(figure.scene.panels[p].mark(n).alpha) for p, n in marks
        ]
        assert seen == [1] * stage + [0] * (5 - stage)


def test_the_default_step_lowers_the_loss_even_in_grams():
    figure = pf.views.backprop(pf.train("penguins", hidden=[3], epochs=3))
    *_, before, _, after = figure.value(figure.scene.status)[1].rstrip(".").split()
    assert float(after) < float(before)


def test_a_bare_network_takes_a_target_and_a_step_is_refused():
    line = pf.Network([pf.Layer([[2]], [1])])
    figure = pf.views.backprop(line, x=3, target=5)
    assert numbers(figure, 1, "weights 1").tolist() == [2 * (7 - 5) * 3]
    with pytest.raises(pf.PlanefoldError, match=r"no slope.*neuron"):
        pf.views.backprop(pf.Network([pf.Layer([[1]], [0], "step")]))
