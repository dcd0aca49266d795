"""COCO's JSON, and MIDOG's, which looks the same but gives a box by its corners."""

import json
import math
from dataclasses import replace
from typing import Any

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from mitocount.annotations import shapes
from mitocount.annotations.classes import means_mitosis
from mitocount.annotations.geojson import fit_geojson
from mitocount.annotations.model import Annotation, Contents, optional_text
from mitocount.annotations.votes import as_metadata, votes_of
from mitocount.base.errors import MitocountError
from mitocount.base.frames import PixelSize
from mitocount.base.geometry import MALFORMED, fault_text

FORMAT_VERSION = 1
_NO_CLASS = "(no class)"
_READ = {
    *("id", "image_id", "category_id", "bbox", "area", "segmentation", "iscrowd", "labels", "score"),
    *("point", "name", "uuid", "measurements", "metadata"),
}


def is_coco(document: Any) -> bool:
    return isinstance(document, dict) and "annotations" in document and "type" not in document


def from_coco(document: dict[str, Any], subject: object) -> Contents:
    where = "its list of images or categories"
    try:
        version = (document.get("info") or {}).get("mitocount_format_version", 1)
        if version > FORMAT_VERSION:
            raise MitocountError(subject, f"its format version {version} is too new", "Upgrade mitocount")
        names = {image["id"]: str(image["file_name"]) for image in document["images"]}
        if len(set(names.values())) < len(document["images"]):
            raise ValueError("two images share a name or an id")
        classes = {category["id"]: str(category["name"]) for category in document["categories"]}
        if any(classes[each["id"]] != str(each["name"]) for each in document["categories"]):
            raise ValueError("two categories share an id")
        where = "a box"
        corners = _boxes_are_corners(document, subject)
        annotations = []
        for number, record in enumerate(document["annotations"], 1):
            where = f"annotation {number}"
            annotations.append(_read(record, names, classes, corners))
    except MALFORMED as error:
        raise MitocountError(
            subject, f"{where} is not valid COCO ({fault_text(error)})", "Export it again"
        ) from error
    images = {
        names[image["id"]]: {
            key: value for key, value in image.items() if key not in ("id", "file_name", "license")
        }
        for image in document["images"]
        if names[image["id"]]
    }
    return Contents(annotations, images, ("its licences and credits",) if document.get("licenses") else ())


def _boxes_are_corners(document: dict[str, Any], subject: object) -> bool:
    """Reading one kind of box as the other would move every figure, so it takes evidence."""
    info = document.get("info") or {}
    if info.get("bbox_format") in ("xyxy", "xywh"):
        return bool(info["bbox_format"] == "xyxy")
    records = [each for each in document["annotations"] if not each.get("segmentation")]
    boxes = np.array([each["bbox"] for each in records], float).reshape(len(records), 4)
    sizes, spans = boxes[:, 2:], boxes[:, 2:] - boxes[:, :2]
    if (spans <= 0).any() or np.allclose(sizes, spans):
        return False
    areas = np.array([each.get("area") or math.nan for each in records], float)
    evidence = [
        [np.allclose(sides.prod(1), areas, rtol=0.01) for sides in (spans, sizes)],
        ["midog" in str(info).lower(), False],
        [np.allclose(sides, sides[0]) for sides in (spans, sizes)],
    ]
    for as_corners, as_sizes in evidence:
        if as_corners != as_sizes:
            return bool(as_corners)
    raise MitocountError(
        subject,
        "its boxes could be COCO's x, y, width, height or MIDOG's two corners",
        'Add "bbox_format": "xywh" or "xyxy" to its "info"',
    )


def _read(
    record: dict[str, Any], names: dict[Any, str], classes: dict[Any, str], corners: bool
) -> Annotation:
    label = classes[record["category_id"]]
    votes = {f"Expert {number}": classes[vote] for number, vote in enumerate(record.get("labels", ()), 1)}
    score = {} if record.get("score") is None else {"score": record["score"]}
    others = {key: json.dumps(value) for key, value in record.items() if key not in _READ and value}
    return Annotation(
        _geometry(record, corners),
        label=None if label == _NO_CLASS else label,
        name=optional_text(record.get("name")),
        id=optional_text(record.get("uuid")),
        image=names[record["image_id"]] or None,
        measurements={key: float(value) for key, value in (score | record.get("measurements", {})).items()},
        metadata=others | {key: str(v) for key, v in record.get("metadata", {}).items()} | as_metadata(votes),
    )


def _geometry(record: dict[str, Any], corners: bool) -> BaseGeometry:
    if rings := record.get("segmentation"):
        if isinstance(rings, dict):
            raise ValueError("it is a run-length mask, and only polygons are read")
        parts = [shapes.polygon(np.reshape(ring, (-1, 2))) for ring in rings]
        return parts[0] if len(parts) == 1 else shapely.MultiPolygon(list(shapely.get_parts(parts)))
    start, end = shapes.checked(np.reshape(record["bbox"], (2, 2)))
    end = end if corners else start + end
    # Our own record of the centroid holds only while no other program has moved the box.
    if "point" in record and math.dist(record["point"], (start + end) / 2) < 0.01:
        return shapes.dots([record["point"]])
    return shapes.box([start, end])


def fit_coco(annotation: Annotation) -> list[Annotation]:
    if shapes.is_point(annotation):
        return shapes.parts_of(annotation if annotation.label else replace(annotation, label="Mitosis"))
    return [each for each in fit_geojson(annotation) if each.is_area]


def format_coco(contents: Contents, pixel_size: PixelSize | None, box_um: float, *, corners: bool) -> str:
    annotations = contents.annotations
    images = _numbered([*contents.images, *(each.image or "" for each in annotations)])
    # MIDOG's tools take category 1 for the mitoses.
    labels = {label for each in annotations for label in (each.label or _NO_CLASS, *votes_of(each).values())}
    classes = _numbered(sorted(labels, key=lambda label: (not means_mitosis(label), label)))
    records = [
        {
            "id": number,
            "image_id": images[each.image or ""],
            "category_id": classes[each.label or _NO_CLASS],
            **_place(each, pixel_size, box_um, corners),
            **_details(each, classes),
        }
        for number, each in enumerate(annotations, 1)
    ]
    return json.dumps(
        {
            "info": {
                "bbox_format": "xyxy" if corners else "xywh",
                "mitocount_format_version": FORMAT_VERSION,
            },
            "images": [
                {"id": n, "file_name": name, **contents.images.get(name, {})} for name, n in images.items()
            ],
            "categories": [{"id": number, "name": name} for name, number in classes.items()],
            "annotations": records,
        }
    )


def _numbered(names: list[str]) -> dict[str, int]:
    return {name: number for number, name in enumerate(dict.fromkeys(names), 1)}


def _place(
    annotation: Annotation, pixel_size: PixelSize | None, box_um: float, corners: bool
) -> dict[str, Any]:
    area, place = annotation.geometry, dict[str, Any](iscrowd=0)
    if shapes.is_point(annotation):
        place["point"] = area.coords[0]
        area = shapes.box_around(area, pixel_size, box_um)
    elif not shapes.is_box(area):
        place["segmentation"] = [shapes.one_ring(part).ravel().tolist() for part in shapely.get_parts(area)]
    x0, y0, x1, y1 = area.bounds
    return {"bbox": [x0, y0, x1, y1] if corners else [x0, y0, x1 - x0, y1 - y0], "area": area.area, **place}


def _details(annotation: Annotation, classes: dict[str, int]) -> dict[str, Any]:
    votes, metadata = votes_of(annotation), dict(annotation.metadata)
    details: dict[str, Any] = {"name": annotation.name, "uuid": annotation.id}
    if list(votes) == [f"Expert {number}" for number in range(1, len(votes) + 1)]:
        details["labels"] = [classes[label] for label in votes.values()]
        metadata = {key: value for key, value in metadata.items() if key not in as_metadata(votes)}
    measurements = {key: value for key, value in annotation.measurements.items() if math.isfinite(value)}
    details |= {"score": measurements.pop("score", None), "measurements": measurements, "metadata": metadata}
    return {key: value for key, value in details.items() if value not in (None, [], {})}
