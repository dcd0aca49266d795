"""What a study finds. None stands for a statistic that the data cannot give; a notice says why."""

from typing import ClassVar, Literal

from pydantic import Field
from scipy import stats

from mitocount.base.documents import Document, Record
from mitocount.scoring.schemes import Scheme
from mitocount.survival.plan import Plan

Z_95 = float(stats.norm.ppf(0.975))
Basis = Literal["count", "score"]


class Undefined(Exception):
    """The data cannot give a statistic. The message says why."""


class Estimate(Record):
    """With its 95% confidence interval."""

    value: float
    low: float
    high: float

    @classmethod
    def normal(cls, value: float, error: float, within: tuple[float, float]) -> "Estimate":
        least, most = within
        return cls(value=value, low=max(least, value - Z_95 * error), high=min(most, value + Z_95 * error))


class Step(Record):
    """One criterion, in the order applied."""

    criterion: str
    included: int
    excluded: int


class LeftOut(Record):
    case: str
    reason: str


class Share(Record):
    """One line of the cohort's breakdown."""

    column: str
    level: str
    cases: int
    percent: float


class Group(Record):
    score: int
    label: str
    cases: int
    events: int | None  # None without follow-up
    survival: Estimate | None  # at the plan's fixed time


class ChiSquared(Record):
    scores: tuple[int, ...]
    chi2: float
    p: float


class Term(Record):
    hazard_ratio: float
    low: float
    high: float
    p: float
    proportional_hazards_p: float | None


class CoxModel(Record):
    cases: int
    events: int
    references: list[str]  # the score and the categories that the others are compared with
    terms: dict[str, Term]
    concordance: Estimate


class BlandAltman(Record):
    """Of the count less the reference."""

    bias: Estimate
    lower_limit: Estimate
    upper_limit: Estimate


class Correlation(Estimate):
    p: float


class CountAgreement(Record):
    exact_pairs: int
    pearson: Correlation | None
    spearman: Correlation | None = None  # against the reference's score where that is all it holds
    bland_altman: BlandAltman | None
    confusion: list[list[int]]  # a row for each score of the reference
    kappa: Estimate | None


class CountFindings(Record):
    groups: list[Group]
    log_rank: ChiSquared | None = None
    klein: list[ChiSquared] = Field(default_factory=list)
    univariate: CoxModel | None = None
    multivariate: CoxModel | None = None
    concordance: dict[Basis, Estimate] = Field(default_factory=dict)
    agreement: CountAgreement | None

    @property
    def models(self) -> dict[str, CoxModel]:
        """Those that could be fitted."""
        models = {"univariate": self.univariate, "multivariate": self.multivariate}
        return {kind: model for kind, model in models.items() if model}


class Difference(Record):
    """The concordance of `count` less that of `against`, on the cases that have both."""

    count: str
    against: str
    basis: Basis
    cases: int
    difference: Estimate


class Study(Document):
    NEWEST: ClassVar[int] = 2
    format_version: int = Field(2, ge=1)
    plan: Plan
    scheme: Scheme
    versions: dict[str, str]
    cases: int
    events: int | None  # None without follow-up
    event_coding: str | None
    inclusion: list[Step]
    left_out: list[LeftOut]
    breakdown: list[Share]
    counts: dict[str, CountFindings]
    differences: list[Difference]
    notices: list[str]
