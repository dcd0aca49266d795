"""A slide's pixels, made ready for the server: as tiles, or as an upload."""

import os
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import cv2
import imagecodecs
import numpy as np

from mitocount.base.errors import MitocountError
from mitocount.protocol import OVERVIEW, WantedTile
from mitocount.slides.files import files_of
from mitocount.slides.source import PixelSource


def tile_bytes(source: PixelSource, tile: WantedTile, *, compressed: bool) -> bytes:
    """Without loss, since even the finest JPEG changes borderline calls. On loopback, packing only costs."""
    pixels = (
        source.overview
        if tile.name == OVERVIEW
        else source.read((tile.x_um, tile.y_um), (tile.width, tile.height), tile.mpp)
    )
    if compressed:
        return bytes(imagecodecs.jpegxl_encode(np.ascontiguousarray(pixels), lossless=True, effort=3))
    return cv2.imencode(".bmp", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1].tobytes()


@contextmanager
def upload_of(slide: Path) -> Iterator[tuple[IO[bytes], dict[str, Any]]]:
    """The file to upload, and the keys of a job that describe it. A slide of several files goes as a ZIP."""
    slide = slide.resolve()
    files = files_of(slide)
    if files == [slide] and slide.suffix[1:].isalnum():
        with slide.open("rb") as file:
            yield file, {"upload_bytes": slide.stat().st_size, "upload_suffix": slide.suffix}
        return
    with tempfile.TemporaryFile() as packed:
        try:
            with zipfile.ZipFile(packed, "w", strict_timestamps=False) as archive:
                for path in files:
                    archive.write(path, path.relative_to(slide.parent))
        except OSError as error:
            cause = f"its files could not be packed ({error.strerror})"
            raise MitocountError(slide, cause, "Free some temporary space, or use --send tiles") from error
        size = packed.seek(0, os.SEEK_END)
        packed.seek(0)
        yield packed, {"upload_bytes": size, "upload_member": slide.name}
