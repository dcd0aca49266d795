"""Slides with their annotations, from files. The bridge gives the same from QuPath projects."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from mitocount.annotations.beside import is_mask
from mitocount.annotations.formats import ENDINGS, annotation_files, read_contents
from mitocount.annotations.images import by_image, image_key, image_stem, only_image
from mitocount.annotations.model import Annotation, Contents
from mitocount.base.errors import MitocountError
from mitocount.base.frames import MppRule, PixelSize
from mitocount.base.text import listed
from mitocount.datasets.cases import CaseRow
from mitocount.datasets.marks import marks_of
from mitocount.datasets.names import partners_of
from mitocount.figures.matching import match_points
from mitocount.slides.files import find_slides, is_slide
from mitocount.slides.opening import open_slide
from mitocount.slides.slide import Slide

_MERGE_ENDING = re.compile("-(disputed|areas)$")  # of the further files that `merge` writes
_OF_ONE_IMAGE = (".xml", ".annotations", ".ndpa")


@dataclass(frozen=True)
class Source:
    name: str
    slide: Path
    annotations: Callable[[Slide], list[Annotation]]
    pixel_size: PixelSize | None = None
    case: str | None = None

    def opened(self, mpp: float | None, rule: MppRule) -> AbstractContextManager[Slide]:
        """A project's own pixel size is the slide's, unless `mpp` overrides it."""
        if self.pixel_size and (mpp is None or rule == "fill"):
            return open_slide(self.slide, self.pixel_size, mpp_rule="override")
        return open_slide(self.slide, mpp, mpp_rule=rule)


def case_of(source: Source, table: Mapping[str, CaseRow] | None, slide_is_case: bool) -> CaseRow:
    """It is never guessed, since two slides of one patient in two splits would flatter the model."""
    listed_row = (table or {}).get(image_key(source.name)) or (table or {}).get(image_key(source.slide.name))
    if listed_row or source.case or slide_is_case:
        return listed_row or CaseRow(source.case or image_stem(source.name))
    raise MitocountError(
        source.name,
        "the table of cases does not list it" if table else "its patient is not known",
        "List it in a table of slide and case for --cases, or say --slide-is-case",
    )


def file_sources(
    slides: Sequence[Path], annotations: Sequence[Path], ignored: Path | None = None
) -> tuple[list[Source], list[str]]:
    """A file belongs to the slides that it names inside, else to the one that it is named after.

    Without `annotations`, they are sought beside each slide.
    """
    keys = {image_key(slide.name) for slide in slides}
    given = [file for each in annotations for file in (annotation_files(each) if each.is_dir() else [each])]
    beside = [file for folder in {slide.parent for slide in slides} for file in sorted(folder.glob("*"))]
    files_of, unused = defaultdict(list), []
    for file in dict.fromkeys(given or beside):
        own = _MERGE_ENDING.sub("", image_key(file.name))
        if (not given and (own not in keys or file.suffix.lower() not in ENDINGS)) or file == ignored:
            continue
        named = set(map(image_key, _images_in(file)))
        is_only = len(slides) == 1 and file in annotations
        for key in (owners := (named or (keys if is_only else {own})) & keys):
            files_of[key].append(file)
        unused += [] if owners else [file.name]
    for slide in slides:
        if is_slide(slide) and image_key(slide.name) not in files_of:
            raise MitocountError(
                slide.name,
                "no annotation file is named after it",
                "Give one with --annotations, or leave it out",
            )
    read = lru_cache(4)(_parts)  # one file may cover every slide
    sources = [
        Source(
            each.name, each, partial(_read, read, dict.fromkeys(files_of[image_key(each.name)], each.name))
        )
        for each in slides
    ]
    return sources, [f"No slide was given for {listed(unused)}"] if unused else []


def slides_in(places: Sequence[Path]) -> dict[str, Path]:
    """Slides and folders of slides, by names that keep their folders where they would be alike without."""
    found = [
        slide
        for place in places
        for slide in (find_slides(place) if place.is_dir() and not is_slide(place) else [place])
        if not is_mask(slide)
    ]
    found = list(dict.fromkeys(found))
    times = Counter(image_key(each.name) for each in found)
    return {(each.name if times[image_key(each.name)] == 1 else each.as_posix()): each for each in found}


def partners_among(slides: Mapping[str, Path], names: Sequence[str]) -> dict[str, str]:
    """Which of the names each slide goes by. Its folders decide between names that are alike."""
    shown = {path.absolute().as_posix(): name for name, path in slides.items()}
    return {shown[path]: name for path, name in partners_of(list(shown), names).items()}


def paired_sources(
    truth: Path, images: Sequence[Path], ignored: Path | None = None
) -> tuple[list[Source], list[str]]:
    """The images that have annotations in a file or folder, and notes that name the rest of both."""
    if missing := [each for each in (truth, *images) if not each.exists()]:
        raise MitocountError(missing[0], "there is no such file or folder", "Check the path")
    if not (slides := slides_in(images)):
        raise MitocountError(images[0], "it holds no slide or image", "Check --images")
    keys, notes = set(map(image_key, slides)), []
    files_of: dict[str, dict[Path, str]] = defaultdict(dict)
    by_key, unnamed = defaultdict(set), set[Path]()
    for file in annotation_files(truth) if truth.is_dir() else [truth]:
        if ignored and file.samefile(ignored):
            continue
        own = file.with_name(_MERGE_ENDING.sub("", image_stem(file.name))).as_posix()
        try:
            named = _images_in(file)
        except MitocountError as error:
            if file == truth or image_key(own) in keys:
                raise
            notes.append(f"{file.name} is not used: {error.cause}")
            continue
        for name in named or ([*slides] if file == truth and len(slides) == 1 else [own]):
            files_of[name][file] = name
            by_key[image_key(name)].add(name)
        unnamed |= set() if named else {file}
    for name in [each for each, files in files_of.items() if set(files) <= unnamed]:
        # A1-areas.geojson adds to the one table that names A1.svs.
        if (
            len(
                others := [
                    each for each in by_key[image_key(name)] if not set(files_of.get(each, ())) <= unnamed
                ]
            )
            == 1
        ):
            files_of[others[0]] |= files_of.pop(name)
    partners = partners_among(slides, list(files_of))
    if not partners:
        marked = listed(map(image_stem, files_of), 3) or "no image"
        cause = f"it is of {marked}, but the images are {listed(slides, 3)}"
        raise MitocountError(truth, cause, "Name each annotation file after its image")
    if bare := [name for name in slides if name not in partners]:
        notes.append(f"These images have no truth, and are left out: {', '.join(bare)}")
    if unseen := sorted(files_of.keys() - partners.values()):
        notes.append(
            f"These have a truth but no image, and are left out: {', '.join(map(image_stem, unseen))}"
        )
    read = lru_cache(4)(_parts)
    return [Source(n, slides[n], partial(_read, read, files_of[own])) for n, own in partners.items()], notes


def _images_in(file: Path) -> list[str]:
    return [] if file.suffix.lower() in _OF_ONE_IMAGE else read_contents(file, PixelSize.given(1)).image_names


def _parts(
    file: Path, pixel_size: PixelSize, offset_px: tuple[int, int]
) -> tuple[Contents, dict[str, Contents]]:
    contents = read_contents(file, pixel_size, offset_px)
    return contents, by_image(contents, file)


def _read(read: Callable[..., Any], files: Mapping[Path, str], slide: Slide) -> list[Annotation]:
    """`files` give the name that each has for the slide, and `read` remembers their `_parts`."""

    def layer(file: Path, name: str) -> Contents:
        if file.suffix.lower() in _OF_ONE_IMAGE:
            return read_contents(file, slide=slide)
        contents, parts = read(file, slide.pixel_size, slide.offset_px)
        return parts.get(name) or only_image(contents, name, file)

    layers = {file: layer(file, name).annotations for file, name in files.items()}
    mitoses = {file: marks_of(layer, slide.pixel_size).mitoses for file, layer in layers.items()}
    for one, other in combinations(files, 2):
        shared = match_points(mitoses[one], mitoses[other])
        if len(shared) and not np.array_equal(mitoses[one].round(), mitoses[other].round()):
            raise MitocountError(
                slide.name,
                f"{one} and {other} mark the same cells, as two annotators would",
                "Join them with 'mitocount merge', which sets the disputed ones aside",
            )
    return [each for layer in layers.values() for each in layer]
