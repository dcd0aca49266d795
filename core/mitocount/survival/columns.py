"""What the cells of a clinical table mean: times, events and covariates."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mitocount.base.errors import MitocountError
from mitocount.base.text import listed, plain
from mitocount.survival.plan import UNITS_PER_YEAR
from mitocount.tables.numbers import is_number
from mitocount.tables.table import Table

MAX_LEVELS = 20
MAX_YEARS = 120
_LONGEST_STUDY_YEARS = 80  # Excel's number for a date of this century is over 100 years of days
MAX_VALUE = 1e12
# TCGA puts these in brackets.
_IN_WORDS = (
    *("unknown", "missing", "not available", "not applicable", "not evaluated", "not reported"),
    *("not known", "not recorded", "not stated", "not assessed", "not done", "not determined"),
    "not specified",
)
# Among names, "none" is a therapy and "-" a receptor status. Among numbers they are blanks.
MISSING = frozenset(
    {
        *("", "na", "n/a", "n.a.", "nan", "<na>", "null", "?", ".", "--", "unk", "n/d", "n.d.", "k.a."),
        *("#n/a", "#null!", "#value!", "#div/0!", "#ref!", "#num!", "#name?"),
        *(spelt for words in _IN_WORDS for spelt in (words, f"[{words}]", words.replace(" ", "_"))),
        *("[discrepancy]", "[completed]", "[pending]"),
    }
)
MISSING_NUMBER = MISSING | {"none", "-", "–", "nat", "0000-00-00", "00.00.0000"}
_YES_NO = {
    **dict.fromkeys(("1", "yes", "y", "true", "ja", "oui"), True),
    **dict.fromkeys(("0", "no", "n", "false", "nee", "nein", "non"), False),
}
_OUTCOMES = {
    **dict.fromkeys(("dead", "died", "death", "deceased", "event", "1:deceased"), True),
    **dict.fromkeys(("alive", "living", "censored", "no event", "0:living"), False),
}
# Under such a heading, "yes" may well mean that nothing happened.
_INVERTED = re.compile("alive|living|censor|cnsr|survived|survivor")
_CORRECT = "Correct it, or name it with --missing if it stands for no value"
_BASELINES = ("no", "n", "false", "negative", "neg", "-", "absent", "none")


@dataclass(frozen=True)
class Covariate:
    """Numbers, or with `levels` each case's place among them. NaN is missing."""

    values: np.ndarray
    levels: tuple[str, ...] | None = None


def canonical(cell: str) -> str:
    """The same for Yes, yes and yes., and for 1 and 1.0."""
    text = " ".join(unicodedata.normalize("NFKC", cell).casefold().split())
    return re.sub(r"^(-?\d+)[.,]00?$|^([^.]*\w)\.$", r"\1\2", text)


def read_numbers(table: Table, column: str) -> np.ndarray:
    values = np.array(table.numbers(column, missing=math.nan, blanks=MISSING_NUMBER, remedy=_CORRECT))
    refuse(table, column, np.abs(values) > MAX_VALUE, "is too large", _CORRECT)
    return values


def refuse(table: Table, column: str, faulty: np.ndarray, cause: str, remedy: str) -> None:
    if faulty.any():
        raise table.fault(column, int(faulty.argmax()), cause, remedy)


def read_years(table: Table, column: str, unit: str) -> np.ndarray:
    years = read_numbers(table, column) / UNITS_PER_YEAR[unit]
    refuse(table, column, years < 0, "is a negative time", _CORRECT)
    refuse(table, column, years > MAX_YEARS, f"{unit} is longer than a life", "Check it and --time-unit")
    if not (years < _LONGEST_STUDY_YEARS).any():
        refuse(
            table, column, years > 0, "is not a length of time, but perhaps a date", "Give dates with --start"
        )
    return years


def read_events(
    table: Table, column: str, event_values: Sequence[str], *, blank_is_none: bool = False
) -> tuple[np.ndarray, str]:
    """1 for an event, 0 for censored and NaN for missing, and that coding in words."""
    cells = [canonical(cell) for cell in table.text(column)]
    found = sorted(set(cells) - MISSING)
    named = {canonical(value) for value in event_values}
    everywhere = {canonical(cell) for cell in (table.whole or table).text(column)} - MISSING
    if absent := sorted(named - everywhere):
        remedy = f"Choose from {listed(sorted(everywhere), 10)}"
        raise MitocountError("--event-value", f"no case has {listed(absent)} in {column!r}", remedy)
    if named:
        coding = {value: value in named for value in found}
    else:
        coding = _OUTCOMES if _INVERTED.search(plain(table.heading(column))) else _OUTCOMES | _YES_NO
    if strange := [value for value in found if value not in coding]:
        raise MitocountError(
            table.path,
            f"the event coding of {column!r} is ambiguous: it holds {listed(found, 10)}, "
            f"and {strange[0]!r} could mean an event or none",
            "Name each value that means an event with --event-value, and any that is unknown with --missing",
        )
    if blank_is_none:
        coding, found = coding | {"": False}, [*found, ""]
    events, censored = (
        listed(v or "a blank" for v in found if coding[v] is kind) or "nothing" for kind in (True, False)
    )
    values = np.array([coding.get(cell, math.nan) for cell in cells], float)
    return values, f"In {column!r}, {events} is read as an event and {censored} as censored"


def read_covariate(table: Table, column: str, *, categorical: bool) -> Covariate:
    cells = table.text(column)
    given = [cell for cell in cells if cell.casefold() not in MISSING_NUMBER]
    numeric = np.array([is_number(cell) for cell in given], bool)
    # Mostly numbers: a stray ">50" must not turn every age into a category of its own.
    if not categorical and 2 * numeric.sum() > len(given):
        if not numeric.all():
            remedy = (
                f"Correct it, name it with --missing, or give --categorical {column!r} if these are names"
            )
            raise table.fault(column, cells.index(given[numeric.argmin()]), "is not a number", remedy)
        return Covariate(read_numbers(table, column))
    spellings = {canonical(cell): cell for cell, _ in reversed(Counter(sorted(cells)).most_common())}
    keys = sorted(spellings.keys() - MISSING, key=_level_order)
    if len(keys) > MAX_LEVELS:
        raise MitocountError(
            table.path,
            f"{column!r} holds {len(keys)} different names, such as {spellings[keys[0]]!r}",
            f"Give plain numbers or at most {MAX_LEVELS} categories, or drop it from --covariates",
        )
    values = [keys.index(key) if key in keys else math.nan for key in map(canonical, cells)]
    return Covariate(np.array(values, float), tuple(spellings[key] for key in keys))


def _level_order(level: str) -> tuple[bool, str]:
    """The first is the reference: a no before a yes, and T2 before T10."""
    return level not in _BASELINES, re.sub(r"\d+", lambda digits: digits[0].zfill(12), level)
