"""Survey the slides, split the patients, and cut the patches."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import shapely
from shapely.geometry.base import BaseGeometry

from mitocount.annotations.classes import meaning
from mitocount.annotations.images import image_key
from mitocount.annotations.points import as_points
from mitocount.base.errors import MitocountError
from mitocount.base.frames import MppRule, PixelSize
from mitocount.base.geometry import only_areas
from mitocount.base.progress import Progress, silent
from mitocount.base.text import case_key, listed, plain
from mitocount.datasets.cases import TEST, CaseRow
from mitocount.datasets.cutting import Cutting, Tile, check_slide, complete_areas, cut_slide, tiles_of
from mitocount.datasets.folds import remembered_split
from mitocount.datasets.layout import Manifest
from mitocount.datasets.marks import Marks, is_disputed, marks_of
from mitocount.datasets.sources import Source, case_of
from mitocount.datasets.writing import check_unused, new_dataset
from mitocount.slides.identity import digest_of
from mitocount.slides.opening import open_slide
from mitocount.slides.tissue import check_stain, find_tissue


@dataclass(frozen=True)
class Survey:
    source: Source
    row: CaseRow
    pixel_size: PixelSize
    fingerprint: str
    marks: Marks
    regions_um: BaseGeometry
    complete_um: BaseGeometry
    tissue_um: BaseGeometry
    unknown_classes: Collection[str]

    def tiles(self, cutting: Cutting, is_test: bool) -> Iterator[Tile]:
        if is_test and not self.regions_um.is_empty:
            return tiles_of(self.regions_um, None, cutting)
        return tiles_of(self.complete_um, self.tissue_um, cutting)


def survey(source: Source, row: CaseRow, cutting: Cutting, mpp: float | None, rule: MppRule) -> Survey:
    with source.opened(mpp, rule) as slide:
        annotations, pixel_size = source.annotations(slide), slide.pixel_size
        marks = marks_of(annotations, pixel_size, cutting.classes)
        check_slide(slide, marks, cutting.mpp)
        points = [each for each in as_points(annotations) if each.label and not is_disputed(each)]
        regions_um, complete_um = complete_areas(slide, annotations, marks.mitoses, cutting)
        tissue_px = find_tissue(slide.name, slide.overview, slide.size_px, pixel_size)
        check_stain(slide, only_areas(tissue_px.intersection(pixel_size.to_px(complete_um))))
        labels = {each.label or "" for each in points} - {""}
        return Survey(
            source,
            row,
            pixel_size,
            digest_of(slide),
            marks,
            regions_um,
            complete_um,
            pixel_size.to_um(tissue_px),
            {e for e in labels if meaning(e) == "other" and plain(e) not in map(plain, cutting.classes)},
        )


def make_dataset(
    sources: Sequence[Source],
    out: Path,
    cutting: Cutting,
    *,
    cases: Mapping[str, CaseRow] | None = None,
    slide_is_case: bool = False,
    mpp: float | None = None,
    override_mpp: bool = False,
    progress: Progress = silent,
) -> list[str]:
    """Returns notes for the user."""
    check_unused(out)
    rows, surveys = [case_of(each, cases, slide_is_case) for each in sources], []
    for done, (source, row) in enumerate(zip(sources, rows, strict=True)):
        progress("Reading annotations", done, len(sources))
        surveys.append(survey(source, row, cutting, mpp, "override" if override_mpp else "fill"))
    groups = _split(surveys, cutting)
    with new_dataset(out, Manifest(box_um=cutting.box_um)) as draft:
        for done, each in enumerate(surveys):
            progress("Cutting patches", done, len(surveys))
            group = groups[case_key(each.row.case)]
            with open_slide(each.source.slide, each.pixel_size, mpp_rule="override") as slide:
                cut_slide(
                    draft,
                    slide,
                    each.tiles(cutting, group == TEST),
                    each.tissue_um,
                    each.marks,
                    cutting.mpp,
                    case=each.row.case,
                    split="test" if group == TEST else "train",
                    fold=group or None,
                    scanner=each.row.scanner,
                    tissue=each.row.tumor,
                    slide_sha256=each.fingerprint,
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
    slides = {each.fingerprint: case_key(each.row.case) for each in surveys}
    return remembered_split(mitoses, chosen, slides, cutting.test_share, cutting.seed)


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
