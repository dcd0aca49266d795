"""A case takes the highest count over its slides and tumours."""

from collections.abc import Sequence
from typing import Literal

from mitocount.base.documents import Record
from mitocount.base.errors import MitocountError
from mitocount.results.comparing import Comparison, comparisons
from mitocount.results.result import Result, Submission
from mitocount.results.wording import sentence
from mitocount.scoring.schemes import Scheme
from mitocount.scoring.tally import Withheld


class Case(Record):
    count: int | None  # None only where version 0.2.0 signed a range
    count_range: tuple[int, int] | None
    at_least: bool  # the count is a lower bound
    atypical_count: int | None
    unsure_count: int
    detector_count: int | None
    area_mm2: float
    full_area: bool  # the count is of the scheme's whole area
    score: int | None
    least_score: int
    withheld: Withheld | None
    status: Literal["unreviewed", "reviewed"]
    scheme: Scheme
    # Where the count was found.
    slide: str
    x_px: float
    y_px: float

    @property
    def least_count(self) -> int:
        return self.count_range[0] if self.count_range else self.count or 0


class Brief(Case):
    """All that a case needs to know of one slide. It is small, so a worklist opens no result."""

    case: str | None
    sentence: str
    submission: Submission | None
    earlier_submissions: tuple[Submission, ...]
    second_readings: tuple[Comparison, ...]
    is_begun: bool  # it holds verdicts
    is_blind: bool  # a second reading is under way
    is_outdated: bool = False  # its objects in QuPath have changed in a way that it does not cover


def brief_of(result: Result) -> Brief:
    centre = result.hotspot.polygon_px.centroid
    ranged = result.count_range if result.count is None else None
    as_they_are = ["count", "at_least", "atypical_count", "unsure_count", "detector_count", "area_mm2"]
    as_they_are += ["score", "least_score", "withheld", "status", "scheme", "case", "submission"]
    return Brief(
        **{name: getattr(result, name) for name in as_they_are},
        count_range=ranged,
        full_area=result.full_area,
        sentence=sentence(result),
        slide=result.slide.name,
        x_px=round(centre.x, 1),
        y_px=round(centre.y, 1),
        earlier_submissions=tuple(each.submission for each in result.earlier_submissions if each.submission),
        second_readings=comparisons(result),
        is_begun=result.holds_peoples_work,
        is_blind=result.blind,
    )


def case_of(results: Sequence[Result | Brief]) -> Case:
    slides = [each if isinstance(each, Brief) else brief_of(each) for each in results]
    # A bundled scheme's wording may change between versions. What it scores must not differ.
    if len({(s.scheme.name, s.scheme.area_mm2, *s.scheme.least_counts) for s in slides}) != 1:
        cause = "its slides were scored by different schemes" if slides else "it has no results"
        raise MitocountError("the case", cause, "Count its slides with one scheme")
    best = max(
        slides, key=lambda each: (each.least_count, each.full_area, each.score is not None, each.slide)
    )
    low = best.least_count
    high = max(each.count_range[1] if each.count_range else each.least_count for each in slides)
    least = max(each.least_score for each in slides)
    withheld = None if least == best.scheme.bands[-1].score else _doubt(slides, best, least)
    detected = [each.detector_count for each in slides]
    at_least = best.at_least or any(each.at_least and each.full_area for each in slides)
    is_range = low < high and not at_least
    return Case(**{name: getattr(best, name) for name in Case.model_fields}).but(
        count=None if is_range else low,
        count_range=(low, high) if is_range else None,
        at_least=at_least,
        detector_count=None if None in detected else max(each or 0 for each in detected),
        score=None if withheld else least,
        least_score=least,
        withheld=withheld,
        status="reviewed" if all(each.status == "reviewed" for each in slides) else "unreviewed",
    )


def _doubt(slides: Sequence[Brief], best: Brief, least_score: int) -> Withheld | None:
    """A small slide beside a full one is like a small piece. Any other doubt may hide a higher count."""
    for each in slides:
        if each.withheld not in (None, "small_area", "false_alarms"):
            return each.withheld
    if not best.full_area:
        return "small_area"
    if any(each.scheme.band(each.least_count).score > least_score for each in slides):
        return "false_alarms"
    return None
