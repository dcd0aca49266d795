"""What one slide holds for a dataset, before any patch is cut."""

import hashlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from shapely.geometry.base import BaseGeometry

from mitocount.annotations.classes import meaning
from mitocount.annotations.points import as_points
from mitocount.base.frames import PixelSize
from mitocount.base.text import plain
from mitocount.datasets.cases import CaseRow
from mitocount.datasets.marks import Marks, is_disputed, marks_of
from mitocount.datasets.sources import Source
from mitocount.datasets.tiling import Cutting, Tile, check_slide, complete_areas, tiles_of
from mitocount.slides.opening import open_slide
from mitocount.slides.tissue import find_tissue


@dataclass(frozen=True)
class Survey:
    source: Source
    row: CaseRow
    pixel_size: PixelSize
    fingerprint: str
    marks: Marks
    regions_um: BaseGeometry
    complete_um: BaseGeometry
    tissue_um: BaseGeometry
    unknown_classes: Collection[str]

    def tiles(self, cutting: Cutting, is_test: bool) -> Iterator[Tile]:
        if is_test and not self.regions_um.is_empty:
            return tiles_of(self.regions_um, None, cutting)
        return tiles_of(self.complete_um, self.tissue_um, cutting)


def survey(source: Source, row: CaseRow, cutting: Cutting, mpp: float | None) -> Survey:
    with open_slide(source.slide, source.pixel_size if mpp is None else mpp) as slide:
        annotations, pixel_size = source.annotations(slide), slide.pixel_size
        marks = marks_of(annotations, pixel_size, cutting.classes)
        check_slide(slide, marks, cutting.mpp)
        points = [each for each in as_points(annotations) if each.label and not is_disputed(each)]
        labels = {each.label or "" for each in points} - {""}
        return Survey(
            source,
            row,
            pixel_size,
            hashlib.sha256(slide.overview.tobytes()).hexdigest(),
            marks,
            *complete_areas(slide, annotations, marks.mitoses, cutting),
            pixel_size.to_um(find_tissue(slide.name, slide.overview, slide.size_px, pixel_size)),
            {e for e in labels if meaning(e) == "other" and plain(e) not in map(plain, cutting.classes)},
        )
