"""How a result is put to people, the same in the terminal, the report and QuPath."""

from mitocount.results.assessing import MOST_BLURRED_SHARE
from mitocount.results.result import Result
from mitocount.results.standing import Bounds
from mitocount.scoring.tally import Tally

_WITHHELD = {
    "small_area": "no piece of tumour holds the counting area",
    "blur": f"over {MOST_BLURRED_SHARE:.0%} of the tumour is too blurred to count",
    "false_alarms": "the detector's false alarms alone could give this count; review it",
}


def count_text(tally: Tally) -> str:
    if isinstance(tally, Result) and tally.at_least:
        return f"at least {tally.count}"
    return "{} to {}".format(*tally.count_range) if tally.count_range else str(tally.count)


def score_text(tally: Tally) -> str:
    if tally.withheld:
        return f"withheld, at least {tally.least_score}: {_WITHHELD[tally.withheld]}"
    meaning = tally.scheme.band(tally.hotspot.count).meaning
    is_provisional = isinstance(tally, Result) and tally.status == "unreviewed"
    return f"{tally.score}{', provisional' if is_provisional else ''} ({meaning})"


def standing_text(bounds: Bounds) -> str:
    if bounds.count_settled:
        return f"count {bounds.lower}, count and score settled"
    score = "settled" if bounds.score_settled else "not settled"
    return f"count {bounds.lower} to {bounds.upper}, score {score}"


def status_text(result: Result) -> str:
    if not result.submission:
        return "unreviewed"
    return f"reviewed by {result.submission.reviewer} on {result.submission.time:%Y-%m-%d %H:%M %Z}"


def region_text(result: Result) -> str:
    region, outline = result.region, result.region.outline
    text = f"{region.area_mm2:.2f} mm² of "
    text += (
        f"outlined tumour ({', '.join(outline.tumor_classes) or 'given shape'})"
        if outline
        else "tissue, with no outline"
    )
    if outline and outline.excluded_classes:
        text += f", less {', '.join(outline.excluded_classes)}"
    if outline and outline.unused_classes:
        text += f"; not used: {', '.join(outline.unused_classes)}"
    return text + (
        f"; {region.blurred_mm2:.2f} mm² left out as blurred" if region.blurred_mm2 >= 0.005 else ""
    )


def facts(tally: Tally) -> dict[str, str]:
    scheme, hotspot = tally.scheme, tally.hotspot
    count = f"{count_text(tally)} in {tally.area_mm2:.2f} mm²"
    if tally.density_per_mm2 is not None:
        count += f", {tally.density_per_mm2:.1f} per mm²"
    if scheme.report_per_mm2 and tally.reported_count is not None:
        count += f", {tally.reported_count:g} per {scheme.report_per_mm2:g} mm²"
    lines = {
        "Count": f"{count} ({hotspot.method}{'' if hotspot.proven_optimal else ', not proven optimal'})",
        "Score": score_text(tally),
        "Scheme": scheme.describe(),
    }
    if isinstance(tally, Result):
        lines |= {"Region": region_text(tally), "Status": f"{status_text(tally)}; for research use"}
    return lines


def summary(tally: Tally) -> str:
    return "\n".join(f"{name}: {text}" for name, text in facts(tally).items())
