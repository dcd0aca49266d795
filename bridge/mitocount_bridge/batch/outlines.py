"""Giving each slide the outline that bears its name, beside it or in a folder of outlines."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path

from mitocount.annotations.beside import Outlines, is_outline
from mitocount.annotations.images import image_key, image_stem
from mitocount.base.errors import MitocountError
from mitocount.base.text import listed
from mitocount_bridge.batch.jobs import SlideJob
from mitocount_bridge.projects.cohort import named_by


def with_outlines_beside(jobs: list[SlideJob], all_tumor: bool) -> tuple[list[SlideJob], list[Path]]:
    """Also the outlines that no slide took. A slide fails rather than pass over what may be its own."""
    files_in, filled, taken = cache(_files_in), [], set()
    outlines_in = cache(lambda folder: Outlines(files_in(folder)))
    for job in jobs:
        try:
            if not job.outline and job.slide.exists():
                beside = outlines_in(job.slide.parent)
                taken.update(beside.all_of(job.slide))
                job = replace(job, outline=beside.of(job.slide))
                if not (job.outline or all_tumor):
                    beside.check_no_stray(job.slide)
        except MitocountError as error:
            job = replace(job, fault=error)
        filled.append(job)
    bare = dict.fromkeys(
        job.slide.parent for job in filled if not (job.outline or job.fault) and job.slide.exists()
    )
    taken.update(job.outline for job in filled if isinstance(job.outline, Path))
    return _unless_shared(jobs, filled), [
        each for folder in bare for each in files_in(folder) if is_outline(each) and each not in taken
    ]


def with_outlines_in(jobs: list[SlideJob], root: Path, outlines: Path) -> list[SlideJob]:
    """Every slide must have one there: at the place that it has below `root`, else at the top."""
    if not outlines.is_dir():
        raise MitocountError(outlines, "there is no such folder", "Check --outlines")
    names = {job.name: list(dict.fromkeys([named_by(job.slide), job.slide])) for job in jobs}
    namesakes = Counter(
        key for key, _ in {(image_key(e.name), e.parent) for each in names.values() for e in each}
    )

    @cache
    def found_in(folder: Path, slides_folder: Path) -> Outlines:
        return Outlines(_files_in(folder) if folder.is_dir() else (), any_image=folder != slides_folder)

    def outline_of(job: SlideJob) -> Path:
        for slide in reversed(names[job.name]):
            below = slide.parent.relative_to(root) if slide.parent.is_relative_to(root) else None
            places = [] if below is None else [outlines / below]
            for place in places + [outlines] * (namesakes[image_key(slide.name)] == 1):
                if outline := found_in(place, slide.parent).of(slide):
                    return outline
        wanted = (below or Path()) / f"{image_stem(slide.name)}.geojson"
        raise MitocountError(job.name, f"it has no outline in {outlines}", f"Add {wanted.as_posix()}")

    filled = []
    for job in jobs:
        try:
            filled.append(job if job.outline else replace(job, outline=outline_of(job)))
        except MitocountError as error:
            filled.append(replace(job, fault=error))
    return _unless_shared(jobs, filled)


def _unless_shared(before: list[SlideJob], after: list[SlideJob]) -> list[SlideJob]:
    """A1.svs and A1.ndpi may be two scans, and an outline was drawn on one. A1.svs.xml says on which."""
    found = {job.name: job for was, job in zip(before, after, strict=True) if job.outline and not was.outline}
    takers = defaultdict(list)
    for job in found.values():
        takers[job.outline].append(job.slide.name)

    def checked(job: SlideJob) -> SlideJob:
        if job.name not in found or not isinstance(job.outline, Path):
            return job
        names = takers[job.outline]
        if len(set(names)) == 1 or job.outline.name.casefold().startswith(f"{job.slide.name.casefold()}."):
            return job
        cause = f"{job.outline.name} may be the outline of any of {listed(names)}"
        remedy = "Give the slides different names, or list each with its outline in a manifest"
        return replace(job, fault=MitocountError(job.name, cause, remedy))

    return list(map(checked, after))


def _files_in(folder: Path) -> list[Path]:
    try:
        return sorted(each for each in folder.iterdir() if not each.name.startswith((".", "~$")))
    except OSError as error:
        raise MitocountError(
            folder, f"it cannot be read ({error.strerror})", "Check its permissions"
        ) from error
