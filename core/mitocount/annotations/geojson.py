"""GeoJSON as QuPath 0.2 to 0.7 writes and reads it."""

import json
import math
import zlib
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import shapely
from shapely.geometry import mapping
from shapely.geometry.base import BaseGeometry

from mitocount.annotations.model import Annotation, Color, optional_text, parse_color
from mitocount.base.errors import MitocountError
from mitocount.base.geometry import MALFORMED, fault_text, read_geometry, valid_area
from mitocount.base.text import plain

_OLD_KINDS = {"PathDetectionObject": "detection", "PathCellObject": "cell", "PathTileObject": "tile"}
_DRAWN_WITH = ("rectangle", "spline", "ruler")
_CLASS_KEYS = ("classification", "class", "label", "classname", "category")
_KNOWN_PROPERTIES = {
    *("classification", "class", "label", "measurements", "score", "objectType", "object_type"),
    *("childObjects", "isLocked", "color", "name", "metadata", "image", "shape", "isMissing"),
}


def from_geojson(document: Any, subject: object) -> list[Annotation]:
    """Read a FeatureCollection, a list of features, one feature or one bare geometry."""
    features = document.get("features", [document]) if isinstance(document, dict) else document
    if not isinstance(features, list) or (features and not _is_typed(features[0])):
        raise MitocountError(
            subject,
            "it is not GeoJSON, or any other JSON that mitocount reads",
            "Export the objects from QuPath as GeoJSON",
        )
    annotations = []
    for number, feature in enumerate(features, 1):
        try:
            annotations += _read_feature(feature)
        except MALFORMED as error:
            raise MitocountError(
                subject,
                f"object {number} is not valid GeoJSON ({fault_text(error)})",
                "Export it again from QuPath",
            ) from error
    return annotations


def _is_typed(feature: Any) -> bool:
    return isinstance(feature, dict) and "type" in feature


def _read_feature(feature: dict[str, Any]) -> list[Annotation]:
    geometry = feature["geometry"] if feature["type"] == "Feature" else feature
    properties = feature.get("properties") or {}
    # A class that went unread would make the object a mitosis, or a tumour.
    given = {plain(key): value for key, value in properties.items() if value not in (None, "", {})}
    label, color = _read_class(next((given[key] for key in _CLASS_KEYS if key in given), None))
    measurements = properties.get("measurements") or {}
    if isinstance(measurements, list):
        measurements = {each["name"]: each["value"] for each in measurements}
    if "score" in given:
        measurements = {"score": given["score"], **measurements}
    identifier = optional_text(feature.get("id"))
    is_old_kind = identifier is not None and identifier.startswith("Path") and identifier.endswith("Object")
    kind = properties.get("objectType") or properties.get("object_type") or _OLD_KINDS.get(identifier or "")
    children = [child for each in properties.get("childObjects", ()) for child in _read_feature(each)]
    if kind == "root":
        return children
    extras = {key: properties[key] for key in ("isLocked", "isMissing", "color") if properties.get(key)}
    extras |= {
        key: held[key] for key, held in (("plane", geometry), ("nucleusGeometry", feature)) if key in held
    }
    # Other programs put anything among the properties.
    metadata = {key: value for key, value in properties.items() if key not in _KNOWN_PROPERTIES}
    metadata |= properties.get("metadata") or {}
    drawn_with = properties.get("shape") if properties.get("shape") in _DRAWN_WITH else None
    read = read_geometry(geometry)
    parts = _members(read)
    return [
        Annotation(
            part,
            label=label,
            name=optional_text(properties.get("name")),
            id=None if is_old_kind or len(parts) > 1 else identifier,
            color=color,
            kind=str(kind or "annotation"),
            shape="ellipse" if geometry.get("isEllipse") else drawn_with,
            image=str(properties["image"]) if properties.get("image") else None,
            measurements={
                key: math.nan if value is None else float(value) for key, value in measurements.items()
            },
            metadata={
                key: value if isinstance(value, str) else json.dumps(value)
                for key, value in metadata.items()
                if value is not None
            },
            extras=extras,
        )
        for part in parts
    ] + children


def _members(geometry: BaseGeometry) -> list[BaseGeometry]:
    if isinstance(geometry, shapely.GeometryCollection):
        return [member for each in geometry.geoms for member in _members(each)]
    return [geometry]


def _read_class(classification: Any) -> tuple[str | None, Color | None]:
    if not isinstance(classification, dict):
        return optional_text(classification), None
    label = classification.get("name") or ": ".join(classification.get("names", ()))
    return str(label) or None, parse_color(classification.get("color", classification.get("colorRGB")))


def class_color(annotation: Annotation) -> Color:
    """QuPath cannot import a class without a colour, so a missing one is derived from the name."""
    red, green, blue = zlib.crc32((annotation.label or "").encode(errors="replace")).to_bytes(4)[:3]
    return annotation.color or (red, green, blue)


def to_feature(annotation: Annotation) -> dict[str, Any]:
    extras = dict(annotation.extras)
    drawn = fit_geojson(annotation)[0].geometry
    xy = shapely.get_coordinates(drawn).tolist() if isinstance(drawn, shapely.Point) else None
    geometry: dict[str, Any] = {"type": "Point", "coordinates": tuple(xy[0])} if xy else dict(mapping(drawn))
    feature: dict[str, Any] = {"type": "Feature", **({"id": annotation.id} if annotation.id else {})}
    for key, holder in (("plane", geometry), ("nucleusGeometry", feature)):
        if key in extras:
            holder[key] = extras.pop(key)
    if annotation.shape == "ellipse":
        geometry["isEllipse"] = True
    properties: dict[str, Any] = {"objectType": annotation.kind, **extras}
    if annotation.shape in _DRAWN_WITH:
        properties["shape"] = annotation.shape
    if annotation.image:
        properties["image"] = annotation.image
    if annotation.name is not None:
        properties["name"] = annotation.name
    if annotation.label:
        names = annotation.label.split(": ")
        naming = {"names": names} if len(names) > 1 else {"name": annotation.label}
        properties["classification"] = {**naming, "color": class_color(annotation)}
    if annotation.measurements:
        properties["measurements"] = {
            key: value if math.isfinite(value) else json.dumps(value)
            for key, value in annotation.measurements.items()
        }
    if annotation.metadata:
        properties["metadata"] = dict(annotation.metadata)
    return {**feature, "geometry": geometry, "properties": properties}


def fit_geojson(annotation: Annotation) -> list[Annotation]:
    """QuPath imports neither an outline that crosses itself nor one that encloses nothing."""
    if not annotation.is_area or annotation.geometry.is_valid:
        return [annotation]
    mended = valid_area(annotation.geometry)
    if mended.is_empty:
        mended = shapely.LineString(shapely.get_coordinates(annotation.geometry))
    return [replace(annotation, geometry=mended)]


def format_geojson(annotations: Iterable[Annotation]) -> str:
    return json.dumps({"type": "FeatureCollection", "features": [to_feature(each) for each in annotations]})
