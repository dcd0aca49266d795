"""A 4:3 window on a lattice, scaled until it holds the scheme's area of countable tumour.

Tables give every window a cheap upper bound on its size and weight. Only windows whose bound beats
the best so far are sized exactly, so the answer is that of sizing them all.
"""

from collections.abc import Sequence

import numpy as np
import shapely
from numba import njit
from shapely.geometry.base import BaseGeometry

from mitocount.hotspots.basics import EPS_UM, Found, rectangle, sides_um, walls_of
from mitocount.hotspots.coverage import (
    bound_scales,
    box_sum,
    covered_shares,
    exact_scale,
    lattice_walls,
    summed,
)
from mitocount.hotspots.window import best_window, centred

LATTICE_UM = 25.0


class FieldFinder:
    """Holds what depends on the region alone, so that a review can search it again and again."""

    def __init__(self, piece: BaseGeometry, area_um2: float) -> None:
        self.piece, self.area_um2, self.walls_um = piece, area_um2, walls_of(piece)
        self.origin, self.walls = lattice_walls(self.walls_um, LATTICE_UM)
        shares = covered_shares(self.walls)
        self.shape, self.centres = shares.shape, self._centres(shares)
        halves = sides_um(area_um2) / LATTICE_UM / 2
        self.halves = np.array([halves, halves[::-1]])
        cover, doubt = summed(shares), summed(shares * (1 - shares))
        self.bounds = np.empty((2, len(self.centres)))
        for turned in (0, 1):
            bound_scales(cover, doubt, self.centres, self.halves[turned], self.bounds[turned])
        self.scales = np.zeros_like(self.bounds)  # exact, filled in as needed

    def _centres(self, shares: np.ndarray) -> np.ndarray:
        around = shares[1:, 1:] + shares[:-1, 1:] + shares[1:, :-1] + shares[:-1, :-1]
        rows, columns = np.nonzero(around > 0)
        centres = np.column_stack([columns, rows]) + 1
        inside = around[rows, columns] == 4
        inside[~inside] = shapely.intersects_xy(self.piece, centres[~inside] * LATTICE_UM + self.origin)
        return centres[inside]

    def __call__(self, xy: np.ndarray, weights: np.ndarray, taken: Sequence[BaseGeometry]) -> Found | None:
        scaled = self._best_scaled(xy, weights, taken) if len(self.centres) else None
        if not len(xy):
            return scaled
        floor = int(weights[scaled.members].sum()) if scaled else 0
        exact = best_window(
            xy, weights, taken, area_um2=self.area_um2, within=self.piece, walls=self.walls_um, floor=floor
        )
        if exact or not scaled or not floor:
            return exact or scaled
        sides = sides_um(self.area_um2)
        return (
            centred(xy, scaled, sides, taken, self.piece)
            or centred(xy, scaled, sides[::-1], taken, self.piece)
            or scaled
        )

    def _best_scaled(
        self, xy: np.ndarray, weights: np.ndarray, taken: Sequence[BaseGeometry]
    ) -> Found | None:
        points = (xy - self.origin) / LATTICE_UM
        cells = np.zeros(self.shape, np.int64)
        np.add.at(cells, tuple(points.astype(int).T[::-1]), weights)
        blocked = (
            np.reshape([shape.bounds for shape in taken], (-1, 4)) - np.tile(self.origin, 2)
        ) / LATTICE_UM
        ceilings: np.ndarray = np.empty(self.bounds.shape, np.int64)
        _bound_weights(summed(cells), self.centres, self.halves, self.bounds, blocked, ceilings)
        ceilings = ceilings.ravel()
        if (top := ceilings.max()) < 0:
            return None
        first = np.flatnonzero(ceilings == top)[:1]
        arguments = (
            ceilings,
            points,
            weights,
            self.walls,
            self.centres,
            self.halves,
            self.bounds,
            self.scales,
        )
        weight, window = _best_of(first, *arguments, -1, -1)
        rest = np.flatnonzero(ceilings > weight)
        weight, window = _best_of(
            rest[np.argsort(-ceilings[rest], kind="stable")], *arguments, weight, window
        )
        # Of the windows that reach this weight, the most compact.
        able = np.flatnonzero(ceilings >= weight)
        able = able[np.argsort(self.bounds.ravel()[able], kind="stable")]
        _, window = _best_of(able, np.full_like(ceilings, weight), *arguments[1:], weight - 1, window)
        turned, centre = divmod(window, len(self.centres))
        half = self.halves[turned] * self.scales[turned, centre] * LATTICE_UM
        return rectangle(xy, self.centres[centre] * LATTICE_UM + self.origin - half, 2 * half)


@njit(cache=True, nogil=True)
def _bound_weights(
    table: np.ndarray,
    centres: np.ndarray,
    halves: np.ndarray,
    bounds: np.ndarray,
    blocked: np.ndarray,
    out: np.ndarray,
) -> None:
    for turned in range(2):
        for centre in range(len(centres)):
            x, y = centres[centre, 0], centres[centre, 1]
            across, down = (
                halves[turned, 0] * bounds[turned, centre],
                halves[turned, 1] * bounds[turned, centre],
            )
            out[turned, centre] = box_sum(table, x, y, int(across) + 1, int(down) + 1)
            for box in range(len(blocked)):
                if blocked[box, 0] - across < x < blocked[box, 2] + across and (
                    blocked[box, 1] - down < y < blocked[box, 3] + down
                ):
                    out[turned, centre] = -1


@njit(cache=True, nogil=True)
def _best_of(
    windows: np.ndarray,
    ceilings: np.ndarray,
    points: np.ndarray,
    weights: np.ndarray,
    walls: np.ndarray,
    centres: np.ndarray,
    halves: np.ndarray,
    bounds: np.ndarray,
    scales: np.ndarray,
    best: int,
    best_window: int,
) -> tuple[int, int]:
    for window in windows:
        if ceilings[window] <= best:
            break
        turned, centre = divmod(window, len(centres))
        x, y, across, down = centres[centre, 0], centres[centre, 1], halves[turned, 0], halves[turned, 1]
        if not scales[turned, centre]:
            bound = bounds[turned, centre]
            if _weight_in(points, weights, x, y, across * bound, down * bound) <= best:
                continue
            scales[turned, centre] = exact_scale(walls, x, y, across, down, bound) if bound > 1 else 1.0
        weight = _weight_in(
            points, weights, x, y, across * scales[turned, centre], down * scales[turned, centre]
        )
        if weight > best:
            best, best_window = weight, window
    return best, best_window


@njit(cache=True)
def _weight_in(points: np.ndarray, weights: np.ndarray, x: int, y: int, across: float, down: float) -> int:
    across, down = across + EPS_UM / LATTICE_UM, down + EPS_UM / LATTICE_UM
    point, end = 0, len(points)
    while point < end:
        middle = (point + end) // 2
        point, end = (middle + 1, end) if points[middle, 0] < x - across else (point, middle)
    total = 0
    while point < len(points) and points[point, 0] <= x + across:
        total += weights[point] * (abs(points[point, 1] - y) <= down)
        point += 1
    return total
