"""HistomicsUI's JSON, from the Digital Slide Archive. A group is a class, else a label."""

from typing import Any

import numpy as np
import shapely
from shapely.affinity import rotate
from shapely.geometry.base import BaseGeometry

from mitocount.annotations import shapes
from mitocount.annotations.model import Annotation, Contents, optional_text
from mitocount.base.errors import MitocountError
from mitocount.base.geometry import MALFORMED, fault_text


def layers_of(document: Any) -> list[dict[str, Any]]:
    """Empty for any other format. A download holds one layer, and the API a list of wrapped ones."""
    records = document if isinstance(document, list) else [document]
    layers = [each.get("annotation", each) if isinstance(each, dict) else None for each in records]
    return [each for each in layers if isinstance(each, dict) and "elements" in each]


def from_histomics(document: Any, subject: object) -> Contents:
    annotations: list[Annotation] = []
    try:
        if len(layers := layers_of(document)) < len(document if isinstance(document, list) else layers):
            raise ValueError("a layer lacks its elements")
        for layer in layers:
            for element in layer["elements"]:
                group = None if element.get("group") == "default" else element.get("group")
                text = (element.get("label") or {}).get("value")
                annotations.append(
                    Annotation(
                        _geometry(element),
                        label=optional_text(group or text or None),
                        name=optional_text(text or layer.get("name") or None),
                        shape="ellipse" if element["type"] in ("circle", "ellipse") else None,
                    )
                )
    except MALFORMED as error:
        raise MitocountError(
            subject,
            f"element {len(annotations) + 1} is not valid ({fault_text(error)})",
            "Download it again from HistomicsUI",
        ) from error
    return Contents(annotations)


def _geometry(element: dict[str, Any]) -> BaseGeometry:
    kind = element["type"]
    if kind in ("polyline", "arrow"):
        xy, *holes = (
            [point[:2] for point in ring] for ring in (element["points"], *element.get("holes", ()))
        )
        if not element.get("closed"):
            return shapes.line(xy)
        return (
            shapely.Polygon(shapes.checked(xy), [*map(shapes.checked, holes)])
            if holes
            else shapes.polygon(xy)
        )
    if kind not in ("point", "circle", "ellipse", "rectangle", "rectanglegrid"):
        raise ValueError(f"it is a {kind}, and only drawn shapes are read")
    centre = shapes.checked([element["center"][:2]])
    if kind == "point":
        return shapes.dots(centre)
    half = [element["radius"]] * 2 if kind == "circle" else [element["width"] / 2, element["height"] / 2]
    upright = (shapes.box if kind.startswith("rect") else shapes.ellipse)(centre + np.outer([-1, 1], half))
    [[angle, _]] = shapes.checked([[element.get("rotation", 0), 0]])
    return rotate(upright, angle, use_radians=True)
