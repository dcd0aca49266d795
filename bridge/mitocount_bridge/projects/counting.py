"""Counting a project's images. Each is saved when it is done, so a run that was stopped goes on."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from mitocount.annotations.model import Annotation
from mitocount.annotations.points import as_points
from mitocount.annotations.regions import Outline, drawn_areas
from mitocount.api import search_settings
from mitocount.base.errors import MitocountError
from mitocount.base.frames import COARSEST_MPP, FINEST_MPP, PixelSize
from mitocount.base.progress import Progress, silent
from mitocount.results.assessing import UnscannedError, assess
from mitocount.results.result import Result
from mitocount.review.outlines import outline_in, outline_now, unless_same
from mitocount.review.sync import sync
from mitocount.scoring.schemes import Scheme, load_scheme
from mitocount_bridge.projects.counters import Counter, LocalCounter, Order
from mitocount_bridge.projects.project import Image, Project, open_project
from mitocount_bridge.projects.results import Outcome, for_each, write_result
from mitocount_bridge.projects.storage import ChangedError


@dataclass(frozen=True)
class _Wishes:
    """None keeps what an image was counted with before, so that a plain run never undoes a review."""

    pixel_size: PixelSize | None
    scheme: Scheme | None
    area_mm2: float | None
    tumor_classes: Collection[str]
    search: Mapping[str, object] = field(default_factory=dict)


def count_project(
    project: str | Path | Project,
    *,
    images: Sequence[str] = (),
    counter: Counter | None = None,
    mpp: float | PixelSize | None = None,
    scheme: str | Path | Scheme | None = None,
    area_mm2: float | None = None,
    tumor_classes: Collection[str] = (),
    progress: Progress = silent,
    **search: object,
) -> list[Outcome]:
    """Detect only where that has not been done. `search` is as for `mitocount.count`.

    `mpp` is for the named `images`, else for those with no usable pixel size, else for all.
    """
    search_settings(**search)  # a fault in them is no fault of an image
    pixel_size = None if mpp is None else PixelSize.given(mpp)
    wishes = _Wishes(
        pixel_size, load_scheme(scheme, area_mm2) if scheme else None, area_mm2, tumor_classes, search
    )
    chosen, counter = open_project(project).select(images), counter or LocalCounter()
    numbers = {image.folder: number for number, image in enumerate(chosen, 1)}
    lacking = set() if images else {image.folder for image in chosen if not _has_usable_pixel_size(image)}

    def count(image: Image) -> Result:
        own = replace(wishes, pixel_size=None) if lacking and image.folder not in lacking else wishes
        where = f"{numbers[image.folder]} of {len(chosen)}, {image.name}"
        return _count(image, counter, own, lambda stage, *steps: progress(f"{where}: {stage}", *steps))

    return list(for_each(chosen, count, "Counting", progress))


def _has_usable_pixel_size(image: Image) -> bool:
    return image.pixel_size is not None and all(
        FINEST_MPP <= um <= COARSEST_MPP for um in image.pixel_size.um
    )


def _count(image: Image, counter: Counter, wishes: _Wishes, progress: Progress) -> Result:
    """Detection is slow, so the image is not locked for it. What was drawn or judged meanwhile is kept."""
    for _ in range(3):
        before = image.read()
        result = _new_result(image, before.result, before.objects(cells=False), counter, wishes, progress)
        with suppress(ChangedError, UnscannedError), image.edit() as data:
            drawn = [drawn_areas(each.objects(cells=False)) for each in (before, data)]
            if data.result_json == before.result_json and _same_areas(*drawn):
                return write_result(data, result)
    raise ChangedError(
        image.name, "it keeps changing while it is counted", "Close it in QuPath and count again"
    )


def _same_areas(before: Sequence[Annotation], after: Sequence[Annotation]) -> bool:
    return {(a.label, a.geometry) for a in before} == {(a.label, a.geometry) for a in after}


def _new_result(
    image: Image,
    stored: Result | None,
    objects: Sequence[Annotation],
    counter: Counter,
    wishes: _Wishes,
    progress: Progress,
) -> Result:
    outline = _outline(stored, objects, wishes.tumor_classes)
    scheme = wishes.scheme or load_scheme(stored.scheme if stored else "nottingham", wishes.area_mm2)
    settings = search_settings(**{**dict(stored.search if stored else {}), **wishes.search})
    pixel_size = wishes.pixel_size or image.pixel_size_for(stored)
    earlier = None
    if stored:
        # Without the outline, which may have grown beyond what was scanned.
        areas = {each.id for each in drawn_areas(objects) if not as_points([each])}
        earlier = sync(stored, [each for each in objects if each.id not in areas]).result
        same_scale = pixel_size is None or np.allclose(pixel_size.um, stored.pixel_size.um, rtol=1e-6)
        if same_scale:
            pixel_size = stored.pixel_size
        if same_scale and counter.accepts(stored):
            with suppress(UnscannedError):
                return assess(earlier, outline, scheme, settings, earlier)
    slide, _ = image.checked_slide()
    return counter.count(Order(slide, pixel_size, outline, scheme, settings, earlier), progress)


def _outline(
    stored: Result | None, objects: Sequence[Annotation], tumor_classes: Collection[str]
) -> Outline | None:
    old = stored.region.outline if stored else None
    if old and not tumor_classes and any(each.id in old.object_ids for each in objects):
        return outline_now(old, objects)
    new = unless_same(outline_in(objects, (), tumor_classes), old)
    if old and not new:
        raise MitocountError(
            "the annotations", "the outline that was counted is gone", "Draw around the tumour again"
        )
    return new
