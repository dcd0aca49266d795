"""The forms in which a client may send a tile.

JPEG XL and our own packing lose nothing, and are about a third of BMP's size. The packing is for QuPath,
whose Java writes no better lossless format than PNG; docs/server.md describes it.
"""

import io
import struct
import zlib

import imagecodecs
import numpy as np
from PIL import Image

from mitocount.base.errors import MitocountError

_PILLOWS = ("BMP", "PNG", "JPEG")
_PACKED, _PACKED_HEADER = b"MTP1", struct.Struct(">4sii")
_JPEG_XL = (b"\xff\x0a", b"\0\0\0\x0cJXL ")


def check_header(content: bytes, size: tuple[int, int]) -> None:
    """Refuses what can be refused without decoding. JPEG XL's size shows only when it is decoded."""
    if content.startswith(_JPEG_XL):
        return
    try:
        found = (
            _PACKED_HEADER.unpack_from(content)[1:]
            if content.startswith(_PACKED)
            else Image.open(io.BytesIO(content), formats=_PILLOWS).size
        )
    except (OSError, ValueError, struct.error, Image.DecompressionBombError) as error:
        raise MitocountError(
            "the tile", "it is not a PNG, BMP, JPEG or JPEG XL image", "Send one of those"
        ) from error
    if found != size:
        raise MitocountError("the tile", "it is {} × {} px".format(*found), "Send {} × {} px".format(*size))


def decode(name: str, content: bytes, size: tuple[int, int]) -> np.ndarray:
    width, height = size
    try:
        if content.startswith(_PACKED):
            return _unpacked(content, width, height)
        if content.startswith(_JPEG_XL):
            # With `out`, an image of another size is refused before it takes any memory.
            return imagecodecs.jpegxl_decode(content, out=np.empty((height, width, 3), np.uint8))
        with Image.open(io.BytesIO(content), formats=_PILLOWS) as image:
            return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    except (OSError, ValueError, SyntaxError, RuntimeError, zlib.error) as error:
        cause = f"it is damaged, or is no RGB image of {width} × {height} px"
        raise MitocountError(f"tile {name}", cause, "Send it again") from error


def _unpacked(content: bytes, width: int, height: int) -> np.ndarray:
    steps = zlib.decompressobj().decompress(content[_PACKED_HEADER.size :], 3 * width * height + 1)
    planes = np.frombuffer(steps, np.uint8).reshape(3, height, width)
    green, red, blue = planes.cumsum(2, np.uint8).cumsum(1, np.uint8)
    return np.dstack([red + green, green, blue + green])
