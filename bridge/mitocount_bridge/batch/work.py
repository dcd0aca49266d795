"""What a worker does with one job. Doing it twice is harmless, so a dead worker's job can be given again."""

from pathlib import Path

from mitocount.api import load_outline
from mitocount.base.errors import MitocountError
from mitocount.base.files import write_files
from mitocount.detection.detector import Detector, load_detector
from mitocount.hotspots.settings import Method
from mitocount.pipeline import count_source
from mitocount.report.slide_report import slide_report
from mitocount.results.assessing import assess
from mitocount.results.folder import RESULT_FILE, earlier_in, write_result
from mitocount.results.result import VERSION, Result
from mitocount.slides.opening import open_slide
from mitocount_bridge.batch.jobs import SLIDES_FOLDER, Setup, SlideJob, sha256
from mitocount_bridge.batch.receipts import RECEIPT_FILE, Receipt, fingerprint, stored_receipt, summarised


def count_job(job: SlideJob, setup: Setup) -> Receipt | MitocountError:
    """A fault is returned, as Dask would log a raised one with its traceback."""
    try:
        return _count(job, setup, _same_detector(setup))
    except MitocountError as error:
        return error


def _same_detector(setup: Setup) -> Detector:
    if not (setup.out / SLIDES_FOLDER).is_dir():
        raise MitocountError(setup.out, "a worker cannot see it", "Use a folder that all machines share")
    detector = load_detector(setup.model_folder, setup.device)
    if (setup.recipe.version, setup.recipe.model_sha256) != (VERSION, detector.model.sha256):
        raise MitocountError("a worker", "it has another mitocount or model", "Install the same everywhere")
    return detector


def _count(job: SlideJob, setup: Setup, detector: Detector) -> Receipt:
    recipe, folder = setup.recipe, job.folder(setup.out)
    # Taken first, so that an input which changes meanwhile is counted again next time.
    stamp, inputs = fingerprint(job, setup)
    given = Result.model_validate_json(job.project_result) if job.project_result else None
    with open_slide(job.slide, job.pixel_size) as source:
        outline = load_outline(job.outline, recipe.tumor_classes, source)
        earlier = earlier_in(folder, source.name, source.size_px, given)
        known = given if given and given.model.sha256 == recipe.model_sha256 else _known(folder, stamp)
        # Another method would undo a review.
        search = earlier.search if earlier and earlier.submission else recipe.search
        result = count_source(source, detector, outline, recipe.scheme, search, earlier=earlier, known=known)
        report = slide_report(result, source)
        earlier_in(folder, source.name, source.size_px, result)  # nobody reviewed it meanwhile
    # Should we die before the new receipt, the old one must not vouch for the new result.
    (folder / RECEIPT_FILE).unlink(missing_ok=True)
    write_result(folder, result, report)
    receipt = Receipt(
        slide_stamp=stamp,
        inputs_sha256=inputs,
        result_sha256=sha256(result.model_dump_json()),
        summary=summarised(result),
        by_method={method: summarised(_automatic(result, setup, method)) for method in recipe.methods},
    )
    write_files({folder / RECEIPT_FILE: receipt.model_dump_json()})
    return receipt


def _known(folder: Path, stamp: str) -> Result | None:
    """The stored detections, if they are of this very file."""
    receipt = stored_receipt(folder)
    if receipt and receipt.slide_stamp == stamp and (folder / RESULT_FILE).is_file():
        return Result.load(folder / RESULT_FILE)
    return None


def _automatic(result: Result, setup: Setup, method: Method) -> Result:
    """The detector's own count, with people's verdicts and additions set aside."""
    search = setup.recipe.search.but(method=method)
    if search == result.search and not result.holds_peoples_work:
        return result
    figures = [each.but(verdict=None) for each in result.all_figures if each.origin == "detector"]
    return assess(
        result.with_figures(figures), result.region.outline, result.scheme, search.but(runners_up=0)
    )
