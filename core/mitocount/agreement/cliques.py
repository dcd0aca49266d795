"""Three or more annotators are grouped at once, since pairwise matchings need not fit together."""

from collections.abc import Iterator, Sequence

import networkx as nx
import numpy as np
from scipy.optimize import LinearConstraint, milp
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from mitocount.agreement.groups import ABSENT
from mitocount.figures.matching import too_crowded

_MAX_CHOICES, _MAX_SECONDS = 20_000, 10
_FEW_CHOICES = 10  # trying every set of them is quicker than starting the solver


def shared_cells(points_um: Sequence[np.ndarray], radius_um: float) -> np.ndarray:
    """As `group_points`, without the points that stand alone."""
    owners = np.repeat(np.arange(len(points_um)), [len(own) for own in points_um])
    indices = np.concatenate([np.arange(len(own)) for own in points_um])
    # Sorted, so that neither the order of points nor that of annotators can decide a tie.
    order = np.lexsort(np.vstack(points_um).T)
    xy, owners, indices = np.vstack(points_um)[order], owners[order], indices[order]
    pairs = KDTree(xy).query_pairs(radius_um * (1 + 1e-9), output_type="ndarray")
    pairs = np.unique(pairs[owners[pairs[:, 0]] != owners[pairs[:, 1]]], axis=0)
    # Most clusters are one cell, in which every two points are a pair. Only the rest need a search.
    links = coo_array((np.ones(len(pairs)), pairs.T), shape=(len(xy), len(xy)))
    clusters = connected_components(links, directed=False)[1]
    sizes = np.bincount(clusters)
    is_cell = np.bincount(clusters[pairs[:, 0]], minlength=len(sizes)) == sizes * (sizes - 1) // 2
    cells = np.where((is_cell & (sizes > 1))[clusters], clusters, ABSENT)
    knots = nx.Graph(pairs[~is_cell[clusters[pairs[:, 0]]]].tolist())
    for number, cell in enumerate(_largest_first(knots, xy / radius_um), len(sizes)):
        cells[cell] = number
    shared = cells != ABSENT
    numbers, places = np.unique(cells[shared], return_inverse=True)
    rows = np.full((len(numbers), len(points_um)), ABSENT)
    rows[places, owners[shared]] = indices[shared]
    return rows


def _largest_first(graph: nx.Graph, xy: np.ndarray) -> Iterator[list[int]]:
    for members in nx.connected_components(graph):
        if all(len(graph[point]) == len(members) - 1 for point in members):
            if len(members) > 1:
                yield sorted(members)
            continue
        knot = nx.Graph([(a, b) for a in members for b in graph[a] if a < b])
        cliques = []
        for clique in nx.find_cliques(knot):
            cliques.append(sorted(clique))
            if len(cliques) > _MAX_CHOICES:
                raise too_crowded()
        size = max(map(len, cliques))
        for cell in _disjoint(np.array(sorted(each for each in cliques if len(each) == size)), xy):
            knot.remove_nodes_from(cell)
            yield cell
        yield from _largest_first(knot, xy)


def _disjoint(cells: np.ndarray, xy: np.ndarray) -> list[list[int]]:
    """As many cells as share no point, and of such choices the tightest."""
    spreads = xy[cells].std(axis=1).sum(axis=1)
    points, places, uses = np.unique(cells, return_inverse=True, return_counts=True)
    if uses.max() == len(cells):
        return [cells[spreads.argmin()].tolist()]
    costs = spreads - len(points)
    if len(cells) <= _FEW_CHOICES:
        sets = np.arange(2 ** len(cells))[:, None] >> np.arange(len(cells)) & 1
        sets = sets[(sets @ (cells[..., None] == points).any(1) <= 1).all(1)]
        return list(cells[sets[(sets * costs).sum(1).argmin()] == 1].tolist())
    holds = coo_array((np.ones(cells.size), (places.ravel(), np.arange(len(cells)).repeat(cells.shape[1]))))
    solved = milp(
        costs,
        constraints=LinearConstraint(holds, ub=1),
        integrality=1,
        options={"mip_rel_gap": 0, "time_limit": _MAX_SECONDS},
    )
    if not solved.success:
        raise too_crowded()
    return list(cells[solved.x > 0.5].tolist())
