"""From a slide to its figures. Only tissue that was never scanned is detected."""

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from mitocount.base.errors import MitocountError
from mitocount.base.frames import PixelSize
from mitocount.base.geometry import only_areas, union_of_cells
from mitocount.base.progress import Progress, silent
from mitocount.detection.detector import Detector
from mitocount.detection.focus import BLOCKS
from mitocount.detection.tiles import Lattice, Tile
from mitocount.figures.figure import Figure, distinct, keep_peoples_work, positions_px, scores_of, stable_id
from mitocount.figures.scan import MAX_FIGURES, ModelInfo, Scan, SlideInfo
from mitocount.models.folder import Model
from mitocount.slides.source import PixelSource
from mitocount.slides.tissue import find_tissue

# Raise it when the same pixels would give other tissue, flaws or figures: stored detections then lapse.
CHECKS_VERSION = 1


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
    return Scan(
        slide=slide,
        pixel_size=source.pixel_size,
        model=model_info(model),
        tissue_px=tissue_px or find_tissue(source.name, source.overview, source.size_px, source.pixel_size),
        scanned_px=shapely.MultiPolygon(),
        blurred_px=shapely.MultiPolygon(),
        figures=(),
        checks_version=CHECKS_VERSION,
    )


def with_earlier_work(scan: Scan, earlier: Scan | None) -> Scan:
    if earlier is None:
        return scan
    if earlier.slide.size_px != scan.slide.size_px:
        raise MitocountError(
            scan.slide.name, "the earlier result is of a slide of another size", "Give this slide's result"
        )
    detected = [each for each in scan.figures if not each.is_peoples_work]
    return scan.with_figures(keep_peoples_work(earlier.all_figures, detected, scan.pixel_size))


def tiles_left(scan: Scan, region_px: BaseGeometry, lattice: Lattice) -> list[Tile]:
    return lattice.touching(scan.pixel_size.to_um(region_px), scan.pixel_size.to_um(scan.scanned_px))


def extend_scan(
    scan: Scan, source: PixelSource, detector: Detector, region_px: BaseGeometry, progress: Progress = silent
) -> Scan:
    pixel_size, step_um = scan.pixel_size, detector.lattice.step_um
    if not (tiles := tiles_left(scan, region_px, detector.lattice)):
        return scan
    peaks, blurred = detector.run(source, tiles, progress)
    figures = [each for each in scan.figures if not each.is_peoples_work] + _figures(peaks, scan)
    best = distinct(positions_px(figures) * pixel_size.um, scores_of(figures))
    return scan.but(
        scanned_px=_joined(scan.scanned_px, union_of_cells(np.array(tiles), step_um), pixel_size),
        blurred_px=_joined(scan.blurred_px, union_of_cells(blurred, step_um / BLOCKS), pixel_size),
        figures=tuple(keep_peoples_work(scan.figures, [figures[index] for index in best], pixel_size)),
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
            label="mitosis" if score >= threshold else "candidate",
        )
        for (x, y), score in zip(xy[on_slide].tolist(), peaks_um[on_slide, 2].round(4).tolist(), strict=True)
    ]


def _joined(old_px: BaseGeometry, new_um: BaseGeometry, pixel_size: PixelSize) -> BaseGeometry:
    return only_areas(old_px.union(pixel_size.to_px(new_um)))
