"""Reports and thumbnails of jobs. The pictures of a signed version are stored, and outlive its slide."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from mitocount.base.errors import MitocountError
from mitocount.figures.figure import Figure
from mitocount.protocol import JobRequest
from mitocount.report.pictures import Pictures, take_pictures, thumbnail
from mitocount.report.slide_report import report_page
from mitocount.results.result import Result
from mitocount.slides.source import PixelSource
from mitocount_server.apart import Apart
from mitocount_server.faults import RefusedError
from mitocount_server.jobs import Jobs
from mitocount_server.settings import Settings
from mitocount_server.slide_files import signature
from mitocount_server.sources import open_counted, slide_files

Drawn = TypeVar("Drawn")


class Reports:
    def __init__(self, settings: Settings, jobs: Jobs) -> None:
        self.settings, self.jobs, self._apart = settings, jobs, Apart()

    def of_slide(self, job_id: str, version: int = 0) -> str:
        """Version 0 is the result as it stands."""
        result = self.jobs.result(job_id)
        signed = result.signed_versions
        if result.blind and not version:
            cause = "a blind second reading is under way, and the report would show it the first"
            raise RefusedError(409, "conflict", "the slide", cause, "Sign or leave that reading first")
        if version > len(signed):
            cause = f"the job has {len(signed)} signed versions"
            raise RefusedError(404, "no_version", "version", cause, "Leave it out for the latest")
        if version == 0 or signed[version - 1] is result:
            return report_page(result, self.pictures(job_id))
        shown = signed[version - 1].but(earlier_submissions=signed[: version - 1])
        return report_page(shown, self._of_signed(job_id, version, shown), is_superseded=True)

    def pictures(self, job_id: str) -> Pictures | None:
        """None for a signed result whose pixels were lost, since its report must still open."""
        result = self.jobs.result(job_id)
        if result.is_signed:
            return self._of_signed(job_id, len(result.signed_versions), result)
        return self._draw(job_id, partial(take_pictures, result))

    def preserve(self, job_id: str) -> None:
        for version, signed in enumerate(self.jobs.result(job_id).signed_versions, 1):
            self._of_signed(job_id, version, signed)

    def thumbnail(self, job_id: str, figure: Figure) -> bytes:
        return self._draw(job_id, partial(thumbnail, figure=figure))

    def _of_signed(self, job_id: str, version: int, signed: Result) -> Pictures | None:
        database = self.jobs.db
        for row in database.read(
            "SELECT document FROM pictures WHERE id = ? AND version = ?", job_id, version
        ):
            return Pictures.model_validate_json(row[0])
        with suppress(MitocountError):
            pictures = self._draw(job_id, partial(take_pictures, signed))
            database.write(
                "REPLACE INTO pictures VALUES (?, ?, ?)", job_id, version, pictures.model_dump_json()
            )
            return pictures
        return None

    def _draw(self, job_id: str, draw: Callable[[PixelSource], Drawn]) -> Drawn:
        """From the job's own pixels. If its file has gone, from another job's copy of it."""
        try:
            return self._draw_from(job_id, job_id, draw)
        except MitocountError:
            for other in self.jobs.of_same_content(job_id):
                with suppress(MitocountError):
                    return self._draw_from(job_id, other, draw)
            raise

    def _draw_from(self, job_id: str, holder: str, draw: Callable[[PixelSource], Drawn]) -> Drawn:
        result, row = self.jobs.result(job_id), self.jobs.row(job_id)
        request = self.jobs.request(holder)
        if request.source != "tiles":
            request = request.but(
                earlier=None, size_px=None, pixel_size=result.pixel_size, mpp_rule="override"
            )
        elif request.earlier:  # only its model's name is needed, and the rest is slow to hand over
            request = request.but(earlier=request.earlier.but(figures=(), earlier_submissions=()))
        # Unchanged files need no second look. Whether changed ones are another slide, only pixels can say.
        files = signature(slide_files(self.settings, holder, request))
        expected = None if files == row["signature"] else result
        drawn = self._apart.run(_draw, self.settings, holder, request, expected, draw)
        if expected:
            self.jobs.note_files(job_id, files, row["content"])
        return drawn


def _draw(
    settings: Settings,
    job_id: str,
    request: JobRequest,
    expected: Result | None,
    draw: Callable[[PixelSource], Drawn],
) -> Drawn:
    with open_counted(settings, job_id, request, expected) as source:
        return draw(source)
