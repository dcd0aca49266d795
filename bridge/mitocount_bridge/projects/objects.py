"""Passing objects to and from QuPath. They go as GeoJSON, as they do in the scripts."""

import json
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import shapely

from mitocount.annotations.geojson import format_geojson, from_geojson
from mitocount.annotations.model import MARK, Annotation
from mitocount.annotations.points import coordinates_px
from mitocount_bridge.projects.java import java, java_faults, stream_of


def to_objects(annotations: Sequence[Annotation]) -> Any:
    objects = java("java.util.ArrayList")()
    with java_faults("the objects", "QuPath refuses them", "Check their shapes and class names"):
        for are_figures, run in groupby(annotations, _is_bare_figure):
            objects.addAll((_built if are_figures else _parsed)(list(run)))
    return objects


def _parsed(annotations: Sequence[Annotation]) -> Any:
    return java("qupath.lib.io.PathIO").readObjectsFromGeoJSON(
        stream_of(format_geojson(annotations).encode())
    )


def _is_bare_figure(each: Annotation) -> bool:
    is_point = each.kind == "detection" and isinstance(each.geometry, shapely.Point)
    return is_point and MARK in each.metadata and each.name is None and not each.extras and bool(each.id)


def _built(figures: Sequence[Annotation]) -> Any:
    """What parsing would give, several times as fast. Only one of each kind is parsed, as their model."""
    point = java("qupath.lib.roi.ROIs").createPointsROI
    detection = java("qupath.lib.objects.PathObjects").createDetectionObject
    uuid = java("java.util.UUID").fromString
    plane = java("qupath.lib.regions.ImagePlane").getDefaultPlane()
    models: dict[object, tuple[Any, Any]] = {}
    objects = []
    for each, (x, y) in zip(figures, coordinates_px(figures).tolist(), strict=True):
        if (kind := (each.label, *each.metadata.items())) not in models:
            [model] = _parsed([each])
            models[kind] = model.getPathClass(), model.getMetadata()
        path_class, metadata = models[kind]
        made = detection(point(x, y, plane), path_class)
        made.setID(uuid(each.id))
        made.getMetadata().putAll(metadata)
        for name, value in each.measurements.items():
            made.getMeasurementList().put(name, float(value))
        objects.append(made)
    return java("java.util.ArrayList")(objects)


def to_annotations(objects: Any, subject: object) -> list[Annotation]:
    out = java("java.io.ByteArrayOutputStream")()
    as_collection = java("qupath.lib.io.PathIO$GeoJsonExportOptions").FEATURE_COLLECTION
    with java_faults(subject, "QuPath cannot export its objects", "Look for broken shapes in QuPath"):
        java("qupath.lib.io.PathIO").exportObjectsAsGeoJSON(out, objects, as_collection)
    return from_geojson(json.loads(bytes(out.toByteArray())), subject)
