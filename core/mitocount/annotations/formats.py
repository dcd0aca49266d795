"""Reading an annotation file in the format that its ending names."""

import gzip
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from mitocount.annotations.aperio import from_aperio
from mitocount.annotations.asap import from_asap
from mitocount.annotations.challenge import from_challenge, is_challenge_output
from mitocount.annotations.coco import from_coco, is_coco
from mitocount.annotations.columns import with_stated_classes
from mitocount.annotations.geojson import from_geojson
from mitocount.annotations.histomics import from_histomics, layers_of
from mitocount.annotations.markup import read_xml
from mitocount.annotations.masks import MASK_ENDINGS, mask_areas, read_mask
from mitocount.annotations.model import Annotation, Contents, SlideFrame
from mitocount.annotations.ndpa import from_ndpa
from mitocount.annotations.point_table import read_point_table
from mitocount.annotations.shapes import in_qupath_frame
from mitocount.annotations.sliderunner import read_sliderunner
from mitocount.base.documents import parse_json, read_json
from mitocount.base.errors import MitocountError
from mitocount.base.files import MAX_TEXT_BYTES, reading
from mitocount.base.frames import PixelSize

TABLES = (".csv", ".tsv", ".txt", ".xlsx")
PACKED = (".gz", ".zip")
_JSON = (".geojson", ".json")
_XML = (".xml", ".annotations")
_DATABASES = (".sqlite", ".sqlite3", ".db")
ENDINGS = (*_JSON, *_XML, ".ndpa", *TABLES, *_DATABASES, *PACKED)
UNREAD_ENDINGS = {
    ".roi": "an ImageJ ROI",
    ".qpdata": "QuPath's own data file",
    ".mld": "Visiopharm's layer data",
    ".wkt": "well-known text (WKT)",
}
_UNREAD_ROOTS = {"session": "Sedeen's XML", "OME": "OME-XML", "annotation": "Pascal VOC"}


def in_scanner_frame(path: Path) -> bool:
    """Whether its program shows more of the scan than QuPath, which crops to the slide's bounds."""
    return path.suffix.lower() in (*_XML, *_DATABASES)


def read_annotations(
    path: str | Path, pixel_size: PixelSize | None = None, offset_px: tuple[int, int] = (0, 0)
) -> list[Annotation]:
    """The objects in QuPath's frame, given the slide's `offset_px`."""
    return read_contents(path, pixel_size, offset_px, measurements=False).annotations


def read_contents(
    path: str | Path,
    pixel_size: PixelSize | None = None,
    offset_px: tuple[int, int] = (0, 0),
    *,
    slide: SlideFrame | None = None,
    measurements: bool = True,
) -> Contents:
    """As `read_annotations`, with the list of images and what was not read.

    A `slide` gives the pixel size and the offset, and places masks. A table's further columns of
    `measurements` take time, and counting has no use for them.
    """
    path = Path(path)
    if slide:
        pixel_size, offset_px = slide.pixel_size, slide.offset_px
    ending = path.suffix.lower()
    if ending in TABLES:
        contents = read_point_table(path, pixel_size, measurements=measurements)
    elif ending in (*_JSON, *PACKED):
        document = read_json(path) if ending in _JSON else parse_json(_unpacked(path), path)
        contents = _from_json(document, path, pixel_size)
    elif ending in (*_XML, ".ndpa"):
        contents = _read_markup(path, getattr(slide, "path", None))
    elif ending in _DATABASES:
        contents = replace(read_sliderunner(path), frame="scanner")
    elif ending in MASK_ENDINGS and slide:
        contents = Contents(mask_areas(read_mask(path), slide.size_px, path))
    else:
        raise _unreadable(path)
    return in_qupath_frame(
        replace(contents, annotations=with_stated_classes(contents.annotations)), offset_px
    )


def _from_json(document: Any, path: Path, pixel_size: PixelSize | None) -> Contents:
    first = document[0] if isinstance(document, list) and document else document
    if isinstance(first, dict) and "geometry" not in first:
        inner = first.get("annotation") or first.get("collection") or first
        inner = inner[0] if isinstance(inner, list) else inner
        if isinstance(inner, dict) and "location" in inner:
            raise _not_read(path, "Cytomine's JSON")
        if {"content", "type"} <= first.keys():
            raise _not_read(path, "Sectra's JSON")
        if {"shapes", "imagePath"} <= first.keys():
            raise _not_read(path, "LabelMe's JSON")
        if layers_of(document):
            return from_histomics(document, path)
    if is_challenge_output(document):
        return from_challenge(document, path, pixel_size)
    return from_coco(document, path) if is_coco(document) else Contents(from_geojson(document, path))


def _unpacked(path: Path) -> bytes:
    """QuPath compresses GeoJSON in either way."""
    with reading(path):
        try:
            if path.suffix.lower() == ".gz":
                if Path(path.stem).suffix.lower() not in (*_JSON, ""):
                    raise MitocountError(path, "only GeoJSON is read compressed", "Unpack it")
                with gzip.open(path) as file:
                    content = file.read(MAX_TEXT_BYTES + 1)
            else:
                names = _packed_names(path)
                if any(name.lower().endswith(".roi") for name in names):
                    raise _not_read(path, "a set of ImageJ ROIs")
                if len(names) != 1 or not names[0].lower().endswith(_JSON):
                    raise MitocountError(path, "a ZIP file is read if it holds one GeoJSON file", "Unpack it")
                with zipfile.ZipFile(path) as archive, archive.open(names[0]) as member:
                    content = member.read(MAX_TEXT_BYTES + 1)
        except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise MitocountError(
                path, "it is damaged, locked or not compressed as its ending says", "Export it again"
            ) from error
    if len(content) > MAX_TEXT_BYTES:
        raise MitocountError(path, f"unpacked, it is over the limit of {MAX_TEXT_BYTES >> 20} MB", "Split it")
    return content


def _packed_names(path: Path) -> list[str]:
    with zipfile.ZipFile(path) as archive:
        return [
            name for name in archive.namelist() if not (name.startswith("__MACOSX") or name.endswith("/"))
        ]


def holds_annotations(path: Path) -> bool:
    """By its ending, even in a format that we cannot read. Slides come compressed too."""
    ending, drawn = path.suffix.lower(), (*_JSON, *_XML, ".ndpa", *UNREAD_ENDINGS)
    if ending == ".gz":
        return path.stem.lower().endswith(drawn)
    if ending == ".zip":
        try:
            return all(name.lower().endswith(drawn) for name in _packed_names(path))
        except (zipfile.BadZipFile, OSError):
            return True
    return ending in ENDINGS or ending in UNREAD_ENDINGS


def _read_markup(path: Path, slide_file: Path | None) -> Contents:
    root = read_xml(path)
    if root.tag == "ASAP_Annotations" or root.find("Annotation/Coordinates") is not None:
        return replace(from_asap(root, path), frame="scanner")
    if root.tag == "Annotations" and all(layer.tag == "Annotation" for layer in root):
        return from_aperio(root, path)
    if root.tag == "annotations" and all(view.tag == "ndpviewstate" for view in root):
        return from_ndpa(root, path, slide_file)
    raise _not_read(path, _UNREAD_ROOTS.get(root.tag, f"XML of an unknown kind (its root is {root.tag:.40})"))


def _unreadable(path: Path) -> MitocountError:
    ending = path.suffix.lower()
    if ending in MASK_ENDINGS:
        return MitocountError(
            path, "a mask has no scale without its slide", "Make GeoJSON of it with 'convert --slide'"
        )
    if known := {**UNREAD_ENDINGS, ".dcm": "a DICOM file, such as its bulk annotations"}.get(ending):
        return _not_read(path, known)
    return MitocountError(
        path,
        f"the ending {ending!r} names no known format",
        f"Use {', '.join(ENDINGS)}, or a mask as PNG or TIFF",
    )


def _not_read(path: Path, kind: str) -> MitocountError:
    return MitocountError(
        path, f"it is {kind}, which mitocount does not read", "Export the objects as GeoJSON, in pixels"
    )


def annotation_files(folder: Path) -> list[Path]:
    """Those in the folder and below it, without hidden files and Excel's locks."""
    files = sorted(
        path
        for path in folder.rglob("*")
        if holds_annotations(path)
        and path.is_file()
        and not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
    )
    if not files:
        raise MitocountError(folder, "it holds no annotation files", f"They end in {', '.join(ENDINGS)}")
    return files
