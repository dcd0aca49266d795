"""The pages of a review."""

from mitocount.results.assessing import assess
from mitocount.results.result import Result
from mitocount.results.standing import PAGE


def next_page(result: Result) -> list[str]:
    """The ids of the next page, surest first. There are none once the review is enough, or signed."""
    paging = up_to_date(result.in_hand).paging
    return list(paging.page) if paging and not result.in_hand.is_signed else []


def further_page(result: Result) -> list[str]:
    """The next page for a reviewer who goes on to prove the count the highest."""
    reading = up_to_date(result.in_hand)
    if reading.is_signed or reading.field_px or next_page(reading):
        return []
    return list(reading.bounds.next_figures[:PAGE])


def up_to_date(reading: Result) -> Result:
    """An unsigned result of format 1 knows no pages, and its score was given under laxer rules."""
    if reading.paging or reading.is_signed:
        return reading
    return assess(
        reading, reading.region.outline, reading.scheme, reading.search, all_tumor=reading.all_tumor
    )
