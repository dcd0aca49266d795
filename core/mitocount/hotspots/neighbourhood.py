"""The best convex polygon in one neighbourhood of points.

Putting a price on area turns the limit on area into a penalty, which one walk over the edges
optimises. Any price gives a ceiling on the count, and a good one leaves few walks to try exactly.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mitocount.hotspots.basics import count_of
from mitocount.hotspots.polygons import completions, edge_weights, heaviest_walk, walk_all_anchors

_ROUNDING = 0.01  # of counts summed in single precision
_PRICES = 4
_MOST_WALKS = 50_000


@dataclass(frozen=True)
class Relaxation:
    price: float
    ceilings: np.ndarray  # for each anchor

    @property
    def ceiling(self) -> int:
        return math.floor(self.ceilings.max())


@dataclass
class Neighbourhood:
    xy: np.ndarray  # distinct, whole numbers, sorted by x and then y
    weights: np.ndarray
    anchors: int  # a polygon's leftmost point is one of the first so many
    area: float
    side: float  # no polygon is wider; the caller sees to the height
    avoid: Sequence[np.ndarray]  # the corners of convex polygons, anticlockwise
    work: int = 0

    @cached_property
    def _edges(self) -> tuple[np.ndarray, np.ndarray]:
        x, y = self.xy.T
        dx, dy = x - x[:, None], y - y[:, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            slopes = dy / dx
        usable = np.triu((dx <= self.side) & (np.abs(dy) <= self.side), 1)
        for corners in self.avoid:
            usable &= _misses(self.xy, corners, usable)
        pairs = np.flatnonzero(usable)
        ends = np.column_stack(np.divmod(pairs[slopes.ravel()[pairs].argsort()].astype(np.int32), len(x)))
        gains = np.empty((2, len(ends)), np.int64)
        edge_weights(slopes, self.weights, ends, gains)
        return ends, gains

    def _edges_from(self, anchor: int) -> tuple[np.ndarray, np.ndarray]:
        ends, gains = self._edges
        end = np.searchsorted(self.xy[:, 0], self.xy[anchor, 0] + self.side, "right")
        near = np.flatnonzero((ends[:, 0] >= anchor) & (ends[:, 1] < end))
        return ends.take(near, 0), gains.take(near, 1)

    def relax(self) -> Relaxation:
        """Ceilings from a few prices, each where the best polygons too small and too large tie."""
        ends, gains = self._edges
        counts, own = count_of(gains).astype(np.float32), count_of(self.weights[: self.anchors])
        x, y = (self.xy - self.xy.mean(0)).T
        fans = (x[ends[:, 0]] * y[ends[:, 1]] - y[ends[:, 0]] * x[ends[:, 1]]) / 2 / self.area
        fans = np.array([fans, -fans], np.float32)
        reach = np.searchsorted(self.xy[:, 0], self.xy[:, 0] - self.side)
        total = float(count_of(self.weights.sum()))
        small, large = (0.0, 0.0), (total, max(1.0, np.ptp(self.xy, axis=0).prod() / self.area))
        ceilings, lowest, chosen = np.full(self.anchors, total), math.inf, 0.0
        for _ in range(_PRICES):
            price = max(0.0, (large[0] - small[0]) / (large[1] - small[1]))
            best = np.full((len(x), self.anchors), -1e30, np.float32)
            np.fill_diagonal(best, own)
            walk_all_anchors(ends, counts - np.float32(price) * fans, reach, best)
            values = best.diagonal() + price + _ROUNDING
            ceilings = np.minimum(ceilings, values)
            if values.max() < lowest:
                lowest, chosen = values.max(), price
            anchor = int(values.argmax())
            near = self._edges_from(anchor)
            value, area = completions(self.xy, *near, anchor, price / self.area, np.empty(near[1].shape))
            polygon = (own[anchor] + value + price * area / self.area, area / self.area)
            if np.allclose(polygon, small) or np.allclose(polygon, large):
                break
            small, large = (polygon, large) if area < self.area else (small, polygon)
        return Relaxation(chosen / self.area, ceilings)

    def solve(self, relaxation: Relaxation, least: int, most_work: int) -> tuple[int, np.ndarray, bool]:
        """The weight and corners of the heaviest polygon that holds at least `least` figures, else 0.

        The flag is false if the search had to be cut short.
        """
        best, corners, price = 0, np.empty(0, int), relaxation.price
        walks, areas = np.empty((_MOST_WALKS, 4), np.int64), np.empty(_MOST_WALKS)
        for anchor in np.argsort(-relaxation.ceilings, kind="stable").tolist():
            if relaxation.ceilings[anchor] < least:
                break
            ends, gains = self._edges_from(anchor)
            rest = np.empty(gains.shape)
            value, _ = completions(self.xy, ends, gains, anchor, price, rest)
            self.work += len(ends) // 3 + 1000
            allowance = int(count_of(self.weights[anchor])) + price * self.area + _ROUNDING
            if value + allowance < least:
                continue
            walk, steps = heaviest_walk(
                self.xy, ends, gains, rest, anchor, price, least - allowance, self.area, walks, areas
            )
            self.work += steps // 10
            if walk < 0 or self.work > most_work:
                return best, corners, False
            weight = walks[walk, 1] + self.weights[anchor]
            if weight > best and count_of(weight) >= least:
                best, least, path = int(weight), int(count_of(weight)), []
                while walk >= 0:
                    path.append(walks[walk, 0])
                    walk = walks[walk, 2]
                corners = np.array(path)
        return best, corners, True


def _misses(xy: np.ndarray, corners: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """For the marked pairs of points, whether the segment between them stays out of a convex polygon."""
    sides, away = np.roll(corners, -1, 0) - corners, xy[:, None] - corners
    outside = (sides[:, 0] * away[..., 1] <= sides[:, 1] * away[..., 0]).astype(np.float32)
    misses = outside @ outside.T > 0
    i, j = np.nonzero(pairs & ~misses)
    along = xy[j] - xy[i]
    hand = along[:, :1] * away[i, :, 1] - along[:, 1:] * away[i, :, 0]
    misses[i, j] = (hand.min(1) >= 0) | (hand.max(1) <= 0)
    return misses
