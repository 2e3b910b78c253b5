"""Probes and pictures: true on noise, and as good as plain rivals on real data."""

from itertools import pairwise

import numpy as np
import pytest
from recordings import digits, recorded, ten_neighbours
from scipy.linalg import orthogonal_procrustes
from sklearn.datasets import load_diabetes, load_wine
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import scale

from planefold.geometry.folds import copies
from planefold.geometry.linear import linear_scores
from planefold.geometry.pictures import Kind

FOLDS = KFold(5, shuffle=True, random_state=0)


def only_space(values, y, classifies=True):
    return recorded({"layer": values}, y, classifies=classifies).spaces[0]


@pytest.mark.parametrize("classes", [2, 3, 5, 12])
@pytest.mark.parametrize("width", [20, 300])
def test_noise_looks_like_noise_even_to_a_model_that_knows_every_answer(classes, width):
    rng = np.random.default_rng(classes)
    values, y = rng.normal(size=(240, width)), rng.permutation(240) % classes
    space = recorded({"noise": values}, y, scores=np.eye(classes)[y]).spaces[0]
    assert space.picture.kind is Kind.COMPONENTS
    assert max(space.probe_score, ten_neighbours(space.xy, y)) < 1 / classes + 0.08


def test_noise_predicts_no_number():
    rng = np.random.default_rng(0)
    space = only_space(rng.normal(size=(200, 300)), rng.normal(size=200), classifies=False)
    assert space.probe_score < 0.03 and space.picture.kind is Kind.COMPONENTS


def test_copies_of_a_row_do_not_vouch_for_it():
    rng = np.random.default_rng(0)
    values, y = np.tile(rng.normal(size=(150, 200)), (4, 1)), np.tile(rng.integers(3, size=150), 4)
    space = only_space(values + 1e-9 * rng.normal(size=values.shape), y)
    assert len(space.folds.originals) == 150
    assert max(space.probe_score, space.picture_score, space.neighbour_score) < 0.45


def test_rows_are_copies_only_if_every_layer_agrees():
    constant, varied = np.ones((5, 3)), np.array([[4.0], [2], [4], [2.01], [2]])
    assert copies([constant, varied]).tolist() == [0, 1, 0, 2, 1]


@pytest.mark.parametrize("classes", [2, 3, 12])
def test_rows_with_random_labels_among_true_ones_are_not_drawn_to_them(classes):
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=600)
    values = rng.normal(size=(600, 200)) + 0.35 * rng.normal(size=(classes, 200))[y]
    values += 2 * rng.normal(size=(600, 4)) @ rng.normal(size=(4, 200))  # This misleads PCA.
    labels = np.where(np.arange(600) < 100, (y + rng.integers(1, classes, 600)) % classes, y)
    space = only_space(values, labels)
    assert space.picture.kind is (Kind.CLASS_MAP if classes > 3 else Kind.PROBE_PLANE)
    centres = np.array([np.median(space.xy[100:][y[100:] == c], axis=0) for c in range(classes)])
    drawn_as = np.linalg.norm(space.xy[:100, None] - centres, axis=2).argmin(axis=1)
    assert np.mean(drawn_as == y[:100]) > 0.85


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


def test_digits_get_class_maps_that_keep_the_probes_score_and_agree():
    spaces, y = digits().spaces, digits().data.y
    for space in spaces:
        assert space.picture.kind in (Kind.CLASS_MAP, Kind.NEIGHBOUR_MAP)
        assert ten_neighbours(space.xy, y) > space.probe_score - 0.02
        assert space.picture_score == pytest.approx(ten_neighbours(space.xy, y), abs=0.015)
    for before, after in pairwise(spaces):
        np.testing.assert_allclose(
            orthogonal_procrustes(after.xy, before.xy)[0], np.eye(2), atol=0.02
        )
        assert np.median(np.hypot(*(after.xy - before.xy).T)) < 0.2


def test_a_regression_picture_shows_a_direction_that_pca_misses():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(500, 40)) + 3 * rng.normal(size=(500, 3)) @ rng.normal(size=(3, 40))
    y = values @ np.linalg.svd(values, full_matrices=False)[2][-1]
    space = only_space(values, y, classifies=False)
    assert space.probe_score > 0.95 and abs(np.corrcoef(space.xy[:, 0], y)[0, 1]) > 0.95


def test_classes_in_bent_shapes_are_shown_though_no_plane_parts_them():
    rng = np.random.default_rng(0)
    corners = rng.integers(2, size=(600, 4))
    y = corners.sum(axis=1) % 2
    space = only_space(corners + 0.15 * rng.normal(size=corners.shape), y)
    assert space.probe_score < 0.6 and ten_neighbours(space.xy, y) > 0.95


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
        assert np.isfinite([*space.xy.ravel(), space.probe_score, space.picture_score]).all()
