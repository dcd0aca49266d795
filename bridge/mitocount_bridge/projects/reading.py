"""What people marked in a project, for training sets and for comparing annotators."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mitocount.agreement.annotators import Annotator, Sheet
from mitocount.agreement.study import AnnotatorStudy, read_study
from mitocount.annotations.model import MARK, Annotation
from mitocount.annotations.points import as_points, coordinates_px, is_mitosis
from mitocount.base.frames import PixelSize
from mitocount.figures.matching import match_points
from mitocount.results.objects import FIGURE_CLASSES
from mitocount_bridge.projects.project import Image, Project, is_project, open_project

_UNDECIDED = (None, FIGURE_CLASSES["mitosis"][0], FIGURE_CLASSES["candidate"][0])


@dataclass(frozen=True)
class AnnotatedImage:
    image: Image
    pixel_size: PixelSize | None
    annotations: list[Annotation]  # people's own objects, and the figures that they judged
    undecided: list[Annotation]  # the detector's figures that nobody judged

    @property
    def slide(self) -> Path:
        """An error if it is out of reach, or if QuPath shows it in another frame."""
        return self.image.checked_slide()[0]

    @property
    def case(self) -> str:
        return self.image.case


def annotated_images(project: str | Path | Project) -> Iterator[AnnotatedImage]:
    """Each image's slide, case, pixel size and annotations. Our hotspots are left out."""
    for image in open_project(project).images:
        data = image.read()
        objects, pixel_size = data.objects(), image.pixel_size_for(data.result)
        own = [each for each in objects if MARK not in each.metadata]
        figures = [each for each in objects if each.metadata.get(MARK) == "figure"]
        if pixel_size:
            figures = _without_doubles(figures, own, pixel_size)
        judged = [each for each in figures if each.label not in _UNDECIDED]
        yield AnnotatedImage(image, pixel_size, own + judged, [f for f in figures if f.label in _UNDECIDED])


def _without_doubles(
    figures: list[Annotation], own: list[Annotation], pixel_size: PixelSize
) -> list[Annotation]:
    """A person's point on one of our figures confirms it, and the two are one cell."""
    points = coordinates_px(filter(is_mitosis, as_points(own)))
    open_to_it = [each for each in figures if each.label in _UNDECIDED or is_mitosis(each)]
    places = np.reshape([each.geometry.centroid.coords[0] for each in open_to_it], (-1, 2))
    doubles = {
        open_to_it[index].id for index in match_points(points * pixel_size.um, places * pixel_size.um)[:, 1]
    }
    return [each for each in figures if each.id not in doubles]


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
