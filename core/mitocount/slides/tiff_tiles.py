"""The pixels of one image in a TIFF file."""

from collections.abc import Callable, Sequence

import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC

from mitocount.slides.decoding import (
    SHRINKS,
    SharedFile,
    decode_jpeg_2000,
    from_ycbcr,
    jpeg_decoder,
)
from mitocount.slides.levels import Grid
from mitocount.slides.stain import holds_ycbcr

Page = tifffile.TiffPage
_JPEG_2000 = (33003, 33004, 33005, 34712)
_NDPI_ROWS = 128


def check_whole(page: Page) -> None:
    if not (page.imagewidth and page.imagelength and page.dataoffsets):
        raise ValueError("it holds an image of no size")
    if np.add(page.dataoffsets, page.databytecounts).max() > page.parent.filehandle.size:
        raise ValueError("it ends early")


def tiff_grid(file: SharedFile, pages: Sequence[Page], downsample: float) -> Grid:
    """From one page of colour, whose planes may lie apart, or from a page each for red, green and blue."""
    first = pages[0]
    size_px = first.imagewidth, first.imagelength
    tile_px = (first.tilewidth, first.tilelength) if first.is_tiled else (size_px[0], first.rowsperstrip)
    columns, rows = (-(-side // tile) for side, tile in zip(size_px, tile_px, strict=True))
    planes = [
        (page, plane * rows * columns, _decoder(file, page))
        for page in pages
        for plane in range(page.samplesperpixel if page.planarconfig == 2 else 1)
    ]
    counts = np.reshape(
        [page.databytecounts[at : at + rows * columns] for page, at, _ in planes], (-1, rows, columns)
    )

    def stored(column: int, row: int, shrink: int) -> np.ndarray:
        parts = [np.atleast_3d(decode(at + row * columns + column, shrink)) for _, at, decode in planes]
        tile = parts[0] if len(parts) == 1 else np.dstack([part[..., 0] for part in parts])
        return (tile >> first.bitspersample - 8).astype(np.uint8) if tile.itemsize > 1 else tile

    # Tags do not say reliably whether these were turned back to RGB.
    may_be_ycbcr = first.compression in _JPEG_2000 or (
        first.photometric == PHOTOMETRIC.YCBCR and (len(planes) > 1 or first.compression != COMPRESSION.JPEG)
    )
    row, column = divmod(int(counts[0].argmax()), columns)
    is_ycbcr = may_be_ycbcr and counts.any() and holds_ycbcr(stored(column, row, 1))
    decode = (lambda *place: from_ycbcr(stored(*place))) if is_ycbcr else stored
    return Grid(
        size_px, tile_px, downsample, counts.min(0) > 0, decode, SHRINKS if can_shrink(first) else (1,)
    )


def can_shrink(page: Page) -> bool:
    is_jpeg = page.compression == COMPRESSION.JPEG and page.bitspersample == 8 and page.samplesperpixel < 4
    return is_jpeg or page.compression in _JPEG_2000


def _decoder(file: SharedFile, page: Page) -> Callable[[int, int], np.ndarray]:
    def data(index: int) -> bytes:
        return file.read(page.dataoffsets[index], page.databytecounts[index])

    if page.compression in _JPEG_2000:
        return lambda index, shrink: decode_jpeg_2000(data(index), shrink)
    if can_shrink(page):
        sample = data(int(np.argmax(page.databytecounts)))
        is_tagged_rgb = bool(sample) and page.photometric == PHOTOMETRIC.RGB and page.planarconfig == 1
        jpeg = jpeg_decoder(sample, is_tagged_rgb, page.jpegtables or b"")
        return lambda index, shrink: jpeg(data(index), shrink)
    other = page.decode
    return lambda index, _: other(data(index), index, jpegtables=page.jpegtables)[0][0]  # type: ignore[index]


def ndpi_grid(file: SharedFile, page: Page, downsample: float) -> Grid:
    """An NDPI level is one huge JPEG of thin strips. A stack of them is decoded as one tile."""
    header = page.jpegheader or b""
    at = header.index(b"\xff\xc0\x00\x11\x08") + 5  # the image's height
    stack, columns = _NDPI_ROWS // page.tilelength, -(-page.imagewidth // page.tilewidth)
    jpeg = jpeg_decoder(b"", False)

    def decode(column: int, row: int, shrink: int) -> np.ndarray:
        strips = range(row * stack * columns + column, len(page.dataoffsets), columns)[:stack]
        # Each strip ends in a restart marker, and those must count up from 0.
        body = b"".join(
            file.read(page.dataoffsets[index], page.databytecounts[index] - 1) + bytes([0xD0 + place % 8])
            for place, index in enumerate(strips)
        )
        height = (len(strips) * page.tilelength).to_bytes(2)
        return jpeg(header[:at] + height + header[at + 2 :] + body[:-1] + b"\xd9", shrink)

    stored = np.ones((-(-page.imagelength // _NDPI_ROWS), columns), bool)
    return Grid(
        (page.imagewidth, page.imagelength), (page.tilewidth, _NDPI_ROWS), downsample, stored, decode, SHRINKS
    )
