"""From what a user names to the jobs of a batch."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from mitocount.annotations.beside import is_mask
from mitocount.annotations.formats import TABLES
from mitocount.annotations.images import case_names
from mitocount.annotations.roles import Role
from mitocount.base.errors import MitocountError
from mitocount.base.frames import MppRule, PixelSize
from mitocount.base.progress import Progress, silent
from mitocount.base.text import listed
from mitocount.results.recounting import Wishes
from mitocount.slides.files import find_slides, is_zarr
from mitocount_bridge.batch.jobs import SlideJob
from mitocount_bridge.batch.manifest import manifest_jobs
from mitocount_bridge.batch.outlines import with_outlines_beside, with_outlines_in
from mitocount_bridge.batch.project import project_jobs
from mitocount_bridge.projects.cases import Cases, cases_of
from mitocount_bridge.projects.cohort import named_by
from mitocount_bridge.projects.project import is_project

MAX_SLIDES = 20_000


@dataclass(frozen=True)
class Given:
    """What the user said beside the source."""

    outlines: Path | None = None
    cases: Cases = None
    mpp: PixelSize | None = None
    override_mpp: bool = False
    class_roles: Mapping[str, Role] = field(default_factory=dict)
    wishes: Wishes = field(default_factory=Wishes)


def read_jobs(
    source: Path, out: Path, given: Given, progress: Progress = silent
) -> tuple[list[SlideJob], list[str]]:
    """The jobs, and notes on what was not used."""
    if not source.exists():
        raise MitocountError(source, "there is no such file or folder", "Check the path")
    source, notes = source.absolute(), []
    rule: MppRule = "override" if given.override_mpp else "fill"
    if in_project := is_project(source):
        if given.outlines:
            raise MitocountError("--outlines", "a project has its own", "Use 'mitocount project import'")
        jobs = project_jobs(source, given.mpp, rule, given.class_roles, given.wishes, progress)
        if given.cases and any(job.case for job in jobs):
            raise MitocountError("--cases", "the project's images have cases of their own", "Leave it out")
    elif source.is_dir() and not is_zarr(source):
        not_slides = [out, given.outlines or out]
        slides = [each for each in find_slides(source, skip=not_slides) if not is_mask(each)]
        jobs = [_job_in(source, each, out) for each in slides]
    elif source.suffix.lower() in TABLES:
        jobs, unused = manifest_jobs(source, MAX_SLIDES, bool(given.cases))
        notes += [f"Columns of {source.name} that were not used: {listed(unused, 20)}"] * bool(unused)
    else:
        raise MitocountError(
            source,
            "it is not a folder, a project or a table of slides",
            "For one slide, use 'mitocount count'",
        )
    if not 0 < len(jobs) <= MAX_SLIDES:
        raise MitocountError(source, f"it holds {len(jobs):,} slides", f"Give 1 to {MAX_SLIDES:,} slides")
    [(folder, times)] = Counter(job.folder(out).name.casefold() for job in jobs).most_common(1)
    if times > 1:
        raise MitocountError(folder, "two slides have this name, apart from letter case", "Rename one")

    if given.cases:
        cases = cases_of([job.slide for job in jobs], given.cases)
        jobs = [replace(job, case=case) for job, case in zip(jobs, cases, strict=True)]
    if in_project:
        return jobs, notes
    if given.outlines:
        jobs = with_outlines_in(jobs, source if source.is_dir() else source.parent, given.outlines.absolute())
    else:
        jobs, strays = with_outlines_beside(jobs, bool(given.wishes.all_tumor))
        notes += [
            f"Outlines that no slide of this batch is named like: {listed(e.name for e in strays)}"
        ] * bool(strays)
    # A row's pixel size is meant for that slide, so it must agree with the slide's own.
    of_row: MppRule = "override" if given.override_mpp else "agree"
    return [
        replace(job, mpp_rule=of_row) if job.pixel_size else replace(job, pixel_size=given.mpp, mpp_rule=rule)
        for job in jobs
    ], notes


def _job_in(folder: Path, slide: Path, out: Path) -> SlideJob:
    by_file = SlideJob(slide.relative_to(folder).as_posix(), slide)
    # Version 0.2.0 named a DICOM slide by its first file, and a review may be stored under that name.
    if (named := named_by(slide)) in (slide, folder) or by_file.folder(out).exists():
        return by_file
    return replace(by_file, name=named.relative_to(folder).as_posix())


def case_ids(jobs: list[SlideJob]) -> list[str]:
    return case_names([job.name for job in jobs], [job.case for job in jobs])
