"""Pictures of a layer: blind to labels, true to neighbours, and showing only what is there."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from recordings import digits, recorded, ten_neighbours
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree, distance_matrix
from scipy.stats import spearmanr
from sklearn.cluster import KMeans
from sklearn.datasets import make_swiss_roll
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors, radius_neighbors_graph

import planefold as pf
from planefold.data.neighbours import nearest
from planefold.geometry import neighbour_map
from planefold.geometry.pictures import Kind


def spaces(*layers, y=None):
    y = np.arange(len(layers[0])) % 2 if y is None else y
    return recorded({str(depth): values for depth, values in enumerate(layers)}, y).spaces


def ten_nearest(points):
    return NearestNeighbors(n_neighbors=10).fit(points).kneighbors(return_distance=False)


def kept(values, xy):
    return np.mean((ten_nearest(values)[:, :, None] == ten_nearest(xy)[:, None]).any(axis=2))


def islands(xy):
    """The sizes of the groups that lie apart by more than a twentieth of the picture's width."""
    links = radius_neighbors_graph(xy, np.ptp(xy, axis=0).max() / 20)
    return np.sort(np.bincount(connected_components(links)[1]))[::-1]


def emptiness(xy):
    """How much of the picture's middle is further from any row than in an even spread."""
    middle = np.random.default_rng(0).uniform(*np.quantile(xy, [0.2, 0.8], axis=0), (2000, 2))
    spacing = np.sqrt(np.prod(np.ptp(xy, axis=0)) / len(xy))
    return np.mean(KDTree(xy).query(middle)[0] > 1.3 * spacing)


@pytest.mark.parametrize("width", [5, 200])
def test_neighbours_are_scikit_learns(width):
    points = np.random.default_rng(0).normal(size=(300, width))
    distances, expected = NearestNeighbors(n_neighbors=10).fit(points).kneighbors()
    found = nearest(points)
    np.testing.assert_array_equal(found[0], expected)
    np.testing.assert_allclose(found[1], distances)
    groups, asked = np.arange(300) // 50, np.array([7, 299])
    apart = np.where(groups[asked, None] == groups, np.inf, distance_matrix(points[asked], points))
    found = nearest(points, asked=asked, groups=groups)[0]
    np.testing.assert_array_equal(found, apart.argsort()[:, :10])


def test_tiles_push_nearly_as_all_pairs_do():
    xy = np.random.default_rng(0).normal(0, 10, (2, 1003)).astype(np.float32)
    xy, push = xy.take(neighbour_map._tiled(xy), axis=1), np.empty_like(xy)
    gaps = xy[:, :, None] - xy[:, None]
    near = 1 / (1 + np.sum(gaps**2, axis=0))
    assert neighbour_map._repel(*xy, push) == pytest.approx(near.sum() - 1003, rel=0.03)
    exact = np.sum(near**2 * gaps, axis=2)
    assert np.linalg.norm(push - exact) < 0.05 * np.linalg.norm(exact)


def test_shuffling_the_labels_or_dropping_them_moves_no_point():
    run = digits()
    shuffled = np.random.default_rng(0).permutation(run.data.y)
    blank = replace(run.data, label="", classes=(), y=0.0 * shuffled)
    for data in replace(run.data, y=shuffled), blank:
        other = pf.Run(replace(run.model, scores=None, head=None), data)
        for space, same in zip(run.spaces, other.spaces, strict=True):
            np.testing.assert_array_equal(space.xy, same.xy)


def test_digits_keep_their_neighbours_say_so_and_glide():
    for space in digits().spaces:
        assert space.picture.kind is Kind.NEIGHBOUR_MAP
        assert space.neighbours_kept == pytest.approx(kept(space.values, space.xy), abs=0.005)
        assert space.neighbours_kept > 0.55
    for before, after in pairwise(digits().spaces):
        assert np.median(np.hypot(*(after.xy - before.xy).T)) < 0.3  # A picture is of size 1.


def test_digits_labelled_modulo_five_show_ten_groups():
    X, y = digits().spaces[0].values, digits().data.y
    (space,) = spaces(X, y=y % 5)
    assert ten_neighbours(space.xy, y) > 0.97
    assert adjusted_rand_score(y, KMeans(10, random_state=0, n_init=5).fit_predict(space.xy)) > 0.75


@pytest.mark.parametrize("width", [4, 300])
def test_noise_is_one_cloud_with_no_holes(width):
    (space,) = spaces(np.random.default_rng(0).normal(size=(1500, width)))
    assert islands(space.xy)[0] > 0.99 * 1500 and emptiness(space.xy) < 0.02


def test_noise_does_not_inherit_the_groups_of_the_layer_before():
    rng, y = np.random.default_rng(0), np.arange(900) % 3
    blobs = rng.normal(size=(900, 20)) + 9 * np.eye(3, 20)[y]
    for width in 4, 300:
        first, second = spaces(blobs, rng.normal(size=(900, width)), y=y)
        assert islands(first.xy).tolist() == [300] * 3
        assert ten_neighbours(second.xy, y) < 0.39


def test_tied_rows_are_not_drawn_by_their_order_in_the_file():
    y = np.arange(900) // 300
    (space,) = spaces(np.random.default_rng(0).integers(2, size=(900, 24)).astype(float), y=y)
    assert ten_neighbours(space.xy, y) < 0.39


def test_a_gently_bent_sheet_is_seen_by_its_principal_components():
    rng = np.random.default_rng(0)
    sheet = np.tanh(rng.uniform(-1, 1, (1000, 2)) @ rng.normal(0, 0.4, (2, 50)))
    (space,) = spaces(sheet)
    assert space.picture.kind is Kind.COMPONENTS
    assert space.neighbours_kept == pytest.approx(
        kept(sheet, PCA(2).fit_transform(sheet)), abs=1e-3
    )


@pytest.mark.parametrize("after_noise", [False, True])
def test_a_rolled_sheet_is_unrolled_and_not_torn(after_noise):
    roll, along = make_swiss_roll(2000, random_state=0)
    space = spaces(*[np.random.default_rng(0).normal(size=(2000, 9))] * after_noise, roll)[-1]
    lengths = np.linalg.norm(space.xy[ten_nearest(roll)] - space.xy[:, None], axis=2)
    assert space.neighbours_kept > 0.8 and len(islands(space.xy)) == 1
    assert abs(spearmanr(PCA(1).fit_transform(space.xy)[:, 0], along)[0]) > 0.99
    assert lengths.max() < np.ptp(space.xy) / 4


def test_classes_in_bent_shapes_are_shown_though_no_plane_parts_them():
    rng = np.random.default_rng(0)
    corners = rng.integers(2, size=(600, 4))
    y = corners.sum(axis=1) % 2
    (space,) = spaces(corners + 0.15 * rng.normal(size=corners.shape), y=y)
    assert space.probe_score < 0.6 and ten_neighbours(space.xy, y) > 0.95


def test_copies_share_a_place_and_a_constant_layer_is_one_point():
    values = np.tile(np.random.default_rng(0).normal(size=(100, 30)), (3, 1))
    flat, copied = spaces(np.ones((300, 8)), values)
    assert flat.cloud.is_one_point and not flat.xy.any()
    np.testing.assert_array_equal(copied.xy[:100], copied.xy[200:])
    assert copied.neighbours_kept == pytest.approx(kept(values[:100], copied.xy[:100]))


def test_a_tables_columns_count_alike_whatever_their_units():
    rng, y = np.random.default_rng(0), np.arange(300) % 2
    X = np.column_stack([y + rng.normal(0, 0.1, 300), 1e4 * rng.normal(size=(300, 3))])
    network = pf.Network([pf.Layer(np.ones((4, 1)), np.zeros(1), "sigmoid")])
    assert ten_neighbours(pf.Run(network, pf.dataset(X, y)).spaces[0].xy, y) > 0.98


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_nearest_agrees_with_scikit_learn_and_breaks_ties_by_chance(dtype):
    from sklearn.neighbors import NearestNeighbors

    points = np.random.default_rng(0).normal(size=(300, 5)).astype(dtype)
    distances, found = NearestNeighbors(n_neighbors=10).fit(points).kneighbors()
    assert np.array_equal(nearest(points)[0], found)
    assert np.allclose(nearest(points)[1], distances, atol=1e-4)
    assert 60 < nearest(np.eye(200, dtype=dtype))[0].mean() < 140
