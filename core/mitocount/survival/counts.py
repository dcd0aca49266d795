"""A column of counts, in which a cell may be only a range."""

import math
import re
from dataclasses import dataclass

import numpy as np

from mitocount.base.errors import MitocountError
from mitocount.base.text import listed, plain
from mitocount.scoring.schemes import Scheme
from mitocount.survival.columns import MISSING_NUMBER, canonical, read_numbers, refuse
from mitocount.survival.findings import Basis
from mitocount.tables.table import Table

_BETWEEN = re.compile(r"(\d{1,9})\s*(?:-|–|to)\s*(\d{1,9})")
_BEYOND = re.compile(r"(<=|>=|≤|≥|<|>|at least)\s*(\d{1,9})")
_SCORE = re.compile(r"(?:score|grade|[mg])? ?(\d|i{1,3})(?: points?)?")
# So many counts in a row would hardly all be 1, 2 or 3.
_ENOUGH_TO_TELL = 20


@dataclass(frozen=True)
class CaseCounts:
    """A range has no value, but has a score if all of it lies in one band. NaN is unknown."""

    values: np.ndarray
    scores: np.ndarray
    ranges: np.ndarray
    only_scores: bool = False  # the column holds scores, and no counts at all

    def __getitem__(self, rows: np.ndarray) -> "CaseCounts":
        return CaseCounts(self.values[rows], self.scores[rows], self.ranges[rows], self.only_scores)

    @property
    def bases(self) -> tuple[Basis, ...]:
        return ("score",) if self.only_scores else ("count", "score")

    def by(self, basis: Basis) -> np.ndarray:
        return self.values if basis == "count" else self.scores

    def exact_pairs(self, other: "CaseCounts") -> tuple[np.ndarray, np.ndarray]:
        """The cases' numbers by both. A column of scores has only those to give."""
        own = self.by(self.bases[0])
        exact = ~np.isnan(own + other.values)
        return own[exact], other.values[exact]


def read_counts(table: Table, column: str, scheme: Scheme, lower_bounds: np.ndarray) -> CaseCounts:
    spans = [_span(cell.casefold()) for cell in table.text(column)]
    ranges = np.array([span is not None for span in spans], bool)
    low, high = np.array([span or (0, 0) for span in spans], float).T
    low[~ranges] = high[~ranges] = read_numbers(table.take(np.flatnonzero(~ranges).tolist()), column)
    refuse(table, column, (low < 0) | (high < low), "is not a count", "Correct it, or name it with --missing")
    high[lower_bounds] = math.inf
    bands = np.searchsorted(scheme.least_counts, [low, high], side="right") - 1
    scores = np.array([band.score for band in scheme.bands], float)[bands[0]]
    scores[np.isnan(low) | (bands[0] != bands[1])] = math.nan
    return CaseCounts(np.where(low == high, low, math.nan), scores, low < high)


def holds_scores(table: Table, column: str, scheme: Scheme) -> bool:
    """Scores read as counts would all be the lowest score."""
    cells = [cell for cell in table.text(column) if cell.casefold() not in MISSING_NUMBER]
    every_score = [band.score for band in scheme.bands]
    share = sum(_score(cell) in every_score for cell in cells) / max(len(cells), 1)
    is_named = re.search("score|grade", plain(table.heading(column)))
    # A stray 0 or 9 among scores is then refused, and does not turn them all into counts.
    if share >= 0.8 and (is_named or (len(cells) >= _ENOUGH_TO_TELL and 0 not in every_score)):
        return True
    if share < 1:
        return False
    raise MitocountError(
        table.path,
        f"{column!r} holds only {listed(sorted(set(cells)))}, which could be counts or scores",
        "Give --reference-is score or --reference-is count",
    )


def check_no_scores(table: Table, column: str, scheme: Scheme) -> None:
    """For a column that must hold counts."""
    scores = [_score(cell) for cell in table.text(column) if cell.casefold() not in MISSING_NUMBER]
    if len(scores) >= _ENOUGH_TO_TELL and set(scores) == {band.score for band in scheme.bands} == {1, 2, 3}:
        raise MitocountError(
            table.path,
            f"{column!r} (--count) holds only 1, 2 and 3, which are scores",
            "Give --count a column of counts, and this one as --reference",
        )


def read_scores(table: Table, column: str, scheme: Scheme) -> CaseCounts:
    cells, every_score = table.text(column), [band.score for band in scheme.bands]
    scores = np.array([_score(cell) for cell in cells], float)
    is_given = np.array([cell.casefold() not in MISSING_NUMBER for cell in cells], bool)
    cause = f"is not one of the scores {listed(map(str, every_score))}"
    refuse(
        table,
        column,
        is_given & ~np.isin(scores, every_score),
        cause,
        "Name it with --missing, or check --reference-is",
    )
    return CaseCounts(np.full(len(cells), math.nan), scores, np.zeros(len(cells), bool), only_scores=True)


def _score(cell: str) -> float:
    found = _SCORE.fullmatch(canonical(cell))
    return math.nan if not found else int(found[1]) if found[1].isdecimal() else len(found[1])


def _span(cell: str) -> tuple[float, float] | None:
    if between := _BETWEEN.fullmatch(cell):
        return int(between[1]), int(between[2])
    if beyond := _BEYOND.fullmatch(f"≥{cell[:-1]}" if cell.endswith("+") else cell):
        sign, limit = beyond[1], int(beyond[2])
        return (0, limit - (sign == "<")) if sign[0] in "<≤" else (limit + (sign == ">"), math.inf)
    return None
