import os
import signal
import subprocess
import sys

import numpy as np
import pytest

import planefold as pf
from planefold.learning import checkpoints
from planefold.learning.checkpoints import Checkpoints
from planefold.learning.losses import loss
from planefold.learning.settings import Settings
from planefold.learning.split import hold_out
from planefold.learning.trainer import Diverged, Trainer


def trainer_of(name, start=None, **options):
    data, settings = pf.dataset(name), Settings(**options)
    return Trainer(data, hold_out(data, settings.test_share, settings.seed), settings, start)


@pytest.mark.parametrize("chunks", [[12], [1] * 12, [0.1] * 120, [0.003, 7.5, 0, 4.497]])
def test_train_repeats_a_live_run_however_it_was_divided(chunks):
    options = {"hidden": [4, 3], "batch_size": 7, "l2": 0.01, "seed": 3}
    trainer = trainer_of("fruit", **options)
    for epochs in chunks:
        trainer.advance(epochs)
        trainer.losses()
    run = pf.train("fruit", restarts=1, epochs=12, **options)
    assert trainer.epoch == 12
    np.testing.assert_array_equal(trainer.network.parameters, run.network.parameters)
    assert trainer.losses() == pytest.approx(
        (run.history.train_loss[-1], run.history.test_loss[-1])
    )


def test_rewinding_replays_the_same_batches():
    trainer = trainer_of("wave", hidden=[4], optimizer="sgd")
    trainer.advance(2)
    earlier = trainer.network
    trainer.advance(3)
    later = trainer.parameters
    trainer.resume(earlier, 2)
    assert trainer.epoch == 2
    trainer.advance(3)
    np.testing.assert_allclose(trainer.parameters, later, atol=1e-5)


def test_training_goes_on_from_a_given_network():
    run = pf.train("fruit", hidden=[3], activation="elu", output="points", derived="square")
    trainer = trainer_of("fruit", run.network, learning_rate=1e-4)
    np.testing.assert_allclose(trainer.parameters, run.network.parameters, atol=1e-5)
    trainer.advance(5)
    assert trainer.losses()[0] < run.history.train_loss[-1]
    with pytest.raises(pf.PlanefoldError, match="Cannot go on from"):
        trainer.resume(pf.train("fruit", epochs=0).network)
    with pytest.raises(pf.PlanefoldError, match="features and classes"):
        trainer_of("ring", run.network)


def test_settings_change_in_mid_run():
    changed = trainer_of("ring", hidden=[4], optimizer="sgd", learning_rate=1e-9, batch_size=500)
    changed.change(optimizer="adam", learning_rate=0.02, batch_size=16, l1=1e-4)
    fresh = trainer_of("ring", hidden=[4], learning_rate=0.02, batch_size=16, l1=1e-4)
    for trainer in changed, fresh:
        trainer.advance(3)
    np.testing.assert_array_equal(changed.parameters, fresh.parameters)
    with pytest.raises(pf.PlanefoldError, match="'hidden'"):
        changed.change(hidden=[3])


def test_divergence_keeps_the_last_good_weights_and_can_be_mended():
    trainer = trainer_of("wave", hidden=[8], optimizer="sgd")
    trainer.advance(5)
    good, (before, _) = trainer.parameters, trainer.losses()
    trainer.change(learning_rate=100)
    with pytest.raises(Diverged, match="learning rate 100"):
        trainer.advance(50)
    assert trainer.epoch == 5
    np.testing.assert_array_equal(trainer.parameters, good)
    trainer.change(learning_rate=None)
    trainer.advance(200)
    assert trainer.epoch == 205
    assert trainer.losses()[0] < before


def test_checkpoints_gather_where_the_network_changes():
    data, network = pf.dataset("ring"), pf.Network([pf.Layer([[0], [0]], [0], "sigmoid")])
    kept = Checkpoints(network, data, most=30)
    for epoch in range(1001):
        kept.add(epoch, np.array([np.clip(epoch - 600, 0, 50) / 10, 0, 0]))
    history = kept.history()
    assert len(history) == 30
    assert history.epochs[[0, -1]].tolist() == [0, 1000]
    assert np.sum((history.epochs >= 600) & (history.epochs <= 650)) >= 10
    assert history.test_loss is None
    final = network.with_parameters(history.parameters[-1])
    assert history.train_loss[-1] == loss(final, data.X, data.y)

    kept.add(610, np.ones(3))
    assert kept.history().epochs.tolist() == [*history.epochs[history.epochs < 610], 610]


def test_a_huge_network_keeps_fewer_checkpoints(monkeypatch):
    monkeypatch.setattr(checkpoints, "STORED_WEIGHTS", 1000)
    history = pf.train("ring", hidden=[50], epochs=20).history
    assert len(history) == 4
    assert history.epochs[-1] == 20


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
@pytest.mark.parametrize("restarts", [1, 4])
def test_ctrl_c_stops_an_endless_run(restarts):
    script = f"""
import signal, threading, planefold as pf
signal.signal(signal.SIGINT, signal.default_int_handler)
pf.train("ring", hidden=[2], epochs=1)
threading.Timer(0.3, print, ["training"], {{"flush": True}}).start()
pf.train("ring", hidden=[64, 64], epochs=10**7, restarts={restarts})
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()
