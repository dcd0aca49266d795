"""The bounds that verdicts put on a count, and which figures close the gap soonest."""

from collections.abc import Sequence

import numpy as np

from mitocount.figures.figure import Figure
from mitocount.results.listing import Listing
from mitocount.results.result import Result
from mitocount.results.standing import Bounds
from mitocount.scoring.schemes import Scheme


def find_bounds(listing: Listing, scheme: Scheme, earlier: Result | None) -> Bounds:
    """`earlier` is a result for the same region and scheme."""
    lower = len(listing.best(listing.confirmed, listing.search.settings.runners_up)[0].members)
    (possible,) = listing.best(~listing.rejected)
    upper = possible.ceiling
    if earlier and listing.search.method == "hull" and _only_decides(earlier.figures, listing.figures):
        # A search that was cut short can come out looser than the last one, which still holds.
        upper = max(lower, min(upper, earlier.bounds.upper))
        lower = min(upper, max(lower, earlier.bounds.lower))
    if listing.unsure[
        possible.members
    ].any():  # it may stay the highest for ever, while others can still rise
        (possible,) = listing.best(listing.open | listing.confirmed)
    to_judge = possible.members[listing.open[possible.members]]
    weakest_first = to_judge[np.argsort(listing.scores[to_judge], kind="stable")]
    return Bounds(
        lower=lower,
        upper=upper,
        score_settled=scheme.band(lower) == scheme.band(upper),
        count_settled=lower == upper,
        next_figures=listing.ids(weakest_first) if lower < min(upper, possible.ceiling) else (),
    )


def _only_decides(before: Sequence[Figure], after: Sequence[Figure]) -> bool:
    verdicts = {each.id: each.verdict for each in before}
    return len(before) == len(after) and all(
        verdicts.get(each.id, "new") in (None, each.verdict) for each in after
    )


def review_order(result: Result) -> list[str]:
    """Every figure: first those that matter, then the other undecided ones, then the judged."""
    rest = sorted(result.figures, key=lambda each: (each.verdict is not None, -(each.score or 1)))
    return list(dict.fromkeys([*result.bounds.next_figures, *(each.id for each in rest)]))
