"""Decoding JPEG and JPEG 2000 tiles at reduced size, which is several times faster than shrinking them."""

import struct
import threading
from collections.abc import Callable
from typing import BinaryIO

import cv2
import imagecodecs
import numpy as np
import simplejpeg

from mitocount.slides.stain import holds_ycbcr

SHRINKS = (1, 2, 4, 8)

# Aperio's tiles do not say that they hold RGB. This JPEG segment says it for them.
_HOLDS_RGB = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"
_SIZE, _CODING, _STEPS, _COMMENT, _LENGTHS, _TILE = 0xFF51, 0xFF52, 0xFF5C, 0xFF64, 0xFF55, 0xFF90


class SharedFile:
    """A file that many threads read."""

    def __init__(self, file: BinaryIO) -> None:
        self.file, self.lock = file, threading.Lock()

    def read(self, offset: int, count: int) -> bytes:
        with self.lock:
            self.file.seek(offset)
            return self.file.read(count)


def jpeg_decoder(
    sample: bytes, is_tagged_rgb: bool, tables: bytes = b""
) -> Callable[[bytes, int], np.ndarray]:
    """For tiles like the sample. Some writers tag YCbCr tiles as RGB, so the tile has the last word."""

    def decode(data: bytes, shrink: int, marker: bytes = b"") -> np.ndarray:
        data = data[:2] + marker + tables[2:-2] + data[2:]
        height, width = simplejpeg.decode_jpeg_header(data)[:2] if shrink > 1 else (0, 0)
        # Strict, or a damaged tile would come back grey and pass for tissue without mitoses.
        return simplejpeg.decode_jpeg(
            data, min_height=-(-height // shrink), min_width=-(-width // shrink), strict=True
        )

    if is_tagged_rgb and not holds_ycbcr(decode(sample, 1, _HOLDS_RGB)):
        return lambda data, shrink: decode(data, shrink, _HOLDS_RGB)
    return decode


def from_ycbcr(pixels: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(pixels[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB)


def decode_jpeg_2000(data: bytes, shrink: int) -> np.ndarray:
    # Only one resolution is dropped, since each moves the picture by half a pixel.
    if shrink > 1 and (halved := _without_finest(data)):
        data, shrink = halved, shrink // 2
    pixels = imagecodecs.jpeg2k_decode(data)
    size = [-(-side // shrink) for side in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA) if shrink > 1 else pixels


def _without_finest(data: bytes) -> bytes | None:
    """The codestream under the header of a halved image, so that the decoder stops before the finest detail.

    imagecodecs cannot be told to stop, and Pillow, which can, decodes on one core at a time. None unless
    the stream is one tile whose coarse resolutions come first, as scanners write it (ISO 15444-1, annex A).
    """
    if not data.startswith(b"\xff\x4f"):
        return None
    parts, start = {}, 2
    while (marker := int.from_bytes(data[start : start + 2])) != _TILE:
        if marker not in (_SIZE, _CODING, _STEPS, _COMMENT, _LENGTHS):
            return None
        end = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        parts[marker], start = data[start + 4 : end], end
    size, coding, steps = (parts.get(each, b"") for each in (_SIZE, _CODING, _STEPS))
    if len(size) < 34 or len(coding) < 10 or not steps or data[start + 12 : start + 14] != b"\xff\x93":
        return None
    width, height, x, y, tile_width, tile_height = struct.unpack_from(">6I", size, 2)
    has_precincts, order, layers, depth = coding[0] & 1, coding[1], int.from_bytes(coding[2:4]), coding[5]
    is_coarse_first = order in (1, 2) or (order, layers) == (0, 1)
    if x or y or tile_width < width or tile_height < height or not depth or not is_coarse_first:
        return None
    sides = (-(-side // 2) for side in (width, height, 0, 0, width, height))
    bytes_a_band = (1, 0, 2, 0)[steps[0] & 3]
    parts = {
        _SIZE: size[:2] + struct.pack(">6I", *sides) + size[26:],
        _CODING: coding[:5] + bytes([depth - 1]) + coding[6 : len(coding) - has_precincts],
        _STEPS: steps[: len(steps) - 3 * bytes_a_band],
    }
    header = b"".join(struct.pack(">HH", marker, len(part) + 2) + part for marker, part in parts.items())
    return data[:2] + header + data[start:]
