"""Cases as a worklist shows them: their slides, count, score and status, and what to open next."""

from collections.abc import Sequence

from pydantic import Field

from mitocount.base.documents import Record
from mitocount.base.errors import MitocountError
from mitocount.base.text import case_key, listed
from mitocount.results.cases import Brief, Case, case_of
from mitocount.scoring.wording import count_text, score_text


class CaseSlide(Record):
    name: str
    case: str | None = Field(None, description="By default its result's, else it is a case by itself")
    brief: Brief | None = Field(None, description="Null if it has not been counted")


class CaseRow(Record):
    case: str
    slides: tuple[str, ...]
    uncounted: tuple[str, ...]
    highest_slide: str | None
    next_slide: str | None = Field(description="The one to work on; null once all are signed")
    count_text: str
    score_text: str
    status_text: str
    sentence: str = Field(description="For the laboratory's system; empty until all slides are signed")


def by_case(slides: Sequence[CaseSlide]) -> list[tuple[str, list[CaseSlide]]]:
    """In the order given. Each brief bears the name under which its slide is listed."""
    cases: dict[str | int, tuple[str, list[CaseSlide]]] = {}
    for number, each in enumerate(slides):
        case = (each.case or "").strip() or (each.brief and each.brief.case)
        # A name alone never joins slides: every patient may have an HE.tif.
        _, members = cases.setdefault(case_key(case) if case else number, (case or each.name, []))
        members.append(each.but(brief=each.brief and each.brief.but(slide=each.name)))
    return list(cases.values())


def worklist(slides: Sequence[CaseSlide]) -> list[CaseRow]:
    return [row_of(case, members) for case, members in by_case(slides)]


def row_of(name: str, slides: Sequence[CaseSlide]) -> CaseRow:
    briefs = [each.brief for each in slides if each.brief and not each.brief.is_outdated]
    # The likeliest highest first, and so on down to those that were not counted.
    to_do = sorted(
        (each for each in slides if not is_finished(each)),
        key=lambda each: -each.brief.least_count if each.brief else 1,
    )
    row = CaseRow(
        case=name,
        slides=tuple(each.name for each in slides),
        uncounted=tuple(each.name for each in slides if not each.brief),
        highest_slide=None,
        next_slide=to_do[0].name if to_do else None,
        count_text="",
        score_text="",
        status_text=_status(slides),
        sentence="",
    )
    if not briefs or any(
        each.is_blind for each in briefs
    ):  # the second reader must not see the first's count
        return row
    try:
        case = case_of(briefs)
    except MitocountError as error:
        first = row.next_slide or slides[0].name
        return row.but(status_text=f"{error.cause.capitalize()}. {error.remedy}", next_slide=first)
    row = row.but(highest_slide=case.slide, count_text=count_words(case), score_text=case_score(case))
    if len(briefs) < len(slides):  # the missing slide may be the highest
        return row.but(count_text=f"{row.count_text} so far", score_text="none until every slide is counted")
    return row if to_do else row.but(sentence=_sentence(case, briefs))


def is_finished(slide: CaseSlide) -> bool:
    brief = slide.brief
    return bool(brief and brief.submission and not brief.is_blind and not brief.is_outdated)


def count_words(case: Case) -> str:
    return f"{count_text(case)} in {case.area_mm2:.2f} mm²"


def case_score(case: Case) -> str:
    is_provisional = case.status == "unreviewed" and not case.withheld
    return score_text(case) + (", provisional" if is_provisional else "")


def _status(slides: Sequence[CaseSlide]) -> str:
    briefs = [each.brief for each in slides if each.brief]
    if outdated := [each.name for each in slides if each.brief and each.brief.is_outdated]:
        return f"Changed since it was counted or signed: {listed(outdated)}"
    if any(each.is_blind for each in briefs):
        return "Second reading under way"
    if len(briefs) < len(slides):
        return f"{len(briefs)} of {len(slides)} slides counted" if briefs else "Not counted"
    readers = [each.submission.reviewer for each in briefs if each.submission]
    if len(readers) == len(slides):
        notes = ["amended"] if any(each.earlier_submissions for each in briefs) else []
        if second := [reading.same_score for each in briefs for reading in each.second_readings]:
            notes.append("second reader gave another score" if False in second else "read twice")
        return "; ".join([f"Signed by {listed(dict.fromkeys(readers))}", *notes])
    if any(each.earlier_submissions and not each.submission for each in briefs):
        return "Being amended"
    if readers:
        return f"{len(readers)} of {len(slides)} slides signed"
    return "In review" if any(each.is_begun for each in briefs) else "To review"


def _denser_slide(case: Case, briefs: Sequence[Brief]) -> str:
    """Names the densest slide that is too small to give the case's count, if it is denser than that."""
    small = [each for each in briefs if not each.full_area and each.area_mm2]
    densest = max(small, key=lambda each: each.least_count / each.area_mm2, default=None)
    if not densest or densest.least_count * case.area_mm2 <= case.least_count * densest.area_mm2:
        return ""
    found = f"{densest.least_count} in {densest.area_mm2:.2f} mm²"
    return f"{densest.slide} is too small for the scheme, but denser: {found}."


def _sentence(case: Case, briefs: Sequence[Brief]) -> str:
    """That of the highest slide, unless another slide makes it less certain."""
    best = next(each for each in briefs if each.slide == case.slide)
    text = best.sentence
    if (count_words(best), best.score) != (count_words(case), case.score):
        readers = listed(dict.fromkeys(each.submission.reviewer for each in briefs if each.submission))
        atypical = f", {case.atypical_count} atypical" if case.atypical_count else ""
        text = (
            f"Mitotic count: {count_words(case)}{atypical}. {case.scheme.title}: {case_score(case)}."
            f" Computer-assisted, reviewed by {readers}."
        )
    where = f"Highest of {len(briefs)} slides: {case.slide}." if len(briefs) > 1 else ""
    return " ".join(filter(None, (where, text, _denser_slide(case, briefs))))
