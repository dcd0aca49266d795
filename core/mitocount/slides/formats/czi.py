"""Zeiss CZI: through OpenSlide where it can, else through Zeiss's library. All scenes lie on one canvas."""

import math
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from defusedxml.ElementTree import fromstring
from openslide import OpenSlideError

from mitocount.slides.formats import NotReadError, not_colour, several, starts_with
from mitocount.slides.formats.scanners import contents_of, opened
from mitocount.slides.levels import Contents, Pixels


@dataclass(frozen=True)
class _CziLevel:
    reader: Any
    downsample: int

    def read(self, x: int, y: int, width: int, height: int) -> Pixels:
        left, top, *_ = self.reader.total_bounding_rectangle
        box = np.multiply((x, y, width, height), self.downsample) + np.array([left, top, 0, 0])
        # Where the file has no pyramid, the library shrinks by skipping pixels. So it is asked for more.
        zoom = min(1, 4 / self.downsample)
        pixels = self.reader.read(
            tuple(box.tolist()), zoom=zoom, pixel_type="Bgr24", background_pixel=(1, 1, 1)
        )
        pixels = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
        return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), None


def read(path: Path, stack: ExitStack) -> Contents | None:
    if not starts_with(path, b"ZISRAWFILE"):
        return None
    with suppress(NotReadError, OpenSlideError):
        return contents_of(opened(path, stack))
    try:
        from pylibCZIrw import czi
    except ImportError as error:
        raise NotReadError(
            "it is a Zeiss CZI slide of a kind that needs Zeiss's library",
            "Install mitocount with its czi extra, or export the slide from QuPath as OME-TIFF",
        ) from error
    cache = czi.CacheOptions(type=czi.CacheType.Standard, max_memory_usage=256 * 2**20)
    reader = stack.enter_context(czi.open_czi(str(path), cache_options=cache))
    if list(reader.pixel_types.values()) not in (["Bgr24"], ["Bgr48"]):
        raise not_colour()
    spans = [end - start for axis, (start, end) in reader.total_bounding_box.items() if axis not in "XY"]
    if (planes := math.prod(spans)) > 1:
        raise several(planes, "focal planes or time points")
    metadata = fromstring(reader.raw_metadata)
    x, y = (float(metadata.findtext(f".//Scaling//Distance[@Id='{axis}']/Value") or 0) * 1e6 for axis in "XY")
    levels = [_CziLevel(reader, downsample) for downsample in (1, 16)]
    return Contents(tuple(reader.total_bounding_rectangle)[2:], levels, (x, y) if x and y else None)
