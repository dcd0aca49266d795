"""The countable region: the tumour outline, less what is excluded, less glass."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache

import shapely
from pydantic import Field
from shapely.geometry.base import BaseGeometry

from mitocount.annotations.areas import Drawn, sorted_areas
from mitocount.annotations.classes import class_key, is_other_tissue, meaning
from mitocount.annotations.model import MARK, Annotation
from mitocount.annotations.roles import (
    UNCLASSIFIED,
    ClassRoles,
    Role,
    UnknownClassError,
    given_roles,
    merged_roles,
)
from mitocount.base.documents import Record
from mitocount.base.errors import MitocountError
from mitocount.base.geometry import Area, only_areas

SELECTED = "selected annotations"
# Two areas that share a border overlap by their rounding.
_SLIVER_PX = 0.5
# Cutting into an outline that overhangs the slide's edge can leave a scrap beyond it.
_SCRAP_PX2 = 100.0**2


class Outline(Record):
    """The tumour less its excluded parts, and the classes that drew it."""

    polygon_px: Area
    tumor_classes: tuple[str, ...] = ()
    excluded_classes: tuple[str, ...] = ()
    unused_classes: tuple[str, ...] = ()
    # The QuPath objects that drew the tumour, and whether they were picked by hand and not by class.
    object_ids: tuple[str, ...] = ()
    selected: bool = False
    # Drawn in the image that holds the result, so that deleting it there deletes it.
    in_image: bool = Field(False, exclude_if=lambda drawn: not drawn)
    class_roles: Mapping[str, Role] = Field(default_factory=dict)  # what the user said of classes

    def __hash__(self) -> int:
        return hash(self.polygon_px)

    @property
    def known_roles(self) -> dict[str, Role]:
        """For drawing it again. Format 1 kept a user's answers only among the tumour's classes."""
        own = [label for label in self.tumor_classes if meaning(label) != "tumor"]
        named = given_roles(tumor=[label for label in own if label not in (SELECTED, UNCLASSIFIED)])
        return merged_roles(named, self.class_roles)


@lru_cache(16)
def _shared(one: BaseGeometry, other: BaseGeometry) -> BaseGeometry:
    return only_areas(one.intersection(other))


def drawn_areas(annotations: Iterable[Annotation]) -> list[Annotation]:
    """Those that people drew, and so neither cells nor our own hotspots."""
    return [a for a in annotations if a.kind == "annotation" and a.is_area and MARK not in a.metadata]


def outline_of(
    annotations: Iterable[Annotation],
    subject: object,
    tumor_classes: Collection[str] = (),
    *,
    class_roles: ClassRoles = None,
) -> Outline:
    """The outline that a file must hold."""
    outline = outline_if_any(annotations, subject, given_roles(class_roles, tumor_classes))
    if outline is None:
        raise MitocountError(subject, "the outline is empty: it encloses no area", "Draw around the tumour")
    return outline


def outline_if_any(
    annotations: Iterable[Annotation],
    subject: object,
    class_roles: ClassRoles = None,
    selected_ids: Collection[str] = (),
) -> Outline | None:
    """The selected areas, else those of tumour, less the excluded ones. None if nothing drawn bears on it."""
    roles = given_roles(class_roles)
    areas = sorted_areas(annotations, subject, roles)
    tumor, excluded = _with_role(areas, "tumor"), _with_role(areas, "excluded")
    selected = [each for each in areas if each.id in selected_ids and each.role != "excluded"]
    if not selected and any(each.id in selected_ids for each in excluded):
        raise MitocountError(
            "the selection", "it holds only areas that are never counted", "Select the tumour, or nothing"
        )
    unknown = _with_role(areas, None)
    if selected:
        tumor = selected
        unknown = [e for e in unknown if e.id not in selected_ids and e.label != UNCLASSIFIED]
    elif not tumor:
        # A name cannot set an area apart where there is no other.
        tumor = [e for e in unknown if e.label == UNCLASSIFIED or (e.is_only_named and len(areas) == 1)]
        taken = set(tumor)
        unknown = [each for each in unknown if each not in taken]

    inside, outside = _union(tumor, subject), _union(excluded, subject)
    polygon = only_areas(inside.difference(outside))
    if doubtful := _doubtful(unknown, polygon, outside, may_add=not selected):
        raise UnknownClassError(subject, doubtful)
    if not tumor and (left := _labels(excluded + unknown)):
        raise MitocountError(
            subject,
            f"the outline has no tumour, only {', '.join(left[:10])}",
            "Draw around the tumour and class it as Tumor, or name its class with --tumor-class",
        )
    if not tumor:
        return None
    if polygon.is_empty:
        cause = "the excluded classes cover all of it" if inside.area else "it encloses no area"
        raise MitocountError(subject, f"the outline is empty: {cause}", "Draw around the tumour")
    used = {*_labels(tumor), *_labels(excluded)}
    return Outline(
        polygon_px=polygon,
        tumor_classes=(SELECTED,) if selected else _labels(tumor),
        excluded_classes=_labels(excluded),
        unused_classes=tuple(label for label in _labels(areas) if label not in used),
        object_ids=tuple(sorted({each.id for each in tumor if each.id})),
        selected=bool(selected),
        class_roles=roles,
    )


def _with_role(areas: Sequence[Drawn], role: Role | None) -> list[Drawn]:
    return [each for each in areas if each.role == role]


def _labels(areas: Sequence[Drawn]) -> tuple[str, ...]:
    return tuple(sorted({each.label for each in areas}))


def _union(areas: Sequence[Drawn], subject: object) -> BaseGeometry:
    for each in areas:
        if each.is_open:
            centre = each.area.centroid
            raise MitocountError(
                subject,
                f"the line classed {each.label[:60]!r} near x={centre.x:.0f}, y={centre.y:.0f} is not closed",
                "Draw it as an area, or delete it, or give it a class that you name with --ignore-class",
            )
    return shapely.union_all([each.area for each in areas])


def _doubtful(
    unknown: Sequence[Drawn], region: BaseGeometry, excluded: BaseGeometry, *, may_add: bool
) -> set[str]:
    """The classes that would change the region if they were tumour, or if they were excluded."""
    by_class = defaultdict(list)
    for each in unknown:
        by_class[class_key(each.label)].append(each)
    found = set()
    for areas in by_class.values():
        label, area = areas[0].label, shapely.union_all([each.area for each in areas])
        if may_add and not is_other_tissue(label):
            changed = area.difference(excluded)
            # An area with no class could only be more tumour.
            changed = changed.difference(region) if label == UNCLASSIFIED else changed
        else:
            changed = area.intersection(region)
        parts = shapely.get_parts(changed)
        if (shapely.area(parts) > _SLIVER_PX * shapely.length(parts) / 2).any():
            found.add(label)
    return found


def check_on_slide(name: str, outline: Outline, size_px: tuple[int, int]) -> None:
    pieces = shapely.get_parts(outline.polygon_px)
    is_off = ~shapely.intersects(shapely.box(0.01, 0.01, size_px[0] - 0.01, size_px[1] - 0.01), pieces)
    lost = [piece.centroid for piece in pieces[is_off] if piece.area > _SCRAP_PX2]
    if is_off.all() or lost:
        what = "the outline" if is_off.all() else f"the tumour near x={lost[0].x:.0f}, y={lost[0].y:.0f}"
        raise MitocountError(
            name,
            f"{what} lies off the slide ({size_px[0]} × {size_px[1]} px)",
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
