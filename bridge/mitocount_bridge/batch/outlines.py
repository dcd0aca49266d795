"""Giving each slide the outline that bears its name, beside it or in a folder of outlines."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path

from mitocount.annotations.beside import Outlines, is_mask, is_outline
from mitocount.annotations.images import image_key
from mitocount.base.errors import MitocountError
from mitocount.base.text import listed, plain
from mitocount.slides.files import slides_among
from mitocount_bridge.batch.jobs import SlideJob


def with_outlines_beside(jobs: list[SlideJob], all_tumor: bool) -> tuple[list[SlideJob], list[Path]]:
    """Also the outlines of no slide's name. A slide fails rather than pass over what may be its own."""
    by_folder = defaultdict(list)
    for job in jobs:
        by_folder[job.slide.parent].append(job)
    named, filled, strays = {job.outline for job in jobs}, {}, []
    for folder, members in by_folder.items():
        if not (lacking := [job for job in members if not job.outline and job.slide.exists()]):
            continue
        files = _files_in(folder)
        slides = {each for each in slides_among(files) if not is_mask(each)} | {job.slide for job in members}
        beside = Outlines(files)
        taken = named | {each for slide in slides for each in _all_of(beside, slide, files)}
        spare = [each for each in files if is_outline(each) and each not in taken and each.is_file()]
        strays += spare
        for job in lacking:
            try:
                outline = beside.of(job.slide)
                if not (outline or all_tumor):
                    _check_no_stray(job, spare, is_alone=len(slides) == 1)
                filled[job.name] = replace(job, outline=outline)
            except MitocountError as error:
                filled[job.name] = replace(job, fault=error)
    return [filled.get(job.name, job) for job in jobs], strays


def _all_of(beside: Outlines, slide: Path, files: list[Path]) -> list[Path | None]:
    try:
        return [beside.of(slide)]
    except MitocountError:  # it has several
        return [each for each in files if Outlines([each]).of(slide)]


def _check_no_stray(job: SlideJob, strays: list[Path], is_alone: bool) -> None:
    stem = plain(image_key(job.slide.name))
    # Many other things are kept as .json or .xml.
    likely = [
        each.name
        for each in strays
        if stem == plain(image_key(each.name)) or (is_alone and each.suffix.lower() not in (".json", ".xml"))
    ]
    if likely:
        raise MitocountError(
            job.name,
            f"it has no outline of its name, but {listed(likely)} lies beside it",
            f"Rename that to {job.slide.stem}{Path(likely[0]).suffix} if it is its outline, and else move it",
        )


def with_outlines_in(jobs: list[SlideJob], root: Path, outlines: Path) -> list[SlideJob]:
    """Every slide must have one there: at the place that it has below `root`, else at the top."""
    if not outlines.is_dir():
        raise MitocountError(outlines, "there is no such folder", "Check --outlines")
    namesakes = Counter(key for key, _ in {(image_key(job.slide.name), job.slide.parent) for job in jobs})

    @cache
    def found_in(folder: Path, slides_folder: Path) -> Outlines:
        return Outlines(_files_in(folder) if folder.is_dir() else (), any_image=folder != slides_folder)

    def outline_of(job: SlideJob) -> Path:
        below = job.slide.parent.relative_to(root) if job.slide.is_relative_to(root) else None
        places = [] if below is None else [outlines / below]
        places += [outlines] * (namesakes[image_key(job.slide.name)] == 1)
        for place in places:
            if outline := found_in(place, job.slide.parent).of(job.slide):
                return outline
        wanted = (below or Path()) / f"{job.slide.stem}.geojson"
        raise MitocountError(job.name, f"it has no outline in {outlines}", f"Add {wanted.as_posix()}")

    filled = []
    for job in jobs:
        try:
            filled.append(job if job.outline else replace(job, outline=outline_of(job)))
        except MitocountError as error:
            filled.append(replace(job, fault=error))
    return filled


def _files_in(folder: Path) -> list[Path]:
    try:
        return sorted(each for each in folder.iterdir() if not each.name.startswith((".", "~$")))
    except OSError as error:
        raise MitocountError(
            folder, f"it cannot be read ({error.strerror})", "Check its permissions"
        ) from error
