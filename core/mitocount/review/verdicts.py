"""What a reviewer does to a result. Each function returns a new one."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime

from mitocount.base.documents import validating
from mitocount.base.errors import MitocountError
from mitocount.figures.figure import Figure, Verdict, pair_up, stable_id
from mitocount.figures.matching import HIT_RADIUS_UM
from mitocount.figures.scan import Scan
from mitocount.results.assessing import assess
from mitocount.results.result import Result, Submission


def apply_verdicts(
    result: Result,
    verdicts: Mapping[str, Verdict | None] | None = None,
    added_px: Iterable[Sequence[float]] = (),
) -> Result:
    """Apply verdicts by figure id, where None takes one back, and add figures that the detector missed."""
    scan = judged(result, verdicts or {}, added_px)
    return assess(scan, result.region.outline, result.scheme, result.search, result)


def judged(scan: Scan, verdicts: Mapping[str, Verdict | None], added_px: Iterable[Sequence[float]]) -> Scan:
    figures = {each.id: each for each in scan.all_figures}
    for identifier, verdict in verdicts.items():
        if identifier not in figures:
            raise MitocountError(identifier, "the result has no such figure", "Use an id from its figures")
        if verdict not in ("confirmed", "rejected", None):
            raise MitocountError(verdict, "it is no verdict", "Use confirmed or rejected")
        figures[identifier] = figures[identifier].but(verdict=verdict)
    with validating("an added figure"):
        added = [added_figure(x, y) for x, y in added_px]
    return with_added(scan.with_figures(list(figures.values())), added)


def added_figure(x_px: float, y_px: float) -> Figure:
    x_px, y_px = float(x_px), float(y_px)
    return Figure(
        id=stable_id("added", x_px, y_px), x_px=x_px, y_px=y_px, verdict="confirmed", origin="person"
    )


def with_added(scan: Scan, added: Iterable[Figure]) -> Scan:
    """A point put on a listed figure confirms that one, so that no cell is counted twice."""
    figures, new = list(scan.all_figures), list({each.id: each for each in added}.values())
    for each in new:
        if not (0 <= each.x_px <= scan.slide.width_px and 0 <= each.y_px <= scan.slide.height_px):
            raise MitocountError(
                f"x={each.x_px:g}, y={each.y_px:g}", "it lies off the slide", "Give level-0 pixels"
            )
    pairs = pair_up(new, figures, scan.pixel_size, HIT_RADIUS_UM)
    for point, listed in pairs.items():
        # An annotation is offered again at every step, so it must not undo a rejection.
        if new[point].origin != "annotation" or figures[listed].verdict is None:
            figures[listed] = figures[listed].but(verdict="confirmed")
    ids = {each.id for each in figures}
    return scan.with_figures(
        figures + [f for point, f in enumerate(new) if point not in pairs and f.id not in ids]
    )


def submit(result: Result, reviewer: str) -> Result:
    with validating("the reviewer's name"):
        submission = Submission(reviewer=reviewer.strip(), time=datetime.now(UTC).replace(microsecond=0))
    submitted = assess(result, result.region.outline, result.scheme, result.search, result, submission)
    if not (bounds := submitted.bounds).score_settled:
        raise MitocountError(
            result.slide.name,
            f"the score is not settled: the count is {bounds.lower} to {bounds.upper}",
            "Judge the figures that come first",
        )
    return submitted
