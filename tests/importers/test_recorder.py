import keras
import numpy as np
import pytest
import torch
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from torch import nn

import planefold as pf

X = np.random.default_rng(0).normal(size=(60, 2)).astype(np.float32)
Y = (X[:, 0] > X[:, 1]).astype(int)


def train(record, epochs=20):
    torch.manual_seed(0)
    module = nn.Sequential(
        nn.Linear(2, 4), nn.BatchNorm1d(4), nn.Tanh(), nn.Dropout(), nn.Linear(4, 2)
    )
    recorder = pf.Recorder(module, (X, Y)) if record else None
    optimiser = torch.optim.SGD(module.parameters(), 0.3)
    for _ in range(epochs):
        optimiser.zero_grad()
        nn.functional.cross_entropy(module(torch.tensor(X)), torch.tensor(Y)).backward()
        if recorder:
            recorder.record()
        optimiser.step()
    return module, recorder


def test_pytorch_training_is_not_disturbed(agree):
    (module, recorder), (plain, _) = train(True), train(False)
    assert all(torch.equal(v, plain.state_dict()[k]) for k, v in module.state_dict().items())
    run = recorder.run
    assert module.training
    assert run.history.epochs.tolist() == list(range(21))
    logits = module.eval()(torch.tensor(X)).detach()
    agree(run.at(-1)(X), logits)
    assert np.array_equal(run.at(-1).parameters, run.network.parameters)
    expected = nn.functional.cross_entropy(logits, torch.tensor(Y))
    assert run.history.train_loss[-1] == pytest.approx(float(expected), rel=1e-5)
    assert not any("chance" in note for note in run.notes)


def test_partial_fit_with_a_scaler():
    scaler = StandardScaler().fit(raw := X * 50.0 + 300)
    model, losses = MLPClassifier((3,), learning_rate_init=0.05, random_state=0), []
    recorder = pf.Recorder(model, (raw, Y), preprocess=scaler)
    for _ in range(10):
        model.partial_fit(scaler.transform(raw), Y, classes=[0, 1])
        recorder.record()
        losses.append(log_loss(Y, model.predict_proba(scaler.transform(raw))))
    assert recorder.run.history.train_loss == pytest.approx(losses, rel=1e-4)


@pytest.mark.filterwarnings("ignore")
def test_the_keras_callback(agree):
    model = keras.Sequential([keras.layers.Dense(3, "tanh"), keras.layers.Dense(1, "sigmoid")])
    model.compile("sgd", "binary_crossentropy")
    recorder = pf.Recorder(model, (X, Y))
    for _ in range(2):
        model.fit(X, Y, epochs=2, verbose=0, callbacks=[recorder.callback()])
    run = recorder.run
    assert run.history.epochs.tolist() == [1, 2, 3, 4]
    agree(run.network(X), model.predict(X, verbose=0))
    assert run.history.train_loss[-1] == pytest.approx(model.evaluate(X, Y, verbose=0), rel=1e-4)


def test_a_long_run_is_thinned_and_seldom_read():
    module, reads = nn.Linear(2, 2), []
    module.register_forward_hook(lambda *_: reads.append(1))
    recorder = pf.Recorder(module, (X, Y))
    for step in range(1, 20_001):
        recorder.record(step / 100)
    epochs = recorder.run.history.epochs
    assert (len(epochs), epochs[0], epochs[-1]) == (100, 0, 200)
    assert len(reads) < 500


def test_divergence_keeps_the_last_good_checkpoint():
    module, recorder = train(True, 3)
    module[0].weight.data[0, 0] = np.nan
    recorder.record()
    run = recorder.run
    assert run.history.epochs[-1] == 3
    assert run.notes[0].startswith("Training diverged: by epoch 4")


def test_a_learnt_slope_does_not_stop_the_loop():
    module = nn.Sequential(nn.Linear(2, 2), nn.PReLU(), nn.Linear(2, 2))
    recorder = pf.Recorder(module, (torch.tensor(X), torch.tensor(Y)))
    module[1].weight.data += 0.25
    recorder.record()
    run = recorder.run
    assert (run.history, run.network.layers[0].parameter) == (None, 0.5)
    assert "no checkpoints" in run.notes[-1]


def test_a_model_that_does_not_learn_is_told_why():
    torch.manual_seed(0)
    net = nn.Sequential(nn.Linear(2, 8), nn.ReLU(), nn.Linear(8, 2))
    nn.init.constant_(net[0].bias, -9)
    recorder = pf.Recorder(net, "moons")
    recorder.record()
    recorded, imported = recorder.run.notes[0], pf.from_model(net, "moons").notes[0]
    assert "Nothing passes layer 1" in recorded and "Nothing passes layer 1" in imported
    assert "initialisation is at fault" in recorded
    assert "columns" not in recorded and "was trained" not in recorded
