"""DICOM whole slides, by any one of their files or by their folder."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mitocount.slides.decoding import (
    SHRINKS,
    SharedFile,
    decode_jpeg_2000,
    from_ycbcr,
    jpeg_decoder,
)
from mitocount.slides.files import DICOM_SLIDE, dicom_slides, files_of, is_dicom
from mitocount.slides.formats import TO_OME_TIFF, NotReadError, several
from mitocount.slides.formats.scanners import contents_of, opened
from mitocount.slides.levels import Contents, Grid, tiled_levels
from mitocount.slides.stain import holds_ycbcr

if TYPE_CHECKING:
    from pydicom import Dataset

_UNCOMPRESSED, _JPEG = "1.2.840.10008.1.2.1", "1.2.840.10008.1.2.4.50"
_JPEG_2000 = ("1.2.840.10008.1.2.4.90", "1.2.840.10008.1.2.4.91")
_PIXEL_DATA_HEADER_BYTES = 12


def read(path: Path, stack: ExitStack) -> Contents | None:
    if not (files := [each for each in files_of(path) if is_dicom(each)]):
        return None
    import pydicom

    if path.is_dir() and len(slides := dicom_slides(files)) > 1:
        raise NotReadError(
            f"it holds {len(slides)} DICOM slides", "Name a file of one, or count all with 'batch'"
        )
    images = []
    for each in files:
        file = SharedFile(stack.enter_context(each.open("rb")))
        header = pydicom.dcmread(file.file, stop_before_pixels=True)
        if header.get("SOPClassUID") == DICOM_SLIDE and "VOLUME" in header.get("ImageType", ()):
            images.append((each, file, header))
    if not images:
        raise NotReadError(
            "it is DICOM, but no scan of a whole slide: a label, a preview or another kind of object",
            "Put all of the slide's DICOM files in one folder",
        )
    for _, _, header in images:
        if (syntax := header.file_meta.TransferSyntaxUID) not in (_UNCOMPRESSED, _JPEG, *_JPEG_2000):
            raise NotReadError(f"it is DICOM in {syntax.name}, which we do not read", TO_OME_TIFF)
        if (planes := header.get("TotalPixelMatrixFocalPlanes") or 1) > 1:
            raise several(planes, "focal planes")
    slide = opened(images[0][0], stack)
    downsamples = dict(zip(slide.level_dimensions, slide.level_downsamples, strict=True))
    grids = [_grid(file, header, downsamples) for _, file, header in images]
    contents = contents_of(slide)
    return replace(contents, levels=[*contents.levels, *tiled_levels([each for each in grids if each])])


def _grid(file: SharedFile, header: "Dataset", downsamples: dict[tuple[int, int], float]) -> Grid | None:
    """None leaves the level to OpenSlide, which is slower, and takes some JPEG 2000 for RGB that is not."""
    from pydicom.encaps import parse_basic_offsets, parse_fragments

    syntax, size_px = (
        header.file_meta.TransferSyntaxUID,
        (header.TotalPixelMatrixColumns, header.TotalPixelMatrixRows),
    )
    if syntax == _UNCOMPRESSED or size_px not in downsamples or "ConcatenationUID" in header:
        return None
    frames = np.full((-(-size_px[1] // header.Rows), -(-size_px[0] // header.Columns)), -1)
    if header.get("DimensionOrganizationType") == "TILED_FULL":
        frames.flat[:] = np.arange(frames.size)
    elif syntax == _JPEG:
        return None  # pydicom takes longer over the places of its frames than we would save
    else:
        for index, frame in enumerate(header.PerFrameFunctionalGroupsSequence):
            place = frame.PlanePositionSlideSequence[0]
            row, column = (
                place.RowPositionInTotalImagePixelMatrix,
                place.ColumnPositionInTotalImagePixelMatrix,
            )
            frames[(row - 1) // header.Rows, (column - 1) // header.Columns] = index

    def length(start: int) -> int:
        return int.from_bytes(file.read(start + 4, 4), "little")

    file.file.seek(_PIXEL_DATA_HEADER_BYTES, 1)
    listed = parse_basic_offsets(file.file) or np.frombuffer(header.get("ExtendedOffsetTable") or b"", "<u8")
    starts = np.add(listed, file.file.tell()).astype(int).tolist()
    # Without a list, or with one whose first frame is in fragments, the whole file must be walked.
    if len(starts) < 2 or starts[1] - starts[0] != 8 + length(starts[0]):
        file.file.seek(starts[0] if starts else file.file.tell())
        starts = parse_fragments(file.file)[1]
    count = len(starts)
    if count <= frames.max():
        raise ValueError("it ends early")
    if count != int(header.NumberOfFrames):
        return None  # a frame is in several fragments

    def data(index: int) -> bytes:
        return file.read(starts[index] + 8, length(starts[index]))

    sample = data(int(np.diff(starts).argmax()) if count > 1 else 0)
    decode = (
        jpeg_decoder(sample, header.PhotometricInterpretation == "RGB")
        if syntax == _JPEG
        else decode_jpeg_2000
    )
    is_ycbcr = syntax != _JPEG and holds_ycbcr(decode(sample, 1))

    def tile(column: int, row: int, shrink: int) -> np.ndarray:
        pixels = decode(data(frames[row, column]), shrink)
        return from_ycbcr(pixels) if is_ycbcr else pixels

    return Grid(size_px, (header.Columns, header.Rows), downsamples[size_px], frames >= 0, tile, SHRINKS)
