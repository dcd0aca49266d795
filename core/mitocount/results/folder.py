"""The folder that a count writes. People's work in it is never overwritten."""

from collections.abc import Callable
from pathlib import Path

from mitocount.annotations.geojson import format_geojson
from mitocount.base.errors import MitocountError
from mitocount.base.files import write_files
from mitocount.results.history import check_replaces
from mitocount.results.objects import result_objects
from mitocount.results.result import Result

RESULT_FILE, OBJECTS_FILE, REPORT_FILE = "result.json", "objects.geojson", "report.html"


def stored_in(folder: Path) -> Result | None:
    if folder.is_file():
        raise MitocountError(folder, "it is a file", "Name a folder with --out")
    path = folder / RESULT_FILE
    return Result.load(path) if path.exists() else None


def earlier_in(folder: Path, given: Result | None = None) -> Result | None:
    """The result that a count into this folder starts from: `given`, else the stored one."""
    stored = stored_in(folder)
    if given:
        check_replaces(folder / RESULT_FILE, stored, given)
    return given or stored


def signed_report(folder: Path, version: int) -> Path:
    return folder / f"report-signed-{version}.html"


def write_result(folder: Path, result: Result, report_of: Callable[[Result], str]) -> None:
    """Each signed version also gets a report of its own, which is never written again."""
    report, versions = report_of(result), result.signed_versions
    stored = stored_in(folder)  # only now, since someone may have reviewed it meanwhile
    check_replaces(folder / RESULT_FILE, stored, result)
    files: dict[Path, str | bytes] = {}
    for before, version in enumerate(versions):
        if (path := signed_report(folder, before + 1)).exists():
            continue
        if stored and stored.submission == version.submission and (folder / REPORT_FILE).exists():
            files[path] = (folder / REPORT_FILE).read_bytes()
        elif version is result:
            files[path] = report
        else:
            files[path] = report_of(version.but(earlier_submissions=versions[:before]))
    files[folder / OBJECTS_FILE] = format_geojson(result_objects(result))
    write_files({**files, folder / REPORT_FILE: report, folder / RESULT_FILE: result.model_dump_json()})
