"""From figures to a result: the region, the hotspot, the score and where the review stands."""

import numpy as np

from mitocount.annotations.regions import Outline
from mitocount.base.errors import MitocountError
from mitocount.figures.scan import Scan
from mitocount.hotspots.search import Spot
from mitocount.hotspots.settings import SearchSettings
from mitocount.results.bounds import find_bounds
from mitocount.results.countable import UnscannedError, countable
from mitocount.results.enough import plan_pages
from mitocount.results.listing import Listing
from mitocount.results.result import VERSION, Region, Result, Submission
from mitocount.results.standing import PAGE
from mitocount.results.withholding import withheld_if_unproven, withheld_if_unseen
from mitocount.scoring.schemes import Scheme
from mitocount.scoring.tally import Tally, tally

__all__ = ["ATYPICAL_FROM", "UnscannedError", "assess"]

ATYPICAL_FROM = 0.5  # the chance at which a call is taken for atypical until someone judges it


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
    ground = countable(scan, outline, scheme, settings)
    region = Region(
        source="outline" if outline else "tissue",
        area_mm2=ground.area_mm2,
        blurred_mm2=ground.left_out_mm2.get("blur", 0),
        left_out_mm2=ground.left_out_mm2,
        outline=outline,
    )
    listing = Listing(scan, ground.search, field_px)

    def counted(chosen: np.ndarray) -> tuple[Spot, Tally]:
        spots = listing.fields(chosen, settings.runners_up)
        scored = tally(ground.search, spots, listing.xy_px, scan.pixel_size, scheme, listing.ids, chosen)
        return spots[0], withheld_if_unseen(scored, ground)

    if earlier and _ground(earlier, earlier.region, earlier.scheme, earlier.search) != _ground(
        scan, region, scheme, settings
    ):
        earlier = None
    bounds = find_bounds(listing, scheme, earlier)
    field, scored = counted(listing.confirmed)
    paging, most_promising = plan_pages(listing, field, bounds, scheme)
    paging = paging.but(at_least=paging.at_least or scored.at_least, withheld=scored.withheld)
    bounds = bounds.but(next_figures=tuple(dict.fromkeys(most_promising + bounds.next_figures)))

    if submission and not paging.can_sign:
        cause = f"the review is not finished: about {paging.pages_left * PAGE} pictures remain"
        raise MitocountError(scan.slide.name, cause, "Judge the next page, and sign when none is left")
    if submission:
        scored = scored.but(at_least=paging.at_least)
    else:
        if not paging.enough:  # until then the calls that nobody has judged count too
            field, scored = counted(listing.counted)
        rate, is_tumor = scan.model.false_alarms_per_mm2, bool(outline) or all_tumor
        scored = withheld_if_unproven(scored, ground, paging.count, rate, is_tumor)
    return Result.model_construct(
        **dict(scored),
        **{**dict(scan.with_figures(listing.figures)), "format_version": Result.NEWEST},
        mitocount_version=VERSION,
        status="reviewed" if submission else "unreviewed",
        submission=submission,
        atypical_count=_atypical(listing, field),
        unsure_count=int((listing.within(field) & listing.unsure).sum()),
        detector_count=len(listing.best(listing.calls)[0].members),
        search=settings,
        all_tumor=all_tumor,
        field_px=field_px,
        region=region,
        bounds=bounds,
        paging=paging,
        figures_outside=listing.outside,
    )


def _atypical(listing: Listing, field: Spot) -> int | None:
    """None where the field holds a call that neither the model nor a person has told apart."""
    figures = [listing.figures[member] for member in field.members]
    if any(each.verdict is None and each.atypical is None for each in figures):
        return None
    return sum(
        each.verdict == "atypical" if each.verdict else (each.atypical or 0) >= ATYPICAL_FROM
        for each in figures
    )


def _ground(scan: Scan, region: Region, scheme: Scheme, settings: SearchSettings) -> tuple[object, ...]:
    polygon = region.outline.polygon_px if region.outline else None
    return polygon, region.area_mm2, scheme, settings.but(runners_up=0), scan.pixel_size
