"""Dates as hospitals export them. One order of day and month must fit a whole table."""

import re
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import ClassVar, Literal, get_args

from dateutil import parser

DateOrder = Literal["dmy", "mdy", "ymd"]

# Day, month and year in some order, and perhaps the time of day.
_UNORDERED = re.compile(r"(\d{1,2}) ?[-./ ] ?(\d{1,2}) ?[-./ ] ?(\d{2}|\d{4})(?:,? +\d{1,2}[:.]\d\d.*|\.)?")
_EXCEL_DAYS = re.compile(r"([1-6]\d{4})([.,]\d+)?")
_EXCEL_START = date(1899, 12, 30)
_YEAR_FIRST = re.compile(r"(\d{4})\W{1,2}(\d\d?)\W{1,2}(\d\d?)\.?(?:[T ]\d.*)?")
_PACKED = re.compile(r"(\d{4})(\d\d)(\d\d)(?:\.0|[T ]\d.*|\d{4}|\d{6})?")
# No month is 19 or 20, so this cannot begin with its year.
_PACKED_YEAR_LAST = re.compile(r"(\d\d?)(\d\d)((?:19|20)\d\d)")
_SAS_TIME = re.compile(r"(?<=[A-Za-z]\d{4}):.*")


class _Names(parser.parserinfo):
    MONTHS: ClassVar[list[tuple[str, ...]]] = [
        (*english, *others.split())
        for english, others in zip(
            parser.parserinfo.MONTHS,
            (
                *(
                    "januar januari janvier janv",
                    "februar februari février févr",
                    "märz mär mrz maart mrt mars",
                ),
                *("avril avr", "mai mei", "juni juin", "juli juillet juil", "augustus août", "septembre"),
                *("oktober okt octobre", "novembre", "dezember dez décembre déc"),
            ),
            strict=True,
        )
    ]


_PARSER = parser.parser(_Names())


def parse_date(cell: str, order: DateOrder) -> date | None:
    """None unless the cell gives a day, a month and a year."""
    try:
        if numbers := _unordered(cell):
            parts = dict(zip(order, numbers.groups(), strict=True))
            return _in_century(int(parts["y"]), int(parts["m"]), int(parts["d"]))
        if days := _EXCEL_DAYS.fullmatch(cell):
            return _EXCEL_START + timedelta(int(days[1]))
        if numbers := _PACKED.fullmatch(cell) or _YEAR_FIRST.fullmatch(re.sub("[年月日]", ".", cell)):
            return date(*map(int, numbers.groups()))
        return _with_named_month(_SAS_TIME.sub("", cell))
    except (ValueError, OverflowError):
        return None


def _with_named_month(cell: str) -> date | None:
    if len(cell) > 60 or not re.search(r"[^\W\d]{3}", cell):
        return None
    # A part that the cell lacks would be taken from the default.
    first, second = (
        _PARSER.parse(cell, default=datetime(year, month, month), ignoretz=True, dayfirst=True).date()
        for year, month in ((2000, 1), (2004, 3))
    )
    if first != second:
        return None
    return first if str(first.year) in cell else _in_century(first.year % 100, first.month, first.day)


def _in_century(year: int, month: int, day: int) -> date:
    """A year of two digits lies in the past."""
    if year < 100:
        year += 2000 if year + 2000 <= date.today().year else 1900
    return date(year, month, day)


def _unordered(cell: str) -> re.Match[str] | None:
    return _UNORDERED.fullmatch(cell) or _PACKED_YEAR_LAST.fullmatch(cell)


def needs_order(cell: str) -> bool:
    return bool(_unordered(cell))


def best_orders(cells: Sequence[str]) -> list[DateOrder]:
    """Those that read the most cells. Of orders that read all alike, one stands for the rest."""
    unordered = sorted(set(filter(needs_order, cells)))
    readings = {
        tuple(parse_date(cell, order) for cell in unordered): order for order in get_args(DateOrder)[::-1]
    }
    fewest = min(each.count(None) for each in readings)
    return sorted(order for each, order in readings.items() if each.count(None) == fewest)
