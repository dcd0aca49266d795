"""The verdicts that the classes of QuPath's points give."""

from collections.abc import Sequence

import numpy as np
import shapely

from mitocount.annotations.classes import may_be_mitosis, meaning, means_mitosis
from mitocount.annotations.model import MARK, Annotation
from mitocount.annotations.points import as_points, is_mitosis
from mitocount.base.errors import MitocountError
from mitocount.figures.figure import MERGE_RADIUS_UM, Figure, Verdict, keep_peoples_work, positions_px
from mitocount.figures.scan import Scan
from mitocount.results.history import OtherSlideError
from mitocount.results.objects import FIGURE_CLASSES
from mitocount.results.result import Result
from mitocount.review.verdicts import added_figure, with_added

_UNDECIDED = {FIGURE_CLASSES[label][0]: label for label in ("mitosis", "candidate")}
_VERDICTS: dict[str | None, Verdict] = {"mitosis": "confirmed", "atypical": "atypical", "unsure": "unsure"}
_FEWEST_TO_TELL, _LEAST_FOUND = 3, 0.25


def _verdict_of(label: str) -> Verdict:
    if may_be_mitosis(label):
        remedy = f"Class them as Mitosis or 'Mitosis: {label.split(':')[-1].strip()}', or as Not mitosis"
        raise MitocountError(f"the points classed {label}", "they may or may not be mitoses", remedy)
    return _VERDICTS.get(meaning(label), "rejected")


def _verdict(shown: Annotation, figure: Figure | None) -> Verdict | None:
    if not shown.label:  # QuPath can reset every class at once, which judges nothing
        return figure.verdict if figure else None
    if shown.label in _UNDECIDED:
        was = _UNDECIDED[shown.label]
        # Only a person moves a figure between these two classes without changing its score.
        if figure is None or figure.label == was or not _has_score(shown, figure):
            return None
        return "confirmed" if was == "mitosis" else "rejected"
    return _verdict_of(shown.label)


def _own_class(shown: Annotation, verdict: Verdict | None) -> str | None:
    return None if not verdict or shown.label in (*_UNDECIDED, FIGURE_CLASSES[verdict][0]) else shown.label


def _has_score(shown: Annotation, figure: Figure) -> bool:
    return abs(shown.measurements.get("score", -1) - (figure.score or 0)) < 1e-5


def shows(shown: Annotation, figure: Figure) -> bool:
    if figure.verdict is None:
        return shown.label == FIGURE_CLASSES[figure.label][0] and (
            figure.score is None or _has_score(shown, figure)
        )
    # A class of the user's own choice, such as Apoptosis, says more than ours and stays.
    label = shown.label
    return bool(
        label
        and label not in _UNDECIDED
        and not may_be_mitosis(label)
        and _verdict_of(label) == figure.verdict
    )


def with_classes(result: Result, shown_figures: Sequence[Annotation], drawn_from: Result) -> Scan:
    """Only a class that was changed since it was drawn is a verdict, and a later one in `result` stands."""
    figures = {each.id: each for each in result.all_figures if each.origin != "annotation"}
    drawn = {each.id: each for each in drawn_from.all_figures}
    judged: list[Figure] = []
    added: list[Figure] = []
    for shown in shown_figures:
        known = figures.get(shown.id or "")
        before = drawn.get(shown.id or "")
        verdict = _verdict(shown, before or known)
        was = before.verdict if before else None
        if known:
            is_later = known.verdict != was and (known.verdict is not None or verdict == was)
            if is_later or (result.is_signed_in_format_1 and (was, verdict) == ("rejected", "unsure")):
                continue
            if shown.label and (verdict, own := _own_class(shown, verdict)) != (
                known.verdict,
                known.own_class,
            ):
                figures[known.id] = known.but(verdict=verdict, own_class=own)
        elif verdict and not shown.geometry.is_empty:
            centre, score = shown.geometry.centroid, shown.measurements.get("score")
            figure = Figure(
                id=shown.id,
                x_px=centre.x,
                y_px=centre.y,
                score=score,
                verdict=verdict,
                own_class=_own_class(shown, verdict),
                origin="person" if score is None else "detector",
            )
            (added if score is None and figure.is_confirmed else judged).append(figure)
    known_figures = list(figures.values())
    if judged:  # under an earlier detection run
        _check_same_cells(result, [each for each in shown_figures if each.id not in figures])
        undecided = [each for each in known_figures if not each.is_peoples_work]
        known_figures = keep_peoples_work(known_figures + judged, undecided, result.pixel_size)
    return with_added(result.with_figures(known_figures), added)


def _check_same_cells(result: Result, strangers: Sequence[Annotation]) -> None:
    """Objects can be pasted or imported from another slide. Its mitoses then lie where this one has none."""
    points = [
        each.geometry.centroid
        for each in strangers
        if "score" in each.measurements and means_mitosis(each.label or "")
    ]
    scanned = np.array(points, object)[shapely.intersects(result.scanned_px, points)] if points else ()
    radius_px = MERGE_RADIUS_UM / result.pixel_size.um.min()
    found = shapely.dwithin(shapely.multipoints(positions_px(result.all_figures)), scanned, radius_px)
    if len(found) >= _FEWEST_TO_TELL and found.mean() < _LEAST_FOUND:
        cause = "the judged figures in this image do not lie on its cells, so they are another slide's"
        raise OtherSlideError(result.slide.name, cause, "Delete those objects, or move them to their slide")


def with_own_points(scan: Scan, objects: Sequence[Annotation], reading: Result) -> Scan:
    """Mitoses that the user marked with QuPath's own tools."""
    own = [each for each in objects if MARK not in each.metadata]
    for label in sorted({each.label or "" for each in own if not each.is_area}):
        _verdict_of(label)
    (width, height), has_kinds = scan.slide.size_px, not reading.is_signed_in_format_1
    points = [
        added_figure(round(point.geometry.x, 1), round(point.geometry.y, 1)).but(
            origin="annotation",
            verdict="atypical" if has_kinds and meaning(point.label or "") == "atypical" else "confirmed",
        )
        for point in as_points(each for each in own if each.kind == "annotation")
        if is_mitosis(point) and 0 <= point.geometry.x <= width and 0 <= point.geometry.y <= height
    ]
    return with_added(scan, points)
