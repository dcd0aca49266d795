"""A project's objects as annotation files, one for each image."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mitocount.annotations.formats import in_scanner_frame
from mitocount.annotations.model import MARK, Contents
from mitocount.annotations.writing import EACH_IMAGE, Draft, check_writable, draft_annotations, path_for
from mitocount.base.files import write_files
from mitocount.base.progress import Progress, silent
from mitocount_bridge.projects.project import Project, open_project
from mitocount_bridge.projects.reading import objects_of

_WITH_AREAS = (".geojson", ".xml")


def export_annotations(
    project: str | Path | Project,
    folder: str | Path,
    *,
    ending: str = ".geojson",
    images: Sequence[str] = (),
    progress: Progress = silent,
) -> Draft:
    """Annotations and detections alike, each cell once. Other files in the folder stay."""
    pattern = Path(folder, EACH_IMAGE + ending)
    check_writable(pattern)
    chosen, draft = open_project(project).select(images), Draft()
    for done, image in enumerate(chosen):
        progress("Exporting", done, len(chosen))
        data = image.read()
        objects, facts = objects_of(data), {}
        if ending not in _WITH_AREAS:  # a hotspot would become one more point or box
            objects = [each for each in objects if each.metadata.get(MARK, "figure") == "figure"]
        if ending.endswith(".json"):
            objects = [replace(each, image=image.name) for each in objects]
            facts = {image.name: dict(zip(("width", "height"), image.size_px or (), strict=False))}
        offset_px = image.offset_px() if in_scanner_frame(pattern) else (0, 0)
        path, pixel_size = path_for(pattern, image.name), image.pixel_size_for(data.result)
        draft.add(draft_annotations(path, Contents(objects, facts), pixel_size, offset_px))
    write_files(draft.files)
    return draft
