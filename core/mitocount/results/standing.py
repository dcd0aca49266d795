"""Where a review stands."""

from typing import Literal

from mitocount.base.documents import Record
from mitocount.scoring.tally import Withheld

PAGE, MOST_PAGES = 24, 10

Why = Literal["count_proven", "score_proven", "unlikely", "ten_pages", "placed"]


class Bounds(Record):
    lower: int  # the hotspot of confirmed figures
    upper: int  # the hotspot of all that are not rejected
    score_settled: bool
    count_settled: bool
    next_figures: tuple[str, ...]  # those that close the gap, in the order to judge them


class Paging(Record):
    """All of it follows from the verdicts, so that a review can stop and go on anywhere."""

    enough: bool
    why: Why | None = None  # it is enough
    can_sign: bool = False
    # What signing would give now.
    count: int = 0
    at_least: bool = False
    withheld: Withheld | None = None
    judged: int = 0  # of the detector's figures
    pages_done: int = 0
    pages_left: int = 0  # an estimate
    page: tuple[str, ...] = ()
