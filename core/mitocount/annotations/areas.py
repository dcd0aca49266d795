"""What each shape that people drew encloses, and what its class makes of it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import shapely
from shapely.geometry.base import BaseGeometry

from mitocount.annotations.classes import FIGURES, class_key, is_frame, meaning
from mitocount.annotations.model import MARK, Annotation
from mitocount.annotations.roles import UNCLASSIFIED, Role
from mitocount.base.errors import MitocountError
from mitocount.base.geometry import valid_area

MAX_OUTLINE_VERTICES = 1_000_000
_CELL_PX2 = 400.0**2
# A hand rarely ends a ring where it began. The gap is a share of the line's length.
_CLOSED_GAP = 0.05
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
    shapes = [
        each
        for each in annotations
        if each.kind == "annotation"
        and MARK not in each.metadata
        and shapely.get_dimensions(each.geometry) > 0
    ]
    if sum(shapely.get_num_coordinates([each.geometry for each in shapes])) > MAX_OUTLINE_VERTICES:
        raise MitocountError(
            subject, f"it has over {MAX_OUTLINE_VERTICES:,} vertices", "Simplify the outline"
        )
    answers = {class_key(label): role for label, role in roles.items()}
    areas = []
    for each in shapes:
        name = None if _NO_NAME.fullmatch(class_key(each.name or "")) else each.name
        label = each.label or name or UNCLASSIFIED
        for area, is_open in _enclosed(each):
            role = answers.get(class_key(label)) or _usual_role(label, area)
            if not (role or each.label):
                role = answers.get(class_key(UNCLASSIFIED))
            # With no class, an open line is someone measuring.
            if not (is_open and label == UNCLASSIFIED and _gap(each.geometry) > 5 * _CLOSED_GAP):
                areas.append(Drawn(area, label, role, each.id, is_open, bool(name and not each.label)))
    return areas


def _usual_role(label: str, area: BaseGeometry) -> Role | None:
    meant = meaning(label)
    if meant == "tumor" or meant == "excluded":
        return meant
    return "ignored" if is_frame(label) or (meant in FIGURES and area.area <= _CELL_PX2) else None


def _enclosed(shape: Annotation) -> Iterator[tuple[BaseGeometry, bool]]:
    if shape.is_area:
        yield valid_area(shape.geometry), False
        return
    for line in shapely.get_parts(shape.geometry):
        xy = shapely.get_coordinates(line)
        if len(xy) > 2 and (area := valid_area(shapely.Polygon(xy))).area:
            yield area, _gap(line) > _CLOSED_GAP


def _gap(line: BaseGeometry) -> float:
    start, end = shapely.points(shapely.get_coordinates(line)[[0, -1]])
    return float(start.distance(end) / line.length)
