"""Which patient each slide is of."""

from pathlib import Path
from typing import NamedTuple

from mitocount.annotations.images import image_key
from mitocount.base.errors import MitocountError
from mitocount.base.text import case_key, plain
from mitocount.datasets.layout import FOLDS
from mitocount.tables.table import read_table

TEST = 0  # the hold-out set, among the folds' numbers
CASE_COLUMNS = {
    "slide": ("file", "image", "filename"),
    "case": ("case id", "patient", "patient id", "case number", "case no", "subject id", "subject"),
}
_TUMOR_HEADINGS = ("tumour", "tumor type", "tumour type", "tissue")


class CaseRow(NamedTuple):
    case: str
    scanner: str = ""
    group: int | None = None  # a fold or TEST, where the user chose one
    tumor: str = ""

    @property
    def fold(self) -> int:
        return self.group or 0


def read_case_table(path: Path) -> dict[str, CaseRow]:
    """By the `image_key` of each slide."""
    table = read_table(
        path, CASE_COLUMNS, {"scanner": (), "fold": ("split", "set"), "tumor": _TUMOR_HEADINGS}
    )
    groups = {"": None, "test": TEST, "holdout": TEST} | {
        f"{word}{k}": k for k in FOLDS for word in ("", "fold")
    }
    rows: dict[str, CaseRow] = {}
    spellings: dict[str, str] = {}  # the first one stands
    columns = map(table.text, ("slide", "case", "scanner", "fold", "tumor"))
    for row, (slide, case, scanner, fold, tumor) in enumerate(zip(*columns, strict=True)):
        if (fold := plain(fold.removesuffix(".0"))) not in groups:
            raise table.fault("fold", row, "is unknown", "Use 1, 2, 3, test or nothing")
        scanner, tumor = (spellings.setdefault(plain(each), each) for each in (scanner, tumor))
        stated = CaseRow(spellings.setdefault(f"case {case_key(case)}", case), scanner, groups[fold], tumor)
        if not case:
            raise table.fault("slide", row, "has no case", "Name its patient")
        if rows.setdefault(image_key(slide), stated) != stated:
            raise table.fault("slide", row, "has an earlier row that differs", "Keep one of them")
    if not rows:
        raise MitocountError(path, "it lists no slide", "Add a row for each")
    return rows
