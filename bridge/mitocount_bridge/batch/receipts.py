"""The receipt beside each result: what it was made from, and what the tables need of it."""

import glob
import hashlib
from contextlib import suppress
from pathlib import Path

import shapely

from mitocount.base.documents import Document
from mitocount.base.errors import MitocountError
from mitocount.results.folder import OBJECTS_FILE, REPORT_FILE, RESULT_FILE
from mitocount.results.result import Result
from mitocount_bridge.batch.jobs import Setup, SlideJob, sha256

RECEIPT_FILE = "batch.json"


class Receipt(Document):
    slide_stamp: str
    inputs_sha256: str
    result_sha256: str
    summary: Result
    by_method: dict[str, Result]


def summarised(result: Result) -> Result:
    """Without figures and areas, so that a whole cohort fits in memory."""
    return result.but(
        **dict.fromkeys(("figures", "figures_outside", "earlier_submissions", "runners_up"), ()),
        **dict.fromkeys(("tissue_px", "scanned_px", "blurred_px"), shapely.MultiPolygon()),
        region=result.region.but(outline=None),
        bounds=result.bounds.but(next_figures=()),
        hotspot=result.hotspot.but(points_px=(), figure_ids=()),
    )


def fingerprint(job: SlideJob, setup: Setup) -> tuple[str, str]:
    """The slide's stamp, and the hash of the other inputs. Hashing a slide would take minutes."""
    try:
        stamp, *more = map(_stamp, [job.slide, *_companions(job.slide)])
        if isinstance(job.outline, Path):
            with job.outline.open("rb") as file:
                outline = hashlib.file_digest(file, "sha256").hexdigest()
        else:
            outline = job.outline.model_dump_json() if job.outline else ""
    except OSError as error:
        raise MitocountError(
            error.filename, f"it cannot be read ({error.strerror})", "Check the path"
        ) from error
    inputs = setup.recipe.model_dump_json(), outline, repr(job.pixel_size), job.project_result or ""
    return f"{stamp} {sha256(' '.join(more))}" if more else stamp, sha256("\n".join(inputs))


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"{path.name} {status.st_size} {status.st_mtime_ns}"


def _companions(slide: Path) -> list[Path]:
    """The files that hold the pixels, where a slide is several. A DICOM file does not name its fellows."""
    match slide.suffix.lower():
        case ".mrxs":
            found = [*slide.with_suffix("").glob("*.dat"), *slide.with_suffix("").glob("*.ini")]
        case ".vms" | ".vmu":
            beside = slide.parent.glob(f"{glob.escape(slide.stem)}*")
            found = [each for each in beside if each.suffix.lower() in (".jpg", ".ngr", ".opt")]
        case ".dcm":
            found = [each for each in slide.parent.iterdir() if each.suffix.lower() == ".dcm"]
        case _:
            found = []
    return sorted(each for each in found if each != slide)


def stored_receipt(folder: Path) -> Receipt | None:
    """One that cannot be read only means that the slide is counted again."""
    with suppress(MitocountError):
        return Receipt.load(folder / RECEIPT_FILE)
    return None


def valid_receipt(job: SlideJob, setup: Setup) -> Receipt | None:
    """None if an input changed, or the result did, as by a review."""
    folder, now = job.folder(setup.out), fingerprint(job, setup)
    receipt = stored_receipt(folder)
    if not receipt or (receipt.slide_stamp, receipt.inputs_sha256) != now:
        return None
    if not all((folder / name).is_file() for name in (RESULT_FILE, OBJECTS_FILE, REPORT_FILE)):
        return None
    return receipt if sha256((folder / RESULT_FILE).read_bytes()) == receipt.result_sha256 else None
