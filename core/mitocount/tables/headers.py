"""Finding the header of a table, and so its separator or its sheet, by the columns that are wanted."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from mitocount.base.errors import MitocountError
from mitocount.base.text import plain
from mitocount.tables.workbooks import read_workbook

_DELIMITERS = ",;\t| "
_HEADER_WITHIN_LINES, _LINES_OF_A_HEADER = 50, 100

# For each column that the caller wants, the other headings that it goes by.
Columns = Mapping[str, Sequence[str]]
Row = tuple[int, list[str]]  # its line and its cells


def read_delimited(
    path: Path, file: Iterator[str], required: Columns, wanted: Columns
) -> tuple[str, list[str], Iterator[Row]]:
    top = list(islice(file, _HEADER_WITHIN_LINES + _LINES_OF_A_HEADER))
    starts = list(_possible_headers(top))
    delimiter, start, header = starts[_best_header(path, [row for *_, row in starts], required, wanted)]

    def below() -> Iterator[Row]:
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


def read_sheet(path: Path, required: Columns, wanted: Columns) -> tuple[list[str], Iterator[Row]]:
    sheets = read_workbook(path)
    starts = [
        (name, at, row) for name in sheets for at, row in enumerate(sheets[name][:_HEADER_WITHIN_LINES])
    ]
    name, at, header = starts[_best_header(path, [row for *_, row in starts], required, wanted)]
    for other, _, row in starts:
        if other != name and locate(row, wanted).keys() == locate(header, wanted).keys():
            raise MitocountError(
                path,
                f"the sheets {name!r} and {other!r} both have these columns",
                "Keep only the one you mean",
            )
    return header, enumerate(sheets[name][at + 1 :], at + 2)


def locate(header: list[str], columns: Columns) -> dict[str, list[int]]:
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
    found = [locate(row, wanted).keys() for row in rows]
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
