"""Recording PyTorch modules, against what their own layers compute."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import torch
import torch.nn.functional as F
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import planefold as pf
from planefold.importers.recording import capture

Y = np.arange(60) % 3


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def names(run):
    return [space.name for space in run.spaces]


def values(run, name):
    return next(space.values for space in run.spaces if space.name == name)


def close(ours, theirs):
    np.testing.assert_allclose(ours, torch.as_tensor(theirs).detach().flatten(1), atol=2e-5)


def same_answers(run, outputs):
    assert np.array_equal(run.decisions, outputs.argmax(1))


class Residual(nn.Module):
    def __init__(self, blocks=3, outputs=3):
        super().__init__()
        self.embed = nn.Linear(5, 8)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(8), nn.Linear(8, 12), nn.Dropout(), nn.GELU(), nn.Linear(12, 8)
            )
            for _ in range(blocks)
        )
        self.head = nn.Linear(8, outputs)

    def forward(self, x):
        x = self.embed(x)
        for block in self.blocks:
            x = x + block(x)
        return self.head(x)


class Convolutional(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1, self.conv2 = nn.Conv2d(3, 4, 3, padding=1), nn.Conv2d(4, 6, 3, padding=1)
        self.norm, self.relu = nn.BatchNorm2d(4), nn.ReLU(inplace=True)
        self.fc1, self.fc2 = nn.Linear(6 * 8 * 8, 7), nn.Linear(7, 3)

    def forward(self, x):
        x = self.relu(self.norm(self.conv1(x)))
        x = F.max_pool2d(self.relu(self.conv2(x)), 2)
        return F.softmax(self.fc2(F.relu(self.fc1(x.view(len(x), -1)))), 1)


class Reader(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(20, 6, padding_idx=0)
        self.lstm, self.fc = nn.LSTM(6, 9), nn.Linear(9, 3)

    def forward(self, ids, lengths):
        packed = nn.utils.rnn.pack_padded_sequence(
            self.embedding(ids.T), lengths, enforce_sorted=False
        )
        last = self.lstm(packed)[1][0][-1]
        return {"features": last, "logits": self.fc(last)}


def tokens():
    lengths = torch.arange(60) % 7 + 2
    return torch.randint(1, 20, (60, 8)) * (torch.arange(8) < lengths[:, None]), lengths


def test_a_residual_stream_is_kept_and_not_its_branches():
    model, X = Residual().eval(), torch.randn(60, 5)
    run = pf.from_model(model, (X, Y))
    assert names(run) == ["input", "embed", "blocks.0", "blocks.1", "blocks.2"]
    stream = model.embed(X)
    close(values(run, "blocks.0"), stream + model.blocks[0](stream))
    same_answers(run, model(X))
    close(run.head.network(run.head.data.X), model(X))


def test_a_deep_model_is_thinned_evenly():
    run = pf.from_model(Residual(40), (torch.randn(60, 5), Y))
    assert len(names(run)) == 13
    assert (names(run)[1], names(run)[-1]) == ("embed", "blocks.39")


def test_maps_are_kept_after_their_activations_and_pooled_over_a_grid():
    model, X = Convolutional().eval(), torch.randn(60, 3, 16, 16)
    run = pf.from_model(model, (X, Y))
    assert names(run) == ["input", "conv1", "conv2", "fc1"]
    first = F.relu(model.norm(model.conv1(X)))
    close(values(run, "conv1"), F.adaptive_avg_pool2d(first, 4))
    second = F.max_pool2d(F.relu(model.conv2(first)), 2)
    close(values(run, "conv2"), F.adaptive_avg_pool2d(second, 4))
    assert "4 × 4" in run.spaces[1].pooling
    close(run.head.network(run.head.data.X), model(X))
    assert run.model.pictures.shape == (60, 16, 16, 3)


def test_chosen_layers_survive_in_place_activations_and_second_calls():
    model, X = Convolutional().eval(), torch.randn(60, 3, 16, 16)
    run = pf.from_model(model, (X, Y), layers="relu, norm")
    assert names(run) == ["input", "norm", "relu", "relu (2)"]
    close(values(run, "norm"), F.adaptive_avg_pool2d(model.norm(model.conv1(X)), 4))
    assert values(run, "norm").min() < 0 <= values(run, "relu").min()
    assert run.head is None
    same_answers(run, model(X))
    assert names(pf.from_model(model, (X, Y), layers=["conv*"]))[1:] == ["conv1", "conv2"]
    with pytest.raises(pf.PlanefoldError, match=r"no layer called 'conv3'.*conv1, norm"):
        pf.from_model(model, (X, Y), layers="conv3")


def test_a_block_that_runs_twice_is_two_spaces():
    model = Residual(1)
    model.blocks.append(model.blocks[0])
    run = pf.from_model(model, (torch.randn(60, 5), Y))
    assert names(run)[2:] == ["blocks.0", "blocks.0 (2)"]


@pytest.mark.parametrize(
    "form", [tuple, lambda pair: dict(zip(("ids", "lengths"), pair, strict=True))]
)
def test_tokens_are_pooled_under_their_mask_whichever_axis_comes_first(form):
    model, (ids, lengths) = Reader(), tokens()
    run = pf.from_model(model, (form((ids, lengths)), Y), examples=[f"text {i}" for i in range(60)])
    assert names(run) == ["embedding", "lstm"]
    close(values(run, "embedding"), model.embedding(ids).sum(1) / lengths[:, None])
    close(values(run, "lstm"), model(ids, lengths)["features"])
    same_answers(run, model(ids, lengths)["logits"])
    assert run.data.examples[5] == "text 5"


@pytest.mark.filterwarnings("ignore:.*nested tensors")
def test_a_transformer_encoder_with_padding():
    class Encoder(nn.Module):
        def __init__(self):
            super().__init__()
            self.embedding, self.fc = nn.Embedding(20, 8, padding_idx=0), nn.Linear(8, 3)
            layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
            self.encoder = nn.TransformerEncoder(layer, 6)

        def forward(self, ids):
            return self.fc(self.encoder(self.embedding(ids), src_key_padding_mask=ids == 0)[:, 0])

    model, (ids, _) = Encoder().eval(), tokens()
    run = pf.from_model(model, (ids.numpy(), Y))
    assert names(run) == ["embedding", *(f"layers.{n}" for n in range(6))]
    first = model.encoder.layers[0](model.embedding(ids), src_key_padding_mask=ids == 0)
    close(values(run, "layers.0"), first[:, 0])
    same_answers(run, model(ids))
    assert run.head


@pytest.mark.parametrize("fault", [None, RuntimeError, KeyboardInterrupt])
def test_the_model_and_the_inputs_are_left_as_they_were(fault):
    model, X = nn.Sequential(nn.ReLU(inplace=True), Convolutional()), torch.randn(60, 3, 16, 16)
    model[1].conv2.eval()
    before = {name: value.clone() for name, value in model.state_dict().items()}
    modes, inputs, random = [m.training for m in model.modules()], X.clone(), torch.get_rng_state()

    def fail(module, args):
        if fault and len(args[0]) == 60:
            raise fault("no more")

    hook = model[1].fc1.register_forward_pre_hook(fail)
    loader = DataLoader(TensorDataset(X, torch.tensor(Y)), 60, shuffle=True)
    for data in ((X, Y), loader):
        if fault:
            with pytest.raises(
                pf.PlanefoldError if fault is RuntimeError else fault, match="no more"
            ):
                pf.from_model(model, data)
        else:
            pf.from_model(model, data)
    hook.remove()
    assert [m.training for m in model.modules()] == modes
    assert not any(m._forward_hooks or m._forward_pre_hooks for m in model.modules())
    assert all(torch.equal(value, before[name]) for name, value in model.state_dict().items())
    assert torch.equal(X, inputs) and torch.equal(torch.get_rng_state(), random)
    assert torch.is_grad_enabled()


@pytest.mark.parametrize("loaded", [False, True])
def test_large_data_is_scored_whole_and_sampled_for_its_spaces(monkeypatch, loaded):
    monkeypatch.setattr(capture, "KEPT_ROWS", 100)
    model, X, y = Residual().eval(), torch.randn(1000, 5), torch.arange(1000) // 334
    run = pf.from_model(model, DataLoader(TensorDataset(X, y), 37) if loaded else (X, y))
    space = run.spaces[1]
    close(space.values, model.embed(X[space.rows]))
    same_answers(run, model(X))
    assert len(np.unique(space.rows)) == 100 and np.bincount(y[space.rows]).min() > 15
    assert any("100 of the 1,000 rows" in note for note in run.notes)


def test_a_model_with_no_answers_runs_only_on_the_sample(monkeypatch):
    monkeypatch.setattr(capture, "KEPT_ROWS", 100)
    model, seen = Residual(outputs=500), []
    model.register_forward_hook(lambda module, args, result: seen.append(len(result)))
    pf.from_model(model, (torch.randn(1000, 5), np.arange(1000) % 3))
    assert sum(seen) < 150


def test_images_of_many_sizes_take_the_commonest():
    images = [Image.new("RGB", (16 + n * (n % 9 > 1), 16), (n, 0, 0)) for n in range(300)]
    run = pf.from_model(Convolutional(), (images, np.arange(300) % 3))
    assert np.allclose(values(run, "input")[:, 0], np.minimum(np.arange(300), 255) / 255)
    assert any("16 × 16" in note for note in run.notes)


def test_memory_does_not_grow_with_the_rows(monkeypatch):
    monkeypatch.setattr(capture, "KEPT_ROWS", 200)
    model, batch = Convolutional(), (torch.randn(60, 3, 16, 16), torch.tensor(Y))

    def peak(batches):
        tracemalloc.start()
        pf.from_model(model, (batch for _ in range(batches)))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)
    # A row's inputs alone take 3,072 bytes. Only its label and its scores may stay.
    assert peak(100) - peak(10) < 300 * 90 * 60


def test_a_dense_model_takes_a_loader_and_stays_dense():
    model, X = nn.Sequential(nn.Linear(5, 4), nn.Tanh(), nn.Linear(4, 3)), torch.randn(60, 5)
    run = pf.from_model(model, DataLoader(TensorDataset(X, torch.tensor(Y)), 7))
    assert run.is_dense
    same_answers(run, model(X))


@pytest.mark.parametrize("outputs", [16, 1000])
def test_outputs_that_are_not_the_users_classes_get_no_score(outputs):
    run = pf.from_model(Residual(outputs=outputs), (torch.randn(60, 5), Y))
    assert not run.answers and run.head is None and not run.splits()
    assert names(run)[-1] == "head" and "no score" in run.notes[0]


def test_a_threshold_moves_the_answers_and_the_head_alike():
    model, X = Residual(outputs=1).eval(), torch.randn(60, 5)
    chances = model(X).sigmoid()[:, 0].detach().numpy()
    threshold, test = float(np.sort(chances)[44:46].mean()), np.arange(60) < 20
    run = pf.from_model(
        model, (X, np.array(["no", "yes"])[Y % 2]), threshold=threshold, held_out=test
    )
    assert np.array_equal(run.decisions, chances > threshold)
    assert np.array_equal(run.head.decisions, run.decisions)
    assert np.array_equal(run.evaluation.rows, test)


def test_a_table_with_a_scaling_for_regression():
    model, X = Residual(outputs=1).eval(), np.random.default_rng(0).normal(size=(60, 5))
    frame = pd.DataFrame(10 * X + 3, columns=list("abcde")).assign(price=X[:, 0], town="Oslo")
    frame.loc[4, "a"] = np.nan
    run = pf.from_model(model, frame, label="price", preprocess=(3, 10))
    close(run.decisions[:, None], model(torch.tensor(np.delete(X, 4, 0)).float()))
    assert run.data.features == tuple("abcde") and "row 5" in " ".join(run.data.left_out)


def test_labels_are_numbered_as_a_label_encoder_does_or_as_given():
    model, X = Residual().eval(), torch.randn(60, 5)
    y = np.array(["size 2", "size 10", "Tiny"])[Y]
    assert pf.from_model(model, (X, y)).classes == ("Tiny", "size 10", "size 2")
    run = pf.from_model(model, (X, np.eye(3)[Y]), classes="cat,dog,owl")
    assert run.classes == ("cat", "dog", "owl") and np.array_equal(run.data.y, Y)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_a_scripted_model_gives_at_least_its_outputs():
    model, X = Residual().eval(), torch.randn(60, 5)
    same_answers(pf.from_model(torch.jit.trace(model, X), (X, Y)), model(X))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "has to be run and recorded, which needs data"),
        ((np.zeros((60, 4)), Y), r"raised RuntimeError on a batch of float32 \(2, 4\)"),
        ((np.zeros((59, 5)), Y), "59 rows"),
        ((np.where(np.arange(60) == 7, 1e38, 1)[:, None] * np.arange(5), Y), "Row 8 has NaN"),
        ((["some text"] * 60, Y), "no tokenizer"),
        ([(torch.zeros(5), 1)] * 9, "same rows first"),
        ((np.zeros((0, 5)), Y[:0]), "no rows"),
    ],
)
def test_bad_data_is_named(data, message):
    with pytest.raises(pf.PlanefoldError, match=message):
        pf.from_model(Residual(), data)


def train(record, data=None, epochs=30):
    torch.manual_seed(0)
    model, X = Residual(), torch.randn(60, 5)
    recorder = pf.Recorder(model, (data or tuple)((X, torch.tensor(Y)))) if record else None
    optimiser, first = torch.optim.SGD(model.parameters(), 0.1), model.embed(X)
    for _ in range(epochs):
        optimiser.zero_grad()
        F.cross_entropy(model(X), torch.tensor(Y)).backward()
        optimiser.step()
        if recorder:
            recorder.record()
    return model, recorder, X, first


@pytest.mark.parametrize(
    "data", [None, lambda pair: DataLoader(TensorDataset(*pair), 16, shuffle=True)]
)
def test_a_recorder_follows_the_same_rows_and_leaves_training_alone(data, tmp_path):
    (model, recorder, X, first), (plain, *_) = train(True, data), train(False)
    assert all(torch.equal(v, plain.state_dict()[k]) for k, v in model.state_dict().items())
    recorder.run.save(tmp_path / "run.npz")
    run = pf.load(tmp_path / "run.npz")
    epochs, states = zip(*run.model.checkpoints, strict=True)
    assert (len(epochs), epochs[0], epochs[-1]) == (12, 0, 30)
    rows = torch.cdist(torch.tensor(states[0].layers[0].values), X).argmin(1)
    close(states[0].layers[1].values, first[rows])
    close(states[-1].layers[1].values, model.embed(X[rows]))
    close(states[-1].head(states[-1].layers[-1].values), model.eval()(X[rows]))
    assert np.array_equal(run.data.y, Y[rows])


def test_a_recorder_keeps_the_last_snapshot_before_divergence():
    model, recorder, *_ = train(True, epochs=3)
    model.embed.weight.data[0, 0] = np.nan
    recorder.record()
    assert recorder.run.model.checkpoints[-1][0] == 3
    assert recorder.run.notes[0].startswith("Training diverged: by epoch 4")
