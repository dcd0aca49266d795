"""The countable region of a scan: the tumour, less glass, less what cannot be read."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import shapely
from cachetools import LRUCache, cached

from mitocount.annotations.regions import Outline, check_on_slide, tumor_tissue
from mitocount.base.errors import MitocountError
from mitocount.base.frames import UM2_PER_MM2
from mitocount.base.geometry import only_areas
from mitocount.figures.figure import Figure, positions_px
from mitocount.figures.scan import Doubt, Scan
from mitocount.hotspots.search import Search
from mitocount.hotspots.settings import SearchSettings
from mitocount.scoring.schemes import Scheme
from mitocount.scoring.tally import search_for

FLAW_WORDS = {"blur": "blurred", "ink": "under ink", "fold": "folded", "unread": "unreadable in the file"}
_AROUND_A_CELL_UM = 20.0


class UnscannedError(MitocountError):
    """The outline reaches tissue in which nothing was looked for."""


@dataclass(frozen=True)
class Countable:
    search: Search
    area_mm2: float
    left_out_mm2: dict[str, float]
    doubts: tuple[Doubt, ...]


def countable(scan: Scan, outline: Outline | None, scheme: Scheme, settings: SearchSettings) -> Countable:
    """Where a person saw a mitosis within the outline, the tissue can be read, whatever we took it for."""
    if outline:
        check_on_slide(scan.slide.name, outline, scan.slide.size_px)
    plain = _countable(scan, outline, scheme, settings, ())
    seen = [each for each in scan.all_figures if each.verdict and each.verdict != "rejected"]
    beyond = _beyond(seen, plain.search, scan, outline)
    return _countable(scan, outline, scheme, settings, beyond) if beyond else plain


def _beyond(
    figures: Sequence[Figure], search: Search, scan: Scan, outline: Outline | None
) -> tuple[tuple[float, float], ...]:
    xy_px = positions_px(figures)
    xy_px = xy_px[search.locate(xy_px * scan.pixel_size.um) < 0]
    if outline:
        xy_px = xy_px[shapely.intersects(outline.polygon_px, shapely.points(xy_px))]
    return tuple(sorted(map(tuple, xy_px.tolist())))


def _key(scan: Scan, outline: Outline | None, *rest: object) -> tuple[object, ...]:
    areas = (scan.tissue_px, scan.scanned_px, *scan.left_out_px.values(), *scan.doubtful_px.items())
    return (*areas, scan.pixel_size, outline.polygon_px if outline else None, *rest)


@cached(LRUCache(24), key=_key, lock=threading.Lock())
def _countable(
    scan: Scan,
    outline: Outline | None,
    scheme: Scheme,
    settings: SearchSettings,
    seen_px: tuple[tuple[float, float], ...],
) -> Countable:
    """Remembered, since a review asks again after every page."""
    name, pixel_size = scan.slide.name, scan.pixel_size
    region_px = tumor_tissue(name, scan.tissue_px, outline)
    if pixel_size.area_mm2(region_px.difference(scan.scanned_px)) > 1e-5:
        raise UnscannedError(
            name, "the outline reaches tissue that was never scanned", "Count again; verdicts are kept"
        )
    left_out_mm2: dict[str, float] = {}
    for flaw, flawed_px in scan.left_out_px.items():
        rest_px = region_px if flawed_px.is_empty else only_areas(region_px.difference(flawed_px))
        if (lost := round(pixel_size.area_mm2(region_px) - pixel_size.area_mm2(rest_px), 6)) > 0:
            left_out_mm2[flaw] = lost
        region_px = rest_px
    if region_px.is_empty:
        flaws = " or ".join(FLAW_WORDS[flaw] for flaw in left_out_mm2)
        raise MitocountError(
            name, f"no mitosis could show: all of the tumour is {flaws}", "Scan the slide again"
        )
    region_um = pixel_size.to_um(region_px)
    if seen_px:
        cells_um = pixel_size.to_um(shapely.multipoints(seen_px)).buffer(
            _AROUND_A_CELL_UM, cap_style="square"
        )
        region_um = region_um.union(cells_um)
    search = search_for(scheme, settings, region_um, pixel_size.to_um(scan.tissue_px))
    return Countable(search, round(region_um.area / UM2_PER_MM2, 6), left_out_mm2, scan.doubts_in(region_px))
