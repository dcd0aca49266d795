"""Opening whole slides and plain images."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import openslide
from PIL import Image

from mitocount.base.errors import MitocountError
from mitocount.base.frames import MppRule, PixelSize, qupath_bounds, slide_pixel_size
from mitocount.slides.jpeg_tiles import jpeg_levels
from mitocount.slides.levels import ArrayLevel, Level, OpenSlideLevel, on_white
from mitocount.slides.slide import Slide
from mitocount.slides.stain import check_brightfield, check_h_and_e, glass_color, not_brightfield

SlideLike = str | Path | np.ndarray | Image.Image | openslide.OpenSlide

MAX_PLAIN_PIXELS = 150_000_000
_PLAIN_FORMATS = ("PNG", "JPEG", "BMP", "TIFF")
_UM_PER_INCH = 25_400
_OPENSLIDE_CACHE_BYTES = 128 * 2**20  # a row of one band of tiles at 40×

# Their warnings quote tags, which can name a patient.
logging.getLogger("tifffile").disabled = True
warnings.filterwarnings("ignore", module=r"PIL\.")


@contextmanager
def open_slide(
    path: SlideLike,
    mpp: float | PixelSize | None = None,
    name: str | None = None,
    *,
    mpp_rule: MppRule = "agree",
) -> Iterator[Slide]:
    """Open anything that OpenSlide does, or a PNG, JPEG, BMP or TIFF region."""
    if isinstance(path, openslide.OpenSlide):
        path = path._filename
    if isinstance(path, np.ndarray | Image.Image):
        pixels = np.asarray(path.convert("RGB")) if isinstance(path, Image.Image) else path
        name = name or "image"
        yield Slide(name, pixels.shape[1::-1], slide_pixel_size(name, None, mpp), [ArrayLevel(pixels)])
        return
    path = Path(path)
    name = name or os.fsencode(path.name).decode(errors="replace")
    if not path.is_file():
        raise MitocountError(path, "there is no such file", "Check the path")
    with ExitStack() as stack:
        try:
            slide = (
                _whole_slide(path, name, mpp, mpp_rule, stack)
                if is_whole_slide(path)
                else _plain_image(path, name, mpp)
            )
        except Image.DecompressionBombError as error:
            raise _too_large(name) from error
        except (openslide.OpenSlideError, OSError, ValueError, SyntaxError) as error:
            raise MitocountError(
                name,
                f"it is truncated, damaged or not a slide ({str(error).replace(str(path), name)})",
                "Copy or export it again",
            ) from error
        yield slide


def is_whole_slide(path: SlideLike) -> bool:
    if not isinstance(path, str | Path):
        return isinstance(path, openslide.OpenSlide)
    return openslide.OpenSlide.detect_format(path) is not None


def _whole_slide(
    path: Path, name: str, mpp: float | PixelSize | None, rule: MppRule, stack: ExitStack
) -> Slide:
    slide = stack.enter_context(openslide.OpenSlide(path))
    slide.set_cache(openslide.OpenSlideCache(_OPENSLIDE_CACHE_BYTES))
    levels: list[Level] = [OpenSlideLevel(slide, *each) for each in enumerate(slide.level_downsamples)]
    # Last, and least reduced last of all, as the fastest at their resolution.
    levels += sorted(
        jpeg_levels(slide, stack.enter_context(path.open("rb"))), key=lambda level: -level.shrink
    )
    x, y, width, height = qupath_bounds(slide.properties, slide.dimensions)
    sizes = [slide.properties.get(f"openslide.mpp-{axis}") for axis in "xy"]
    stated = (float(sizes[0]), float(sizes[1])) if sizes[0] and sizes[1] else None
    try:
        pixel_size = slide_pixel_size(name, stated, mpp, rule)
    except MitocountError:
        # Asking for a pixel size would mislead if the image is of the wrong kind anyway.
        if max(smallest := slide.level_dimensions[-1]) <= 4096:
            check_brightfield(name, levels[slide.level_count - 1].read(0, 0, *smallest)[0])
        raise
    return Slide(name, (width, height), pixel_size, levels, (x, y))


def _plain_image(path: Path, name: str, mpp: float | PixelSize | None) -> Slide:
    with Image.open(path, formats=_PLAIN_FORMATS) as image:
        if image.width * image.height > MAX_PLAIN_PIXELS:
            raise _too_large(name)
        if image.mode not in ("RGB", "RGBA", "P", "CMYK", "YCbCr"):
            raise not_brightfield(name)
        if image.has_transparency_data:
            pixels = on_white(np.asarray(image.convert("RGBA")))[0]
        else:
            pixels = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
        dpi = [float(each) for each in image.info.get("dpi", (0, 0))]
    check_brightfield(name, pixels)
    check_h_and_e(name, pixels, glass_color(pixels))
    stated = (_UM_PER_INCH / dpi[0], _UM_PER_INCH / dpi[1]) if min(dpi) > 1 else None
    size_px = (pixels.shape[1], pixels.shape[0])
    return Slide(name, size_px, slide_pixel_size(name, stated, mpp), [ArrayLevel(pixels)])


def _too_large(name: str) -> MitocountError:
    return MitocountError(
        name, f"a plain image may have {MAX_PLAIN_PIXELS:,} pixels at most", "Save it as a tiled TIFF"
    )
