"""A network and a recording of it answer alike."""

from dataclasses import replace

import numpy as np
import pytest
from recordings import recorded, recording
from scipy.special import softmax

import planefold as pf


@pytest.fixture(scope="module")
def dense():
    return pf.train("moons", hidden=[4], epochs=6, restarts=1).until(30)


@pytest.fixture(scope="module", params=["network", "recording"])
def run(request, dense):
    if request.param == "network":
        return dense

    def parts(network):
        layers = {layer.name: layer.values for layer in network.layers_for(dense.data.X)}
        return layers, network.scores(dense.data.X)

    moments = [(epoch, *parts(dense.at(i))) for i, epoch in enumerate(dense.epochs)]
    checkpoints = tuple((e, recording(layers, scores=scores)) for e, layers, scores in moments)
    layers, scores = parts(dense.network)
    return recorded(layers, dense.data.y, scores=scores, checkpoints=checkpoints)


def test_an_earlier_run_has_that_checkpoints_scores_and_spaces(run, dense):
    assert run.epochs == dense.history.epochs.tolist()
    first, start = run.until(0), dense.network.with_parameters(dense.history.parameters[0])
    assert first.scores == pytest.approx(start.scores(dense.data.X))
    assert first.spaces[1].values == pytest.approx(start.values(dense.data.X)[1])
    assert run.until(-1).scores == pytest.approx(run.scores)
    assert type(run.at(0)) is type(run.model)
    with pytest.raises(pf.PlanefoldError, match="no checkpoint 1000"):
        run.at(1000)


def test_a_threshold_moves_every_answer_and_replaces_the_last(run, tmp_path):
    moved = run.with_threshold(0.9).with_threshold("0.4")
    moved.save(tmp_path / "run.npz")
    for checkpoint in (0, -1):
        chances = softmax(run.until(checkpoint).scores, axis=1)[:, 1]
        for each in (moved, pf.load(tmp_path / "run.npz")):
            assert np.array_equal(each.until(checkpoint).decisions, chances > 0.4)
    assert (moved.decisions != run.decisions).any()


def test_answers_with_no_confidence_take_no_threshold():
    y = np.arange(20) % 2
    run = recorded({"a": np.eye(20)}, y, scores=np.eye(2)[y], graded=False)
    with pytest.raises(pf.PlanefoldError, match="this model gives none"):
        run.with_threshold(0.3)


def test_groups_are_saved(dense, tmp_path):
    groups = np.arange(len(dense.data)) // 4
    replace(dense, data=replace(dense.data, groups=groups)).save(tmp_path / "run.npz")
    assert np.array_equal(pf.load(tmp_path / "run.npz").data.groups, groups)
