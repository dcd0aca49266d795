"""How well a count agrees with a reference count of the same cases."""

import math

import numpy as np
from scipy import stats

from mitocount.base.kappa import kappa
from mitocount.survival.findings import Z_95, BlandAltman, Correlation, Estimate, Undefined


def pearson(reference: np.ndarray, counts: np.ndarray) -> Correlation:
    if len(counts) < 4:
        raise Undefined("fewer than 4 cases have both counts as numbers")
    if not (np.ptp(reference) and np.ptp(counts)):
        raise Undefined("one of the counts is constant")
    result = stats.pearsonr(reference, counts)
    low, high = result.confidence_interval()
    return Correlation(value=result.statistic, low=low, high=high, p=result.pvalue)


def spearman(reference: np.ndarray, counts: np.ndarray) -> Correlation:
    """With Bonett and Wright's interval. Unlike Pearson's r, it is not led by a few high counts."""
    ranked = pearson(stats.rankdata(reference), stats.rankdata(counts))
    reach = Z_95 * math.sqrt((1 + ranked.value**2 / 2) / (len(counts) - 3))
    with np.errstate(divide="ignore"):
        low, high = np.tanh(np.arctanh(ranked.value) + np.array([-reach, reach]))
    return ranked.but(low=float(low), high=float(high))


def bland_altman(reference: np.ndarray, counts: np.ndarray) -> BlandAltman:
    differences, cases = counts - reference, len(counts)
    if cases < 2:
        raise Undefined("fewer than 2 cases have both counts as numbers")
    bias, spread = differences.mean(), differences.std(ddof=1)

    def line(deviations: float) -> Estimate:
        value = bias + deviations * spread
        error = spread * math.sqrt(1 / cases + deviations**2 / (2 * (cases - 1)))
        reach = stats.t.ppf(0.975, cases - 1) * error
        return Estimate(value=value, low=value - reach, high=value + reach)

    return BlandAltman(bias=line(0), lower_limit=line(-Z_95), upper_limit=line(Z_95))


def confusion_table(reference: np.ndarray, scores: np.ndarray, every_score: list[int]) -> np.ndarray:
    return stats.contingency.crosstab(reference, scores, levels=(every_score, every_score)).count


def linear_kappa(confusion: np.ndarray) -> Estimate:
    if min(np.count_nonzero(confusion.sum(axis)) for axis in (0, 1)) < 2 or not (found := kappa(confusion)):
        raise Undefined("one of the counts gives every case the same score")
    return Estimate.normal(*found, within=(-1, 1))
