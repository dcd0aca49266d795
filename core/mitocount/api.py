"""The calls that Python users make. They take paths and names, as the command line does."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import TypeAlias

import shapely
from numpy.typing import ArrayLike

from mitocount.annotations.formats import in_scanner_frame, read_annotations
from mitocount.annotations.model import Annotation
from mitocount.annotations.regions import Outline, outline_of
from mitocount.base.documents import validating
from mitocount.base.errors import MitocountError
from mitocount.base.frames import PixelSize
from mitocount.base.progress import Progress, silent
from mitocount.detection.detector import load_detector
from mitocount.detection.scanning import extend_scan, start_scan
from mitocount.figures.figure import Figure
from mitocount.hotspots.settings import SearchSettings
from mitocount.models.folder import Model
from mitocount.pipeline import count_source
from mitocount.report.slide_report import slide_report
from mitocount.results.assessing import assess
from mitocount.results.folder import earlier_in, write_result
from mitocount.results.result import Result
from mitocount.scoring.points import read_points, tally_points
from mitocount.scoring.schemes import Scheme, load_scheme
from mitocount.scoring.tally import Tally
from mitocount.slides.opening import is_whole_slide, open_slide
from mitocount.slides.slide import Slide

Tumor: TypeAlias = str | Path | Outline | shapely.Geometry | None
Counter = Callable[[Slide, Outline | None, Scheme, SearchSettings, Result | None], Result]


def count(
    slide: str | Path,
    *,
    tumor: Tumor = None,
    tumor_classes: Collection[str] = (),
    mpp: float | PixelSize | None = None,
    scheme: str | Path | Scheme = "nottingham",
    area_mm2: float | None = None,
    model: str | Path | Model | None = None,
    device: str | None = None,
    earlier: Result | None = None,
    out: str | Path | None = None,
    progress: Progress = silent,
    counter: Counter | None = None,
    **search: object,
) -> Result:
    """Count a slide. `search` takes `method`, `overlap`, `pool` and `runners_up`.

    With `out`, it writes the result, the objects and the report there. Verdicts carry over from
    `earlier`, or else from the result that `out` holds. A `counter` stands in for this machine.
    """
    scheme, settings = load_scheme(scheme, area_mm2), search_settings(**search)
    with open_slide(slide, mpp) as source:
        outline = load_outline(tumor, tumor_classes, source)
        if out is not None:
            earlier = earlier_in(Path(out), source.name, source.size_px, earlier)
        if counter:
            result = counter(source, outline, scheme, settings, earlier)
        else:
            detector = load_detector(model, device)
            result = count_source(
                source, detector, outline, scheme, settings, earlier=earlier, progress=progress
            )
        if out is not None:
            write_result(Path(out), result, slide_report(result, source))
    return result


def save(result: Result, slide: str | Path, out: str | Path) -> None:
    """Write a result, such as a reviewed one, with its objects and its report."""
    with open_slide(slide, result.pixel_size) as source:
        if source.size_px != result.slide.size_px:
            raise MitocountError(slide, "it is not the slide of this result", f"Give {result.slide.name}")
        earlier_in(Path(out), result.slide.name, source.size_px, result)
        write_result(Path(out), result, slide_report(result, source))


def rescore(
    result: Result,
    *,
    tumor: Tumor = None,
    scheme: str | Path | Scheme | None = None,
    area_mm2: float | None = None,
    **search: object,
) -> Result:
    """The same figures and verdicts under another outline, scheme or method, without the slide."""
    if isinstance(tumor, str | Path) and in_scanner_frame(Path(tumor)):
        raise MitocountError(tumor, "its origin depends on the slide", "Convert it to GeoJSON with --slide")
    outline = result.region.outline if tumor is None else load_outline(tumor)
    settings = search_settings(**{**dict(result.search), **search})
    return assess(result, outline, load_scheme(scheme or result.scheme, area_mm2), settings, result)


def detect(
    image: str | Path,
    *,
    mpp: float | PixelSize | None = None,
    model: str | Path | Model | None = None,
    device: str | None = None,
    progress: Progress = silent,
) -> list[Figure]:
    """The figures in a slide's tissue, or in the whole of a plain image, best first."""
    with open_slide(image, mpp) as source:
        detector = load_detector(model, device)
        whole = None if is_whole_slide(Path(image)) else shapely.box(0, 0, *source.size_px)
        scan = start_scan(source, detector.model, tissue_px=whole)
        if scan.tissue_px.is_empty:
            return []
        return list(extend_scan(scan, source, detector, scan.tissue_px, progress).figures)


def hotspot(
    points: str | Path | ArrayLike,
    *,
    mpp: float | PixelSize,
    scores: ArrayLike | None = None,
    min_score: float | None = None,
    classes: Collection[str] = (),
    tumor: Tumor = None,
    tumor_classes: Collection[str] = (),
    scheme: str | Path | Scheme = "nottingham",
    area_mm2: float | None = None,
    **search: object,
) -> Tally:
    """The hotspot of a point file, or of rows of x and y in pixels."""
    pixel_size, settings = PixelSize.given(mpp), search_settings(**search)
    outline, scheme = load_outline(tumor, tumor_classes), load_scheme(scheme, area_mm2)
    if isinstance(points, str | Path):
        points, scores = read_points(Path(points), pixel_size, classes, needs_scores=min_score is not None)
    return tally_points(points, scores, min_score, pixel_size, scheme, settings, outline)


def load_outline(
    tumor: Tumor, tumor_classes: Collection[str] = (), slide: Slide | None = None
) -> Outline | None:
    """The slide is needed for ASAP and Aperio files of cropped slides, which have another origin."""
    if tumor is None or isinstance(tumor, Outline):
        return tumor
    if isinstance(tumor, str | Path):
        drawn = (
            read_annotations(tumor, slide.pixel_size, slide.offset_px) if slide else read_annotations(tumor)
        )
        return outline_of(drawn, tumor, tumor_classes)
    return outline_of([Annotation(tumor)], "tumor")


def search_settings(**search: object) -> SearchSettings:
    with validating("the hotspot options"):
        return SearchSettings.model_validate(search)
