"""One set of points from several annotators', and the disputed ones for review."""

from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Literal, get_args

import shapely

from mitocount.agreement.study import AnnotatorStudy
from mitocount.agreement.voting import voted_cells
from mitocount.annotations.classes import is_complete, meaning
from mitocount.annotations.convert import save
from mitocount.annotations.formats import in_scanner_frame
from mitocount.annotations.model import Annotation, Contents
from mitocount.annotations.shapes import shifted
from mitocount.annotations.votes import as_metadata, votes_of
from mitocount.annotations.writing import EACH_IMAGE, Draft, check_writable, draft_annotations
from mitocount.base.documents import Document
from mitocount.base.errors import MitocountError
from mitocount.base.geometry import only_areas, valid_area
from mitocount.figures.figure import stable_id
from mitocount.figures.matching import HIT_RADIUS_UM

Keep = Literal["all", "majority", "union"]

_DISPUTED, _DISPUTED_COLOR = "Disputed", (255, 0, 255)
_LOOK_ALIKE = "Not mitosis"
_AREAS = (
    ("Annotated", is_complete, shapely.intersection_all),
    ("Tumor", lambda label: meaning(label) == "tumor", shapely.intersection_all),
    ("Ignore*", lambda label: meaning(label) == "excluded", shapely.union_all),
)


class Merged(Document):
    annotators: list[str]
    counts: list[int]
    agreed: int
    kept: int
    disputed: int
    look_alikes: int
    files: list[Path]
    notes: list[str]


def _sorted_cells(
    study: AnnotatorStudy, keep: Keep, radius_um: float
) -> tuple[list[Annotation], list[Annotation], list[Annotation]]:
    """The kept, the disputed and the look-alikes, each at the mean of its marks.

    A cell can be both kept and disputed. It then has one id, so that it is not imported twice.
    """
    if keep not in get_args(Keep):
        raise MitocountError("--keep", f"{keep!r} is not a rule", "Choose all, majority or union")
    everyone = len(study.annotators)
    names = [*study.annotators, *study.arbiters]
    kept, disputed, look_alikes = [], [], []
    for slide in study.slides:
        for (x, y), votes in sorted(voted_cells(slide, radius_um), key=lambda cell: cell[0]):
            votes = {who: vote for who, vote in votes.items() if who < everyone or keep == "majority"}
            ayes, rulings = sum(votes.values()), sum(who >= everyone for who in votes)
            needed = {"all": everyone, "majority": (everyone + rulings) // 2 + 1, "union": 1}[keep]
            is_settled = rulings > 0 and max(ayes, len(votes) - ayes) >= needed
            enough_noes = needed if keep == "majority" else everyone
            is_look_alike = ayes < needed and (is_settled or (not ayes and len(votes) >= enough_noes))
            who = [names[index] for index, vote in votes.items() if vote != is_look_alike]
            cell = Annotation(
                shapely.Point(x, y),
                label=_LOOK_ALIKE if is_look_alike else study.label,
                name=", ".join(who),
                id=stable_id("merged", slide.name, x, y, *sorted(who), *[_LOOK_ALIKE] * is_look_alike),
                image=slide.name if study.names_slides else None,
                metadata=as_metadata(
                    {names[i]: study.label if vote else _LOOK_ALIKE for i, vote in votes.items()}
                ),
            )
            if is_look_alike:
                look_alikes.append(cell)
            elif ayes >= needed:
                kept.append(cell)
            if ayes and not is_settled and not all(votes.get(index) for index in range(everyone)):
                disputed.append(replace(cell, label=_DISPUTED, color=_DISPUTED_COLOR))
    return kept, disputed, look_alikes


def merged_areas(study: AnnotatorStudy) -> list[Annotation]:
    """What everyone outlined as annotated or as tumour, and what anyone excluded. A dataset needs these."""
    areas = []
    for slide, (label, is_kind, join) in product(study.slides, _AREAS):
        drawn = ([valid_area(a.geometry) for a in own.areas if is_kind(a.label or "")] for own in slide.marks)
        if shared := only_areas(join([shapely.union_all(each) for each in drawn])):
            areas.append(Annotation(shared, label=label, image=slide.name if study.names_slides else None))
    return areas


def merge(
    study: AnnotatorStudy,
    out: str | Path,
    *,
    disputed_out: str | Path | None = None,
    keep: Keep = "all",
    radius_um: float = HIT_RADIUS_UM,
) -> Merged:
    """Write the kept points and look-alikes to `out`, and the disputed ones and shared areas beside it."""
    out = Path(out)
    check_writable(out)
    kept, disputed, look_alikes = _sorted_cells(study, keep, radius_um)
    sizes = {slide.pixel_size for slide in study.slides}
    if len(sizes) > 1 and out.suffix.lower() == ".json":
        raise MitocountError(
            out, "its boxes need one pixel size, and the slides have several", "Use .geojson"
        )
    images: dict[str, dict[str, object]] = {slide.name: {} for slide in study.slides if study.names_slides}
    parts = [
        (out, kept + look_alikes),
        (Path(disputed_out or out.with_name(f"{out.stem}-disputed.geojson")), disputed),
    ]
    if areas := merged_areas(study):
        parts.append((out.with_name(f"{out.stem}-areas.geojson"), areas))
    draft = Draft()
    for path, points in parts:
        if in_scanner_frame(path):
            offsets = {each.name if study.names_slides else None: each.find_offset() for each in study.slides}
            points = [shifted([each], offsets[each.image])[0] for each in points]
        # Only these can say that a slide has no points.
        listed = images if EACH_IMAGE in str(path) or path.suffix.lower() == ".json" else {}
        draft.add(draft_annotations(path, Contents(points, listed), next(iter(sizes))))
    save(draft, study.files)
    return Merged(
        annotators=list(study.annotators),
        counts=[
            sum(len(s.marks[index].mitoses_px) for s in study.slides)
            for index in range(len(study.annotators))
        ],
        agreed=sum(
            all(votes_of(each).get(name) == study.label for name in study.annotators) for each in kept
        ),
        kept=len(kept),
        disputed=len(disputed),
        look_alikes=len(look_alikes),
        files=list(draft.files),
        notes=[*study.notes, *draft.notes],
    )
