"""Padding is found by running the model, whatever its mask is called and however it points."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader

import planefold as pf

Y = np.arange(30) % 3
LENGTHS = torch.arange(30) * 5 % 7 + 2
REAL = torch.arange(8) < LENGTHS[:, None]
MASKS = {
    "true for tokens": (lambda real: real, lambda mask: mask),
    "true for padding": (lambda real: ~real, lambda mask: ~mask),
    "ones for tokens": (lambda real: real.float(), lambda mask: mask > 0),
    "added to scores": (lambda real: real.float().log(), lambda mask: mask == 0),
    "lengths": (lambda real: real.sum(1), lambda lengths: torch.arange(8) < lengths[:, None]),
}


class Masked(nn.Module):
    """It takes its mask under any name, and ignores what that marks as padding."""

    def __init__(self, as_real):
        super().__init__()
        self.as_real, self.embedding = as_real, nn.Embedding(20, 6)
        self.hidden, self.fc = nn.Linear(6, 5), nn.Linear(5, 3)

    def forward(self, ids, **others):
        real = self.as_real(list(others.values())[-1])[:, : ids.shape[1], None]
        x = self.hidden(self.embedding(ids)).tanh()
        return self.fc((x * real).sum(1) / real.sum(1).clamp(min=1))


class LastPlace(nn.Module):
    """It reads the last place of a row, be that padding or not."""

    def __init__(self):
        super().__init__()
        self.embedding, self.fc = nn.Embedding(20, 6), nn.Linear(5, 3)
        self.gru = nn.GRU(6, 5, batch_first=True)

    def forward(self, ids, mask=None):
        return self.fc(self.gru(self.embedding(ids))[0][:, -1])


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, atol=2e-5)


def real_mean(model, ids, real):
    return (model.embedding(ids) * real[..., None]).sum(1) / real.sum(1, keepdim=True).clamp(min=1)


@pytest.mark.parametrize("name", ["mask", "pad_mask", "padding_mask", "keep"])
@pytest.mark.parametrize("form", MASKS)
@pytest.mark.parametrize("filler", ["zeros", "any tokens"])
def test_a_mask_of_either_polarity_under_any_name(name, form, filler):
    write, read = MASKS[form]
    model, ids = Masked(read), torch.randint(1, 20, (30, 8))
    ids = ids * REAL if filler == "zeros" else ids
    inputs = {"ids": ids, "segments": (torch.arange(8) > 3).expand(30, 8), name: write(REAL)}
    run = pf.from_model(model, (inputs, Y))
    close(run.spaces[0].values, real_mean(model, ids, REAL))
    close(run.scores, model(**inputs))
    assert run.spaces[0].pooling == "the mean over its tokens, without the padding"


@pytest.mark.parametrize("form", MASKS)
@pytest.mark.parametrize("empty", [0, 11])
def test_one_empty_row_leaves_its_batch_alone(form, empty):
    write, read = MASKS[form]
    real = REAL.clone()
    real[empty] = False
    model, ids = Masked(read), torch.randint(1, 20, (30, 8))
    run = pf.from_model(model, ({"ids": ids, "mask": write(real)}, Y))
    close(run.spaces[0].values, real_mean(model, ids, real))
    close(run.scores, model(ids, mask=write(real)))


def test_padding_that_first_comes_in_a_later_batch():
    model, ids = Masked(lambda mask: ~mask), torch.randint(1, 20, (30, 8))
    real = REAL | (torch.arange(30) < 10)[:, None]
    batches = [
        {"ids": ids[rows], "mask": ~real[rows], "labels": Y[rows]}
        for rows in np.split(np.arange(30), 3)
    ]
    close(pf.from_model(model, batches).spaces[0].values, real_mean(model, ids, real))


@pytest.mark.parametrize("side", ["right", "left"])
def test_a_model_that_reads_its_padding_gets_each_row_without_it(side):
    model, real = LastPlace(), REAL if side == "right" else REAL.flip(1)
    ids = torch.randint(1, 20, (30, 8)) * real
    alone = torch.cat([model(row[keep][None]) for row, keep in zip(ids, real, strict=True)])
    rows = list(zip(ids, real, Y, strict=True))
    for data in (((ids, real), Y), DataLoader(rows, 7)):
        run = pf.from_model(model, data)
        close(run.scores, alone)
        assert "Padding changes the model's answers, so each row was run without it." in run.notes


def test_padding_that_no_mask_marks_stays_as_the_model_was_trained_with_it():
    model, ids = LastPlace(), torch.randint(1, 20, (30, 8)) * REAL
    run = pf.from_model(model, (ids, Y), pooling="mean")
    close(run.scores, model(ids))
    close(run.spaces[0].values, real_mean(model, ids, REAL))
    assert any("with the padding that they came with" in note for note in run.notes)


def test_codes_and_flags_are_not_taken_for_padding():
    class Tabular(Masked):
        def forward(self, ids, flags, count):
            x = self.hidden(self.embedding(ids) + flags[..., None])
            return self.fc(x.mean(1) + count[:, None])

    model, ids = Tabular(None), torch.randint(0, 3, (30, 8))
    run = pf.from_model(model, ((ids, REAL.float(), LENGTHS), Y), layers="embedding")
    close(run.spaces[0].values, model.embedding(ids).mean(1))
    assert run.spaces[0].pooling == "the mean over its tokens"


def test_a_signal_whose_steps_come_last():
    class Signal(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.second = nn.Conv1d(2, 4, 1), nn.Conv1d(4, 3, 1)

        def forward(self, x, ignored):
            return (self.second(self.first(x).tanh()) * ~ignored[:, None]).sum(2)

    model, X = Signal(), torch.randn(30, 2, 8)
    run = pf.from_model(model, ((X, ~REAL), Y))
    for ours, whole in zip(run.spaces, (X, model.first(X).tanh()), strict=False):
        close(ours.values, (whole * REAL[:, None]).sum(2) / LENGTHS[:, None])
