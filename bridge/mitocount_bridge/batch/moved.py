"""A slide that was renamed or moved finds its review again, by its pixels."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from mitocount.annotations.roles import merged_roles
from mitocount.annotations.tumor import load_outline
from mitocount.base.errors import MitocountError
from mitocount.figures.scan import SlideInfo
from mitocount.results.folder import stored_in
from mitocount.results.recounting import Wishes, choices
from mitocount.results.result import Result
from mitocount.slides.opening import open_slide
from mitocount_bridge.batch.jobs import SLIDES_FOLDER, Setup, SlideJob
from mitocount_bridge.batch.receipts import stored_receipt, vouches
from mitocount_bridge.projects.results import roles_for


def unclaimed_reviews(jobs: Sequence[SlideJob], out: Path) -> Iterator[tuple[Path, SlideInfo]]:
    """Folders that hold people's work, and that no job is named like."""
    # Some file systems ignore letter case.
    claimed = {job.folder(out).name.casefold() for job in jobs}
    for folder in sorted((out / SLIDES_FOLDER).iterdir()):
        if folder.name.casefold() in claimed:
            continue
        if (
            (receipt := stored_receipt(folder))
            and not receipt.entry.brief.is_begun
            and vouches(receipt, folder)
        ):
            continue
        with suppress(MitocountError):
            if (result := stored_in(folder)) and result.holds_peoples_work:
                yield folder, result.slide


def claim_review(job: SlideJob, setup: Setup) -> None:
    """Renames the folder of the same pixels and outline, if the job has none. A project keeps its own."""
    if job.project or not setup.unclaimed or job.folder(setup.out).exists():
        return
    with open_slide(job.slide, job.pixel_size, mpp_rule=job.mpp_rule) as source:
        own = SlideInfo.of(source)
        alike = [
            (folder, slide) for folder, slide in setup.unclaimed if slide.has_pixels_of(own) is not False
        ]
        # Copies of one slide may each have a review.
        for folder, _ in sorted(alike, key=lambda each: each[1].name != own.name):
            if (result := stored_in(folder)) and result.is_of(source):
                roles = merged_roles(roles_for(result, {}), setup.settings.class_roles)
                outline = load_outline(job.outline, slide=source, class_roles=roles)
                if has_outline(result, Wishes(outline=outline)):
                    with suppress(FileNotFoundError):  # a copy of the slide was quicker
                        folder.rename(job.folder(setup.out))
                        return


def has_outline(result: Result, wishes: Wishes) -> bool:
    """Whether these wishes leave its outline as it is."""
    was, now = result.region.outline, choices(wishes, result).outline
    return (was and was.polygon_px) == (now and now.polygon_px)
