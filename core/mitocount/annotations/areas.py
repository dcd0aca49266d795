"""What each shape that people drew encloses, and what its class makes of it."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import shapely
from shapely.geometry.base import BaseGeometry

from mitocount.annotations.classes import FIGURES, class_key, is_frame, is_other_tissue, meaning
from mitocount.annotations.columns import is_class_like
from mitocount.annotations.model import MARK, MASK_VALUE, Annotation
from mitocount.annotations.roles import UNCLASSIFIED, Role
from mitocount.base.errors import MitocountError
from mitocount.base.geometry import valid_area

MAX_OUTLINE_VERTICES = 1_000_000
_CELL_PX2 = 400.0**2
# A hand rarely ends a ring where it began. The gap is a share of the line's length.
_CLOSED_GAP = 0.05
# A line with no class whose ends lie this far apart is someone measuring.
_MEASURING_GAP = 0.4
_REGIONS = ("tumor", "excluded")
_MASK_CLASS = re.compile(r"\d+|#[0-9a-fA-F]{6}")
# What viewers call a shape until somebody names it.
_NO_NAME = re.compile(r"(annotation|region|roi|area|outline|layer|polygon|rectangle|ellipse|freehand)?\d*")


@dataclass(frozen=True, eq=False)
class Drawn:
    area: BaseGeometry
    label: str  # its class, else its name, else UNCLASSIFIED
    role: Role | None  # None if nobody has said
    id: str | None
    is_open: bool  # a line whose ends do not meet, so that `area` is only a guess
    is_only_named: bool


def sorted_areas(
    annotations: Iterable[Annotation], subject: object, roles: Mapping[str, Role]
) -> list[Drawn]:
    """Without points, straight lines, cells and our own hotspots."""
    shapes = list(filter(_may_be_region, annotations))
    if sum(shapely.get_num_coordinates([each.geometry for each in shapes])) > MAX_OUTLINE_VERTICES:
        raise MitocountError(
            subject, f"it has over {MAX_OUTLINE_VERTICES:,} vertices", "Simplify the outline"
        )
    answers = {class_key(label): role for label, role in roles.items()}
    keys = _class_keys([each for each in shapes if not each.label])
    # A mask's one value is tumour, unless it is of a cohort whose masks have several.
    by_value = any(map(_MASK_CLASS.fullmatch, roles))
    areas = []
    for each in shapes:
        label = (by_value and each.metadata.get(MASK_VALUE)) or _label(each, keys)
        for area, gap in _enclosed(each):
            role = answers.get(class_key(label)) or _usual_role(label, area)
            if not (role or (each.label and each.kind == "annotation")):
                role = answers.get(class_key(each.label or UNCLASSIFIED))
            if label != UNCLASSIFIED or gap < _MEASURING_GAP:
                is_only_named = not each.label and label != UNCLASSIFIED and not is_other_tissue(label)
                areas.append(Drawn(area, label, role, each.id, gap > _CLOSED_GAP, is_only_named))
    return areas


def _may_be_region(shape: Annotation) -> bool:
    if MARK in shape.metadata or isinstance(shape.geometry, shapely.Point | shapely.MultiPoint):
        return False
    # A classifier's regions, as against its cells.
    return (
        shape.kind == "annotation"
        or (shape.kind == "tile" and meaning(shape.label or "") in _REGIONS)
        or (bool(shape.label) and shape.geometry.area > _CELL_PX2)
    )


def _class_keys(unclassed: Sequence[Annotation]) -> list[str]:
    """Other programs keep the class in a property of any name."""
    values = defaultdict(set)
    for each in unclassed:
        for key, text in each.metadata.items():
            values[key].add(text)
    known = [key for key, said in values.items() if any(map(_is_tissue, said))]
    return sorted(known or (key for key, said in values.items() if len(said) > 1 and is_class_like(key)))


def _is_tissue(label: str) -> bool:
    return meaning(label) in _REGIONS or is_other_tissue(label)


def _label(shape: Annotation, keys: Sequence[str]) -> str:
    """What it goes by. The two doubtful kinds get names that our table does not know."""
    if shape.kind != "annotation":
        return f"{shape.label} ({shape.kind}s)"
    meant, named = meaning(shape.label or ""), shape.name or ""
    if meant in _REGIONS and _is_tissue(named) and (meaning(named) == "tumor") != (meant == "tumor"):
        return f"{shape.label} named {shape.name}"
    name = None if _NO_NAME.fullmatch(class_key(shape.name or "")) else shape.name
    return shape.label or next(filter(None, map(shape.metadata.get, keys)), None) or name or UNCLASSIFIED


def _usual_role(label: str, area: BaseGeometry) -> Role | None:
    meant = meaning(label)
    if meant == "tumor" or meant == "excluded":
        return meant
    return "ignored" if is_frame(label) or (meant in FIGURES and area.area <= _CELL_PX2) else None


def _enclosed(shape: Annotation) -> Iterator[tuple[BaseGeometry, float]]:
    """Each area, with the gap between the ends of the line that drew it."""
    if shape.is_area:
        yield valid_area(shape.geometry), 0
        return
    for line in shapely.get_parts(shape.geometry):
        xy = shapely.get_coordinates(line)
        if len(xy) > 2 and (area := valid_area(shapely.Polygon(xy))).area:
            yield area, math.dist(xy[0], xy[-1]) / line.length
