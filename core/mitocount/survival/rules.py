"""Inclusion rules, such as `age < 81` or `type = ductal|lobular`."""

import math
import operator
import re
from dataclasses import dataclass

import numpy as np

from mitocount.base.errors import MitocountError
from mitocount.survival.columns import MISSING, canonical, read_numbers
from mitocount.tables.numbers import parse_number
from mitocount.tables.table import Table

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True)
class Criterion:
    column: str
    sign: str
    value: str

    def __str__(self) -> str:
        return f"{self.column} {self.sign} {self.value}"

    def test(self, table: Table) -> tuple[np.ndarray, np.ndarray]:
        """Which rows meet the rule, and which have no value to test."""
        if self.sign in _ORDERS:
            values = read_numbers(table, self.column)
            return _ORDERS[self.sign](values, parse_number(self.value, ".")), np.isnan(values)
        named = {_comparable(value) for value in self.value.split("|")}
        cells = [_comparable(cell) for cell in table.text(self.column)]
        equal = np.array([cell in named for cell in cells], bool)
        missing = np.array([cell in MISSING for cell in cells], bool) & ~equal
        return (~equal & ~missing if self.sign == "!=" else equal), missing


def _comparable(cell: str) -> str:
    """So that 0.25 meets 0,250."""
    return re.sub(r"^(-?\d+)[.,](\d+?)0*$", r"\1.\2", canonical(cell))


def parse_rule(text: str) -> Criterion:
    parts = re.fullmatch(r"\s*([^<>=!]+?)\s*(<=|>=|!=|==?|<|>)\s*([^<>=!\s].*?)\s*", text)
    if not parts:
        raise MitocountError(
            f"--include {text!r}", "it is not a rule", "Write it like 'age<81' or 'sex=female'"
        )
    rule = Criterion(parts[1], parts[2].replace("==", "="), parts[3])
    if rule.sign in _ORDERS and ("," in rule.value or not math.isfinite(parse_number(rule.value, "."))):
        raise MitocountError(f"--include {text!r}", f"{rule.value!r} is not a number", "Write it like 2.5")
    return rule
