"""Each method against brute force."""

from itertools import combinations, product

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from mitocount.hotspots.basics import sides_um
from mitocount.hotspots.search import Search
from mitocount.hotspots.settings import SearchSettings

AREA = 1.92e6  # 1600 × 1200 µm, so points on a 200 µm lattice fall on edges
METHODS = ["window", "grid", "hull", "field"]
REGION = shapely.Polygon([(0, 0), (4100, 0), (4100, 2500), (2500, 4100), (0, 4100)]).difference(
    shapely.Point(1500, 1700).buffer(500)
)

coordinate = st.integers(0, 20).map(lambda step: step * 200.0) | st.floats(0, 4000, width=32)


def point_sets(most):
    return st.lists(st.tuples(coordinate, coordinate), max_size=most, unique=True).map(
        lambda points: np.reshape(points, (-1, 2))
    )


def spots(method, xy, scores=None, runners_up=0, region=None):
    search = Search(SearchSettings(method=method), AREA, REGION if method == "field" else region)
    return search.hotspots(xy, np.ones(len(xy)) if scores is None else scores, runners_up)


def held(xy, corner, size):
    return int(((xy >= np.subtract(corner, 1e-6)) & (xy <= np.add(corner, size) + 1e-6)).all(1).sum())


@given(point_sets(30))
def test_window_equals_brute_force(xy):
    sizes = [(1600, 1200), (1200, 1600)]
    best = max((held(xy, corner, size) for corner in product(*xy.T) for size in sizes), default=0)
    (spot,) = spots("window", xy)
    assert len(spot.members) == best
    assert spot.polygon_um.area == pytest.approx(AREA)


@given(point_sets(30))
def test_grid_steps_by_three_quarters_from_the_origin(xy):
    best = max(held(xy, (i * 1200, j * 900), (1600, 1200)) for i in range(5) for j in range(6))
    assert len(spots("grid", xy)[0].members) == best


@given(
    st.integers(0, 10**6), st.integers(1, 12), st.sampled_from([1, 200]), st.sampled_from([1800, 2400, 3500])
)
def test_hull_equals_exhaustive_search(seed, count, snap, spread):
    xy = np.unique(np.random.default_rng(seed).integers(0, spread // snap, (count, 2)) * float(snap), axis=0)

    def fits(points):
        small = np.ptp(points, axis=0).max() <= (2 * AREA) ** 0.5
        return small and shapely.multipoints(points).convex_hull.area <= AREA

    best = next(
        n for n in range(len(xy), 0, -1) if any(fits(xy[list(c)]) for c in combinations(range(len(xy)), n))
    )
    (spot,) = spots("hull", xy)
    assert len(spot.members) == spot.ceiling == best
    assert fits(xy[spot.members])


@pytest.mark.parametrize("method", METHODS)
@given(point_sets(25), st.randoms(use_true_random=False))
def test_input_order_changes_nothing(method, xy, random):
    scores = np.array([random.choice([0.5, 0.9]) for _ in xy])
    order = np.array(random.sample(range(len(xy)), len(xy)), int)
    first, second = spots(method, xy, scores, 1), spots(method, xy[order], scores[order], 1)
    assert [spot.polygon_um for spot in first] == [spot.polygon_um for spot in second]


@pytest.mark.parametrize("method", METHODS)
@given(point_sets(25))
def test_runners_up_hold_their_figures_and_overlap_nothing(method, xy):
    found = spots(method, xy, runners_up=3)
    for spot in found:
        assert shapely.dwithin(spot.polygon_um, shapely.points(xy[spot.members]), 0.01).all()
        assert len(spot.members) <= len(found[0].members)
    for one, other in combinations(found, 2):
        assert one.polygon_um.intersection(other.polygon_um).area < 1
        assert not set(one.members) & set(other.members)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("points", "count"), [([], 0), ([(300, 300)], 1), ([(100 * step, 300) for step in range(1, 11)], 10)]
)
def test_none_one_and_a_row(method, points, count):
    (spot,) = spots(method, np.reshape(points, (-1, 2)).astype(float))
    assert len(spot.members) == count
    assert spot.polygon_um.area > 0


@pytest.mark.parametrize("method", METHODS)
def test_a_tie_goes_to_the_higher_score(method):
    xy = np.array([(100.0, 100), (200, 100), (3000, 3000), (3100, 2900)])
    assert set(spots(method, xy, np.array([0.6, 0.6, 0.7, 0.6]))[0].members) == {2, 3}
    assert set(spots(method, xy, np.array([0.7, 0.6, 0.6, 0.6]))[0].members) == {0, 1}


def lattice_best(region, xy, area):
    """Every lattice window, sized by bisection on its true area."""
    left, top, right, bottom = np.floor(np.divide(region.bounds, 25)).astype(int)
    centres = np.array(list(product(range(left, right + 1), range(top, bottom + 1)))) * 25.0
    centres = centres[shapely.intersects_xy(region, centres)]
    best = 0
    for half in (sides_um(area) / 2, sides_um(area)[::-1] / 2):
        low, high = np.ones((len(centres), 1)), np.full((len(centres), 1), 20.0)
        for _ in range(22):
            middle = (low + high) / 2
            boxes = shapely.box(*(centres - middle * half).T, *(centres + middle * half).T)
            enough = (shapely.area(shapely.intersection(boxes, region)) >= area)[:, None]
            low, high = np.where(enough, low, middle), np.where(enough, middle, high)
        best = max(best, (np.abs(xy - centres[:, None]) <= (low * half)[:, None]).all(-1).sum(1).max())
    return best


@pytest.mark.parametrize("angle", [0, 20, 45, 90, 115, "fragments"])
def test_field_is_never_below_the_lattice(angle):
    """At a fifth of the real size, which keeps brute force quick."""
    region = (
        shapely.union_all(
            [shapely.box(0, 0, 230, 250), shapely.box(300, 40, 470, 210), shapely.box(60, 350, 400, 470)]
        )
        if angle == "fragments"
        else shapely.affinity.rotate(shapely.box(0, 0, 1200, 200), angle)
    )
    xy = np.random.default_rng(1).uniform(region.bounds[:2], region.bounds[2:], (200, 2))
    xy = xy[shapely.contains_xy(region, xy)]
    search = Search(SearchSettings(), 8e4, region)
    (spot,) = search.hotspots(xy, np.ones(len(xy)))
    assert len(spot.members) >= lattice_best(region, xy, 8e4)
    assert spot.polygon_um.intersection(region).area == pytest.approx(8e4, rel=1e-3)
