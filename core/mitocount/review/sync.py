"""Bringing a stored result and QuPath's objects into step. Groovy and paquo only apply the answer."""

from collections.abc import Sequence
from dataclasses import dataclass

from mitocount.annotations.classes import may_be_mitosis, meaning
from mitocount.annotations.model import MARK, Annotation
from mitocount.annotations.points import as_points, is_mitosis
from mitocount.base.documents import validating
from mitocount.base.errors import MitocountError
from mitocount.figures.figure import Figure, Verdict, keep_peoples_work
from mitocount.figures.scan import Scan
from mitocount.results.assessing import assess
from mitocount.results.bounds import review_order
from mitocount.results.objects import (
    FIGURE_CLASSES,
    FORMAT,
    FORMAT_KEY,
    STATE_KEY,
    drawn_figures,
    figure_object,
    hotspot_objects,
)
from mitocount.results.result import Result
from mitocount.review.outlines import outline_now
from mitocount.review.verdicts import added_figure, submit, with_added

_UNDECIDED = {FIGURE_CLASSES[label][0]: label for label in ("mitosis", "candidate")}


@dataclass(frozen=True)
class Changes:
    """Remove first, then add. A change sets a figure's class and measurements, and never moves it."""

    result: Result
    order: list[str]
    remove: list[str]
    add: list[Annotation]
    change: list[Annotation]


def sync(result: Result, objects: Sequence[Annotation], *, submit_as: str | None = None) -> Changes:
    """The objects' classes are the verdicts. A deleted figure is no verdict, and is drawn again."""
    ours = {each.id: each for each in objects if MARK in each.metadata and each.id}
    if any(each.metadata.get(FORMAT_KEY, str(FORMAT)) != str(FORMAT) for each in ours.values()):
        raise MitocountError(result.slide.name, "its objects are from a newer mitocount", "Upgrade mitocount")
    for label in sorted({each.label or "" for each in objects if not each.is_area}):
        if may_be_mitosis(label):
            remedy = f"Class them as Mitosis or 'Mitosis: {label.split(':')[-1].strip()}', or as Not mitosis"
            raise MitocountError(f"the points classed {label}", "they may or may not be mitoses", remedy)
    with validating("the objects"):
        scan = _with_verdicts(result, [each for each in ours.values() if each.metadata[MARK] == "figure"])
        scan = _with_own_points(scan, [each for each in objects if MARK not in each.metadata])
    result = assess(scan, outline_now(result.region.outline, objects), result.scheme, result.search, result)
    if submit_as is not None:
        result = submit(result, submit_as)

    add, change, kept = [], [], set()
    for figure in drawn_figures(result):
        if (shown := ours.get(figure.id)) is None:
            add.append(figure_object(figure))
            continue
        kept.add(figure.id)
        if not _shows(shown, figure):
            change.append(figure_object(figure))
    for hotspot in hotspot_objects(result):
        shown = ours.get(hotspot.id or "")
        if shown and shown.metadata.get(STATE_KEY) == hotspot.metadata[STATE_KEY]:
            kept.add(hotspot.id or "")
        else:
            add.append(hotspot)
    return Changes(result, review_order(result), [each for each in ours if each not in kept], add, change)


def _verdict(shown: Annotation, figure: Figure | None) -> Verdict | None:
    if not shown.label:  # QuPath can reset every class at once, which judges nothing
        return figure.verdict if figure else None
    if shown.label in _UNDECIDED:
        was = _UNDECIDED[shown.label]
        # Only a person moves a figure between these two classes without changing its score.
        if figure is None or figure.label == was or not _has_score(shown, figure):
            return None
        return "confirmed" if was == "mitosis" else "rejected"
    return "confirmed" if meaning(shown.label) == "mitosis" else "rejected"


def _shows(shown: Annotation, figure: Figure) -> bool:
    if figure.verdict is None:
        return shown.label == FIGURE_CLASSES[figure.label][0] and (
            figure.score is None or _has_score(shown, figure)
        )
    if figure.verdict == "confirmed":
        return shown.label == FIGURE_CLASSES["confirmed"][0]
    # A class of the user's own choice, such as Apoptosis, says more than ours and stays.
    return shown.label not in (None, *_UNDECIDED) and _verdict(shown, figure) == "rejected"


def _has_score(shown: Annotation, figure: Figure) -> bool:
    return abs(shown.measurements.get("score", -1) - (figure.score or 0)) < 1e-5


def _with_verdicts(result: Result, shown_figures: Sequence[Annotation]) -> Scan:
    figures = {each.id: each for each in result.all_figures if each.origin != "annotation"}
    judged: list[Figure] = []
    added: list[Figure] = []
    for shown in shown_figures:
        known = figures.get(shown.id or "")
        verdict = _verdict(shown, known)
        if known and known.verdict != verdict:
            figures[known.id] = known.but(verdict=verdict)
        elif not known and verdict and not shown.geometry.is_empty:
            centre, score = shown.geometry.centroid, shown.measurements.get("score")
            origin = "person" if score is None else "detector"
            figure = Figure(
                id=shown.id, x_px=centre.x, y_px=centre.y, score=score, verdict=verdict, origin=origin
            )
            (added if score is None and verdict == "confirmed" else judged).append(figure)
    known_figures = list(figures.values())
    if judged:  # under an earlier detection run
        undecided = [each for each in known_figures if not each.is_peoples_work]
        known_figures = keep_peoples_work(known_figures + judged, undecided, result.pixel_size)
    return with_added(result.with_figures(known_figures), added)


def _with_own_points(scan: Scan, objects: Sequence[Annotation]) -> Scan:
    points = [
        p.geometry for p in as_points(each for each in objects if each.kind == "annotation") if is_mitosis(p)
    ]
    width, height = scan.slide.size_px
    on_slide = [point for point in points if 0 <= point.x <= width and 0 <= point.y <= height]
    return with_added(
        scan, [added_figure(round(p.x, 1), round(p.y, 1)).but(origin="annotation") for p in on_slide]
    )
