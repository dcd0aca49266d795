"""From a slide to its figures. Only tissue that was never scanned is detected."""

import math
from collections.abc import Mapping
from typing import Any, get_args

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from mitocount.base.errors import MitocountError
from mitocount.base.geometry import only_areas, union_of_cells
from mitocount.base.progress import Progress, silent
from mitocount.detection.detector import Detector
from mitocount.detection.inspecting import Inspector, areas_um
from mitocount.detection.tiles import Lattice, Tile
from mitocount.figures.figure import Figure, distinct, keep_peoples_work, positions_px, scores_of, stable_id
from mitocount.figures.scan import MAX_FIGURES, Doubt, ModelInfo, Scan, SlideInfo
from mitocount.models.folder import Model
from mitocount.slides.source import PixelSource
from mitocount.slides.tissue import check_stain, survey

# Raise it when the same pixels would give other tissue, flaws or figures: stored detections then lapse.
CHECKS_VERSION = 1
_SURELY_SWAPPED = 2 / 3
_NOWHERE = shapely.MultiPolygon()


def model_info(model: Model) -> ModelInfo:
    return ModelInfo(sha256=model.sha256, **model.config.model_dump(include=set(ModelInfo.model_fields)))


def start_scan(
    source: PixelSource,
    model: Model,
    known: Scan | None = None,
    *,
    tissue_px: BaseGeometry | None = None,
) -> Scan:
    """What is `known` if it still holds, else just the tissue."""
    slide = SlideInfo.of(source)
    # Being the same slide is not enough here: a copy that was blurred or recoloured gives other figures.
    if (
        known
        and (known.slide.size_px, known.slide.overview_sha256) == (slide.size_px, slide.overview_sha256)
        and (known.model.sha256, known.checks_version) == (model.sha256, CHECKS_VERSION)
        and (known.pixel_size.um == source.pixel_size.um).all()
    ):
        return known.with_figures(known.all_figures).but(slide=slide, pixel_size=source.pixel_size)
    seen = survey(source.name, source.overview, source.size_px, source.pixel_size)
    return Scan(
        slide=slide,
        pixel_size=source.pixel_size,
        model=model_info(model),
        tissue_px=tissue_px or seen.tissue_px,
        flawed_px={flaw: area for flaw, area in (("ink", seen.ink_px), ("fold", seen.folds_px)) if area},
        scanned_px=_NOWHERE,
        blurred_px=_NOWHERE,
        figures=(),
        checks_version=CHECKS_VERSION,
    )


def tiles_left(scan: Scan, region_px: BaseGeometry, lattice: Lattice) -> list[Tile]:
    return lattice.touching(scan.pixel_size.to_um(region_px), scan.pixel_size.to_um(scan.scanned_px))


def extend_scan(
    scan: Scan, source: PixelSource, detector: Detector, region_px: BaseGeometry, progress: Progress = silent
) -> Scan:
    pixel_size, lattice = scan.pixel_size, detector.lattice
    hidden_px = scan.left_out_px["ink"].union(scan.left_out_px["fold"])
    check_stain(source, only_areas(region_px.difference(hidden_px)))
    if tiles := tiles_left(scan, region_px, lattice):
        inspector = Inspector(source, lattice, only_areas(scan.tissue_px.difference(hidden_px)))
        peaks, notes = detector.run(source, tiles, progress, inspector)
        figures = [each for each in scan.figures if not each.is_peoples_work] + _figures(peaks, scan)
        best = distinct(positions_px(figures) * pixel_size.um, scores_of(figures))
        scanned_px = pixel_size.to_px(union_of_cells(np.array(tiles), lattice.step_um))
        found_px = {name: pixel_size.to_px(area) for name, area in areas_um(tiles, notes, lattice).items()}
        scan = _with_findings(scan, found_px).but(
            scanned_px=only_areas(scan.scanned_px.union(scanned_px)),
            figures=tuple(keep_peoples_work(scan.figures, [figures[index] for index in best], pixel_size)),
        )
    swapped_px = scan.doubtful_px.get("swapped")
    if swapped_px and swapped_px.intersection(region_px).area > _SURELY_SWAPPED * region_px.area:
        raise MitocountError(
            source.name,
            "its red and blue look swapped: the nuclei are redder than the cytoplasm",
            "Export it again as RGB. An array from OpenCV is BGR; give pixels[..., ::-1]",
        )
    return scan


def _with_findings(scan: Scan, found_px: dict[str, BaseGeometry]) -> Scan:
    def joined(name: str, before: Mapping[Any, BaseGeometry]) -> BaseGeometry:
        return only_areas(before.get(name, _NOWHERE).union(found_px.get(name, _NOWHERE)))

    flawed, taken = {}, _NOWHERE
    for flaw in ("unread", "ink", "fold", "blur"):  # where two meet, the earlier is the cause of the later
        flawed[flaw] = only_areas(joined(flaw, scan.left_out_px).difference(taken))
        taken = taken.union(flawed[flaw])
    return scan.but(
        blurred_px=flawed.pop("blur"),
        flawed_px={flaw: area for flaw, area in flawed.items() if area},
        doubtful_px={doubt: area for doubt in get_args(Doubt) if (area := joined(doubt, scan.doubtful_px))},
    )


def _figures(peaks_um: np.ndarray, scan: Scan) -> list[Figure]:
    if len(peaks_um) + len(scan.figures) > MAX_FIGURES:
        raise MitocountError(
            scan.slide.name, f"it gives over {MAX_FIGURES:,} figures", "Check the model and pixel size"
        )
    xy = (peaks_um[:, :2] / scan.pixel_size.um).round(1)
    on_slide = ((xy >= 0) & (xy < scan.slide.size_px)).all(1)
    threshold = scan.model.mitosis_threshold
    return [
        Figure(
            id=stable_id(x, y),
            x_px=x,
            y_px=y,
            score=score,
            atypical=None if math.isnan(atypical) else round(atypical, 3),
            label="mitosis" if score >= threshold else "candidate",
        )
        for x, y, score, atypical in np.c_[xy, peaks_um[:, 2:].round(4)][on_slide].tolist()
    ]
