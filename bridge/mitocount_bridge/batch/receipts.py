"""The receipt beside each result: what it was made from, and what the tables need of it."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from pydantic import Field

from mitocount.base.documents import Document, Record
from mitocount.base.errors import MitocountError
from mitocount.base.files import reading
from mitocount.results.entries import Entry
from mitocount.results.folder import OBJECTS_FILE, REPORT_FILE, RESULT_FILE
from mitocount_bridge.batch.jobs import Setup, SlideJob, sha256
from mitocount_bridge.projects.cohort import stamp_of

RECEIPT_FILE = "batch.json"


class Inputs(Record):
    slide_stamp: str
    outline_sha256: str
    others_sha256: str


class Receipt(Document):
    """It only saves work. Without a valid one, a worker compares the slide's pixels with the result's."""

    NEWEST: ClassVar[int] = 2
    format_version: int = Field(2, ge=2)

    inputs: Inputs
    result_sha256: str
    is_of_project: bool  # the folder holds no work that the project lacked
    entry: Entry


Outcome = Receipt | MitocountError


def inputs_of(job: SlideJob, setup: Setup) -> Inputs:
    if isinstance(job.outline, Path):
        try:
            with job.outline.open("rb") as file:
                outline = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise MitocountError(
                job.outline, f"it cannot be read ({error.strerror})", "Check the path"
            ) from error
    else:
        outline = sha256(job.outline.model_dump_json()) if job.outline else ""
    others = (
        setup.settings.model_dump_json(),
        job.wishes.model_dump_json() if job.wishes else "",
        f"{job.pixel_size!r} {job.mpp_rule}",
        (job.project and job.project.result) or "",
    )
    return Inputs(
        slide_stamp=stamp_of(job.slide), outline_sha256=outline, others_sha256=sha256("\n".join(others))
    )


def stored_receipt(folder: Path) -> Receipt | None:
    with suppress(MitocountError):
        return Receipt.load(folder / RECEIPT_FILE)
    return None


def vouches(receipt: Receipt | None, folder: Path) -> bool:
    """Whether the folder holds the result that the receipt sums up, and none that a review has changed."""
    if not (receipt and all((folder / name).is_file() for name in (RESULT_FILE, OBJECTS_FILE, REPORT_FILE))):
        return False
    with suppress(MitocountError), reading(path := folder / RESULT_FILE):
        return sha256(path.read_bytes()) == receipt.result_sha256
    return False
