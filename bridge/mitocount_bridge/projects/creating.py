"""Making a project and adding slides. paquo works in a scratch project, and ours changes in one step."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from mitocount.annotations.images import image_key
from mitocount.base.errors import MitocountError
from mitocount.base.files import write_files
from mitocount.base.frames import PixelSize
from mitocount.base.progress import Progress, silent
from mitocount.datasets.cases import CASE_COLUMNS
from mitocount.results.objects import FIGURE_CLASSES
from mitocount.tables.table import read_table
from mitocount_bridge.projects.java import java, java_faults, start
from mitocount_bridge.projects.project import CASE_KEY, PROJECT_FILE, Project, is_project, open_project
from mitocount_bridge.projects.storage import locked, read_if_there, replace_unchanged

_CLASSES = {"Tumor": (200, 0, 0), "Necrosis": (50, 50, 50), "Ignore*": (180, 180, 180)}
# paquo saves the whole project after each slide, so a large one would take quadratic time.
_SLIDES_OF_A_SCRATCH = 10


def create_project(
    folder: str | Path,
    slides: Sequence[str | Path] = (),
    *,
    mpp: float | PixelSize | None = None,
    cases: Mapping[str, str] | None = None,
    progress: Progress = silent,
) -> Project:
    """In a new folder, or beside files that are already there. `cases` maps slides' names to their cases."""
    folder = Path(folder).absolute()
    file = folder if folder.suffix.lower() == ".qpproj" else folder / PROJECT_FILE
    if file.parent.is_file():
        raise MitocountError(file.parent, "it is a file", "Name the project's folder first, then the slides")
    if is_project(file.parent):
        raise MitocountError(file.parent, "it already holds a project", "Use 'mitocount project add'")
    return _add(file, [Path(each).resolve() for each in slides], mpp, cases or {}, progress)


def add_slides(
    project: str | Path | Project,
    slides: Sequence[str | Path],
    *,
    mpp: float | PixelSize | None = None,
    cases: Mapping[str, str] | None = None,
    progress: Progress = silent,
) -> Project:
    """All of them or none. Slides that the project already has are passed over."""
    project = open_project(project)
    known = {each.slide.resolve() for each in project.images if each.slide}
    new = [path for each in slides if (path := Path(each).resolve()) not in known]
    return _add(project.file, new, mpp, cases or {}, progress) if new else project


def read_cases(path: Path) -> dict[str, str]:
    table = read_table(path, CASE_COLUMNS)
    cases: dict[str, str] = {}
    for row, (slide, case) in enumerate(zip(table.text("slide"), table.text("case"), strict=True)):
        if not case or cases.setdefault(image_key(slide), case) != case:
            raise table.fault("slide", row, "has no case, or two", "Give each slide one")
    return cases


def _add(
    file: Path,
    slides: Sequence[Path],
    mpp: float | PixelSize | None,
    cases: Mapping[str, str],
    progress: Progress,
) -> Project:
    pixel_size = None if mpp is None else PixelSize.given(mpp)
    by_slide = {image_key(name): case for name, case in cases.items()}
    for slide in slides:
        if not slide.is_file():
            raise MitocountError(slide, "there is no such file", "Check the path")
        if cases and image_key(slide.name) not in by_slide:
            raise MitocountError(slide.name, "the table of cases does not list it", "Add a row for it")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        staged = list(_staged(Path(scratch), list(dict.fromkeys(slides)), pixel_size, by_slide, progress))
        try:
            with locked(file):
                _move_in(staged, file)
        except OSError as error:
            raise MitocountError(file, f"it cannot be written ({error})", "Free some space") from error
    return open_project(file)


def _staged(
    scratch: Path,
    slides: Sequence[Path],
    pixel_size: PixelSize | None,
    cases: Mapping[str, str],
    progress: Progress,
) -> Iterator[Path]:
    """The files of small projects that hold the slides between them. There is at least one."""
    start()
    from paquo.classes import QuPathPathClass
    from paquo.projects import QuPathProject

    classes = _CLASSES | dict(FIGURE_CLASSES.values())
    for first in range(0, len(slides) or 1, _SLIDES_OF_A_SCRATCH):
        project = QuPathProject(scratch / str(first) / PROJECT_FILE, "x")
        project.path_classes = [QuPathPathClass(name, color) for name, color in classes.items()]
        for done, slide in enumerate(slides[first : first + _SLIDES_OF_A_SCRATCH], first):
            progress("Adding slides", done, len(slides))
            _add_slide(project, slide, pixel_size, cases.get(image_key(slide.name)))
        project.save(images=False)
        yield project.path


def _add_slide(project: Any, slide: Path, pixel_size: PixelSize | None, case: str | None) -> None:
    from paquo.images import QuPathImageType

    fault = "QuPath cannot open it", "Check that it is a whole slide, copied completely"
    try:
        with java_faults(slide, *fault):
            entries = project.add_image(
                slide, QuPathImageType.BRIGHTFIELD_H_E, allow_duplicates=True, return_list=True
            )
    except (OSError, RuntimeError) as error:
        raise MitocountError(slide, *fault) from error
    for entry in entries:
        if case:
            entry.metadata[CASE_KEY] = case
        if pixel_size:
            _calibrate(entry.java_object, pixel_size)


def _calibrate(entry: Any, pixel_size: PixelSize) -> None:
    data = entry.readImageData()
    builder = java("qupath.lib.images.servers.ImageServerMetadata$Builder")(data.getServerMetadata())
    sides = map(java("java.lang.Double"), (pixel_size.x_um, pixel_size.y_um))
    data.updateServerMetadata(builder.pixelSizeMicrons(*sides).build())
    entry.saveImageData(data)


def _move_in(staged: Sequence[Path], file: Path) -> None:
    """The new folders mean nothing to QuPath until the project file lists them."""
    before = read_if_there(file)
    parts = {path.parent: json.loads(path.read_bytes()) for path in staged}
    empty = {**parts[staged[0].parent], "uri": file.as_uri(), "lastID": 0, "images": []}
    project = json.loads(before) if before else empty
    listed = {json.dumps(each["serverBuilder"], sort_keys=True) for each in project.setdefault("images", [])}
    number = max([project.get("lastID", 0), *(each["entryID"] for each in project["images"])])
    for scratch, entry in ((folder, each) for folder, part in parts.items() for each in part["images"]):
        if json.dumps(entry["serverBuilder"], sort_keys=True) in listed:  # another writer was quicker
            continue
        number += 1
        while (file.parent / "data" / str(number)).exists():
            number += 1
        shutil.copytree(scratch / "data" / str(entry["entryID"]), file.parent / "data" / str(number))
        project["images"].append({**entry, "entryID": number})
    if before is None and not (classes := file.parent / "classifiers" / "classes.json").exists():
        write_files({classes: (staged[0].parent / "classifiers" / classes.name).read_bytes()})
    replace_unchanged(file, before, json.dumps({**project, "lastID": number}, indent=2).encode())
