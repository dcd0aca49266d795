"""Writing a slide as a tiled JPEG pyramid, one tile at a time."""

from collections.abc import Callable
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import simplejpeg
import tifffile

TILE_PX = 256


def write_pyramid(
    path: Path, size_px: tuple[int, int], mpp: float, tile_at: Callable[[int, int, int], np.ndarray | bytes]
) -> None:
    """`tile_at(column, row, downsample)` gives a tile's RGB pixels, or their JPEG from `encode_tile`."""
    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        for downsample in (1, 4, 16):
            width, height = (side // downsample for side in size_px)
            places = product(range(-(-height // TILE_PX)), range(-(-width // TILE_PX)))
            tiles = (tile_at(column, row, downsample) for row, column in places)
            tiff.write(
                (tile if isinstance(tile, bytes) else encode_tile(tile) for tile in tiles),
                shape=(height, width, 3),
                dtype="uint8",
                tile=(TILE_PX, TILE_PX),
                compression="jpeg",
                photometric="ycbcr",
                subsampling=(2, 2),
                resolution=(1e4 / mpp / downsample,) * 2,
                resolutionunit="centimeter",
                subfiletype=int(downsample > 1),
                metadata=None,
            )


def encode_tile(pixels: np.ndarray) -> bytes:
    return simplejpeg.encode_jpeg(pixels, 88, colorsubsampling="420")


def write_image(path: Path, pixels: np.ndarray, mpp: float) -> None:
    height, width = pixels.shape[:2]

    def tile_at(column: int, row: int, downsample: int) -> np.ndarray:
        side = TILE_PX * downsample
        part = pixels[row * side : (row + 1) * side, column * side : (column + 1) * side]
        part = np.pad(
            part, [(0, side - part.shape[0]), (0, side - part.shape[1]), (0, 0)], constant_values=255
        )
        return cv2.resize(part, (TILE_PX, TILE_PX), interpolation=cv2.INTER_AREA)

    write_pyramid(path, (width, height), mpp, tile_at)
