"""Annotation files into a project. Nothing there is replaced, and importing twice adds nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import shapely

from mitocount.annotations.beside import Outlines, is_mask
from mitocount.annotations.formats import annotation_files, read_contents
from mitocount.annotations.geojson import fit_geojson
from mitocount.annotations.images import by_image, only_image
from mitocount.annotations.losses import counted, reshaping
from mitocount.annotations.masks import MASK_ENDINGS
from mitocount.annotations.model import Annotation, Contents
from mitocount.annotations.shapes import BOX_UM, in_qupath_frame, to_boxes
from mitocount.base.errors import MitocountError
from mitocount.base.frames import PixelSize
from mitocount.base.progress import Progress, silent
from mitocount.base.text import listed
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
    boxes: bool = False,
    box_um: float = BOX_UM,
    progress: Progress = silent,
) -> list[Imported]:
    """Files, or folders of them, each named after its image unless `image` or the file itself names it.

    `label` is the class for objects that have none, and `boxes` turns each point into a box of `box_um`.
    Every file is read and placed before any is imported.
    """
    if not 0 < box_um <= 1000:
        raise MitocountError(
            "--box-um", f"{box_um:g} is not the side of a box", f"Give µm, such as {BOX_UM:g}"
        )
    project = open_project(project)
    files = [f for each in map(Path, sources) for f in (_files_in(each) if each.is_dir() else [each])]
    planned: dict[Path, list[Annotation]] = defaultdict(list)
    notes: dict[Path, list[str]] = defaultdict(list)
    for file in files:
        for target, contents in _placed(project, file, image):
            if contents.frame != "qupath":
                contents = in_qupath_frame(contents, target.offset_px())
            objects = contents.annotations
            objects = [each if each.label else replace(each, label=label) for each in objects]
            if boxes:
                objects = to_boxes(objects, _pixel_size(target), box_um)
            notes[target.folder] += [f"{file.name}: did not read {what}" for what in contents.unread]
            planned[target.folder] += _as_qupath_holds(objects, target, file, notes[target.folder])
    reports: list[Imported] = []
    for target in (each for each in project.images if each.folder in planned):
        progress("Importing", len(reports), len(planned))
        reports.append(_add_new(target, planned[target.folder], notes[target.folder]))
    return reports


def _files_in(folder: Path) -> list[Path]:
    masks = sorted(each for each in folder.rglob("[!.]*") if is_mask(each))
    try:
        return annotation_files(folder) + masks
    except MitocountError:  # it holds no others
        if masks:
            return masks
        raise


def _pixel_size(image: Image) -> PixelSize:
    if pixel_size := image.pixel_size_for(image.read().result):
        return pixel_size
    raise MitocountError(image.name, "a box needs its pixel size", "Set that in QuPath's Image tab")


def _placed(project: Project, file: Path, name: str | None) -> Iterator[tuple[Image, Contents]]:
    own = [project.image(name)] if name else _named_by(project, file)
    if file.suffix.lower() in (".ndpa", *MASK_ENDINGS):  # only the slide can place these
        with (image := _only(own, file)).open(
            image.pixel_size_for(image.read().result), "override"
        ) as opened:
            contents = read_contents(file, slide=opened[0])
        yield image, contents
        return
    # Coordinates in µm need their image's pixel size before they can be read.
    sizes = {each.pixel_size for each in own or project.images}
    contents = read_contents(file, sizes.pop() if len(sizes) == 1 else None)
    parts = by_image(contents, file)
    if name:
        yield own[0], only_image(contents, own[0].name, file) if len(parts) > 1 else contents
    elif len(parts) > 1 or any(map(project.named, parts)):
        yield from ((project.image(each), part) for each, part in parts.items() if part.annotations)
    else:
        yield _only(own, file), contents


def _named_by(project: Project, file: Path) -> list[Image]:
    """As A1.xml, A1_tumor.xml and A1_mask.png name A1.svs."""
    if named := project.named(file.name):
        return named
    outlines = Outlines([file], any_image=True)
    with suppress(MitocountError):
        return [each for each in project.images if outlines.of(Path(each.name))]
    return []


def _only(images: Sequence[Image], file: Path) -> Image:
    if not images:
        raise MitocountError(file, "no image in the project has its name", "Name the image with --image")
    if len(images) > 1:
        names = listed(repr(each.unique_name) for each in images)
        raise MitocountError(file, f"the images {names} all have its name", "Name one with --image")
    return images[0]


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
