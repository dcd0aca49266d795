"""ASAP's XML. A group is a class."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import shapely

from mitocount.annotations import shapes
from mitocount.annotations.classes import meaning
from mitocount.annotations.geojson import class_color
from mitocount.annotations.markup import vertex
from mitocount.annotations.model import Annotation, Contents, Shape, hex_color, parse_color
from mitocount.base.errors import MitocountError
from mitocount.base.geometry import valid_area

# Metadata that holds nested groups, outermost first, so that they can be written back.
GROUPS = "ASAP groups"
_NONE = "None"
_MOST_NESTED = 100
_DEFAULT_COLOR = (0xF4, 0xFA, 0x58)
_SHAPES: dict[str, Shape] = {"spline": "spline", "rectangle": "rectangle", "measurement": "ruler"}
_BUILDERS = {
    "dot": shapes.dots,
    "pointset": shapes.dots,
    "polygon": shapes.polygon,
    "spline": shapes.polygon,
    "rectangle": lambda xy: shapes.box(xy) if len(xy) == 2 else shapes.polygon(xy),
    "measurement": shapes.line,
    "none": shapes.polygon,
}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def from_asap(root: Element, subject: object) -> Contents:
    groups = {group.get("Name", ""): group for group in root.iterfind("AnnotationGroups/Group")}
    annotations, unread, used = [], [], set()
    for number, element in enumerate(root.iter("Annotation"), 1):
        try:
            used.update(lineage := _lineage(element, groups))
            if next(element.iter("Coordinate"), None) is None:
                unread.append(f"annotation {number}, which has no coordinates")
            else:
                annotations.append(_read(element, lineage, groups))
        except ValueError as error:
            raise MitocountError(
                subject, f"annotation {number} is not valid ({error!s:.100})", "Save it again in ASAP"
            ) from error
    unread += [f"the empty group {name!r}" for name in groups if name not in used]
    if root.find("AnnotationGroups/Group/Attributes/*") is not None:
        unread.append("the attributes of groups")
    return Contents(annotations, unread=tuple(unread))


def _read(element: Element, lineage: list[str], groups: Mapping[str, Element]) -> Annotation:
    kind = element.get("Type", "").lower()
    if kind not in _BUILDERS:
        raise ValueError(f"the type {element.get('Type')!r} is unknown")
    if any(each is not element for each in element.iter("Annotation")):
        raise ValueError("it holds another annotation")
    coordinates = sorted(element.iter("Coordinate"), key=lambda each: float(each.get("Order", 0)))
    group = groups.get(lineage[-1]) if lineage else None
    own_color = parse_color(element.get("Color"))
    color = None if group is None else parse_color(group.get("Color"))
    return Annotation(
        _BUILDERS[kind]([vertex(each) for each in coordinates]),
        label=_label(lineage),
        name=element.get("Name") or None,
        color=color,
        shape=_SHAPES.get(kind),
        metadata={GROUPS: json.dumps(lineage, ensure_ascii=False)} if len(lineage) > 1 else {},
        extras={} if own_color in (None, _DEFAULT_COLOR) else {"color": list(own_color or ())},
    )


def _lineage(element: Element, groups: Mapping[str, Element]) -> list[str]:
    names: list[str] = []
    while (name := element.get("PartOfGroup") or _NONE) not in (_NONE, *names):
        if len(names) == _MOST_NESTED:
            raise ValueError(f"its groups are nested over {_MOST_NESTED} deep")
        names.insert(0, name)
        element = groups.get(name, Element("Group"))
    return names


def _label(lineage: list[str]) -> str | None:
    """Tumor > Mitosis and Mitosis > Atypical hold mitoses, and Rejected > Mitosis does not."""
    start = 0
    for index, meant in enumerate(map(meaning, lineage)):
        if meant != "other":
            start = index
        if meant in ("excluded", "rejected", "candidate", "unsure"):
            break
    return ": ".join(lineage[start:]) or None


def fit_asap(annotation: Annotation) -> list[Annotation]:
    """An ASAP annotation is one ring, one line or a set of points."""
    if shapes.is_point(annotation):
        return [annotation]
    if annotation.is_area and shapely.get_num_interior_rings(shapely.get_parts(annotation.geometry)).any():
        annotation = replace(annotation, geometry=valid_area(annotation.geometry))
    return [each for each in shapes.parts_of(annotation) if not each.geometry.is_empty]


def format_asap(annotations: Iterable[Annotation]) -> str:
    root = Element("ASAP_Annotations")
    listed, declared = SubElement(root, "Annotations"), SubElement(root, "AnnotationGroups")
    parents: dict[str, str] = {}
    for each in annotations:
        lineage = _lineage_to_write(each, parents)
        for parent, name in zip([_NONE, *lineage], lineage, strict=False):
            # ASAP discards a whole file that names an undeclared group.
            if name not in parents:
                parents[name] = parent
                color = hex_color(class_color(each))
                SubElement(
                    SubElement(declared, "Group", Name=name, PartOfGroup=parent, Color=color), "Attributes"
                )
        element = SubElement(
            listed,
            "Annotation",
            Name=each.name or "",
            Type=_type(each),
            PartOfGroup=lineage[-1] if lineage else _NONE,
            Color=hex_color(parse_color(each.extras.get("color")) or _DEFAULT_COLOR),
        )
        holder = SubElement(element, "Coordinates")
        xy = shapes.one_ring(each.geometry) if each.is_area else shapely.get_coordinates(each.geometry)
        for order, (x, y) in enumerate(xy.tolist()):
            SubElement(holder, "Coordinate", Order=str(order), X=repr(x), Y=repr(y))
    indent(root, "\t")
    return _NOT_XML.sub("\ufffd", f'<?xml version="1.0"?>\n{tostring(root, "unicode")}\n')


def _lineage_to_write(annotation: Annotation, parents: Mapping[str, str]) -> list[str]:
    """The groups that it came from, unless it was classed anew since or another group took their names."""
    try:
        lineage = [str(name) for name in json.loads(annotation.metadata[GROUPS])]
    except (KeyError, ValueError, TypeError, RecursionError):
        lineage = []
    links = zip([_NONE, *lineage], lineage, strict=False)
    if _label(lineage) == annotation.label and all(parents.get(name, up) == up for up, name in links):
        return lineage
    return [annotation.label] if annotation.label and annotation.label != _NONE else []


def _type(annotation: Annotation) -> str:
    if shapes.is_point(annotation):
        return "Dot" if isinstance(annotation.geometry, shapely.Point) else "PointSet"
    if not annotation.is_area:
        return "Measurement"
    if annotation.shape == "spline":
        return "Spline"
    return "Rectangle" if shapes.is_box(annotation.geometry) else "Polygon"
