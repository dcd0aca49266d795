"""A project's results by slide and by case, as the commands show them."""

from collections.abc import Mapping, Sequence
from typing import Any

from mitocount.base.text import aligned, case_key, listed
from mitocount.results import tables
from mitocount.results.cases import Case, case_of
from mitocount.results.entries import Counted, by_case
from mitocount.results.tables import Row
from mitocount.scoring.schemes import load_scheme
from mitocount_bridge.projects.results import Outcome, with_whole_cases

_AS_IN_TABLES = (
    *("status", "scheme", "atypical", "unsure", "detector_count"),
    *("second_reader", "second_count", "second_score", "error"),
)
_COUNT = ("count", "at_least", "count_least", "count_most", "area_mm2", "score", "least_score", "withheld")


def _shared(row: Row, counted: Case | None) -> Row:
    """The tables' cells, with numbers and nulls where those have words."""
    shared = {key: row.get(key) for key in _AS_IN_TABLES} | {"reviewer": row.get("reader")}
    if counted is None:
        return dict.fromkeys(_COUNT) | shared
    least, most = counted.count_range or (counted.count, None if counted.at_least else counted.count)
    derived = {"count_least": least, "count_most": most}
    return {key: derived[key] if key in derived else getattr(counted, key) for key in _COUNT} | shared


def slide_row(outcome: Outcome) -> Row:
    result, entry = outcome.result, outcome.counted.entry
    figures = result.figures if result else ()
    return {
        "slide": outcome.image.unique_name,
        "case": outcome.image.case,
        **_shared(tables.slide_row(outcome.counted), entry.brief if entry else None),
        "region": result and result.region.source,
        "confirmed": result and sum(each.is_confirmed for each in figures),
        "rejected": result and sum(each.verdict == "rejected" for each in figures),
        "model": result and result.model.name,
    }


def case_rows(outcomes: Sequence[Outcome]) -> list[Row]:
    return list(map(_case_row, by_case([each.counted for each in with_whole_cases(outcomes)]).values()))


def _case_row(slides: Sequence[Counted]) -> Row:
    row = tables.case_row(slides)
    case = None if "error" in row else case_of([each.entry.brief for each in slides if each.entry])
    return {
        **{key: row[key] for key in ("case", "slides", "failed", "uncounted")},
        **_shared(row, case),
        "hotspot_slide": row.get("highest_slide"),
    }


def summary_text(outcomes: Sequence[Outcome], cases: Sequence[Row], more: Sequence[str] = ()) -> str:
    def shown(name: str, rows: Sequence[Row]) -> str:
        header = [name.title(), "Count", "mm²", "Score", "Detector", "Status"]
        return aligned([header, *([row[name], *_cells(row)] for row in rows)])

    parts = [shown("slide", list(map(slide_row, outcomes)))]
    if any(row["slides"] != 1 for row in cases):
        parts.append(shown("case", cases))
    lines = notes_on([each.counted for each in outcomes]) + list(more)
    for each in outcomes:
        if each.error:
            lines.append(f"Failed: {each.image.name}: {str(each.error).removeprefix(f'{each.image.name}: ')}")
    return "\n\n".join([*parts, "\n".join(lines)]).rstrip()


def notes_on(slides: Sequence[Counted]) -> list[str]:
    """What a reader of the counts must know, after a batch too."""
    entries = {each.name: each.entry for each in slides if each.entry}
    lines = [f"Scheme: {each}" for each in dict.fromkeys(e.brief.scheme.describe() for e in entries.values())]
    if bare := [name for name, each in entries.items() if each.region == "tissue" and not each.all_tumor]:
        lines.append(f"No tumour outline, so all tissue was counted: {listed(bare)}")
        if any(entries[name].brief.withheld == "no_outline" for name in bare):
            lines.append("Without an outline, a score needs a review or --all-tumor.")
    if denser := [name for name, each in entries.items() if each.denser_count]:
        lines.append(f"A piece that is too small to count is denser than the hotspot: {listed(denser)}")
    signed_as = {name: each.brief.case for name, each in entries.items() if each.brief.submission}
    if refiled := [e.name for e in slides if case_key(signed_as.get(e.name) or e.case) != case_key(e.case)]:
        lines.append(f"Signed under another case, which their reports still name: {listed(refiled)}")
    whole = [
        members for members in by_case(slides).values() if len(members) > 1 and all(e.entry for e in members)
    ]
    if mixed := [members[0].case for members in whole if "error" in tables.case_row(members)]:
        lines.append(
            f"No count for cases whose slides differ in their scheme; give --scheme: {listed(mixed)}"
        )
    return lines


def not_applied(slides: Sequence[Counted], given: Mapping[str, Any]) -> list[str]:
    """Where a run over many slides did not do what its options say."""
    entries = {each.name: each.entry for each in slides if each.entry}
    signed = [name for name, each in entries.items() if each.brief.submission]
    mpp, scheme, area = given["mpp"], given["scheme"] and load_scheme(given["scheme"]).name, given["area_mm2"]
    notes = {
        "Signed, so left as they are (see --amend)": [] if given["amend"] else signed,
        "The scheme stays that of the case's signed slides (see --amend)": [
            name
            for name, each in entries.items()
            if not each.brief.submission
            and (
                scheme not in (None, each.brief.scheme.name) or area not in (None, each.brief.scheme.area_mm2)
            )
        ],
        "--mpp was not used for slides with a pixel size of their own": [
            name for name, each in entries.items() if mpp and abs(each.mpp / mpp - 1) > 0.05
        ],
    }
    return [f"{note}: {listed(names)}" for note, names in notes.items() if names]


def _cells(row: Row) -> list[object]:
    if row["area_mm2"] is None:
        return ["-", "-", "-", "-", row["status"]]
    count = f"{row['count_least']} to {row['count_most']}" if row["count"] is None else row["count"]
    score = f"{row['score']}{'' if row['status'] == 'reviewed' else ', provisional'}"
    return [
        f"at least {count}" if row["at_least"] else count,
        f"{row['area_mm2']:.2f}",
        f"withheld ({str(row['withheld']).replace('_', ' ')})" if row["withheld"] else score,
        "-" if row["detector_count"] is None else row["detector_count"],
        f"signed by {row['reviewer']}" if row["status"] == "reviewed" else row["status"],
    ]
