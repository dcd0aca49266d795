"""The process that detects. It is apart from the web process, so that a crash fails only one job."""

import multiprocessing
import os
import signal
import threading
import time
from contextlib import suppress
from typing import cast

from mitocount.annotations.tumor import load_outline
from mitocount.base.errors import MitocountError
from mitocount.detection.detector import Detector, load_detector
from mitocount.figures.scan import Scan
from mitocount.models.folder import named_model
from mitocount.pipeline import count_source
from mitocount.protocol import JobRequest
from mitocount.results.history import other_slide
from mitocount.results.recounting import Wishes, choices
from mitocount.results.result import Result
from mitocount.slides.slide import Slide
from mitocount.slides.source import PixelSource
from mitocount_server.cache import Cache
from mitocount_server.database import Database
from mitocount_server.faults import explain, log, start_logging
from mitocount_server.jobs import Jobs
from mitocount_server.settings import Settings
from mitocount_server.slide_files import content_hash, outline_file, signature
from mitocount_server.sources import open_source, slide_files

_IDLE_SECONDS, _REPORT_SECONDS = 0.03, 0.25
_RUNNING = "('running')"


class _UnwantedError(Exception):
    """The job was cancelled or deleted."""


def become_child() -> None:
    """Log as the server does, leave Ctrl-C to it, and never outlive it."""
    start_logging()
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def follow_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(0)

    threading.Thread(target=follow_parent, daemon=True).start()


def work(settings: Settings) -> None:
    become_child()
    if hasattr(os, "nice"):
        os.nice(10)  # a reviewer's reply goes before a tile
    worker = Worker(settings)
    log.info("detecting on %s", load_detector(None, settings.device).device)
    while True:
        try:
            if not worker.run_next(background_too=True):
                time.sleep(_IDLE_SECONDS)
        except Exception as error:  # such as a disk too full to record a failure
            log.error("the queue stands still: %s", explain(error)[1].cause)
            time.sleep(1)
            with suppress(Exception):
                worker.jobs.requeue_running(after_crash=False)


class Worker:
    def __init__(self, settings: Settings) -> None:
        database = Database(settings.data)
        self.settings, self.jobs, self.cache = settings, Jobs(database), Cache(database)

    def run_next(self, *, background_too: bool) -> bool:
        if (job_id := self.jobs.claim(background_too=background_too)) is None:
            return False
        try:
            self.jobs.keep(job_id, _RUNNING, self._count(job_id))
            log.info("job %s done", job_id)
        except _UnwantedError:
            pass
        except Exception as error:
            self.jobs.move(job_id, _RUNNING, "failed", error=explain(error)[1])
        return True

    def _count(self, job_id: str) -> Result:
        request, reported = self.jobs.request(job_id), 0.0

        def progress(stage: str, done: int, total: int) -> None:
            nonlocal reported
            if time.monotonic() - reported > _REPORT_SECONDS:
                # Background work pauses here, and loses nothing, while people's jobs run.
                while request.background and self.run_next(background_too=False):
                    pass
                if not self.jobs.note_progress(job_id, done, total):
                    raise _UnwantedError
                reported = time.monotonic()

        files = slide_files(self.settings, job_id, request)
        before = signature(files)
        # A report alone is not worth reading a whole file for.
        content = self.cache.content(before) or (
            content_hash(files) if files and not request.stored else None
        )

        def check_unchanged() -> None:
            if signature(files) != before:
                cause = "it changed while it was read"
                raise MitocountError("the slide", cause, "Count it once it is written")

        with open_source(self.settings, job_id, request) as source:
            if stored := request.stored:
                if not stored.is_of(source):
                    raise other_slide(source.name, stored)
                result = stored.but(slide=stored.slide.but(name=source.name))
            else:
                wishes = self._wishes(request, source)
                cached = self._cached(content, wishes, request.earlier, source)

                def scanned(scan: Scan) -> None:
                    check_unchanged()
                    # What a client says was detected serves its own job, and nobody else's.
                    if content and (request.earlier is None or _extends(scan, cached)):
                        given = request.pixel_size
                        is_stated = not given or (given.source, scan.pixel_size.source) == ("user", "slide")
                        self.cache.note_content(before, content)
                        self.cache.keep(content, scan, is_stated=is_stated)

                result = count_source(
                    source,
                    wishes,
                    earlier=request.earlier,
                    known=cached,
                    detector_for=self._detector,
                    progress=progress,
                    scanned=scanned,
                )
        check_unchanged()
        self.jobs.note_files(job_id, before, content)
        return result

    def _detector(self, name: str | None) -> Detector:
        """By name alone, so that no client can point at a folder."""
        return load_detector(named_model(name), self.settings.device)

    def _wishes(self, request: JobRequest, source: PixelSource) -> Wishes:
        named = request.path if request.outline_beside else None
        if not (path := named and outline_file(self.settings, named, all_tumor=bool(request.all_tumor))):
            return request.wishes
        outline = load_outline(path, slide=cast(Slide, source), class_roles=request.class_roles)
        return request.wishes.but(outline=outline)

    def _cached(
        self, content: str | None, wishes: Wishes, earlier: Result | None, source: PixelSource
    ) -> Scan | None:
        with suppress(MitocountError):  # the count says what to do without the earlier model
            return self.cache.scan(content, named_model(choices(wishes, earlier).model), source.pixel_size)
        return None


def _extends(scan: Scan, cached: Scan | None) -> bool:
    if cached is None or cached.scanned_px.is_empty:
        return False
    return (scan.slide.overview_sha256, scan.model) == (cached.slide.overview_sha256, cached.model)
