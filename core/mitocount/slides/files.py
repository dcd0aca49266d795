"""Which files are slides, which other files belong to them, and finding them in a folder."""

import glob
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from mitocount.base.errors import MitocountError

# Each module of slides/formats with its endings, in the order in which they are offered a file.
FORMATS = {
    "zarr": (".zarr",),
    "dicom": (".dcm",),
    "czi": (".czi",),
    "scanners": (".svs", ".ndpi", ".mrxs", ".scn", ".vms", ".vmu", ".bif", ".svslide", ".avs"),
    "tiff": (".tif", ".tiff", ".btf", ".tf2", ".tf8", ".qptiff"),
    "plain": (".png", ".jpg", ".jpeg", ".bmp"),
}
_BY_QUPATH = "Open it in QuPath and count it from the menu, or export it there as OME-TIFF"
_BY_VENDOR = "Export it as SVS, TIFF or DICOM with the scanner's software"
# Sound slides that we do not read. They are found like the rest, so that they fail aloud.
NOT_READ = {
    ".vsi": ("an Olympus VSI slide", _BY_QUPATH),
    ".ets": ("a part of an Olympus VSI slide", _BY_QUPATH),
    ".nd2": ("a Nikon ND2 image", _BY_QUPATH),
    ".lif": ("a Leica LIF image", _BY_QUPATH),
    ".isyntax": ("a Philips iSyntax slide", "Convert it to OME-TIFF with isyntax2raw and raw2ometiff"),
    ".i2syntax": ("a Philips iSyntax slide", _BY_VENDOR),
    ".kfb": ("a KFBIO slide", _BY_VENDOR),
    ".sdpc": ("a Sqray SDPC slide", _BY_VENDOR),
    ".mdsx": ("a Motic slide", _BY_VENDOR),
}
PLAIN_ENDINGS = FORMATS["plain"]
ENDINGS = (*(ending for endings in FORMATS.values() for ending in endings), *NOT_READ)

DICOM_SLIDE = "1.2.840.10008.5.1.4.1.1.77.1.6"
_VMS_PARTS = (".jpg", ".ngr", ".opt")


def is_slide(path: Path) -> bool:
    """Whether `open_slide` can be given it: a file, an OME-Zarr folder, or a folder of one DICOM slide."""
    return path.is_file() or is_zarr(path) or (path.is_dir() and len(dicom_slides(_files_in(path))) == 1)


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in (".zattrs", "zarr.json"))


def files_of(path: Path) -> list[Path]:
    """The path, and then every other file that holds its pixels."""
    ending = path.suffix.lower()
    if is_zarr(path):
        found = [each for each in path.rglob("*") if not each.is_dir()]
    elif path.is_dir():
        found = [each for slide in dicom_slides(_files_in(path)) for each in slide]
    elif ending == ".mrxs":
        found = [each for each in path.with_suffix("").glob("*") if each.suffix.lower() in (".dat", ".ini")]
    elif ending in (".vms", ".vmu"):
        beside = path.parent.glob(f"{glob.escape(path.stem)}*")
        found = [each for each in beside if each.suffix.lower() in _VMS_PARTS]
    elif is_dicom(path):
        found = next((each for each in dicom_slides(_files_in(path.parent)) if path in each), [])
    else:
        found = []
    return [path, *sorted(each for each in found if each != path)]


def find_slides(folder: Path, *, plain: bool = True, skip: Collection[Path] = ()) -> list[Path]:
    """One path for each slide in a folder and below it. `plain` takes in PNG, JPEG and BMP images."""
    return [slide for files in walk(folder, skip) for slide in slides_among(files, plain=plain)]


def walk(
    root: Path, skip: Collection[Path] = (), unread: Callable[[OSError], None] | None = None
) -> Iterator[list[Path]]:
    """The files of each folder, without hidden ones and our own. An OME-Zarr folder stands as one file.

    A folder that cannot be listed is an error, unless `unread` takes it.
    """

    def refuse(error: OSError) -> None:
        raise MitocountError(error.filename, f"it cannot be read ({error.strerror})", "Check its permissions")

    seen = {each.resolve() for each in skip}
    for parent, folders, names in os.walk(root, onerror=unread or refuse, followlinks=True):
        seen.add(Path(parent).resolve())
        stores = [name for name in folders if name.lower().endswith(".zarr")]
        parts = {Path(name).stem for name in names if name.lower().endswith(".mrxs")}
        parts |= {f"_{Path(name).stem}_" for name in names if name.lower().endswith(".vsi")}
        folders[:] = [
            name
            for name in sorted(set(folders) - parts - set(stores))
            if not (name.startswith(".") or name.endswith("-mitocount"))
            and Path(parent, name).resolve() not in seen
        ]
        yield [Path(parent, name) for name in sorted(names + stores) if not name.startswith(".")]


def slides_among(files: list[Path], *, plain: bool = True) -> list[Path]:
    """Of the files in one folder. A DICOM slide is named by the first of its files."""
    indexes = [path for path in files if path.suffix.lower() in (".vms", ".vmu")]
    parts = {part for index in indexes for part in files_of(index)[1:]}
    endings = set(ENDINGS) - {".dcm"} - set(() if plain else PLAIN_ENDINGS)
    slides = [path for path in files if path.suffix.lower() in endings and path not in parts]
    return sorted(slides + [first for first, *_ in dicom_slides(files)])


def is_dicom(path: Path) -> bool:
    """Archives name DICOM files by a number, with no ending."""
    ending = path.suffix.lower()
    if (not ending or ending[1:].isdigit()) and path.name != "DICOMDIR" and path.is_file():
        with suppress(OSError), path.open("rb") as file:
            return file.read(132)[128:] == b"DICM"
    return ending == ".dcm"


def dicom_slides(files: list[Path]) -> list[list[Path]]:
    """By series, without annotations and reports. A broken file stands alone, and fails when it is opened."""
    slides: dict[object, list[Path]] = {}
    for path in filter(is_dicom, files):
        kind, series = _kind_and_series(path)
        if kind == DICOM_SLIDE:
            slides.setdefault(series or path, []).append(path)
    return list(slides.values())


def _kind_and_series(path: Path) -> tuple[str, str | None]:
    from pydicom.filereader import read_partial

    tags: list[Any] = [0x00080016, 0x0020000E]
    # A broken file can make pydicom raise nearly anything.
    with suppress(Exception), path.open("rb") as file:
        header = read_partial(file, lambda tag, *_: tag > tags[1], specific_tags=tags)
        # As raw bytes, since pydicom would log a value that breaks its rules.
        kind, series = (header.get_item(each).value.decode().strip("\0 ") for each in tags)
        return kind, series
    return DICOM_SLIDE, None


def _files_in(folder: Path) -> list[Path]:
    return sorted(each for each in folder.iterdir() if not each.name.startswith(".") and not each.is_dir())
