"""The process that detects. It is apart from the web process, so that a crash fails only one job."""

import multiprocessing
import os
import signal
import threading
import time
from contextlib import suppress
from functools import partial

from mitocount.base.errors import MitocountError
from mitocount.detection.detector import load_detector
from mitocount.figures.scan import Scan
from mitocount.models.folder import named_model
from mitocount.pipeline import count_source
from mitocount.results.result import Result
from mitocount_server.cache import Cache
from mitocount_server.database import Database
from mitocount_server.faults import explain, log, start_logging
from mitocount_server.jobs import Jobs
from mitocount_server.settings import Settings
from mitocount_server.slide_files import content_hash, signature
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

        model, files = named_model(request.model), slide_files(self.settings, job_id, request)
        before = signature(files)
        # Only once the pixels were read, or a failed recount would pass another file for the counted one.
        sign = partial(self.jobs.db.write, "UPDATE jobs SET signature = ? WHERE id = ?", before, job_id)
        if stored := request.stored:
            with open_source(self.settings, job_id, request) as source:
                sign()
                return stored.but(slide=stored.slide.but(name=source.name))
        content = (self.cache.content(before) or content_hash(files)) if files else None
        cached = self.cache.scan(content, model, request.pixel_size)

        def scanned(scan: Scan) -> None:
            if signature(files) != before:
                raise MitocountError(
                    "the slide", "it changed while it was read", "Count it once it is written"
                )
            sign()
            # What a client says was detected serves its own job, and nobody else's.
            if content and (cached or request.earlier is None):
                self.cache.note_content(before, content)
                self.cache.keep(content, scan, is_stated=request.pixel_size is None)

        with open_source(self.settings, job_id, request) as source:
            return count_source(
                source,
                load_detector(model, self.settings.device),
                request.outline,
                request.resolved_scheme(),
                request.search,
                earlier=request.earlier,
                known=cached or request.earlier,
                progress=progress,
                scanned=scanned,
            )
