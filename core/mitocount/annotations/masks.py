"""A mask of the whole slide, at any scale, as areas."""

import math
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import shapely

from mitocount.annotations.areas import MAX_OUTLINE_VERTICES
from mitocount.annotations.model import MASK_VALUE, Annotation
from mitocount.base.errors import MitocountError

if TYPE_CHECKING:
    from tifffile import TiffPage

MASK_ENDINGS = (".png", ".tif", ".tiff", ".npy")
MAX_MASK_PIXELS = 150_000_000
_MORE_IN_TILES = 200
# On the largest slides that is a step of about 8 µm, which is how finely tissue is found.
_LONGEST_SIDE = 4096
_MOST_VALUES = 32


def read_mask(path: Path) -> np.ndarray:
    try:
        if path.suffix.lower() == ".npy":
            return np.load(path, mmap_mode="r")
        return _read_png(path) if path.suffix.lower() == ".png" else _read_tiff(path)
    except MitocountError:
        raise
    except Exception as error:  # a damaged image raises whatever its parser or codec does
        cause = getattr(error, "strerror", None) or "it is damaged, or not what its ending says"
        raise MitocountError(path, f"the mask cannot be read ({cause})", "Save it again") from error


def shows_mask(path: Path) -> bool:
    """Whether an image has black and only a few other values, as no picture of tissue has."""
    import tifffile

    with suppress(Exception):  # whoever reads it as a slide will say what is wrong with it
        if path.suffix.lower() in (".tif", ".tiff"):
            with tifffile.TiffFile(path) as file:
                if file.series[0].axes != "YX":
                    return False
        mask = read_mask(path)
        rows, columns = _samples(mask.shape[0], mask.shape[1], longest=512)
        values = np.unique(_one_plane(mask[rows[:, None], columns])[0])
        return bool(values[0] == 0 and 1 < len(values) <= _MOST_VALUES + 1)
    return False


def _read_png(path: Path) -> np.ndarray:
    from PIL.PngImagePlugin import PngImageFile

    with PngImageFile(path) as image:
        _check_size(path, image.width * image.height)
        # A palette's numbers are the classes, unless it gives black, the background, another than 0.
        colors = np.reshape(image.getpalette() or [0, 0, 0], (-1, 3))
        values = np.asarray(image)
        is_moved = colors[0].any() and np.isin(np.flatnonzero(~colors.any(1)), values).any()
        return np.asarray(image.convert("RGB")) if is_moved else values


def _read_tiff(path: Path) -> np.ndarray:
    import tifffile

    with tifffile.TiffFile(path) as file:
        levels = file.series[0].levels
        level = ([each for each in levels if max(each.shape) >= _LONGEST_SIDE] or levels[:1])[-1]
        if level.axes in ("YX", "YXS") and level.size > MAX_MASK_PIXELS:
            _check_size(path, max(math.prod(level.keyframe.chunks), level.size // _MORE_IN_TILES))
            return _thinned(level.keyframe)
        _check_size(path, level.size // level.sizes.get("sample", 1))
        return np.moveaxis(level.asarray(), [level.axes.index(axis) for axis in "YX"], [0, 1])


def _thinned(page: "TiffPage") -> np.ndarray:
    """A mask at the slide's own size fits in memory only a tile at a time."""
    rows, columns = _samples(page.imagelength, page.imagewidth)
    mask = np.zeros((len(rows), len(columns), page.samplesperpixel), page.dtype)
    for tile, (*_, top, left, _), (_, height, width, _) in page.segments(maxworkers=1, buffersize=2**20):
        if tile is not None:
            down = slice(*np.searchsorted(rows, (top, top + height)))
            across = slice(*np.searchsorted(columns, (left, left + width)))
            mask[down, across] = tile[0][rows[down, None] - top, columns[across] - left]
    return mask


def _samples(height: int, width: int, longest: int = _LONGEST_SIDE) -> list[np.ndarray]:
    """The rows and the columns that stand for all, evenly spread."""
    step = max(1, max(height, width) / longest)
    counts = (max(1, round(side / step)) for side in (height, width))
    return [
        ((np.arange(n) + 0.5) * side / n).astype(int) for n, side in zip(counts, (height, width), strict=True)
    ]


def _check_size(path: Path, pixels: int) -> None:
    if pixels > MAX_MASK_PIXELS:
        raise MitocountError(
            path, "the mask has too many pixels to read", "Save it smaller, or as a TIFF pyramid"
        )


def mask_areas(mask: np.ndarray, size_px: tuple[int, int], subject: object) -> list[Annotation]:
    """0 is background. One other value is tumour, and each of several is a class named by its value."""
    if mask.ndim not in (2, 3) or not mask.size or mask.dtype.kind not in "biuf" or mask[0, 0].size > 4:
        raise MitocountError(subject, "a mask must be one image of numbers", "Give rows and columns")
    height, width = mask.shape[:2]
    # Segmenters round each side to whole pixels, up or down.
    if abs(height * size_px[0] - width * size_px[1]) > size_px[0] + size_px[1] + 0.002 * width * size_px[1]:
        raise MitocountError(
            subject,
            f"the mask ({width} × {height}) lacks the shape of the slide ({size_px[0]} × {size_px[1]} px)",
            "Give a mask of the whole slide as QuPath shows it, at any scale and without padding",
        )
    rows, columns = _samples(height, width)
    values, in_color = _one_plane(mask[rows[:, None], columns])
    found = [value for value in np.unique(values).tolist() if value != 0]
    if len(found) > _MOST_VALUES or any(value % 1 for value in found):
        raise MitocountError(
            subject,
            "it holds shades or chances, where a mask has a few whole values",
            "Threshold it, so that tumour is 1 and the rest is 0, and save it without JPEG compression",
        )
    if not found:
        raise MitocountError(subject, "the mask marks no tumour: all of it is 0", "Check the segmentation")
    if sum(np.count_nonzero(np.diff(values, axis=axis)) for axis in (0, 1)) > MAX_OUTLINE_VERTICES:
        raise MitocountError(subject, "the mask is too speckled to outline", "Smooth it, or save it smaller")
    scale = np.divide(size_px, values.shape[::-1])
    names = {value: f"#{value:06X}" if in_color else f"{value:.0f}" for value in found}
    return [
        Annotation(
            shapely.transform(_traced(values == value), lambda xy: xy * scale),
            label=name if len(names) > 1 else "Tumor",
            metadata={} if len(names) > 1 else {MASK_VALUE: name},
        )
        for value, name in names.items()
    ]


def _one_plane(pixels: np.ndarray) -> tuple[np.ndarray, bool]:
    """The values, and whether they are packed colours."""
    if pixels.ndim == 2:
        return pixels, False
    if pixels.shape[2] in (2, 4):
        seen = pixels[..., -1:] > 0
        # Black on a clear ground is a mask too.
        pixels = pixels[..., :-1] * seen if (pixels[..., :-1] * seen).any() or seen.all() else seen
    if pixels.dtype.kind == "f" or (pixels == pixels[..., :1]).all():
        return pixels.max(axis=2), False
    return pixels.astype(np.int64) @ [1 << 16, 1 << 8, 1], True


def _traced(inside: np.ndarray) -> shapely.MultiPolygon:
    from contourpy import FillType, contour_generator

    rows, columns = np.flatnonzero(inside.any(1)), np.flatnonzero(inside.any(0))
    padded = np.pad(inside[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1], 1)
    # A contour cuts corners, which would cost a coarse mask much of its area.
    fine = 4 if padded.size < 250_000 else 1
    padded = padded.repeat(fine, 0).repeat(fine, 1)
    traced = contour_generator(z=padded, fill_type=FillType.ChunkCombinedOffsetOffset).filled(0.5, 2)
    xy, rings, pieces = (np.asarray(each[0]) for each in traced)
    xy = (xy + 0.5) / fine - 1 + (columns[0], rows[0])
    polygons = shapely.from_ragged_array(
        shapely.GeometryType.POLYGON, xy, (rings.astype(int), pieces.astype(int))
    )
    return shapely.multipolygons(shapely.simplify(polygons, 0.4 / fine))
