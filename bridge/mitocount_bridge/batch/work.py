"""What a worker does with one job. Doing it twice is harmless, so a dead worker's job can be given again."""

from functools import partial
from pathlib import Path

from mitocount.annotations.roles import merged_roles
from mitocount.annotations.tumor import load_outline
from mitocount.base.errors import MitocountError
from mitocount.base.files import write_files
from mitocount.detection.detector import load_detector
from mitocount.models.folder import load_model
from mitocount.pipeline import count_source, open_to_count
from mitocount.report.slide_report import slide_report
from mitocount.results.entries import entry_of
from mitocount.results.folder import RESULT_FILE, stored_in, write_result
from mitocount.results.history import check_replaces, locked
from mitocount.results.recounting import Wishes
from mitocount.results.result import VERSION, Result, Submission
from mitocount_bridge.batch.jobs import SLIDES_FOLDER, Setup, SlideJob, sha256
from mitocount_bridge.batch.moved import claim_review, has_outline
from mitocount_bridge.batch.receipts import RECEIPT_FILE, Outcome, Receipt, inputs_of, stored_receipt, vouches
from mitocount_bridge.projects.results import roles_for


def count_job(job: SlideJob, setup: Setup) -> Outcome:
    """A fault is returned, as Dask would log a raised one with its traceback."""
    try:
        _check_worker(setup)
        claim_review(job, setup)
        return _count(job, setup)
    except MitocountError as error:
        return error


def _check_worker(setup: Setup) -> None:
    if not (setup.out / SLIDES_FOLDER).is_dir():
        raise MitocountError(setup.out, "a worker cannot see it", "Use a folder that all machines share")
    if (setup.settings.version, setup.settings.model_sha256) != (VERSION, load_model(setup.model).sha256):
        raise MitocountError("a worker", "it has another mitocount or model", "Install the same everywhere")


def _count(job: SlideJob, setup: Setup) -> Receipt:
    folder, wishes = job.folder(setup.out), job.wishes or Wishes()
    # Taken first, so that an input which changes meanwhile is counted again next time.
    inputs, last, stored = inputs_of(job, setup), stored_receipt(folder), stored_in(folder)
    given = Result.model_validate_json(job.project.result) if job.project and job.project.result else None
    # A verdict may be taken back in the project, and our copy of it is nobody's work.
    is_copy = bool(given and stored and last and last.is_of_project and _signed(stored) <= _signed(given))
    is_copy = is_copy and vouches(last, folder)
    if given and not is_copy:
        check_replaces(folder / RESULT_FILE, stored, given)
    earlier = given or stored
    with open_to_count(job.slide, job.pixel_size, job.mpp_rule, earlier) as source:
        roles = merged_roles(roles_for(earlier, {}), setup.settings.class_roles)
        outline = load_outline(job.outline, slide=source, class_roles=roles)
        wishes = wishes.but(
            outline=outline, whole_tissue=wishes.whole_tissue or bool(job.project and not outline)
        )
        result = count_source(
            source,
            wishes,
            earlier=earlier,
            known=stored if given else None,
            detector_for=lambda name: load_detector(setup.model or name, setup.device),
        )
        # A reviewer may have redrawn the outline that an unchanged file gave.
        is_as_before = last and last.inputs.outline_sha256 == inputs.outline_sha256
        if result.is_signed and not (is_as_before or has_outline(result, wishes)):
            given_as = job.outline.name if isinstance(job.outline, Path) else "this"
            raise locked(result, f"{given_as} is not the outline that was signed")
        text = result.model_dump_json()
        if not (last and last.result_sha256 == sha256(text) and vouches(last, folder)):
            if is_copy and vouches(last, folder):
                (folder / RESULT_FILE).unlink()
            write_result(folder, result, partial(slide_report, source=source))
    receipt = Receipt(
        inputs=inputs,
        result_sha256=sha256(text),
        is_of_project=given is not None,
        entry=entry_of(result, job.name, setup.settings.methods),
    )
    write_files({folder / RECEIPT_FILE: receipt.model_dump_json()})
    return receipt


def _signed(result: Result) -> set[Submission]:
    return {each.submission for each in (*result.signed_versions, *result.second_readings) if each.submission}
