"""The result: one versioned JSON document that holds a count and all that it rests on."""

from datetime import datetime
from importlib.metadata import version
from typing import Literal, Self

from pydantic import Field, model_validator

from mitocount.annotations.regions import Region
from mitocount.base.documents import Record
from mitocount.figures.figure import Figure
from mitocount.figures.scan import MAX_FIGURES, Scan
from mitocount.hotspots.settings import SearchSettings
from mitocount.scoring.tally import Tally

VERSION = version("mitocount")


class Bounds(Record):
    """Where a review stands."""

    lower: int  # the hotspot of confirmed figures
    upper: int  # the hotspot of all that are not rejected
    score_settled: bool
    count_settled: bool
    next_figures: tuple[str, ...]  # those that close the gap, in the order to judge them


class Submission(Record):
    reviewer: str = Field(min_length=1, max_length=200)
    time: datetime


class Result(Scan, Tally):
    """`figures` lie in the countable region. The rest are kept, in case the outline changes."""

    mitocount_version: str
    status: Literal["unreviewed", "reviewed"]
    submission: Submission | None
    search: SearchSettings
    region: Region
    bounds: Bounds
    figures_outside: tuple[Figure, ...] = Field(max_length=MAX_FIGURES)
    earlier_submissions: tuple["Result", ...] = ()

    @property
    def all_figures(self) -> tuple[Figure, ...]:
        return self.figures + self.figures_outside

    @property
    def holds_peoples_work(self) -> bool:
        return bool(self.submission or self.earlier_submissions) or any(
            f.is_peoples_work for f in self.all_figures
        )

    @model_validator(mode="after")
    def _is_reviewed_by_someone(self) -> Self:
        if (self.status == "reviewed") != (self.submission is not None):
            raise ValueError("a result is reviewed if and only if it has a submission")
        return self
