import numpy as np
import pytest
import torch
from torch.nn import functional

import planefold as pf


@pytest.mark.parametrize("name", ["relu", "sigmoid", "tanh", "elu", "gelu", "silu", "softplus"])
def test_curves_and_cursor_match_pytorch(name):
    figure = pf.views.activations(functions=name).at(sum=-0.7)
    for mark in "curves", "readings":
        values, slopes = (figure.value(p.mark(mark).xy).reshape(-1, 2) for p in figure.scene.panels)
        drawn = np.isfinite(values[:, 0])
        z = torch.tensor(values[drawn, 0], requires_grad=True)
        y = getattr(functional, name)(z)
        y.sum().backward()
        assert values[drawn, 1] == pytest.approx(y.detach().numpy())
        assert slopes[drawn, 1] == pytest.approx(z.grad.numpy())
    assert values[0, 0] == -0.7


def test_it_shows_the_classics_or_a_networks_own():
    def names(figure):
        return [key.label for key in figure.scene.legend]

    assert names(pf.views.activations()) == ["step", "sigmoid", "tanh", "ReLU"]
    assert names(pf.views.VIEWS["activations"](functions="Tanh, relu")) == ["tanh", "ReLU"]
    leaky = pf.Network([pf.Layer([[1]], [0], "leaky_relu", 0.3), pf.Layer([[1]], [0])])
    figure = pf.views.activations(leaky, at="-2")
    assert names(figure) == ["leaky ReLU"]
    assert "gives −0.60 (slope 0.30)" in str(figure.value(figure.scene.status))


@pytest.mark.parametrize("options", [{"functions": "swirl"}, {"functions": []}, {"at": "far"}])
def test_bad_options_are_refused(options):
    with pytest.raises(pf.PlanefoldError):
        pf.views.activations(**options)
