"""Reports and thumbnails, drawn in a process of their own since they decode slides."""

import multiprocessing
import threading
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from mitocount.base.errors import MitocountError
from mitocount.figures.figure import Figure
from mitocount.protocol import JobRequest
from mitocount.report.pictures import thumbnail
from mitocount.report.slide_report import slide_report
from mitocount.results.result import Result
from mitocount_server.faults import conflict
from mitocount_server.settings import Settings
from mitocount_server.slide_files import signature
from mitocount_server.sources import open_source, slide_files
from mitocount_server.worker import become_child


class Pictures:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._lock = settings, threading.Lock()
        self._pool = _new_pool()

    def draw(self, job_id: str, request: JobRequest, counted: str | None, subject: Result | Figure) -> bytes:
        """A result's report or a figure's thumbnail. `counted` is the signature that the slide had then."""
        if signature(slide_files(self._settings, job_id, request)) != counted:
            raise conflict("its slide has changed since it was counted", "Count it again")
        with self._lock:  # one at a time, so that a crash fails only its own request
            try:
                return self._pool.submit(
                    _draw, self._settings, job_id, request.but(earlier=None), subject
                ).result()
            except BrokenProcessPool as error:
                self._pool = _new_pool()
                raise MitocountError(
                    "the slide", "reading it crashed the decoder", "Export it again"
                ) from error


def _new_pool() -> ProcessPoolExecutor:
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), become_child)
    pool.submit(int)  # starts it, so that nobody waits for its imports
    return pool


def _draw(settings: Settings, job_id: str, request: JobRequest, subject: Result | Figure) -> bytes:
    with open_source(settings, job_id, request) as source:
        return (
            thumbnail(source, subject)
            if isinstance(subject, Figure)
            else slide_report(subject, source).encode()
        )
