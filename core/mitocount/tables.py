"""The one reader and writer of tables, CSV or Excel, as people and spreadsheets save them."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from mitocount.errors import MitocountError
from mitocount.files import read_text
from mitocount.workbooks import WORKBOOK_ENDINGS, TypedNumber, read_workbook

_DELIMITERS = ",;\t| "
_HEADER_WITHIN_LINES = 50
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_MISSING = frozenset({"", "na", "n/a", "#n/a", "null", "none"})
_GROUP_SPACES = str.maketrans("\u2212", "-", " '\u00a0\u202f\u2019")
# A number, keyed by its decimal mark; the other mark may group thousands.
_NUMBER = {
    mark: re.compile(rf"[+-]?(\d*|[1-9]\d{{0,2}}(\{group}\d{{3}})+)(\{mark}\d*)?([eE][+-]?\d+)?")
    for mark, group in (".,", ",.")
}

# For each column that the caller wants, the other headings that it goes by.
Columns = Mapping[str, Sequence[str]]
_Rows = list[tuple[int, list[str]]]


def plain(name: str) -> str:
    """A heading or class name without letter case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFC", name).casefold().replace("\u03bc", "u"))


@dataclass(frozen=True)
class Table:
    path: Path
    delimiter: str
    lines: list[int]
    headings: dict[str, str]
    cells: dict[str, list[str]]
    whole: "Table | None" = None  # of which this is some rows; all of it shows how numbers are written

    def __contains__(self, column: str) -> bool:
        return column in self.cells

    def take(self, rows: Sequence[int]) -> "Table":
        cells = {column: [cells[row] for row in rows] for column, cells in self.cells.items()}
        return replace(self, lines=[self.lines[row] for row in rows], cells=cells, whole=self.whole or self)

    def text(self, column: str) -> list[str]:
        """The column's cells, all empty if it is an optional one that the file lacks."""
        cells = self.cells.get(column, [""] * len(self.lines))
        return [c[1:] if c[:1] == "'" and c[1:].startswith(_FORMULA_STARTS) else c for c in cells]

    def numbers(
        self, column: str, *, missing: float | None = None, blanks: Collection[str] = _MISSING
    ) -> list[float]:
        """The column as finite numbers. Cells among `blanks` are an error unless `missing` stands in."""
        mark = (self.whole or self)._decimal_mark(column)
        values = []
        for row, cell in enumerate(self.text(column)):
            if missing is not None and cell.casefold() in blanks:
                values.append(missing)
            elif math.isfinite(value := parse_number(cell, mark)):
                values.append(value)
            else:
                raise self.fault(column, row, "is not a finite number", "Correct or remove that row")
        return values

    def fault(self, column: str, row: int, cause: str, remedy: str) -> MitocountError:
        cell = self.cells[column][row][:40]
        return MitocountError(
            self.path, f"line {self.lines[row]}: {self.headings[column]} {cell!r} {cause}", remedy
        )

    def _decimal_mark(self, column: str) -> str:
        cells = self.text(column)
        if mark := _proven_mark(cells) or self._mark_elsewhere:
            return mark
        for row, cell in enumerate(cells):
            if isinstance(cell, TypedNumber):
                continue
            # Semicolons come from countries where a point groups thousands.
            if _NUMBER["."].fullmatch(cell) and ("," in cell or ("." in cell and self.delimiter == ";")):
                raise self.fault(
                    column, row, "could hold decimals or thousands", "Save it without thousands separators"
                )
        return "."

    @cached_property
    def _mark_elsewhere(self) -> str | None:
        marks = {_proven_mark(cells) for cells in self.cells.values()} - {None}
        return marks.pop() if len(marks) == 1 else None


def parse_number(cell: str, mark: str) -> float:
    """NaN if the cell is no number with that decimal mark."""
    if isinstance(cell, TypedNumber):
        return float(cell)
    cell = cell.translate(_GROUP_SPACES)
    try:
        value = float(cell.replace("," if mark == "." else ".", "").replace(mark, "."))
    except ValueError:
        return math.nan
    return value if _NUMBER[mark].fullmatch(cell) else math.nan


def _proven_mark(cells: Iterable[str]) -> str | None:
    for cell in cells:
        if ("." in cell or "," in cell) and not isinstance(cell, TypedNumber):
            marks = [mark for mark in _NUMBER if not math.isnan(parse_number(cell, mark))]
            if len(marks) == 1:
                return marks[0]
    return None


def read_table(path: Path, required: Columns, optional: Columns | None = None) -> Table:
    """Read the named columns, whatever the separator, the letter case or the rows above the header."""
    wanted = {**required, **(optional or {})}
    read = _read_sheet if path.suffix.lower() in WORKBOOK_ENDINGS else _read_delimited
    delimiter, header, rows = read(path, required, wanted)
    rows = [(line, row) for line, row in rows if any(row) and row != header]
    width = max(index for index, heading in enumerate(header) if heading) + 1
    for line, row in rows:
        if delimiter and any(row[width:]) and len(row) > len(header):
            raise MitocountError(
                path, f"line {line} has more cells than the header", f"Quote cells that hold {delimiter!r}"
            )
    places = {}
    for column, (place, *others) in _locate(header, wanted).items():
        if others:
            raise MitocountError(path, f"two columns are headed {column!r}", "Rename one of them")
        places[column] = place
    return Table(
        path,
        delimiter,
        [line for line, _ in rows],
        {column: header[index] for column, index in places.items()},
        {column: [row[i] if i < len(row) else "" for _, row in rows] for column, i in places.items()},
    )


def _read_delimited(path: Path, required: Columns, wanted: Columns) -> tuple[str, list[str], _Rows]:
    lines = io.StringIO(read_text(path)).readlines()
    starts = list(_possible_headers(lines))
    delimiter, start, header = starts[_best_header(path, [row for *_, row in starts], required, wanted)]
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        return delimiter, header, [(start + reader.line_num, [c.strip() for c in row]) for row in reader]
    except csv.Error as error:
        raise MitocountError(path, f"it is not a readable table ({error})", "Save it as CSV") from error


def _possible_headers(lines: list[str]) -> Iterator[tuple[str, int, list[str]]]:
    """Each early row by each separator, with the line that it ends on: a heading can hold line breaks."""
    for delimiter in _DELIMITERS:
        for start in range(min(len(lines), _HEADER_WITHIN_LINES)):
            reader = csv.reader(lines[start : start + 100], delimiter=delimiter, skipinitialspace=True)
            with suppress(csv.Error):
                row = [cell.strip() for cell in next(reader)]
                yield delimiter, start + reader.line_num, row


def _read_sheet(path: Path, required: Columns, wanted: Columns) -> tuple[str, list[str], _Rows]:
    sheets = read_workbook(path)
    starts = [
        (name, at, row) for name in sheets for at, row in enumerate(sheets[name][:_HEADER_WITHIN_LINES])
    ]
    name, at, header = starts[_best_header(path, [row for *_, row in starts], required, wanted)]
    for other, _, row in starts:
        if other != name and _locate(row, wanted).keys() == _locate(header, wanted).keys():
            raise MitocountError(
                path,
                f"the sheets {name!r} and {other!r} both have these columns",
                "Keep only the one you mean",
            )
    return "", header, list(enumerate(sheets[name], 1))[at + 1 :]


def _locate(header: list[str], columns: Columns) -> dict[str, list[int]]:
    """The places of each column's first name that the header has."""
    places: dict[str, list[int]] = {}
    for index, heading in enumerate(header):
        if heading:
            places.setdefault(plain(heading), []).append(index)
    found = {}
    for column, aliases in columns.items():
        if name := next((name for name in (column, *aliases) if plain(name) in places), None):
            alike = places[plain(name)]
            # Punctuation is all that tells ER+ from ER-.
            found[column] = [i for i in alike if header[i].casefold() == name.casefold()] or alike
    return found


def _best_header(path: Path, rows: list[list[str]], required: Columns, wanted: Columns) -> int:
    found = [_locate(row, wanted).keys() for row in rows]
    ranks = [(len(columns & required.keys()), len(columns)) for columns in found]
    best = ranks.index(max(ranks)) if rows else None
    if best is None or not found[best]:
        names = ", ".join(required)
        raise MitocountError(path, f"no header row names the columns {names}", "Add one above the data")
    if lacking := [column for column in required if column not in found[best]]:
        raise MitocountError(
            path,
            f"no header row names the columns {', '.join(required)}; the nearest lacks {', '.join(lacking)}",
            f"Check its headings: {', '.join(filter(None, rows[best]))[:200]}",
        )
    return best


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """CSV in which no text can run as a spreadsheet formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell for cell in row]
        for row in (header, *rows)
    )
    # The writer leaves a lone carriage return unquoted, and it would end the row.
    return text.getvalue().replace("\r", " ")
