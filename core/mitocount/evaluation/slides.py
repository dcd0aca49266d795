"""Detecting on annotated slides, and scoring the models there."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from mitocount.annotations.regions import Outline
from mitocount.annotations.roles import Role
from mitocount.base.errors import MitocountError
from mitocount.base.frames import MppRule
from mitocount.base.geometry import only_areas
from mitocount.base.progress import Progress, silent
from mitocount.base.text import listed
from mitocount.datasets.cases import CaseRow
from mitocount.datasets.marks import near
from mitocount.datasets.sources import Source, case_of
from mitocount.detection.detector import Detector, load_detector
from mitocount.detection.scanning import extend_scan, start_scan
from mitocount.evaluation.comparing import Comparison
from mitocount.evaluation.leaks import file_marks, flattered, has_learnt, slide_marks
from mitocount.evaluation.pictures import slide_pictures
from mitocount.evaluation.scoring import evaluate_views
from mitocount.evaluation.truth import Truth, truth_of
from mitocount.evaluation.views import Fields, Rule, View, as_rows, groups_of
from mitocount.figures.figure import positions_px, scores_of
from mitocount.figures.scan import SlideInfo
from mitocount.hotspots.settings import SearchSettings
from mitocount.models.folder import Model
from mitocount.scoring.points import tally_points
from mitocount.scoring.schemes import Scheme, load_scheme
from mitocount.slides.opening import open_slide
from mitocount.slides.slide import Slide


@dataclass(frozen=True)
class Terms:
    """How slides are read and scored."""

    rule: Rule = field(default_factory=Rule)
    scheme: Scheme = field(default_factory=load_scheme)
    classes: Collection[str] = ()
    cases: Mapping[str, CaseRow] | None = None
    mpp: float | None = None
    mpp_rule: MppRule = "agree"
    unseen_only: bool = False
    class_roles: Mapping[str, Role] | None = None


def evaluate_slides(
    sources: Sequence[Source],
    models: Mapping[str, Model],
    terms: Terms,
    notes: Sequence[str] = (),
    device: str | None = None,
    progress: Progress = silent,
) -> Comparison:
    """All of the truth is read first, so that a fault in it shows before the long work."""
    truths, more = _read_all(sources, list(models.values()), terms, progress)
    notes = [*notes, *more]
    detectors = {name: load_detector(model, device) for name, model in models.items()}
    views: dict[str, list[View]] = {name: [] for name in models}
    for done, (source, row, truth) in enumerate(truths):
        with open_slide(source.slide, truth.pixel_size, mpp_rule="override") as slide:
            for name, detector in detectors.items():

                def show(
                    _: str, tiles: int, total: int, stage: str = f"Slide {done + 1} of {len(truths)}"
                ) -> None:
                    progress(stage, tiles, total)

                views[name].append(_view(source, row, truth, slide, detector, terms, show))
    return Comparison(
        {name: evaluate_views(views[name], terms.rule, notes, models[name]) for name in models},
        scheme=terms.scheme.describe(),
    )


def _read_all(
    sources: Sequence[Source], models: Sequence[Model], terms: Terms, progress: Progress
) -> tuple[list[tuple[Source, CaseRow | None, Truth]], list[str]]:
    truths, faults, learnt = [], [], {}
    first_of: dict[str, str] = {}
    for done, source in enumerate(sources):
        progress("Reading the truth", done, len(sources))
        row = case_of(source, terms.cases, False) if terms.cases or source.case else None
        with ExitStack() as stack:
            try:
                slide = stack.enter_context(source.opened(terms.mpp, terms.mpp_rule))
                info = SlideInfo.of(slide)
            except MitocountError as error:
                faults.append(error)
                continue
            truth = truth_of(slide, source.annotations(slide), terms.classes, terms.class_roles)
        marks = slide_marks(info, row.case if row else None)
        marks |= file_marks(source.slide) if slide.is_region else set()
        if isinstance(truth, MitocountError):
            faults.append(truth)
        elif (twin := first_of.setdefault(info.overview_sha256, source.name)) != source.name:
            faults.append(
                MitocountError(source.name, f"it is the same scan as {twin}", "Give each slide once")
            )
        elif model := next((each for each in models if has_learnt(each, marks)), None):
            learnt[source.name] = model
        else:
            truths.append((source, row, truth))
    if learnt and not (terms.unseen_only and truths):
        model = next(iter(learnt.values()))
        raise flattered(model, [name for name in learnt if learnt[name] is model], bool(truths))
    if not truths:
        raise faults[0]
    notes = [f"{each.subject} is left out: {each.cause}. {each.remedy}" for each in faults]
    notes += [f"A model learnt from these, so they are left out: {', '.join(learnt)}"] if learnt else []
    if unknown := sorted({label for _, _, truth in truths for label in truth.unknown_classes}):
        notes.append(
            f"Points classed as {listed(unknown)} are not taken for mitoses; --class names those that are"
        )
    return truths, notes


def _view(
    source: Source,
    row: CaseRow | None,
    truth: Truth,
    slide: Slide,
    detector: Detector,
    terms: Terms,
    progress: Progress,
) -> View:
    size, area_px = slide.pixel_size, truth.area_px
    # As `detect` does, it looks at all of a plain image.
    scan = start_scan(slide, detector.model, tissue_px=area_px if slide.is_region else truth.tissue_px)
    scan = extend_scan(scan, slide, detector, scan.tissue_px, progress)
    xy_px, scores = positions_px(scan.figures), scores_of(scan.figures)
    called, found = (
        np.array([each.label == "mitosis" for each in scan.figures], bool),
        as_rows(xy_px * size.um),
    )
    # A mitosis on the border may be found just beyond it.
    kept = shapely.intersects_xy(area_px, xy_px) & ~near(found[:, :2], truth.disputed_um)
    kept |= terms.rule.hits(truth.rows, found, scores)
    countable_px = only_areas(truth.tissue_px.difference(shapely.union_all(list(scan.left_out_px.values()))))

    def hotspot(points_px: np.ndarray, region_px: BaseGeometry) -> int:
        if region_px.is_empty:
            return 0
        settings, outline = SearchSettings(runners_up=0), Outline(polygon_px=region_px)
        return tally_points(points_px, None, None, size, terms.scheme, settings, outline).hotspot.count

    counts = (
        hotspot(truth.rows[:, :2] / size.um, truth.tissue_px),
        hotspot(xy_px[called & kept], countable_px),
    )
    area_mm2 = size.area_mm2(truth.tissue_px)
    true_score, score = (terms.scheme.band(each).score for each in counts)
    return View(
        source.name,
        truth.rows,
        found[kept],
        scores[kept],
        called[kept],
        groups_of(row),
        partial(slide_pictures, source.slide, size),
        area_mm2,
        size.um,
        fields=Fields(*counts, true_score, score, area_mm2 >= terms.scheme.area_mm2),
    )
