import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from mitocount import MitocountError
from mitocount.figures.matching import HIT_RADIUS_UM, hits_by_rank, match_points

# Crowded and on a lattice, so that chains, ties and points exactly at the radius are common.
points = st.lists(st.tuples(st.integers(0, 12), st.integers(0, 6)), max_size=12).map(
    lambda rows: 2.5 * np.reshape(rows, (-1, 2))
)


@given(points, points)
def test_as_many_pairs_as_possible_then_the_nearest(a, b):
    pairs, distances = match_points(a, b), cdist(a, b)
    best = distances[linear_sum_assignment(np.where(distances <= HIT_RADIUS_UM, distances, 1e6))]
    best, found = best[best <= HIT_RADIUS_UM], distances[tuple(pairs.T)]
    assert len(set(pairs[:, 0])) == len(set(pairs[:, 1])) == len(pairs) == len(best)
    assert (found <= HIT_RADIUS_UM).all()
    assert np.isclose(found.sum(), best.sum())


@given(points, points, st.integers(0, 99))
def test_order_never_changes_the_pairs(a, b, seed):
    def places(a, b):
        return sorted((*a[i], *b[j]) for i, j in match_points(a, b))

    random = np.random.default_rng(seed)
    assert places(random.permutation(a), random.permutation(b)) == places(a, b)


def test_the_nearest_pair_gives_way_to_two():
    pairs = match_points(np.array([[0.0, 0], [7, 0]]), np.array([[6.0, 0], [14, 0]]))
    assert pairs.tolist() == [[0, 0], [1, 1]]


@given(points, points, st.integers(0, 99))
def test_hits_by_rank_equal_the_matching_at_every_threshold(truth, found, seed):
    scores = np.random.default_rng(seed).random(len(found))
    hits = hits_by_rank(truth, found, scores)
    for least in scores:
        assert hits[scores >= least].sum() == len(match_points(truth, found[scores >= least]))


def test_a_long_chain_of_holders_moves_on():
    truth = np.column_stack([10.0 * np.arange(3000), np.zeros(3000)])
    found = np.vstack([truth[:-1] + np.array([5, 0]), [[-5, 0]]])
    assert hits_by_rank(truth, found, -np.arange(3000.0)).all()


def test_a_heap_is_refused():
    heap = np.zeros((5000, 2))
    for match in (match_points, lambda a, b: hits_by_rank(a, b, np.ones(5000))):
        with pytest.raises(MitocountError, match="too many lie within"):
            match(heap, heap)
