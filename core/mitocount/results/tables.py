"""The slide table and the case table, which `survival` reads."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

from mitocount.base.errors import MitocountError
from mitocount.base.files import read_text
from mitocount.hotspots.settings import Method
from mitocount.results.cases import Case, case_of
from mitocount.results.result import Result
from mitocount.tables.table import format_table

FORMAT_VERSION = 1
_COUNTED = ("count", "score", "area_mm2", "full_area", "withheld", "status")
_MADE_WITH = ("method", "model", "scheme", "scheme_area_mm2", "format_version")
_OF_SLIDES = ("region", "region_mm2", "mpp", "folder", "error")
_OF_CASES = ("slides", "failed", "highest_slide")

Row = dict[str, object]


@dataclass(frozen=True)
class Counted:
    name: str
    case: str
    folder: Path
    outcome: Result | MitocountError
    by_method: Mapping[str, Result] = field(default_factory=dict)


def slide_table(slides: Sequence[Counted], methods: Sequence[str] = ()) -> str:
    rows = []
    for each in slides:
        row: Row = {"slide": each.name, "case": each.case, **_counts([each], methods, "failed")}
        if isinstance(result := each.outcome, Result):
            row |= {
                "region": result.region.source,
                "region_mm2": result.region.area_mm2,
                "mpp": round(float(result.pixel_size.um.mean()), 6),
                "folder": each.folder.as_posix(),
            }
        else:
            row["error"] = str(each.outcome)
        rows.append(row)
    return _format(("slide", "case"), _OF_SLIDES, rows, methods)


def case_table(slides: Sequence[Counted], methods: Sequence[str] = ()) -> str:
    cases = defaultdict(list)
    for each in slides:
        cases[each.case].append(each)
    rows = [
        {
            "case": case,
            "slides": len(members),
            "failed": sum(isinstance(each.outcome, MitocountError) for each in members),
            **_counts(members, methods, "incomplete"),
        }
        for case, members in cases.items()
    ]
    return _format(("case",), _OF_CASES, rows, methods)


def _counts(members: Sequence[Counted], methods: Sequence[str], if_failed: str) -> Row:
    """The failed slide may be the one with the highest count, so the others say nothing."""
    named = [(each.name, each.outcome) for each in members if isinstance(each.outcome, Result)]
    if len(named) < len(members):
        return dict.fromkeys(["status", *(f"status_{method}" for method in methods)], if_failed)
    # By the tables' names, since files in two folders may share one.
    results = [each.but(slide=each.slide.but(name=name)) for name, each in named]
    case, model, scheme = case_of(results), results[0].model, results[0].scheme
    row = _scored(case, results) | {
        "highest_slide": case.slide,
        "method": " ".join(sorted({each.hotspot.method for each in results})),
        "model": f"{model.name} {model.sha256[:12]}",
        "scheme": scheme.name,
        "scheme_area_mm2": scheme.area_mm2,
    }
    for method in methods:
        results = [each.by_method[method] for each in members]
        row |= {f"{name}_{method}": cell for name, cell in _scored(case_of(results), results).items()}
    return row


def _scored(case: Case, results: Sequence[Result]) -> Row:
    # Only a full area has a reported count. A range has none, and needs none, as it is never a number.
    is_full = any(
        each.reported_count is not None or (each.count_range and not each.withheld) for each in results
    )
    return {
        "count": "{} to {}".format(*case.count_range) if case.count_range else case.count,
        "score": case.score,
        "area_mm2": case.area_mm2,
        "full_area": "yes" if is_full else "no",
        "withheld": case.withheld or "no",
        "status": case.status,
    }


def _format(first: Sequence[str], more: Sequence[str], rows: Sequence[Row], methods: Sequence[str]) -> str:
    by_method = [f"{name}_{method}" for method in methods for name in _COUNTED]
    header = [*first, *_COUNTED, *by_method, *more, *_MADE_WITH]
    versioned = ({**row, "format_version": FORMAT_VERSION} for row in rows)
    return format_table(header, ([row.get(name) for name in header] for row in versioned))


def check_replaceable(path: Path) -> None:
    """A manifest may be called slides.csv too, and people add their own columns to cases.csv."""
    if path.exists():
        headings = {cell.strip('" ') for cell in re.split("[,;\t]", read_text(path).partition("\n")[0])}
        ours = {"slide", "case", *_COUNTED, *_MADE_WITH, *_OF_SLIDES, *_OF_CASES}
        ours |= {f"{name}_{method}" for name in _COUNTED for method in get_args(Method)}
        if not {"format_version"} <= headings <= ours:
            raise MitocountError(
                path, "it holds columns that mitocount did not write", "Move it, or change --out"
            )
