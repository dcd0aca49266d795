"""Kaplan-Meier curves, and the tests between them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from lifelines import KaplanMeierFitter
from lifelines.statistics import multivariate_logrank_test
from scipy import stats

from mitocount.survival.findings import ChiSquared, Estimate, Undefined


@dataclass(frozen=True)
class Outcomes:
    years: np.ndarray
    events: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Outcomes":
        return Outcomes(self.years[rows], self.events[rows])

    def __len__(self) -> int:
        return len(self.years)

    @cached_property
    def curve(self) -> KaplanMeierFitter:
        return KaplanMeierFitter().fit(self.years, self.events)

    def at_risk(self, years: float) -> int:
        return int((self.years >= years).sum())

    def survival_at(self, years: float) -> Estimate | None:
        """None beyond the last follow-up, where the curve is not known."""
        value = float(self.curve.predict(years))
        if value and not self.at_risk(years):
            return None
        low, high = self.curve.confidence_interval_.loc[:years].iloc[-1]
        return Estimate(value=value, low=low, high=high)


def log_rank(groups: Mapping[int, Outcomes]) -> ChiSquared:
    if len(groups) < 2:
        raise Undefined("all cases have the same score")
    years = np.concatenate([group.years for group in groups.values()])
    events = np.concatenate([group.events for group in groups.values()])
    for score, group in groups.items():
        if not group.at_risk(years[events].min()):
            raise Undefined(f"no case of score {score} was followed until the first event")
    scores = np.repeat(list(groups), [len(group) for group in groups.values()])
    test = multivariate_logrank_test(years, scores, events)
    return ChiSquared(scores=tuple(groups), chi2=test.test_statistic, p=test.p_value)


def klein(groups: Mapping[int, Outcomes], years: float) -> ChiSquared:
    """Klein et al.'s log(-log) test of two curves at one time.

    lifelines has it too, but interpolates Greenwood's sum towards the next event.
    """
    points, variance = [], 0.0
    for score, group in groups.items():
        survival = group.survival_at(years)
        if survival is None:
            raise Undefined(f"no case of score {score} was followed for {years:g} years")
        if survival.value in (0, 1):
            raise Undefined(f"survival of score {score} is {survival.value:.0%} at {years:g} years")
        table = group.curve.event_table.loc[:years]
        greenwood = (table.observed / (table.at_risk * (table.at_risk - table.observed))).sum()
        points.append(math.log(-math.log(survival.value)))
        variance += greenwood / math.log(survival.value) ** 2
    chi2 = (points[0] - points[1]) ** 2 / variance
    return ChiSquared(scores=tuple(groups), chi2=chi2, p=stats.chi2.sf(chi2, 1))
