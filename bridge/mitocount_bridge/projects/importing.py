"""Annotation files into a project. Nothing there is replaced, and importing twice adds nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import shapely

from mitocount.annotations.formats import TABLES, annotation_files, in_scanner_frame, read_contents
from mitocount.annotations.geojson import fit_geojson
from mitocount.annotations.images import by_image, only_image
from mitocount.annotations.losses import counted, reshaping
from mitocount.annotations.model import Annotation, Contents
from mitocount.annotations.shapes import shifted
from mitocount.base.errors import MitocountError
from mitocount.base.progress import Progress, silent
from mitocount_bridge.projects.objects import to_annotations, to_objects
from mitocount_bridge.projects.project import Image, Project, open_project


@dataclass(frozen=True)
class Imported:
    image: str
    added: int
    already_there: int
    notes: list[str]


def import_annotations(
    project: str | Path | Project,
    sources: Sequence[str | Path],
    *,
    image: str | None = None,
    label: str | None = None,
    progress: Progress = silent,
) -> list[Imported]:
    """Files, or folders of them, each named after its image unless `image` or the file itself names it.

    `label` is the class for objects that have none. Every file is read and placed before any is imported.
    """
    project = open_project(project)
    files = [f for each in map(Path, sources) for f in (annotation_files(each) if each.is_dir() else [each])]
    planned: dict[Path, list[Annotation]] = defaultdict(list)
    notes: dict[Path, list[str]] = defaultdict(list)
    for file in files:
        for target, contents in _placed(project, file, image):
            objects = contents.annotations
            if in_scanner_frame(file):
                objects = shifted(objects, [-side for side in target.offset_px()])
            objects = [each if each.label else replace(each, label=label) for each in objects]
            notes[target.folder] += [f"{file.name}: did not read {what}" for what in contents.unread]
            planned[target.folder] += _as_qupath_holds(objects, target, file, notes[target.folder])
    reports: list[Imported] = []
    for target in (each for each in project.images if each.folder in planned):
        progress("Importing", len(reports), len(planned))
        reports.append(_add_new(target, planned[target.folder], notes[target.folder]))
    return reports


def _placed(project: Project, file: Path, name: str | None) -> Iterator[tuple[Image, Contents]]:
    chosen = project.image(name) if name else None
    if file.suffix.lower() in TABLES:
        # A table in µm needs its image's pixel size before it can be read.
        named = chosen or next(iter(project.named(file.name)), None)
        sizes = {each.pixel_size for each in ([named] if named else project.images)}
        contents = read_contents(file, sizes.pop() if len(sizes) == 1 else None)
    else:
        contents = read_contents(file)
    parts = by_image(contents, file)
    if chosen:
        yield chosen, only_image(contents, chosen.name, file) if len(parts) > 1 else contents
    elif len(parts) > 1 or any(map(project.named, parts)):
        yield from ((project.image(each), part) for each, part in parts.items() if part.annotations)
    elif project.named(file.name):
        yield project.image(file.name), contents
    else:
        raise MitocountError(file, "no image in the project has its name", "Name the image with --image")


def _as_qupath_holds(
    objects: list[Annotation], image: Image, file: Path, notes: list[str]
) -> list[Annotation]:
    """Rounded and mended as QuPath will, so that they can be told from those that it has."""
    changes = Counter(note for each in objects for note in reshaping(each, fit_geojson(each)))
    objects = [each for each in objects if not each.geometry.is_empty]
    if image.size_px and objects:
        off = sum(~shapely.intersects(shapely.box(0, 0, *image.size_px), [each.geometry for each in objects]))
        if off == len(objects):
            raise MitocountError(
                file, f"all of it lies off {image.name}", "Use that slide's file, in level-0 pixels"
            )
        changes["imported although off the image"] = int(off)
    held = []
    for before, after in zip(objects, to_annotations(to_objects(objects), file), strict=True):
        if after.geometry.is_empty:
            changes["left out shapes of no extent"] += 1
            continue
        changes["replaced ids that are no UUIDs"] += bool(before.id) and str(before.id).lower() != after.id
        changes["lost the spline shape, keeping its vertices"] += before.shape == "spline"
        held.append(after)
    notes += [f"{file.name}: {note}" for note in counted(+changes)]
    return held


def _add_new(image: Image, objects: list[Annotation], notes: list[str]) -> Imported:
    with image.edit() as data:
        present = data.objects()
        ids, alike = {each.id for each in present}, Counter(map(_likeness, present))
        new, seen, edited = [], set(), 0
        for each in objects:
            if (each.id, likeness := _likeness(each)) in seen:
                continue
            seen.add((each.id, likeness))
            if alike[likeness]:
                alike[likeness] -= 1
            elif each.id in ids:
                edited += 1
            else:
                new.append(each)
        taken: Counter[str | None] = Counter()
        for index, each in enumerate(new):
            taken[each.id] += 1
            new[index] = each if taken[each.id] == 1 else replace(each, id=None)
        data.add(new)
    if edited:
        notes += counted(
            Counter({"differ from the project's of the same id, which stay as they are": edited})
        )
    return Imported(image.name, len(new), len(objects) - len(new), notes)


def _likeness(annotation: Annotation) -> tuple[object, ...]:
    plane = str(annotation.extras.get("plane"))
    return (
        annotation.kind,
        annotation.label,
        annotation.name,
        plane,
        shapely.normalize(annotation.geometry).wkb,
    )
