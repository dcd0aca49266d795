"""A project's results in the tables that `batch` writes and `survival` reads."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from mitocount.errors import MitocountError
from mitocount.files import write_files
from mitocount_bridge.projects.results import Outcome
from mitocount_bridge.projects.summary import case_rows


def write_tables(outcomes: Sequence[Outcome], folder: str | Path) -> list[Path]:
    """slides.csv and cases.csv. Tables of those names that hold other columns are left alone."""
    # Only now, since batch reads projects.
    from mitocount_bridge.batch.jobs import Job, Recipe, Setup
    from mitocount_bridge.batch.receipts import Receipt
    from mitocount_bridge.batch.tables import Counted, case_table, check_replaceable, slide_table

    class InProject(Job):
        def folder(self, out: Path) -> Path:
            return Path("data", self.slide.name)

    # The tables read only these parts of a receipt and a recipe.
    def counted(each: Outcome) -> Counted:
        fault = each.error or MitocountError(
            each.image.name, "it is not counted", "Run 'mitocount project count'"
        )
        receipt = each.result and cast(Any, Receipt).model_construct(summary=each.result, by_method={})
        return Counted(InProject(each.image.name, each.image.folder), each.image.case, receipt or fault)

    slides, setup = (
        list(map(counted, outcomes)),
        Setup(cast(Any, Recipe).model_construct(methods=()), Path(), None, None),
    )
    faults = {
        row["case"]: MitocountError(row["case"], str(row["error"]), "")
        for row in case_rows(outcomes)
        if row["error"]
    }
    cases = [replace(each, outcome=faults.get(each.case, each.outcome)) for each in slides]
    tables = {
        Path(folder, "slides.csv"): slide_table(slides, setup),
        Path(folder, "cases.csv"): case_table(cases, setup),
    }
    for path in tables:
        check_replaceable(path)
    write_files(tables)
    return list(tables)
