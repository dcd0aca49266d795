"""From users' tables to the cases that a study analyses."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mitocount.base.errors import MitocountError
from mitocount.base.text import listed
from mitocount.scoring.schemes import Scheme
from mitocount.survival import provenance
from mitocount.survival.columns import Covariate, read_covariate
from mitocount.survival.counts import CaseCounts, check_no_scores, holds_scores, read_counts, read_scores
from mitocount.survival.curves import Outcomes
from mitocount.survival.follow_up import check_whole, read_follow_up
from mitocount.survival.inclusion import Inclusion
from mitocount.survival.missing import without_codes
from mitocount.survival.plan import Plan
from mitocount.survival.records import Records, read_cases
from mitocount.survival.rules import parse_rule


@dataclass(frozen=True)
class Cohort:
    """Every case here has a score by every count, and any outcome, so that the counts can be compared."""

    plan: Plan
    scheme: Scheme
    inclusion: Inclusion
    outcomes: Outcomes  # empty without follow-up
    event_coding: str | None
    counts: dict[str, CaseCounts]
    columns: dict[str, Covariate]  # the covariates, and those that are only described

    def groups(self, count: str) -> dict[int, Outcomes]:
        """The scores that some case has, lowest first."""
        scores = self.counts[count].scores
        return {int(score): self.outcomes[scores == score] for score in np.unique(scores)}


def read_cohort(table: str | Path, plan: Plan, clinical: str | Path | None = None) -> Cohort:
    """Read `table`, joined to `clinical` if given, and apply the plan's rules."""
    rules = [parse_rule(text) for text in plan.include]
    described = [*plan.covariates, *plan.describe]
    wanted = [*plan.follow_up, *plan.all_counts, *described, *(rule.column for rule in rules)]
    inclusion = _read(Path(table), Path(clinical) if clinical else None, plan, wanted)
    inclusion.records = without_codes(inclusion.records, plan, wanted, inclusion.notices)
    for rule in rules:
        meets, missing = rule.test(inclusion.records.holding(rule.column))
        faults = {f"{rule.column} is missing": missing, f"does not meet {rule}": ~meets & ~missing}
        inclusion.require(str(rule), faults, "--include", always=True)
    if plan.has_follow_up:
        _require_follow_up(inclusion, plan)

    scheme = provenance.choose_scheme(inclusion.records, plan)
    scored = plan.reference if plan.reference and _reference_is_score(inclusion, plan, scheme) else None
    for name in plan.counts:
        table_of_all = inclusion.records.holding(name)
        check_no_scores(table_of_all.whole or table_of_all, name, scheme)
    for name in plan.all_counts:
        option, partial = plan.option_of(name), provenance.incomplete(inclusion.records, name)
        inclusion.require("With every slide counted", {"a slide failed or was not counted": partial}, option)
        counts = _counts(inclusion.records, plan, name, scheme, scored)
        faults = {
            f"{name} is missing": np.isnan(counts.scores) & ~counts.ranges,
            f"{name} is only a range or a lower bound, and fits several scores": np.isnan(counts.scores)
            & counts.ranges,
        }
        inclusion.require(f"With a score by {name}", faults, option, always=True)

    records = inclusion.records
    inclusion.notices += provenance.notices(records, plan)
    categorical = {name.casefold() for name in plan.categorical}
    columns = {
        name: read_covariate(records.holding(name), name, categorical=name.casefold() in categorical)
        for name in described
    }
    every_count = {name: _counts(records, plan, name, scheme, scored) for name in plan.all_counts}
    return Cohort(plan, scheme, inclusion, *_outcomes(records, plan), every_count, columns)


def _read(table: Path, clinical: Path | None, plan: Plan, wanted: list[str]) -> Inclusion:
    counted, has_ids = read_cases(
        table, plan.case, wanted, provenance.columns(plan), bool(clinical) and "--case"
    )
    followed = None
    if clinical:
        followed, _ = read_cases(clinical, plan.clinical_case or plan.case, wanted, (), "--clinical-case")
    tables = (*counted.tables, *(followed.tables if followed else ()))
    for column in (column for column in wanted if not any(column in each for each in tables)):
        headings = listed((heading for each in tables for heading in each.header if heading), 30)
        raise MitocountError(
            " and ".join(str(each.path) for each in tables),
            f"no column is headed {column!r}",
            f"Give {plan.option_of(column)} one of {headings}",
        )
    inclusion = Inclusion.of(counted, followed)
    if not has_ids:
        inclusion.notices.append("There is no column of ids, so duplicates were not looked for (--case).")
    return inclusion


def _require_follow_up(inclusion: Inclusion, plan: Plan) -> None:
    found = read_follow_up(inclusion.records, plan)
    check_whole(found, inclusion.records, plan)
    faults = {
        f"{plan.time or 'a date'} is missing": np.isnan(found.years),
        f"{plan.event or plan.death} is missing": np.isnan(found.events),
    }
    options = " and ".join(map(plan.option_of, plan.follow_up))
    inclusion.require("With survival data", faults, options, always=True)


def _outcomes(records: Records, plan: Plan) -> tuple[Outcomes, str | None]:
    if not plan.has_follow_up:
        return Outcomes(np.empty(0), np.empty(0, bool)), None
    found = read_follow_up(records, plan)
    if not found.events.any():
        raise MitocountError(
            records.holding(plan.event or plan.death or "").path,
            f"no case has an event. {found.coding}",
            "Check --event and --event-value" if plan.event else "Check --death",
        )
    return Outcomes(found.years, found.events == 1), found.coding


def _reference_is_score(inclusion: Inclusion, plan: Plan, scheme: Scheme) -> bool:
    name = plan.reference or ""
    if plan.reference_is:
        return plan.reference_is == "score"
    if is_score := holds_scores(
        inclusion.records.holding(name, clinical=plan.is_clinical(name)), name, scheme
    ):
        inclusion.notices.append(f"{name} is read as the score, not as a count (--reference-is).")
    return is_score


def _counts(records: Records, plan: Plan, name: str, scheme: Scheme, scored: str | None) -> CaseCounts:
    table = records.holding(name, clinical=plan.is_clinical(name))
    if name == scored:
        return read_scores(table, name, scheme)
    counts = read_counts(table, name, scheme, provenance.lower_bounds(records, name))
    provenance.check_scores(records, plan, name, counts)
    return counts
