"""Detections, with the area that was scanned for them."""

from typing import Self

from pydantic import Field, model_validator

from mitocount.base.documents import Document, Record
from mitocount.base.frames import PixelSize
from mitocount.base.geometry import Area
from mitocount.figures.figure import Figure

MAX_FIGURES = 500_000


class SlideInfo(Record):
    name: str = Field(max_length=1000)
    width_px: int = Field(gt=0, le=10**7)
    height_px: int = Field(gt=0, le=10**7)
    overview_sha256: str = ""  # tells a new scan from the one that the figures were found on

    @property
    def size_px(self) -> tuple[int, int]:
        return self.width_px, self.height_px


class ModelInfo(Record):
    name: str
    sha256: str
    mitosis_threshold: float
    candidate_threshold: float
    false_alarms_per_mm2: float | None = Field(None, ge=0, le=1e6)


class Scan(Document):
    slide: SlideInfo
    pixel_size: PixelSize
    model: ModelInfo
    tissue_px: Area
    scanned_px: Area
    blurred_px: Area
    figures: tuple[Figure, ...] = Field(max_length=MAX_FIGURES)

    @property
    def all_figures(self) -> tuple[Figure, ...]:
        return self.figures

    @model_validator(mode="after")
    def _has_distinct_ids(self) -> Self:
        if len({each.id for each in self.all_figures}) < len(self.all_figures):
            raise ValueError("two figures share an id")
        return self

    def with_figures(self, figures: "tuple[Figure, ...] | list[Figure]") -> "Scan":
        """The scan alone, without whatever a result derived from the old figures."""
        fields = {name: getattr(self, name) for name in Scan.model_fields}
        return Scan.model_construct(**{**fields, "figures": tuple(figures)})
