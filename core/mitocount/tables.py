"""The one reader and writer of delimited tables, as people and spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mitocount.errors import MitocountError
from mitocount.files import read_text

_DELIMITERS = ",;\t| "
_HEADER_WITHIN_LINES = 50
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_MISSING = {"", "na", "n/a", "#n/a", "null", "none"}
_GROUP_SPACES = str.maketrans("\u2212", "-", " '\u00a0\u202f\u2019")
# A number, keyed by its decimal mark; the other mark may group thousands.
_NUMBER = {
    mark: re.compile(rf"[+-]?(\d*|[1-9]\d{{0,2}}(\{group}\d{{3}})+)(\{mark}\d*)?([eE][+-]?\d+)?")
    for mark, group in (".,", ",.")
}

# For each column that the caller wants, the other headings that it goes by.
Columns = Mapping[str, Sequence[str]]


def plain(name: str) -> str:
    """A heading or class name without letter case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold().replace("\u03bc", "u"))


@dataclass(frozen=True)
class Table:
    path: Path
    delimiter: str
    lines: list[int]
    headings: dict[str, str]
    cells: dict[str, list[str]]

    def __contains__(self, column: str) -> bool:
        return column in self.cells

    def text(self, column: str) -> list[str]:
        """The column's cells, all empty if it is an optional one that the file lacks."""
        cells = self.cells.get(column, [""] * len(self.lines))
        return [c[1:] if c[:1] == "'" and c[1:].startswith(_FORMULA_STARTS) else c for c in cells]

    def numbers(self, column: str, *, missing: float | None = None) -> list[float]:
        """The column as finite numbers. Empty cells are an error unless `missing` stands in."""
        cells = [cell.translate(_GROUP_SPACES) for cell in self.text(column)]
        mark = self._decimal_mark(column, cells)
        values = []
        for row, cell in enumerate(cells):
            if missing is not None and cell.casefold() in _MISSING:
                values.append(missing)
                continue
            try:
                value = float(cell.replace("," if mark == "." else ".", "").replace(mark, "."))
            except ValueError:
                value = math.nan
            if not (math.isfinite(value) and _NUMBER[mark].fullmatch(cell)):
                raise self.fault(column, row, "is not a finite number", "Correct or remove that row")
            values.append(value)
        return values

    def fault(self, column: str, row: int, cause: str, remedy: str) -> MitocountError:
        cell = self.cells[column][row][:40]
        return MitocountError(
            self.path, f"line {self.lines[row]}: {self.headings[column]} {cell!r} {cause}", remedy
        )

    def _decimal_mark(self, column: str, cells: list[str]) -> str:
        if mark := _proven_mark(cells) or self._mark_elsewhere:
            return mark
        for row, cell in enumerate(cells):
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


def _proven_mark(cells: Iterable[str]) -> str | None:
    for cell in cells:
        if "." in cell or "," in cell:
            marks = [mark for mark, number in _NUMBER.items() if number.fullmatch(cell)]
            if len(marks) == 1:
                return marks[0]
    return None


def read_table(path: Path, required: Columns, optional: Columns | None = None) -> Table:
    """Read the named columns, whatever the separator, the letter case or the rows above the header."""
    lines = io.StringIO(read_text(path)).readlines()
    try:
        start, delimiter, header = _find_header(path, lines, required)
        reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True, strict=True)
        rows = [(start + 1 + reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise MitocountError(path, f"it is not a readable table ({error})", "Save it as CSV") from error
    rows = [(line, row) for line, row in rows if any(row) and row != header]
    width = max(index for index, heading in enumerate(header) if heading) + 1
    for line, row in rows:
        if any(row[width:]) and len(row) > len(header):
            raise MitocountError(
                path, f"line {line} has more cells than the header", f"Quote cells that hold {delimiter!r}"
            )
    places = _locate(header, {**required, **(optional or {})})
    for column, index in places.items():
        if [plain(heading) for heading in header].count(plain(header[index])) > 1:
            raise MitocountError(path, f"two columns are headed {column!r}", "Rename one of them")
    return Table(
        path,
        delimiter,
        [line for line, _ in rows],
        {column: header[index] for column, index in places.items()},
        {column: [row[i] if i < len(row) else "" for _, row in rows] for column, i in places.items()},
    )


def _locate(header: list[str], columns: Columns) -> dict[str, int]:
    headings = [plain(heading) for heading in header]
    found = {
        column: [headings.index(plain(name)) for name in (column, *aliases) if plain(name) in headings]
        for column, aliases in columns.items()
    }
    return {column: places[0] for column, places in found.items() if places}


def _find_header(path: Path, lines: list[str], required: Columns) -> tuple[int, str, list[str]]:
    for delimiter in _DELIMITERS:
        for start, line in enumerate(lines[:_HEADER_WITHIN_LINES]):
            header = [c.strip() for c in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
            if len(_locate(header, required)) == len(required):
                return start, delimiter, header
    names = ", ".join(required)
    raise MitocountError(path, f"no header row names the columns {names}", "Add one above the data")


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """CSV in which no text can run as a spreadsheet formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell for cell in row]
        for row in (header, *rows)
    )
    return text.getvalue()
