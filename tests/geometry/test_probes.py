"""Probes: at chance on noise, however the rows repeat, and as good as scikit-learn's."""

from dataclasses import replace

import numpy as np
import pytest
from recordings import digits, recorded
from scipy.stats import sem
from sklearn.datasets import load_diabetes, load_wine
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import scale

from planefold.data.near_copies import near_copies
from planefold.geometry.linear import linear_scores
from planefold.geometry.probes import probe_plane

FOLDS = KFold(5, shuffle=True, random_state=0)


def only_space(values, y, classifies=True, **parts):
    return recorded({"layer": values}, y, classifies=classifies, **parts).spaces[0]


def scores(space):
    return space.probe_score, space.neighbour_score, space.picture_score


@pytest.mark.parametrize("classes", [2, 3, 12])
@pytest.mark.parametrize("width", [20, 300])
def test_noise_scores_at_chance_even_for_a_model_that_knows_every_answer(classes, width):
    rng = np.random.default_rng(classes)
    values, y = rng.normal(size=(240, width)), rng.permutation(240) % classes
    space = only_space(values, y, scores=np.eye(classes)[y])
    assert max(scores(space)) < 1 / classes + 0.08 and not space.probe.beats_chance


def test_noise_predicts_no_number():
    rng = np.random.default_rng(0)
    space = only_space(rng.normal(size=(200, 300)), rng.normal(size=200), classifies=False)
    assert space.probe_score < 0.03


@pytest.mark.parametrize("blur", [0, 1e-9, 0.01, 0.1])
def test_copies_and_near_copies_of_a_row_do_not_vouch_for_it(blur):
    rng = np.random.default_rng(0)
    values, y = np.tile(rng.normal(size=(150, 200)), (4, 1)), np.tile(rng.integers(3, size=150), 4)
    space = only_space(values + blur * rng.normal(size=values.shape), y)
    assert space.folds.distinct == 150 and max(scores(space)) < 0.45


def test_rows_are_copies_only_if_every_layer_agrees():
    constant, varied = np.zeros((6, 3)), np.array([[4.0], [2], [4], [3], [2], [1]])
    assert near_copies([constant, varied], None).tolist() == [0, 1, 0, 2, 1, 3]


def test_a_small_tight_class_is_not_taken_for_copies():
    rng, y = np.random.default_rng(0), np.arange(160) % 20
    space = only_space(rng.normal(size=(20, 30))[y] + 0.05 * rng.normal(size=(160, 30)), y)
    assert space.probe_score == 1


def sentences(signal):
    """Twelve tokens for each of 150 sentences. A sentence has one label, drawn at random."""
    rng, groups = np.random.default_rng(0), np.arange(150).repeat(12)
    y = rng.integers(2, size=150)[groups]
    tokens = rng.normal(size=(150, 200))[groups] + rng.normal(size=(len(y), 200))
    run = recorded({"tokens": tokens + signal * y[:, None]}, y)
    return run, replace(run, data=replace(run.data, groups=groups))


def test_tokens_with_a_random_label_for_each_sentence_score_at_chance():
    loose, grouped = (run.spaces[0] for run in sentences(0))
    assert loose.neighbour_score > 0.99
    assert max(scores(grouped)) < 0.6 and not grouped.probe.beats_chance
    assert np.array_equal(loose.xy, grouped.xy)
    assert min(scores(sentences(2)[1].spaces[0])) > 0.95


def test_an_interval_counts_each_group_once():
    space = sentences(0.12)[1].spaces[0]
    right = (space.probe.decisions == space.folds.y).reshape(150, 12).mean(axis=1)
    assert np.ptp(space.probe.interval) == pytest.approx(2 * 1.96 * sem(right), rel=0.05)


def test_a_few_subjects_are_still_kept_apart():
    rng, groups = np.random.default_rng(0), np.arange(8).repeat(50)
    run = recorded({"a": 9 * np.eye(8)[groups] + rng.normal(size=(400, 8))}, groups % 2)
    assert max(scores(replace(run, data=replace(run.data, groups=groups)).spaces[0])) < 0.6


@pytest.mark.parametrize("tested", [0, 5, 100])
def test_a_layer_that_has_memorised_its_training_rows_is_scored_on_test_rows_alone(tested):
    rng, y, held_out = np.random.default_rng(0), np.arange(600) % 2, np.arange(600) < tested
    said = np.where(held_out, rng.integers(2, size=600), y)
    space = only_space(rng.normal(size=(600, 10)) + 3 * said[:, None], y, held_out=held_out)
    assert space.folds.are_enough == (tested == 100) and not space.probe.beats_chance
    if tested == 100:
        assert space.probe_score == pytest.approx(max(0.5, np.mean((said == y)[:100])), abs=0.02)
        assert max(scores(space)) < 0.62


def test_a_wide_layer_with_one_telling_direction_is_penalised_enough():
    rng, y = np.random.default_rng(0), np.arange(500) % 2
    lead = 2.6 * y + rng.normal(size=500)
    values = np.outer(lead, rng.normal(size=450)) + rng.normal(size=(500, 450))
    assert only_space(values, y).probe_score == pytest.approx(np.mean((lead > 1.3) == y), abs=0.01)


def test_the_probes_plane_places_a_row_by_what_it_is_and_not_by_its_label():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=600)
    values = rng.normal(size=(600, 200)) + 0.35 * rng.normal(size=(3, 200))[y]
    values += 2 * rng.normal(size=(600, 4)) @ rng.normal(size=(4, 200))  # This misleads PCA.
    space = only_space(values, np.where(np.arange(600) < 100, (y + 1) % 3, y))
    xy = probe_plane(space.probe.scores, space.cloud.points, [0, 1, 2])
    centres = np.array([np.median(xy[100:][y[100:] == c], axis=0) for c in range(3)])
    drawn_as = np.linalg.norm(xy[:100, None] - centres, axis=2).argmin(axis=1)
    assert np.mean(drawn_as == y[:100]) > 0.85
    across = probe_plane(space.probe.scores, space.cloud.points, [0, 2])[:, 0]
    assert np.array_equal(across > 0, space.probe.scores[:, 2] > space.probe.scores[:, 0])


def test_a_probe_scores_as_scikit_learns_does():
    X, y = load_wine(return_X_y=True)
    expected = cross_val_score(LogisticRegression(), scale(X), y, cv=FOLDS).mean()
    assert only_space(X, y).probe_score == pytest.approx(expected, abs=0.025)
    X, y = load_diabetes(return_X_y=True)
    expected = cross_val_score(RidgeCV(), X, y, cv=FOLDS).mean()
    assert only_space(X, y, classifies=False).probe_score == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("rows", [200, 1400])
def test_a_linear_model_scores_other_rows_as_scikit_learns_does(rows):
    X, y = digits().spaces[0].values, digits().data.y
    train, test = np.split(np.random.default_rng(0).permutation(len(y)), [rows])
    expected = LogisticRegression(max_iter=300).fit(X[train], y[train]).score(X[test], y[test])
    decisions = linear_scores(X[train], y[train], X[test], classes=10).argmax(axis=1)
    assert np.mean(decisions == y[test]) > expected - 0.025


def test_a_probe_of_a_number_finds_a_direction_that_barely_varies():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(500, 40)) + 3 * rng.normal(size=(500, 3)) @ rng.normal(size=(3, 40))
    y = values @ np.linalg.svd(values, full_matrices=False)[2][-1]
    assert only_space(values, y, classifies=False).probe_score > 0.95


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("classifies", [True, False])
@pytest.mark.parametrize("rows", [1, 3, 60])
def test_odd_layers_give_finite_pictures(rows, classifies):
    values = np.random.default_rng(0).normal(size=(rows, 5))
    broken = values.copy()
    broken[0] = np.nan, np.inf, -np.inf, 0, 1e300
    layers = {"flat": 0 * values, "one": values[:, :1], "broken": broken, "tiny": 1e-300 * values}
    for space in recorded(layers, np.arange(rows) % 2, classifies=classifies).spaces:
        assert space.xy.shape == (rows, 2)
        assert np.isfinite([*space.xy.ravel(), *scores(space), *space.probe.interval]).all()
        assert 0 <= space.neighbours_kept <= 1
