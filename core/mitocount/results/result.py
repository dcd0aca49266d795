"""The result: one versioned JSON document that holds a count and all that it rests on."""

from contextlib import suppress
from datetime import datetime
from importlib.metadata import version
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from mitocount.annotations.regions import Outline
from mitocount.base.documents import Record
from mitocount.base.geometry import MAX_COORDINATE_PX, Area
from mitocount.figures.figure import Figure, SlideFigures
from mitocount.figures.scan import MAX_FIGURES, Scan
from mitocount.hotspots.settings import SearchSettings
from mitocount.results.standing import Bounds, Paging
from mitocount.scoring.tally import Tally

if TYPE_CHECKING:
    from pandas import DataFrame

VERSION = version("mitocount")

CaseName = Annotated[str, Field(min_length=1, max_length=200)]
Coordinate = Annotated[float, Field(ge=-MAX_COORDINATE_PX, le=MAX_COORDINATE_PX)]


class Region(Record):
    source: Literal["outline", "tissue"]
    area_mm2: float
    blurred_mm2: float  # left out of the area
    left_out_mm2: dict[str, float] = Field(default_factory=dict)  # by reason, blur among them
    outline: Outline | None


class Submission(Record):
    reviewer: str = Field(min_length=1, max_length=200)
    time: datetime
    comment: str = Field("", max_length=2000)


class Look(Record):
    """How much of a field the reviewer searched for figures that the detector missed."""

    share: float = Field(ge=0, le=1)
    field_px: Area


class Result(Scan, Tally):
    """`figures` lie in the countable region. The rest are kept, in case the outline changes."""

    NEWEST: ClassVar[int] = 2
    format_version: int = Field(2, ge=1)

    mitocount_version: str
    status: Literal["unreviewed", "reviewed"]
    submission: Submission | None
    case: CaseName | None = None
    atypical_count: int | None = None  # of the count
    unsure_count: int = 0  # in the hotspot, beside the count
    detector_count: int | None = None  # the hotspot of the detector's calls, whatever people made of them
    search: SearchSettings
    all_tumor: bool = False  # the user says so of tissue that has no outline
    field_px: tuple[Coordinate, Coordinate] | None = None  # the centre of a field that the reviewer placed
    region: Region
    bounds: Bounds
    paging: Paging | None = None  # None in format 1
    look: Look | None = None
    figures_outside: tuple[Figure, ...] = Field(max_length=MAX_FIGURES)
    earlier_submissions: tuple["Result", ...] = ()
    second_readings: tuple["Result", ...] = ()
    blind: bool = False  # the last second reading is under way
    trial: bool = False  # made from a signed result with no amendment asked for, so it cannot replace that

    @property
    def all_figures(self) -> tuple[Figure, ...]:
        return self.figures + self.figures_outside

    @property
    def is_signed(self) -> bool:
        return self.submission is not None

    @property
    def is_signed_in_format_1(self) -> bool:
        """It knew two verdicts, and took Unsure for a rejection. What was signed then must still open."""
        return self.is_signed and self.paging is None

    @property
    def in_hand(self) -> "Result":
        """The reading that pages and QuPath's objects show."""
        return self.second_readings[-1] if self.blind else self

    @property
    def signed_versions(self) -> tuple["Result", ...]:
        """Oldest first, without second readings."""
        return (*self.earlier_submissions, self) if self.is_signed else self.earlier_submissions

    @property
    def looked_over(self) -> float:
        """The share of the hotspot that was searched. The hotspot may have moved since."""
        field = self.hotspot.polygon_px
        if not self.look or not field.area:
            return 0
        return round(self.look.share * field.intersection(self.look.field_px).area / field.area, 2)

    @property
    def holds_peoples_work(self) -> bool:
        return bool(self.signed_versions) or any(each.is_peoples_work for each in self.all_figures)

    def to_dataframe(self) -> "DataFrame":
        """One row for each figure."""
        from mitocount.results.drawing import figures_table

        return figures_table(self)

    def density(self, cell_um: float = 50, blur_um: float = 250) -> np.ndarray:
        """Counted mitoses per mm², over the whole slide."""
        from mitocount.results.drawing import density

        return density(self, cell_um, blur_um)

    def _repr_html_(self) -> str:
        from mitocount.results.drawing import result_html

        return result_html(self)

    def model_post_init(self, _: Any) -> None:
        figures = self.__dict__["figures"] = SlideFigures(self.figures)
        figures.pixel_size = self.pixel_size

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, data: Any) -> Any:
        """It signed a range where only the score was settled. In the top band that is "at least N"."""
        if not isinstance(data, dict) or data.get("format_version") != 1:
            return data
        data = {**data, "format_version": 2}
        with suppress(LookupError, TypeError):  # what is malformed is named by the validation that follows
            data["region"] = {"left_out_mm2": {"blur": data["region"]["blurred_mm2"]}, **data["region"]}
            if data["count_range"] and data["score"] == data["scheme"]["bands"][-1]["score"]:
                data |= {"count": data["count_range"][0], "at_least": True}
            elif not data["count_range"] and data["reported_count"] is None:  # from too small an area
                data["at_least"] = True
        return data

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if (self.status == "reviewed") != self.is_signed:
            raise ValueError("a result is reviewed if and only if it has a submission")
        if self.blind and (not self.second_readings or self.second_readings[-1].is_signed):
            raise ValueError("a blind result needs a second reading that is not yet signed")
        return self
