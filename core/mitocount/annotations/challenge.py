"""The JSON that the MIDOG challenges' containers write: points in millimetres."""

from typing import Any

from mitocount.annotations import shapes
from mitocount.annotations.model import Annotation, Contents, optional_text
from mitocount.base.errors import MitocountError
from mitocount.base.frames import PixelSize
from mitocount.base.geometry import MALFORMED, fault_text


def is_challenge_output(document: Any) -> bool:
    return isinstance(document, dict) and document.get("type") == "Multiple points"


def from_challenge(document: dict[str, Any], subject: object, pixel_size: PixelSize | None) -> Contents:
    if pixel_size is None:
        raise MitocountError(subject, "its points are in mm", "Give the pixel size with --mpp")
    points: list[Annotation] = []
    try:
        for each in document["points"]:
            score = each.get("probability")
            points.append(
                Annotation(
                    shapes.dots(shapes.checked([each["point"][:2]]) * 1000 / pixel_size.um),
                    label=optional_text(each.get("name")),
                    measurements={} if score is None else {"score": float(score)},
                )
            )
    except MALFORMED as error:
        raise MitocountError(
            subject, f"point {len(points) + 1} is not valid ({fault_text(error)})", "Write it again"
        ) from error
    return Contents(points)
