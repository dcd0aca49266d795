"""A case takes the highest count over its slides and tumours."""

from collections.abc import Sequence
from typing import Literal

from mitocount.base.documents import Record
from mitocount.base.errors import MitocountError
from mitocount.results.result import Result
from mitocount.scoring.tally import Withheld


class Case(Record):
    count: int | None
    count_range: tuple[int, int] | None
    area_mm2: float
    score: int | None
    least_score: int
    withheld: Withheld | None
    status: Literal["unreviewed", "reviewed"]
    # Where the count was found.
    slide: str
    x_px: float
    y_px: float


def case_of(results: Sequence[Result]) -> Case:
    if len({each.scheme for each in results}) != 1:
        cause = "its slides were scored by different schemes" if results else "it has no results"
        raise MitocountError("the case", cause, "Count its slides with one scheme")
    best = max(results, key=lambda each: (each.hotspot.count, each.score is not None, each.slide.name))
    low = best.hotspot.count
    high = max(each.count_range[1] if each.count_range else each.hotspot.count for each in results)
    least = max(each.least_score for each in results)
    withheld = None if least == best.scheme.bands[-1].score else _doubt(results, least)
    centre = best.hotspot.polygon_px.centroid
    return Case(
        count=low if low == high else None,
        count_range=None if low == high else (low, high),
        area_mm2=best.area_mm2,
        score=None if withheld else least,
        least_score=least,
        withheld=withheld,
        status="reviewed" if all(each.status == "reviewed" for each in results) else "unreviewed",
        slide=best.slide.name,
        x_px=round(centre.x, 1),
        y_px=round(centre.y, 1),
    )


def _doubt(results: Sequence[Result], least_score: int) -> Withheld | None:
    """A small slide beside a full one is like a small piece. Blur and false alarms may hide more."""
    if any(each.withheld == "blur" for each in results):
        return "blur"
    if all(each.withheld == "small_area" for each in results):
        return "small_area"
    if any(each.scheme.band(each.hotspot.count).score > least_score for each in results):
        return "false_alarms"
    return None
