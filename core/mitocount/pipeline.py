"""Slide → tiles → figures → hotspot → score → result. Every interface counts through here."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from mitocount.annotations.regions import check_on_slide, tumor_tissue
from mitocount.base.errors import MitocountError
from mitocount.base.frames import MppRule, PixelSize
from mitocount.base.progress import Progress, silent
from mitocount.detection.detector import Detector, load_detector
from mitocount.detection.given import with_given
from mitocount.detection.scanning import extend_scan, start_scan
from mitocount.figures.figure import Figure
from mitocount.figures.scan import Scan
from mitocount.models.folder import installed_models
from mitocount.results.assessing import UnscannedError
from mitocount.results.history import change_from, locked
from mitocount.results.recounting import Wishes, choices, detections_alone, of_this_slide, recounted
from mitocount.results.result import Result
from mitocount.slides.opening import SlideLike, open_slide
from mitocount.slides.slide import Slide
from mitocount.slides.source import PixelSource


@contextmanager
def open_to_count(
    slide: SlideLike,
    mpp: float | PixelSize | None,
    mpp_rule: MppRule,
    earlier: Result | None,
    name: str | None = None,
) -> Iterator[Slide]:
    """A pixel size that the user gave for this slide holds until they give another."""
    kept = earlier.pixel_size if earlier and earlier.pixel_size.source != "slide" else None
    if earlier and kept and (mpp is None or (mpp_rule == "fill" and kept.stated_um)):
        with open_slide(slide, kept, name, mpp_rule="override") as source:
            if of_this_slide(source.name, earlier, earlier.is_of(source)):
                yield source
                return
    with open_slide(slide, mpp, name, mpp_rule=mpp_rule) as source:
        yield source


def count_source(
    source: PixelSource,
    wishes: Wishes,
    *,
    earlier: Result | None = None,
    known: Scan | None = None,
    given: Sequence[Figure] | None = None,
    detector_for: Callable[[str | None], Detector] = load_detector,
    progress: Progress = silent,
    scanned: Callable[[Scan], None] = lambda scan: None,
) -> Result:
    """Count, or count again after `earlier`.

    Detections that are `known`, or that `earlier` holds, are not repeated. `scanned` is told of them all.
    `given` figures take the place of detections.
    """
    earlier = of_this_slide(source.name, earlier, earlier is not None and earlier.is_of(source))
    if earlier and earlier.is_signed and _stays_signed(earlier, source, wishes, detector_for):
        return recounted(earlier, wishes, earlier)
    chosen = choices(wishes, earlier)
    if chosen.outline:
        check_on_slide(source.name, chosen.outline, source.size_px)
    try:
        detector = detector_for(chosen.model)
    except MitocountError:
        if wishes.model or not earlier or earlier.model.name in installed_models():
            raise
        return _without_its_model(earlier, source, wishes)
    scan = start_scan(source, detector.model, known or earlier)
    if known and earlier and scan.scanned_px.is_empty:
        scan = start_scan(source, detector.model, earlier)
    region_px = tumor_tissue(source.name, scan.tissue_px, chosen.outline)
    scan = extend_scan(scan, source, detector, region_px, progress)
    if given is not None:
        scan = with_given(scan, given)
    scanned(detections_alone(scan))
    return recounted(scan, wishes, earlier)


def _stays_signed(
    signed: Result, source: PixelSource, wishes: Wishes, detector_for: Callable[[str | None], Detector]
) -> bool:
    """Decided before any detection, which a refusal would waste."""
    if wishes.on_signed == "keep":
        return True
    asked = signed.but(pixel_size=source.pixel_size)
    if wishes.model:
        asked = asked.but(model=signed.model.but(sha256=detector_for(wishes.model).model.sha256))
    change = change_from(signed, asked, choices(wishes, signed))
    if change and wishes.on_signed == "refuse":
        raise locked(signed, change)
    return not change


def _without_its_model(earlier: Result, source: PixelSource, wishes: Wishes) -> Result:
    """The stored detections serve as far as they reach. Another model is never swapped in unasked."""
    try:
        if abs(earlier.pixel_size.um - source.pixel_size.um).max() < 1e-6:
            return recounted(earlier, wishes, earlier)
    except UnscannedError:
        pass
    cause = f"it was counted with '{earlier.model.name}', which is not here, and must be scanned again"
    raise MitocountError(source.name, cause, "Name a model with --model; verdicts are kept")
