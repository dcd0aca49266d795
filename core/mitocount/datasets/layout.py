"""The files of a dataset, and the version of their format."""

from pathlib import Path

from pydantic import Field

from mitocount.annotations.shapes import BOX_UM
from mitocount.base.documents import Document
from mitocount.base.errors import MitocountError

IMAGES_FILE, POINTS_FILE, MANIFEST_FILE = "images.csv", "points.csv", "dataset.json"
IMAGE_COLUMNS = dict.fromkeys(("file", "case", "mpp", "width", "height", "split", "labels"), ())
OPTIONAL_COLUMNS = dict.fromkeys(
    ("tissue", "scanner", "fold", "slide", "left_um", "top_um", "slide_sha256", "tissue_mm2"), ()
)
POINT_COLUMNS = dict.fromkeys(("file", "x", "y", "label"), ())
SUBTYPE_COLUMN = dict.fromkeys(("subtype",), ())
MARKS = ("mitosis", "lookalike", "unsure")
SPLITS = ("train", "val", "test")
FOLDS = (1, 2, 3)


class Manifest(Document):
    revision: int = Field(1, ge=1)  # each refinement adds one
    box_um: float = Field(BOX_UM, ge=8, le=32)  # the side of the box around a centroid
    refined_from: str | None = None  # a digest of the earlier revision and the verdicts
    verdicts: dict[str, int] = Field(default_factory=dict)  # what became of them


def read_manifest(folder: Path) -> Manifest:
    """A folder without one is of version 1."""
    if not (folder / IMAGES_FILE).is_file():
        raise MitocountError(
            folder, f"it is no dataset, as it has no {IMAGES_FILE}", "Make one with 'mitocount dataset'"
        )
    path = folder / MANIFEST_FILE
    return Manifest.load(path) if path.exists() else Manifest()


def file_name(cell: str) -> str:
    return cell.replace("\\", "/").removeprefix("./")
