"""Counting a project's images. Each is saved when it is done, so a run that was stopped goes on."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from mitocount.annotations.beside import outline_beside
from mitocount.annotations.model import MARK
from mitocount.annotations.regions import Outline
from mitocount.annotations.roles import ClassRoles, Role, given_roles
from mitocount.base.errors import MitocountError
from mitocount.base.frames import MppRule, PixelSize
from mitocount.base.progress import Progress, silent
from mitocount.results.assessing import UnscannedError
from mitocount.results.recounting import Wishes, recounted
from mitocount.results.result import Result
from mitocount_bridge.projects.cohort import Scored, in_case, wishes_for_many
from mitocount_bridge.projects.counters import Counter, LocalCounter
from mitocount_bridge.projects.image_data import ImageData
from mitocount_bridge.projects.pixels import UnreachableError
from mitocount_bridge.projects.project import Image, Project, open_project
from mitocount_bridge.projects.results import Outcome, as_drawn, for_each, write_result
from mitocount_bridge.projects.settings import ProjectSettings, remember
from mitocount_bridge.projects.storage import ChangedError


@dataclass(frozen=True)
class _Order:
    wishes: Wishes
    counter: Counter
    class_roles: Mapping[str, Role]
    mpp: PixelSize | None = None
    mpp_rule: MppRule = "fill"


def count_project(
    project: str | Path | Project,
    *,
    images: Sequence[str] = (),
    counter: Counter | None = None,
    mpp: float | PixelSize | None = None,
    override_mpp: bool = False,
    tumor_classes: Collection[str] = (),
    class_roles: ClassRoles = None,
    amend: bool = False,
    progress: Progress = silent,
    **options: object,
) -> list[Outcome]:
    """Detect only where that has not been done. `options`, such as `scheme`, are as for `mitocount.count`.

    Signed images are left alone unless `amend`. `mpp` is for the named `images`, else for those with none.
    """
    order = _Order(
        wishes_for_many(amend=amend, **options),
        counter or LocalCounter(),
        given_roles(class_roles, tumor_classes),
        None if mpp is None else PixelSize.given(mpp),
        "override" if override_mpp else "agree" if images else "fill",
    )
    project = open_project(project)
    chosen, folder = project.select(images), project.file.parent
    settings = ProjectSettings.of(folder)
    remember(folder, {}, order.class_roles)
    numbers = {image.folder: number for number, image in enumerate(chosen, 1)}
    scored: dict[Path, Scored | None] = {}

    def count(image: Image) -> Result:
        case = image.stated_case and image.case
        where = f"{numbers[image.folder]} of {len(chosen)}, {image.name}"
        fellows = image.of_case if case else ()
        scored.update({each.folder: _scored(each) for each in fellows if each.folder not in scored})
        own, of_case = scored.get(image.folder), [scored[each.folder] for each in fellows]
        wishes = in_case(order.wishes, case, own, of_case, settings.scheme_of(case))
        result = _count(
            image, replace(order, wishes=wishes), lambda *told: progress(f"{where}: {told[0]}", *told[1:])
        )
        scored[image.folder] = Scored.of(result)
        if case and (order.wishes.scheme or order.wishes.area_mm2) and not result.is_signed:
            remember(folder, {case: result.scheme}, {})
            for other in (each for each in fellows if each.folder not in numbers and scored[each.folder]):
                _rescore(other, Wishes(scheme=result.scheme, on_signed="keep"))
        return result

    return list(for_each(chosen, count, "Counting", progress))


def _scored(image: Image) -> Scored | None:
    with suppress(MitocountError):  # it is reported in its own turn
        return Scored.of(image.read().result)
    return None


def _rescore(image: Image, wishes: Wishes) -> None:
    """If that fails, its case shows as one of mixed schemes."""
    with suppress(MitocountError), image.edit() as data:
        if stored := data.result:
            write_result(data, recounted(stored, wishes, stored))


def _count(image: Image, order: _Order, progress: Progress) -> Result:
    """Detection is slow, so the image is not locked for it. What was drawn or judged meanwhile is kept."""
    for _ in range(3):
        before = image.read()
        result = _new_result(image, before, order, progress)
        if result.is_signed and result == before.result:
            return result
        with suppress(ChangedError, UnscannedError), image.edit() as data:
            if data.result_json == before.result_json and _shapes(data) == _shapes(before):
                return write_result(data, result)
    raise ChangedError(
        image.name, "it keeps changing while it is counted", "Close it in QuPath and count again"
    )


def _shapes(data: ImageData) -> set[object]:
    drawn = (each for each in data.objects(cells=False) if MARK not in each.metadata)
    return {(each.label, each.name, each.geometry) for each in drawn if each.geometry.length}


def _new_result(image: Image, data: ImageData, order: _Order, progress: Progress) -> Result:
    earlier, outline = starting_point(image, data, order.wishes, order.class_roles)
    wishes = order.wishes.but(outline=outline, whole_tissue=outline is None)
    mpp, rule = image.pixel_size_to_count(earlier, order.mpp, order.mpp_rule)
    try:
        with image.open(mpp, rule, earlier) as (source, path):
            return order.counter.count(source, path, wishes, earlier, progress)
    except UnreachableError:
        if earlier and not order.counter.model and mpp in (None, earlier.pixel_size):
            with suppress(UnscannedError):
                return recounted(earlier, wishes, earlier)
        raise


def starting_point(
    image: Image, data: ImageData, wishes: Wishes, class_roles: Mapping[str, Role]
) -> tuple[Result | None, Outline | None]:
    """As `as_drawn`. A first count of all tissue must not pass over an outline beside the slide."""
    earlier, outline = as_drawn(data, class_roles, wishes.on_signed == "amend")
    is_bare = not (outline or earlier or wishes.all_tumor)
    if is_bare and image.slide and image.slide.exists() and (beside := outline_beside(image.slide)):
        raise MitocountError(
            image.name,
            f"it has no outline in the project, but {beside.name} lies beside its slide",
            "Bring that in with 'mitocount project import', or say --all-tumor",
        )
    return earlier, outline
