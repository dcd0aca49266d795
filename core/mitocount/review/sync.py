"""Bringing a stored result and QuPath's objects into step. Groovy and paquo only apply the answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mitocount.annotations.model import MARK, Annotation
from mitocount.annotations.roles import ClassRoles
from mitocount.base.documents import validating
from mitocount.base.errors import MitocountError
from mitocount.figures.scan import Scan
from mitocount.results.bounds import review_order
from mitocount.results.history import Choices, change_from
from mitocount.results.objects import (
    FORMAT,
    FORMAT_KEY,
    READING_KEY,
    STATE_KEY,
    drawn_figures,
    figure_object,
    hotspot_objects,
    reading_of,
)
from mitocount.results.result import Result
from mitocount.review.classes import shows, with_classes, with_own_points
from mitocount.review.outlines import outline_now
from mitocount.review.verdicts import Judgement, reviewed


@dataclass(frozen=True)
class Changes:
    """Remove first, then add. A change sets a figure's class and measurements, and never moves it."""

    result: Result
    order: list[str]
    remove: list[str]
    add: list[Annotation]
    change: list[Annotation]


def sync(
    result: Result,
    objects: Sequence[Annotation],
    judgement: Judgement | None = None,
    *,
    submit_as: str | None = None,
    drawn_from: Result | None = None,
    restore: bool = False,
    class_roles: ClassRoles = None,
) -> Changes:
    """The objects' classes are the verdicts, and the judgement comes after them.

    `drawn_from` is the result that the objects were drawn from, if `result` has moved on since.
    `restore` puts the classes back as `result` has them. A deleted figure is no verdict, and is drawn again.
    """
    ours = {each.id: each for each in objects if MARK in each.metadata and each.id}
    if any(each.metadata.get(FORMAT_KEY, str(FORMAT)) != str(FORMAT) for each in ours.values()):
        raise MitocountError(result.slide.name, "its objects are from a newer mitocount", "Upgrade mitocount")

    def seen(reading: Result) -> tuple[Scan, Choices]:
        shown = [] if restore else _figures_of(result, ours)
        with validating("the objects"):
            scan = with_classes(reading, shown, (drawn_from or result).in_hand)
            if not result.blind:
                scan = with_own_points(scan, objects, reading)
            elif change_from(result, with_own_points(result, objects, result), Choices.of(result)):
                cause = "points drawn with QuPath's tools belong to the first reading, which is signed"
                raise MitocountError(result.slide.name, cause, "Delete them, and add mitoses in the review")
        outline = outline_now(reading.region.outline, objects, class_roles)
        return scan, Choices.of(reading).but(outline=outline)

    judgement = judgement or Judgement()
    if submit_as is not None:
        judgement = judgement.but(submit_as=submit_as)
    return changes_to(reviewed(result, judgement, seen), ours)


def _figures_of(result: Result, ours: Mapping[str, Annotation]) -> list[Annotation]:
    """Those of the reading in hand. Another reader's classes are never taken for this one's verdicts."""
    reading = reading_of(result)
    return [
        each
        for each in ours.values()
        if each.metadata[MARK] == "figure" and each.metadata.get(READING_KEY) == reading
    ]


def changes_to(result: Result, ours: Mapping[str, Annotation]) -> Changes:
    """What makes our objects, by id, show this result."""
    shown_figures, reading = {each.id: each for each in _figures_of(result, ours)}, reading_of(result)
    add, change, kept = [], [], set()
    for figure in drawn_figures(result):
        if (shown := shown_figures.get(figure.id)) is None:
            add.append(figure_object(figure, reading))
            continue
        kept.add(figure.id)
        if not shows(shown, figure):
            change.append(figure_object(figure, reading))
    for hotspot in hotspot_objects(result):
        shown = ours.get(hotspot.id or "")
        if shown and shown.metadata.get(STATE_KEY) == hotspot.metadata[STATE_KEY]:
            kept.add(hotspot.id or "")
        else:
            add.append(hotspot)
    remove = [each for each in ours if each not in kept]
    return Changes(result, review_order(result.in_hand), remove, add, change)
