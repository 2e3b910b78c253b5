import numpy as np
from recordings import recorded

from planefold.analysis.health import health_of
from planefold.analysis.layers import (
    has_memorised,
    leading_layer,
    tangled_classes,
    working_layers,
)

Y = np.arange(800) % 4


def blobs(gap, y=Y, seed=0, width=10):
    return np.random.default_rng(seed).normal(size=(len(y), width)) + gap * np.eye(4, width)[y]


def test_the_layer_that_parts_the_classes_does_the_work():
    gaps = {"a": 0, "b": 0.3, "c": 4, "d": 4.2}
    run = recorded({name: blobs(gap) for name, gap in gaps.items()}, Y)
    (step,) = working_layers(run)
    assert step.space.name == "c" and step.before < 0.4 and step.after > 0.95


def test_noise_has_no_work_and_no_tangle():
    run = recorded({str(seed): blobs(0, seed=seed) for seed in range(5)}, Y)
    assert working_layers(run) == tangled_classes(run) == []


def test_two_classes_in_one_place_stay_tangled():
    (pair,) = tangled_classes(recorded({"a": blobs(7, np.where(Y == 3, 1, Y))}, Y))
    assert (pair.first, pair.second, pair.rows) == (1, 3, 400) and 150 < pair.mixed < 250


def test_an_autoencoder_leads_with_its_narrowest_layer_and_an_embedding_with_its_best():
    layers = {"in": blobs(3), "code": blobs(1, width=4), "out": blobs(2)}
    assert leading_layer(recorded(layers, Y)) == 1
    assert leading_layer(recorded({"a": blobs(1), "b": blobs(3), "c": blobs(2)}, Y)) == 1
    assert leading_layer(recorded(layers, Y, scores=np.eye(4)[Y])) == 2


def test_memorising_is_a_gap_between_training_and_test_rows():
    test = np.arange(800) >= 600
    guessed = np.where(test, 0, Y)
    assert has_memorised(recorded({"a": blobs(0)}, Y, scores=np.eye(4)[guessed], held_out=test))
    assert not has_memorised(recorded({"a": blobs(0)}, Y, scores=np.eye(4)[Y], held_out=test))


def test_a_recorded_models_faults_show_in_its_spaces():
    layers = {"first": blobs(4), "second": blobs(4) * (np.arange(10) < 4)}
    dead, unused = health_of(recorded(layers, Y, scores=np.zeros((800, 4)))).findings
    assert "In second, 60% of the 10 values" in dead.text
    assert unused.kind == "undertrained" and "scores 25%" in unused.text
    sound = recorded({"first": blobs(1), "second": blobs(4)}, Y, scores=np.eye(4)[Y])
    assert not health_of(sound).findings and health_of(sound) is health_of(sound)
