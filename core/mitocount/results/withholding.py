"""When a count gives no score."""

from mitocount.results.countable import Countable
from mitocount.scoring.false_alarms import most_false_alarms
from mitocount.scoring.tally import Tally, Withheld, unless_top

MOST_LEFT_OUT_SHARE = 0.2


def withheld_if_unseen(scored: Tally, region: Countable) -> Tally:
    """Mitoses may hide in tissue that was left out or poorly scanned. No review mends that."""
    left_out = region.left_out_mm2
    if sum(left_out.values()) > MOST_LEFT_OUT_SHARE * (region.area_mm2 + sum(left_out.values())):
        return unless_top(scored, "blur" if max(left_out, key=left_out.__getitem__) == "blur" else "left_out")
    return unless_top(scored, "poor_scan") if region.doubts else scored


def withheld_if_unproven(
    scored: Tally, region: Countable, confirmed: int, false_alarms_per_mm2: float | None, is_tumor: bool
) -> Tally:
    """For a count that nobody has signed. `confirmed` is what verdicts prove of it."""
    scheme, count = scored.scheme, scored.hotspot.count
    if not is_tumor:  # normal epithelium and control tissue divide too
        return _withheld(scored, 0, "no_outline")
    proven = confirmed
    if false_alarms_per_mm2 is not None:
        false = most_false_alarms(
            false_alarms_per_mm2, region.area_mm2, scheme.area_mm2, region.search.method
        )
        proven = max(proven, count - false)
    return (
        scored
        if scheme.band(proven).score >= scored.least_score
        else _withheld(scored, proven, "false_alarms")
    )


def _withheld(scored: Tally, proven: int, reason: Withheld) -> Tally:
    return scored.but(
        score=None, least_score=scored.scheme.band(proven).score, withheld=scored.withheld or reason
    )
