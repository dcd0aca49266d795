"""The scanners' own formats, through OpenSlide."""

import re
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import openslide
import tifffile
from PIL import Image

from mitocount.base.frames import qupath_bounds
from mitocount.slides.decoding import SharedFile
from mitocount.slides.formats import TO_OME_TIFF, NotReadError
from mitocount.slides.levels import Contents, Pixels, on_white, tiled_levels
from mitocount.slides.stain import stained
from mitocount.slides.tiff_tiles import can_shrink, check_whole, ndpi_grid, tiff_grid

_CACHE_BYTES = 128 * 2**20  # a row of one band of tiles at 40×
_NEAR = np.ones((5, 5))
_NOT_SUPPORTED = re.compile("unsupported|unrecognized|not supported|bad direction", re.IGNORECASE)
_NAMES = {
    "aperio": "an Aperio SVS",
    "dicom": "a DICOM",
    "hamamatsu": "a Hamamatsu",
    "leica": "a Leica SCN",
    "mirax": "an MRXS",
    "philips": "a Philips TIFF",
    "ventana": "a Ventana BIF",
    "zeiss": "a Zeiss CZI",
}


@dataclass(frozen=True)
class OpenSlideLevel:
    slide: openslide.OpenSlide
    index: int
    downsample: float

    def read(self, x: int, y: int, width: int, height: int) -> Pixels:
        corner = round(x * self.downsample), round(y * self.downsample)
        pixels, gaps = on_white(np.asarray(self.slide.read_region(corner, self.index, (width, height))))
        if (
            gaps is None
            or not self.index
            or not stained(pixels)[cv2.dilate(gaps.view(np.uint8), _NEAR) > 0].any()
        ):
            return pixels, gaps
        # Tissue that runs into a gap may go on in the finer level.
        ratio = self.downsample / self.slide.level_downsamples[self.index - 1]
        finer = self.slide.read_region(corner, self.index - 1, (round(width * ratio), round(height * ratio)))
        redrawn, still = on_white(np.asarray(finer.resize((width, height), Image.Resampling.BOX)))
        return np.where(gaps[..., None], redrawn, pixels), None if still is None else gaps & still


def read(path: Path, stack: ExitStack) -> Contents | None:
    vendor = openslide.OpenSlide.detect_format(path)
    if vendor is None and path.suffix.lower() == ".mrxs":
        raise NotReadError(
            f"its folder {path.stem} is missing or incomplete, and the MRXS file alone is only a preview",
            "Copy that folder to lie beside it",
        )
    if vendor in (None, "generic-tiff"):
        return None
    slide = opened(path, stack)
    contents = contents_of(slide)
    if vendor != "aperio" and not (vendor == "hamamatsu" and "tiff.Make" in slide.properties):
        return contents
    # These are plain grids, which we decode ourselves, at the size that is needed.
    file = SharedFile(stack.enter_context(path.open("rb")))
    downsamples = dict(zip(slide.level_dimensions, slide.level_downsamples, strict=True))
    grids = []
    for page in (each.aspage() for each in tifffile.TiffFile(file.file, is_ndpi=vendor != "aperio").pages):
        check_whole(page)
        is_level = page.is_tiled and can_shrink(page) and not page.tags.valueof(65424)  # NDPI's focal plane
        if is_level and (downsample := downsamples.pop((page.imagewidth, page.imagelength), None)):
            grids += [
                ndpi_grid(file, page, downsample) if page.jpegheader else tiff_grid(file, [page], downsample)
            ]
    return replace(contents, levels=[*contents.levels, *tiled_levels(grids)])


def opened(path: Path, stack: ExitStack) -> openslide.OpenSlide:
    try:
        slide = stack.enter_context(openslide.OpenSlide(path))
    except openslide.OpenSlideError as error:
        if (vendor := openslide.OpenSlide.detect_format(path)) and _NOT_SUPPORTED.search(str(error)):
            kind = _NAMES.get(vendor, f"a {vendor}")
            raise NotReadError(
                f"it is {kind} slide of a kind that we do not read ({error})", TO_OME_TIFF
            ) from error
        raise
    slide.set_cache(openslide.OpenSlideCache(_CACHE_BYTES))
    return slide


def contents_of(slide: openslide.OpenSlide) -> Contents:
    x, y, width, height = qupath_bounds(slide.properties, slide.dimensions)
    sizes = [slide.properties.get(f"openslide.mpp-{axis}") for axis in "xy"]
    stated = (float(sizes[0]), float(sizes[1])) if sizes[0] and sizes[1] else None
    levels = [OpenSlideLevel(slide, *each) for each in enumerate(slide.level_downsamples)]
    return Contents((width, height), levels, stated, (x, y))
