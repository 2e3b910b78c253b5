import subprocess
import sys
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import regioncam
from hypothesis import given
from hypothesis import strategies as st

import planefold as pf
from planefold import Layer, Network, PlanefoldError
from planefold.geometry.planes import plane_through
from planefold.geometry.regions import is_exact
from planefold.geometry.subdivision import TooManyRegions
from planefold.network.encoder import Encoder

SQUARE = ((-1, 1), (-1, 1))
seeds = st.integers(0, 10_000)
widths = st.lists(st.integers(1, 12), min_size=1, max_size=4)
kinds = st.sampled_from(["relu", "leaky_relu", "step", "identity"])


def random_network(seed, sizes, activation="relu", output="identity", whole=False):
    """With `whole`, weights are -1, 0 or 1, so that lines coincide and meet in every way."""
    rng, layers = np.random.default_rng(seed), []
    for inputs, width in pairwise(sizes):
        shape = (inputs + 1, width)
        values = rng.integers(-1, 2, shape) if whole else rng.normal(size=shape) / np.sqrt(inputs)
        values = values.astype(np.float32)
        layers.append(Layer(values[:-1], values[-1] / 2, activation, 0.25))
    return Network([*layers[:-1], replace(layers[-1], activation=output)])


def peer_count(network):
    camera = regioncam.Regioncam(1.0)
    for layer in network.layers:
        camera.linear(layer.weights.astype(np.float32), layer.bias.astype(np.float32))
        if layer.activation == "relu":
            camera.relu()
        elif layer.activation == "leaky_relu":
            camera.leaky_relu(layer.parameter)
    return camera.num_faces


def ring_edges(rings):
    edges = np.stack([rings[:-1], rings[1:]], axis=1)
    return edges[np.isfinite(edges).all(axis=(1, 2))]


def winding(rings, points):
    """How many times the rings go round each point."""
    (x0, y0), (x1, y1) = (ring_edges(rings)[None] - points[:, None, None]).transpose(2, 3, 0, 1)
    side = x0 * y1 - x1 * y0
    return ((y0 <= 0) & (y1 > 0) & (side > 0)).sum(1) - ((y1 <= 0) & (y0 > 0) & (side < 0)).sum(1)


def length(segments):
    return np.linalg.norm(segments[:, 1] - segments[:, 0], axis=1).sum()


def scattered(cells):
    return np.random.default_rng(0).uniform(*cells.bounds.T, (500, 2))


def check_cells(cells):
    """The polygons tile the window, and each one's map is the forward pass inside it."""
    assert cells.areas.min() > 0
    assert cells.areas.sum() == pytest.approx(np.diff(cells.bounds).prod(), rel=1e-10)
    assert len(cells.creases) == len(cells) - 1
    rng = np.random.default_rng(0)
    inside = np.array([rng.dirichlet(np.full(len(p), 3)) @ p for p in cells.polygons])
    mapped = np.einsum("ni,nij->nj", np.c_[inside, np.ones(len(cells))], cells.maps)
    sums = cells.network.trace(cells.plane.lift(inside))[-1][0]
    np.testing.assert_allclose(mapped, sums, atol=1e-7)


def check_areas(cells, lead=0.0):
    points = scattered(cells)
    scores = cells.network.scores(cells.plane.lift(points)).round(10)  # Ties stay ties.
    for index in range(scores.shape[1]):
        margin = scores[:, index] - np.delete(scores, index, axis=1).max(axis=1)
        expected = margin > lead if lead else scores.argmax(axis=1) == index
        np.testing.assert_array_equal(winding(cells.area_of(index, lead), points), expected)


def check_boundary(cells):
    """Each segment parts two classes, and together they are the outlines less the frame."""
    start, end = cells.boundary.transpose(1, 0, 2)
    aside = (end - start)[:, ::-1] * [1e-6, -1e-6]
    left, right = (cells.network.decide((start + end) / 2 + s * aside) for s in (1, -1))
    assert (left != right).all()
    outlines = [ring_edges(cells.area_of(i)) for i in range(len(cells.network.classes))]
    frame = 2 * np.diff(cells.bounds).sum()
    assert sum(map(length, outlines)) == pytest.approx(frame + 2 * length(cells.boundary))


@given(seeds, widths, st.sampled_from(["relu", "leaky_relu"]))
def test_counts_equal_regioncams(seed, hidden, activation):
    network = random_network(seed, [2, *hidden, 3], activation)
    assert len(pf.regions(network, SQUARE)) == peer_count(network)


def test_a_network_that_takes_many_batches():
    network = random_network(0, [2, 64, 64, 64, 3])
    cells = pf.regions(network, SQUARE)
    assert len(cells) == pytest.approx(peer_count(network), abs=2)  # The peer rounds to float32.
    check_cells(cells)
    check_areas(cells)
    check_boundary(cells)


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("output", ["identity", "sigmoid", "relu", "step"])
@given(seeds, widths, kinds, st.integers(1, 4))
def test_regions_areas_and_boundary_agree_with_the_forward_pass(
    whole, output, seed, hidden, activation, outputs
):
    network = random_network(seed, [2, *hidden, outputs], activation, output, whole)
    cells = pf.regions(replace(network, classes=range(max(2, outputs))), SQUARE)
    check_cells(cells)
    for lead in (0, 0.3, -0.3):
        check_areas(cells, lead)
    if not whole:  # Equal scores along a whole line would be told apart by rounding alone.
        check_boundary(cells)


@pytest.mark.parametrize(
    ("lines", "count"),
    [
        ([(0.3, 0.7, 0.1), (0.3, 0.7, 0.1), (-0.9, -2.1, -0.3)], 2),
        ([(0.3, 0.7, -0.2), (0.3, 0.7, 0), (0.3, 0.7, 0.2)], 4),
        ([(0, 0, 0), (0, 0, 1), (0, 0, -1)], 1),
        ([(np.cos(t), np.sin(t), 0) for t in np.arange(50) / 17], 100),
        ([(0.1, 0.1, 0), (0.1, -0.1, 0)], 4),
        ([(0.1, 0.2, -0.3), (1, 0, 1), (0, 1, -1)], 1),
    ],
    ids=["duplicate", "parallel", "zero", "zero biases", "diagonals", "touching the frame"],
)
def test_lines_in_special_positions(lines, count):
    *weights, bias = np.transpose(lines)
    width = len(bias)
    again = Layer(np.eye(width) * 0.7, np.zeros(width), "relu")  # It repeats every crease.
    last = Layer(np.ones((width, 1)), [0])
    cells = pf.regions(Network([Layer(weights, bias, "relu"), again, last]), SQUARE)
    assert len(cells) == count
    assert not cells.crease_layers.any()
    check_cells(cells)


@given(seeds)
def test_without_biases_every_region_is_a_wedge(seed):
    layers = random_network(seed, [2, 16, 16, 16, 3]).layers
    cells = pf.regions(Network([replace(old, bias=0 * old.bias) for old in layers]), SQUARE)
    assert all(abs(polygon).sum(axis=1).min() < 1e-9 for polygon in cells.polygons)
    check_cells(cells)
    check_boundary(cells)


def test_neurons_that_cancel_cut_nothing():
    copies = Layer(np.outer([0.3, 0.7], [1, 3, 7]), [0.1, 0.3, 0.7], "relu")
    nothing = Layer([[0.1], [0.2], [-0.1]], [0], "step")
    cells = pf.regions(Network([copies, nothing]), SQUARE)
    assert len(cells) == 2
    assert len(cells.boundary) == len(cells.area_of(1)) == 0


@pytest.mark.parametrize(
    "bounds", [((0, 0.01), (0, 0.01)), ((1e6, 3e6), (-1e-4, 1e-4)), ((1e6, 1e6 + 50), (0, 1e100))]
)
def test_units_change_nothing(bounds):
    network = random_network(1, [2, 12, 12, 3])
    first, *rest = network.layers
    weights = first.weights / (np.diff(bounds) / 2)
    first = replace(first, weights=weights, bias=first.bias - np.mean(bounds, axis=1) @ weights)
    cells = pf.regions(Network([first, *rest]), bounds)
    assert len(cells) == len(pf.regions(network, SQUARE))
    np.testing.assert_array_equal(cells.vertices.min(axis=0), np.array(bounds)[:, 0])
    check_cells(cells)
    check_areas(cells, 0.1)


def test_each_crease_lies_where_a_neuron_of_its_layer_switches():
    network = random_network(2, [2, 8, 8, 2], output="relu")
    cells = pf.regions(network, SQUARE)
    assert set(cells.crease_layers) == {0, 1, 2}
    for depth, (sums, _) in enumerate(network.trace(cells.creases.mean(axis=1))):
        assert abs(sums[cells.crease_layers == depth]).min(axis=1).max() < 1e-12
    rims = sum(length(np.stack([p, np.roll(p, 1, axis=0)], axis=1)) for p in cells.polygons)
    assert rims == pytest.approx(8 + 2 * length(cells.creases))


def test_an_area_with_a_hole_is_two_closed_rings():
    taxicab = Layer([[1, -1, 0, 0], [0, 0, 1, -1]], np.zeros(4), "relu")
    cells = pf.regions(Network([taxicab, Layer(np.ones((4, 1)), [0])]), SQUARE)
    rings = cells.area_above(0.5)
    assert rings.shape == (11, 2) and np.isnan(rings[5]).all()
    np.testing.assert_array_equal(rings[[0, 6]], rings[[4, 10]])
    points = scattered(cells)
    np.testing.assert_array_equal(winding(rings, points), abs(points).sum(axis=1) > 0.5)
    assert cells.area_above(5).shape == (0, 2)
    assert cells.boundary.shape == (0, 2, 2)


def test_target_points():
    network = replace(
        random_network(3, [2, 8, 2]), targets=[[0, 0.3], [0.5, -0.2], [-0.4, 0]], classes=None
    )
    cells = pf.regions(network, SQUARE)
    check_areas(cells)
    check_areas(cells, 0.05)
    check_boundary(cells)


@pytest.mark.parametrize("features", [1, 2, 5])
def test_a_run_gives_its_plane_and_its_datas_extent(features):
    network = random_network(4, [features, 8, 8, 3])
    X = np.random.default_rng(0).normal(size=(50, features))
    run = pf.Run(network, pf.Dataset(X, network.decide(X), network.features, "", network.classes))
    cells = pf.regions(run)
    assert cells.plane is run.plane
    across = run.plane.project(X)[:, 0]
    assert cells.bounds[0].tolist() == [across.min(), across.max()]
    check_cells(cells)
    check_areas(cells)


def test_a_chosen_plane_and_a_runs_stated_bounds():
    X = np.random.default_rng(0).normal(size=(20, 4))
    check_cells(pf.regions(random_network(5, [4, 8, 8, 2]), SQUARE, plane_through(X[:3], X)))
    run = pf.Run(random_network(5, [2, 4, 2]), bounds=np.array([[0.0, 2], [5, 9]]))
    assert pf.regions(run).bounds.tolist() == [[0, 2], [5, 9]]


def test_the_limit_is_exact():
    network = random_network(6, [2, 24, 24, 24, 2])
    count = len(pf.regions(network, SQUARE))
    assert len(pf.regions(network, SQUARE, most=count)) == count
    with pytest.raises(TooManyRegions, match=f"more than {count - 1:,} linear regions"):
        pf.regions(network, SQUARE, most=count - 1)


def test_a_hopeless_network_is_refused():
    with pytest.raises(TooManyRegions, match="2,000,000"):
        pf.regions(random_network(0, [2, *[512] * 12, 2]), SQUARE)


def test_curved_networks_are_refused_by_name():
    smooth = random_network(0, [2, 3, 2], "tanh")
    squares = Encoder((("square", (0,)), ("x", (1,))), np.zeros(2), np.ones(2))
    derived = replace(random_network(0, [2, 3, 2]), input_map=squares)
    for network, cause in [(smooth, "layer 1 uses tanh"), (derived, "derived features")]:
        assert not is_exact(network)
        with pytest.raises(PlanefoldError, match=cause):
            pf.regions(network, SQUARE)
    assert is_exact(random_network(0, [2, 3, 2], output="softmax"))


def test_curved_scores_have_regions_but_no_exact_areas():
    network = random_network(0, [2, 3, 2], output="sine")
    assert not is_exact(network)
    cells = pf.regions(network, SQUARE)
    check_cells(cells)
    with pytest.raises(PlanefoldError, match="sine"):
        cells.area_of(0)


@pytest.mark.parametrize(
    ("features", "bounds", "message"),
    [
        (2, ((1, -1), (0, 1)), "x0 < x1"),
        (2, (0, 1), "x0 < x1"),
        (2, ((0, np.inf), (0, 1)), "finite"),
        (2, ((0, 1e300), (0, 1)), "overflow"),
        (3, SQUARE, "Give plane="),
    ],
)
def test_mistakes_are_named(features, bounds, message):
    with pytest.raises(PlanefoldError, match=message):
        pf.regions(random_network(0, [features, 3, 2]), bounds)


def test_importing_regions_leaves_numba_alone():
    code = "import sys, planefold.geometry.regions; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
