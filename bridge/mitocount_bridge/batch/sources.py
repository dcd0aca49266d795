"""From what a user names to the jobs of a batch."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from mitocount.annotations.formats import TABLES
from mitocount.annotations.images import case_names
from mitocount.base.errors import MitocountError
from mitocount.base.frames import PixelSize
from mitocount.base.progress import Progress
from mitocount_bridge.batch.folder import folder_jobs
from mitocount_bridge.batch.jobs import SlideJob
from mitocount_bridge.batch.manifest import manifest_jobs
from mitocount_bridge.batch.project import project_jobs
from mitocount_bridge.projects.project import is_project

MAX_SLIDES = 20_000


def read_jobs(
    source: Path,
    out: Path,
    outlines: Path | None,
    mpp: PixelSize | None,
    tumor_classes: Collection[str],
    progress: Progress,
) -> list[SlideJob]:
    if not source.exists():
        raise MitocountError(source, "there is no such file or folder", "Check the path")
    is_folder = source.is_dir() and not is_project(source)
    if outlines and not is_folder:
        raise MitocountError("--outlines", "a manifest or a project names its own outlines", "Leave it out")
    if is_folder:
        jobs = folder_jobs(source.absolute(), outlines and outlines.absolute(), out)
    elif is_project(source):
        jobs = project_jobs(source, mpp, tumor_classes, progress)
    elif source.suffix.lower() in TABLES:
        jobs = manifest_jobs(source, MAX_SLIDES)
    else:
        raise MitocountError(source, "it is no folder, project or manifest", "For one slide, use 'count'")
    if not 0 < len(jobs) <= MAX_SLIDES:
        raise MitocountError(source, f"it holds {len(jobs):,} slides", f"Give 1 to {MAX_SLIDES:,} slides")
    [(folder, times)] = Counter(job.folder(out).name.casefold() for job in jobs).most_common(1)
    if times > 1:
        raise MitocountError(folder, "two slides have this name, apart from letter case", "Rename one")
    return [replace(job, pixel_size=job.pixel_size or mpp) for job in jobs]


def case_ids(jobs: list[SlideJob]) -> list[str]:
    return case_names([job.name for job in jobs], [job.case for job in jobs])
