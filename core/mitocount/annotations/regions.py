"""The countable region: the tumour outline, less what is excluded, less glass."""

from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Literal

import shapely
from shapely.geometry.base import BaseGeometry

from mitocount.annotations.classes import meaning
from mitocount.annotations.model import MARK, Annotation
from mitocount.base.documents import Record
from mitocount.base.errors import MitocountError
from mitocount.base.geometry import Area, only_areas, valid_area
from mitocount.base.text import plain

MAX_OUTLINE_VERTICES = 1_000_000
UNCLASSIFIED = "(no class)"


class Outline(Record):
    """The tumour less its excluded parts, and the classes that drew it."""

    polygon_px: Area
    tumor_classes: tuple[str, ...] = ()
    excluded_classes: tuple[str, ...] = ()
    unused_classes: tuple[str, ...] = ()
    # The QuPath objects that drew the tumour, and whether they were picked by hand and not by class.
    object_ids: tuple[str, ...] = ()
    selected: bool = False


class Region(Record):
    source: Literal["outline", "tissue"]
    area_mm2: float
    blurred_mm2: float  # left out of the area
    outline: Outline | None


@lru_cache(16)
def _shared(one: BaseGeometry, other: BaseGeometry) -> BaseGeometry:
    return only_areas(one.intersection(other))


def drawn_areas(annotations: Iterable[Annotation]) -> list[Annotation]:
    """Those that people drew, and so neither cells nor our own hotspots."""
    return [a for a in annotations if a.kind == "annotation" and a.is_area and MARK not in a.metadata]


def outline_of(
    annotations: Iterable[Annotation], subject: object, tumor_classes: Collection[str] = ()
) -> Outline:
    """Areas classed as tumour are the outline. Where there are none, those with no class are."""
    areas = drawn_areas(annotations)
    if sum(shapely.get_num_coordinates([each.geometry for each in areas])) > MAX_OUTLINE_VERTICES:
        raise MitocountError(
            subject, f"it has over {MAX_OUTLINE_VERTICES:,} vertices", "Simplify the outline"
        )
    labels = {each.label or UNCLASSIFIED for each in areas}
    if tumor_classes:
        tumor = {label for label in labels if plain(label) in map(plain, tumor_classes)}
    else:
        tumor = {label for label in labels if meaning(label) == "tumor"} or labels & {UNCLASSIFIED}
    if labels and not tumor:
        raise MitocountError(
            subject,
            f"the outline has no tumour, only {', '.join(sorted(labels))}",
            "Class the tumour as Tumor, or name its class with --tumor-class",
        )
    excluded = {label for label in labels - tumor if meaning(label) == "excluded"}
    inside, outside = (
        shapely.union_all(
            [valid_area(each.geometry) for each in areas if (each.label or UNCLASSIFIED) in chosen]
        )
        for chosen in (tumor, excluded)
    )
    polygon = only_areas(inside.difference(outside))
    if polygon.is_empty:
        cause = "the excluded classes cover all of it" if inside.area else "it encloses no area"
        raise MitocountError(subject, f"the outline is empty: {cause}", "Draw around the tumour")
    return Outline(
        polygon_px=polygon,
        tumor_classes=tuple(sorted(tumor)),
        excluded_classes=tuple(sorted(excluded)),
        unused_classes=tuple(sorted(labels - tumor - excluded)),
        object_ids=tuple(sorted(a.id for a in areas if a.id and (a.label or UNCLASSIFIED) in tumor)),
    )


def check_on_slide(name: str, outline: Outline, size_px: tuple[int, int]) -> None:
    if not shapely.box(0.01, 0.01, size_px[0] - 0.01, size_px[1] - 0.01).intersects(outline.polygon_px):
        raise MitocountError(
            name,
            f"the outline lies off the slide ({size_px[0]} × {size_px[1]} px)",
            "Use this slide's outline, in level-0 pixels",
        )


def tumor_tissue(name: str, tissue_px: BaseGeometry, outline: Outline | None) -> BaseGeometry:
    """The tissue inside the outline, or all of it where there is none."""
    if tissue_px.is_empty:
        raise MitocountError(name, "it is blank: no H&E-stained tissue was found", "Check the scan")
    inside = _shared(tissue_px, outline.polygon_px) if outline else tissue_px
    if inside.is_empty:
        raise MitocountError(name, "the outline holds only glass, no tissue", "Use this slide's outline")
    return inside
