"""What a reviewer does to a result. Each function returns a new one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import get_args

from pydantic import Field

from mitocount.annotations.regions import Outline
from mitocount.base.documents import Record, validating
from mitocount.base.errors import MitocountError
from mitocount.figures.figure import Figure, Verdict, pair_up, stable_id
from mitocount.figures.matching import HIT_RADIUS_UM
from mitocount.figures.scan import Scan
from mitocount.results.history import Choices, reopened, revised, signed
from mitocount.results.recounting import Wishes, choices
from mitocount.results.result import CaseName, Coordinate, Look, Result
from mitocount.review.readings import with_own_classes, with_reading, with_second_in_hand

VERDICTS = get_args(Verdict)


class Judgement(Record):
    """One step of a review. Whatever is left out stays as it was."""

    verdicts: dict[str, Verdict | None] = Field(
        default_factory=dict, description="By figure id; null takes one back"
    )
    added_px: tuple[tuple[float, float], ...] = Field(
        (), max_length=100_000, description="Mitoses that the detector missed"
    )
    outline: Outline | None = None
    field_px: tuple[Coordinate, Coordinate] | None = Field(None, description="Count the field around this")
    free_field: bool = Field(False, description="Count the best field again")
    looked_over: float | None = Field(None, ge=0, le=1, description="Share of the field searched by eye")
    pool: bool | None = None
    area_mm2: float | None = None
    all_tumor: bool | None = None
    case: CaseName | None = None
    amend: bool = Field(False, description="Reopen a signed result. The signed version is kept.")
    second_reading: bool | None = Field(
        None, description="True starts or resumes a blind one, and false sets it aside"
    )
    submit_as: str | None = Field(None, description="The reviewer's name, to sign")
    comment: str = Field("", description="Goes with the signature")


def reviewed(
    result: Result, judgement: Judgement, seen: Callable[[Result], tuple[Scan, Choices]] | None = None
) -> Result:
    """`seen` gives what was done to the reading in hand elsewhere, as in QuPath, before this judgement."""
    if judgement.amend:
        if result.blind:
            raise MitocountError(result.slide.name, "a second reading is under way", "Sign or leave it first")
        result = reopened(result)
    if judgement.second_reading not in (None, result.blind):
        # What was done so far belongs to the reading that is put down.
        if seen:
            result = reviewed(result, Judgement(), seen)
            result = result if result.blind else with_own_classes(result, seen(result)[0])
        result, seen = with_second_in_hand(result, bool(judgement.second_reading)), None
    reading = result.in_hand
    scan, chosen = seen(reading) if seen else (reading, Choices.of(reading))
    scan = judged(scan, judgement.verdicts, judgement.added_px)
    reading = revised(reading, scan, _chosen(judgement, reading, chosen))
    if judgement.looked_over is not None and not reading.is_signed:
        share = max(judgement.looked_over, reading.looked_over)
        reading = reading.but(look=Look(share=share, field_px=reading.hotspot.polygon_px))
    if judgement.submit_as is not None:
        reading = signed(reading, judgement.submit_as, judgement.comment)
    return with_reading(result, reading)


def _chosen(judgement: Judgement, reading: Result, so_far: Choices) -> Choices:
    outline = judgement.outline or so_far.outline
    given = {name: getattr(judgement, name) for name in ("pool", "area_mm2", "all_tumor", "case")}
    chosen = choices(Wishes(outline=outline, whole_tissue=outline is None, **given), reading)
    return chosen.but(field_px=judgement.field_px or (None if judgement.free_field else chosen.field_px))


def apply_verdicts(
    result: Result,
    verdicts: Mapping[str, Verdict | None] | None = None,
    added_px: Iterable[Sequence[float]] = (),
    **more: object,
) -> Result:
    """Apply verdicts by figure id, where None takes one back, and add figures that the detector missed.

    `more` takes the other keys of a `Judgement`, such as `amend` and `field_px`.
    """
    with validating("the review"):
        judgement = Judgement.model_validate({"added_px": [tuple(each) for each in added_px], **more})
    return reviewed(result, judgement.but(verdicts=dict(verdicts or {})))


def submit(result: Result, reviewer: str, comment: str = "", *, amend: bool = False) -> Result:
    """Sign the reading in hand."""
    with validating("the signature"):
        judgement = Judgement(submit_as=reviewer or "", comment=comment, amend=amend)
    return reviewed(result, judgement)


def judged(scan: Scan, verdicts: Mapping[str, Verdict | None], added_px: Iterable[Sequence[float]]) -> Scan:
    figures = {each.id: each for each in scan.all_figures}
    for identifier, verdict in verdicts.items():
        if identifier not in figures:
            raise MitocountError(identifier, "the result has no such figure", "Use an id from its figures")
        if verdict not in (*VERDICTS, None):
            raise MitocountError(verdict, "it is no verdict", f"Use one of {', '.join(VERDICTS)}")
        if figures[identifier].verdict != verdict:
            figures[identifier] = figures[identifier].but(
                verdict=verdict, own_class=None, taken_back=not verdict
            )
    with validating("an added figure"):
        added = [added_figure(x, y) for x, y in added_px]
    return with_added(scan.with_figures(list(figures.values())), added)


def added_figure(x_px: float, y_px: float) -> Figure:
    x_px, y_px = float(x_px), float(y_px)
    return Figure(
        id=stable_id("added", x_px, y_px), x_px=x_px, y_px=y_px, verdict="confirmed", origin="person"
    )


def with_added(scan: Scan, added: Iterable[Figure]) -> Scan:
    """A point put on a listed figure judges that one, so that no cell is counted twice."""
    figures, new = list(scan.all_figures), list({each.id: each for each in added}.values())
    for each in new:
        if not (0 <= each.x_px <= scan.slide.width_px and 0 <= each.y_px <= scan.slide.height_px):
            raise MitocountError(
                f"x={each.x_px:g}, y={each.y_px:g}", "it lies off the slide", "Give level-0 pixels"
            )
    pairs = pair_up(new, figures, scan.pixel_size, HIT_RADIUS_UM)
    for point, listed in pairs.items():
        # An annotation is offered again at every step, so it must not undo a later verdict.
        stands = (
            figures[listed].verdict if new[point].origin == "annotation" else figures[listed].is_confirmed
        )
        if not stands:
            figures[listed] = figures[listed].but(verdict=new[point].verdict, own_class=None)
    ids = {each.id for each in figures}
    return scan.with_figures(
        figures + [f for point, f in enumerate(new) if point not in pairs and f.id not in ids]
    )
