"""The one matcher of points: for scoring detectors, comparing annotators and keeping verdicts."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, min_weight_full_bipartite_matching
from scipy.spatial import KDTree

from mitocount.base.errors import MitocountError

HIT_RADIUS_UM = 7.5
MAX_PAIRS = 20_000_000
_CLUSTERS_AT_ONCE = 500


def too_crowded() -> MitocountError:
    return MitocountError(
        "the points", "too many lie within the radius of each other", "Check the pixel size, and any --radius"
    )


def check_crowding(a_um: np.ndarray, b_um: np.ndarray, radius_um: float) -> None:
    """Heaps of points have more pairs than fit in memory."""
    if (
        len(a_um) * len(b_um) > MAX_PAIRS
        and KDTree(a_um).count_neighbors(KDTree(b_um), radius_um) > MAX_PAIRS
    ):
        raise too_crowded()


def match_points(a_um: np.ndarray, b_um: np.ndarray, radius_um: float = HIT_RADIUS_UM) -> np.ndarray:
    """Index pairs, one to one, within the radius: as many as possible, then as near as possible."""
    if not len(a_um) or not len(b_um):
        return np.empty((0, 2), int)
    check_crowding(a_um, b_um, radius_um)
    # Sorted first, so that input order cannot decide a tie.
    a_order, b_order = np.lexsort(a_um.T), np.lexsort(b_um.T)
    near = KDTree(a_um[a_order]).sparse_distance_matrix(
        KDTree(b_um[b_order]), radius_um * (1 + 1e-9), output_type="ndarray"
    )
    # The solver's time grows with the square of its input, so it gets a few clusters at a time.
    nodes = len(a_um) + len(b_um)
    graph = coo_array((np.ones(len(near)), (near["i"], len(a_um) + near["j"])), shape=(nodes, nodes))
    batch = connected_components(graph, directed=False)[1][near["i"]] // _CLUSTERS_AT_ONCE
    order = np.argsort(batch, kind="stable")
    parts = np.split(near[order], np.flatnonzero(np.diff(batch[order])) + 1)
    pairs = np.vstack([np.empty((0, 2), int), *(_solve(part, radius_um) for part in parts if len(part))])
    pairs = pairs[np.argsort(pairs[:, 0])]
    return np.column_stack([a_order[pairs[:, 0]], b_order[pairs[:, 1]]])


def _solve(near: np.ndarray, radius_um: float) -> np.ndarray:
    (a, i), (b, j) = (np.unique(near[side], return_inverse=True) for side in "ij")
    # Each point of `a` may take a private stand-in, dearer than any chain of real pairs.
    n, m, own = len(a), len(b), np.arange(len(a))
    costs = np.r_[1 + near["v"] / radius_um, np.full(n, min(n, m) + 3.0)]
    places = np.array([np.r_[i, own], np.r_[j, m + own]], np.int32)
    rows, columns = min_weight_full_bipartite_matching(coo_array((costs, places), shape=(n, m + n)).tocsr())
    return np.column_stack([a[rows[columns < m]], b[columns[columns < m]]])


def hits_by_rank(truth_um: np.ndarray, found_um: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Which detections add a hit when taken from the highest score down.

    Summed above any threshold, they equal the largest matching at that threshold.
    """
    hits = np.zeros(len(found_um), bool)
    if not len(truth_um) or not len(found_um):
        return hits
    check_crowding(truth_um, found_um, HIT_RADIUS_UM)
    near = KDTree(truth_um).query_ball_point(found_um, HIT_RADIUS_UM * (1 + 1e-9))
    holder: dict[int, int] = {}
    locked: set[int] = set()  # a search that failed through these would fail again

    def seat(found: int) -> bool:
        """Breadth first, for a free truth at the end of a chain of holders who can each move on."""
        before: dict[int, int | None] = {}
        queue: list[int | None] = [None]
        for left in queue:
            for truth in near[found if left is None else holder[left]]:
                if truth in before or truth in locked:
                    continue
                before[truth] = left
                if truth not in holder:
                    while (left := before[truth]) is not None:
                        holder[truth], truth = holder[left], left
                    holder[truth] = found
                    return True
                queue.append(truth)
        locked.update(before)
        return False

    for found in np.argsort(-scores, kind="stable").tolist():
        hits[found] = seat(found)
    return hits
