"""The table that says which case each slide is of, for projects and batches alike."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path

from mitocount.annotations.images import image_key
from mitocount.base.errors import MitocountError
from mitocount.base.text import case_key
from mitocount.datasets.cases import CASE_COLUMNS
from mitocount.tables.table import read_table
from mitocount_bridge.projects.cohort import named_by

Cases = Mapping[str, str] | str | Path | None  # cases by the slides' names, or a table of them


def read_cases(path: Path) -> dict[str, str]:
    table = read_table(path, CASE_COLUMNS)
    cases: dict[str, str] = {}
    for row, (slide, case) in enumerate(zip(table.text("slide"), table.text("case"), strict=True)):
        if not case or case_key(cases.setdefault(slide.strip('"'), case)) != case_key(case):
            raise table.fault("slide", row, "has no case, or two", "Give each slide one")
    return cases


def cases_of(slides: Sequence[Path], cases: Cases) -> list[str | None]:
    """A row names a slide by its file. Where files in two folders share a name, it needs the folder too."""
    if not cases:
        return [None] * len(slides)
    rows, folders = defaultdict(list), defaultdict(set)
    for name, case in (cases if isinstance(cases, Mapping) else read_cases(Path(cases))).items():
        rows[image_key(name)].append((_upwards(name), case))
    slides = [folder if image_key((folder := named_by(each)).name) in rows else each for each in slides]
    for slide in slides:
        folders[image_key(slide.name)].add(tuple(_upwards(str(slide))))

    def case_of(slide: Path) -> str:
        key, own = image_key(slide.name), _upwards(str(slide))
        if key not in rows:
            raise MitocountError(slide.name, "the table of cases does not list it", "Add a row for it")
        others = [list(each) for each in folders[key] if list(each) != own]
        found = {
            case_key(case): case
            for named, case in rows[key]
            if all(_shared(named, own) > _shared(named, other) for other in others)
            and (others or _shared(named, own) == max(_shared(each, own) for each, _ in rows[key]))
        }
        if len(found) != 1:
            raise MitocountError(
                slide.name,
                "several slides or rows have this name, so its case is not certain",
                f"Name each in the table of cases with its folder, as {slide.parent.name}/{slide.name}",
            )
        return found.popitem()[1]

    return one_spelling([case_of(slide) for slide in slides])


def one_spelling(cases: Sequence[str | None]) -> list[str | None]:
    """P1 and p1 are one patient, as they are in a dataset."""
    spellings: dict[str, str] = {}
    return [case and spellings.setdefault(case_key(case), case) for case in cases]


def _upwards(path: str) -> list[str]:
    """The folders above a file, nearest first."""
    return re.split(r"[/\\]", path.casefold())[-2::-1]


def _shared(one: list[str], other: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))
