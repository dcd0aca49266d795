"""The whole study, from a cohort to its findings."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from itertools import combinations, pairwise
from typing import Any, TypeVar

import numpy as np

from mitocount.base.text import listed
from mitocount.survival import terms
from mitocount.survival.agreement import bland_altman, confusion_table, linear_kappa, pearson, spearman
from mitocount.survival.breakdown import breakdown
from mitocount.survival.cohort import Cohort
from mitocount.survival.concordance import concordance, concordance_difference
from mitocount.survival.curves import klein, log_rank
from mitocount.survival.findings import (
    CountAgreement,
    CountFindings,
    Difference,
    Group,
    Study,
    Undefined,
)

Found = TypeVar("Found")


@dataclass(frozen=True)
class _Notes:
    """Collects what a reader must know about one count."""

    count: str
    notices: list[str]

    def add(self, text: str) -> None:
        self.notices.append(f"{self.count}: {text}.")

    def attempt(self, what: str, statistic: Callable[..., Found], *arguments: Any) -> Found | None:
        try:
            return statistic(*arguments)
        except Undefined as reason:
            self.add(f"no {what}, as {reason}")
            return None


def analyse(cohort: Cohort) -> Study:
    notices = list(cohort.inclusion.notices)
    for name in cohort.plan.covariates:
        if missing := np.isnan(cohort.columns[name].values).sum():
            notices.append(f"{name} is missing in {missing} of the cases; the multivariate model omits them.")
    counts = {name: _analyse_count(cohort, _Notes(name, notices)) for name in cohort.counts}
    differences = list(_differences(cohort, notices)) if cohort.plan.has_follow_up else []
    return Study(
        plan=cohort.plan,
        scheme=cohort.scheme,
        versions={name: version(name) for name in ("mitocount", "lifelines", "scipy")},
        cases=len(cohort.inclusion.records.cases),
        events=int(cohort.outcomes.events.sum()) if cohort.plan.has_follow_up else None,
        event_coding=cohort.event_coding,
        inclusion=cohort.inclusion.steps,
        left_out=cohort.inclusion.left_out,
        breakdown=breakdown(cohort),
        counts=counts,
        differences=differences,
        notices=notices,
    )


def _analyse_count(cohort: Cohort, notes: _Notes) -> CountFindings:
    name, years = notes.count, cohort.plan.at_years
    counts = cohort.counts[name]
    if counts.ranges.any():
        notes.add(f"only a range in {counts.ranges.sum()} of the cases, which give their score but no number")
    described = _describe_groups(cohort, notes)
    if not cohort.plan.has_follow_up:
        return CountFindings(groups=described, agreement=_agreement(cohort, notes))
    groups = cohort.groups(name)
    tests = [
        notes.attempt(f"Klein test of scores {a} and {b}", klein, {a: groups[a], b: groups[b]}, years)
        for a, b in pairwise(groups)
    ]
    indices = {}
    for basis in counts.bases:
        known = ~np.isnan(risk := counts.by(basis))
        if index := notes.attempt(
            f"concordance of the {basis}", concordance, cohort.outcomes[known], risk[known]
        ):
            indices[basis] = index
    findings = CountFindings(
        groups=described,
        log_rank=notes.attempt("log-rank test", log_rank, groups),
        klein=[test for test in tests if test],
        univariate=notes.attempt("univariate Cox model", terms.univariate, cohort, name),
        multivariate=notes.attempt("multivariate Cox model", terms.multivariate, cohort, name, notes.add),
        concordance=indices,
        agreement=_agreement(cohort, notes),
    )
    for kind, model in findings.models.items():
        checks = {term: each.proportional_hazards_p for term, each in model.terms.items()}
        if drifting := [term for term, p in checks.items() if p is not None and p < 0.05]:
            notes.add(
                f"in the {kind} model, hazards may not be proportional for {listed(drifting)} (p < 0.05)"
            )
    return findings


def _describe_groups(cohort: Cohort, notes: _Notes) -> list[Group]:
    scores, is_followed = cohort.counts[notes.count].scores, cohort.plan.has_follow_up
    groups, described = cohort.groups(notes.count) if is_followed else {}, []
    for band, span in zip(cohort.scheme.bands, cohort.scheme.spans, strict=True):
        group = groups.get(band.score)
        if is_followed and not group:
            notes.add(f"the group of score {band.score} is empty, so the tests and models leave it out")
        described.append(
            Group(
                score=band.score,
                label=f"Score {band.score} ({span})",
                cases=(scores == band.score).sum(),
                events=int(group.events.sum()) if group else 0 if is_followed else None,
                survival=group.survival_at(cohort.plan.at_years) if group else None,
            )
        )
    return described


def _agreement(cohort: Cohort, notes: _Notes) -> CountAgreement | None:
    if not cohort.plan.reference or cohort.plan.reference == notes.count:
        return None
    reference, counts = cohort.counts[cohort.plan.reference], cohort.counts[notes.count]
    pairs = reference.exact_pairs(counts)
    scores = [band.score for band in cohort.scheme.bands]
    confusion = confusion_table(reference.scores, counts.scores, scores)
    return CountAgreement(
        exact_pairs=len(pairs[0]),
        pearson=None if reference.only_scores else notes.attempt("Pearson's r", pearson, *pairs),
        spearman=notes.attempt("Spearman's correlation", spearman, *pairs),
        bland_altman=None
        if reference.only_scores
        else notes.attempt("Bland-Altman analysis", bland_altman, *pairs),
        confusion=confusion.tolist(),
        kappa=notes.attempt("kappa", linear_kappa, confusion),
    )


def _differences(cohort: Cohort, notices: list[str]) -> Iterator[Difference]:
    for against, name in combinations(cohort.counts, 2):
        for basis in cohort.counts[against].bases:
            risks = np.array([cohort.counts[each].by(basis) for each in (name, against)])
            known = ~np.isnan(risks).any(0)
            what = f"difference in concordance from {against}, by {basis}"
            arguments = cohort.outcomes[known], *risks[:, known]
            if found := _Notes(name, notices).attempt(what, concordance_difference, *arguments):
                yield Difference(
                    count=name, against=against, basis=basis, cases=known.sum(), difference=found
                )
