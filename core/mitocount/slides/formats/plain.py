"""PNG, JPEG and BMP pictures of a region, and pixels that are in memory."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np
from PIL import Image

from mitocount.slides.formats import NotReadError, not_colour, starts_with, too_large
from mitocount.slides.levels import MAX_PLAIN_PIXELS, ArrayLevel, Contents, on_white

_UM_PER_INCH = 25_400


def read(path: Path, stack: ExitStack) -> Contents | None:
    return read_picture(path) if starts_with(path, b"\x89PNG", b"\xff\xd8", b"BM") else None


def read_picture(path: Path, stated_um: tuple[float, float] | None = None) -> Contents:
    try:
        with Image.open(path, formats=("PNG", "JPEG", "BMP", "TIFF")) as image:
            # A JPEG's dpi has 16 bits, so it cannot state 40×, and writers wrap it round to another size.
            x, y = image.info.get("dpi", (0, 0)) if image.format in ("PNG", "BMP") else (0, 0)
            return of_pixels(image, (_UM_PER_INCH / x, _UM_PER_INCH / y) if min(x, y) > 1 else stated_um)
    except Image.DecompressionBombError as error:
        raise too_large() from error


def of_pixels(image: Image.Image | np.ndarray, stated_um: tuple[float, float] | None = None) -> Contents:
    if isinstance(image, Image.Image):
        if image.width * image.height > MAX_PLAIN_PIXELS:
            raise too_large()
        if image.mode not in ("RGB", "RGBA", "P", "CMYK", "YCbCr"):
            raise not_colour()
        mode = "RGBA" if image.has_transparency_data else "RGB"
        image = np.asarray(image if image.mode == mode else image.convert(mode))
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] not in (3, 4) or not image.size:
        raise NotReadError(
            f"it is an array of {image.dtype} with the shape {image.shape}",
            "Give RGB values from 0 to 255 as uint8, with the shape (height, width, 3)",
        )
    pixels = on_white(image)[0] if image.shape[2] == 4 else np.ascontiguousarray(image)
    return Contents((pixels.shape[1], pixels.shape[0]), [ArrayLevel(pixels)], stated_um, is_region=True)
