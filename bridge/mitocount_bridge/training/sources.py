"""Annotated slides, from QuPath projects and from files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mitocount.annotations.classes import is_complete
from mitocount.annotations.points import as_points
from mitocount.base.errors import MitocountError
from mitocount.base.text import listed
from mitocount.datasets.sources import Source, file_sources, partners_among, slides_in
from mitocount_bridge.projects import AnnotatedImage, annotated_images
from mitocount_bridge.projects.project import is_project


def gather(
    inputs: Sequence[Path], annotations: Sequence[Path] = (), cases: Path | None = None
) -> tuple[list[Source], list[str]]:
    """From projects, slides and folders of slides, with notes on what was left out."""
    projects = [each for each in dict.fromkeys(inputs) if is_project(each)]
    slides = slides_in([each for each in inputs if each not in projects])
    sources, notes = file_sources(list(slides.values()), annotations, cases)
    images = [image for project in projects for image in annotated_images(project)]
    sources += [source_of(each) for each in images if each.annotations]
    if untouched := [each.image.name for each in images if not each.annotations]:
        notes.append(f"Nobody annotated {listed(untouched)}")
    if not sources:
        raise MitocountError(inputs[0], "it holds no annotated slide", "Mark mitoses in QuPath, and save")
    return sources, notes


def project_truth(project: Path, images: Sequence[Path] = ()) -> tuple[list[Source], list[str]]:
    """With notes on what was left out. `images` pick among the slides, and stand in if those moved."""
    slides, found = slides_in(images), list(annotated_images(project))
    names = [(each.image.slide.as_posix() if each.image.slide else each.image.name) for each in found]
    partners = {name: slide for slide, name in partners_among(slides, list(dict.fromkeys(names))).items()}
    sources, notes, unmarked, unseen = [], [], [], []
    for name, each in zip(names, found, strict=True):
        shown = each.image.unique_name
        if not as_points(each.annotations) and not any(is_complete(a.label or "") for a in each.annotations):
            unmarked.append(shown)
        elif images and name not in partners:
            unseen.append(shown)
        else:
            image = (
                replace(each.image, reader=replace(each.image.reader, file=slides[partners[name]]))
                if images and each.image.slide
                else each.image
            )
            try:
                sources.append(replace(source_of(replace(each, image=image)), name=shown))
            except MitocountError as error:
                notes.append(f"{shown} is left out: {error.cause}")
    if not sources:
        cause = notes[0] if notes else "no image in it has both marked mitoses and its slide"
        raise MitocountError(
            project, cause, "Mark every mitosis in QuPath and save, or give the slides' --images"
        )
    lists = {
        "These have neither a mitosis nor an area classed Annotated, and are left out": unmarked,
        "These have a truth but no image, and are left out": unseen,
        "These images are not in the project, and are left out": sorted(slides.keys() - partners.values()),
    }
    return sources, notes + [f"{text}: {', '.join(each)}" for text, each in lists.items() if each]


def source_of(image: AnnotatedImage) -> Source:
    """Figures that nobody judged come along, so that they are not taught as negatives."""
    objects = image.annotations + image.undecided
    return Source(image.image.name, image.slide, lambda _: objects, image.pixel_size, image.image.stated_case)
