"""Survey the slides, split the patients, and cut the patches."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import shapely

from mitocount.annotations.images import image_key
from mitocount.base.errors import MitocountError
from mitocount.base.progress import Progress, silent
from mitocount.base.text import listed
from mitocount.datasets.cases import TEST, CaseRow, split_cases
from mitocount.datasets.layout import Manifest, case_key
from mitocount.datasets.sources import Source, case_of
from mitocount.datasets.survey import Survey, survey
from mitocount.datasets.tiling import Cutting, cut_slide
from mitocount.datasets.writing import check_unused, new_dataset
from mitocount.slides.opening import open_slide


def make_dataset(
    sources: Sequence[Source],
    out: Path,
    cutting: Cutting,
    *,
    cases: Mapping[str, CaseRow] | None = None,
    slide_is_case: bool = False,
    mpp: float | None = None,
    progress: Progress = silent,
) -> list[str]:
    """Returns notes for the user."""
    check_unused(out)
    rows, surveys = [case_of(each, cases, slide_is_case) for each in sources], []
    for done, (source, row) in enumerate(zip(sources, rows, strict=True)):
        progress("Reading annotations", done, len(sources))
        surveys.append(survey(source, row, cutting, mpp))
    groups = _split(surveys, cutting)
    with new_dataset(out, Manifest(box_um=cutting.box_um)) as draft:
        for done, each in enumerate(surveys):
            progress("Cutting patches", done, len(surveys))
            group = groups[case_key(each.row.case)]
            with open_slide(each.source.slide, each.pixel_size) as slide:
                cut_slide(
                    draft,
                    slide,
                    each.tiles(cutting, group == TEST),
                    each.marks,
                    cutting.mpp,
                    case=each.row.case,
                    split="test" if group == TEST else "train",
                    fold=group or None,
                    scanner=each.row.scanner,
                )
    return _notes(surveys, groups, cutting)


def _split(surveys: Sequence[Survey], cutting: Cutting) -> dict[str, int]:
    mitoses: Counter[str] = Counter()
    chosen: dict[str, int] = {}
    seen: dict[str, Survey] = {}
    for each in surveys:
        case, name = case_key(each.row.case), each.source.name
        if (twin := seen.setdefault(each.fingerprint, each)) is not each:
            raise MitocountError(name, f"it is the same scan as {twin.source.name}", "Give each slide once")
        if seen.setdefault(image_key(each.source.slide.name), each) is not each:
            raise MitocountError(each.source.slide, "another slide has the same name", "Rename one of them")
        if each.row.group is not None and chosen.setdefault(case, each.row.group) != each.row.group:
            raise MitocountError(
                each.row.case,
                "the table puts this patient in two folds, which leaks",
                "Give all its slides one",
            )
        covered = shapely.union_all([tile.area_um for tile in each.tiles(cutting, each.row.group == TEST)])
        mitoses[case] += int(shapely.intersects_xy(covered, each.marks.mitoses).sum())
    if not any(len(each.marks.mitoses) for each in surveys):
        found = (
            listed(sorted({label for each in surveys for label in each.unknown_classes})) or "no other class"
        )
        raise MitocountError(
            "the annotations", f"they mark no mitosis, and {found}", "Name the class with --class"
        )
    if all(each.complete_um.is_empty for each in surveys):
        raise MitocountError(
            "the annotations",
            "nothing says where every mitosis was marked",
            "Draw those regions with the class Annotated, or give --complete tumor, marked or slide",
        )
    return split_cases(mitoses, chosen, cutting.test_share, cutting.seed)


def _notes(surveys: Sequence[Survey], groups: Mapping[str, int], cutting: Cutting) -> list[str]:
    tested = [each for each in surveys if groups[case_key(each.row.case)] == TEST]
    notes = {
        "Points classed as {} are taught neither way": {c for each in surveys for c in each.unknown_classes},
        "No tissue counts as completely annotated in {}": {
            e.source.name for e in surveys if e.complete_um.is_empty
        },
        "Only patches with a mitosis test {}, which flatters precision; draw a region of class HPF": {
            each.source.name for each in tested if cutting.complete == "marked" and each.regions_um.is_empty
        },
    }
    return [text.format(listed(sorted(names))) for text, names in notes.items() if names]
