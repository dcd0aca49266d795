"""Table 1 of Rai et al., pairwise F1 and kappa, and what the disagreement does to the hotspot."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from mitocount.agreement.groups import ABSENT, centres, group_points
from mitocount.agreement.judgements import judgements
from mitocount.agreement.study import AnnotatorStudy, MarkedSlide
from mitocount.base.documents import Document, Record
from mitocount.base.kappa import kappa
from mitocount.base.progress import Progress, silent
from mitocount.figures.matching import HIT_RADIUS_UM, match_points
from mitocount.hotspots.settings import SearchSettings
from mitocount.scoring.points import tally_points
from mitocount.scoring.schemes import Scheme, load_scheme


class HotspotCount(Record):
    count: int
    score: int


class SlideAgreement(Record):
    slide: str
    counts: list[int]
    agreed: int
    percent: list[float | None]  # of each annotator's own count; None where that is 0
    hotspots: list[HotspotCount]
    hotspot_agreed: HotspotCount
    hotspot_union: HotspotCount


class Pair(Record):
    annotators: tuple[str, str]
    agreed: int
    f1: float | None
    # None unless both also marked cells as not mitoses.
    both_judged: int | None
    disagreed: int | None
    kappa: float | None


class Agreement(Document):
    annotators: list[str]
    radius_um: float
    counts: list[int]
    agreed: int
    percent: list[float | None]  # of the totals
    average_percent: list[float | None]  # over the slides, as in the paper
    pairs: list[Pair]
    slides: list[SlideAgreement]
    scheme: Scheme
    notes: list[str]


def agree(
    study: AnnotatorStudy,
    *,
    radius_um: float = HIT_RADIUS_UM,
    scheme: str | Path | Scheme = "nottingham",
    area_mm2: float | None = None,
    progress: Progress = silent,
) -> Agreement:
    scheme, slides = load_scheme(scheme, area_mm2), list[SlideAgreement]()
    for slide in study.slides:
        progress("Comparing", len(slides), len(study.slides))
        slides.append(_on_slide(slide, radius_um, scheme))
    by_annotator = list(zip(*(each.counts for each in slides), strict=True))
    agreed = [each.agreed for each in slides]
    return Agreement(
        annotators=list(study.annotators),
        radius_um=radius_um,
        counts=[sum(counts) for counts in by_annotator],
        agreed=sum(agreed),
        percent=[_mean_percent([sum(agreed)], [sum(counts)]) for counts in by_annotator],
        average_percent=[_mean_percent(agreed, counts) for counts in by_annotator],
        pairs=[
            _pair(study, a, b, radius_um, sum(agreed)) for a, b in combinations(range(len(by_annotator)), 2)
        ],
        slides=slides,
        scheme=scheme,
        notes=list(study.notes),
    )


def _mean_percent(agreed: Sequence[int], counts: Sequence[int]) -> float | None:
    shares = [part / whole for part, whole in zip(agreed, counts, strict=True) if whole]
    return round(100 * sum(shares) / len(shares), 2) if shares else None


def _on_slide(slide: MarkedSlide, radius_um: float, scheme: Scheme) -> SlideAgreement:
    def hotspot(xy_px: np.ndarray) -> HotspotCount:
        found = tally_points(xy_px, None, None, slide.pixel_size, scheme, SearchSettings(runners_up=0), None)
        return HotspotCount(count=found.hotspot.count, score=found.least_score)

    points = [own.mitoses_px for own in slide.marks]
    groups = group_points([own * slide.pixel_size.um for own in points], radius_um)
    cells, by_all = centres(points, groups), (groups != ABSENT).all(1)
    agreed = int(by_all.sum())
    return SlideAgreement(
        slide=slide.name,
        counts=[len(own) for own in points],
        agreed=agreed,
        percent=[_mean_percent([agreed], [len(own)]) for own in points],
        hotspots=[hotspot(own) for own in points],
        hotspot_agreed=hotspot(cells[by_all]),
        hotspot_union=hotspot(cells),
    )


def _pair(study: AnnotatorStudy, first: int, second: int, radius_um: float, agreed: int) -> Pair:
    """`agreed` is by all, which is by this pair where there is no other."""
    slides = [(each.marks[first], each.marks[second], each.pixel_size) for each in study.slides]
    if len(study.annotators) > 2:
        agreed = sum(
            len(match_points(a.mitoses_px * px.um, b.mitoses_px * px.um, radius_um)) for a, b, px in slides
        )
    marked = sum(len(a.mitoses_px) + len(b.mitoses_px) for a, b, _ in slides)
    # Without a "no" from each, nobody knows which cells they looked at.
    judged = any(len(a.others_px) for a, _, _ in slides) and any(len(b.others_px) for _, b, _ in slides)
    table = np.sum([judgements(a, b, px, radius_um) for a, b, px in slides], axis=0) if judged else None
    return Pair(
        annotators=(study.annotators[first], study.annotators[second]),
        agreed=agreed,
        f1=2 * agreed / marked if marked else None,
        both_judged=None if table is None else int(table.sum()),
        disagreed=None if table is None else int(table.sum() - table.trace()),
        kappa=found[0] if table is not None and (found := kappa(table)) else None,
    )
