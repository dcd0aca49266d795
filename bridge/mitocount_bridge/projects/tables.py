"""A cohort's tables and case reports, of a project and of a batch alike."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from mitocount.base.files import names_a_device, write_files
from mitocount.report.case_report import case_report
from mitocount.results.entries import Counted, by_case
from mitocount.results.folder import REPORT_FILE
from mitocount.results.tables import case_table, check_replaceable, slide_table
from mitocount.results.worklist import CaseSlide
from mitocount_bridge.projects.results import Outcome, with_whole_cases

TABLES = ("slides.csv", "cases.csv")
CASES_FOLDER = "cases"


def write_tables(outcomes: Sequence[Outcome], folder: str | Path) -> list[Path]:
    """slides.csv and cases.csv, and a report for each case. Tables with other columns are left alone."""
    return write_cohort([each.counted for each in with_whole_cases(outcomes)], Path(folder))


def write_cohort(
    slides: Sequence[Counted], folder: Path, methods: Sequence[str] = (), *, has_reports: bool = False
) -> list[Path]:
    """Where slides have reports, a case's leads to them, and a case of one slide needs no other."""
    tables, files, reports = [folder / name for name in TABLES], {}, dict[str, Path]()
    for path in tables:
        check_replaceable(path)
    cases = by_case(slides)
    spellings = Counter(map(str.casefold, cases))  # a and A are one file on Windows
    for case, members in cases.items():
        own = {each.name: each.folder / REPORT_FILE for each in members if has_reports and each.entry}
        report = Path(CASES_FOLDER, f"{file_name(f'case-{case}', spellings[case.casefold()] > 1)}.html")
        # A report from when the case had more slides must not go on giving their count.
        if has_reports and len(members) == 1 and not (folder / report).exists():
            reports.update(zip([case], own.values(), strict=False))
            continue
        reports[case] = report
        listed = [CaseSlide(name=e.name, case=case, brief=e.entry and e.entry.brief) for e in members]
        links = {name: f"../{path.as_posix()}" for name, path in own.items()}
        files[folder / report] = case_report(listed, links=links)
    texts = slide_table(slides, methods), case_table(slides, methods, reports)
    write_files(files | dict(zip(tables, texts, strict=True)))
    return tables


def file_name(name: str, has_namesake: bool = False) -> str:
    """It depends on the name alone, so that adding slides moves no result."""
    if re.fullmatch(r"\w[\w.-]{0,80}\w", name, re.ASCII) and not (has_namesake or names_a_device(name)):
        return name
    readable = re.sub(r"[^\w-]+", "_", name, flags=re.ASCII)[-60:]
    return f"{readable}-{hashlib.sha256(name.encode(errors='backslashreplace')).hexdigest()[:8]}"
