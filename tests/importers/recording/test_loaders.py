"""Options for each row land on their own rows, however a loader orders them."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, SubsetRandomSampler, TensorDataset

import planefold as pf

Y, TEST = torch.arange(60) % 3, np.arange(60) < 15
# The model is wrong on every test row, and right on the rest.
X = torch.eye(3)[(Y + torch.tensor(TEST)) % 3] + torch.arange(60)[:, None] / 1000
ROWS, NAMES = TensorDataset(X, Y), [f"row {n}" for n in range(60)]


def copier():
    model = nn.Sequential(nn.Linear(3, 3, bias=False))
    model[0].weight.data = torch.eye(3)
    return model


@pytest.mark.parametrize("options", [{}, {"layers": "*"}, {"examples": NAMES}])
@pytest.mark.parametrize("shuffle", [False, True])
def test_a_data_loader_is_read_in_its_data_sets_order(options, shuffle):
    loader = DataLoader(ROWS, 16, shuffle=shuffle, drop_last=shuffle)
    run = pf.from_model(copier(), loader, held_out=TEST, name=NAMES, **options)
    assert (run.summary()["test_score"], run.summary()["train_score"]) == (0, 1)
    np.testing.assert_allclose(run.scores, X, atol=1e-6)
    assert run.data.row_names.tolist() == NAMES


def test_a_recorder_is_aligned_too():
    recorder = pf.Recorder(copier(), DataLoader(ROWS, 16, shuffle=True), held_out=TEST, layers="*")
    assert recorder.run.summary()["test_score"] == 0


class Wrapped:
    def __init__(self, loader):
        self.loader = loader

    def __iter__(self):
        return iter(self.loader)


@pytest.mark.parametrize(
    "loader",
    [
        DataLoader(ROWS, 16, sampler=SubsetRandomSampler(range(60))),
        Wrapped(DataLoader(ROWS, 16, shuffle=True)),
    ],
)
@pytest.mark.parametrize("option", [{"held_out": TEST}, {"name": NAMES}, {"examples": NAMES}])
def test_any_other_shuffling_is_refused(loader, option):
    with pytest.raises(pf.PlanefoldError, match=f"random order, so {next(iter(option))}="):
        pf.from_model(copier(), loader, **option)
    assert pf.from_model(copier(), loader).summary()["score"] == 0.75


def test_a_steady_iterable_is_accepted():
    run = pf.from_model(copier(), Wrapped(DataLoader(ROWS, 16)), held_out=TEST)
    assert run.summary()["test_score"] == 0


def test_a_generator_that_fills_one_buffer_again_and_again():
    def batches():
        buffer = torch.empty(20, 3)
        for x, y in zip(X.split(20), Y.split(20), strict=True):
            yield buffer.copy_(x), y

    for layers in (None, "*"):
        run = pf.from_model(copier(), batches(), layers=layers)
        np.testing.assert_allclose(run.scores, X, atol=1e-6)


class Adapted(nn.Linear):
    """An adapter that merges itself into the weights outside training, as loralib's does."""

    def __init__(self):
        super().__init__(3, 3)
        self.weight.requires_grad = self.bias.requires_grad = self.merged = False
        self.a, self.b = nn.Parameter(torch.randn(3, 3)), nn.Parameter(torch.zeros(3, 3))

    def train(self, mode=True):
        if self.merged == mode:
            self.weight.data += (-1 if mode else 1) * (self.b @ self.a).detach()
            self.merged = not mode
        return super().train(mode)

    def forward(self, x):
        return super().forward(x) + (0 if self.merged else x @ (self.b @ self.a).T)


@pytest.mark.parametrize("layers", [None, "*"])
def test_an_adapter_learns_under_a_recorder_as_it_does_alone(layers):
    def train(*, record):
        torch.manual_seed(0)
        model = nn.Sequential(Adapted(), nn.Dropout(0.5).eval())
        recorder = record and pf.Recorder(model, (X, Y), layers=layers)
        optimiser = torch.optim.SGD([model[0].a, model[0].b], 0.5)
        for _ in range(5):
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(X), Y).backward()
            optimiser.step()
            if recorder:
                recorder.record()
        assert [part.training for part in model.modules()] == [True, True, False]
        return model[0].b.detach()

    np.testing.assert_allclose(train(record=True), train(record=False), atol=1e-5)
