"""What OME's metadata says of an image, in OME-TIFF and OME-Zarr alike."""

import re
from collections import Counter
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import fromstring

_EXTRA = re.compile(r"(?<![a-z])(label|macro|overview|thumbnail|preview)(?![a-z])")

_UM_PER = {
    **dict.fromkeys(("µm", "μm", "um", "micron", "microns", "micrometer"), 1.0),
    **dict.fromkeys(("nm", "nanometer"), 1e-3),
    **dict.fromkeys(("mm", "millimeter"), 1e3),
    **dict.fromkeys(("cm", "centimeter"), 1e4),
    **dict.fromkeys(("m", "meter"), 1e6),
}
_COLOURS = {"red": 0xFF0000, "green": 0x00FF00, "blue": 0x0000FF}


def um_per(unit: str) -> float | None:
    return _UM_PER.get(unit.lower())


def is_extra(name: str, main_name: str) -> bool:
    """A label or preview. A word that the main image's name has too is the case's, and says nothing."""
    words, shared = (Counter(_EXTRA.findall(each.lower())) for each in (name, main_name))
    return bool(words - shared)


def image_names(xml: str) -> list[str]:
    return [each.get("Name", "") for each in fromstring(xml).findall("{*}Image")]


def stated_in_ome(xml: str | None, image: int) -> tuple[float, float] | None:
    if (pixels := _pixels(xml, image)) is None:
        return None
    x, y = (
        float(pixels.get(f"PhysicalSize{axis}", 0))
        * (um_per(pixels.get(f"PhysicalSize{axis}Unit", "µm")) or 0)
        for axis in "XY"
    )
    return (x, y) if x and y else None


def channel_order(xml: str | None, image: int) -> list[int] | None:
    """The places of red, green and blue among three grey planes, if their names or colours say."""
    channels = [] if (pixels := _pixels(xml, image)) is None else pixels.findall("{*}Channel")
    return rgb_order(
        [
            _COLOURS.get(each.get("Name", "").lower()) or int(each.get("Color", 0)) >> 8 & 0xFFFFFF
            for each in channels
        ]
    )


def rgb_order(colours: list[int]) -> list[int] | None:
    wanted = list(_COLOURS.values())
    return [colours.index(each) for each in wanted] if sorted(colours) == sorted(wanted) else None


def _pixels(xml: str | None, image: int) -> Element | None:
    found = fromstring(xml).findall("{*}Image/{*}Pixels") if xml else []
    return found[image] if image < len(found) else None
