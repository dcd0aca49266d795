"""Precision, recall and F1 from counts, and their course over thresholds."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

_RESAMPLES = 2000
_LEVEL = (0.025, 0.975)


def f_score(hits: np.ndarray, false_alarms: np.ndarray, misses: np.ndarray, beta: float = 1) -> np.ndarray:
    return _share((1 + beta**2) * hits, beta**2 * misses + false_alarms)


def _share(part: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """0 where there is nothing to divide."""
    return part / np.maximum(part + rest, 1e-12)


def rates(counts: np.ndarray) -> dict[str, np.ndarray]:
    """From hits, false alarms and misses along the last axis."""
    hits, false_alarms, misses = np.moveaxis(counts, -1, 0)
    return {
        "f1": f_score(hits, false_alarms, misses),
        "precision": _share(hits, false_alarms),
        "recall": _share(hits, misses),
    }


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


def intervals(counts: np.ndarray) -> dict[str, tuple[float, float]]:
    """95 % bootstrap intervals, from resampling the rows of counts."""
    counts = counts if len(counts) else np.zeros((1, 3), int)
    kinds, numbers = np.unique(counts, axis=0, return_counts=True)  # so that order cannot matter
    drawn = np.random.default_rng(0).multinomial(len(counts), numbers / len(counts), _RESAMPLES)
    return {key: tuple(np.quantile(each, _LEVEL).tolist()) for key, each in rates(drawn @ kinds).items()}
