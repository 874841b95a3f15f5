import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull, KDTree, Voronoi

from perimeter.strategy.natural_neighbours import sibson_weights
from tests.strategies.support import GRID

POINTS = st.tuples(st.integers(-30, 30), st.integers(-30, 30))


def test_weights_are_the_areas_lost_in_qhulls_voronoi_diagram():
    rng = np.random.default_rng(0)
    fence = [(x, y) for x in (-500, 500) for y in (-500, 500)]
    known = [*rng.uniform(-30, 30, (40, 2)), *fence]

    def areas(points):
        diagram = Voronoi(points)
        return np.array([ConvexHull(diagram.vertices[diagram.regions[at]]).volume for at in diagram.point_region[:40]])

    for wanted in rng.uniform(-15, 15, (5, 2)):
        lost = areas(known) - areas([*known, wanted])
        assert sibson_weights(known, [wanted])[0, :40] == pytest.approx(lost / lost.sum(), abs=1e-8)


def test_a_plane_is_reproduced_inside_a_grid():
    wanted = np.mgrid[-18:19:1.5, -9:10:1.5].reshape(2, -1).T
    assert sibson_weights(GRID.points, wanted) @ GRID.points == pytest.approx(wanted, abs=1e-8)


def test_outside_the_hull_the_areas_are_those_within_the_field():
    wanted = (-18, 20)
    pixels = np.mgrid[-29.98:24:0.04, -23.98:24:0.04].reshape(2, -1).T
    pixels = pixels[(pixels[:, 0] < 0) & (pixels[:, 1] > 0)]
    away_deg, owners = KDTree(GRID.points).query(pixels)
    taken = np.bincount(owners[np.linalg.norm(pixels - wanted, axis=1) < away_deg], minlength=len(GRID.points))
    assert sibson_weights(GRID.points, [wanted])[0] == pytest.approx(taken / taken.sum(), abs=0.005)


@given(known=st.lists(POINTS, min_size=1, max_size=12, unique=True), wanted=POINTS)
def test_weights_are_shares_wherever_the_points_lie(known, wanted):
    weights = sibson_weights(known, [wanted, known[0]])
    assert (weights >= 0).all()
    assert weights.sum(axis=1) == pytest.approx(1)
    assert weights[1, 0] == 1
