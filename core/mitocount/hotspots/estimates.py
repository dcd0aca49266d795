"""Sums over all fields at once, on a lattice coarse enough to ask again after every page of a review."""

from collections.abc import Sequence

import numpy as np
from shapely.geometry.base import BaseGeometry

from mitocount.hotspots.basics import holds_area, sides_um, walls_of
from mitocount.hotspots.coverage import bound_scales, covered_shares, lattice_walls, summed

_HALVES = np.array([8.0, 6.0])  # of an unscaled field, in cells


class CoarseFields:
    """Every field, rounded to whole cells. A piece too small for one is a field, and a cell, of its own.

    The pieces' cells stand one under another in a single table, so that no field spans two pieces.
    """

    def __init__(self, pieces: Sequence[BaseGeometry], area_um2: float, *, scaled: bool) -> None:
        self.step_um = sides_um(area_um2)[0] / 2 / _HALVES[0]
        self.is_full = np.array([holds_area(piece, area_um2) for piece in pieces])
        self.origins_um, self.first_cells = np.zeros((len(pieces), 2)), np.zeros(len(pieces), int)
        boxes, rows = [], 0
        for index in np.flatnonzero(self.is_full).tolist():
            self.origins_um[index], walls = lattice_walls(walls_of(pieces[index]), self.step_um)
            shares = covered_shares(walls)
            boxes.append(_boxes(shares, scaled) + np.array([0, rows, 0, rows]))
            self.first_cells[index], rows = rows, rows + len(shares)
        width = int(max((each[:, 2].max() for each in boxes), default=0)) + 16
        self.first_cells *= width
        self.first_cells[~self.is_full] = rows * width + np.arange((~self.is_full).sum())
        y, x = np.divmod(self.first_cells[~self.is_full], width)
        left, top, right, bottom = np.vstack([*boxes, np.column_stack([x, y, x + 1, y + 1])]).T
        self.shape = max(rows, int(bottom.max())), width
        self._corners = np.array([bottom, top, top, bottom]) * (width + 1) + [right, left, right, left]

    def cells(self, xy_um: np.ndarray, places: np.ndarray) -> np.ndarray:
        """The cell of each point, given the piece that it lies in."""
        x, y = ((xy_um - self.origins_um[places]) // self.step_um).astype(int).T
        return self.first_cells[places] + self.is_full[places] * (y * self.shape[1] + x)

    def sums(self, cells: np.ndarray, values: np.ndarray) -> np.ndarray:
        """For each field, the sum of its points' values."""
        table = np.bincount(cells, values, self.shape[0] * self.shape[1]).reshape(self.shape)
        corners = summed(table).ravel()[self._corners]
        return corners[0] + corners[1] - corners[2] - corners[3]

    def spread(self, cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For each point, the summed weight of the fields that hold it."""
        shape = self.shape[0] + 1, self.shape[1] + 1
        signed = np.outer([1, 1, -1, -1], weights)
        steps = np.bincount(self._corners.ravel(), signed.ravel(), shape[0] * shape[1]).reshape(shape)
        return steps.cumsum(0).cumsum(1)[:-1, :-1].ravel()[cells].clip(0)


def _boxes(shares: np.ndarray, scaled: bool) -> np.ndarray:
    """Left, top, right and bottom of the fields around each cell's corner, both ways round."""
    centres, cover = np.argwhere(shares > 0)[:, ::-1].copy(), summed(shares)
    boxes = []
    for halves in (_HALVES, _HALVES[::-1].copy()):
        scales = np.ones(len(centres))
        if scaled:
            bound_scales(cover, np.zeros_like(cover), centres, halves, scales)
        reach = np.rint(np.outer(scales, halves)).astype(int)
        boxes.append(np.hstack([centres - reach, centres + reach]))
    return np.vstack(boxes).clip(0, np.tile(shares.shape[::-1], 2))
