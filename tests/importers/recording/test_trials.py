"""Of a model's several outputs, the one that answers the label is read."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import planefold as pf

X = torch.randn(300, 6, generator=torch.Generator().manual_seed(0))
TOPIC, MOOD, SIGN = X[:, :3].argmax(1), X[:, 3:].argmax(1), (X[:, 0] > 0).long()


class Heads(nn.Module):
    def __init__(self, outputs):
        super().__init__()
        self.body, self.outputs = nn.Linear(6, 6), outputs
        self.body.weight.data, self.body.bias.data = 4 * torch.eye(6), torch.zeros(6)

    def forward(self, x):
        return self.outputs(self.body(x))


NAMED = Heads(lambda h: {"topic": h[:, :3], "mood": h[:, 3:]})


@pytest.mark.parametrize(
    ("model", "y", "name"),
    [
        (NAMED, TOPIC, "topic"),
        (NAMED, MOOD, "mood"),
        (Heads(lambda h: (h[:, :1], h.tanh())), SIGN, "1"),
        (Heads(lambda h: (h.tanh(), h[:, 0])), SIGN, "2"),
        (Heads(lambda h: (h[:, 1:3].tanh(), h[:, :1])), SIGN, "2"),
        (Heads(lambda h: (h[:, 3:], h[:, 3:].softmax(1))), MOOD, "1"),
        (Heads(lambda h: (h.tanh(), h[:, 2:3], h[:, :1] / 4)), X[:, 0], "3"),
    ],
)
@pytest.mark.parametrize("form", ["arrays", "loader", "generator"])
def test_the_output_that_answers_is_read_and_named(model, y, name, form):
    loader = DataLoader(TensorDataset(X, y), 16)
    data = {"arrays": (X, y), "loader": loader, "generator": (batch for batch in loader)}[form]
    run = pf.from_model(model, data)
    assert (run.summary()["score"], len(run.data)) == (pytest.approx(1), 300)
    assert f"{name!r} is read, as it answers" in run.notes[0]


@pytest.mark.parametrize("output", ["topic", 1, "1"])
def test_output_chooses(output):
    run = pf.from_model(NAMED, (X, MOOD), output=output)
    assert np.array_equal(run.decisions, TOPIC)


def test_where_the_labels_do_not_tell_the_user_must():
    with pytest.raises(pf.PlanefoldError, match=r"'topic' gets .*'mood' gets .*output="):
        pf.from_model(NAMED, (X, np.arange(300) % 3))
    with pytest.raises(pf.PlanefoldError, match="from 1 to 2, or choose from: topic, mood"):
        pf.from_model(NAMED, (X, MOOD), output="sentiment")


def test_an_untrained_head_is_told_from_an_embedding_by_its_width():
    run = pf.from_model(Heads(lambda h: (h, h[:, :3])), (X, np.arange(300) % 3))
    assert np.array_equal(run.decisions, TOPIC)
