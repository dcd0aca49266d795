"""The bounds that verdicts put on a count, and which figures close the gap soonest."""

from collections.abc import Callable, Sequence

from mitocount.base.frames import PixelSize
from mitocount.figures.figure import Figure, positions_px, scores_of
from mitocount.hotspots.search import Search
from mitocount.results.result import Result
from mitocount.results.standing import Bounds
from mitocount.scoring.schemes import Scheme


def find_bounds(
    search: Search, figures: Sequence[Figure], pixel_size: PixelSize, scheme: Scheme, earlier: Result | None
) -> Bounds:
    """`earlier` is a result for the same region and scheme."""

    def hotspot(keep: Callable[[Figure], bool], runners_up: int = 0) -> tuple[list[Figure], int]:
        kept = [each for each in figures if keep(each)]
        spot = search.hotspots(positions_px(kept) * pixel_size.um, scores_of(kept), runners_up)[0]
        return [kept[member] for member in spot.members], spot.ceiling

    lower = len(hotspot(lambda each: each.is_confirmed)[0])
    likely, _ = hotspot(lambda each: each.is_counted, search.settings.runners_up)
    possible, upper = hotspot(lambda each: each.verdict != "rejected")
    if earlier and search.method == "hull" and _only_decides(earlier.figures, figures):
        # A search that was cut short can come out looser than the last one, which still holds.
        upper = max(lower, min(upper, earlier.bounds.upper))
        lower = min(upper, max(lower, earlier.bounds.lower))

    score_settled = scheme.band(lower) == scheme.band(upper)
    # Confirm the likely hotspot from its surest figure while that promises progress. Then wear down
    # the possible one from its weakest.
    promising = (
        len(likely) > lower if score_settled else scheme.band(len(likely)).score > scheme.band(lower).score
    )
    to_confirm = sorted((each for each in likely if not each.verdict), key=lambda each: -(each.score or 0))
    to_reject = sorted((each for each in possible if not each.verdict), key=lambda each: each.score or 0)
    order = to_confirm + to_reject if promising else to_reject + to_confirm
    return Bounds(
        lower=lower,
        upper=upper,
        score_settled=score_settled,
        count_settled=lower == upper,
        next_figures=() if lower == upper else tuple(dict.fromkeys(each.id for each in order)),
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
