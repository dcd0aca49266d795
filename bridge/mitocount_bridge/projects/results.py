"""Results in a project. `mitocount.review.sync` decides, as it does for the scripts; we only apply it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mitocount.base.errors import MitocountError
from mitocount.base.progress import Progress, silent
from mitocount.results.result import Result
from mitocount.review.sync import sync
from mitocount_bridge.projects.image_data import ImageData
from mitocount_bridge.projects.project import Image, Project, open_project


@dataclass(frozen=True)
class Outcome:
    image: Image
    result: Result | None = None  # None if it failed or was never counted
    error: MitocountError | None = None


def write_result(data: ImageData, result: Result, *, submit_as: str | None = None) -> Result:
    """Store the result with the verdicts that the objects show, and bring the objects into step with it."""
    changes = sync(result, data.objects(cells=False), submit_as=submit_as)
    data.remove(changes.remove)
    data.add(changes.add)
    data.reclassify(changes.change)
    data.store(changes.result)
    return changes.result


def read_result(image: Image) -> Result | None:
    """With the verdicts and the outline as they now stand in QuPath. Nothing is written."""
    data = image.read()
    return sync(stored, data.objects(cells=False)).result if (stored := data.result) else None


def sync_image(image: Image) -> Result | None:
    """As `read_result`, and saves it with a hotspot to match."""
    with image.edit() as data:
        return write_result(data, stored) if (stored := data.result) else None


def read_results(
    project: str | Path | Project,
    *,
    images: Sequence[str] = (),
    save: bool = False,
    progress: Progress = silent,
) -> list[Outcome]:
    work = sync_image if save else read_result
    return list(for_each(open_project(project).select(images), work, "Reading verdicts", progress))


def for_each(
    images: Sequence[Image], work: Callable[[Image], Result | None], stage: str, progress: Progress
) -> Iterator[Outcome]:
    """One image's fault does not stop the rest."""
    for done, image in enumerate(images):
        progress(stage, done, len(images))
        try:
            yield Outcome(image, work(image))
        except MitocountError as error:
            yield Outcome(image, error=error)
