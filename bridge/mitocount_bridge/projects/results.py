"""Results in a project. `mitocount.review.sync` decides, as it does for the scripts; we only apply it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mitocount.annotations.model import Annotation
from mitocount.annotations.regions import Outline
from mitocount.annotations.roles import Role, merged_roles
from mitocount.base.documents import validating
from mitocount.base.errors import MitocountError
from mitocount.base.home import home
from mitocount.base.progress import Progress, silent
from mitocount.results.assessing import UnscannedError
from mitocount.results.entries import Counted, entry_of
from mitocount.results.history import OtherSlideError, SignedError, check_replaces, other_slide
from mitocount.results.recounting import of_this_slide
from mitocount.results.result import Result
from mitocount.review.outlines import outline_in, outline_now
from mitocount.review.sync import sync
from mitocount.review.verdicts import Judgement
from mitocount_bridge.projects.cohort import stamp_of
from mitocount_bridge.projects.image_data import ImageData
from mitocount_bridge.projects.pixels import UnreachableError
from mitocount_bridge.projects.project import Image, Project, open_project

_COUNT_AGAIN = "Run 'mitocount project count'; verdicts are kept"


@dataclass(frozen=True)
class Outcome:
    image: Image
    result: Result | None = None  # None if it failed or was never counted
    error: MitocountError | None = None

    @cached_property
    def counted(self) -> Counted:
        image, outcome = (
            self.image,
            self.error or (self.result and entry_of(self.result, self.image.unique_name)),
        )
        return Counted(image.unique_name, image.case, Path("data", image.folder.name), outcome)


def write_result(data: ImageData, result: Result, **judgement: object) -> Result:
    """Store the result, with any verdicts given in QuPath meanwhile, and bring the objects into step.

    `judgement` takes the keys of a `Judgement`, such as `submit_as`, `comment` and `amend`.
    """
    with validating("the review"):
        step = Judgement.model_validate(judgement)
    stored, objects = data.result, data.objects(cells=False)
    if stored and not stored.is_same_slide(result):
        # The classes are verdicts too, and must not pass to another slide's figures.
        judged = sync(stored, objects, Judgement(outline=stored.region.outline)).result
        of_this_slide(result.slide.name, judged, is_same=False)
    changes = sync(
        result.but(trial=False) if step.amend else result,
        objects,
        step,
        drawn_from=stored,
        class_roles=roles_for(result, data.class_roles),
    )
    check_replaces(result.slide.name, stored, changes.result)
    data.remove(changes.remove)
    data.add(changes.add)
    data.reclassify(changes.change)
    data.store(changes.result)
    return changes.result


def roles_for(result: Result | None, remembered: Mapping[str, Role]) -> dict[str, Role]:
    """What was said of a class for this slide outranks what the project remembers."""
    outline = result.region.outline if result else None
    return merged_roles(remembered, outline.known_roles if outline else {})


def as_drawn(
    data: ImageData, class_roles: Mapping[str, Role], amend: bool
) -> tuple[Result | None, Outline | None]:
    """Where a count starts: the result with QuPath's verdicts, and the outline, which may have grown."""
    stored, objects = data.result, data.objects(cells=False)
    roles = roles_for(stored, data.class_roles)
    if stored and stored.is_signed and not amend:
        return _synced(stored, objects, roles), stored.region.outline
    roles = merged_roles(roles, class_roles)
    if stored is None:
        return None, outline_in(objects, class_roles=roles)
    step = Judgement(outline=stored.region.outline)
    try:
        earlier = sync(stored, objects, step, class_roles=roles).result
    except SignedError:
        earlier = sync(stored, objects, step.but(amend=True), class_roles=roles).result
    return earlier, outline_now(stored.region.outline, objects, roles)


def _synced(stored: Result, objects: Sequence[Annotation], roles: Mapping[str, Role]) -> Result:
    with _changed_in_qupath():
        return sync(stored, objects, class_roles=roles).result


@contextmanager
def _changed_in_qupath() -> Iterator[None]:
    try:
        yield
    except SignedError as error:
        cause = error.cause.replace(" would change", " changed since")
        remedy = "Undo that in QuPath, or run 'mitocount project count --amend' and have it signed again"
        raise SignedError(error.subject, cause, remedy) from error
    except UnscannedError as error:
        raise UnscannedError(error.subject, error.cause, _COUNT_AGAIN) from error


def read_result(image: Image) -> Result | None:
    """With the verdicts and the outline as they now stand in QuPath. Nothing is written."""
    data = image.read()
    if (stored := data.result) is None:
        return None
    _check_slide(image, stored)
    return _synced(stored, data.objects(cells=False), roles_for(stored, data.class_roles))


def sync_image(image: Image) -> Result | None:
    """As `read_result`, and saves it with a hotspot to match."""
    with image.edit() as data:
        if (stored := data.result) is None:
            return None
        _check_slide(image, stored)
        with _changed_in_qupath():
            return write_result(data, stored)


def _check_slide(image: Image, result: Result) -> None:
    """A slide in reach must be the one that was counted. One that was found to be is not read again."""
    if (now := image.pixel_size_for(result)) and now != result.pixel_size:
        remedy = _COUNT_AGAIN.replace("count'", "count --amend'") if result.is_signed else _COUNT_AGAIN
        raise MitocountError(image.name, "its pixel size in QuPath changed after it was counted", remedy)
    if not result.slide.overview_sha256:  # it was made from points
        return
    seen = None
    if image.slide and image.slide.exists():
        seen = home() / "checked" / f"{stamp_of(image.slide)[:24]}{result.slide.overview_sha256[:24]}"
        if seen.exists():
            return
    with suppress(UnreachableError), image.open(result.pixel_size, "override") as (source, _):
        if not result.is_of(source):
            if result.holds_peoples_work:
                raise other_slide(image.name, result)
            cause = "it is not the slide that was counted: its pixels differ"
            raise OtherSlideError(image.name, cause, "Run 'mitocount project count'")
        if seen:
            with suppress(OSError):
                seen.parent.mkdir(parents=True, exist_ok=True)
                seen.touch()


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
