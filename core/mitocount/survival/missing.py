"""Codes for a missing value: those that we know, those that the user names, and those that may be one."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from statistics import median

from mitocount.base.errors import MitocountError
from mitocount.base.text import plain
from mitocount.survival.columns import MISSING, canonical
from mitocount.survival.plan import Plan
from mitocount.survival.records import Records
from mitocount.tables.numbers import parse_number
from mitocount.tables.table import Table

_NINES = re.compile(r"9{2,}(\.9+)?|9\.9+")
_LESS_USUAL = re.compile(r"9+[678]|8{2,}|7{2,}")
_NEGATIVE = re.compile(r"-(1|[789]|9+[678]|9{2,}(\.9+)?|8{2,}|7{2,})")
_IN_BRACKETS = re.compile(r"\[[^\d]+\]")
_NEIGHBOURS = 6


def without_codes(records: Records, plan: Plan, columns: Sequence[str], notices: list[str]) -> Records:
    """With the cells of `plan.missing` emptied. A value that looks like a code must be named either way."""
    tables = list(records.tables)
    for entry in (*plan.missing, *plan.not_missing):
        if (column := entry.rpartition("=")[0]) and plain(column) not in map(plain, columns):
            raise MitocountError(repr(entry), f"the study uses no column {column!r}", "Check the name")
    for column in dict.fromkeys(columns):
        table = records.holding(column, clinical=plan.is_clinical(column))
        at = next(index for index, each in enumerate(records.tables) if each is table)
        real = named_for(column, plan.not_missing)
        codes = named_for(column, plan.missing) - real
        cells = table.text(column)
        if emptied := Counter(cell for cell in cells if canonical(cell) in codes):
            notices += [
                f"{column}: {code} is read as missing in {n} of the cases." for code, n in emptied.items()
            ]
            cells = ["" if cell in emptied else cell for cell in cells]
            tables[at] = _with_cells(tables[at], column, cells)
        for cell in _suspects(cells, is_count=column in plan.all_counts):
            if canonical(cell) not in real:
                entry = repr(f"{column}={cell}")
                raise table.fault(
                    column,
                    cells.index(cell),
                    f"may be a code for a missing value ({cells.count(cell):,} of the cases have it)",
                    f"Give --missing {entry} if it is, or --not-missing {entry} if it is a real value",
                )
    return Records(records.cases, tuple(tables))


def named_for(column: str, entries: Collection[str]) -> set[str]:
    """An entry is a value for every column, or COLUMN=VALUE."""
    parts = (entry.rpartition("=") for entry in entries)
    return {canonical(value) for name, _, value in parts if not name or plain(name) == plain(column)}


def _with_cells(table: Table, column: str, cells: Sequence[str]) -> Table:
    place = table.places[column]
    rows = [
        row if cell or place >= len(row) else [*row[:place], "", *row[place + 1 :]]
        for row, cell in zip(table.rows, cells, strict=True)
    ]
    return replace(table, rows=rows)


def _suspects(cells: Sequence[str], *, is_count: bool) -> Iterator[str]:
    """Such as 999, where it lies far from the other values or is much more common than those near it."""
    spellings = Counter(cell for cell in cells if canonical(cell) not in MISSING)
    yield from filter(_IN_BRACKETS.fullmatch, spellings)
    numbers = {cell: value for cell in spellings if math.isfinite(value := _number(cell))}
    times = Counter[float]()
    for cell, value in numbers.items():
        times[value] += spellings[cell]
    codes = {value for value in times if _looks_like_code(value, times[value])}
    others = sorted(times.keys() - codes)
    for cell, value in numbers.items():
        if value == 9 and not is_count:  # as among grades of 1 to 3
            if max((each for each in others if each != 9), default=0) <= 5 < len(cells) - times[value]:
                yield cell
        elif value in codes:
            is_apart = not others or (others[0] >= 0 if value < 0 else value > 1.5 * others[-1])
            nearest = sorted(others, key=lambda each: abs(each - value))[:_NEIGHBOURS]
            if is_apart or (value > 0 and times[value] > 2 + 3 * median(times[each] for each in nearest)):
                yield cell


def _number(cell: str) -> float:
    value = parse_number(cell, ".")
    return parse_number(cell, ",") if math.isnan(value) else value


def _looks_like_code(value: float, times: int) -> bool:
    text = f"{value:.12g}"
    return bool(
        _NINES.fullmatch(text) or _NEGATIVE.fullmatch(text) or (times > 2 and _LESS_USUAL.fullmatch(text))
    )
