"""Detections, with the area that was scanned for them."""

from typing import Annotated, Literal, Self

import numpy as np
import shapely
from pydantic import Field, model_validator
from shapely.geometry.base import BaseGeometry

from mitocount.base.documents import Document, Record
from mitocount.base.frames import PixelSize
from mitocount.base.geometry import Area
from mitocount.figures.figure import MERGE_RADIUS_UM, Figure, positions_px
from mitocount.slides import identity
from mitocount.slides.source import PixelSource
from mitocount.slides.tissue import find_tissue

MAX_FIGURES = 500_000
MOST_DOUBTFUL_SHARE = 0.2
_FIGURES_COMPARED = 40

# Why tissue was left out, and why tissue that was counted may hide mitoses.
Flaw = Literal["blur", "ink", "fold", "unread"]
Doubt = Literal["faded", "swapped", "soft"]

_Sketch = dict[
    Annotated[str, Field(pattern=r"^\d{1,9}$")], Annotated[str, Field(pattern=r"^[A-Za-z0-9+/]{768}$")]
]


def _is_unset(value: object) -> bool:
    return not value


class SlideInfo(Record):
    name: str = Field(max_length=1000)
    width_px: int = Field(gt=0, le=10**7)
    height_px: int = Field(gt=0, le=10**7)
    overview_sha256: str = ""
    sketch: _Sketch = Field({}, exclude_if=_is_unset)

    @classmethod
    def of(cls, source: PixelSource) -> "SlideInfo":
        return cls(
            name=source.name,
            width_px=source.size_px[0],
            height_px=source.size_px[1],
            overview_sha256=identity.digest_of(source),
            sketch=identity.sketch_of(source),
        )

    def has_pixels_of(self, other: "SlideInfo") -> bool | None:
        """None where they cannot tell, as for a result of version 0.2.0, which has no sketch."""
        if self.size_px != other.size_px:
            return False
        if self.overview_sha256 and self.overview_sha256 == other.overview_sha256:
            return True
        likeness = identity.likeness(self.sketch, other.sketch)
        return None if likeness is None else likeness >= identity.LEAST_LIKENESS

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
    flawed_px: dict[Literal["ink", "fold", "unread"], Area] = Field({}, exclude_if=_is_unset)
    doubtful_px: dict[Doubt, Area] = Field({}, exclude_if=_is_unset)
    checks_version: int = Field(0, exclude_if=_is_unset)  # of the checks of focus, stain and ink

    @property
    def left_out_px(self) -> dict[Flaw, BaseGeometry]:
        """Tissue in which mitoses cannot be seen, by cause. No place has two causes."""
        nothing = shapely.MultiPolygon()
        return {"blur": self.blurred_px, "ink": nothing, "fold": nothing, "unread": nothing, **self.flawed_px}  # type: ignore[dict-item]

    def doubts_in(self, region_px: BaseGeometry) -> tuple[Doubt, ...]:
        """Why a count of this region may be too low, so that only the top score can be given."""
        most = MOST_DOUBTFUL_SHARE * region_px.area
        return tuple(
            why for why, area in self.doubtful_px.items() if region_px.intersection(area).area > most
        )

    @property
    def doubts(self) -> tuple[Doubt, ...]:
        """Those of all the tissue that was scanned."""
        return self.doubts_in(self.tissue_px.intersection(self.scanned_px)) if self.doubtful_px else ()

    def is_of(self, source: PixelSource) -> bool:
        """Whether these pixels are this scan's slide. The source need hold no more than its overview."""
        if (is_same := self.slide.has_pixels_of(SlideInfo.of(source))) is not None:
            return is_same
        tissue_px = find_tissue(source.name, source.overview, source.size_px, source.pixel_size)
        if not identity.same_shape(self.tissue_px, tissue_px):
            return False
        is_shown = identity.shows_figures(source, self._surest_px(self.scanned_px), self.pixel_size)
        return self._has_a_shape if is_shown is None else is_shown

    def is_same_slide(self, other: "Scan") -> bool:
        if (is_same := self.slide.has_pixels_of(other.slide)) is not None:
            return is_same
        if not identity.same_shape(self.tissue_px, other.tissue_px):
            return False
        radius_px = MERGE_RADIUS_UM / self.pixel_size.um.min()
        found = [
            shapely.dwithin(
                shapely.multipoints(positions_px(two.all_figures)),
                shapely.points(one._surest_px(two.scanned_px)),
                radius_px,
            )
            for one, two in ((self, other), (other, self))
        ]
        if shares := [np.mean(each) for each in found if len(each)]:
            return bool(max(shares) >= 0.5)
        return self._has_a_shape or self.slide.overview_sha256 == other.slide.overview_sha256

    def _surest_px(self, within_px: BaseGeometry) -> np.ndarray:
        detected = [each for each in self.all_figures if each.origin == "detector"]
        xy_px = positions_px(sorted(detected, key=lambda each: -(each.score or 0)))
        return xy_px[shapely.intersects_xy(within_px, xy_px)][:_FIGURES_COMPARED]

    @property
    def _has_a_shape(self) -> bool:
        """Tissue that fills the image has the shape of every other such image."""
        return not identity.same_shape(self.tissue_px, shapely.box(0, 0, *self.slide.size_px))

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
