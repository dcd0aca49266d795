"""A folder of slides, with outlines that bear the slides' names."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import openslide

from mitocount.annotations.images import image_key
from mitocount.base.errors import MitocountError
from mitocount.base.text import listed
from mitocount_bridge.batch.jobs import SlideJob

_PLAIN = (".png", ".jpg", ".jpeg", ".bmp")
# The last few cannot be opened. They are listed so that they fail aloud.
_SLIDES = (
    *(".svs", ".tif", ".tiff", ".ndpi", ".mrxs", ".scn", ".vms", ".vmu", ".bif", ".svslide", ".czi", ".dcm"),
    *(".qptiff", ".vsi", ".isyntax", ".kfb"),
)
_OUTLINES = (".geojson", ".json", ".xml", ".annotations")


def folder_jobs(folder: Path, outlines: Path | None, out: Path) -> list[SlideJob]:
    """An outline beside its slide is used. With a folder of `outlines`, every slide must have one there."""
    if outlines and not outlines.is_dir():
        raise MitocountError(outlines, "there is no such folder", "Check --outlines")
    drawn = defaultdict(list)
    for files in _walk(outlines or folder, out):
        for path in files:
            if path.suffix.lower() in _OUTLINES:
                drawn[_key(path, outlines or folder)].append(path)
    jobs = []
    for slide in (slide for files in _walk(folder, out) for slide in _slides_among(files)):
        name, found, fault = slide.relative_to(folder).as_posix(), drawn[_key(slide, folder)], None
        if len(found) > 1:
            fault = MitocountError(name, f"it has the outlines {listed(p.name for p in found)}", "Keep one")
        elif outlines and not found:
            wanted = Path(name).with_suffix(".geojson")
            fault = MitocountError(name, f"it has no outline in {outlines}", f"Add {wanted}")
        jobs.append(SlideJob(name, slide, outline=found[0] if found else None, fault=fault))
    return jobs


def _key(path: Path, root: Path) -> tuple[Path, str]:
    return path.parent.relative_to(root), image_key(path.name)


def _walk(root: Path, out: Path) -> Iterator[list[Path]]:
    """The files of each folder, without hidden ones and our own."""

    def refuse(error: OSError) -> None:
        raise MitocountError(error.filename, f"it cannot be read ({error.strerror})", "Check its permissions")

    seen = set()
    for parent, folders, names in os.walk(root, onerror=refuse, followlinks=True):
        seen.add(Path(parent).resolve())
        folders[:] = [
            name
            for name in sorted(folders)
            if not (name.startswith(".") or name.endswith("-mitocount"))
            and (place := Path(parent, name).resolve()) != out
            and place not in seen
        ]
        yield [Path(parent, name) for name in sorted(names) if not name.startswith(".")]


def _slides_among(files: list[Path]) -> list[Path]:
    """A VMS slide keeps its pixels in JPEG files, and a DICOM slide is several files."""
    has_vms = any(path.suffix.lower() in (".vms", ".vmu") for path in files)
    slides: dict[object, Path] = {}
    for path in files:
        if path.suffix.lower() in _SLIDES + (() if has_vms else _PLAIN):
            slides.setdefault(_series(path) or path, path)
    return list(slides.values())


def _series(path: Path) -> str | None:
    if path.suffix.lower() == ".dcm":
        with suppress(openslide.OpenSlideError), openslide.OpenSlide(path) as slide:
            return slide.properties.get("dicom.SeriesInstanceUID")
    return None
