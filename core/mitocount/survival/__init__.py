"""Testing a cohort's counts against a reference count and against survival."""

from mitocount.survival.analysis import analyse
from mitocount.survival.cohort import Cohort, read_cohort
from mitocount.survival.findings import Study
from mitocount.survival.plan import Plan
from mitocount.survival.report import write_report

__all__ = ["Cohort", "Plan", "Study", "analyse", "read_cohort", "write_report"]
