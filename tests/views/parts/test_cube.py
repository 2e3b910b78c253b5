import numpy as np
import pytest
from scipy.spatial import ConvexHull, HalfspaceIntersection

from planefold.scene import control
from planefold.scene.formula import Evaluator
from planefold.views.parts.maps.cube import section, walls

BOUNDS = np.array([[-1.0, 3.0], [10.0, 11.0], [0.0, 0.5]])


def area(outline):
    """Of a closed outline in a plane. One that crosses itself comes out too small."""
    return np.linalg.norm(np.cross(outline[:-1], outline[1:]).sum(axis=0)) / 2


def true_area(point, normal, limits=()):
    """By Qhull, of the plane through a point, in the box and where each (w, b) is positive."""
    faces = [
        (sign * np.eye(3)[k], -sign * BOUNDS[k, (1 - sign) // 2])
        for k in range(3)
        for sign in (1, -1)
    ]
    basis = np.linalg.svd(normal[None])[2][1:]
    halves = np.array([[*(-basis @ w), -(point @ w + b)] for w, b in [*faces, *limits]])
    return ConvexHull(HalfspaceIntersection(halves, np.zeros(2)).intersections).volume


@pytest.mark.parametrize("seed", range(20))
def test_a_section_is_all_of_the_plane_in_the_box_also_as_a_formula(seed):
    rng = np.random.default_rng(seed)
    point, normal = rng.uniform(*BOUNDS.T), rng.normal(size=3) / np.ptp(BOUNDS, axis=1)
    outline, middle, way = section(BOUNDS, normal, -point @ normal)
    assert (outline - point) @ normal == pytest.approx(0, abs=1e-9)
    assert area(outline) == pytest.approx(true_area(point, normal))
    assert (middle - point) @ normal == pytest.approx(0, abs=1e-9) and way @ normal > 0
    moving = section(BOUNDS, control("normal", np.ones(3)), control("offset", 0))[0]
    values = Evaluator({"normal": normal, "offset": -point @ normal})
    np.testing.assert_allclose(values(moving), outline)


@pytest.mark.parametrize("normal", [[1, 0, 0], [0, 0, 0]])
def test_a_plane_that_misses_the_box_is_a_point(normal):
    assert not np.ptp(section(BOUNDS, np.array(normal), 5)[0], axis=0).any()


def test_a_wall_ends_where_a_third_class_leads():
    weights, middle = np.array([[1, -1, 0], [0.3, 0, 4], [1, 2, 0]]), BOUNDS.mean(axis=1)
    bias = -middle @ weights
    lead, over_third = (weights[:, 0] - weights[:, k] for k in (1, 2))
    step = np.cross(lead, np.cross(over_third, lead))
    inside = middle + 0.05 * step / np.linalg.norm(step)
    expected = true_area(inside, lead, [(over_third, bias[0] - bias[2])])
    assert area(walls(BOUNDS, weights, bias)[0]) == pytest.approx(expected)
    assert expected < 0.9 * true_area(middle, lead)
