"""Annotated slides, from QuPath projects and from files."""

from collections.abc import Sequence
from pathlib import Path

from mitocount.base.errors import MitocountError
from mitocount.base.text import listed
from mitocount.datasets.sources import Source, file_sources
from mitocount_bridge.batch.folder import folder_jobs
from mitocount_bridge.projects import AnnotatedImage, annotated_images
from mitocount_bridge.projects.project import is_project


def gather(
    inputs: Sequence[Path], annotations: Sequence[Path] = (), cases: Path | None = None
) -> tuple[list[Source], list[str]]:
    """From projects, slides and folders of slides, with notes on what was left out."""
    projects = [each for each in dict.fromkeys(inputs) if is_project(each)]
    slides = [
        slide
        for each in inputs
        if each not in projects
        for slide in (_slides_in(each) if each.is_dir() else [each])
    ]
    sources, notes = file_sources(list(dict.fromkeys(slides)), annotations, cases)
    images = [image for project in projects for image in annotated_images(project)]
    sources += [source_of(each) for each in images if each.annotations]
    if untouched := [each.image.name for each in images if not each.annotations]:
        notes.append(f"Nobody annotated {listed(untouched)}")
    if not sources:
        raise MitocountError(inputs[0], "it holds no annotated slide", "Mark mitoses in QuPath, and save")
    return sources, notes


def _slides_in(folder: Path) -> list[Path]:
    return [job.slide for job in folder_jobs(folder, None, Path()) if job.slide]


def source_of(image: AnnotatedImage) -> Source:
    """Figures that nobody judged come along, so that they are not taught as negatives."""
    objects = image.annotations + image.undecided
    return Source(image.image.name, image.slide, lambda _: objects, image.pixel_size, image.image.stated_case)
