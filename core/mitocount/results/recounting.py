"""What carries over when a slide is counted again. Every interface asks here."""

from typing import Literal

import shapely
from pydantic import Field

from mitocount.annotations.regions import Outline
from mitocount.base.documents import Record, validating
from mitocount.figures.figure import keep_peoples_work
from mitocount.figures.scan import Scan
from mitocount.hotspots.settings import Method, SearchSettings
from mitocount.results.history import Choices, other_slide, revised
from mitocount.results.result import CaseName, Result
from mitocount.scoring.schemes import Scheme, load_scheme


class Wishes(Record):
    """Only what the user gave. The rest stays as it was, and a new slide takes the defaults."""

    outline: Outline | None = None
    whole_tissue: bool = Field(False, description="Drop the earlier outline")
    scheme: Scheme | None = None
    area_mm2: float | None = None
    method: Method | None = None
    overlap: float | None = None
    pool: bool | None = None
    runners_up: int | None = None
    model: str | None = None
    all_tumor: bool | None = Field(None, description="Tissue with no outline is all tumour")
    case: CaseName | None = None
    on_signed: Literal["refuse", "keep", "amend"] = Field(
        "refuse", description="If a signed result would change. A run over many slides keeps it."
    )


def choices(wishes: Wishes, earlier: Result | None) -> Choices:
    was = (
        Choices.of(earlier)
        if earlier
        else Choices(outline=None, scheme=load_scheme(), search=SearchSettings())
    )
    given = {name: value for name, value in wishes if value is not None}
    with validating("the hotspot options"):
        search = SearchSettings(**{name: given.get(name, value) for name, value in was.search})
    now = was.but(
        outline=unless_same(wishes.outline, was.outline) or (None if wishes.whole_tissue else was.outline),
        scheme=load_scheme(wishes.scheme or was.scheme, wishes.area_mm2),
        search=search,
        **{name: given[name] for name in ("model", "all_tumor", "case") if name in given},
    )
    if now.field_px and now.outline and not now.outline.polygon_px.intersects(shapely.Point(now.field_px)):
        return now.but(field_px=None) if now.outline != was.outline else now
    return now


def unless_same(new: Outline | None, old: Outline | None) -> Outline | None:
    """The old shape where the new one differs by rounding alone, which must not undo a review."""
    if not (new and old):
        return new
    now, before = new.polygon_px, old.polygon_px
    is_same = now == before or now.symmetric_difference(before).area < 0.02 * before.length
    return new.but(polygon_px=before) if is_same else new


def of_this_slide(name: str, earlier: Result | None, is_same: bool) -> Result | None:
    """Nothing passes from another slide's result, not even a setting, and its review is never dropped."""
    if earlier is None or is_same:
        return earlier
    if earlier.holds_peoples_work:
        raise other_slide(name, earlier)
    return None


def recounted(scan: Scan, wishes: Wishes, earlier: Result | None) -> Result:
    """The result of these detections, with all that people did to the earlier one."""
    earlier = of_this_slide(scan.slide.name, earlier, earlier is not None and earlier.is_same_slide(scan))
    if earlier and earlier.is_signed and wishes.on_signed == "keep":
        return earlier
    if earlier and scan is not earlier:
        scan = with_work_of(earlier, scan)
    return revised(earlier, scan, choices(wishes, earlier), amend=wishes.on_signed == "amend")


def with_work_of(earlier: Scan, scan: Scan) -> Scan:
    """The scan's detections, with the verdicts and added figures of `earlier` and no others."""
    detected = detections_alone(scan).figures
    return scan.with_figures(keep_peoples_work(earlier.all_figures, detected, scan.pixel_size))


def detections_alone(scan: Scan) -> Scan:
    """With people's verdicts and additions set aside."""
    return scan.with_figures(
        [
            each.but(verdict=None, own_class=None) if each.verdict else each
            for each in scan.all_figures
            if each.origin == "detector"
        ]
    )
