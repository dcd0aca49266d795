"""Writing annotation files. Each is read back first, so that whatever it could not hold is named."""

import re
import tempfile
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from mitocount.annotations.asap import fit_asap, format_asap
from mitocount.annotations.coco import fit_coco, format_coco
from mitocount.annotations.formats import in_scanner_frame, read_contents
from mitocount.annotations.geojson import fit_geojson, format_geojson
from mitocount.annotations.images import by_image, image_stem
from mitocount.annotations.losses import counted, losses, reshaping
from mitocount.annotations.model import Annotation, Contents
from mitocount.annotations.point_table import fit_point_table, format_point_table
from mitocount.annotations.shapes import BOX_UM, shifted
from mitocount.base.errors import MitocountError
from mitocount.base.files import names_a_device
from mitocount.base.frames import PixelSize

EACH_IMAGE = "{image}"
_FITTERS: dict[str, Callable[[Annotation], list[Annotation]]] = {
    ".geojson": fit_geojson,
    ".xml": fit_asap,
    ".json": fit_coco,
    ".csv": fit_point_table,
    ".tsv": fit_point_table,
    ".txt": fit_point_table,
}


@dataclass
class Draft:
    """Files that are ready for `write_files`, and what they do not hold."""

    files: dict[Path, str] = field(default_factory=dict)
    objects: int = 0
    notes: list[str] = field(default_factory=list)

    _taken: set[str] = field(default_factory=set, repr=False)  # as Windows and macOS compare names

    def add(self, other: "Draft") -> None:
        for path in other.files:
            if (name := unicodedata.normalize("NFC", str(path)).casefold()) in self._taken:
                raise MitocountError(path, "two outputs would share this name", "Rename one of them")
            self._taken.add(name)
        self.files |= other.files
        self.objects += other.objects
        self.notes += other.notes


def check_writable(path: Path) -> None:
    if path.suffix.lower() not in _FITTERS:
        raise MitocountError(
            path,
            f"the ending {path.suffix!r} names no format that can be written",
            f"Use {', '.join(_FITTERS)}",
        )


def path_for(pattern: Path, image: str) -> Path:
    """An image's name is a user's text, and must not lead out of the folder."""
    name = re.sub(r'[<>:"/\\|?*\x00-\x1f]|^\.', "_", image_stem(image))
    name = f"_{name}" if names_a_device(name) else name
    return Path(str(pattern).replace(EACH_IMAGE, name))


def draft_annotations(
    path: Path,
    contents: Contents,
    pixel_size: PixelSize | None = None,
    offset_px: tuple[int, int] = (0, 0),
    box_um: float = BOX_UM,
) -> Draft:
    """In the format that the ending names. With {image} in the path, each image gets its own file."""
    check_writable(path)
    if EACH_IMAGE in str(path):
        draft = Draft()
        for name, part in by_image(contents, path).items():
            draft.add(draft_annotations(path_for(path, name), part, pixel_size, offset_px, box_um))
        if not draft.files:
            raise MitocountError(path, "the objects name no image", f"Leave {EACH_IMAGE} out of the name")
        return draft
    ending, images = path.suffix.lower(), len(contents.image_names)
    if ending == ".xml" and images > 1:
        raise MitocountError(
            path, f"ASAP's XML holds one image, not {images}", f"Put {EACH_IMAGE} in the name for a file each"
        )
    fitted: list[Annotation] = []
    changes: Counter[str] = Counter()
    for each in contents.annotations:
        parts = [] if each.geometry.is_empty else _FITTERS[ending](each)
        changes.update(reshaping(each, parts))
        fitted += parts
    written = replace(contents, annotations=shifted(fitted, offset_px) if in_scanner_frame(path) else fitted)
    text = _format(path, written, pixel_size, box_um)
    notes = counted(changes) + losses(written, _read_back(path, text))
    if ending == ".geojson" and images > 1:
        notes.append(
            f"QuPath would show all {images} images' objects on one; {EACH_IMAGE} in the name parts them"
        )
    return Draft({path: text}, len(fitted), [f"{path.name}: {note}" for note in notes])


def _format(path: Path, contents: Contents, pixel_size: PixelSize | None, box_um: float) -> str:
    match path.suffix.lower():
        case ".geojson":
            return format_geojson(contents.annotations)
        case ".xml":
            return format_asap(contents.annotations)
        case ".json":
            return format_coco(contents, pixel_size, box_um, corners=path.stem.lower().endswith(".midog"))
        case ending:
            return format_point_table(contents.annotations, "," if ending == ".csv" else "\t")


def _read_back(path: Path, text: str) -> Contents:
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, f"copy{path.suffix}")
        copy.write_bytes(text.encode(errors="backslashreplace"))
        try:
            return read_contents(copy)
        except MitocountError as error:
            raise MitocountError(
                path, f"it would not read back: {error.cause}", "Choose another format"
            ) from error
