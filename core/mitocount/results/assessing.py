"""From figures to a result: the region, the hotspot, the score and the bounds."""

import threading
from itertools import compress

from cachetools import LRUCache, cached
from shapely.geometry.base import BaseGeometry

from mitocount.annotations.regions import Outline, check_on_slide, tumor_tissue
from mitocount.base.errors import MitocountError
from mitocount.base.frames import PixelSize
from mitocount.base.geometry import only_areas
from mitocount.figures.figure import positions_px, scores_of
from mitocount.figures.scan import Scan
from mitocount.hotspots.search import Search
from mitocount.hotspots.settings import SearchSettings
from mitocount.results.bounds import find_bounds
from mitocount.results.result import VERSION, Region, Result, Submission
from mitocount.results.standing import Bounds, Paging
from mitocount.scoring.schemes import Scheme
from mitocount.scoring.tally import Tally, chance_of_count, search_for, tally, unless_top

MOST_BLURRED_SHARE = 0.2
_BY_CHANCE = 0.05


class UnscannedError(MitocountError):
    """The outline reaches tissue in which nothing was looked for."""


def assess(
    scan: Scan,
    outline: Outline | None,
    scheme: Scheme,
    settings: SearchSettings,
    earlier: Result | None = None,
    *,
    all_tumor: bool = False,
    field_px: tuple[float, float] | None = None,
    submission: Submission | None = None,
) -> Result:
    """`earlier` only keeps the bounds from loosening. What carries over from it is for `history` to say."""
    name, pixel_size = scan.slide.name, scan.pixel_size
    if outline:
        check_on_slide(name, outline, scan.slide.size_px)
    tumor_px = tumor_tissue(name, scan.tissue_px, outline)
    search, area_mm2, blurred_mm2 = _prepare(
        name, tumor_px, scan.scanned_px, scan.blurred_px, pixel_size, scheme, settings
    )
    region = Region(
        source="outline" if outline else "tissue", area_mm2=area_mm2, blurred_mm2=blurred_mm2, outline=outline
    )
    everything = sorted(scan.all_figures, key=lambda each: (each.y_px, each.x_px, each.id))
    inside = search.locate(positions_px(everything) * pixel_size.um) >= 0
    figures = tuple(compress(everything, inside))

    same_ground = (
        earlier
        if earlier
        and _ground(earlier, earlier.region, earlier.scheme, earlier.search)
        == _ground(scan, region, scheme, settings)
        else None
    )
    bounds = find_bounds(search, figures, pixel_size, scheme, same_ground)
    counted = [each for each in figures if (each.is_confirmed if submission else each.is_counted)]
    xy_px = positions_px(counted)
    spots = search.hotspots(xy_px * pixel_size.um, scores_of(counted), settings.runners_up)
    scored = tally(search, spots, xy_px, pixel_size, scheme, [each.id for each in counted])
    if submission and not bounds.score_settled:
        cause = f"the score is not settled: the count is {bounds.lower} to {bounds.upper}"
        raise MitocountError(name, cause, "Judge the figures that come first")
    return Result.model_construct(
        **dict(_withheld_if_unsafe(scored, scan, region, bounds)),
        **{**dict(scan.with_figures(figures)), "format_version": Result.NEWEST},
        mitocount_version=VERSION,
        status="reviewed" if submission else "unreviewed",
        submission=submission,
        search=settings,
        region=region,
        bounds=bounds,
        figures_outside=tuple(compress(everything, ~inside)),
        at_least=bool(submission) and not bounds.count_settled,
        all_tumor=all_tumor,
        field_px=field_px,
        paging=Paging(enough=bounds.count_settled),
    )


@cached(LRUCache(24), lock=threading.Lock())
def _prepare(
    name: str,
    tumor_px: BaseGeometry,
    scanned_px: BaseGeometry,
    blurred_px: BaseGeometry,
    pixel_size: PixelSize,
    scheme: Scheme,
    settings: SearchSettings,
) -> tuple[Search, float, float]:
    """The search of the countable region, its area and the blurred area. A review asks for them often."""
    if pixel_size.area_mm2(tumor_px.difference(scanned_px)) > 1e-5:
        raise UnscannedError(
            name, "the outline reaches tissue that was never scanned", "Count again; verdicts are kept"
        )
    countable_px = only_areas(tumor_px.difference(blurred_px))
    if countable_px.is_empty:
        raise MitocountError(name, "all of the tumour is too blurred to show mitoses", "Scan the slide again")
    area_mm2, whole_mm2 = pixel_size.area_mm2(countable_px), pixel_size.area_mm2(tumor_px)
    search = search_for(scheme, settings, pixel_size.to_um(countable_px))
    return search, round(area_mm2, 6), abs(round(whole_mm2 - area_mm2, 6))


def _ground(scan: Scan, region: Region, scheme: Scheme, settings: SearchSettings) -> tuple[object, ...]:
    polygon = region.outline.polygon_px if region.outline else None
    return (
        polygon,
        region.area_mm2,
        scheme,
        settings.but(runners_up=0, method=settings.method or "field"),
        scan.model.sha256,
        scan.pixel_size.um.tolist(),
    )


def _withheld_if_unsafe(scored: Tally, scan: Scan, region: Region, bounds: Bounds) -> Tally:
    scheme, rate = scored.scheme, scan.model.false_alarms_per_mm2
    if region.blurred_mm2 > MOST_BLURRED_SHARE * (region.area_mm2 + region.blurred_mm2):
        scored = unless_top(scored, "blur")
    proven = scheme.band(bounds.lower).score
    count = scored.hotspot.count
    if (
        rate
        and scored.least_score > proven
        and chance_of_count(count, rate, region.area_mm2, scheme.area_mm2) > _BY_CHANCE
    ):
        return scored.but(score=None, least_score=proven, withheld=scored.withheld or "false_alarms")
    return scored
