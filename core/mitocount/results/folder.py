"""The folder that a count writes. People's work in it is never overwritten."""

from pathlib import Path

from mitocount.annotations.geojson import format_geojson
from mitocount.base.errors import MitocountError
from mitocount.base.files import write_files
from mitocount.results.objects import result_objects
from mitocount.results.result import Result

RESULT_FILE, OBJECTS_FILE, REPORT_FILE = "result.json", "objects.geojson", "report.html"


def write_result(folder: Path, result: Result, report: str) -> None:
    write_files(
        {
            folder / OBJECTS_FILE: format_geojson(result_objects(result)),
            folder / REPORT_FILE: report,
            folder / RESULT_FILE: result.model_dump_json(),
        }
    )


def earlier_in(
    folder: Path, name: str, size_px: tuple[int, int], given: Result | None = None
) -> Result | None:
    """The result whose verdicts a new one in this folder must keep: `given`, else the stored one."""
    path = folder / RESULT_FILE
    if folder.is_file():
        raise MitocountError(folder, "it is a file", "Name a folder with --out")
    stored = Result.load(path) if path.exists() else None
    if stored is None or not stored.holds_peoples_work:
        return given
    if (stored.slide.name, stored.slide.size_px) != (name, size_px):
        raise MitocountError(path, f"it holds the review of {stored.slide.name}", "Choose another --out")
    if given and not _work(stored) <= _work(given):
        raise MitocountError(path, "it holds verdicts that the new result lacks", "Choose another --out")
    return given or stored


def _work(result: Result) -> set[object]:
    judged = {each.id for each in result.all_figures if each.is_peoples_work}
    return {*judged, *(each.submission for each in (result, *result.earlier_submissions) if each.submission)}
