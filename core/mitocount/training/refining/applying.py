"""From reviews to the next revision of a dataset."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mitocount.base.errors import MitocountError
from mitocount.base.frames import PixelSize
from mitocount.datasets.cases import CaseRow
from mitocount.datasets.dataset import digest, read_samples
from mitocount.datasets.layout import MANIFEST_FILE, read_manifest
from mitocount.datasets.marks import Marks
from mitocount.datasets.writing import new_dataset
from mitocount.slides.opening import open_slide
from mitocount.training.refining.offers import Offered
from mitocount.training.refining.revision import Revision


@dataclass(frozen=True)
class SheetReview:
    name: str
    marks: Marks
    cells: Sequence[Offered]


@dataclass(frozen=True)
class SlideReview:
    name: str
    marks: Marks
    slide: Path
    pixel_size: PixelSize
    case: CaseRow


def refine_dataset(folder: Path, reviews: Sequence[SheetReview | SlideReview], out: Path) -> None:
    """The old revision stays as it is. If `out` already is this very revision, nothing is done."""
    if not any(len(points) for review in reviews for points in review.marks):
        raise MitocountError("the reviews", "they hold no verdict", "Judge figures in QuPath, and save")
    manifest, samples = read_manifest(folder), read_samples(folder)
    verdicts = [(review.name, [points.tolist() for points in review.marks]) for review in reviews]
    source = digest(samples, verdicts)
    if (out / MANIFEST_FILE).exists() and read_manifest(out).refined_from == source:
        return
    with new_dataset(out, manifest.but(revision=manifest.revision + 1, refined_from=source)) as draft:
        revision = Revision(folder, samples, draft)
        for review in reviews:
            if isinstance(review, SheetReview):
                revision.take_sheet(review.name, review.cells, review.marks)
            else:
                with open_slide(review.slide, review.pixel_size, mpp_rule="override") as slide:
                    revision.take_slide(slide, review.case, review.marks)
        draft.manifest = draft.manifest.but(verdicts=dict(revision.outcomes))
