"""Slide → tiles → figures → hotspot → score → result. Every interface counts through here."""

from collections.abc import Callable

from mitocount.annotations.regions import Outline, check_on_slide, tumor_tissue
from mitocount.base.progress import Progress, silent
from mitocount.detection.detector import Detector
from mitocount.detection.scanning import extend_scan, start_scan, with_earlier_work
from mitocount.figures.scan import Scan
from mitocount.hotspots.settings import SearchSettings
from mitocount.results.assessing import assess
from mitocount.results.result import Result
from mitocount.scoring.schemes import Scheme
from mitocount.slides.source import PixelSource


def count_source(
    source: PixelSource,
    detector: Detector,
    outline: Outline | None,
    scheme: Scheme,
    settings: SearchSettings,
    *,
    earlier: Result | None = None,
    known: Scan | None = None,
    progress: Progress = silent,
    scanned: Callable[[Scan], None] = lambda scan: None,
) -> Result:
    """Count, keeping people's work from `earlier`.

    Detections that are `known` for these pixels are not repeated, and `scanned` is told of them all.
    """
    if outline:
        check_on_slide(source.name, outline, source.size_px)
    scan = start_scan(source, detector.model, known)
    scan = extend_scan(scan, source, detector, tumor_tissue(source.name, scan.tissue_px, outline), progress)
    scanned(scan)
    return assess(with_earlier_work(scan, earlier), outline, scheme, settings, earlier)
