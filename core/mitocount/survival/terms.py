"""The terms of the Cox models, as in Tables 3 and 4 of Stathonikos et al."""

from collections.abc import Callable

import numpy as np

from mitocount.base.errors import MitocountError
from mitocount.survival.cohort import Cohort
from mitocount.survival.cox import fit_cox, redundant_terms
from mitocount.survival.findings import CoxModel, Undefined

_EVENTS_PER_TERM = 10
# Reviews may stop at the top score, and dropping those "at least" counts would drop that score.
_MOST_RANGES = 0.2
Terms = list[tuple[str, np.ndarray]]


def univariate(cohort: Cohort, count: str) -> CoxModel:
    reference, terms = _score_terms(cohort.counts[count].scores)
    return fit_cox(cohort.outcomes, dict(terms), [reference])


def multivariate(cohort: Cohort, count: str, note: Callable[[str], None]) -> CoxModel:
    """On the cases that have every covariate, and the count as a number unless that would empty a score."""
    covariates = {name: cohort.columns[name] for name in cohort.plan.covariates}
    given = cohort.counts[count]
    ranges = max(given.ranges[given.scores == score].mean() for score in np.unique(given.scores))
    if ranges > _MOST_RANGES:
        note(f"{ranges:.0%} of one score's counts are ranges, so the multivariate model uses only the score")
    by_count = not given.only_scores and ranges <= _MOST_RANGES
    columns = [given.values if by_count else given.scores, *(each.values for each in covariates.values())]
    rows = np.asarray(~np.isnan(columns).any(0))
    if not rows.any():
        raise Undefined("no case has every covariate")
    counts = given[rows]
    reference, scores = _score_terms(counts.scores)
    references, terms = [reference], [(count, counts.values), *scores] if by_count else scores
    for name, covariate in covariates.items():
        values = covariate.values[rows]
        present = np.unique(values).astype(int)
        if covariate.levels is None or len(present) == 1:
            terms.append((name, values))
        else:
            references.append(f"{name}={covariate.levels[present[0]]}")
            terms += [(f"{name}={covariate.levels[level]}", 1.0 * (values == level)) for level in present[1:]]
    names = [name for name, _ in terms]
    if twice := [name for name in names if names.count(name) > 1]:
        raise MitocountError(twice[0], "two terms of the model have this name", "Rename that column")
    redundant = redundant_terms(dict(terms))
    for name, reason in redundant.items():
        note(f"{name} {reason}, so the multivariate model leaves it out")
    model = fit_cox(cohort.outcomes[rows], {n: v for n, v in terms if n not in redundant}, references)
    if model.events < _EVENTS_PER_TERM * len(model.terms):
        note(f"the multivariate model has only {model.events} events for {len(model.terms)} terms")
    return model


def _score_terms(scores: np.ndarray) -> tuple[str, Terms]:
    lowest, *others = np.unique(scores).astype(int).tolist()
    return f"score {lowest}", [(f"score {score}", 1.0 * (scores == score)) for score in others]
