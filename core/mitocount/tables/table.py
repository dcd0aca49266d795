"""The one reader and writer of tables, CSV or Excel, as people and spreadsheets save them."""

import csv
import io
import math
from collections.abc import Collection, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from mitocount.base.errors import MitocountError
from mitocount.base.files import reading
from mitocount.tables.headers import Columns, Row, locate, read_delimited, read_sheet
from mitocount.tables.numbers import TypedNumber, is_number, parse_number, proven_mark, summary_word, sums_up
from mitocount.tables.workbooks import WORKBOOK_ENDINGS

# In this order, after a byte-order mark. Libraries that guess by statistics misread short tables.
_ENCODINGS = ["utf-8", "cp1252", "latin-1"]
_MOST_SUMMARIES = 5
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_MISSING = frozenset({"", "na", "n/a", "#n/a", "null", "none"})


@dataclass(frozen=True)
class Table:
    path: Path
    delimiter: str
    header: list[str]
    places: dict[str, int]  # in the header, of the wanted columns that it has
    lines: list[int]
    rows: list[list[str]]
    whole: "Table | None" = None  # of which this is some rows; all of it shows how numbers are written

    def __contains__(self, column: str) -> bool:
        return column in self.places

    def heading(self, column: str) -> str:
        return self.header[self.places[column]]

    def with_columns(self, optional: Columns) -> "Table":
        found = {column: places[0] for column, places in locate(self.header, optional).items()}
        return replace(self, places=self.places | found)

    def take(self, rows: Sequence[int]) -> "Table":
        lines, cells = [self.lines[row] for row in rows], [self.rows[row] for row in rows]
        return replace(self, lines=lines, rows=cells, whole=self.whole or self)

    def text(self, column: str) -> list[str]:
        """The column's cells, all empty if it is an optional one that the file lacks."""
        return self._cells(self.places[column]) if column in self else [""] * len(self.rows)

    def others(self) -> list[tuple[str, list[str]]]:
        """The heading and the cells of each column that was not asked for and holds anything."""
        rest = (place for place in range(len(self.header)) if place not in self.places.values())
        return [(self.header[place], cells) for place in rest if any(cells := self._cells(place))]

    def _cells(self, place: int) -> list[str]:
        cells = (row[place] if place < len(row) else "" for row in self.rows)
        return [c[1:] if c[:1] == "'" and c[1:].startswith(_FORMULA_STARTS) else c for c in cells]

    def numbers(
        self,
        column: str,
        *,
        missing: float | None = None,
        blanks: Collection[str] = _MISSING,
        remedy: str = "Correct or remove that row",
    ) -> list[float]:
        """The column as finite numbers. Cells among `blanks` are an error unless `missing` stands in."""
        if column not in self and missing is not None:
            return [missing] * len(self.rows)
        mark = (self.whole or self)._decimal_mark(column)
        values = []
        for row, cell in enumerate(self.text(column)):
            if missing is not None and cell.casefold() in blanks:
                values.append(missing)
            elif math.isfinite(value := parse_number(cell, mark)):
                values.append(value)
            else:
                raise self.fault(column, row, "is not a number", remedy)
        return values

    def fault(self, column: str, row: int, cause: str, remedy: str) -> MitocountError:
        cell = self.text(column)[row][:40]
        return MitocountError(
            self.path, f"line {self.lines[row]}: {self.heading(column)} {cell!r} {cause}", remedy
        )

    def _decimal_mark(self, column: str) -> str:
        cells = self.text(column)
        if mark := proven_mark(cells) or self._mark_elsewhere:
            return mark
        for row, cell in enumerate(cells):
            if isinstance(cell, TypedNumber):
                continue
            # Semicolons come from countries where a point groups thousands.
            if ("," in cell or ("." in cell and self.delimiter == ";")) and is_number(cell):
                raise self.fault(
                    column, row, "could hold decimals or thousands", "Save it without thousands separators"
                )
        return "."

    @cached_property
    def _mark_elsewhere(self) -> str | None:
        marks = {proven_mark(self.text(column)) for column in self.places} - {None}
        return marks.pop() if len(marks) == 1 else None


def read_table(
    path: Path,
    required: Columns,
    optional: Columns | None = None,
    *,
    most_rows: int | None = None,
    text: str | None = None,
) -> Table:
    """Read the named columns, whatever the separator, the letter case or the rows around the data.

    With `text`, the path only names the table.
    """
    wanted = {**required, **(optional or {})}
    with reading(path) if text is None else nullcontext():
        if path.suffix.lower() in WORKBOOK_ENDINGS:
            delimiter, (header, below) = "", read_sheet(path, required, wanted)
        else:
            file = io.StringIO(table_text(path) if text is None else text, newline=None)
            delimiter, header, below = read_delimited(path, file, required, wanted)
        rows = _data(path, header, below, most_rows)
    width = max(index for index, heading in enumerate(header) if heading) + 1
    for line, row in rows:
        if delimiter and len(row) > len(header) and any(row[width:]):
            raise MitocountError(
                path, f"line {line} has more cells than the header", f"Quote cells that hold {delimiter!r}"
            )
    places = {}
    for column, (place, *others) in locate(header, wanted).items():
        if others:
            raise MitocountError(path, f"two columns are headed {column!r}", "Rename one of them")
        places[column] = place
    return Table(path, delimiter, header, places, [line for line, _ in rows], [row for _, row in rows])


def table_text(path: Path) -> str:
    """Excel on Windows saves CSV as cp1252, and "Unicode text" as UTF-16."""
    from bs4 import UnicodeDammit

    with reading(path):
        content = path.read_bytes()
        return str(UnicodeDammit(content, user_encodings=_ENCODINGS).unicode_markup) if content else ""


def _data(path: Path, header: list[str], below: Iterable[Row], most_rows: int | None) -> list[Row]:
    """Without empty rows, repeats of the header, and the sums at the end."""
    filled = ((line, row) for line, row in below if any(row) and row != header)
    rows = list(islice(filled, most_rows and most_rows + _MOST_SUMMARIES + 1))
    data = [row for _, row in rows[:-_MOST_SUMMARIES]]
    data += [row for _, row in rows[-_MOST_SUMMARIES:] if not summary_word(row)]
    for _ in range(_MOST_SUMMARIES):
        if len(data) > 1 and summary_word(rows[-1][1]) and sums_up(rows[-1][1], data):
            rows.pop()
    if most_rows and len(rows) > most_rows:
        raise MitocountError(path, f"it is over the limit of {most_rows:,} rows", "Split the table")
    for line, row in rows:
        # Further right, such a word is more likely a value, as in a total mastectomy.
        if (word := summary_word(row)) and word == next(filter(None, row)):
            raise MitocountError(
                path, f"line {line}: {word!r} looks like a sum of other rows", "Remove that row, or rename it"
            )
    return rows


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]], delimiter: str = ",") -> str:
    """CSV in which no text can run as a spreadsheet formula."""
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell for cell in row]
        for row in (header, *rows)
    )
    # The writer leaves a lone carriage return unquoted, and it would end the row.
    return text.getvalue().replace("\r", " ")
