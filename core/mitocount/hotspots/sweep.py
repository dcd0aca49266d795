"""The compiled sweep that places a rectangle over the most weight, in O(n log n).

The rectangle moves along x. Along y, each point inside its span adds its weight where the rectangle
first reaches it and takes it away where it has passed; a tree of prefix sums gives the best y.
"""

import sys
from collections.abc import Callable
from functools import cache

import numpy as np

from mitocount.hotspots.basics import EPS_UM

# Up to so many points, a search in plain Python is done before numba would have loaded.
_FEW_POINTS = 400


def sweep(
    xy: np.ndarray,
    weights: np.ndarray,
    size: np.ndarray,
    walls: np.ndarray,
    floor: int,
    near: np.ndarray | slice = slice(None),
) -> tuple[int, np.ndarray]:
    """The greatest weight above `floor` and its rectangle's corner. Given walls, it stays within them.

    Only the points that are `near` are weighed, though it stops at all, since walls may allow no other place.
    """
    stops = np.sort(np.concatenate([xy[:, 0] - size[0], xy[:, 0]]) if len(walls) else xy[near, 0] - size[0])
    xy, weights = xy[near], weights[near]
    order = np.argsort(xy[:, 0])
    x, y = xy[order].T.copy()
    levels = np.concatenate([[-np.inf], y - size[1] - EPS_UM, y + EPS_UM])
    by_level = np.argsort(levels, kind="stable")
    leaves = np.empty_like(by_level)
    leaves[by_level] = np.arange(len(levels))
    tree = np.zeros((2 << len(levels).bit_length(), 2), np.int64)
    is_small = len(xy) <= _FEW_POINTS and len(walls) <= _FEW_POINTS and "numba" not in sys.modules
    best, left, top = (_sweep if is_small else _compiled())(
        x,
        weights[order],
        leaves,
        levels[by_level],
        stops,
        tree,
        size[0],
        size[1],
        np.ascontiguousarray(walls),
        floor,
    )
    return best, np.array([left, top])


@cache
def _compiled() -> Callable[..., tuple[int, float, float]]:
    from numba import njit
    from numba.extending import register_jitable

    for helper in (_put, _last_leaf, _best_prefix, _free_tops):
        register_jitable(helper)
    return njit(cache=True, nogil=True)(_sweep)


def _sweep(
    x: np.ndarray,
    weights: np.ndarray,
    leaves: np.ndarray,
    levels: np.ndarray,
    stops: np.ndarray,
    tree: np.ndarray,
    width: float,
    height: float,
    walls: np.ndarray,
    best: int,
) -> tuple[int, float, float]:
    n, entered, passed = len(x), 0, 0
    best_left = best_top = 0.0
    for left in stops:
        while entered < n and x[entered] <= left + width + EPS_UM:
            _put(tree, leaves[1 + entered], weights[entered])
            _put(tree, leaves[1 + n + entered], -weights[entered])
            entered += 1
        while passed < n and x[passed] < left - EPS_UM:
            _put(tree, leaves[1 + passed], np.int64(0))
            _put(tree, leaves[1 + n + passed], np.int64(0))
            passed += 1
        if tree[1, 1] > best:
            for low, high in _free_tops(walls, left, width, height):
                weight, leaf = _best_prefix(tree, _last_leaf(levels, low), _last_leaf(levels, high))
                if weight > best:
                    best, best_left, best_top = weight, left, max(low, levels[leaf])
    return best, best_left, best_top


def _put(tree: np.ndarray, leaf: int, weight: np.int64) -> None:
    """A node holds the sum of its leaves and their greatest prefix sum."""
    node = len(tree) // 2 + leaf
    tree[node, 0] = tree[node, 1] = weight
    while node > 1:
        node //= 2
        tree[node, 0] = tree[2 * node, 0] + tree[2 * node + 1, 0]
        tree[node, 1] = max(tree[2 * node, 1], tree[2 * node, 0] + tree[2 * node + 1, 1])


def _last_leaf(levels: np.ndarray, level: float) -> int:
    low, high = 0, len(levels)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if levels[middle] <= level else (low, middle)
    return low


def _best_prefix(tree: np.ndarray, first: int, last: int) -> tuple[int, int]:
    """The greatest prefix sum that ends at a leaf from `first` to `last`, and that leaf."""
    base = len(tree) // 2
    before, best, best_node, leaf = 0, -1, base, 0
    while leaf <= last:
        end = first if leaf < first else last + 1
        span = 1
        while leaf % (2 * span) == 0 and leaf + 2 * span <= end:
            span *= 2
        node = (base + leaf) // span
        if leaf >= first and before + tree[node, 1] > best:
            best, best_node = before + tree[node, 1], node
        before += tree[node, 0]
        leaf += span
    while best_node < base:
        best_node = 2 * best_node + (tree[2 * best_node, 1] != tree[best_node, 1])
    return best, best_node - base


def _free_tops(walls: np.ndarray, left: float, width: float, height: float) -> list[tuple[float, float]]:
    """The ranges of y at which a rectangle with this left edge lies within the walls."""
    free = [(-1e300, 1e300)]
    if not len(walls):
        return free
    free.pop()
    start, end = left + EPS_UM, left + width - EPS_UM
    crossings = []
    for wall in range(len(walls)):
        x0, y0, x1, y1 = walls[wall, 0], walls[wall, 1], walls[wall, 2], walls[wall, 3]
        if max(x0, x1) > start and min(x0, x1) < end:
            a, b = min(max(x0, start), end), min(max(x1, start), end)
            if x0 != x1:
                y0, y1 = y0 + (a - x0) * (y1 - y0) / (x1 - x0), y0 + (b - x0) * (y1 - y0) / (x1 - x0)
            crossings.append((min(y0, y1), max(y0, y1), b - a))
    # Only a wall that ends a tall gap matters. Those are found without sorting all the others.
    reached = -1e300
    while True:
        following, wound, grown = 1e300, 0.0, reached
        for low, high, run in crossings:
            if low < reached + height - 4 * EPS_UM:
                wound, grown = wound + run, max(grown, high)
            else:
                following = min(following, low)
        if grown == reached:
            if following == 1e300:
                return free
            if abs(wound) > width / 2:
                free.append((reached, max(reached, following - height)))
            grown = following
        reached = grown
