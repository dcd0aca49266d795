"""A column of counts, in which a cell may be only a range."""

import math
import re
from dataclasses import dataclass

import numpy as np

from mitocount.scoring.schemes import Scheme
from mitocount.survival.columns import read_numbers, refuse
from mitocount.survival.findings import Basis
from mitocount.tables.table import Table

_BETWEEN = re.compile(r"(\d{1,9})\s*(?:-|–|to)\s*(\d{1,9})")
_BEYOND = re.compile(r"(<=|>=|≤|≥|<|>|at least)\s*(\d{1,9})")


@dataclass(frozen=True)
class CaseCounts:
    """A range has no value, but has a score if all of it lies in one band. NaN is unknown."""

    values: np.ndarray
    scores: np.ndarray
    ranges: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "CaseCounts":
        return CaseCounts(self.values[rows], self.scores[rows], self.ranges[rows])

    def by(self, basis: Basis) -> np.ndarray:
        return self.values if basis == "count" else self.scores

    def exact_pairs(self, other: "CaseCounts") -> tuple[np.ndarray, np.ndarray]:
        exact = ~(self.ranges | other.ranges)
        return self.values[exact], other.values[exact]


def read_counts(table: Table, column: str, scheme: Scheme, lower_bounds: np.ndarray) -> CaseCounts:
    spans = [_span(cell.casefold()) for cell in table.text(column)]
    ranges = np.array([span is not None for span in spans], bool)
    low, high = np.array([span or (0, 0) for span in spans], float).T
    low[~ranges] = high[~ranges] = read_numbers(table.take(np.flatnonzero(~ranges).tolist()), column)
    refuse(table, column, (low < 0) | (high < low), "is no count", "Correct it, or empty it if it is unknown")
    high[lower_bounds] = math.inf
    bands = np.searchsorted(scheme.least_counts, [low, high], side="right") - 1
    scores = np.array([band.score for band in scheme.bands], float)[bands[0]]
    scores[np.isnan(low) | (bands[0] != bands[1])] = math.nan
    return CaseCounts(np.where(low == high, low, math.nan), scores, low < high)


def _span(cell: str) -> tuple[float, float] | None:
    if between := _BETWEEN.fullmatch(cell):
        return int(between[1]), int(between[2])
    if beyond := _BEYOND.fullmatch(f"≥{cell[:-1]}" if cell.endswith("+") else cell):
        sign, limit = beyond[1], int(beyond[2])
        return (0, limit - (sign == "<")) if sign[0] in "<≤" else (limit + (sign == ">"), math.inf)
    return None
