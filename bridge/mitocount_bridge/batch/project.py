"""A QuPath project, with its outlines, cases and verdicts. It is only read."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from mitocount.annotations.roles import Role
from mitocount.base.errors import MitocountError
from mitocount.base.frames import MppRule, PixelSize
from mitocount.base.progress import Progress
from mitocount.results.recounting import Wishes
from mitocount_bridge.batch.jobs import InProject, SlideJob
from mitocount_bridge.projects import open_project
from mitocount_bridge.projects.cohort import Scored
from mitocount_bridge.projects.counting import starting_point
from mitocount_bridge.projects.settings import ProjectSettings


def project_jobs(
    path: Path,
    mpp: PixelSize | None,
    rule: MppRule,
    class_roles: Mapping[str, Role],
    wishes: Wishes,
    progress: Progress,
) -> list[SlideJob]:
    project, jobs = open_project(path), []
    settings = ProjectSettings.of(project.file.parent)
    for done, image in enumerate(project.images):
        progress("Reading the project", done, len(project.images))
        job = SlideJob(image.unique_name, image.slide or Path(image.name), image.stated_case and image.case)
        try:
            data = image.read()
            job = replace(job, project=InProject(None, Scored.of(data.result), settings.scheme_of(job.case)))
            slide, (earlier, outline) = (
                image.file_as_shown(),
                starting_point(image, data, wishes, class_roles),
            )
            pixel_size, own_rule = image.pixel_size_to_count(earlier, mpp, rule)
            held = InProject(
                earlier.model_dump_json() if earlier else None,
                Scored.of(earlier),
                settings.scheme_of(job.case),
            )
            job = replace(
                job, slide=slide, outline=outline, pixel_size=pixel_size, mpp_rule=own_rule, project=held
            )
        except MitocountError as error:
            job = replace(job, fault=error)
        jobs.append(job)
    return jobs
