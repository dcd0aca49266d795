"""From users' tables to the cases that a study analyses."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mitocount.base.errors import MitocountError
from mitocount.scoring.schemes import Scheme
from mitocount.survival import provenance
from mitocount.survival.columns import Covariate, read_covariate, read_events, read_years
from mitocount.survival.counts import CaseCounts, read_counts
from mitocount.survival.curves import Outcomes
from mitocount.survival.inclusion import Inclusion
from mitocount.survival.plan import Plan
from mitocount.survival.records import Records, read_cases
from mitocount.survival.rules import parse_rule


@dataclass(frozen=True)
class Cohort:
    """Every case here has an outcome and a score by every count, so that the counts can be compared."""

    plan: Plan
    scheme: Scheme
    inclusion: Inclusion
    outcomes: Outcomes
    event_coding: str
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
    wanted = [plan.time, plan.event, *plan.all_counts, *described, *(rule.column for rule in rules)]
    inclusion = _read(Path(table), Path(clinical) if clinical else None, plan, wanted)
    for rule in rules:
        meets, missing = rule.test(inclusion.records.holding(rule.column))
        faults = {f"{rule.column} is missing": missing, f"does not meet {rule}": ~meets & ~missing}
        inclusion.require(str(rule), faults, always=True)

    years, events, _ = _outcomes(inclusion.records, plan)
    faults = {f"{plan.time} is missing": np.isnan(years), f"{plan.event} is missing": np.isnan(events)}
    inclusion.require("With survival data", faults, always=True)
    scheme = provenance.choose_scheme(inclusion.records, plan)
    for name in plan.all_counts:
        partial = provenance.incomplete(inclusion.records, name)
        inclusion.require("With every slide counted", {"incomplete: a slide failed": partial})
        counts = _counts(inclusion.records, plan, name, scheme)
        faults = {
            f"{name} is missing": np.isnan(counts.scores) & ~counts.ranges,
            f"{name} is only a range or a lower bound, and fits several scores": np.isnan(counts.scores)
            & counts.ranges,
        }
        inclusion.require(f"With a score by {name}", faults, always=True)

    records = inclusion.records
    years, events, coding = _outcomes(records, plan)
    if not events.any():
        raise MitocountError(
            records.holding(plan.event).path, f"no case has an event. {coding}", "Check --event-value"
        )
    inclusion.notices += provenance.notices(records, plan)
    categorical = {name.casefold() for name in plan.categorical}
    columns = {
        name: read_covariate(records.holding(name), name, categorical=name.casefold() in categorical)
        for name in described
    }
    every_count = {name: _counts(records, plan, name, scheme) for name in plan.all_counts}
    return Cohort(plan, scheme, inclusion, Outcomes(years, events == 1), coding, every_count, columns)


def _read(table: Path, clinical: Path | None, plan: Plan, wanted: list[str]) -> Inclusion:
    columns = dict.fromkeys(wanted, ())
    optional = columns | dict.fromkeys(provenance.columns(plan), ())
    if clinical is None:
        records, has_ids = read_cases(table, plan.case, columns, optional, joined=False)
        inclusion = Inclusion.of(records, None)
        if not has_ids:
            inclusion.notices.append("There is no column of ids, so duplicates were not looked for (--case).")
        return inclusion
    counted, _ = read_cases(table, plan.case, {}, optional, joined=True)
    followed, _ = read_cases(clinical, plan.clinical_case or plan.case, {}, columns, joined=True)
    return Inclusion.of(counted, followed)


def _outcomes(records: Records, plan: Plan) -> tuple[np.ndarray, np.ndarray, str]:
    years = read_years(records.holding(plan.time), plan.time, plan.time_unit)
    return years, *read_events(records.holding(plan.event), plan.event, plan.event_values)


def _counts(records: Records, plan: Plan, name: str, scheme: Scheme) -> CaseCounts:
    table = records.holding(name, clinical=False)
    counts = read_counts(table, name, scheme, provenance.lower_bounds(records, name))
    provenance.check_scores(records, plan, name, counts)
    return counts
