"""A manifest: a table with a row for each slide, or for each tumour on a slide."""

import math
import os
import unicodedata
from collections import Counter
from pathlib import Path

from mitocount.annotations.beside import is_outline
from mitocount.base.errors import MitocountError
from mitocount.base.frames import COARSEST_MPP, PixelSize
from mitocount.datasets.cases import CASE_COLUMNS
from mitocount.tables.numbers import parse_number
from mitocount.tables.table import Table, read_table
from mitocount_bridge.batch.jobs import SlideJob

_REQUIRED = {"slide": ("slide path", "slide file", "path", "file", "filename", "image", "wsi")}
_OPTIONAL = {
    "case": (*CASE_COLUMNS["case"], "patient no", "patient number"),
    "outline": (
        *("outline file", "outline path", "outlines", "tumor outline", "tumour outline"),
        *("mask", "tumor mask", "tumour mask", "tumor", "tumour", "annotation", "annotations"),
    ),
    "mpp": (
        "pixel size",
        "pixel size um",
        "um per pixel",
        "um per px",
        "um/px",
        "microns per pixel",
        "pixel size um/px",
    ),
}


def manifest_jobs(
    path: Path, most: int | None = None, has_cases: bool = False
) -> tuple[list[SlideJob], list[str]]:
    """The jobs, and the columns that were not used. Paths start from the manifest's folder."""
    table = read_table(path, _REQUIRED, _OPTIONAL, most_rows=most)
    # Windows' "Copy as path" adds the quotes.
    slides, outlines = (
        [cell.strip('"').replace("\\", "/") for cell in table.text(name)] for name in ("slide", "outline")
    )
    cases, sizes = _cases(table), table.numbers("mpp", missing=math.nan)
    times, seen, jobs = Counter(slides), set(), []
    for row, (slide, outline, case, mpp) in enumerate(zip(slides, outlines, cases, sizes, strict=True)):
        if not slide:
            raise table.fault("slide", row, "is empty", "Name the slide, or remove that row")
        if "\0" in slide + outline:
            raise table.fault("slide", row, "or its outline is no path", "Type it again")
        files = (path.parent / slide).absolute(), (path.parent / outline).absolute() if outline else None
        # Unlike `resolve`, it takes a loop of links for a path that fails later.
        if (same := tuple(file and os.path.realpath(file) for file in files)) in seen:
            raise table.fault("slide", row, "is listed twice with the same outline", "Remove one row")
        seen.add(same)
        try:
            pixel_size = None if math.isnan(mpp) else PixelSize.given(mpp)
        except MitocountError as error:
            raise table.fault("mpp", row, "is not a pixel size", error.remedy) from error
        name = f"{slide} ({outline})" if times[slide] > 1 and outline else slide
        jobs.append(SlideJob(name, files[0], case or None, files[1], pixel_size))
    if has_cases and any(cases):
        raise MitocountError(
            "--cases", f"{path.name} has the column {table.heading('case')!r}", "Keep one of the two"
        )
    _check_unused(table, has_cases or any(cases))
    return jobs, [heading for heading, _ in table.others()]


def _check_unused(table: Table, has_cases: bool) -> None:
    """Going by its cells, a column that we did not use must be one that could not change the answer."""
    for heading, cells in table.others():
        filled = [cell.strip('"') for cell in cells if cell]
        sizes = [parse_number(cell.replace(",", "."), ".") for cell in filled]
        if any(is_outline(Path(cell)) for cell in filled):
            could_be, name = "name outlines", "outline"
        elif not has_cases and 1 < len(set(filled)) < len(filled):
            could_be, name = "say which slides are one case", "case"
        elif "mpp" not in table and all(0.1 <= size <= COARSEST_MPP for size in sizes):
            could_be, name = "hold pixel sizes", "mpp"
        else:
            continue
        remedy = f"Head it {name!r} if it does, and else remove it"
        if name in table and any(table.text(name)):
            remedy = f"Only {table.heading(name)!r} is read, so keep one of the two"
        elif name == "case":
            remedy += " or give each slide's case"
        raise MitocountError(
            table.path, f"the column {heading[:60]!r} is not used, but may {could_be}", remedy
        )


def _cases(table: Table) -> list[str]:
    """A slide that fell out of its case would leave the case scored without it."""
    cases, spellings = table.text("case"), dict[str, str]()
    is_given = any(cases)
    for row, case in enumerate(cases):
        if is_given and not case:
            raise table.fault("case", row, "is empty", "Give every slide its case")
        if (first := spellings.setdefault(unicodedata.normalize("NFKC", case).casefold(), case)) != case:
            raise table.fault("case", row, f"is {first!r} spelled another way", "Spell them alike")
    return [str(case) for case in cases]
