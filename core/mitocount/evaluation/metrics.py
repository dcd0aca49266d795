"""Precision, recall, F1 and false alarms from counts, their course over thresholds, and their intervals."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv

LEVEL = (0.025, 0.975)
_RESAMPLES = 2000


def f_score(hits: np.ndarray, false_alarms: np.ndarray, misses: np.ndarray, beta: float = 1) -> np.ndarray:
    return _share((1 + beta**2) * hits, beta**2 * misses + false_alarms)


def _share(part: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """0 where there is nothing to divide."""
    return part / np.maximum(part + rest, 1e-12)


def rates(counts: np.ndarray) -> dict[str, np.ndarray]:
    """From hits, false alarms, misses and perhaps mm² along the last axis."""
    hits, false_alarms, misses, *area = np.moveaxis(counts, -1, 0)
    return {
        "f1": f_score(hits, false_alarms, misses),
        "precision": _share(hits, false_alarms),
        "recall": _share(hits, misses),
    } | ({"false_alarms_per_mm2": false_alarms / np.maximum(area[0], 1e-12)} if area else {})


class Counts(NamedTuple):
    hits: int
    false_alarms: int
    misses: int

    def figures(self) -> dict[str, float]:
        return {key: float(value) for key, value in rates(np.array(self)).items()} | self._asdict()


@dataclass(frozen=True)
class Curve:
    """The counts at every threshold where they change, from the highest down. Thresholds are inclusive."""

    thresholds: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, hits: np.ndarray, mitoses: int) -> "Curve":
        """`hits` are those of `hits_by_rank`."""
        thresholds = np.unique(scores)[::-1]
        found, false_alarms = (
            len(kind) - np.searchsorted(np.sort(kind), thresholds) for kind in (scores[hits], scores[~hits])
        )
        return cls(thresholds, np.column_stack([found, false_alarms, mitoses - found]))

    def best(self, beta: float = 1) -> tuple[float, Counts] | None:
        """Of equally good thresholds, the highest."""
        if not len(self.thresholds):
            return None
        hits, false_alarms, misses = self.counts.T
        index = f_score(hits, false_alarms, misses, beta).argmax()
        return float(self.thresholds[index]), Counts(*self.counts[index].tolist())

    def average_precision(self) -> float:
        """Precision at each gain in recall, without interpolation."""
        course = rates(self.counts)
        return float(np.diff(course["recall"], prepend=0) @ course["precision"])

    def recall_at(self, false_alarms: float) -> float:
        """The most that any threshold finds with no more false alarms than these."""
        return float(rates(self.counts[self.counts[:, 1] <= false_alarms])["recall"].max(initial=0))


def resampled(rows: np.ndarray, *, any_number: bool = False) -> np.ndarray:
    """The column sums of many bootstrap samples of the rows. With `any_number`, how many varies too."""
    rows = rows if len(rows) else np.zeros((1, rows.shape[1]))
    kinds, numbers = np.unique(rows, axis=0, return_counts=True)  # so that order cannot matter
    if any_number:
        return np.random.default_rng(0).poisson(numbers, (_RESAMPLES, len(kinds))) @ kinds
    return np.random.default_rng(0).multinomial(len(rows), numbers / len(rows), _RESAMPLES) @ kinds


def interval(values: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(values, LEVEL).tolist()
    return low, high


def intervals(counts: np.ndarray) -> dict[str, tuple[float, float]]:
    """95 % bootstrap intervals, from resampling the rows of counts."""
    return {key: interval(each) for key, each in rates(resampled(counts)).items()}


def rate_interval(events: float, area_mm2: float) -> tuple[float, float]:
    """Garwood's exact 95 % interval, which knows that no false alarm in a small area proves little."""
    low = float(gammaincinv(events, LEVEL[0])) if events else 0.0
    return low / area_mm2, float(gammaincinv(events + 1, LEVEL[1])) / area_mm2


def least_intervals(counts: Counts) -> dict[str, tuple[float, float]]:
    """Wilson's, as if figures were independent. Resampling knows nothing of mistakes that never happened."""

    def wilson(part: int, rest: int) -> np.ndarray:
        z = 1.96
        reach = z * np.sqrt(part * rest / max(part + rest, 1) + z**2 / 4)
        return ((part + z**2 / 2 + np.array([-reach, reach])) / (part + rest + z**2)).clip(0, 1)

    hits, false_alarms, misses = counts
    jaccard = wilson(hits, false_alarms + misses)
    found = {
        "f1": 2 * jaccard / (1 + jaccard),
        "precision": wilson(hits, false_alarms),
        "recall": wilson(hits, misses),
    }
    return {key: (float(low), float(high)) for key, (low, high) in found.items()}
