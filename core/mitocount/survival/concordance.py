"""Harrell's concordance index. Intervals come from the infinitesimal jackknife, so no seed matters."""

import numpy as np

from mitocount.survival.curves import Outcomes
from mitocount.survival.findings import Estimate, Undefined

_BLOCK = 256


def concordance(outcomes: Outcomes, risk: np.ndarray) -> Estimate:
    index, influence = _index_and_influence(outcomes, risk)
    return Estimate.normal(index, float(np.linalg.norm(influence)), within=(0, 1))


def concordance_difference(outcomes: Outcomes, risk: np.ndarray, against: np.ndarray) -> Estimate:
    """Paired, as both indices come from the same cases."""
    first, ours = _index_and_influence(outcomes, risk)
    second, theirs = _index_and_influence(outcomes, against)
    return Estimate.normal(first - second, float(np.linalg.norm(ours - theirs)), within=(-1, 1))


def _index_and_influence(outcomes: Outcomes, risk: np.ndarray) -> tuple[float, np.ndarray]:
    years, events = outcomes.years, outcomes.events
    # For each case: the pairs whose order is known, and those ranked rightly less those ranked wrongly.
    pairs, lead = np.zeros(len(years)), np.zeros(len(years))
    failed = np.flatnonzero(events)
    for start in range(0, len(failed), _BLOCK):
        rows = failed[start : start + _BLOCK]
        outlived = (years > years[rows, None]) | ((years == years[rows, None]) & ~events)
        ranked = ((risk < risk[rows, None]).astype(np.int8) - (risk > risk[rows, None])) * outlived
        for total, block in ((pairs, outlived), (lead, ranked)):
            total += block.sum(0)
            total[rows] += block.sum(1)
    if not pairs.any():
        raise Undefined("no case is known to have outlived another")
    somers = lead.sum() / pairs.sum()
    return (somers + 1) / 2, (lead - somers * pairs) / pairs.sum()
