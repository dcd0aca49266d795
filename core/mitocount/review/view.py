"""All that a review's window shows. The server sends it, and Groovy only draws it."""

from itertools import compress

import shapely

from mitocount.base.documents import Record
from mitocount.figures.figure import Figure, Verdict, positions_px
from mitocount.results import wording
from mitocount.results.assessing import ATYPICAL_FROM
from mitocount.results.comparing import comparisons
from mitocount.results.paging import further_page, next_page, up_to_date
from mitocount.results.result import Result
from mitocount.results.standing import Paging
from mitocount.review.offers import LookOver, SmallPieces, look_over, small_pieces
from mitocount.review.tour import counted_px
from mitocount.scoring.tally import Hotspot
from mitocount.scoring.wording import denser_text, mitoses, no_score_text


class Picture(Record):
    id: str
    x_px: float
    y_px: float
    mark: Verdict  # its verdict, unless the reviewer flips it


class FieldChoice(Record):
    label: str
    count: int
    centre_px: tuple[float, float]  # to count this one, give it as `field_px`
    box_px: tuple[float, float, float, float]  # x, y, width and height


class View(Record):
    line: str
    notes: tuple[str, ...]
    page: tuple[Picture, ...]  # empty once the review is enough
    further_page: tuple[Picture, ...]  # then, for one who goes on to prove the count the highest
    judged: tuple[Picture, ...]  # those of the hotspot with their verdicts, once no page is left
    enough: bool
    can_sign: bool
    is_signed: bool
    pages_done: int
    pages_left: int
    sign_text: str  # what signing would give
    look_over: LookOver
    fields: tuple[FieldChoice, ...]  # the one that is counted, then the others
    is_placed: bool
    small_pieces: SmallPieces | None


def view_of(result: Result) -> View:
    reading = up_to_date(result.in_hand)
    paging = reading.paging or Paging(enough=True, count=reading.hotspot.count)
    figures = {each.id: each for each in reading.figures if each.verdict is None}
    is_top = reading.scheme.next_least_count(paging.count) is None
    can_sign = not reading.is_signed and (paging.enough or is_top)
    others = {f"Other area {rank}": each for rank, each in enumerate(reading.runners_up, 1)}
    if reading.denser_piece and reading.denser_piece not in reading.runners_up:
        others["Small, dense piece"] = reading.denser_piece
    return View(
        line=_line(reading, paging, is_top),
        notes=(*_notes(reading, paging), *_history(result)),
        page=tuple(_picture(figures[each]) for each in next_page(reading)),
        further_page=tuple(_picture(figures[each]) for each in further_page(reading)),
        judged=_judged(reading) if paging.enough or reading.is_signed else (),
        enough=paging.enough,
        can_sign=can_sign,
        is_signed=reading.is_signed,
        pages_done=paging.pages_done,
        pages_left=0 if reading.is_signed else paging.pages_left,
        sign_text=f"{_count(paging)}, {_score(reading, paging)}" if can_sign else "",
        look_over=look_over(reading, paging),
        fields=(
            _choice("Chosen area" if reading.field_px else "Hotspot", reading.hotspot),
            *(_choice(label, each) for label, each in others.items()),
        ),
        is_placed=reading.field_px is not None,
        small_pieces=None if result.blind else small_pieces(reading),  # the first reading's terms hold
    )


def _picture(figure: Figure) -> Picture:
    is_atypical = (figure.atypical or 0) >= ATYPICAL_FROM
    mark: Verdict = "rejected" if figure.label != "mitosis" else "atypical" if is_atypical else "confirmed"
    return Picture(id=figure.id, x_px=figure.x_px, y_px=figure.y_px, mark=figure.verdict or mark)


def _judged(reading: Result) -> tuple[Picture, ...]:
    figures = [each for each in reading.figures if each.verdict and each.origin != "annotation"]
    inside = shapely.intersects_xy(counted_px(reading).buffer(0.01), positions_px(figures))
    held = compress(figures, inside)
    return tuple(
        map(_picture, sorted(held, key=lambda each: (not each.is_confirmed, each.verdict == "rejected")))
    )


def _choice(label: str, hotspot: Hotspot) -> FieldChoice:
    polygon = hotspot.polygon_px
    left, top, right, bottom = polygon.bounds
    # A bent core's middle may lie nearer to its neighbour.
    centre = polygon.centroid if polygon.intersects(polygon.centroid) else shapely.point_on_surface(polygon)
    box_px = (left, top, right - left, bottom - top)
    return FieldChoice(label=label, count=hotspot.count, centre_px=(centre.x, centre.y), box_px=box_px)


def _count(paging: Paging) -> str:
    return f"{'at least ' if paging.at_least and paging.count else ''}{mitoses(paging.count)}"


def _score(reading: Result, paging: Paging) -> str:
    return "no score" if paging.withheld else reading.scheme.band(paging.count).meaning


def _line(reading: Result, paging: Paging, is_top: bool) -> str:
    pages = (
        f"{paging.pages_left} {'more ' if paging.judged else ''}page{'s' if paging.pages_left > 1 else ''}"
    )
    if reading.submission:
        score = "no score" if reading.withheld else wording.score_text(reading)
        count = mitoses(wording.count_text(reading))
        return f"Signed by {reading.submission.reviewer}: {count} in {reading.area_mm2:.2f} mm², {score}."
    if paging.enough:
        count = f"{_count(paging)} in {reading.area_mm2:.2f} mm²"
        return f"{count[0].upper()}{count[1:]}: {_score(reading, paging)}. Ready to sign."
    if not paging.judged and not paging.count:
        return f"Nothing judged yet. About {pages}."
    so_far = f"{mitoses(paging.count)} so far: {_score(reading, paging)}."
    return f"{so_far} Sign now, or count on for about {pages}." if is_top else f"{so_far} About {pages}."


def _notes(reading: Result, paging: Paging) -> tuple[str, ...]:
    notes = []
    if reason := reading.withheld if reading.is_signed else paging.withheld:
        notes.append(no_score_text(reading.scheme, reading.scheme.band(paging.count).score, reason))
    if not (reading.region.outline or reading.all_tumor or reading.is_signed):
        notes.append("No tumour is outlined: reject mitoses in normal or control tissue")
    if reading.field_px:
        notes.append(wording.chosen_text(reading))
    elif paging.why:
        notes.append(wording.WHY_WORDS[paging.why])
    if paging.enough or reading.is_signed:  # before that, the hotspot holds calls that nobody has seen
        notes += [
            wording.unsure_text(reading),
            denser_text(reading.denser_piece) if reading.denser_piece else "",
        ]
    if outside := sum(each.is_confirmed for each in reading.figures_outside):
        notes.append(f"Not counted: {mitoses(outside)} outside the outlined tumour")
    return tuple(f"{each[0].upper()}{each[1:]}." for each in notes if each)


def _history(result: Result) -> list[str]:
    if result.blind:
        return ["Second reading: the first reader's verdicts and count are hidden."]
    notes = []
    if result.earlier_submissions and (by := (last := result.earlier_submissions[-1]).submission):
        state = "Amended" if result.is_signed else "Being amended"
        notes.append(f"{state}; {by.reviewer} signed {mitoses(wording.count_text(last))} before.")
    for each in comparisons(result):
        score = "the same score" if each.same_score else each.score_text
        notes.append(f"Second reading by {each.submission.reviewer}: {each.count_text}, {score}.")
    return notes
