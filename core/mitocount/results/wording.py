"""How a result is put to people, the same in the terminal, the report and QuPath."""

from mitocount.annotations.roles import UNCLASSIFIED
from mitocount.results.countable import FLAW_WORDS
from mitocount.results.result import Result
from mitocount.results.standing import MOST_PAGES, Why
from mitocount.scoring import wording
from mitocount.scoring.wording import count_text, mitoses, score_words

WHY_WORDS: dict[Why, str] = {
    "count_proven": "no other area can hold more of the figures that were found",
    "score_proven": "no other area can give a higher score",
    "unlikely": "a higher score elsewhere is unlikely",
    "ten_pages": f"a higher score elsewhere was not ruled out in {MOST_PAGES} pages",
    "placed": "the reader chose the area",
}


def score_text(result: Result) -> str:
    is_provisional = not result.is_signed and not result.withheld
    return wording.score_text(result) + (", provisional" if is_provisional else "")


def status_text(result: Result) -> str:
    if not result.submission:
        return "unreviewed"
    return f"reviewed by {result.submission.reviewer} on {result.submission.time:%Y-%m-%d %H:%M %Z}"


def region_text(result: Result) -> str:
    region, outline = result.region, result.region.outline
    text = f"{region.area_mm2:.2f} mm² of "
    if outline:
        classes = ", ".join(each for each in outline.tumor_classes if each != UNCLASSIFIED)
        text += f"outlined tumour ({classes})" if classes else "outlined tumour"
    else:
        text += "tissue, all taken for tumour" if result.all_tumor else "tissue, with no outline"
    if outline and outline.excluded_classes:
        text += f", less {', '.join(outline.excluded_classes)}"
    if outline and outline.unused_classes:
        text += f"; not used: {', '.join(outline.unused_classes)}"
    if result.search.pool:
        text += "; separate pieces pooled"
    left_out = [
        f"{mm2:.2f} mm² {FLAW_WORDS.get(flaw, flaw)}"
        for flaw, mm2 in region.left_out_mm2.items()
        if mm2 >= 0.005
    ]
    return text + (f"; left out: {', '.join(left_out)}" if left_out else "")


def review_text(result: Result) -> str:
    """How much was looked at, and what that shows."""
    judged = sum(each.origin == "detector" and each.verdict is not None for each in result.figures)
    added = sum(each.origin != "detector" for each in result.figures)
    parts = [f"{judged:,} of {len(result.figures) - added:,} suspect figures judged"]
    parts += [f"{added} added by a person"] if added else []
    if result.field_px:
        parts.append(chosen_text(result))
    elif result.paging and result.paging.why:
        parts.append(WHY_WORDS[result.paging.why])
    elif result.is_signed:
        parts.append(
            WHY_WORDS["count_proven"] if result.bounds.count_settled else "signed once the score was proven"
        )
    if result.is_signed:
        share = result.looked_over
        parts.append(
            f"{f'{share:.0%} of the area was' if share else 'the area was not'} searched for missed mitoses"
        )
    return "; ".join(parts)


def chosen_text(result: Result) -> str:
    confirmed = result.paging.count if result.paging else 0
    more = (
        f", though another holds {result.bounds.lower} confirmed" if result.bounds.lower > confirmed else ""
    )
    return WHY_WORDS["placed"] + more


def unsure_text(result: Result) -> str:
    """Empty if there are none in the hotspot."""
    if not result.unsure_count:
        return ""
    with_them = result.scheme.band(result.hotspot.count + result.unsure_count)
    text = f"{result.unsure_count} unsure, not counted"
    is_same = with_them == result.scheme.band(result.hotspot.count)
    return text if is_same else f"{text} (if counted: {with_them.meaning})"


def field_name(result: Result, rank: int) -> str:
    """What QuPath shows beside an area. While a review is under way, the window's line alone has a number."""
    is_under_way = (
        bool(result.paging and result.paging.judged and not result.paging.enough) and not result.is_signed
    )
    name = f"Other area {rank}" if rank else "Chosen area" if result.field_px else "Hotspot"
    if is_under_way:
        return f"{name} (in review)"
    if rank:
        return f"{name}: {mitoses(result.runners_up[rank - 1].count)}"
    score = "no score" if result.score is None else score_words(result.scheme, result.score)
    status = "reviewed" if result.is_signed else "unreviewed"
    return f"{name}: {mitoses(count_text(result))} in {result.area_mm2:.2f} mm², {score} ({status})"


def facts(result: Result) -> dict[str, str]:
    count, *rest = (wording.facts(result) | {"Score": score_text(result)}).items()
    beside = {
        "Atypical": ""
        if result.atypical_count is None or not result.hotspot.count
        else f"{result.atypical_count} of these",
        "Unsure": unsure_text(result),
    }
    more = {
        "Region": region_text(result),
        "Review": review_text(result) if result.holds_peoples_work else "",
        "Status": f"{status_text(result)}; for research use",
    }
    return {name: text for name, text in (count, *beside.items(), *rest, *more.items()) if text}


def summary(result: Result) -> str:
    return wording.as_lines(facts(result))


def sentence(result: Result) -> str:
    """For the laboratory's system."""
    scheme = result.scheme
    count = f"{mitoses(count_text(result))} in {result.area_mm2:.2f} mm²"
    if scheme.report_per_mm2 and result.reported_count is not None:
        count += f" ({result.reported_count:g} per {scheme.report_per_mm2:g} mm²)"
    if result.atypical_count:
        count += f", {result.atypical_count} atypical"
    parts = [
        f"Mitotic count: {count}",
        f"{scheme.title}: {score_text(result)}",
        unsure_text(result),
        wording.denser_text(result.denser_piece) if result.denser_piece else "",
        chosen_text(result) if result.field_px else "",
        f"Computer-assisted, {status_text(result)}",
    ]
    return " ".join(f"{part[0].upper()}{part[1:]}." for part in parts if part)
