"""A case's report: its count and score, each slide's, and the pictures of the highest."""

from collections.abc import Mapping, Sequence
from typing import Any

from mitocount.base.errors import MitocountError
from mitocount.base.pages import render
from mitocount.base.text import listed
from mitocount.report.pictures import Pictures, take_pictures
from mitocount.report.slide_report import Rows, compared_text, lines_of, pictured, signed_text
from mitocount.results.cases import brief_of
from mitocount.results.result import Result
from mitocount.results.worklist import CaseSlide, by_case, case_score, count_words, row_of
from mitocount.slides.source import PixelSource

_TABLE_LETTERS = 65  # cells wrap long before a row is full


def case_report(
    slides: Sequence[CaseSlide],
    highest: Result | None = None,
    source: PixelSource | None = None,
    *,
    links: Mapping[str, str] | None = None,
) -> str:
    """With the `highest` slide's result and pixels it shows them. `links` lead to the slides' own reports."""
    return case_page(slides, highest, take_pictures(highest, source) if highest and source else None, links)


def case_page(
    slides: Sequence[CaseSlide],
    highest: Result | None,
    pictures: Pictures | None,
    links: Mapping[str, str] | None = None,
) -> str:
    if len(cases := by_case(slides)) != 1:
        names = listed(name for name, _ in cases)
        cause = f"its slides are of the cases {names}" if cases else "it has no slides"
        raise MitocountError("the case's report", cause, "Give the slides of one case")
    ((name, slides),) = cases
    row = row_of(name, slides)
    best = next((each.brief for each in slides if each.brief and each.name == row.highest_slide), None)
    if highest and best and brief_of(highest).but(slide=best.slide, case=best.case) != best:
        cause = f"the result to picture is not that of its highest slide, {best.slide}, as it stands now"
        raise MitocountError(name, cause, "Open the worklist again, and ask for the report once more")
    is_blind = any(each.brief and each.brief.is_blind for each in slides)
    table = [_slide_row(each, is_blind) for each in slides]
    rows = [("Status", row.status_text), *([("Scheme", best.scheme.describe())] if best else [])]
    rows += [] if is_blind else _history(slides)
    lines = lines_of([row.sentence, *(text for _, text in rows), "Slide"])
    lines += lines_of(map(" ".join, table), _TABLE_LETTERS)
    values: dict[str, Any] = pictured(highest, pictures, lines) if highest and best else {"shown": None}
    return render("report/case.html", row=row, best=best, table=table, rows=rows, links=links or {}, **values)


def _slide_row(slide: CaseSlide, is_blind: bool) -> tuple[str, str, str, str, str]:
    if (brief := slide.brief) is None or brief.is_outdated or is_blind:
        return slide.name, "", "", "", row_of(slide.name, [slide]).status_text
    signed = signed_text(brief.submission) if brief.submission else "Not signed"
    atypical = "" if brief.atypical_count is None else str(brief.atypical_count)
    return slide.name, count_words(brief), case_score(brief), atypical, signed


def _history(slides: Sequence[CaseSlide]) -> Rows:
    rows = []
    for brief in (each.brief for each in slides if each.brief):
        if brief.submission and brief.submission.comment:
            rows.append(("Comment", f"{brief.slide}: {brief.submission.comment}"))
        rows += [
            ("Second reading", f"{brief.slide}: {compared_text(each)}") for each in brief.second_readings
        ]
        if before := "; ".join(map(signed_text, brief.earlier_submissions)):
            rows.append(
                ("Amended", f"{brief.slide} was signed before by {before}. Its own report has each version.")
            )
    return rows
