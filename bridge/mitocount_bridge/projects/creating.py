"""Making a project and adding slides. QuPath works in a scratch project, and ours changes in one step."""

import json
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mitocount.annotations.beside import is_mask
from mitocount.base.errors import MitocountError
from mitocount.base.files import write_files
from mitocount.base.frames import MppRule, PixelSize
from mitocount.base.progress import Progress, silent
from mitocount.results.objects import FIGURE_CLASSES
from mitocount.slides.files import files_of, find_slides, is_dicom, is_slide, is_zarr
from mitocount_bridge.projects.cases import Cases, cases_of
from mitocount_bridge.projects.java import java, java_faults, start
from mitocount_bridge.projects.new_images import add_images
from mitocount_bridge.projects.pixels import names_a_zarr
from mitocount_bridge.projects.project import CASE_KEY, PROJECT_FILE, Project, is_project, open_project
from mitocount_bridge.projects.storage import locked, read_if_there, replace_unchanged

_CLASSES = {
    "Tumor": (200, 0, 0),
    "Necrosis": (50, 50, 50),
    "In situ": (120, 80, 200),
    "Ignore*": (180, 180, 180),
}


def create_project(
    folder: str | Path,
    slides: Sequence[str | Path] = (),
    *,
    mpp: float | PixelSize | None = None,
    override_mpp: bool = False,
    cases: Cases = None,
    progress: Progress = silent,
) -> Project:
    """In a new folder, or beside files that are already there. `slides` may hold folders of slides.

    `cases` maps slides' names to their cases. `mpp` is for slides that state no usable pixel size.
    """
    folder = Path(folder).absolute()
    file = folder if folder.suffix.lower() == ".qpproj" else folder / PROJECT_FILE
    if file.parent.is_file():
        raise MitocountError(file.parent, "it is a file", "Name the project's folder first, then the slides")
    if is_project(file.parent):
        raise MitocountError(file.parent, "it already holds a project", "Use 'mitocount project add'")
    return _add(file, _slides_named(slides, file), set(), mpp, override_mpp, cases, progress)


def add_slides(
    project: str | Path | Project,
    slides: Sequence[str | Path],
    *,
    mpp: float | PixelSize | None = None,
    override_mpp: bool = False,
    cases: Cases = None,
    progress: Progress = silent,
) -> Project:
    """All of them or none. Slides that the project already has are passed over."""
    project = open_project(project)
    known = {_entrance(each.slide.resolve()) for each in project.images if each.slide}
    named = _slides_named(slides, project.file)
    if set(named) <= known:
        return project
    return _add(project.file, named, known, mpp, override_mpp, cases, progress)


def _slides_named(given: Sequence[str | Path], project: Path) -> list[Path]:
    slides = []
    for path in (Path(each).resolve() for each in given):
        if path.is_file() or is_zarr(path):
            slides.append(path)
        elif not path.is_dir():
            raise MitocountError(path, "there is no such file", "Check the path")
        elif found := [
            each for each in find_slides(path, skip=[project.parent / "data"]) if not is_mask(each)
        ]:
            slides += found
        else:
            raise MitocountError(path, "it holds no slide", "Check the path")
    return list(dict.fromkeys(map(_entrance, slides)))


def _entrance(path: Path) -> Path:
    """One path for a slide, whichever of its files was named."""
    if names_a_zarr(path):
        return path.parent
    return min(files_of(path)) if is_slide(path) and is_dicom(path) else path


def _add(
    file: Path,
    slides: Sequence[Path],
    known: set[Path],
    mpp: float | PixelSize | None,
    override_mpp: bool,
    cases: Cases,
    progress: Progress,
) -> Project:
    pixel_size = None if mpp is None else PixelSize.given(mpp)
    rule: MppRule = "override" if override_mpp else "fill" if len(slides) > 1 else "agree"
    slides = [each for each in slides if each not in known]
    stated = cases_of(slides, cases)
    start()
    from paquo.projects import QuPathProject

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        staged = QuPathProject(Path(scratch, PROJECT_FILE), "x")
        staged.java_object.setPathClasses(_path_classes())
        for done, (slide, case) in enumerate(zip(slides, stated, strict=True)):
            progress("Adding slides", done, len(slides))
            for entry in add_images(staged.java_object, slide, pixel_size, rule):
                if case:
                    entry.getMetadata().put(CASE_KEY, case)
        try:
            with java_faults(file, "it cannot be written", "Free some space"):
                staged.java_object.syncChanges()
            with locked(file):
                _move_in(staged.path, file)
        except OSError as error:
            raise MitocountError(file, f"it cannot be written ({error})", "Free some space") from error
    return open_project(file)


def _path_classes() -> Any:
    named, pack = (
        java("qupath.lib.objects.classes.PathClass").fromString,
        java("qupath.lib.common.ColorTools").packRGB,
    )
    colors = _CLASSES | dict(FIGURE_CLASSES.values())
    return java("java.util.ArrayList")(
        [named(name, java("java.lang.Integer")(pack(*rgb))) for name, rgb in colors.items()]
    )


def _move_in(staged: Path, file: Path) -> None:
    """The new folders mean nothing to QuPath until the project file lists them."""
    before, new = read_if_there(file), json.loads(staged.read_bytes())
    project = json.loads(before) if before else {**new, "uri": file.as_uri(), "lastID": 0, "images": []}
    listed = {json.dumps(each["serverBuilder"], sort_keys=True) for each in project.setdefault("images", [])}
    number = max([project.get("lastID", 0), *(each["entryID"] for each in project["images"])])
    for entry in new["images"]:
        if json.dumps(entry["serverBuilder"], sort_keys=True) in listed:  # another writer was quicker
            continue
        number += 1
        while (file.parent / "data" / str(number)).exists():
            number += 1
        shutil.copytree(staged.parent / "data" / str(entry["entryID"]), file.parent / "data" / str(number))
        project["images"].append({**entry, "entryID": number})
    if before is None and not (classes := file.parent / "classifiers" / "classes.json").exists():
        write_files({classes: (staged.parent / "classifiers" / classes.name).read_bytes()})
    replace_unchanged(file, before, json.dumps({**project, "lastID": number}, indent=2).encode())
