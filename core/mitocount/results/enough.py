"""Which figures to show next, and whether a review has seen enough. docs/review.md has the method."""

import math

import numpy as np

from mitocount.hotspots.search import Spot
from mitocount.results.chances import Outlook, outlook_of
from mitocount.results.listing import Listing
from mitocount.results.standing import MOST_PAGES, PAGE, Bounds, Paging, Why
from mitocount.scoring.schemes import Scheme

_LIKELY = 0.1  # a figure's chance. In the field that is signed, such a figure must be judged.
_UNLIKELY = 0.05  # the chance of a higher score
_FEW_CALLS = 2 * PAGE  # a slide with no more has them all shown


def plan_pages(
    listing: Listing, field: Spot, bounds: Bounds, scheme: Scheme
) -> tuple[Paging, tuple[str, ...]]:
    """`field` is the one that would be signed. Also gives the page for one who goes on past the limit."""
    count, judged = len(field.members), int((listing.detected & ~listing.open).sum())
    is_top = scheme.band(count) == scheme.bands[-1]
    is_late = judged >= MOST_PAGES * PAGE and not listing.placed
    outlook = outlook_of(listing)

    # Either way round may turn out to be the fuller of a placed field.
    in_field = np.any([listing.within(each) for each in listing.placed or [field]], axis=0) & listing.open
    likely = in_field & (
        (outlook.chances >= 0.5) if is_late else (outlook.chances >= _LIKELY) | listing.calls
    )
    few_calls = listing.open & listing.calls & (listing.calls.sum() <= _FEW_CALLS) & (not listing.placed)
    has_rivals = not listing.placed and _has_rivals(outlook, count, bounds, scheme)
    unseen = (in_field if listing.placed else listing.open) & (judged == 0)

    is_done = not (likely | few_calls | unseen).any()
    enough = (is_done or (is_late and is_top)) and (is_late or not has_rivals)
    enough |= bounds.count_settled and not few_calls.any() and not listing.placed

    # The field is finished once no other can beat it, or when the pages run out.
    is_closing = not has_rivals or judged >= (MOST_PAGES - 2) * PAGE
    first = few_calls | (likely & is_closing)
    rank = outlook.chances if listing.placed else outlook.promise
    shown = np.flatnonzero(in_field if listing.placed else listing.open)
    shown = shown[np.argsort(-(rank + first)[shown], kind="stable")[:PAGE]]
    page = listing.ids(shown[np.argsort(-listing.scores[shown], kind="stable")])
    enough |= not page

    why = _why(listing, count, bounds, has_rivals) if enough else None
    # That no score can change is no reason to sign the lowest with the detector's calls unseen.
    has_calls_seen = scheme.band(count) != scheme.bands[0] or not (listing.open & listing.calls).any()
    pages_done = math.ceil(judged / PAGE)
    paging = Paging(
        enough=enough,
        why=why,
        can_sign=enough or is_top or (bounds.score_settled and has_calls_seen and not listing.placed),
        count=count,
        at_least=not enough or bool(likely.any()),
        judged=judged,
        pages_done=pages_done,
        pages_left=0
        if enough
        else _pages_left(listing, outlook, likely | few_calls, count, pages_done, scheme),
        page=() if enough else page,
    )
    return paging, page if not enough or has_rivals else ()


def _has_rivals(outlook: Outlook, count: int, bounds: Bounds, scheme: Scheme) -> bool:
    """Whether some field is expected to give a clearly higher count, or may give a higher score."""
    if outlook.expected.max() >= count + max(1, 0.05 * count):
        return True
    higher = None if bounds.score_settled else scheme.next_least_count(count)
    return higher is not None and outlook.chance_to_reach(higher) >= _UNLIKELY


def _why(listing: Listing, count: int, bounds: Bounds, has_rivals: bool) -> Why:
    if count >= bounds.upper:
        return "count_proven"
    if listing.placed:
        return "placed"
    return "score_proven" if bounds.score_settled else "ten_pages" if has_rivals else "unlikely"


def _pages_left(
    listing: Listing, outlook: Outlook, due: np.ndarray, count: int, pages_done: int, scheme: Scheme
) -> int:
    """Enough for what is due, and for the likely figures of every field that may yet be the best."""
    if listing.placed:
        return max(1, math.ceil(due.sum() / PAGE))
    best = max(count, outlook.expected.max())
    contenders = outlook.expected + 2 * outlook.spread >= best
    in_contender = listing.search.coarse.spread(outlook.cells, contenders) > 0.5
    due = due | (in_contender & listing.open & (outlook.chances >= 0.03))
    return max(1, min(math.ceil(due.sum() / PAGE), MOST_PAGES - pages_done))
