"""The calls that Python users make. They take paths and names, as the command line does."""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

import shapely

from mitocount.annotations.formats import in_scanner_frame
from mitocount.annotations.roles import ClassRoles
from mitocount.annotations.tumor import Tumor, load_outline
from mitocount.base.documents import validating
from mitocount.base.errors import MitocountError
from mitocount.base.frames import PixelSize
from mitocount.base.progress import Progress, silent
from mitocount.detection.detector import Detector, load_detector
from mitocount.detection.given import model_for_given
from mitocount.detection.scanning import extend_scan, start_scan
from mitocount.figures.figure import Figure
from mitocount.models.folder import Model, ModelLike, load_model
from mitocount.pipeline import count_source, open_to_count
from mitocount.report.slide_report import slide_report
from mitocount.results.folder import earlier_in, write_result
from mitocount.results.history import other_slide
from mitocount.results.recounting import Wishes, recounted
from mitocount.results.result import Result
from mitocount.scoring.points import read_figures
from mitocount.scoring.schemes import load_scheme
from mitocount.slides.opening import SlideLike, open_slide
from mitocount.slides.slide import Slide

Counter = Callable[[Slide, Wishes, Result | None], Result]


def count(
    slide: SlideLike,
    *,
    tumor: Tumor = None,
    tumor_classes: Collection[str] = (),
    class_roles: ClassRoles = None,
    mpp: float | PixelSize | None = None,
    override_mpp: bool = False,
    model: ModelLike = None,
    device: str | None = None,
    figures: str | Path | None = None,
    classes: Collection[str] = (),
    class_column: str | None = None,
    min_score: float | None = None,
    earlier: Result | None = None,
    out: str | Path | None = None,
    progress: Progress = silent,
    counter: Counter | None = None,
    **options: object,
) -> Result:
    """Count a slide. `options` are those of `wishes_of`.

    With `out`, it writes the result, the objects and the report there. Verdicts, and whatever is not given,
    carry over from `earlier`, or else from the result in `out`. A `counter` stands in for this machine.
    `figures` is a file of another tool's points, picked by `classes`, `class_column` and `min_score`.
    """
    if figures is None and (classes or class_column or min_score is not None):
        raise MitocountError(
            "--class, --class-column and --min-score", "they pick points", "Give --figures too"
        )
    if not isinstance(figures, str | Path | None):
        raise MitocountError("figures", "they are not a file", "Save them as CSV, and give its path")
    if figures is not None and (model or counter):
        raise MitocountError("--figures", "it takes the place of detecting", "Leave out --model and --server")
    if model and not counter:
        model = load_model(model)
    wishes = wishes_of(**options)
    if out is not None:
        earlier = earlier_in(Path(out), earlier)

    def detector_for(name: str | None) -> Detector:
        return load_detector(model or name, device)

    with open_to_count(slide, mpp, "override" if override_mpp else "agree", earlier) as source:
        given = None
        if figures is not None:
            given = read_figures(figures, source, classes, min_score=min_score, class_column=class_column)
            model = model_for_given(Path(figures).stem, given)
        wishes = wishes.but(
            outline=load_outline(tumor, tumor_classes, source, class_roles=class_roles),
            model=model.config.name if isinstance(model, Model) else model and str(model),
        )
        if counter:
            result = counter(source, wishes, earlier)
        else:
            result = count_source(
                source, wishes, earlier=earlier, given=given, detector_for=detector_for, progress=progress
            )
        if out is not None:
            write_result(Path(out), result, partial(slide_report, source=source))
    return result


def wishes_of(*, scheme: object = None, amend: object = False, **options: object) -> Wishes:
    """Takes `scheme`, `area_mm2`, `method`, `overlap`, `pool`, `runners_up`, `all_tumor`, `whole_tissue`,
    `case` and `amend`."""
    if isinstance(scheme, str | Path):
        scheme = load_scheme(scheme)
    with validating("the options"):
        return Wishes.model_validate(
            {"scheme": scheme, "on_signed": "amend" if amend else "refuse", **options}
        )


def save(result: Result, slide: SlideLike, out: str | Path, *, amend: bool = False) -> None:
    """Write a result, such as a reviewed one, with its objects and its report."""
    with open_slide(slide, result.pixel_size, mpp_rule="override") as source:
        if not result.is_of(source):
            raise other_slide(source.name, result)
        write_result(
            Path(out), result.but(trial=False) if amend else result, partial(slide_report, source=source)
        )


def rescore(
    result: Result,
    *,
    tumor: Tumor = None,
    tumor_classes: Collection[str] = (),
    class_roles: ClassRoles = None,
    amend: bool = False,
    **options: object,
) -> Result:
    """The same figures and verdicts under another outline, scheme or method, without the slide.

    Of a signed result it is a trial, which can replace the signed one only with `amend`.
    """
    if isinstance(tumor, str | Path) and in_scanner_frame(Path(tumor)):
        raise MitocountError(tumor, "its origin depends on the slide", "Convert it to GeoJSON with --slide")
    if options.get("model"):
        raise MitocountError("model", "rescoring detects nothing", "Call count with earlier=result")
    outline = load_outline(tumor, tumor_classes, class_roles=class_roles, size_px=result.slide.size_px)
    rescored = recounted(result, wishes_of(outline=outline, amend=True, **options), result)
    is_trial = not amend and (result.trial or (result.is_signed and not rescored.is_signed))
    return rescored.but(trial=is_trial)


def detect(
    image: SlideLike,
    *,
    mpp: float | PixelSize | None = None,
    override_mpp: bool = False,
    model: ModelLike = None,
    device: str | None = None,
    progress: Progress = silent,
) -> list[Figure]:
    """The figures in a slide's tissue, or in the whole of a plain image, best first."""
    with open_slide(image, mpp, mpp_rule="override" if override_mpp else "agree") as source:
        detector = load_detector(model, device)
        whole = shapely.box(0, 0, *source.size_px) if source.is_region else None
        scan = start_scan(source, detector.model, tissue_px=whole)
        if scan.tissue_px.is_empty:
            return []
        return list(extend_scan(scan, source, detector, scan.tissue_px, progress).figures)
