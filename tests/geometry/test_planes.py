import tracemalloc

import numpy as np
import pytest
import runs
from matplotlib.path import Path
from sklearn import datasets
from sklearn.decomposition import PCA

import planefold as pf
from planefold.geometry.contours import Grid
from planefold.geometry.embedding import Embedding
from planefold.geometry.planes import best_plane, feature_plane, leading_directions, plane_through
from planefold.geometry.projection import best_turn, guided_projection, layer_planes, variance_kept
from planefold.geometry.slices import Slice


@pytest.mark.parametrize("hidden", ["auto", [16, 8]])
@pytest.mark.parametrize("name", ["penguins", "iris", "wine", "breast_cancer"])
def test_the_best_plane_is_true(name, hidden):
    source = name if name == "penguins" else getattr(datasets, f"load_{name}")(return_X_y=True)
    run = pf.train(source, hidden=hidden)
    X, plane = run.data.X, run.plane
    same = run.network.predict(plane.lift(plane.project(X))) == run.network.predict(X)
    assert run.summary()["slice_agreement"] == same.mean() >= 0.97
    np.testing.assert_allclose(plane.basis @ plane.projector, np.eye(2), atol=1e-8)


def test_a_plane_through_three_rows_holds_them():
    X = np.random.default_rng(0).normal(size=(50, 6)) * [1, 1e3, 1e-3, 1, 5, 9]
    plane = plane_through(X[:3], X)
    np.testing.assert_allclose(plane.lift(plane.project(X[:3])), X[:3])
    with pytest.raises(pf.PlanefoldError, match="one line"):
        plane_through(np.array([X[0], X[1], (X[0] + X[1]) / 2]), X)


@pytest.mark.parametrize("width", [5, 400])
def test_leading_directions_are_the_principal_components(width):
    rows = np.random.default_rng(0).normal(size=(600, width)) / np.arange(1, width + 1)
    rows -= rows.mean(axis=0)
    overlap = PCA(2, svd_solver="full").fit(rows).components_ @ leading_directions(rows)
    np.testing.assert_allclose(np.abs(overlap), np.eye(2), atol=1e-3)


def test_a_projection_keeps_the_way_up_of_the_picture_before():
    rng = np.random.default_rng(0)
    before = rng.normal(size=(200, 2)) * [2, 1]
    values = before @ np.linalg.qr(rng.normal(size=(9, 2)))[0].T
    plane = guided_projection(values, values[:, :1], before)
    np.testing.assert_allclose(plane.project(values), before, atol=1e-9)
    assert variance_kept(plane, values) == pytest.approx(1)


def test_the_best_turn_of_a_rotation_is_its_angle():
    points = np.random.default_rng(0).normal(size=(20, 2))
    turned = 3 * (points @ [1, 1j]) * np.exp(2j)
    assert best_turn(points, np.column_stack([turned.real, turned.imag])) == pytest.approx(2)


def test_contours_follow_a_circle_with_the_high_side_on_the_left():
    grid = Grid(np.array([-2.0, 2, -2, 2]), 100)
    (ring,) = grid.areas(1 - np.hypot(*grid.points.T), [0])
    np.testing.assert_allclose(np.hypot(*((ring[1:] + ring[:-1]) / 2).T), 1, atol=0.003)
    x, y = ring.T
    assert np.sum(x[:-1] * y[1:] - x[1:] * y[:-1]) / 2 == pytest.approx(np.pi, 0.005)
    assert len(ring) < 100


def test_an_area_reaches_the_corners_of_its_window():
    grid = Grid(np.array([0.0, 1, 10, 20]), 30)
    (ring,) = grid.areas(grid.points[:, 0] - 0.5, [0])
    inside = Path(ring).contains_points([[1, 10], [1, 20], [0.51, 15], [0.49, 15]])
    assert inside.tolist() == [True, True, True, False]


def summing(weights, bias=0.0, activation="identity"):
    return pf.Network([pf.Layer(np.array(weights, float)[:, None], [bias], activation)])


def test_named_axes_are_preferred_when_about_as_true():
    X = np.random.default_rng(0).normal(size=(500, 5))
    assert best_plane(summing([0, 2, 0.05, 1, 0]), X).axes == (1, 3)
    assert not best_plane(summing([1, 2, 1, 1, 1]), X).axes


def test_a_plane_that_misses_a_rare_class_is_not_true():
    X = np.random.default_rng(0).normal(size=(3000, 3))
    plane = feature_plane(np.zeros(3), [0, 1]).measured(summing([0, 0, 1], -2, "sigmoid"), X)
    assert plane.agreement > 0.95 and not plane.is_true


def test_no_plane_is_found_for_a_network_that_has_none():
    rng = np.random.default_rng(0)
    folds = pf.Layer(np.hstack([np.eye(12), -np.eye(12)]), np.zeros(24), "relu")
    network = pf.Network([folds, pf.Layer(np.ones((24, 1)), [0])])
    assert not best_plane(network, rng.normal(size=(1500, 12))).is_true


def test_tuning_finds_a_truer_plane_that_is_still_a_projection():
    network, X = runs.run("digits").network, runs.run("digits").data.X
    plane, pca = best_plane(network, X), PCA(2).fit(X)
    plain = np.mean(network.decide(pca.inverse_transform(pca.transform(X))) == network.decide(X))
    assert plane.kind == "tuned" and plane.agreement > plain + 0.05
    np.testing.assert_allclose(plane.basis @ plane.projector, np.eye(2), atol=1e-8)


def test_a_slice_through_three_mixed_rows_gives_the_networks_own_scores_there():
    network, X = runs.run("mixed").network, runs.run("mixed").data.X
    rows = X[[0, 1, np.isnan(X[2:]).any(axis=1).argmax() + 2]]
    plane = plane_through(rows, X, Embedding.of(network))
    sliced, uv = Slice(network, plane), plane.project(rows)
    np.testing.assert_allclose(sliced.scores(uv), network.scores(rows), atol=1e-9)
    np.testing.assert_allclose(sliced.inputs(uv), network.encode(rows), atol=1e-9)
    np.testing.assert_allclose(plane.lift(uv)[~np.isnan(rows)], rows[~np.isnan(rows)], atol=1e-9)


def test_a_background_is_not_lifted_into_every_feature():
    rng = np.random.default_rng(0)
    first = pf.Layer(rng.normal(size=(9999, 2)) / 100, [0, 0], "tanh")
    network = pf.Network([first, pf.Layer([[1], [1]], [0], "sigmoid")])
    run = pf.from_model(network, (rng.normal(size=(50, 9999)), np.arange(50) % 2))
    tracemalloc.start()
    try:
        assert pf.views.regions(run).scene.panels[0].mark("areas")
        assert tracemalloc.get_traced_memory()[1] < 150e6
    finally:
        tracemalloc.stop()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("output", ["identity", "sigmoid"])
def test_huge_scores_do_not_overflow_the_tuning(output):
    rng = np.random.default_rng(0)
    first = pf.Layer(rng.normal(size=(6, 9)), np.zeros(9), "relu")
    last = pf.Layer(1e200 * (-1.0) ** np.arange(9)[:, None], [0], output)
    assert best_plane(pf.Network([first, last]), rng.normal(size=(300, 6))).agreement > 0.7


@pytest.mark.parametrize(("width", "output"), [(1, "identity"), (1, "sigmoid"), (3, "softmax")])
def test_the_last_hidden_layers_plane_holds_all_that_decides_few_classes(width, output):
    rng = np.random.default_rng(0)
    first = pf.Layer(rng.normal(size=(7, 12)), np.append(-99, np.zeros(11)), "relu")
    network = pf.Network([first, pf.Layer(rng.normal(size=(12, width)), np.zeros(width), output)])
    X = rng.normal(size=(300, 7))
    plane, values = layer_planes(network, X, X[:, :2])[0], network.trace(X)[0][1]
    seen = network.after(1)(plane.lift(plane.project(values)))
    np.testing.assert_allclose(seen, network(X), atol=1e-9)
    np.testing.assert_allclose(plane.basis @ plane.basis.T, np.eye(2), atol=1e-9)


def test_penguins_mass_has_a_true_plane():
    data = pf.dataset(pf.__path__[0] + "/data/penguins.csv", label="body mass (g)")
    assert pf.train(data, hidden=[8, 4], epochs=60).plane.agreement > 0.9
