"""NDP.view's annotations, in nanometres from the centre of the glass. A title is a class."""

from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from shapely.affinity import affine_transform
from shapely.geometry.base import BaseGeometry

from mitocount.annotations import shapes
from mitocount.annotations.model import Annotation, Contents, parse_color
from mitocount.base.errors import MitocountError


def from_ndpa(root: Element, path: Path, slide_file: Path | None) -> Contents:
    annotations, to_pixels = [], _to_pixels(path, slide_file or _slide_beside(path))
    for number, view in enumerate(root.iterfind("ndpviewstate"), 1):
        try:
            if (unit := view.findtext("coordformat", "nanometers").strip()) != "nanometers":
                raise ValueError(f"its unit {unit!r} is unknown")
            # A view that was only bookmarked has no shape.
            for drawn in view.iterfind("annotation"):
                read = _read(drawn, view.findtext("title", "").strip() or None)
                annotations.append(replace(read, geometry=affine_transform(read.geometry, to_pixels)))
        except ValueError as error:
            raise MitocountError(
                path, f"annotation {number} is not valid ({error!s:.100})", "Save it again in NDP.view"
            ) from error
    # People keep tumour and what is not apart by colour, often without a title for either.
    if len({each.name for each in annotations} - {None}) < 2:
        annotations = [replace(each, name=None) for each in annotations]
    return Contents(annotations)


def _read(drawn: Element, title: str | None) -> Annotation:
    kind = drawn.get("type", "").lower()
    geometry = _geometry(drawn, kind)
    return Annotation(
        geometry,
        label=title,
        name=f"Untitled {drawn.get('color', '')}".strip() if geometry.area and not title else None,
        color=parse_color(drawn.get("color")) if title else None,
        shape="ellipse" if kind == "circle" else "ruler" if kind == "linearmeasure" else None,
    )


def _geometry(drawn: Element, kind: str) -> BaseGeometry:
    if kind == "freehand":
        xy = np.array([_place(point) for point in drawn.iterfind("pointlist/point")])
        return shapes.line(xy) if drawn.findtext("closed", "1").strip() == "0" else shapes.polygon(xy)
    if kind == "circle":
        centre, radius = _place(drawn), float(drawn.findtext("radius", ""))
        return shapes.ellipse(np.array([centre - radius, centre + radius]))
    if kind == "pin":
        return shapes.dots(_place(drawn)[None])
    if drawn.find("x2") is not None:
        return shapes.line(np.array([_place(drawn, end) for end in "12"]))
    raise ValueError(f"the type {kind!r} is unknown")


def _place(element: Element, end: str = "") -> np.ndarray:
    return np.array([float(element.findtext(axis + end, "")) for axis in "xy"])


def _slide_beside(path: Path) -> Path:
    slide = path.with_suffix("")
    return slide if slide.suffix.lower() == ".ndpi" else path.with_suffix(".ndpi")


def _to_pixels(path: Path, slide_file: Path) -> list[float]:
    """Only the slide says where on the glass its scan lies."""
    import openslide

    try:
        with openslide.OpenSlide(slide_file) as slide:
            centre_nm = [float(slide.properties[f"hamamatsu.{axis}OffsetFromSlideCentre"]) for axis in "XY"]
            nm = np.array([1000 * float(slide.properties[f"openslide.mpp-{axis}"]) for axis in "xy"])
            shift = np.divide(slide.dimensions, 2) - centre_nm / nm
    except (openslide.OpenSlideError, KeyError, ValueError) as error:
        raise MitocountError(
            path,
            f"only its NDPI slide can place it, and {slide_file.name} is missing or is no NDPI",
            "Keep the file beside its slide, under the name that NDP.view gave it",
        ) from error
    return [1 / nm[0], 0, 0, 1 / nm[1], *shift]
