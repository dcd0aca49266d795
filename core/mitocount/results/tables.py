"""The slide table and the case table, which `survival` reads."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import get_args

from mitocount.base.errors import MitocountError
from mitocount.base.text import listed
from mitocount.hotspots.settings import Method
from mitocount.results.cases import Brief, Case, case_of
from mitocount.results.entries import Counted, Entry, by_case
from mitocount.tables.table import format_table, table_text

FORMAT_VERSION = 2
_COUNTED = ("count", "at_least", "score", "area_mm2", "full_area", "withheld", "status")
_FOUND = ("atypical", "unsure", "detector_count")
_READ = ("reader", "signed_on", "amendments", "second_reader", "second_count", "second_score")
_MADE_WITH = ("method", "model", "scheme", "scheme_area_mm2", "format_version")
_OF_TISSUE = ("region", "region_mm2", "denser_count", "denser_mm2", "mpp")
_OF_SLIDES = (*_OF_TISSUE, "folder", "error")
_OF_CASES = ("slides", "failed", "uncounted", "highest_slide", "report", "error")

Row = dict[str, object]


def slide_row(slide: Counted, methods: Sequence[str] = ()) -> Row:
    row: Row = {"slide": slide.name, "case": slide.case}
    if slide.outcome is None:
        return row | _without_count("not counted", methods)
    if (entry := slide.entry) is None:
        return row | _without_count("failed", methods) | {"error": str(slide.outcome)}
    where = {name: getattr(entry, name) for name in _OF_TISSUE}
    return row | _counts([entry], methods) | where | {"folder": slide.folder.as_posix()}


def case_row(slides: Sequence[Counted], methods: Sequence[str] = ()) -> Row:
    """A slide without a count may be the highest, so the others then say nothing."""
    row: Row = {
        "case": slides[0].case,
        "slides": len(slides),
        "failed": sum(isinstance(each.outcome, MitocountError) for each in slides),
        "uncounted": sum(each.outcome is None for each in slides),
    }
    if lacking := [each.name for each in slides if not each.entry]:
        return row | _without_count("incomplete", methods) | {"error": f"no count for {listed(lacking)}"}
    try:
        return row | _counts([each.entry for each in slides if each.entry], methods)
    except MitocountError as error:
        return row | _without_count("incomplete", methods) | {"error": f"{error.cause}. {error.remedy}"}


def _without_count(status: str, methods: Sequence[str]) -> Row:
    return dict.fromkeys(["status", *(f"status_{method}" for method in methods)], status)


def _counts(entries: Sequence[Entry], methods: Sequence[str]) -> Row:
    briefs = [each.brief for each in entries]
    case, times = case_of(briefs), [each.submission.time for each in briefs if each.submission]
    row = _scored(case) | {
        "atypical": case.atypical_count,
        "unsure": case.unsure_count,
        "detector_count": case.detector_count,
        "reader": _readers(briefs),
        "signed_on": max(times).date().isoformat() if times else None,
        "amendments": sum(len(each.earlier_submissions) for each in briefs),
        "highest_slide": case.slide,
        "method": " ".join(sorted({each.method for each in entries})),
        "model": "; ".join(sorted({each.model for each in entries})),
        "scheme": case.scheme.name,
        "scheme_area_mm2": case.scheme.area_mm2,
    }
    # A second reading says something of a case only if it took in the highest slide.
    if any(each.second and each.brief.slide == case.slide for each in entries):
        seconds = [each.second for each in entries if each.second]
        best = max(seconds, key=lambda each: each.least_count)
        row |= {"second_reader": _readers(seconds), "second_count": _count(best), "second_score": best.score}
    for method in methods:
        alone = case_of([each.by_method[method] for each in entries])
        row |= {f"{name}_{method}": cell for name, cell in _scored(alone).items()}
    return row


def _scored(case: Case) -> Row:
    return {
        "count": _count(case),
        "at_least": "yes" if case.at_least else "no",
        "score": case.score,
        "area_mm2": case.area_mm2,
        "full_area": "yes" if case.full_area else "no",
        "withheld": case.withheld or "no",
        "status": case.status,
    }


def _count(case: Case) -> object:
    """Version 0.2.0 could sign a range."""
    return "{} to {}".format(*case.count_range) if case.count_range else case.count


def _readers(briefs: Iterable[Brief]) -> str | None:
    return "; ".join(dict.fromkeys(each.submission.reviewer for each in briefs if each.submission)) or None


def slide_table(slides: Sequence[Counted], methods: Sequence[str] = ()) -> str:
    return _format(("slide", "case"), _OF_SLIDES, [slide_row(each, methods) for each in slides], methods)


def case_table(
    slides: Sequence[Counted], methods: Sequence[str] = (), reports: Mapping[str, Path] | None = None
) -> str:
    places = {case: path.as_posix() for case, path in (reports or {}).items()}
    rows = [case_row(each, methods) | {"report": places.get(case)} for case, each in by_case(slides).items()]
    return _format(("case",), _OF_CASES, rows, methods)


def _format(first: Sequence[str], more: Sequence[str], rows: Sequence[Row], methods: Sequence[str]) -> str:
    by_method = [f"{name}_{method}" for method in methods for name in _COUNTED]
    header = [*first, *_COUNTED, *_FOUND, *_READ, *by_method, *more, *_MADE_WITH]
    versioned = ({**row, "format_version": FORMAT_VERSION} for row in rows)
    return format_table(header, ([row.get(name) for name in header] for row in versioned))


def check_replaceable(path: Path) -> None:
    """A manifest may be called slides.csv too, and people add their own columns to cases.csv."""
    if path.exists():
        headings = {cell.strip('" ') for cell in re.split("[,;\t]", table_text(path).partition("\n")[0])}
        ours = {"slide", "case", *_COUNTED, *_MADE_WITH, *_OF_SLIDES, *_OF_CASES}
        ours |= {f"{name}_{method}" for name in _COUNTED for method in get_args(Method)}
        # A table of format 1 had none of these, so there a user added them.
        if "at_least" in headings:
            ours |= {*_FOUND, *_READ}
        if not {"format_version"} <= headings <= ours:
            raise MitocountError(
                path, "it holds columns that mitocount did not write", "Move it, or change --out"
            )
