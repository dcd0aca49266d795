"""What people marked in a project, for training sets and for comparing annotators."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mitocount.agreement.annotators import Annotator, Sheet
from mitocount.agreement.study import AnnotatorStudy, read_study
from mitocount.annotations.model import MARK, Annotation
from mitocount.annotations.points import as_points, coordinates_px, is_mitosis
from mitocount.base.frames import PixelSize
from mitocount.figures.matching import match_points
from mitocount.results.objects import FIGURE_CLASSES, result_objects
from mitocount.results.result import Result
from mitocount_bridge.projects.checking import check_pixels
from mitocount_bridge.projects.image_data import ImageData
from mitocount_bridge.projects.project import Image, Project, is_project, open_project
from mitocount_bridge.projects.results import read_result

_UNDECIDED = (None, FIGURE_CLASSES["mitosis"][0], FIGURE_CLASSES["candidate"][0])


@dataclass(frozen=True)
class AnnotatedImage:
    image: Image
    pixel_size: PixelSize | None
    annotations: list[Annotation]  # people's own objects, and the figures that they judged
    undecided: list[Annotation]  # the detector's figures that nobody judged

    @cached_property
    def result(self) -> Result | None:
        """Its count, with the verdicts as they stand. An error if the slide or a signed review changed."""
        return read_result(self.image)

    @property
    def slide(self) -> Path:
        """An error if it is out of reach or was replaced, or if QuPath shows it in another frame."""
        if stored := self.image.read().result:
            check_pixels(self.image, stored)
        return self.image.checked_slide()[0]

    @property
    def case(self) -> str:
        return self.image.case


def annotated_images(project: str | Path | Project) -> Iterator[AnnotatedImage]:
    """Each image's slide, case, pixel size and annotations. Our hotspots are left out."""
    for image in open_project(project).images:
        data = image.read()
        objects, pixel_size = objects_of(data), image.pixel_size_for(data.result)
        own = [each for each in objects if MARK not in each.metadata]
        figures = [each for each in objects if each.metadata.get(MARK) == "figure"]
        judged = [each for each in figures if each.label not in _UNDECIDED]
        yield AnnotatedImage(image, pixel_size, own + judged, [f for f in figures if f.label in _UNDECIDED])


def objects_of(data: ImageData) -> list[Annotation]:
    """Each cell once: a person's point on one of our figures confirms it, and stands for both."""
    objects = data.objects()
    if data.result is None:
        return objects
    if data.result.blind:  # QuPath shows the second reading until it is signed, but the first is the result
        first = result_objects(data.result.but(blind=False))
        objects = [each for each in objects if MARK not in each.metadata] + first
    pixel_size = data.result.pixel_size
    figures = [each for each in objects if each.metadata.get(MARK) == "figure"]
    points = coordinates_px(filter(is_mitosis, as_points(e for e in objects if MARK not in e.metadata)))
    open_to_it = [each for each in figures if each.label in _UNDECIDED or is_mitosis(each)]
    places = np.reshape([each.geometry.centroid.coords[0] for each in open_to_it], (-1, 2))
    doubles = {
        open_to_it[index].id for index in match_points(points * pixel_size.um, places * pixel_size.um)[:, 1]
    }
    return [each for each in objects if each.id not in doubles]


def open_study(sources: Sequence[str | Path], **options: Any) -> AnnotatorStudy:
    """As `read_study`, where a source may also be a project. Java starts only then."""
    return read_study(
        [_annotator(Path(each)) if is_project(Path(each)) else each for each in sources], **options
    )


def _annotator(path: Path) -> Annotator:
    project = open_project(path)
    sheets = [
        Sheet(each.image.name, each.annotations, each.pixel_size, find_offset=each.image.offset_px)
        for each in annotated_images(project)
    ]
    return Annotator(project.file.parent.name, sheets)
