"""What a study is to do: the part that each column plays, and who takes part."""

from typing import Literal, Self

from pydantic import Field, model_validator

from mitocount.base.documents import Record

UNITS_PER_YEAR = {"years": 1.0, "months": 12.0, "days": 365.25}


class Plan(Record):
    time: str
    time_unit: Literal["years", "months", "days"]
    event: str
    counts: tuple[str, ...] = Field(min_length=1, max_length=6)
    covariates: tuple[str, ...] = Field((), max_length=20)
    reference: str | None = None  # a count that the others are compared with
    case: str | None = None  # the column of ids, if it has no usual heading
    clinical_case: str | None = None  # that of the clinical table, if it differs
    event_values: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()  # columns whose numbers are only names
    describe: tuple[str, ...] = ()  # further columns for the breakdown of the cohort
    include: tuple[str, ...] = ()  # rules such as "age < 81", applied in order
    at_years: float = Field(5, gt=0, le=100)
    scheme: str | None = None  # else that of the case table, else nottingham
    area_mm2: float | None = None

    @model_validator(mode="after")
    def _gives_each_column_one_part(self) -> Self:
        names = [name.casefold() for name in (self.time, self.event, *self.all_counts, *self.covariates)]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"the column {twice[0]!r} is named twice")
        return self

    @property
    def all_counts(self) -> tuple[str, ...]:
        """The reference first, as in the paper's tables."""
        return (self.reference, *self.compared) if self.reference else self.compared

    @property
    def compared(self) -> tuple[str, ...]:
        return tuple(name for name in self.counts if name != self.reference)
