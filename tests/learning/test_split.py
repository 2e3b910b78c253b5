"""Honest test rows: copies, the user's own, wild targets, and the threshold."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import planefold as pf
from planefold.data.copies import row_kinds
from planefold.data.outliers import wild_targets
from planefold.learning.split import folds, hold_out

QUICK = {"hidden": [8], "epochs": 50, "restarts": 1}


def table(X, y, classes=(0, 1)):
    return pf.Dataset(X, y, tuple(f"x{i}" for i in range(X.shape[1])), classes=classes)


def line():
    X = np.random.default_rng(0).uniform(size=(500, 2))
    return table(X, X @ [3, 2], ())


def test_equal_rows_and_no_others_are_of_one_kind():
    X = np.random.default_rng(0).choice([0.0, -0.0, 1, -1, 2, 0.5, np.nan], (5000, 5))
    _, expected = np.unique(np.nan_to_num(X, nan=9) + 0.0, axis=0, return_inverse=True)
    kinds = row_kinds(X)
    assert len(set(zip(kinds, expected, strict=True))) == len(set(kinds)) == len(set(expected))


@pytest.mark.parametrize("columns", [1, 2, 10])
def test_copies_of_noise_stay_together(columns):
    rng, rows = np.random.default_rng(0), np.arange(600) % 150
    data = table(rng.normal(size=(150, columns))[rows], rng.integers(2, size=150)[rows])
    run = pf.train(data, **QUICK)
    for parts in run.held_out, folds(data, 5, 0):
        assert (parts.reshape(4, 150) == parts[:150]).all()
    assert 112 <= run.held_out.sum() <= 120
    assert "150 differ" in run.notes[0]


@pytest.mark.parametrize("bits", [2, 6])
def test_rows_that_repeat_because_few_are_possible_are_split_with_a_note(bits):
    X = np.tile(list(product([0.0, 1.0], repeat=bits)), (10, 1))
    run = pf.train(table(X, X[:, :2].all(axis=1) * 1), **QUICK)
    assert run.summary()["test_score"] == 1
    assert f"only a few different rows ({2**bits} occur)" in run.notes[0]


def test_the_users_own_test_rows_are_used():
    data, mask = line(), np.arange(500) >= 450
    data.X[-30:] = data.X[:30]
    run = pf.train(data, held_out=mask, hidden=[2])
    assert np.array_equal(run.held_out, mask)
    assert "30 repeat" in run.notes[0]
    with pytest.raises(pf.PlanefoldError, match="none is left"):
        hold_out(replace(data, held_out=np.ones(500, bool)), 0.2, 0)


@pytest.mark.parametrize("would_be_tested", [False, True])
def test_a_wild_target_is_named_and_does_no_harm(would_be_tested):
    data = line()
    row = np.flatnonzero(hold_out(data, 0.2, 0) == would_be_tested)[7]
    data.y[row] = 999
    run = pf.train(data)
    assert run.summary()["test_score"] > 0.995
    assert run.history.train_loss[-1] < 0.01
    assert f"is 999 in row {row + 1}," in run.notes[0]


def test_long_tails_and_rare_values_are_not_wild():
    rng = np.random.default_rng(0)
    for y in rng.lognormal(0, 2, 5000), 7.0 * (np.arange(500) < 3), rng.standard_t(3, 500):
        assert not wild_targets(y).any()


@pytest.mark.parametrize("output", ["sigmoid", "softmax"])
def test_a_threshold_moves_the_cut_and_not_the_probabilities(output):
    data = pf.dataset("moons", noise=0.4)
    usual, run = (pf.train(data, output=output, threshold=t, **QUICK) for t in (None, "0.1"))
    chances = usual.network(data.X)[:, -1]
    assert np.array_equal(run.network(data.X)[:, -1], chances)
    assert np.array_equal(run.decisions, chances > 0.1)
    assert run.decisions.sum() > usual.decisions.sum()
    assert pf.train(data, **run.settings).network.cut == run.network.cut


@pytest.mark.parametrize(("name", "threshold"), [("fruit", 0.3), ("wave", 0.3), ("moons", 1)])
def test_a_threshold_that_cannot_apply_is_refused(name, threshold):
    with pytest.raises(pf.PlanefoldError, match="threshold"):
        pf.train(name, threshold=threshold)
