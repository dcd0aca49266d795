"""Which patient each slide is of, and splitting patients into folds and a hold-out set."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mitocount.annotations.images import image_key
from mitocount.base.errors import MitocountError
from mitocount.base.text import plain
from mitocount.datasets.layout import FOLDS
from mitocount.tables.table import read_table

TEST = 0  # the hold-out set, among the folds' numbers
CASE_COLUMNS = {
    "slide": ("file", "image", "filename"),
    "case": ("case id", "patient", "patient id", "case number", "case no", "subject id", "subject"),
}


class CaseRow(NamedTuple):
    case: str
    scanner: str = ""
    group: int | None = None  # a fold or TEST, where the user chose one

    @property
    def fold(self) -> int:
        return self.group or 0


def read_case_table(path: Path) -> dict[str, CaseRow]:
    """By the `image_key` of each slide."""
    table = read_table(path, CASE_COLUMNS, {"scanner": (), "fold": ("split", "set")})
    groups = {"": None, "test": TEST, "holdout": TEST} | {
        f"{word}{k}": k for k in FOLDS for word in ("", "fold")
    }
    rows: dict[str, CaseRow] = {}
    scanners: dict[str, str] = {}  # by their first spelling
    columns = map(table.text, ("slide", "case", "scanner", "fold"))
    for row, (slide, case, scanner, fold) in enumerate(zip(*columns, strict=True)):
        if (fold := plain(fold.removesuffix(".0"))) not in groups:
            raise table.fault("fold", row, "is unknown", "Use 1, 2, 3, test or nothing")
        stated = CaseRow(case, scanners.setdefault(plain(scanner), scanner), groups[fold])
        if not case or rows.setdefault(image_key(slide), stated) != stated:
            raise table.fault("slide", row, "has no case, or two rows that differ", "Give each slide one")
    return rows


def split_cases(
    mitoses: Mapping[str, int], chosen: Mapping[str, int], test_share: float, seed: int
) -> dict[str, int]:
    """A fold or TEST for each case, with the mitoses spread evenly. `chosen` cases stay where they are."""
    shares = dict.fromkeys(FOLDS, (1 - test_share) / len(FOLDS))
    if test_share and TEST not in chosen.values():
        shares[TEST] = test_share
    groups = dict(chosen)
    free = sorted(case for case in mitoses if case not in chosen)
    # By rough size, so that the seed has a say and a large case is still placed early.
    order = sorted(
        np.random.default_rng(seed).permutation(free).tolist(), key=lambda c: -mitoses[c].bit_length()
    )

    held, members = Counter[int](), Counter(groups.values())
    for case, group in groups.items():
        held[group] += mitoses[case]
    for case in order:
        load = held if mitoses[case] else members
        group = groups[case] = min(shares, key=lambda group: load[group] / shares[group])
        held[group] += mitoses[case]
        members[group] += 1
    if empty := [group for group in shares if not held[group]]:
        name = "the hold-out set" if empty[0] == TEST else f"fold {empty[0]}"
        raise MitocountError(
            "the cases",
            f"{name} would have no mitosis in completely annotated tissue, "
            f"as {sum(map(bool, mitoses.values()))} cases have any",
            f"Annotate at least {len(shares)} patients, one for each fold and the hold-out set",
        )
    return groups
