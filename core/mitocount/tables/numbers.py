"""What a table's cells hold: numbers as any country writes them, and the sums that people put below."""

import math
import re
import statistics
from collections.abc import Iterable, Sequence

_GROUP_SPACES = str.maketrans("\u2212\uff0e", "-.", " '\u00a0\u202f\u2019")
# A number, keyed by its decimal mark; the other mark may group thousands.
_NUMBER = {
    mark: re.compile(rf"[+-]?(\d*|[1-9]\d{{0,2}}(\{group}\d{{3}})+)(\{mark}\d*)?([eE][+-]?\d+)?")
    for mark, group in (".,", ",.")
}
_SUMMARY_WORDS = frozenset(
    spelled + colon
    for word in (
        *("total", "totals", "grand total", "subtotal", "sum", "mean", "average", "median"),
        *("summe", "gesamt", "mittelwert", "totaal", "gemiddelde", "totale", "moyenne"),
    )
    for spelled in (word, word.capitalize(), word.title(), word.upper())
    for colon in ("", ":")
)


class TypedNumber(str):
    """A cell that the workbook stores as a number, so that its point is a decimal point in any country."""


def parse_number(cell: str, mark: str) -> float:
    """NaN if the cell is no number with that decimal mark."""
    if isinstance(cell, TypedNumber) or (mark == "." and cell.replace(".", "", 1).isdecimal()):
        return float(cell)
    cell = cell.translate(_GROUP_SPACES)
    try:
        value = float(cell.replace("," if mark == "." else ".", "").replace(mark, "."))
    except ValueError:
        return math.nan
    return value if _NUMBER[mark].fullmatch(cell) else math.nan


def is_number(cell: str) -> bool:
    return any(math.isfinite(parse_number(cell, mark)) for mark in _NUMBER)


def proven_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of the first number that can have only one."""
    for cell in cells:
        if ("." in cell or "," in cell) and not isinstance(cell, TypedNumber):
            marks = [mark for mark in _NUMBER if not math.isnan(parse_number(cell, mark))]
            if len(marks) == 1:
                return marks[0]
    return None


def summary_word(row: Sequence[str]) -> str | None:
    """Such as Total, in a row that holds nothing else but numbers."""
    if _SUMMARY_WORDS.isdisjoint(row):
        return None
    words = [cell for cell in row if cell and not is_number(cell)]
    return words[0] if len(words) == 1 else None


def sums_up(row: Sequence[str], above: Sequence[Sequence[str]]) -> bool:
    """Whether each of its numbers is the sum, mean, median or size of its column, to the digits shown."""

    def fits(place: int, mark: str) -> bool:
        read = (parse_number(each[place], mark) for each in above if place < len(each))
        values = [value for value in read if math.isfinite(value)]
        figures: list[float] = [len(above)]
        if values:
            figures += [sum(values), sum(values) / len(values), statistics.median(values)]
        shown, rounding = parse_number(row[place], mark), 0.51 * 0.1 ** len(row[place].partition(mark)[2])
        return any(math.isclose(shown, figure, abs_tol=rounding) for figure in figures)

    return all(fits(place, ".") or fits(place, ",") for place, cell in enumerate(row) if is_number(cell))
