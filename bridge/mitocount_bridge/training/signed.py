"""Signed reviews, from QuPath projects and from the folders that `count` and `batch` write."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from mitocount.adaptation.choosing import LeftOut
from mitocount.adaptation.evidence import Review
from mitocount.annotations.images import image_key
from mitocount.annotations.model import MARK
from mitocount.annotations.points import as_points, is_mitosis
from mitocount.base.errors import MitocountError
from mitocount.base.progress import Progress, silent
from mitocount.datasets.cases import CaseRow
from mitocount.datasets.sources import slides_in
from mitocount.results.folder import RESULT_FILE
from mitocount.results.result import Result
from mitocount.slides.opening import open_slide
from mitocount.slides.slide import Slide
from mitocount_bridge.projects import AnnotatedImage, annotated_images
from mitocount_bridge.projects.project import Image, is_project

_LEAST_MARKED = 5
_BY_HAND = "most of their mitoses were marked by hand, which suits 'mitocount evaluate'"


def gather_reviews(
    places: Sequence[Path],
    images: Sequence[Path] = (),
    cases: Mapping[str, CaseRow] | None = None,
    progress: Progress = silent,
) -> tuple[list[Review], list[str]]:
    """With notes on what was left out. A slide is sought among `images`, and then where it was."""
    slides, reviews, left_out = list(slides_in(images).values()), [], LeftOut()

    def add(result: Result, usual: Path | Image | None, case: str | None) -> None:
        key = image_key(result.slide.name)
        paths = [*(each for each in slides if image_key(each.name) == key), *([usual] if usual else [])]
        row = (cases or {}).get(key)
        if cases and result.is_signed and not (row or case or result.case):
            raise MitocountError(result.slide.name, "the table of cases does not list it", "Add a row for it")
        reviews.append(
            Review(result, partial(_opened, result, paths) if paths else None, row.case if row else case)
        )
        progress("Reading the reviews", len(reviews), len(reviews) + 1)

    for place in dict.fromkeys(places):
        if is_project(place):
            for each in annotated_images(place):
                try:
                    result = each.result
                except MitocountError as error:
                    left_out[error.cause].append(each.image.name)
                    continue
                if result and _is_annotated(each, result):
                    left_out[_BY_HAND].append(each.image.name)
                elif result:
                    add(result, each.image, each.image.stated_case)
            continue
        if not (files := [place] if place.is_file() else sorted(place.rglob(RESULT_FILE))):
            cause = f"it is no QuPath project, and holds no {RESULT_FILE}"
            raise MitocountError(place, cause, "Give a project, or a folder that count or batch wrote")
        for file in files:
            result = Result.load(file)
            beside = file.absolute().parent.parent / result.slide.name
            add(result, beside if beside.exists() else None, None)
    return reviews, left_out.notes()


def _is_annotated(image: AnnotatedImage, result: Result) -> bool:
    """Such points confirm the detector's true figures and reject no false one, which would mislead."""
    own = sum(map(is_mitosis, as_points(each for each in image.annotations if MARK not in each.metadata)))
    return own >= max(_LEAST_MARKED, sum(each.is_confirmed for each in result.all_figures) / 2)


@contextmanager
def _opened(result: Result, places: Sequence[Path | Image]) -> Iterator[Slide]:
    for place in places:
        with ExitStack() as stack:
            if isinstance(place, Image):
                slide = stack.enter_context(place.open(result.pixel_size, "override"))[0]
            else:
                slide = stack.enter_context(open_slide(place, result.pixel_size, mpp_rule="override"))
            if result.is_of(slide):
                yield slide
                return
    raise MitocountError(
        result.slide.name, "the slide of this name has other pixels", "Give the right one with --images"
    )
