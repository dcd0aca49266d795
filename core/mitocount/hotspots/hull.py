"""The convex polygon of bounded area, inside a square of twice that area, that holds the most figures.

Overlapping neighbourhoods cover every such square. They are taken best ceiling first, and each ceiling is
tightened until the neighbourhood is solved or cannot win. The effort is limited by counted work, not by the
clock, so the answer is the same on every machine.
"""

import hashlib
import heapq
import math
import threading
from collections.abc import Sequence

import numpy as np
import shapely
from cachetools import LRUCache, cached
from shapely.geometry.base import BaseGeometry

from mitocount.hotspots.basics import Found, count_of, grouped, overlaps
from mitocount.hotspots.neighbourhood import Neighbourhood, Relaxation
from mitocount.hotspots.sweep import sweep
from mitocount.hotspots.window import NO_WALLS, best_window

_NM = 1000  # per µm
_MOST_POINTS = 1200  # in a neighbourhood
_MOST_WORK = 60_000_000


def best_hull(
    xy: np.ndarray, weights: np.ndarray, taken: Sequence[BaseGeometry], *, area_um2: float
) -> Found | None:
    window = best_window(xy, weights, taken, area_um2=area_um2)
    points, first, merged = np.unique(np.rint(xy * _NM), axis=0, return_index=True, return_inverse=True)
    summed = np.zeros(len(points), np.int64)
    np.add.at(summed, merged, weights)
    search = _Search(points, summed, area_um2 * _NM**2, taken)
    if window:
        search.best, search.members = int(weights[window.members].sum()), np.unique(merged[window.members])
    ceiling = search.run()
    if not search.best:
        return None
    if ceiling:
        square = np.full(2, math.sqrt(2 * area_um2) + 2 / _NM)
        ceiling = min(ceiling, int(count_of(np.array(sweep(xy, weights, square, NO_WALLS, 0)[0]))))
    polygon = shapely.multipoints(xy[first[search.members]]).convex_hull
    # One figure, or a row of them, still needs an outline to show.
    shown = polygon if polygon.area > 1 else polygon.buffer(0.01, cap_style="square", join_style="bevel")
    return Found(shown, np.flatnonzero(np.isin(merged, search.members)), ceiling)


def _fingerprint(neighbourhood: Neighbourhood) -> bytes:
    parts = (
        neighbourhood.xy,
        neighbourhood.weights,
        np.array([neighbourhood.anchors, neighbourhood.area]),
        *neighbourhood.avoid,
    )
    return hashlib.sha256(b"".join(part.tobytes() for part in parts)).digest()


@cached(LRUCache(20_000), key=_fingerprint, lock=threading.Lock())
def _relax(neighbourhood: Neighbourhood) -> Relaxation:
    """Remembered, because a verdict or a runner-up changes only a few neighbourhoods."""
    return neighbourhood.relax()


class _Search:
    def __init__(
        self, xy: np.ndarray, weights: np.ndarray, area: float, taken: Sequence[BaseGeometry]
    ) -> None:
        self.xy, self.weights, self.area, self.side, self.taken = (
            xy,
            weights,
            area,
            math.sqrt(2 * area),
            taken,
        )
        self.avoid = [
            shapely.get_coordinates(shapely.orient_polygons(t.convex_hull))[:-1] * _NM for t in taken
        ]
        self.best, self.members = 0, np.empty(0, int)
        self.work_left = _MOST_WORK // (4 if taken else 1)
        self.unresolved = 0  # the highest ceiling among neighbourhoods that were given up
        self.queue: list[tuple[int, int, np.ndarray, float, Relaxation | None]] = []
        self.pushed = 0

    @property
    def least(self) -> int:
        """A tie in count can still win on score."""
        return max(1, int(count_of(np.array(self.best))))

    def run(self) -> int:
        """Returns 0 if the best count is proven, else a ceiling."""
        step = self.side / 2
        corners, members, starts = grouped(self.xy, np.full(2, self.side + step), np.full(2, step))
        for corner, held in zip(corners, np.split(members, starts[1:]), strict=True):
            self._push(held, corner[0] + step, len(self.xy) << 20)
        if self.best:  # the square around the best window gives a good polygon even if work runs out
            centre = (self.xy[self.members].min(0) + self.xy[self.members].max(0)) / 2
            near = np.flatnonzero((np.abs(self.xy - centre) <= self.side / 2).all(1))
            self._visit(int(count_of(self.weights[near].sum())), near, math.inf, None, solve=True)
        while self.queue and -self.queue[0][0] >= self.least:
            ceiling, _, held, last_x, relaxation = heapq.heappop(self.queue)
            self._visit(-ceiling, held, last_x, relaxation, solve=relaxation is not None)
        return self.unresolved if self.unresolved > self.least else 0

    def _push(
        self, held: np.ndarray, last_x: float, ceiling: int, relaxation: Relaxation | None = None
    ) -> None:
        weight = self.weights[held].sum()
        if weight > self.best and self.xy[held[0], 0] <= last_x:
            self.pushed += 1
            heapq.heappush(
                self.queue, (-min(ceiling, int(count_of(weight))), self.pushed, held, last_x, relaxation)
            )

    def _visit(
        self, ceiling: int, held: np.ndarray, last_x: float, relaxation: Relaxation | None, *, solve: bool
    ) -> None:
        if self.weights[held].sum() <= self.best:
            return
        if self.work_left <= 0 or len(held) > _MOST_POINTS:
            self.unresolved = max(self.unresolved, ceiling)
            return
        xy = self.xy[held]
        avoid = [c for c in self.avoid if (c.min(0) < xy.max(0)).all() and (c.max(0) > xy.min(0)).all()]
        anchors = int(np.searchsorted(xy[:, 0], last_x, "right"))
        neighbourhood = Neighbourhood(xy, self.weights[held], anchors, self.area, self.side, avoid)
        self.work_left -= len(held) ** 2
        relaxation = relaxation or _relax(neighbourhood)
        ceiling = min(ceiling, relaxation.ceiling)
        if not solve:
            self._push(held, last_x, ceiling, relaxation)
            return
        # A high aim prunes hard, so aim lower only step by step.
        for drop in (1, 3, 7, ceiling):
            least = max(self.least, ceiling - drop)
            weight, corners, complete = neighbourhood.solve(relaxation, least, self.work_left)
            if weight or not complete or least == self.least:
                break
        self.work_left -= neighbourhood.work
        if not complete:
            self.unresolved = max(self.unresolved, ceiling)
        if weight > self.best:
            self._offer(
                weight,
                xy[corners],
                held,
                last_x,
                ceiling if not complete else int(count_of(np.array(weight))),
            )

    def _offer(self, weight: int, corners: np.ndarray, held: np.ndarray, last_x: float, ceiling: int) -> None:
        top, bottom = corners[:, 1].min(), corners[:, 1].max()
        if (
            bottom - top > self.side
        ):  # too tall: any square lies in one of these two, and this polygon in neither
            cut, y = (top + bottom - self.side) / 2, self.xy[held, 1]
            self._push(held[y >= cut], last_x, ceiling)
            self._push(held[y <= cut + self.side], last_x, ceiling)
            return
        polygon = shapely.multipoints(corners).convex_hull
        if not overlaps(shapely.transform(polygon, lambda xy: xy / _NM), self.taken):
            self.best, self.members = weight, held[shapely.intersects_xy(polygon, self.xy[held])]
