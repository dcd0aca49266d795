"""What a review offers beside its pages: a search for missed figures, and a way out for small pieces."""

import math

from mitocount.base.documents import Record
from mitocount.base.frames import UM2_PER_MM2
from mitocount.results.countable import countable
from mitocount.results.result import Result
from mitocount.results.standing import Paging
from mitocount.review.tour import VIEW_UM, tour_px
from mitocount.scoring.schemes import LEAST_AREA_MM2

_MISSED_PER_FOUND = 0.2  # mitoses that the detector never lists, or that no page showed
_WORTH_A_LOOK = 0.05  # the chance that they would raise the score


class LookOver(Record):
    offered: bool  # missed figures could change the score
    text: str
    share: float  # of the field, searched so far
    tour_px: tuple[tuple[float, float], ...]
    view_um: tuple[float, float] = VIEW_UM


class SmallPieces(Record):
    text: str
    can_pool: bool
    area_mm2: float | None  # a smaller counting area that the scheme allows and the largest piece holds


def look_over(reading: Result, paging: Paging) -> LookOver:
    higher = reading.scheme.next_least_count(paging.count)
    missing = higher - paging.count if higher else 0
    unseen = _MISSED_PER_FOUND * (paging.count + 1) * (1 - reading.looked_over)
    too_few = (
        sum(math.exp(n * math.log(unseen) - unseen - math.lgamma(n + 1)) for n in range(missing))
        if unseen
        else 1
    )
    offered = bool(missing) and paging.enough and not reading.is_signed and 1 - too_few >= _WORTH_A_LOOK
    text = (
        f"{missing} more would raise the score. Look over the hotspot for mitoses that the detector missed."
    )
    return LookOver(
        offered=offered, text=text if offered else "", share=reading.looked_over, tour_px=tour_px(reading)
    )


def small_pieces(reading: Result) -> SmallPieces | None:
    scheme = reading.scheme
    if reading.is_signed:
        return None
    search = countable(reading, reading.region.outline, scheme, reading.search).search
    if search.has_full_area:
        return None
    largest_mm2 = search.largest_um2 / UM2_PER_MM2
    can_pool = not reading.search.pool and reading.region.area_mm2 >= scheme.area_mm2
    area_mm2 = math.floor(largest_mm2 * 100) / 100
    can_shrink = bool(scheme.limits_per_mm2) and area_mm2 >= LEAST_AREA_MM2
    text = f"No piece of tumour holds {scheme.area_mm2:g} mm²; the largest has {largest_mm2:.2f} mm²."
    if can_pool:
        text += " Pool the pieces, unless they are levels of the same tissue or cores of other patients."
    if can_shrink:
        text += f" You can count in {area_mm2:g} mm², with the scheme's limits for that area."
    text += " As it is, the count is a lower bound, which can prove only the highest score."
    return SmallPieces(text=text, can_pool=can_pool, area_mm2=area_mm2 if can_shrink else None)
