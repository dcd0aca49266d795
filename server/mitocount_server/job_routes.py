"""The routes under /v1/jobs."""

import shutil

from flask import request

from mitocount.base.errors import MitocountError
from mitocount.protocol import Job, JobList, JobRequest, ReviewReply, ReviewRequest
from mitocount.results.result import Result
from mitocount_server.api import Api
from mitocount_server.faults import RefusedError
from mitocount_server.intake import Intake
from mitocount_server.jobs import OPEN
from mitocount_server.reports import Reports
from mitocount_server.reviews import Reviews

_JOB = "/v1/jobs/<job_id>"
_BYTES = "application/octet-stream"


def add_job_routes(api: Api, intake: Intake, reviews: Reviews, reports: Reports) -> None:
    jobs, settings = intake.jobs, intake.settings

    @api.route("POST", "/v1/jobs", takes=JobRequest, gives=Job, status=201)
    def submit(body: JobRequest) -> Job:
        """Submit a job. An upload or a job of tiles then waits for its pixels."""
        return intake.submit(body)

    @api.route("GET", "/v1/jobs", gives=JobList, query=("limit", "offset"))
    def listing() -> JobList:
        """List jobs, newest first, 1,000 at a time by default."""
        return JobList(jobs=jobs.newest(_whole_number("limit", 1000), _whole_number("offset", 0)))

    @api.route("GET", _JOB, gives=Job)
    def state(job_id: str) -> Job:
        """A job's state, progress and time left."""
        return jobs.get(job_id)

    @api.route("DELETE", _JOB, status=204, query=("signed",))
    def delete(job_id: str) -> None:
        """Delete a job with its result and pixels. One that was signed here needs `signed=1`."""
        reviews.delete(job_id, signed_too=bool(_whole_number("signed", 0)))
        shutil.rmtree(settings.pixels_of(job_id), ignore_errors=True)

    @api.route("POST", f"{_JOB}/cancel", gives=Job)
    def cancel(job_id: str) -> Job:
        """Cancel a job that has not finished."""
        jobs.move(job_id, OPEN, "cancelled")
        return jobs.get(job_id)

    @api.route("PUT", f"{_JOB}/slide", takes=_BYTES, gives=Job)
    def upload(job_id: str) -> Job:
        """Upload the slide, which queues the job."""
        return intake.receive_slide(job_id, request.stream, request.content_length or 0)

    @api.route("PUT", f"{_JOB}/tiles/<name>", takes=_BYTES, status=204)
    def tile(job_id: str, name: str) -> None:
        """Send one of the tiles that the job wants."""
        intake.receive_tile(job_id, name, request.get_data())

    @api.route("POST", f"{_JOB}/start", gives=Job)
    def start(job_id: str) -> Job:
        """Queue a job of tiles, or learn which tiles it still wants."""
        return intake.start(job_id)

    @api.route("GET", f"{_JOB}/result", gives=Result)
    def result(job_id: str) -> str:
        """The result. It is at least as new as the revision that the job last showed."""
        return jobs.result_json(job_id)

    @api.route("GET", f"{_JOB}/review", gives=ReviewReply)
    def standing(job_id: str) -> ReviewReply:
        """Where the review stands, and its next page."""
        return reviews.standing(job_id)

    @api.route("POST", f"{_JOB}/review", takes=ReviewRequest, gives=ReviewReply)
    def review(job_id: str, body: ReviewRequest) -> ReviewReply:
        """Post a page's verdicts or any other step of a review, or sign. Gives the next page."""
        reply = reviews.review(job_id, body)
        if body.submit_as is not None:
            reports.preserve(job_id)
        return reply

    @api.route("GET", f"{_JOB}/report", gives="text/html", query=("version",))
    def report(job_id: str) -> str:
        """The printable report. `version` 1 is the first that was signed."""
        return reports.of_slide(job_id, _whole_number("version", 0))

    @api.route("GET", f"{_JOB}/figures/<figure_id>/thumbnail", gives="image/jpeg")
    def thumbnail(job_id: str, figure_id: str) -> bytes:
        """A picture 40 µm wide at the scan's resolution, with the figure in its centre."""
        for figure in jobs.result(job_id).in_hand.all_figures:
            if figure.id == figure_id:
                return reports.thumbnail(job_id, figure)
        raise RefusedError(
            404, "no_figure", "the figure", "the result has none of this id", "Use an id from the result"
        )


def _whole_number(name: str, default: int) -> int:
    value = request.args.get(name, type=int) if name in request.args else default
    if value is None or not 0 <= value < 2**31:
        raise MitocountError(name, "it is no whole number from 0 on", "Correct it")
    return value
