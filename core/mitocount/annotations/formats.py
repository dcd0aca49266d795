"""Reading an annotation file in the format that its ending names."""

from dataclasses import replace
from pathlib import Path

from mitocount.annotations.aperio import from_aperio
from mitocount.annotations.asap import from_asap
from mitocount.annotations.coco import from_coco, is_coco
from mitocount.annotations.geojson import from_geojson
from mitocount.annotations.markup import read_xml
from mitocount.annotations.model import Annotation, Contents
from mitocount.annotations.point_table import read_point_table, read_whole_table
from mitocount.annotations.shapes import shifted
from mitocount.annotations.sliderunner import read_sliderunner
from mitocount.base.documents import read_json
from mitocount.base.errors import MitocountError
from mitocount.base.frames import PixelSize

TABLES = (".csv", ".tsv", ".txt", ".xlsx")
_JSON = (".geojson", ".json")
_XML = (".xml", ".annotations")
_DATABASES = (".sqlite", ".sqlite3", ".db")
ENDINGS = (*_JSON, *_XML, *TABLES, *_DATABASES)
UNREAD_ENDINGS = {
    ".ndpa": "NDP.view's annotations",
    ".gz": "a compressed file",
    ".zip": "a compressed file",
    ".roi": "an ImageJ ROI",
    ".qpdata": "QuPath's own data file",
    ".mld": "Visiopharm's layer data",
    ".itn": "Sedeen's or Pathcore's annotations",
    ".wkt": "well-known text",
}


def in_scanner_frame(path: Path) -> bool:
    """Whether its program shows the whole scan, where QuPath crops to the slide's bounds."""
    return path.suffix.lower() in (*_XML, *_DATABASES)


def read_annotations(
    path: str | Path, pixel_size: PixelSize | None = None, offset_px: tuple[int, int] = (0, 0)
) -> list[Annotation]:
    """The objects in QuPath's frame, given the slide's `offset_px`."""
    if Path(path).suffix.lower() in TABLES:
        return read_point_table(Path(path), pixel_size)
    return read_contents(path, pixel_size, offset_px).annotations


def read_contents(
    path: str | Path, pixel_size: PixelSize | None = None, offset_px: tuple[int, int] = (0, 0)
) -> Contents:
    """As `read_annotations`, with the list of images, a table's other columns and what was not read."""
    path = Path(path)
    ending = path.suffix.lower()
    if ending in TABLES:
        return read_whole_table(path, pixel_size)
    if ending in _JSON:
        document = read_json(path)
        return from_coco(document, path) if is_coco(document) else Contents(from_geojson(document, path))
    if not in_scanner_frame(path):
        raise MitocountError(
            path, f"the ending {ending!r} names no known format", f"Use {', '.join(ENDINGS)}"
        )
    contents = read_sliderunner(path) if ending in _DATABASES else _read_markup(path)
    return replace(contents, annotations=shifted(contents.annotations, (-offset_px[0], -offset_px[1])))


def _read_markup(path: Path) -> Contents:
    root = read_xml(path)
    if root.tag == "ASAP_Annotations" or root.find("Annotation/Coordinates") is not None:
        return from_asap(root, path)
    if root.tag == "Annotations" and all(layer.tag == "Annotation" for layer in root):
        return from_aperio(root, path)
    raise MitocountError(
        path, f"it is neither ASAP's nor Aperio's XML (its root is {root.tag})", "Export it as GeoJSON"
    )


def annotation_files(folder: Path) -> list[Path]:
    """Those in the folder and below it, without hidden files and Excel's locks."""
    files = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in ENDINGS
        and path.is_file()
        and not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
    )
    if not files:
        raise MitocountError(folder, "it holds no annotation files", f"They end in {', '.join(ENDINGS)}")
    return files
