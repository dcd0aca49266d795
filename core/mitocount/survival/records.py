"""One row for each case, from one table or from two that are joined on the case's id."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mitocount.base.errors import MitocountError
from mitocount.base.text import listed
from mitocount.tables.table import Table, read_table

MAX_CASES = 20_000
_ID_HEADINGS = (
    *("case id", "case number", "case no", "case nr", "patient id", "patient number", "patient no"),
    *("patient nr", "patient", "subject id", "subject", "bcr patient barcode", "id"),
)


@dataclass(frozen=True)
class Records:
    """Tables whose rows are the same cases, in the same order. The first holds the counts."""

    cases: list[str]
    tables: tuple[Table, ...]
    id_heading: str = ""

    def take(self, rows: Sequence[int]) -> "Records":
        return Records([self.cases[row] for row in rows], tuple(table.take(rows) for table in self.tables))

    def holding(self, column: str, *, clinical: bool = True) -> Table:
        """Both may have such a column as `status`, so the caller says which it expects it in."""
        for table in reversed(self.tables) if clinical else self.tables:
            if column in table:
                return table
        paths = " and ".join(str(table.path) for table in self.tables)
        raise MitocountError(paths, f"no column is headed {column!r}", "Check the name")


def read_cases(
    path: Path,
    case: str | None,
    wanted: Sequence[str],
    optional: Sequence[str],
    joined_by: str | Literal[False],
) -> tuple[Records, bool]:
    """Also whether the table has ids. One that no option has `joined_by` them may go by line numbers."""
    key = case or "case"
    ids = {key: () if case else _ID_HEADINGS}
    table = read_table(path, {}, {**dict.fromkeys(wanted, ()), **ids}, most_rows=MAX_CASES)
    table = table.with_columns(dict.fromkeys(optional, ()))
    option = joined_by or "--case"
    if key not in table and (case or joined_by):
        raise MitocountError(
            path,
            f"no column is headed {case!r}" if case else "no column of ids is headed case, patient or id",
            f"Give {option} one of {listed(filter(None, table.header), 30)}",
        )
    if not table.lines:
        raise MitocountError(path, "it has no rows below its header", "Add a row for each case")
    if key not in table:
        return Records([f"line {line}" for line in table.lines], (table,)), False
    cases = table.text(key)
    twice = [name for name, times in Counter(filter(None, cases)).items() if times > 1]
    if twice:
        lines = listed(str(line) for line, name in zip(table.lines, cases, strict=True) if name == twice[0])
        raise MitocountError(
            path,
            f"duplicate cases in {table.heading(key)!r}: {listed(twice)} (the first on lines {lines})",
            f"Keep one row for each case, or name the column of ids with {option}",
        )
    return Records(cases, (table,), table.heading(key)), True


def match(ours: list[str], theirs: list[str]) -> dict[int, int]:
    """Rows with the same id. Spreadsheets drop leading zeros, so 007 also meets 7 if no other id could."""
    places = {case: row for row, case in enumerate(theirs) if case}
    pairs = {row: places[case] for row, case in enumerate(ours) if case in places}
    ours_loosely, theirs_loosely = _unique_loosely(ours), _unique_loosely(theirs)
    for key in ours_loosely.keys() & theirs_loosely.keys():
        pairs[ours_loosely[key]] = theirs_loosely[key]
    return dict(sorted(pairs.items()))


def _unique_loosely(cases: list[str]) -> dict[str, int]:
    keys = [re.sub(r"^0+(?=\d+$)", "", unicodedata.normalize("NFC", case).casefold()) for case in cases]
    times = Counter(keys)
    return {key: row for row, key in enumerate(keys) if key and times[key] == 1}
