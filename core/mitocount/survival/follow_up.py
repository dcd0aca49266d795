"""How long each case was followed and how that ended, from durations or from dates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from mitocount.base.errors import MitocountError
from mitocount.survival.columns import (
    MAX_YEARS,
    MISSING_NUMBER,
    canonical,
    read_events,
    read_years,
    refuse,
)
from mitocount.survival.missing import named_for
from mitocount.survival.plan import UNITS_PER_YEAR, Plan
from mitocount.survival.records import Records
from mitocount.tables.dates import DateOrder, best_orders, needs_order, parse_date
from mitocount.tables.table import Table

# In a column of deaths, these say that there was one, where NA says that there was none.
_UNDATED = ("unknown", "unk", "?", "[unknown]", "not known")
_ENOUGH_DATES, _GAP_DAYS = 20, 20 * 365
_CORRECT = "Correct it, or name it with --missing"


@dataclass(frozen=True)
class FollowUp:
    years: np.ndarray  # NaN is missing
    events: np.ndarray  # 1, 0 or NaN
    coding: str


def read_follow_up(records: Records, plan: Plan) -> FollowUp:
    if plan.time:
        years = _years(records, plan.time, plan)
        events, coding = _events(records, plan)
        if plan.last_contact:
            years = np.where(np.isnan(years) & (events == 0), _years(records, plan.last_contact, plan), years)
        return FollowUp(years, events, coding)

    start, death, contact = _days(records, plan)
    has_died = ~np.isnan(death)
    if plan.event:
        events, coding = _events(records, plan)
    else:
        cells = records.holding(plan.death or "").text(plan.death or "")
        events = np.where([canonical(cell) in _UNDATED for cell in cells], math.nan, has_died)
        coding = f"A date in {plan.death!r} is read as an event, and a case with none as censored"
    # An event with no date of its own did not happen at the last contact.
    end = np.where(has_died | ((events == 1) & bool(plan.death)), death, contact)
    years = (end - start) / UNITS_PER_YEAR["days"]
    for column, rows in ((plan.death, has_died), (plan.last_contact, ~has_died)):
        if column:
            table = records.holding(column)
            refuse(table, column, rows & (years < 0), f"is before {plan.start}", _CORRECT)
            refuse(
                table,
                column,
                rows & (years > MAX_YEARS),
                f"is more than a lifetime after {plan.start}",
                _CORRECT,
            )
    return FollowUp(years, events, coding)


def check_whole(follow_up: FollowUp, records: Records, plan: Plan) -> None:
    """Leaving out the living, or the dead, for a blank cell would give a wrong model that looks right."""
    untimed, events = np.isnan(follow_up.years), follow_up.events
    if plan.event and np.isnan(events[~untimed]).any() and not (events == 0).any():
        raise MitocountError(
            records.holding(plan.event).path,
            f"no case is censored, and {plan.event!r} (--event) is blank in {np.isnan(events).sum():,}",
            f"If blank means no event, give --not-missing {plan.event + '='!r}",
        )
    if not plan.event and np.isnan(events).any() and not (events == 0).any():
        raise MitocountError(
            records.holding(plan.death or "").path,
            f"no case is censored, and {plan.death!r} (--death) is unknown in {np.isnan(events).sum():,}",
            "If those cases are alive, name that value with --missing, or name their status with --event",
        )
    # A time of 0 for most of the living stands for a blank, and a model learns nothing from them.
    if (is_zero := (events == 0) & (follow_up.years == 0)).sum() > max(2, (events == 0).sum() / 2):
        untimed |= is_zero
    for kind, whose in ((0, "with no event"), (1, "with an event")):
        ours, theirs = untimed[events == kind], untimed[events == 1 - kind]
        if not (ours.any() and len(theirs)) or ours.mean() - theirs.mean() < 0.2:
            continue
        cells = [[each.sum(), (~each).sum()] for each in (ours, theirs)]
        if ours.all() or stats.fisher_exact(cells).pvalue < 0.001:
            raise _one_sided(records, plan, kind, f"{ours.sum():,} of the {len(ours):,} cases {whose}")


def _one_sided(records: Records, plan: Plan, kind: int, cases: str) -> MitocountError:
    column = plan.time or (plan.death if kind else plan.last_contact) or plan.last_contact or ""
    remedy = f"Fill in those cells, or leave those cases out on purpose with --include {column + '!=NA'!r}"
    if plan.time and not (kind or plan.last_contact):
        remedy = "Name the column of their time with --last-contact, or give dates with --start and --death"
    return MitocountError(
        records.holding(column).path,
        f"{column!r} gives no time for {cases}, and leaving them out would bias the study",
        remedy,
    )


def _events(records: Records, plan: Plan) -> tuple[np.ndarray, str]:
    column = plan.event or ""
    blank_is_none = "" in named_for(column, plan.not_missing)
    return read_events(records.holding(column), column, plan.event_values, blank_is_none=blank_is_none)


def _years(records: Records, column: str, plan: Plan) -> np.ndarray:
    table = records.holding(column)
    is_date = [bool(set(cell) & set("-/. ")) and _is_date(cell) for cell in table.text(column)]
    remedy = "Give --start, --death and --last-contact for dates, in place of --time"
    refuse(table, column, np.array(is_date), "is a date, where a length of time is wanted", remedy)
    return read_years(table, column, plan.time_unit or "years")


def _is_date(cell: str) -> bool:
    return not cell.replace(".", "", 1).isdecimal() and any(
        parse_date(cell, order) for order in ("dmy", "mdy")
    )


def _days(records: Records, plan: Plan) -> list[np.ndarray]:
    """The start, the death and the last contact, as numbers of days."""
    names = [plan.start, plan.death, plan.last_contact]
    tables = {name: records.holding(name) for name in names if name}
    cells = [cell for name, table in tables.items() for cell in (table.whole or table).text(name)]
    orders = [plan.date_order] if plan.date_order else best_orders(cells)
    _check_not_half_converted(tables, cells)
    none = np.full(len(records.cases), math.nan)
    readings = {order: [_dates(tables[n], n, order) if n else none for n in names] for order in orders}
    if (
        len(orders) > 1
        and "ymd" in orders
        and any((end < readings["ymd"][0]).any() for end in readings["ymd"])
    ):
        del readings["ymd"]
    if len(readings) > 1:
        for name, table in tables.items():
            refuse(
                table,
                name,
                np.array(
                    [len({parse_date(cell, order) for order in readings}) > 1 for cell in table.text(name)]
                ),
                "has no sure order of day, month and year, and no other date shows it",
                f"Give --date-order {' or '.join(readings)}",
            )
    days = next(iter(readings.values()))
    _check_no_code(dict(zip(names, days, strict=True)), tables, plan)
    return days


def _check_no_code(days: dict[str | None, np.ndarray], tables: dict[str, Table], plan: Plan) -> None:
    """Databases fill an empty date with one such as 1970-01-01 or 2050-12-31, far from all others."""
    every = np.unique(np.concatenate([days[name] for name in tables]))
    if len(every := every[~np.isnan(every)]) < _ENOUGH_DATES:
        return
    apart = [
        every[end] for end, nearest in ((0, 1), (-1, -2)) if abs(every[end] - every[nearest]) > _GAP_DAYS
    ]
    for name, table in tables.items():
        real = named_for(name, plan.not_missing)
        is_code = np.isin(days[name], apart) & [canonical(cell) not in real for cell in table.text(name)]
        cause = "lies far from all other dates, and may be a code for a missing one"
        refuse(table, name, is_code, cause, f"{_CORRECT}, or with --not-missing if it is real")


def _check_not_half_converted(tables: dict[str, Table], cells: Sequence[str]) -> None:
    """Excel in another country swaps day and month where it can, and leaves the other dates as text."""
    typed = [day for cell in cells if not needs_order(cell) and (day := parse_date(cell, "ymd"))]
    texts = [cell for cell in cells if needs_order(cell)]
    if (
        min(len(typed), len(texts)) >= 5
        and all(each.day <= 12 for each in typed)
        and not any(parse_date(cell, "dmy") and parse_date(cell, "mdy") for cell in texts)
    ):
        raise MitocountError(
            next(iter(tables.values())).path,
            f"in {', '.join(tables)}, a spreadsheet has converted only the dates up to the 12th, and so "
            "has probably swapped their day and month",
            "Export the table again, and give it without opening it in Excel",
        )


def _dates(table: Table, column: str, order: DateOrder) -> np.ndarray:
    days = []
    for row, cell in enumerate(table.text(column)):
        if cell.casefold() in MISSING_NUMBER:
            days.append(math.nan)
        elif (day := parse_date(cell, order)) is None:
            how = f" in the order {order} of the other dates (--date-order)" if needs_order(cell) else ""
            raise table.fault(column, row, f"is no date with a day, a month and a year{how}", _CORRECT)
        elif not 1900 < day.year < 2099:
            raise table.fault(column, row, "may be a code for a missing date", _CORRECT)
        else:
            days.append(day.toordinal())
    return np.array(days, float)
