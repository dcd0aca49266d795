"""What a study is to do: the part that each column plays, and who takes part."""

from typing import Literal, Self

from pydantic import Field, model_validator

from mitocount.base.documents import Record
from mitocount.tables.dates import DateOrder

UNITS_PER_YEAR = {"years": 1.0, "months": 12.0, "days": 365.25}


class Plan(Record):
    """Follow-up is a `time` or dates from a `start`. With neither, counts are only compared."""

    counts: tuple[str, ...] = Field(min_length=1, max_length=6)
    time: str | None = None
    time_unit: Literal["years", "months", "days"] | None = None
    event: str | None = None
    start: str | None = None
    death: str | None = None
    last_contact: str | None = None  # a date, or beside `time` the time of those with no event
    date_order: DateOrder | None = None  # where the dates do not show it
    covariates: tuple[str, ...] = Field((), max_length=20)
    reference: str | None = None  # a count or score that the others are compared with
    reference_is: Literal["count", "score"] | None = None  # where its values do not show it
    case: str | None = None  # the column of ids, if it has no usual heading
    clinical_case: str | None = None  # that of the clinical table, if it differs
    event_values: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()  # codes such as "999", or "age=999" for one column
    not_missing: tuple[str, ...] = ()  # real values that look like such codes
    categorical: tuple[str, ...] = ()  # columns whose numbers are only names
    describe: tuple[str, ...] = ()  # further columns for the breakdown of the cohort
    include: tuple[str, ...] = ()  # rules such as "age < 81", applied in order
    at_years: float = Field(5, gt=0, le=100)
    scheme: str | None = None  # else that of the case table, else nottingham
    area_mm2: float | None = None

    @model_validator(mode="after")
    def _gives_each_column_one_part(self) -> Self:
        names = [name.casefold() for name in (*self.follow_up, *self.all_counts, *self.covariates)]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"the column {twice[0]!r} is named twice")
        return self

    @model_validator(mode="after")
    def _has_all_of_one_kind_of_follow_up(self) -> Self:
        faults = {
            "--time and dates (--start, --death) exclude each other": self.time
            and (self.start or self.death),
            "--time needs --time-unit": self.time and not self.time_unit,
            "--time needs --event": self.time and not self.event,
            "--start needs --last-contact": self.start and not self.last_contact,
            "--start needs --death or --event": self.start and not (self.death or self.event),
            "follow-up needs --time, or --start for dates": not self.has_follow_up
            and (self.follow_up or self.time_unit or self.event_values),
            "--covariates needs follow-up (--time or --start); --describe does not": not self.has_follow_up
            and self.covariates,
            "there is nothing to test without follow-up (--time or --start) or a --reference": not (
                self.has_follow_up or (self.reference and self.compared)
            ),
        }
        if fault := next((text for text, holds in faults.items() if holds), None):
            raise ValueError(fault)
        return self

    @property
    def has_follow_up(self) -> bool:
        return bool(self.time or self.start)

    @property
    def follow_up(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.time, self.event, self.start, self.death, self.last_contact)))

    @property
    def all_counts(self) -> tuple[str, ...]:
        """The reference first, as in the paper's tables."""
        return (self.reference, *self.compared) if self.reference else self.compared

    @property
    def compared(self) -> tuple[str, ...]:
        return tuple(name for name in self.counts if name != self.reference)

    def is_clinical(self, column: str) -> bool:
        """Where to look first. A case table's own report and score are no reference."""
        return column not in self.all_counts or (
            column == self.reference and "count" not in column.casefold()
        )

    def option_of(self, column: str) -> str:
        """The option that named it."""
        for field in ("time", "event", "start", "death", "last_contact", "reference"):
            if getattr(self, field) == column:
                return f"--{field.replace('_', '-')}"
        lists = {"--count": self.counts, "--covariates": self.covariates, "--describe": self.describe}
        return next((option for option, names in lists.items() if column in names), "--include")
