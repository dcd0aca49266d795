"""Slides with their annotations, from files. The bridge gives the same from QuPath projects."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np

from mitocount.annotations.formats import ENDINGS, annotation_files, read_contents
from mitocount.annotations.images import image_key, image_stem, only_image
from mitocount.annotations.model import Annotation
from mitocount.base.errors import MitocountError
from mitocount.base.frames import PixelSize
from mitocount.base.text import listed
from mitocount.datasets.cases import CaseRow
from mitocount.datasets.marks import marks_of
from mitocount.figures.matching import match_points
from mitocount.slides.slide import Slide

_MERGE_ENDING = re.compile("-(disputed|areas)$")  # of the further files that `merge` writes


@dataclass(frozen=True)
class Source:
    name: str
    slide: Path
    annotations: Callable[[Slide], list[Annotation]]
    pixel_size: PixelSize | None = None
    case: str | None = None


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
        named = set(map(image_key, read_contents(file, PixelSize.given(1)).image_names))
        is_only = len(slides) == 1 and file in annotations
        for key in (owners := (named or (keys if is_only else {own})) & keys):
            files_of[key].append(file)
        unused += [] if owners else [file.name]
    for slide in slides:
        if slide.is_file() and image_key(slide.name) not in files_of:
            raise MitocountError(
                slide.name,
                "no annotation file is named after it",
                "Give one with --annotations, or leave it out",
            )
    sources = [Source(each.name, each, partial(_read, files_of[image_key(each.name)])) for each in slides]
    return sources, [f"No slide was given for {listed(unused)}"] if unused else []


def _read(files: Sequence[Path], slide: Slide) -> list[Annotation]:
    layers = {
        file: only_image(read_contents(file, slide.pixel_size, slide.offset_px), slide.name, file).annotations
        for file in files
    }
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
