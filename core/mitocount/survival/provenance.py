"""What a case table from `batch` says about how its counts were made. Other tables say nothing."""

import math
from collections import Counter

import numpy as np

from mitocount.base.errors import MitocountError
from mitocount.base.text import listed
from mitocount.scoring.schemes import Scheme, bundled_schemes, load_scheme
from mitocount.survival.columns import canonical, read_numbers, refuse
from mitocount.survival.counts import CaseCounts
from mitocount.survival.plan import Plan
from mitocount.survival.records import Records

CASE_TABLE_VERSION = 2
_OF_THE_TABLE = ("model", "method", "scheme", "scheme_area_mm2", "format_version")
_OF_EACH_COUNT = ("status", "withheld", "full_area", "at_least", "score")
_MAY_HIDE_MITOSES = ("small_area", "blur", "left_out", "poor_scan")
_DOUBTS = {
    "false_alarms": "false alarms alone could give the count",
    "no_outline": "all tissue was searched, as no tumour was outlined,",
}


def columns(plan: Plan) -> list[str]:
    return [*_OF_THE_TABLE, *(_beside(count, kind) for count in plan.all_counts for kind in _OF_EACH_COUNT)]


def _beside(count: str, kind: str) -> str:
    """`status` goes with `count`, and `status_grid` with `count_grid`."""
    named = count.casefold()
    if named in ("detector_count", "second_count") and kind in ("full_area", "withheld"):
        return kind  # they are of the same tissue
    return kind + named.removeprefix("count") if named.startswith("count") else f"{kind} of {named}"


def _cells(records: Records, column: str) -> np.ndarray:
    return np.array([canonical(cell) for cell in records.tables[0].text(column)])


def incomplete(records: Records, count: str) -> np.ndarray:
    return np.isin(_cells(records, _beside(count, "status")), ("incomplete", "failed", "not counted"))


def lower_bounds(records: Records, count: str) -> np.ndarray:
    """Where too little tumour was seen, or a review ended at the top score, there can only be more."""
    unseen = np.isin(_cells(records, _beside(count, "withheld")), _MAY_HIDE_MITOSES)
    is_small = _cells(records, _beside(count, "full_area")) == "no"
    return unseen | is_small | (_cells(records, _beside(count, "at_least")) == "yes")


def _schemes(records: Records) -> list[tuple[str, float | None]]:
    areas = read_numbers(records.tables[0], "scheme_area_mm2").tolist()
    pairs = zip(_cells(records, "scheme").tolist(), areas, strict=True)
    return [(name, None if math.isnan(area) else area) for name, area in pairs if name]


def _scheme_mix(records: Records) -> str | None:
    return _mix([f"{name} in {area:g} mm²" if area else name for name, area in _schemes(records)])


def _mix(values: list[str]) -> str | None:
    times = Counter(filter(None, values))
    return listed(f"{value} ({times[value]})" for value in sorted(times)) if len(times) > 1 else None


def choose_scheme(records: Records, plan: Plan) -> Scheme:
    """The one asked for, else the table's."""
    table, stated = records.tables[0], _schemes(records)
    newer = read_numbers(table, "format_version") > CASE_TABLE_VERSION
    refuse(table, "format_version", newer, "needs a newer mitocount", "Upgrade it")
    name, area_mm2 = stated[0] if stated else ("nottingham", None)
    mix, path = _scheme_mix(records), table.path
    if plan.scheme:
        scheme = load_scheme(plan.scheme)
        return load_scheme(
            scheme, plan.area_mm2 or (None if mix or canonical(scheme.name) != name else area_mm2)
        )
    if mix:
        raise MitocountError(
            path, f"its counts mix the schemes {mix}", "Keep one with --include, or score all by one --scheme"
        )
    if name not in bundled_schemes():
        raise MitocountError(path, f"its scheme {name!r} is not a bundled one", "Give its file with --scheme")
    return load_scheme(name, plan.area_mm2 or area_mm2)


def check_scores(records: Records, plan: Plan, count: str, counts: CaseCounts) -> None:
    """A user's scheme may bear a bundled one's name, and have other bands."""
    table, column = records.tables[0], _beside(count, "score")
    if _schemes(records) and not (plan.scheme or plan.area_mm2):
        differs = np.abs(read_numbers(table, column) - counts.scores) > 0
        refuse(table, column, differs, "is not the bundled scheme's score", "Name the scheme with --scheme")


def notices(records: Records, plan: Plan) -> list[str]:
    mixes = {
        "The counts mix the models": _mix(records.tables[0].text("model")),
        "The counts mix the schemes": _scheme_mix(records),
    }
    if "count" in map(str.casefold, plan.all_counts):
        mixes["count mixes the hotspot methods"] = _mix(records.tables[0].text("method"))
    found = []
    for count in plan.all_counts:
        statuses = [s for s in _cells(records, _beside(count, "status")) if s in ("reviewed", "unreviewed")]
        mixes[f"{count} mixes the statuses"] = _mix(statuses)
        for reason, doubt in _DOUBTS.items():
            if doubted := (_cells(records, _beside(count, "withheld")) == reason).sum():
                found.append(
                    f"{count}: {doubt} in {doubted} of the cases, whose score was withheld. They stay in, as "
                    "leaving them out could bias the study; --include withheld=no drops them."
                )
    return [f"{text} {mix}." for text, mix in mixes.items() if mix] + found
