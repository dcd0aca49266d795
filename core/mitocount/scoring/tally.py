"""From hotspots to a count, and to a score where one may be given."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
import shapely

from mitocount.base.documents import Record
from mitocount.base.frames import UM2_PER_MM2, PixelSize
from mitocount.base.geometry import Area
from mitocount.hotspots.search import Search, Spot
from mitocount.hotspots.settings import Method, SearchSettings
from mitocount.scoring.schemes import Scheme

Withheld = Literal["small_area", "blur", "false_alarms"]


class Hotspot(Record):
    method: Method
    count: int
    area_mm2: float  # countable, inside the polygon
    proven_optimal: bool  # for its method
    polygon_px: Area
    points_px: tuple[tuple[float, float], ...]
    figure_ids: tuple[str, ...] = ()


class Tally(Record):
    count: int | None  # None where a review left a range
    count_range: tuple[int, int] | None = None
    area_mm2: float
    density_per_mm2: float | None
    reported_count: float | None  # in the scheme's reporting area
    score: int | None
    least_score: int
    withheld: Withheld | None  # why there is no score
    scheme: Scheme
    hotspot: Hotspot
    runners_up: tuple[Hotspot, ...]


def search_for(scheme: Scheme, settings: SearchSettings, region_um: shapely.Geometry | None) -> Search:
    return Search(settings, scheme.area_mm2 * UM2_PER_MM2, region_um, telling_count=scheme.least_counts[1])


def tally(
    search: Search,
    spots: Sequence[Spot],
    xy_px: np.ndarray,
    pixel_size: PixelSize,
    scheme: Scheme,
    ids: Sequence[str] = (),
) -> Tally:
    best, *others = (
        Hotspot(
            method=search.method,
            count=len(spot.members),
            area_mm2=round(search.countable_um2(spot) / UM2_PER_MM2, 6),
            proven_optimal=spot.ceiling == len(spot.members),
            polygon_px=pixel_size.to_px(spot.polygon_um),
            points_px=xy_px[spot.members].tolist(),
            figure_ids=tuple(ids[member] for member in spot.members) if ids else (),
        )
        for spot in spots
    )
    # A hull may be far smaller than the area that it stands for, and a bare window hangs in no tissue.
    area_mm2 = scheme.area_mm2 if search.method == "hull" and search.has_full_area else best.area_mm2
    scored = Tally(
        count=best.count,
        area_mm2=best.area_mm2,
        density_per_mm2=round(best.count / area_mm2, 3) if area_mm2 else 0,
        reported_count=scheme.reported(best.count) if search.has_full_area else None,
        score=scheme.band(best.count).score,
        least_score=scheme.band(best.count).score,
        withheld=None,
        scheme=scheme,
        hotspot=best,
        runners_up=tuple(others),
    )
    return scored if search.has_full_area else unless_top(scored, "small_area")


def unless_top(scored: Tally, reason: Withheld) -> Tally:
    """Where tissue went unseen, more could only raise the count. So the top score alone stands."""
    is_top = scored.least_score == scored.scheme.bands[-1].score
    return scored if is_top else scored.but(score=None, withheld=reason)


def chance_of_count(count: int, per_mm2: float, region_mm2: float, window_mm2: float) -> float:
    """The chance that points strewn at random give a hotspot of this count.

    It is the clumping approximation of the scan statistic, for two shapes of window.
    """
    mean = per_mm2 * min(region_mm2, window_mm2)
    if count <= mean + 1 or mean == 0:
        return float(count <= mean + 1 and (mean > 0 or count == 0))
    exactly = math.exp(count * math.log(mean) - mean - math.lgamma(count + 1))
    room = max(0.0, math.sqrt(region_mm2 / window_mm2) - 1)
    clumps = exactly / (1 - mean / (count + 1)) * (1 + room * (count - mean)) ** 2
    return 1 - math.exp(-clumps * (1 + min(1.0, room)) * (1 - mean / count) ** min(1.0, room))
