"""Slide → tiles → figures → hotspot → score → result. Every interface counts through here."""

from mitocount.detection.detector import Detector
from mitocount.detection.scanning import extend_scan, start_scan
from mitocount.hotspots.settings import SearchSettings
from mitocount.progress import Progress, silent
from mitocount.regions import Outline, check_on_slide, tumor_tissue
from mitocount.results.assessing import assess
from mitocount.results.result import Result
from mitocount.results.scan import Scan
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
) -> Result:
    """People's work carries over from `earlier`. `known` detections of these pixels are not repeated."""
    if outline:
        check_on_slide(source.name, outline, source.size_px)
    scan = start_scan(source, detector.model, known, earlier)
    scan = extend_scan(scan, source, detector, tumor_tissue(source.name, scan.tissue_px, outline), progress)
    return assess(scan, outline, scheme, settings, earlier)
