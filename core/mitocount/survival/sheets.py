"""The study's tables as CSV, at full precision."""

from collections.abc import Iterator, Sequence

from mitocount.base.documents import Record
from mitocount.survival.findings import Estimate, Study
from mitocount.tables.table import format_table

_INTERVAL = ("value", "low", "high")
Rows = Iterator[Sequence[object]]


def sheets(study: Study) -> dict[str, str]:
    """Always the same files, so that none is left over from an earlier plan."""
    tables = {
        "inclusion": (("criterion", "included", "excluded"), _values(study.inclusion)),
        "left-out": (("case", "reason"), _values(study.left_out)),
        "cohort": (("column", "level", "cases", "percent"), _values(study.breakdown)),
        "agreement": (("count", "reference", "statistic", "cases", *_INTERVAL, "p"), _agreement(study)),
        "confusion": (("count", "reference_score", "score", "cases"), _confusion(study)),
        "groups": (("count", "score", "cases", "events", "years", "survival", "low", "high"), _groups(study)),
        "tests": (("count", "test", "scores", "years", "chi2", "p"), _tests(study)),
        "cox": (
            (
                "count",
                "model",
                "cases",
                "events",
                "term",
                "hazard_ratio",
                "low",
                "high",
                "p",
                "proportional_p",
            ),
            _cox(study),
        ),
        "concordance": (("count", "basis", "less", *_INTERVAL), _concordance(study)),
    }
    return {name: format_table(header, rows) for name, (header, rows) in tables.items()}


def _values(records: Sequence[Record]) -> Rows:
    return (list(dict(record).values()) for record in records)


def _cells(estimate: Estimate | None) -> tuple[float | None, ...]:
    return (estimate.value, estimate.low, estimate.high) if estimate else (None, None, None)


def _agreement(study: Study) -> Rows:
    for name, findings in study.counts.items():
        if found := findings.agreement:
            pair = name, study.plan.reference
            for statistic, correlation in (("pearson_r", found.pearson), ("spearman_rho", found.spearman)):
                if correlation:
                    yield *pair, statistic, found.exact_pairs, *_cells(correlation), correlation.p
            for statistic, line in found.bland_altman or ():
                yield *pair, statistic, found.exact_pairs, *_cells(line), None
            if found.kappa:
                yield *pair, "linear_kappa", study.cases, *_cells(found.kappa), None


def _confusion(study: Study) -> Rows:
    scores = [band.score for band in study.scheme.bands]
    for name, findings in study.counts.items():
        if findings.agreement:
            for reference, row in zip(scores, findings.agreement.confusion, strict=True):
                yield from ((name, reference, *cell) for cell in zip(scores, row, strict=True))


def _groups(study: Study) -> Rows:
    for name, findings in study.counts.items():
        for group in findings.groups:
            yield name, group.score, group.cases, group.events, study.plan.at_years, *_cells(group.survival)


def _tests(study: Study) -> Rows:
    for name, findings in study.counts.items():
        klein = [("klein", study.plan.at_years, test) for test in findings.klein]
        for kind, years, test in (("log-rank", None, findings.log_rank), *klein):
            if test:
                yield name, kind, " v ".join(map(str, test.scores)), years, test.chi2, test.p


def _cox(study: Study) -> Rows:
    for name, findings in study.counts.items():
        for kind, model in findings.models.items():
            for term, found in model.terms.items():
                yield name, kind, model.cases, model.events, term, *dict(found).values()


def _concordance(study: Study) -> Rows:
    for name, findings in study.counts.items():
        yield from ((name, basis, None, *_cells(index)) for basis, index in findings.concordance.items())
        for kind, model in findings.models.items():
            yield name, f"{kind} model", None, *_cells(model.concordance)
    for each in study.differences:
        yield each.count, each.basis, each.against, *_cells(each.difference)
