"""Which figures to show next, and whether a review has seen enough. docs/review.md has the method."""

import math

import numpy as np

from mitocount.hotspots.search import Spot
from mitocount.results.chances import Outlook, outlook_of
from mitocount.results.listing import Listing
from mitocount.results.standing import MOST_PAGES, PAGE, Bounds, Paging, Why
from mitocount.scoring.schemes import Scheme

_LIKELY = 0.1  # a figure's chance. In the field that is signed, such a figure must be judged.
_UNLIKELY = 0.02  # the estimated chance of a higher score, which runs low
_FEW_CALLS = 2 * PAGE  # a slide with no more has them all shown


def plan_pages(
    listing: Listing, field: Spot, bounds: Bounds, scheme: Scheme
) -> tuple[Paging, tuple[str, ...]]:
    """`field` is the one that would be signed. Also gives the page for one who goes on past the limit."""
    count, judged = len(field.members), int((listing.detected & ~listing.open).sum())
    outlook, next_count = outlook_of(listing), scheme.next_least_count(count)
    is_free = not listing.placed
    higher = next_count if is_free and not bounds.score_settled else None
    is_late = is_free and judged >= MOST_PAGES * PAGE and not _is_in_plain_sight(higher, listing, outlook)

    # Either way round may turn out to be the fuller of a placed field.
    in_field = listing.open & np.any([listing.within(each) for each in listing.placed or [field]], axis=0)
    pool = listing.open if is_free else in_field
    likely = in_field & (outlook.chances >= 0.5 if is_late else (outlook.chances >= _LIKELY) | listing.calls)
    few_calls = pool & listing.calls & (listing.calls.sum() <= _FEW_CALLS)
    due = likely | few_calls
    has_rivals = is_free and not bounds.count_settled and _has_rivals(outlook, count, higher)
    if is_late:
        enough = next_count is None or not due.any()
    else:
        enough = not (due.any() or has_rivals or (not judged and pool.any()))

    # The field is finished once no other can beat it, or when the pages run out.
    is_closing = not has_rivals or judged >= (MOST_PAGES - 2) * PAGE
    rank = (outlook.promise if is_free else outlook.chances) + (due if is_closing else few_calls)
    shown = np.flatnonzero(pool)[np.argsort(-rank[pool], kind="stable")[:PAGE]]
    page = listing.ids(shown[np.argsort(-listing.scores[shown], kind="stable")])
    enough = enough or not page

    # That no score can change is no reason to sign the lowest with the detector's calls unseen.
    has_seen_calls = count >= scheme.least_counts[1] or not (listing.open & listing.calls).any()
    pages_done = math.ceil(judged / PAGE)
    pages_left = math.ceil(due.sum() / PAGE)
    if has_rivals:
        pages_left = min(
            max(pages_left, _pages_for_rivals(listing, outlook, higher)), MOST_PAGES - pages_done
        )
    paging = Paging(
        enough=enough,
        why=_why(count, bounds, is_free, has_rivals) if enough else None,
        can_sign=enough or next_count is None or (is_free and bounds.score_settled and has_seen_calls),
        count=count,
        at_least=not enough or bool(likely.any()),
        judged=judged,
        pages_done=pages_done,
        pages_left=0 if enough else max(1, pages_left),
        page=() if enough else page,
    )
    return paging, page if has_rivals or not enough else ()


def _has_rivals(outlook: Outlook, count: int, higher: int | None) -> bool:
    """Whether some field is expected to give a clearly higher count, or may give a higher score."""
    if outlook.expected.max() >= count + max(1, 0.05 * count):
        return True
    return higher is not None and outlook.fields_to_reach(higher) >= _UNLIKELY


def _is_in_plain_sight(higher: int | None, listing: Listing, outlook: Outlook) -> bool:
    """Ten pages excuse no field that probable figures alone lift higher, as in an outline drawn later."""
    probable = listing.confirmed + listing.open * outlook.chances * (outlook.chances >= 0.5)
    return higher is not None and listing.search.coarse.sums(outlook.cells, probable).max() >= higher + 1


def _why(count: int, bounds: Bounds, is_free: bool, has_rivals: bool) -> Why:
    if count >= bounds.upper:
        return "count_proven"
    if not is_free:
        return "placed"
    return "score_proven" if bounds.score_settled else "ten_pages" if has_rivals else "unlikely"


def _pages_for_rivals(listing: Listing, outlook: Outlook, higher: int | None) -> int:
    """To judge the figures of every field that may yet be the best, or less if a higher score fades first."""
    contenders = outlook.expected + (2 if higher else 1) * outlook.spread >= outlook.expected.max()
    in_contender = listing.search.coarse.spread(outlook.cells, contenders) > 0.5
    pages = (in_contender & listing.open & (outlook.chances >= 0.03)).sum() / PAGE
    if higher is not None and outlook.expected.max() < higher - 1:
        # In simulated reviews, a page divides that chance by about e.
        pages = min(pages, 1 + math.log(1 + outlook.fields_to_reach(higher) / _UNLIKELY))
    return math.ceil(pages)
