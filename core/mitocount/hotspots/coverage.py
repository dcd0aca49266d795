"""Compiled measures of how much of a region lies in an upright rectangle. Units are lattice steps."""

import numpy as np
from numba import njit


def lattice_walls(walls_um: np.ndarray, step_um: float) -> tuple[np.ndarray, np.ndarray]:
    """The origin in µm of a lattice with a margin around the walls, and the walls in its steps."""
    origin = (np.floor(walls_um[:, :2].min(0) / step_um) - 1) * step_um
    return origin, (walls_um - np.tile(origin, 2)) / step_um


def covered_shares(walls: np.ndarray) -> np.ndarray:
    """How much of each cell lies within the walls."""
    steps = np.zeros((int(walls[:, 1].max()) + 3, int(walls[:, 0].max()) + 3))
    _add_wall_steps(walls, steps)
    return np.abs(steps.cumsum(1)).clip(0, 1).round(12)


@njit(cache=True, nogil=True)
def _add_wall_steps(walls: np.ndarray, steps: np.ndarray) -> None:
    """Mark the walls so that summing `steps` along x gives the exact covered share of each cell."""
    for wall in range(len(walls)):
        x0, y0, x1, y1 = walls[wall, 0], walls[wall, 1], walls[wall, 2], walls[wall, 3]
        if y0 == y1:
            continue
        sign, slope = (1.0 if y1 < y0 else -1.0), (x1 - x0) / (y1 - y0)
        for row in range(int(min(y0, y1)), int(max(y0, y1)) + 1):
            top, bottom = max(min(y0, y1), row), min(max(y0, y1), row + 1)
            a, b = x0 + (top - y0) * slope, x0 + (bottom - y0) * slope
            left, right = min(a, b), max(a, b)
            for column in range(int(left), int(right) + 1):
                start, end = max(left, column), min(right, column + 1)
                rise = sign * (bottom - top) * ((end - start) / (right - left) if right > left else 1.0)
                beyond = (start + end) / 2 - column
                steps[row, column] += rise * (1 - beyond)
                steps[row, column + 1] += rise * beyond


def summed(cells: np.ndarray) -> np.ndarray:
    """The summed-area table: entry [y, x] is the sum of all cells before that lattice point."""
    table = np.zeros((cells.shape[0] + 1, cells.shape[1] + 1), cells.dtype)
    np.cumsum(cells, 1, out=table[1:, 1:])
    return np.cumsum(table, 0, out=table)


@njit(cache=True)
def box_sum(table: np.ndarray, x: int, y: int, across: int, down: int) -> float:
    """The sum of the whole cells within `across` and `down` of a lattice point."""
    x0, x1 = max(x - across, 0), min(x + across, table.shape[1] - 1)
    y0, y1 = max(y - down, 0), min(y + down, table.shape[0] - 1)
    return table[y1, x1] - table[y0, x1] - table[y1, x0] + table[y0, x0]


@njit(cache=True)
def _least_area(cover: np.ndarray, doubt: np.ndarray, x: int, y: int, half_x: float, half_y: float) -> float:
    """A lower bound: the area as if each cell were evenly covered, less the most that this can err."""
    i, j = int(half_x), int(half_y)
    u, v = half_x - i, half_y - j
    even = (1 - v) * ((1 - u) * box_sum(cover, x, y, i, j) + u * box_sum(cover, x, y, i + 1, j))
    even += v * ((1 - u) * box_sum(cover, x, y, i, j + 1) + u * box_sum(cover, x, y, i + 1, j + 1))
    return even - (box_sum(doubt, x, y, i + 1, j + 1) - box_sum(doubt, x, y, i, j))


@njit(cache=True, nogil=True)
def bound_scales(
    cover: np.ndarray, doubt: np.ndarray, centres: np.ndarray, halves: np.ndarray, scales: np.ndarray
) -> None:
    """For each centre, a scale at which the window surely holds its own unscaled area of the region."""
    area = 4 * halves[0] * halves[1] * (1 - 1e-9)
    largest = max(cover.shape[0], cover.shape[1]) / min(halves[0], halves[1])
    for window in range(len(centres)):
        x, y = centres[window, 0], centres[window, 1]
        low = high = 1.0
        while high < largest and _least_area(cover, doubt, x, y, high * halves[0], high * halves[1]) < area:
            low, high = high, high * 1.25
        while high - low > 1e-3:
            middle = (low + high) / 2
            enough = _least_area(cover, doubt, x, y, middle * halves[0], middle * halves[1]) >= area
            low, high = (low, middle) if enough else (middle, high)
        scales[window] = high


@njit(cache=True)
def exact_scale(walls: np.ndarray, x: int, y: int, half_x: float, half_y: float, high: float) -> float:
    """The least scale, up to `high`, at which the window holds its own unscaled area of the region."""
    near = [
        wall
        for wall in range(len(walls))
        if min(walls[wall, 0], walls[wall, 2]) < x + high * half_x
        and max(walls[wall, 0], walls[wall, 2]) > x - high * half_x
    ]
    low = 1.0
    while high - low > 1e-8:
        scale, area = (low + high) / 2, 0.0
        for wall in near:
            area += _swept(
                walls[wall, 0] - x,
                walls[wall, 1] - y,
                walls[wall, 2] - x,
                walls[wall, 3] - y,
                scale * half_x,
                scale * half_y,
            )
        low, high = (low, scale) if abs(area) >= 4 * half_x * half_y * (1 - 1e-9) else (scale, high)
    return high


@njit(cache=True)
def _swept(x0: float, y0: float, x1: float, y1: float, half_x: float, half_y: float) -> float:
    """One wall's term of Green's formula, with the wall squeezed into the window."""
    a, b = min(max(x0, -half_x), half_x), min(max(x1, -half_x), half_x)
    if a == b:
        return 0.0
    slope = (y1 - y0) / (x1 - x0)
    ya, yb = y0 + (a - x0) * slope, y0 + (b - x0) * slope
    ca, cb = min(max(ya, -half_y), half_y), min(max(yb, -half_y), half_y)
    if ca == cb:
        return (b - a) * ca
    return (b - a) * ((ca - ya) * ca + (cb - ca) * (ca + cb) / 2 + (yb - cb) * cb) / (yb - ya)
