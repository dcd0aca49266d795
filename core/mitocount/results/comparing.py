"""A second reading beside the one that stands."""

from mitocount.base.documents import Record
from mitocount.figures.figure import pair_up
from mitocount.results.result import Result, Submission
from mitocount.results.wording import count_text, score_text


class Comparison(Record):
    submission: Submission  # the second reader's
    count_text: str
    score_text: str
    same_score: bool | None  # None if either has none, or if their schemes differ
    both_judged: int  # figures on which neither was unsure
    agreed: int  # of those, on whether they are mitoses


def comparisons(result: Result) -> tuple[Comparison, ...]:
    """One for each second reading that was signed."""
    return tuple(
        _compared(result, each, each.submission) for each in result.second_readings if each.submission
    )


def _compared(first: Result, second: Result, submission: Submission) -> Comparison:
    from mitocount.figures.matching import HIT_RADIUS_UM  # it loads SciPy, which a first count needs none of

    ours, theirs = (
        [each for each in reading.figures if each.verdict not in (None, "unsure")]
        for reading in (first, second)
    )
    # By place, since a mitosis that both added has two ids.
    pairs = pair_up(ours, theirs, first.pixel_size, HIT_RADIUS_UM)
    is_comparable = None not in (first.score, second.score) and first.scheme.name == second.scheme.name
    return Comparison(
        submission=submission,
        count_text=f"{count_text(second)} in {second.area_mm2:.2f} mm²",
        score_text=score_text(second),
        same_score=first.score == second.score if is_comparable else None,
        both_judged=len(pairs),
        agreed=sum(ours[one].is_confirmed == theirs[other].is_confirmed for one, other in pairs.items()),
    )
