"""Several annotators' points, lined up slide by slide."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np

from mitocount.agreement.annotators import Annotator, FindOffset, Sheet, read_annotator, voters_in
from mitocount.agreement.arbiters import saw_only_disputes
from mitocount.annotations.classes import may_be_mitosis, meaning
from mitocount.annotations.columns import with_classes_from
from mitocount.annotations.images import image_key
from mitocount.annotations.model import Annotation, Contents
from mitocount.annotations.points import as_points, coordinates_px, left_out, left_out_text, mitoses_of
from mitocount.annotations.regions import drawn_areas
from mitocount.annotations.shapes import in_qupath_frame
from mitocount.base.errors import MitocountError
from mitocount.base.frames import PixelSize
from mitocount.base.text import listed

Missing = Literal["skip", "empty"]


@dataclass(frozen=True)
class AnnotatorMarks:
    """Sorted, with points at exactly one place taken as one cell."""

    mitoses_px: np.ndarray
    others_px: np.ndarray  # cells that were judged to be something else
    areas: Sequence[Annotation] = ()
    look_alikes_px: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))  # those that are no mitosis


_NOTHING = AnnotatorMarks(np.empty((0, 2)), np.empty((0, 2)))


@dataclass(frozen=True)
class MarkedSlide:
    name: str
    pixel_size: PixelSize
    marks: Sequence[AnnotatorMarks]  # for each annotator
    find_offset: FindOffset
    rulings: Sequence[AnnotatorMarks] = ()  # for each arbiter


@dataclass(frozen=True)
class AnnotatorStudy:
    annotators: Sequence[str]
    slides: Sequence[MarkedSlide]
    label: str  # of the points that are compared
    names_slides: bool  # False where only a file's name stands for the slide's
    files: Sequence[Path]
    notes: Sequence[str]
    arbiters: Sequence[str] = ()  # who judged only some cells, so that their silence says nothing


def read_study(
    sources: Sequence[str | Path | Annotator],
    *,
    mpp: float | PixelSize | None = None,
    offset_px: tuple[int, int] | None = None,
    classes: Sequence[str] = (),
    names: Sequence[str] = (),
    missing: Missing | None = None,
    class_column: str | None = None,
) -> AnnotatorStudy:
    """A source for each annotator, called by `names`, or one that holds votes, of whom `names` picks some.

    `missing` says what it means that an annotator has nothing for a slide.
    """
    pixel_size = None if mpp is None else PixelSize.given(mpp)
    people = [s if isinstance(s, Annotator) else read_annotator(Path(s), pixel_size) for s in sources]
    files = [file for each in people for file in each.files]
    notes: list[str] = []
    if class_column:
        people = [_classed_by(class_column, each) for each in people]
    if len(people) == 1 and missing != "empty":
        people = [_without_blank_slides(people[0], notes)]
    people, arbiters = voters_in(people[0], names) if len(people) == 1 else (_named(people, names), [])
    if len(people) < 2:
        raise MitocountError("the annotators", "there are fewer than two", "Give two or more")
    stated = [sheet.slide for each in people for sheet in each.sheets if sheet.names_slide]
    if all(len(each.sheets) == 1 for each in people) and len(set(map(image_key, stated))) <= 1:
        # One slide, whatever its files are called.
        slide = stated[0] if stated else people[0].sheets[0].slide
        people = [replace(each, sheets=[replace(each.sheets[0], slide=slide)]) for each in people]
    sheets = [each.by_slide() for each in people]
    ruled = [each.by_slide() for each in arbiters]
    offsets = _to_one_frame(sheets + ruled, offset_px, notes)
    rulings = [_marks(each.name, own, classes, notes) for each, own in zip(arbiters, ruled, strict=True)]
    marks = [_marks(each.name, own, classes, notes) for each, own in zip(people, sheets, strict=True)]
    if len(sources) > 2 and (at := _arbiter_among(marks, sheets, pixel_size)) is not None:
        arbiters, rulings = [people.pop(at)], [marks.pop(at)]
        del sheets[at]
    notes += [
        f"{each.name} judged only {sum(len(sheet.annotations) for sheet in each.sheets):,} objects, and is "
        "taken for an arbiter, whose votes count only in 'merge --keep majority'"
        for each in arbiters
    ]
    slides = []
    for key in _slides_to_compare(people, sheets, missing, notes):
        drawn = [own[key] for own in sheets if key in own]
        size = pixel_size or _stated_pixel_size(drawn)
        theirs, arbiters_own = ([own.get(key, _NOTHING) for own in kind] for kind in (marks, rulings))
        slides.append(MarkedSlide(drawn[0].slide, size, theirs, offsets[key], arbiters_own))
    label = classes[0] if len(classes) == 1 else "Mitosis"
    return AnnotatorStudy(
        [each.name for each in people],
        slides,
        label,
        bool(stated),
        files,
        notes,
        [each.name for each in arbiters],
    )


def _arbiter_among(
    marks: Sequence[dict[str, AnnotatorMarks]], sheets: Sequence[dict[str, Sheet]], size: PixelSize | None
) -> int | None:
    for at, own in enumerate(marks):
        others = [each for each in marks if each is not own]
        slides = []
        for key in set(others[0]).intersection(*others):
            um = (size or _stated_pixel_size([each[key] for each in sheets if key in each])).um
            judged = np.vstack([own.get(key, _NOTHING).mitoses_px, own.get(key, _NOTHING).others_px])
            slides.append((judged * um, [each[key].mitoses_px * um for each in others]))
        if saw_only_disputes(slides):
            return at
    return None


def _classed_by(column: str, person: Annotator) -> Annotator:
    return replace(
        person,
        sheets=[
            replace(each, annotations=with_classes_from(column, each.annotations, person.name))
            for each in person.sheets
        ],
    )


def _without_blank_slides(shared: Annotator, notes: list[str]) -> Annotator:
    """A shared file may list slides that nobody has annotated, where counts of 0 are no agreement."""
    blank = [sheet.slide for sheet in shared.sheets if not sheet.annotations]
    if blank:
        notes.append(
            f"left out {len(blank):,} slides on which nobody marked anything ({listed(blank, 3)}); "
            "--missing empty counts them as 0"
        )
    return replace(shared, sheets=[sheet for sheet in shared.sheets if sheet.annotations])


def _named(people: Sequence[Annotator], names: Sequence[str]) -> list[Annotator]:
    if names and not len(set(names)) == len(names) == len(people):
        raise MitocountError(
            "--annotator", f"{len(people)} different names are needed", "Give one for each input"
        )
    # a/slide.xml and b/slide.xml are told apart by their folders.
    choices = (
        names or [each.name for each in people],
        [each.files[0].resolve().parent.name if each.files else each.name for each in people],
        [f"{each.name} ({number})" for number, each in enumerate(people, 1)],
    )
    chosen = next(choice for choice in choices if len(set(choice)) == len(people))
    return [replace(each, name=name) for each, name in zip(people, chosen, strict=True)]


def _to_one_frame(
    sheets: Sequence[dict[str, Sheet]], offset_px: tuple[int, int] | None, notes: list[str]
) -> dict[str, FindOffset]:
    """Move every sheet into QuPath's frame, and tell how to find each slide's offset."""
    known = {key: sheet.find_offset for own in sheets for key, sheet in own.items() if sheet.find_offset}
    offsets = {key: known.get(key, lambda: offset_px or (0, 0)) for own in sheets for key in own}
    if len({sheet.frame for own in sheets for sheet in own.values()}) > 1 and not (known or offset_px):
        notes.append("the formats' coordinates differ on MRXS and SCN slides; for those give --slide")
    for own in sheets:
        for key, sheet in own.items():
            if sheet.frame != "qupath":
                placed = in_qupath_frame(Contents(list(sheet.annotations), frame=sheet.frame), offsets[key]())
                own[key] = replace(sheet, annotations=placed.annotations)
    return offsets


def _marks(
    name: str, sheets: dict[str, Sheet], classes: Collection[str], notes: list[str]
) -> dict[str, AnnotatorMarks]:
    drawn = [each for sheet in sheets.values() for each in sheet.annotations]
    # Asked of all slides at once, since one slide may well hold no mitosis.
    counted = {each.label for each in mitoses_of(drawn, name, classes)}
    if unknown := left_out([each for each in drawn if each.label not in counted], classes):
        notes.append(f"{name}: {left_out_text(unknown)}")
    marks, repeats = {}, 0
    for key, sheet in sheets.items():
        own = as_points(sheet.annotations, classes)
        mitoses = coordinates_px(each for each in own if each.label in counted)
        others = [
            each
            for each in own
            if each.label not in counted and meaning(each.label or "") not in ("candidate", "unsure")
        ]
        look_alikes = (each for each in others if _is_look_alike(each.label or "", classes))
        marks[key] = AnnotatorMarks(
            np.unique(mitoses, axis=0),
            np.unique(coordinates_px(others), axis=0),
            drawn_areas(sheet.annotations),
            np.unique(coordinates_px(look_alikes), axis=0),
        )
        repeats += len(mitoses) - len(marks[key].mitoses_px)
    if repeats:
        notes.append(f"{name}: points that repeat another exactly and are counted once: {repeats:,}")
    return marks


def _is_look_alike(label: str, classes: Collection[str]) -> bool:
    """Such as Not mitosis or Apoptosis."""
    return meaning(label) == "rejected" or (
        meaning(label) == "other" and not (classes or may_be_mitosis(label))
    )


def _slides_to_compare(
    people: Sequence[Annotator], sheets: Sequence[dict[str, Sheet]], missing: Missing | None, notes: list[str]
) -> list[str]:
    names = {key: sheet.slide for own in sheets for key, sheet in own.items()}
    shared = sorted(key for key in names if all(key in own for own in sheets))
    if not shared:
        raise MitocountError(
            ", ".join(each.name for each in people),
            f"they share no slide among {listed(names.values()) or 'none'}",
            "Name each slide's file the same for every annotator",
        )
    for person, own in zip(people, sheets, strict=True):
        if lacking := listed(name for key, name in names.items() if key not in own):
            if missing is None:
                raise MitocountError(
                    person.name,
                    f"it has nothing for {lacking}",
                    "Give --missing empty if no mitosis was found there, or --missing skip if nobody looked",
                )
            fate = "left out" if missing == "skip" else "counted as 0"
            notes.append(f"{person.name} has nothing for {lacking}: {fate}")
    return sorted(names) if missing == "empty" else shared


def _stated_pixel_size(sheets: Sequence[Sheet]) -> PixelSize:
    sizes = [sheet.pixel_size for sheet in sheets if sheet.pixel_size]
    if not sizes or not np.allclose([size.um for size in sizes], sizes[0].um, rtol=1e-3):
        cause = "the projects give it different pixel sizes" if sizes else "its pixel size is not known"
        raise MitocountError(sheets[0].slide, cause, "Give it in µm with --mpp")
    return sizes[0]
