"""A project's results by slide and by case, as the commands show them."""

from collections import defaultdict
from collections.abc import Sequence

from mitocount.base.errors import MitocountError
from mitocount.base.text import aligned, listed
from mitocount.results.cases import Case, case_of
from mitocount.results.result import Result
from mitocount_bridge.projects.results import Outcome

Row = dict[str, object]

_COUNT = (
    "status",
    "count",
    "count_least",
    "count_most",
    "area_mm2",
    "score",
    "least_score",
    "withheld",
    "scheme",
)
_OF_SLIDES = ("slide", "case", *_COUNT, "region", "confirmed", "rejected", "reviewer", "model", "error")
_OF_CASES = ("case", "slides", *_COUNT, "hotspot_slide", "error")


def _count(counted: Result | Case, scheme: str) -> Row:
    least, most = counted.count_range or (counted.count, counted.count)
    shared = {key: getattr(counted, key) for key in _COUNT if key in Case.model_fields}
    return {**shared, "count_least": least, "count_most": most, "scheme": scheme}


def slide_row(outcome: Outcome) -> Row:
    row: Row = dict.fromkeys(_OF_SLIDES) | {"slide": outcome.image.unique_name, "case": outcome.image.case}
    if (result := outcome.result) is None:
        return row | (
            {"status": "failed", "error": str(outcome.error)} if outcome.error else {"status": "not counted"}
        )
    verdicts = [each.verdict for each in result.figures]
    return row | {
        **_count(result, result.scheme.name),
        "region": result.region.source,
        "confirmed": verdicts.count("confirmed"),
        "rejected": verdicts.count("rejected"),
        "reviewer": result.submission.reviewer if result.submission else None,
        "model": result.model.name,
    }


def case_rows(outcomes: Sequence[Outcome]) -> list[Row]:
    cases = defaultdict(list)
    for outcome in outcomes:
        cases[outcome.image.case].append(outcome)
    return [
        dict.fromkeys(_OF_CASES) | {"case": name, "slides": len(slides)} | _case(slides)
        for name, slides in cases.items()
    ]


def _case(slides: Sequence[Outcome]) -> Row:
    """A slide that was not counted could hold the highest count, so its case gets none."""
    if lacking := [each.image.name for each in slides if each.result is None]:
        return {"status": "incomplete", "error": f"no count for {', '.join(lacking)}"}
    results = [each.result for each in slides if each.result]
    try:
        case = case_of(results)
    except MitocountError as error:
        return {"status": "failed", "error": str(error)}
    return {**_count(case, results[0].scheme.name), "hotspot_slide": case.slide}


def summary_text(outcomes: Sequence[Outcome]) -> str:
    def shown(name: str, rows: Sequence[Row]) -> str:
        return aligned(
            [[name.title(), "Count", "mm²", "Score", "Status"], *([r[name], *_cells(r)] for r in rows)]
        )

    results = [each.result for each in outcomes if each.result]
    parts = [shown("slide", list(map(slide_row, outcomes)))]
    if len(cases := case_rows(outcomes)) < len(outcomes):
        parts.append(shown("case", cases))
    lines = [f"Scheme: {each}" for each in dict.fromkeys(result.scheme.describe() for result in results)]
    if bare := [each.image.name for each in outcomes if each.result and not each.result.region.outline]:
        lines.append(f"No tumour outline, so all tissue was counted: {listed(bare)}")
    for each in outcomes:
        if each.error:
            lines.append(f"Failed: {each.image.name}: {str(each.error).removeprefix(f'{each.image.name}: ')}")
    return "\n\n".join([*parts, "\n".join(lines)]).rstrip()


def _cells(row: Row) -> list[object]:
    if row["area_mm2"] is None:
        return ["-", "-", "-", row["status"]]
    count = f"{row['count_least']} to {row['count_most']}" if row["count"] is None else row["count"]
    withheld = f"withheld ({str(row['withheld']).replace('_', ' ')}), at least {row['least_score']}"
    score = f"{row['score']}{'' if row['status'] == 'reviewed' else ', provisional'}"
    return [count, f"{row['area_mm2']:.2f}", withheld if row["withheld"] else score, row["status"]]
