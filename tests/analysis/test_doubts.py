"""Doubtful labels: planted swaps are found and counted, and sound labels are let be."""

import numpy as np
import pytest
from scipy.special import expit

import planefold as pf
from planefold.analysis.doubts import chances_wrong, doubts_of
from planefold.report.doubts import summary


def heaps(classes=3, swaps=70, rows=1000):
    """Rows, their labels, and a mask of the labels that were swapped."""
    rng, truth = np.random.default_rng(0), np.arange(rows) % classes
    X = 4.5 * np.eye(classes, 6)[truth] + rng.normal(size=(rows, 6))
    is_swapped = rng.permutation(rows) < swaps
    return X, (truth + is_swapped * rng.integers(1, classes, rows)) % classes, is_swapped


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("source", ["trained", "embedded", "answered"])
def test_swapped_labels_are_ranked_first_and_counted(source, classes):
    X, y, is_swapped = heaps(classes)
    run = {
        "trained": lambda: pf.train((X, y)),
        "embedded": lambda: pf.from_activations({"vectors": X}, y),
        "answered": lambda: pf.from_model(
            pf.Network([pf.Layer(np.eye(6, classes), np.zeros(classes), "softmax")]), (X, y)
        ),
    }[source]()
    found = doubts_of(run)
    assert found.judged == 1000 and 62 <= found.estimate <= 80
    assert is_swapped[np.argsort(-found.doubt)[:70]].sum() >= 66
    assert np.array_equal(run.table()["doubt"], found.doubt)
    worst = found.ranked[:50]
    assert np.array_equal(found.instead[worst], worst % classes)
    judge = "a linear probe of vectors" if source == "embedded" else "the network's own answers"
    assert f"about {len(found.ranked)} " in summary(run)[0] and judge in summary(run)[0]


@pytest.mark.parametrize("count", [1, 4, 13])
def test_glaring_swaps_are_found_though_two_other_classes_overlap(count):
    y, swapped = np.arange(400) % 4, 4 * np.arange(count)
    centres = np.array([[9, 0, 0], [0, 9, 0], [0, 0, 9], [0, 1, 9]])
    X = centres[y] + np.random.default_rng(1).normal(size=(400, 3))
    y[swapped] = 1
    found = doubts_of(pf.from_activations({"vectors": X}, y))
    assert set(swapped) <= set(found.ranked) and not found.instead[swapped].any()
    assert len(found.ranked) <= 2 * count


def test_doubt_is_the_true_chance_where_that_is_known():
    rng = np.random.default_rng(0)
    leads = rng.normal(0, 6, 4000)
    y = (rng.random(4000) < expit(leads)) ^ (rng.random(4000) < 0.1)
    wrong = expit(np.where(y, -leads, leads))
    exact = 0.1 * wrong / (0.1 * wrong + 0.9 * (1 - wrong))
    # The judge is three times too sure of itself, which must not matter.
    assert np.abs(chances_wrong(np.c_[0 * leads, 3 * leads], 1 * y) - exact).mean() < 0.015


@pytest.mark.parametrize("signal", [0, 1.5])
@pytest.mark.parametrize("seed", range(3))
def test_noise_and_classes_that_overlap_have_no_doubtful_labels(signal, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1000, 4))
    y = 1 * (signal * X[:, 0] + rng.logistic(size=1000) > 0)
    for run in pf.train((X, y), hidden=[2], epochs=20), pf.from_activations({"vectors": X}, y):
        assert doubts_of(run).estimate == 0 and summary(run) == []


def test_a_network_that_memorised_its_labels_does_not_vouch_for_them():
    X, y, is_swapped = heaps(2, 50, 400)
    X = np.c_[X, np.random.default_rng(1).normal(size=(400, 14))]
    run = pf.train((X, y), hidden=[64], epochs=300, restarts=1)
    assert run.summary()["train_score"] == 1
    trained, doubt = ~run.held_out, doubts_of(run).doubt
    assert np.mean(doubt[trained & is_swapped] > 0.5) > 0.85
    assert np.mean(doubt[trained & ~is_swapped] > 0.5) < 0.02


@pytest.mark.parametrize("tested", [10, 200])
def test_with_your_own_test_rows_only_those_are_judged(tested):
    """The layer learnt its training labels by heart, and puts each test row in some heap."""
    rng, y = np.random.default_rng(0), np.arange(1000) % 3
    held_out = np.arange(1000) < tested
    heap = np.where(held_out, rng.integers(3, size=1000), y)
    layer = 9 * np.eye(3)[heap] + rng.normal(size=(1000, 3))
    run = pf.from_activations({"last": layer}, y, held_out=held_out)
    found = doubts_of(run)
    assert np.isnan(found.doubt[~held_out]).all() and not len(found.ranked)
    few = ["There are too few test rows to say which labels look wrong."]
    assert summary(run) == (few if tested == 10 else [])


def test_a_threshold_changes_no_doubt_and_numbers_have_none():
    X, y, _ = heaps(2)
    run = pf.train((X, y), hidden=[2], epochs=20)
    np.testing.assert_allclose(doubts_of(run.with_threshold(0.3)).doubt, doubts_of(run).doubt)
    assert doubts_of(pf.train("wave", hidden=[2], epochs=1)) is None


def test_doubts_that_fall_on_one_class_are_said_to_look_like_a_hidden_reason():
    X, y, is_swapped = heaps(2)
    both_ways = summary(pf.train((X, y), hidden=[2], epochs=20))
    one_way = summary(pf.train((X, (np.arange(1000) % 2) | is_swapped), hidden=[2], epochs=20))
    assert "are labelled 1. A row can have that label for a reason" in one_way[1]
    assert "labelled" not in both_ways[1]
