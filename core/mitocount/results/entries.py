"""What a cohort's tables need of each slide. Without figures and areas, a whole cohort fits in memory."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mitocount.base.documents import Record
from mitocount.base.errors import MitocountError
from mitocount.hotspots.settings import Method
from mitocount.results.assessing import assess
from mitocount.results.cases import Brief, brief_of
from mitocount.results.recounting import detections_alone
from mitocount.results.result import Result


class Entry(Record):
    brief: Brief
    second: Brief | None  # the last second reading that was signed
    by_method: dict[str, Brief]  # the detector alone
    method: Method
    model: str
    region: str
    region_mm2: float
    all_tumor: bool
    mpp: float
    denser_count: int | None = None  # of a piece that is denser than the hotspot, and too small to be it
    denser_mm2: float | None = None


@dataclass(frozen=True)
class Counted:
    name: str
    case: str
    folder: Path
    outcome: Entry | MitocountError | None  # None if nobody has counted it

    @property
    def entry(self) -> Entry | None:
        return self.outcome if isinstance(self.outcome, Entry) else None


def entry_of(result: Result, name: str, methods: Sequence[Method] = ()) -> Entry:
    """Under the tables' `name`, since files in two folders may share one."""

    def brief(reading: Result) -> Brief:
        return brief_of(reading).but(slide=name)

    own, seconds = brief(result), [each for each in result.second_readings if each.is_signed]
    if own.detector_count is None:  # format 1
        with suppress(MitocountError):
            own = own.but(detector_count=_automatic(result, result.hotspot.method).detector_count)
    return Entry(
        brief=own,
        second=brief(seconds[-1]) if seconds else None,
        by_method={method: brief(_automatic(result, method)) for method in methods},
        method=result.hotspot.method,
        model=f"{result.model.name} {result.model.sha256[:12]}",
        region=result.region.source,
        region_mm2=result.region.area_mm2,
        all_tumor=result.all_tumor,
        mpp=round(float(result.pixel_size.um.mean()), 6),
        denser_count=result.denser_piece.count if result.denser_piece else None,
        denser_mm2=result.denser_piece.area_mm2 if result.denser_piece else None,
    )


def _automatic(result: Result, method: Method) -> Result:
    """The detector's own count, with people's verdicts, additions and choice of place set aside."""
    is_untouched = not (result.holds_peoples_work or result.field_px or result.detector_count is None)
    if is_untouched and method == result.hotspot.method:
        return result
    search = result.search.but(method=method, runners_up=0)
    return assess(
        detections_alone(result), result.region.outline, result.scheme, search, all_tumor=result.all_tumor
    )


def by_case(slides: Sequence[Counted]) -> dict[str, list[Counted]]:
    cases = defaultdict(list)
    for each in slides:
        cases[each.case].append(each)
    return dict(cases)
