"""A project's results in the tables that `batch` writes and `survival` reads."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mitocount.base.errors import MitocountError
from mitocount.base.files import write_files
from mitocount.results.tables import Counted, case_table, check_replaceable, slide_table
from mitocount_bridge.projects.results import Outcome
from mitocount_bridge.projects.summary import case_rows


def write_tables(outcomes: Sequence[Outcome], folder: str | Path) -> list[Path]:
    """slides.csv and cases.csv. Tables of those names that hold other columns are left alone."""

    def counted(each: Outcome) -> Counted:
        image = each.image
        fault = each.error or MitocountError(image.name, "it is not counted", "Run 'mitocount project count'")
        return Counted(image.unique_name, image.case, Path("data", image.folder.name), each.result or fault)

    slides = list(map(counted, outcomes))
    faults = {
        row["case"]: MitocountError(row["case"], str(row["error"]), "")
        for row in case_rows(outcomes)
        if row["error"]
    }
    cases = [replace(each, outcome=faults.get(each.case, each.outcome)) for each in slides]
    tables = {
        Path(folder, "slides.csv"): slide_table(slides),
        Path(folder, "cases.csv"): case_table(cases),
    }
    for path in tables:
        check_replaceable(path)
    write_files(tables)
    return list(tables)
