"""The one model of annotations, which every format reads into and writes from."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

import shapely
from shapely.geometry.base import BaseGeometry

from mitocount.slides.source import PixelSource

Shape = Literal["rectangle", "ellipse", "spline", "ruler"]
# Where 0, 0 lies on a slide that QuPath crops: at its corner, at the whole scan's, or at HALO's.
Frame = Literal["qupath", "scanner", "halo"]
Color = tuple[int, int, int]

MARK = "mitocount"  # the metadata key of the objects that we drew
MASK_VALUE = "mask value"  # and of the value that a mask's only area had


@dataclass(frozen=True, slots=True)
class Annotation:
    """An object on a slide, in level-0 pixels. Outlines are kept as drawn, even if they cross themselves."""

    geometry: BaseGeometry
    label: str | None = None  # the class; QuPath's derived classes read "Parent: Child"
    name: str | None = None
    id: str | None = None
    color: Color | None = None  # of the class
    kind: str = "annotation"  # QuPath's object type
    shape: Shape | None = None  # the tool that drew it, where the geometry cannot tell
    image: str | None = None  # in files that cover several images
    measurements: Mapping[str, float] = field(default_factory=dict)
    metadata: Mapping[str, str] = field(default_factory=dict)
    # QuPath's properties that mean nothing to us (plane, lock, nucleus), kept for writing back.
    extras: Mapping[str, object] = field(default_factory=dict)

    @property
    def is_area(self) -> bool:
        return isinstance(self.geometry, shapely.Polygon | shapely.MultiPolygon)


@dataclass(frozen=True)
class Contents:
    """All that a file holds."""

    annotations: list[Annotation]
    # The images that it lists, those without objects too, and what it says of each.
    images: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    unread: tuple[str, ...] = ()  # what it holds that an annotation cannot
    frame: Frame = "qupath"

    @property
    def image_names(self) -> list[str]:
        return list(dict.fromkeys([*self.images, *(each.image for each in self.annotations if each.image)]))


class SlideFrame(PixelSource, Protocol):
    """A slide, with the origin that it takes to place a file's objects on it."""

    @property
    def offset_px(self) -> tuple[int, int]: ...


def optional_text(value: object) -> str | None:
    return None if value is None else str(value)


def parse_color(value: object) -> Color | None:
    """From #rrggbb, Java's packed integer or three numbers."""
    if isinstance(value, str):
        value = int(value[1:], 16) if re.fullmatch(r"#[0-9a-fA-F]{6}", value) else None
    if isinstance(value, int):
        return value >> 16 & 255, value >> 8 & 255, value & 255
    match value:
        case [int() | float() as red, int() | float() as green, int() | float() as blue, *_] if all(
            0 <= each <= 255 for each in (red, green, blue)
        ):
            return int(red), int(green), int(blue)
    return None


def hex_color(color: Color) -> str:
    return "#{:02X}{:02X}{:02X}".format(*color)
