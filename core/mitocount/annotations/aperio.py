"""Aperio ImageScope's XML, and HALO's, which differs in its lines and its origin. A layer is a class."""

import re
from dataclasses import replace
from xml.etree.ElementTree import Element

import shapely

from mitocount.annotations import shapes
from mitocount.annotations.markup import vertex
from mitocount.annotations.model import Annotation, Color, Contents
from mitocount.base.errors import MitocountError
from mitocount.base.geometry import only_areas, valid_area

_TYPES = {"0": "polygon", "1": "rectangle", "2": "ellipse", "3": "arrow", "4": "ruler", "5": "pin"}


def from_aperio(root: Element, subject: object) -> Contents:
    annotations: list[Annotation] = []
    unread = []
    is_halo = root.find("Annotation/Regions/Region/Vertices/V") is not None
    layers = [each for each in root.iterfind("Annotation") if each.find("*/Region/Vertices/*") is not None]
    for number, layer in enumerate(root.iterfind("Annotation"), 1):
        # People keep tumour and what is not apart by layer, often without naming either.
        unnamed = f"Layer {layer.get('Id', number)}" if len(layers) > 1 else None
        drawn, cut = [], []
        for region in layer.iter("Region"):
            where = f"region {region.get('Id', '')} of layer {number}"
            if region.find("Vertices/*") is None:
                unread.append(f"{where}, which has no vertices")
                continue
            try:
                read = _read(region, layer, unnamed, is_halo)
            except ValueError as error:
                raise MitocountError(
                    subject,
                    f"{where} is not valid ({error!s:.100})",
                    f"Save it again in {'HALO' if is_halo else 'ImageScope'}",
                ) from error
            if region.get("NegativeROA") == "1":
                cut.append(read)
            else:
                drawn.append(read)
        annotations += _with_holes(drawn, cut)
    return Contents(annotations, unread=tuple(unread), frame="halo" if is_halo else "scanner")


def _read(region: Element, layer: Element, unnamed: str | None, is_halo: bool) -> Annotation:
    xy = [vertex(each) for each in region.iterfind("Vertices/*")]
    kind = _TYPES.get(region.get("Type", "0"), region.get("Type", "").lower())
    if kind not in _TYPES.values():
        raise ValueError(f"the type {kind!r} is unknown")
    if kind == "ellipse":
        geometry = shapes.ellipse(xy)
    elif kind in ("arrow", "ruler") or (is_halo and kind == "polygon" and xy[0] != xy[-1]):
        geometry = shapes.line(xy)
    elif kind == "pin":
        geometry = shapes.dots(xy)
    else:
        geometry = shapes.box(xy) if kind == "rectangle" and len(xy) == 2 else shapes.polygon(xy)
    attributes = {
        each.get("Name", ""): each.get("Value", "")
        for holder in (layer, region)
        for each in holder.iterfind("Attributes/Attribute")
    }
    # People name a layer, or the description under it, or each region.
    described = layer.find("Attributes/Attribute")
    description = None if described is None else described.get("Value") or described.get("Name")
    text = region.get("Text") or None
    label = layer.get("Name") or (None if description == "Description" else description) or text
    if not unnamed and re.fullmatch(r"Layer \d+", label or ""):
        label = None  # HALO's name for a layer that nobody named
    color = _color(layer)
    return Annotation(
        geometry,
        label=label,
        name=text or (None if label else unnamed and f"Unnamed {unnamed.lower()}"),
        color=color if label else None,
        extras={"color": list(color)} if color and not label else {},
        shape="ellipse" if kind == "ellipse" else "ruler" if kind == "ruler" else None,
        metadata={key: value for key, value in {"layer": layer.get("Id"), **attributes}.items() if value},
    )


def _color(layer: Element) -> Color | None:
    if not layer.get("LineColor", "").isdecimal():
        return None
    packed = int(layer.attrib["LineColor"])
    return packed & 255, packed >> 8 & 255, packed >> 16 & 255


def _with_holes(drawn: list[Annotation], cut: list[Annotation]) -> list[Annotation]:
    """The negative pen cuts holes in its own layer. A cut that meets nothing there is kept, to be ignored."""
    holes = [valid_area(each.geometry) if each.is_area else shapely.Polygon() for each in cut]
    unused = set(range(len(holes)))
    kept = []
    for each in drawn:
        area = valid_area(each.geometry) if each.is_area else shapely.Polygon()
        # An island drawn inside a hole is not cut away with it.
        met = [i for i, hole in enumerate(holes) if area.intersection(hole).area and not hole.covers(area)]
        unused -= set(met)
        if met:
            left = only_areas(area.difference(shapely.union_all([holes[i] for i in met])))
            each = replace(each, geometry=left, shape=None)
        kept.append(each)
    return kept + [replace(cut[index], label="Ignore*", color=None) for index in sorted(unused)]
