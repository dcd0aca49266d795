"""Offering false alarms in a QuPath project, and reading verdicts back from any project."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from mitocount.base.files import write_files
from mitocount.base.frames import PixelSize, slide_pixel_size
from mitocount.base.progress import Progress, silent
from mitocount.datasets.cases import CaseRow
from mitocount.datasets.dataset import read_samples
from mitocount.datasets.marks import marks_of
from mitocount.datasets.sources import case_of
from mitocount.datasets.writing import check_unused
from mitocount.models.folder import BUNDLED_NAME, installed_models, load_model
from mitocount.training.refining.applying import SheetReview, SlideReview
from mitocount.training.refining.offers import (
    OFFER_FILE,
    SHEET_MPP,
    Offer,
    false_alarms,
    lay_out,
    write_sheet,
)
from mitocount_bridge.projects import annotated_images, create_project, write_result
from mitocount_bridge.projects.java import start
from mitocount_bridge.projects.project import project_file
from mitocount_bridge.training.sources import source_of


def offer_false_alarms(
    dataset: Path,
    project: Path,
    model: str | None = None,
    *,
    most: int = 500,
    least_score: float = 0,
    include_test: bool = False,
    device: str | None = None,
    progress: Progress = silent,
) -> Offer:
    """Makes the project in a new folder, unless there is nothing to offer."""
    check_unused(project)
    loaded = load_model(model)
    samples = [each for each in read_samples(dataset) if include_test or each.split != "test"]
    start()  # a missing QuPath should show before the detection, not after
    is_named = (model := model or BUNDLED_NAME) in installed_models()
    offer = Offer(
        model=model if is_named else str(loaded.folder.absolute()),
        sheets=lay_out(false_alarms(loaded, samples, most, least_score, device, progress)),
    )
    if not offer.sheets:
        return offer
    write_files({project / OFFER_FILE: offer.model_dump_json()})
    try:
        results = {
            name: write_sheet(project / name, cells, samples, loaded) for name, cells in offer.sheets.items()
        }
        for image in create_project(project, [project / name for name in results], mpp=SHEET_MPP).images:
            with image.edit() as data:
                write_result(data, results[image.name])
    except BaseException:
        shutil.rmtree(project)  # it was empty, and nobody has reviewed it yet
        raise
    return offer


def offer_in(project: Path) -> Offer | None:
    """None for a project of routine counts."""
    path = project_file(project).with_name(OFFER_FILE)
    return Offer.load(path) if path.exists() else None


def read_reviews(
    projects: Sequence[Path], cases: Mapping[str, CaseRow] | None = None, slide_is_case: bool = False
) -> Iterator[SheetReview | SlideReview]:
    """What people confirmed, rejected or added. A figure without a verdict says nothing."""
    for project in projects:
        offer = offer_in(project)
        for each in annotated_images(project):
            name = each.image.slide.name if each.image.slide else each.image.name
            if offer and name in offer.sheets:
                yield SheetReview(
                    name, marks_of(each.annotations, PixelSize.given(SHEET_MPP)), offer.sheets[name]
                )
            elif any(map(len, marks_of(each.annotations, PixelSize.given(1)))):
                pixel_size = slide_pixel_size(name, None, each.pixel_size)
                marks, source = marks_of(each.annotations, pixel_size), source_of(each)
                yield SlideReview(
                    name, marks, source.slide, pixel_size, case_of(source, cases, slide_is_case)
                )
