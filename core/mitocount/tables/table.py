"""The one reader and writer of tables, CSV or Excel, as people and spreadsheets save them."""

import csv
import io
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

from mitocount.base.errors import MitocountError
from mitocount.base.files import reading
from mitocount.base.text import plain
from mitocount.tables.numbers import TypedNumber, is_number, parse_number, proven_mark, summary_word, sums_up
from mitocount.tables.workbooks import WORKBOOK_ENDINGS, read_workbook

# In this order, after a byte-order mark. Libraries that guess by statistics misread short tables.
_ENCODINGS = ["utf-8", "cp1252", "latin-1"]
_DELIMITERS = ",;\t| "
_HEADER_WITHIN_LINES, _LINES_OF_A_HEADER = 50, 100
_MOST_SUMMARIES = 5
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_MISSING = frozenset({"", "na", "n/a", "#n/a", "null", "none"})

# For each column that the caller wants, the other headings that it goes by.
Columns = Mapping[str, Sequence[str]]
_Row = tuple[int, list[str]]  # its line and its cells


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
        found = {column: places[0] for column, places in _locate(self.header, optional).items()}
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
            delimiter, (header, below) = "", _read_sheet(path, required, wanted)
        else:
            file = io.StringIO(table_text(path) if text is None else text, newline=None)
            delimiter, header, below = _read_delimited(path, file, required, wanted)
        rows = _data(path, header, below, most_rows)
    width = max(index for index, heading in enumerate(header) if heading) + 1
    for line, row in rows:
        if delimiter and len(row) > len(header) and any(row[width:]):
            raise MitocountError(
                path, f"line {line} has more cells than the header", f"Quote cells that hold {delimiter!r}"
            )
    places = {}
    for column, (place, *others) in _locate(header, wanted).items():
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


def _data(path: Path, header: list[str], below: Iterable[_Row], most_rows: int | None) -> list[_Row]:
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


def _read_delimited(
    path: Path, file: Iterator[str], required: Columns, wanted: Columns
) -> tuple[str, list[str], Iterator[_Row]]:
    top = list(islice(file, _HEADER_WITHIN_LINES + _LINES_OF_A_HEADER))
    starts = list(_possible_headers(top))
    delimiter, start, header = starts[_best_header(path, [row for *_, row in starts], required, wanted)]

    def below() -> Iterator[_Row]:
        reader = csv.reader(chain(top[start:], file), delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            yield from ((start + reader.line_num, [cell.strip() for cell in row]) for row in reader)
        except csv.Error as error:
            raise MitocountError(path, f"it is not a readable table ({error})", "Save it as CSV") from error

    return delimiter, header, below()


def _possible_headers(lines: list[str]) -> Iterator[tuple[str, int, list[str]]]:
    """Each early row by each separator, with the line that it ends on: a heading can hold line breaks."""
    for delimiter in _DELIMITERS:
        for start in range(min(len(lines), _HEADER_WITHIN_LINES)):
            reader = csv.reader(
                lines[start : start + _LINES_OF_A_HEADER], delimiter=delimiter, skipinitialspace=True
            )
            with suppress(csv.Error):
                row = [cell.strip() for cell in next(reader)]
                yield delimiter, start + reader.line_num, row


def _read_sheet(path: Path, required: Columns, wanted: Columns) -> tuple[list[str], Iterator[_Row]]:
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
    return header, enumerate(sheets[name][at + 1 :], at + 2)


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
        names = ", ".join(required or list(wanted)[:10])
        raise MitocountError(path, f"no header row names the columns {names}", "Add one above the data")
    if lacking := [column for column in required if column not in found[best]]:
        raise MitocountError(
            path,
            f"no header row names the columns {', '.join(required)}; the nearest lacks {', '.join(lacking)}",
            f"Check its headings: {', '.join(filter(None, rows[best]))[:200]}",
        )
    return best


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]], delimiter: str = ",") -> str:
    """CSV in which no text can run as a spreadsheet formula."""
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell for cell in row]
        for row in (header, *rows)
    )
    # The writer leaves a lone carriage return unquoted, and it would end the row.
    return text.getvalue().replace("\r", " ")
