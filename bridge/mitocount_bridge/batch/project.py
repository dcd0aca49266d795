"""A QuPath project, with its outlines, cases and verdicts. It is only read."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from mitocount.base.errors import MitocountError
from mitocount.base.frames import PixelSize
from mitocount.base.progress import Progress
from mitocount.results.assessing import UnscannedError
from mitocount.review.outlines import outline_in, unless_same
from mitocount_bridge.batch.jobs import SlideJob
from mitocount_bridge.projects import Image, open_project
from mitocount_bridge.projects.results import read_result


def project_jobs(
    path: Path, mpp: PixelSize | None, tumor_classes: Collection[str], progress: Progress
) -> list[SlideJob]:
    images = open_project(path).images
    jobs = []
    for done, image in enumerate(images):
        progress("Reading the project", done, len(images))
        job = SlideJob(image.unique_name, image.slide or Path(), image.stated_case and image.case)
        try:
            jobs.append(_filled(job, image, mpp, tumor_classes))
        except UnscannedError as error:
            jobs.append(
                replace(job, fault=MitocountError(job.name, error.cause, "Run 'mitocount project count'"))
            )
        except MitocountError as error:
            jobs.append(replace(job, fault=error))
    return jobs


def _filled(job: SlideJob, image: Image, mpp: PixelSize | None, tumor_classes: Collection[str]) -> SlideJob:
    image.checked_slide()
    result = read_result(image)
    outline = result.region.outline if result else None
    if tumor_classes or not outline:
        outline = unless_same(outline_in(image.read().objects(cells=False), (), tumor_classes), outline)
    pixel_size = mpp or image.pixel_size_for(result)
    # Rounding alone must not undo a review.
    if result and pixel_size and np.allclose(pixel_size.um, result.pixel_size.um, rtol=1e-6):
        pixel_size = result.pixel_size
    return replace(
        job,
        outline=outline,
        pixel_size=pixel_size,
        project_result=result.model_dump_json() if result else None,
    )
