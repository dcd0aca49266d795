"""Compiled walks over the convex polygons of a point set.

With points sorted by x and edges by slope, a convex polygon is a walk from its leftmost point (the
anchor) rightward along its lower chain and back along its upper one, taking edges in their order.
Its area and the weight that it holds are both sums over its edges. Coordinates are whole numbers,
so every test is exact.
"""

import numpy as np
from numba import njit

from mitocount.hotspots.basics import COUNT_SHIFT

_NEVER = -1e30
_HALF = 1 << COUNT_SHIFT - 1


@njit(cache=True, nogil=True)
def edge_weights(slopes: np.ndarray, weights: np.ndarray, ends: np.ndarray, gains: np.ndarray) -> None:
    """What an edge adds: as a lower edge, minus all below it; as an upper edge, all on or below it."""
    for edge in range(len(ends)):
        left, right = ends[edge, 0], ends[edge, 1]
        row, between = slopes[left, left + 1 : right], weights[left + 1 : right]
        slope, below, on_or_below = slopes[left, right], 0, 0
        for k in range(len(row)):
            below += between[k] if row[k] < slope else 0
            on_or_below += between[k] if row[k] <= slope else 0
        gains[0, edge], gains[1, edge] = -below, on_or_below + weights[right]


@njit(cache=True, nogil=True, fastmath=True)
def walk_all_anchors(ends: np.ndarray, values: np.ndarray, reach: np.ndarray, best: np.ndarray) -> None:
    """Extend best[point, anchor], the most valuable walk so far, over every edge."""
    anchors = best.shape[1]
    for upper in range(2):
        for edge in range(len(ends)):
            first = reach[ends[edge, 1]]
            last = min(anchors, ends[edge, 0] + 1)
            if first < last:
                source, target = best[ends[edge, upper], first:last], best[ends[edge, 1 - upper], first:last]
                value = values[upper, edge]
                for anchor in range(last - first):
                    target[anchor] = max(target[anchor], source[anchor] + value)


@njit(cache=True)
def _fan(xy: np.ndarray, anchor: int, tail: int, head: int) -> float:
    """The area of the triangle that an edge makes with the anchor."""
    x, y = xy[anchor, 0], xy[anchor, 1]
    return ((xy[tail, 0] - x) * (xy[head, 1] - y) - (xy[tail, 1] - y) * (xy[head, 0] - x)) / 2


@njit(cache=True, nogil=True)
def completions(
    xy: np.ndarray, ends: np.ndarray, gains: np.ndarray, anchor: int, price: float, rest: np.ndarray
) -> tuple[float, float]:
    """Fill rest[chain, edge] with the most that count less priced area can still gain from that edge on.

    Returns that value for the whole walk, and the area at which it is reached.
    """
    best, area = np.full(len(xy), _NEVER), np.full(len(xy), 0.0)
    best[anchor] = 0
    for upper in range(1, -1, -1):
        for edge in range(len(ends) - 1, -1, -1):
            tail, head = ends[edge, upper], ends[edge, 1 - upper]
            fan = _fan(xy, anchor, tail, head)
            value = best[head] + ((gains[upper, edge] + _HALF) >> COUNT_SHIFT) - price * fan
            rest[upper, edge] = value
            if value > best[tail]:
                best[tail], area[tail] = value, area[head] + fan
    return best[anchor], area[anchor]


@njit(cache=True, nogil=True)
def heaviest_walk(
    xy: np.ndarray,
    ends: np.ndarray,
    gains: np.ndarray,
    rest: np.ndarray,
    anchor: int,
    price: float,
    least: float,
    largest_area: float,
    walks: np.ndarray,
    areas: np.ndarray,
) -> tuple[int, int]:
    """The heaviest closed walk within the area, among those whose priced value reaches `least`.

    Each point keeps the walks to it that no other beats in both weight and area. A row of `walks` is a
    point, a weight, the walk that it extends and the next walk to the same point. Returns the row, or
    -1 if `walks` is too short, and the steps taken.
    """
    latest, top = np.full(len(xy), -1), np.full(len(xy), _NEVER)
    walks[0, 0], walks[0, 1], walks[0, 2], walks[0, 3], areas[0] = anchor, 0, -1, -1, 0
    latest[anchor], top[anchor], used, best, steps = 0, 0, 1, 0, 0
    for upper in range(2):
        for edge in range(len(ends)):
            tail, head = ends[edge, upper], ends[edge, 1 - upper]
            if top[tail] + rest[upper, edge] < least:
                continue
            fan, walk = _fan(xy, anchor, tail, head), latest[tail]
            while walk >= 0:
                value = ((walks[walk, 1] + _HALF) >> COUNT_SHIFT) - price * areas[walk]
                weight, area = walks[walk, 1] + gains[upper, edge], areas[walk] + fan
                if value + rest[upper, edge] >= least and area <= largest_area:
                    rival, previous = latest[head], -1
                    while rival >= 0 and (walks[rival, 1] < weight or areas[rival] > area):
                        if previous >= 0 and walks[rival, 1] <= weight and areas[rival] >= area:
                            walks[previous, 3] = walks[rival, 3]
                        else:
                            previous = rival
                        rival, steps = walks[rival, 3], steps + 1
                    if rival < 0:
                        if used == len(walks):
                            return -1, steps
                        walks[used, 0], walks[used, 1], walks[used, 2], walks[used, 3] = (
                            head,
                            weight,
                            walk,
                            latest[head],
                        )
                        areas[used], latest[head] = area, used
                        top[head] = max(top[head], ((weight + _HALF) >> COUNT_SHIFT) - price * area)
                        if head == anchor and weight > walks[best, 1]:
                            best = used
                        used += 1
                walk = walks[walk, 3]
    return best, steps
