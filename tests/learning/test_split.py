"""Honest test rows: copies, the user's own, outlying targets, and the threshold."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import planefold as pf
from planefold.data.copies import row_kinds
from planefold.data.outliers import outlier_rows
from planefold.learning.split import folds, hold_out
from planefold.network import Feature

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
    assert 116 <= run.held_out.sum() <= 124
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
def test_an_outlying_target_is_named_and_does_no_harm(would_be_tested):
    data = line()
    row = np.flatnonzero(hold_out(data, 0.2, 0) == would_be_tested)[7]
    data.y[row] = 999
    run = pf.train(data)
    assert run.summary()["test_score"] > 0.995
    assert run.history.train_loss[-1] < 0.01
    assert f"is 999 in row {row + 1}," in run.notes[0]


@pytest.mark.parametrize("count", [1, 20, 28, 31, 150, 1200, 2100])
def test_a_code_for_unknown_does_no_harm_at_any_share(count):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2))
    data = table(X, X @ [3, 2] + 50, ())
    data.y[rng.permutation(3000)[:count]] = 9999
    run = pf.train(data, **QUICK)
    assert min(run.summary()["train_score"], run.summary()["test_score"]) > 0.99
    assert "is 9999 in" in run.notes[0]


@pytest.mark.parametrize("categories", [(), tuple("abcdefghijklmnopqrst")])
def test_far_values_that_a_column_explains_are_learnt(categories):
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=1000), rng.integers(20, size=1000)]
    data = table(X, X[:, 0] + 5000 * (X[:, 1] == 19), ())
    data = replace(data, schema=(Feature("x0"), Feature("x1", categories)))
    assert not outlier_rows(data).any()
    assert outlier_rows(replace(data, X=X[::-1])).sum() == np.sum(X[:, 1] == 19)


def test_long_tails_and_rare_values_are_no_outliers():
    rng = np.random.default_rng(0)
    claims = (rng.random(500) < 0.3) * rng.normal(1000, 10, 500)
    for y in rng.lognormal(0, 2, 5000), 7.0 * (np.arange(500) < 3), rng.standard_t(3, 500), claims:
        assert not outlier_rows(table(np.zeros((len(y), 1)), y, ())).any()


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


def test_replicates_with_no_id_stay_on_one_side():
    rng = np.random.default_rng(0)
    subjects = rng.permutation(np.arange(150).repeat(4))
    X = rng.normal(size=(150, 6))[subjects] + rng.normal(0, 0.01, (600, 6))
    y, options = rng.integers(2, size=150)[subjects], {"hidden": [32], "epochs": 200}
    run = pf.train((X, y), **options)
    assert not np.isin(subjects[run.held_out], subjects[~run.held_out]).any()
    assert run.evaluation.score < 0.75 and "groups of near copies" in run.notes[0]
    assert pf.train(pf.dataset((X, y), group=False), **options).evaluation.score > 0.9


def test_a_few_tight_clumps_are_structure_and_not_replicates():
    rng, clump = np.random.default_rng(0), np.arange(60) % 3
    X = 5 * rng.normal(size=(3, 4))[clump] + rng.normal(0, 0.05, (60, 4))
    run = pf.train((X, clump + rng.normal(0, 0.01, 60)))
    assert run.data.groups is None and run.evaluation.score > 0.95


@pytest.mark.parametrize("rows", [107, 161, 214])
def test_folds_of_unequal_size_are_tried_in_step(rows):
    X = np.random.default_rng(0).normal(size=(rows, 5))
    assert pf.train((X, X[:, 0] * X[:, 1])).evaluation.score > 0.5


@pytest.mark.parametrize("width", [1, 2, 3, 10])
def test_independent_rows_are_not_taken_for_replicates(width):
    X = np.random.default_rng(width).normal(size=(400, width))
    assert pf.train((X, X[:, 0] > 0), hidden=[], epochs=1).data.groups is None
