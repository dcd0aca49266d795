"""From hotspots to a count, and to a score where one may be given."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
import shapely

from mitocount.base.documents import Record
from mitocount.base.frames import UM2_PER_MM2, PixelSize
from mitocount.base.geometry import Area
from mitocount.hotspots.search import Search, Spot
from mitocount.hotspots.settings import Method, SearchSettings
from mitocount.scoring.schemes import Scheme

Withheld = Literal["small_area", "blur", "left_out", "poor_scan", "no_outline", "false_alarms"]
# The published methods count a window of fixed size, glass and all. One that is mostly glass is too small.
_LEAST_WINDOW_SHARE = 0.5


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
    at_least: bool = False  # the count is a lower bound
    area_mm2: float
    density_per_mm2: float | None
    reported_count: float | None  # in the scheme's reporting area
    score: int | None
    least_score: int
    withheld: Withheld | None  # why there is no score
    scheme: Scheme
    hotspot: Hotspot
    runners_up: tuple[Hotspot, ...]
    denser_piece: Hotspot | None = None  # too small to be the hotspot

    @property
    def full_area(self) -> bool:
        """Whether the count is of as much tumour as the scheme asks for."""
        # Format 1 left the reported count out of a range.
        return self.reported_count is not None or bool(
            self.count_range and self.area_mm2 >= self.scheme.area_mm2 * _LEAST_WINDOW_SHARE
        )


def search_for(
    scheme: Scheme,
    settings: SearchSettings,
    region_um: shapely.Geometry | None,
    tissue_um: shapely.Geometry | None = None,
) -> Search:
    return Search(settings, scheme.area_mm2 * UM2_PER_MM2, region_um, scheme.least_counts[1], tissue_um)


def tally(
    search: Search,
    spots: Sequence[Spot],
    xy_px: np.ndarray,
    pixel_size: PixelSize,
    scheme: Scheme,
    ids: Callable[[np.ndarray], tuple[str, ...]] = lambda members: (),
    chosen: np.ndarray | None = None,
) -> Tally:
    """`chosen` marks the points that were searched, if not all."""

    def hotspot(spot: Spot) -> Hotspot:
        return Hotspot(
            method=search.method,
            count=len(spot.members),
            area_mm2=round(search.countable_um2(spot) / UM2_PER_MM2, 6),
            proven_optimal=spot.ceiling == len(spot.members),
            polygon_px=pixel_size.to_px(spot.polygon_um),
            points_px=xy_px[spot.members].tolist(),
            figure_ids=ids(spot.members),
        )

    best, *others = map(hotspot, spots)
    denser = search.denser_piece(
        spots[0], xy_px * pixel_size.um, np.ones(len(xy_px), bool) if chosen is None else chosen
    )
    # A hull may be far smaller than the area that it stands for.
    is_whole_hull = search.method == "hull" and search.is_full(spots[0].piece_um)
    area_mm2 = scheme.area_mm2 if is_whole_hull else best.area_mm2
    is_full = search.is_full(spots[0].piece_um) and area_mm2 >= _LEAST_WINDOW_SHARE * scheme.area_mm2
    scored = Tally(
        count=best.count,
        at_least=not is_full,
        area_mm2=best.area_mm2,
        density_per_mm2=round(best.count / area_mm2, 3) if area_mm2 else 0,
        reported_count=scheme.reported(best.count) if is_full else None,
        score=scheme.band(best.count).score,
        least_score=scheme.band(best.count).score,
        withheld=None,
        scheme=scheme,
        hotspot=best,
        runners_up=tuple(others),
        denser_piece=hotspot(denser) if denser else None,
    )
    return scored if is_full else unless_top(scored, "small_area")


def unless_top(scored: Tally, reason: Withheld) -> Tally:
    """Where tissue went unseen, more could only raise the count. So the top score alone stands."""
    is_top = scored.least_score == scored.scheme.bands[-1].score
    return scored if is_top else scored.but(score=None, withheld=reason)
