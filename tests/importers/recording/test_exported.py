"""Modules from `torch.export`, against the modules that they were made from."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import planefold as pf

Y = np.arange(21) % 3


def convolutional():
    torch.manual_seed(0)
    blocks = [
        nn.Conv2d(1, 4, 3, 1, 1),
        nn.BatchNorm2d(4),
        nn.ReLU(inplace=True),
        nn.Conv2d(4, 5, 3),
    ]
    return nn.Sequential(*blocks, nn.Flatten(), nn.Linear(180, 3)), torch.randn(21, 1, 8, 8)


@pytest.mark.parametrize("rows", [1, 4, "any"])
@pytest.mark.parametrize("form", ["program", "module"])
@torch.no_grad()
def test_an_exported_module_with_any_batch_size(rows, form):
    model, X = convolutional()
    free = ({0: torch.export.Dim("rows")},) if rows == "any" else None
    program = torch.export.export(model.eval(), (X[: 5 if free else rows],), dynamic_shapes=free)
    run = pf.from_model(program if form == "program" else program.module(), (X, Y))
    np.testing.assert_allclose(run.scores, model(X), atol=1e-5)
    maps = F.adaptive_avg_pool2d(model[:3](X), 4).flatten(1)
    np.testing.assert_allclose(run.spaces[1].values, maps, atol=1e-5)
    assert len(run.spaces) == 3 and np.array_equal(run.head.decisions, run.decisions)


@torch.no_grad()
def test_an_exported_chain_of_dense_layers():
    model, X = nn.Sequential(nn.Linear(5, 4), nn.Tanh(), nn.Linear(4, 3)), torch.randn(21, 5)
    program = torch.export.export(model, (X[:4],))
    for given in (program, program.module()):
        np.testing.assert_allclose(pf.from_model(given, (X, Y)).scores, model(X), atol=1e-5)


def test_one_exported_while_training_is_refused_and_left_as_it_was():
    model, X = convolutional()
    exported = torch.export.export(model, (X[:4],)).module()
    before = {name: value.clone() for name, value in exported.state_dict().items()}
    with pytest.raises(pf.PlanefoldError, match="exported PyTorch module"):
        pf.from_model(exported, (X, Y))
    assert all(torch.equal(value, before[name]) for name, value in exported.state_dict().items())
