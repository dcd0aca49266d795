"""Where a review stands."""

from mitocount.base.documents import Record


class Bounds(Record):
    lower: int  # the hotspot of confirmed figures
    upper: int  # the hotspot of all that are not rejected
    score_settled: bool
    count_settled: bool
    next_figures: tuple[str, ...]  # those that close the gap, in the order to judge them


class Paging(Record):
    enough: bool
