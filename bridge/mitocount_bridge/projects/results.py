"""Results in a project. `mitocount.review.sync` decides, as it does for the scripts; we only apply it."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mitocount.annotations.classes import meaning
from mitocount.annotations.model import Annotation
from mitocount.annotations.regions import Outline
from mitocount.annotations.roles import ClassRoles, Role, given_roles, merged_roles
from mitocount.base.documents import validating
from mitocount.base.errors import MitocountError
from mitocount.base.progress import Progress, silent
from mitocount.results.assessing import UnscannedError
from mitocount.results.entries import Counted, entry_of
from mitocount.results.history import SignedError, check_replaces, reopened
from mitocount.results.recounting import of_this_slide
from mitocount.results.result import Result
from mitocount.review.outlines import outline_in, outline_now
from mitocount.review.sync import sync
from mitocount.review.verdicts import Judgement
from mitocount_bridge.projects.checking import COUNT_AGAIN, check_slide
from mitocount_bridge.projects.image_data import ImageData
from mitocount_bridge.projects.project import Image, Project, open_project
from mitocount_bridge.projects.settings import remember


@dataclass(frozen=True)
class Outcome:
    image: Image
    result: Result | None = None  # None if it failed or was never counted
    error: MitocountError | None = None

    @cached_property
    def counted(self) -> Counted:
        image = self.image
        outcome = self.error or (entry_of(self.result, image.unique_name) if self.result else None)
        return Counted(image.unique_name, image.case, Path("data", image.folder.name), outcome)


def write_result(data: ImageData, result: Result, **judgement: object) -> Result:
    """Store the result, with any verdicts given in QuPath meanwhile, and bring the objects into step.

    Where both judged a figure, the result's verdict stands. `judgement` takes the keys of a `Judgement`,
    such as `submit_as`, `comment` and `amend`.
    """
    with validating("the review"):
        step = Judgement.model_validate(judgement)
    stored, objects = data.result, data.objects(cells=False)
    if stored and not stored.is_same_slide(result):
        # The classes are verdicts too, and must not pass to another slide's figures.
        judged = sync(stored, objects, Judgement(outline=stored.region.outline)).result
        of_this_slide(result.slide.name, judged, is_same=False)
    decided = {each.id for each in result.in_hand.all_figures if each.verdict or each.taken_back}
    changes = sync(
        result.but(trial=False) if step.amend else result,
        objects,
        step,
        # QuPath may have stored its verdicts since the result was read. They are new to it all the same.
        drawn_from=stored and _without_verdicts(stored, _judged(stored) - decided),
        class_roles=roles_for(result, data.class_roles),
    )
    if stored and not changes.result.trial:
        told = {each.id for each in objects if each.label}  # a class can take a verdict back too
        if taken_back := (_judged(stored) - _judged(changes.result)) & told:
            stored = _without_verdicts(stored if stored.blind else reopened(stored), taken_back)
    check_replaces(result.slide.name, stored, changes.result)
    data.remove(changes.remove)
    data.add(changes.add)
    data.reclassify(changes.change)
    data.store(changes.result)
    return changes.result


def _judged(result: Result) -> set[str | None]:
    return {each.id for each in result.in_hand.all_figures if each.verdict}


def _without_verdicts(result: Result, ids: Collection[str | None]) -> Result:
    if result.blind:
        *done, reading = result.second_readings
        return result.but(second_readings=(*done, _without_verdicts(reading, ids)))
    inside, outside = (
        tuple(each.but(verdict=None) if each.id in ids else each for each in figures)
        for figures in (result.figures, result.figures_outside)
    )
    return result.but(figures=inside, figures_outside=outside)


def roles_for(result: Result | None, remembered: Mapping[str, Role]) -> dict[str, Role]:
    """What was said of a class for this slide outranks what the project remembers.

    So does a signature, for classes such as Necrosis that had a meaning without any answer.
    """
    if result and result.is_signed:
        remembered = {
            label: role for label, role in remembered.items() if meaning(label) not in ("tumor", "excluded")
        }
    outline = result.region.outline if result else None
    return merged_roles(remembered, outline.known_roles if outline else {})


def as_drawn(
    data: ImageData, class_roles: Mapping[str, Role], amend: bool
) -> tuple[Result | None, Outline | None]:
    """Where a count starts: the result with QuPath's verdicts, and the outline, which may have grown."""
    stored, objects = data.result, data.objects(cells=False)
    if stored and stored.is_signed and not amend:
        roles = roles_for(stored, merged_roles(data.class_roles, class_roles))
        return _synced(stored, objects, roles), stored.region.outline
    roles = merged_roles(roles_for(stored, data.class_roles), class_roles)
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
        raise UnscannedError(error.subject, error.cause, COUNT_AGAIN) from error


def read_result(image: Image) -> Result | None:
    """With the verdicts and the outline as they now stand in QuPath. Nothing is written."""
    data = image.read()
    if (stored := data.result) is None:
        return None
    check_slide(image, stored)
    return _synced(stored, data.objects(cells=False), roles_for(stored, data.class_roles))


def sync_image(image: Image) -> Result | None:
    """As `read_result`, and saves it with a hotspot to match."""
    with image.edit() as data:
        if (stored := data.result) is None:
            return None
        check_slide(image, stored)
        with _changed_in_qupath():
            return write_result(data, stored)


def read_results(
    project: str | Path | Project,
    *,
    images: Sequence[str] = (),
    class_roles: ClassRoles = None,
    save: bool = False,
    progress: Progress = silent,
) -> list[Outcome]:
    """The project remembers `class_roles`. Its images change only with `save`."""
    project, work = open_project(project), sync_image if save else read_result
    remember(project.file.parent, {}, given_roles(class_roles))
    return list(for_each(project.select(images), work, "Reading verdicts", progress))


def with_whole_cases(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """A case's count rests on all of its slides, though only some were named."""
    named = {each.image.folder for each in outcomes}
    others = {one.folder: one for each in outcomes for one in each.image.of_case if one.folder not in named}
    return [*outcomes, *for_each(list(others.values()), read_result, "Reading verdicts", silent)]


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
