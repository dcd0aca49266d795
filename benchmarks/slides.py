"""Slides of any size that are all real tissue."""

from functools import cache
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np
import openslide

from common import DATA
from mitocount.slides.pyramid import TILE_PX, encode_tile, write_pyramid

MPP = 0.229
_PERIOD = 16  # tiles


@cache
def real_tissue() -> np.ndarray:
    """A square of the test slide, a very active tumour, with its white gaps filled from elsewhere in it."""
    slide = openslide.OpenSlide(DATA / "slides/midog-094.tif")
    places = [(x, y) for y in range(20) for x in range(27)]
    tiles = {
        p: np.asarray(slide.read_region(np.multiply(p, TILE_PX).tolist(), 0, (TILE_PX,) * 2))[..., :3]
        for p in places
    }
    whole = {place: tile for place, tile in tiles.items() if (tile.min(-1) > 250).mean() < 0.01}
    spare = cycle([tile for (x, _), tile in whole.items() if x >= _PERIOD])
    return np.vstack(
        [
            np.hstack([whole[x, y] if (x, y) in whole else next(spare) for x in range(_PERIOD)])
            for y in range(_PERIOD)
        ]
    )


@cache
def _level(downsample: int) -> np.ndarray:
    small = cv2.resize(
        real_tissue(), None, fx=1 / downsample, fy=1 / downsample, interpolation=cv2.INTER_AREA
    )
    return np.tile(small, (max(1, TILE_PX // len(small)),) * 2 + (1,))


@cache
def _encoded(encode, x: int, y: int, downsample: int) -> bytes:
    return encode(np.ascontiguousarray(_level(downsample)[y : y + TILE_PX, x : x + TILE_PX]))


def _tile(encode, column: int, row: int, downsample: int) -> bytes:
    side = len(_level(downsample))
    return _encoded(encode, column * TILE_PX % side, row * TILE_PX % side, downsample)


def _side_px(area_mm2: float, mpp: float = MPP) -> int:
    return int(area_mm2**0.5 * 1000 / mpp / 16 + 1) * 16


def write_slide(path: Path, area_mm2: float, shrink: int = 1) -> Path:
    """A JPEG pyramid at 40×, or at 20× with a `shrink` of 2."""
    size_px = (_side_px(area_mm2, MPP * shrink),) * 2
    write_pyramid(path, size_px, MPP * shrink, lambda x, y, by: _tile(encode_tile, x, y, by * shrink))
    return path
