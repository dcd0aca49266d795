"""TIFF, OME-TIFF and ImageJ's TIFF, tiled or not."""

import math
import re
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from mitocount.slides.decoding import SharedFile
from mitocount.slides.formats import (
    TO_OME_TIFF,
    NotReadError,
    not_colour,
    plain,
    several,
    starts_with,
    too_large,
)
from mitocount.slides.formats.ome import channel_order, is_extra, stated_in_ome, um_per
from mitocount.slides.levels import MAX_PLAIN_PIXELS, ArrayLevel, Contents, Grid, downsample_of, tiled_levels
from mitocount.slides.tiff_tiles import Page, check_whole, tiff_grid

_UM_PER_UNIT = {2: 25_400, 3: 10_000, 4: 1_000, 5: 1}


@dataclass(frozen=True)
class _Image:
    """One resolution of one picture."""

    series: int
    name: str
    sides: dict[str, int]
    pages: list[Page]

    @property
    def size_px(self) -> tuple[int, int]:
        return self.pages[0].imagewidth, self.pages[0].imagelength

    @property
    def is_colour(self) -> bool:
        page, channels = self.pages[0], self.sides.get("C", 1)
        if page.dtype not in ("uint8", "uint16") or page.bitspersample < 8:
            return False
        if page.photometric == PHOTOMETRIC.MINISBLACK:
            return channels * self.sides.get("S", 1) == 3 and page.bitspersample == 8
        return page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR) and channels == 1


def read(path: Path, stack: ExitStack) -> Contents | None:
    if not starts_with(path, b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"):
        return None
    file = SharedFile(stack.enter_context(path.open("rb")))
    # An OME-TIFF may name other files, anywhere. They are never opened.
    tiff = tifffile.TiffFile(file.file, _multifile=False)
    main, *others = _images(tiff)
    page = main.pages[0]
    if page.compression not in tifffile.TIFF.DECOMPRESSORS:
        kind = getattr(page.compression, "name", page.compression)
        raise NotReadError(f"it is a TIFF whose compression ({kind}) we do not read", TO_OME_TIFF)
    if (planes := math.prod(size for axis, size in main.sides.items() if axis not in "YXSC")) > 1:
        raise several(planes, "pages or focal planes")
    stated = _stated(tiff, main)
    is_region = not page.is_tiled
    if is_region and math.prod(main.size_px) > MAX_PLAIN_PIXELS:
        raise too_large()
    order = channel_order(tiff.ome_metadata, main.series) if len(main.pages) == 3 else None

    def grid(image: _Image) -> Grid:
        pages = [image.pages[each] for each in order] if order and len(image.pages) == 3 else image.pages
        return tiff_grid(file, pages, downsample_of(image.size_px, main.size_px))

    grids, scenes = [grid(main)] if main.is_colour else [], 1
    for image in others:
        first, scale = image.pages[0], downsample_of(image.size_px, main.size_px)
        fits = grids and image.is_colour and np.ptp(np.divide(main.size_px, scale) - image.size_px) <= 2
        is_marked = (first.is_reduced or first.is_subifd) and scale > 1
        if fits and scale > 1 and (is_marked or _shows_the_same(grid(image), grids[-1])):
            grids += [grid(image)] if first.is_tiled else []
        elif not (is_marked or first.is_mask or (scale > 10 and not first.is_tiled)):
            scenes += scale == 1 or not first.is_subifd
    if scenes > 1:
        raise several(scenes, "images")
    if not grids:
        if not is_region or len(main.pages) > 1:
            raise not_colour()
        return plain.read_picture(path, stated)  # a palette, or CMYK
    levels = tiled_levels(grids)
    if is_region:
        full = next(level for level in levels if level.downsample == 1)
        levels = [ArrayLevel(full.read(0, 0, *main.size_px)[0])]
    return Contents(main.size_px, levels, stated, is_region=is_region)


def _images(tiff: tifffile.TiffFile) -> list[_Image]:
    """The largest first, without labels and previews."""
    check_whole(tiff.pages.first)
    images = []
    for index, series in enumerate(tiff.series):
        for level in series.levels:
            if None in (found := list(level.pages)):
                raise NotReadError("some of its planes are in other files", f"{TO_OME_TIFF} of one file")
            pages = [each.aspage() for each in found if each]
            for page in pages:
                check_whole(page)
            name = series.name if tiff.is_ome else f"{series.name} {pages[0].description[:200]}"
            images.append(_Image(index, name, dict(zip(level.axes, level.shape, strict=True)), pages))
    images.sort(key=lambda image: -math.prod(image.size_px))
    main = images[0]
    return [each for each in images if each.series == main.series or not is_extra(each.name, main.name)]


def _shows_the_same(small: Grid, large: Grid) -> bool:
    """Some writers do not mark reduced levels, and a second scene may happen to have a level's shape."""
    pictures = []
    side = int(np.clip(4096 * large.downsample / small.downsample, 16, 512))
    whole = tiled_levels([small])[-1]
    # The tile in the middle of those that are stored.
    places = np.argwhere(small.stored)[:, ::-1] * small.tile_px if small.stored.any() else np.zeros((1, 2))
    middle = places[np.abs(places - places.mean(0)).sum(1).argmin()]
    size = np.minimum(side, small.size_px)
    corner = np.clip(middle - size // 2, 0, small.size_px - size)
    for level in (whole, tiled_levels([large])[-1]):
        box = np.rint(np.r_[corner, size] * small.downsample / level.downsample).astype(int).tolist()
        pictures.append(
            cv2.resize(
                level.read(*box)[0][..., 1], np.maximum(1, size // 4).tolist(), interpolation=cv2.INTER_AREA
            )
        )
    detail = [each - cv2.blur(each.astype(np.float32), (5, 5)) for each in pictures]
    return bool(np.std(detail[0] - detail[1]) <= 1 + 0.6 * np.std(detail[0]))


def _stated(tiff: tifffile.TiffFile, image: _Image) -> tuple[float, float] | None:
    if in_ome := stated_in_ome(tiff.ome_metadata, image.series):
        return in_ome
    page = image.pages[0]
    if "XResolution" not in page.tags or min(page.resolution) <= 1e-9:
        return None
    unit = str((tiff.imagej_metadata or {}).get("unit", ""))
    um = um_per(re.sub(r"\\u00[bB]5", "µ", unit)) or _UM_PER_UNIT.get(page.resolutionunit)
    return (um / page.resolution[0], um / page.resolution[1]) if um else None
