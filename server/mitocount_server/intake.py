"""Taking in jobs and their pixels."""

import shutil
from contextlib import suppress
from functools import lru_cache
from typing import IO

from mitocount.base.errors import MitocountError
from mitocount.base.files import drafting
from mitocount.detection.scanning import with_earlier_work
from mitocount.models.folder import named_model
from mitocount.protocol import Job, JobRequest
from mitocount.results.assessing import UnscannedError, assess
from mitocount.results.result import Result
from mitocount_server.cache import Cache
from mitocount_server.faults import conflict, disk_full
from mitocount_server.jobs import Jobs
from mitocount_server.sent_tiles import SentTiles
from mitocount_server.settings import Settings
from mitocount_server.slide_files import signature
from mitocount_server.sources import check_frame, sent_tiles, slide_files, slide_name, upload_path

_WAITING = "('waiting')"
_SPARE_BYTES = 64 * 2**20  # pixels never take the room that verdicts need


class Intake:
    def __init__(self, settings: Settings, jobs: Jobs, cache: Cache) -> None:
        self.settings, self.jobs, self.cache = settings, jobs, cache
        self._tiles = lru_cache(64)(self._tiles_of)

    def submit(self, request: JobRequest) -> Job:
        named_model(request.model)
        request = request.but(scheme=request.resolved_scheme())
        if request.stored:
            request = _in_frame_of(request, request.stored)
        if request.source == "path":
            signed = signature(slide_files(self.settings, "", request))
            result = None if request.stored else self._from_cache(request, signed)
            job_id = self.jobs.add(request, "running" if result else "queued", signed)
            if result:
                self.jobs.keep(job_id, "('running')", result)
            return self.jobs.get(job_id)
        self.check_room(2 * (request.upload_bytes or 0))  # it is spooled first
        wanted = (
            sent_tiles(self.settings, "new", request).wanted(request) if request.source == "tiles" else []
        )
        return self.jobs.get(self.jobs.add(request, "waiting")).but(wanted=tuple(wanted))

    def _from_cache(self, request: JobRequest, signed: str) -> Result | None:
        """A slide that was detected before waits for nothing, not even for a running job."""
        scan = self.cache.scan(self.cache.content(signed), named_model(request.model), request.pixel_size)
        if scan is None:
            return None
        check_frame(request, scan.slide.size_px)
        scan = with_earlier_work(scan.but(slide=scan.slide.but(name=slide_name(request))), request.earlier)
        with suppress(UnscannedError):
            return assess(scan, request.outline, request.resolved_scheme(), request.search, request.earlier)
        return None

    def receive_slide(self, job_id: str, stream: IO[bytes], size: int) -> Job:
        request = self._waiting_request(job_id, "upload")
        if size != request.upload_bytes:
            raise MitocountError(
                "the upload", f"it has {size} bytes", f"Send the {request.upload_bytes} announced"
            )
        with drafting(upload_path(self.settings, job_id, request)) as draft, draft.open("wb") as file:
            shutil.copyfileobj(stream, file, 2**20)
        self.jobs.move(job_id, _WAITING, "queued")
        return self.jobs.get(job_id)

    def receive_tile(self, job_id: str, name: str, content: bytes) -> None:
        self._check_waiting(job_id)
        self.check_room(len(content))
        self._tiles(job_id).receive(name, content)

    def start(self, job_id: str) -> Job:
        """Queue a job of tiles, or say which it still wants."""
        request = self._waiting_request(job_id, "tiles")
        if not (wanted := sent_tiles(self.settings, job_id, request).wanted(request)):
            self.jobs.move(job_id, _WAITING, "queued")
        return self.jobs.get(job_id).but(wanted=tuple(wanted))

    def check_room(self, size: int) -> None:
        if shutil.disk_usage(self.settings.data).free < size + _SPARE_BYTES:
            raise disk_full()

    def _tiles_of(self, job_id: str) -> SentTiles:
        return sent_tiles(self.settings, job_id, self._waiting_request(job_id, "tiles"))

    def _check_waiting(self, job_id: str) -> None:
        if (state := self.jobs.row(job_id)["state"]) != "waiting":
            raise conflict(f"it is {state}, and takes no more pixels", "Submit a new job")

    def _waiting_request(self, job_id: str, source: str) -> JobRequest:
        self._check_waiting(job_id)
        if (request := self.jobs.request(job_id)).source != source:
            raise conflict(f"its source is {request.source}, not {source}", "Submit a new job")
        return request


def _in_frame_of(request: JobRequest, stored: Result) -> JobRequest:
    pixel_size = request.pixel_size or stored.pixel_size
    if request.size_px not in (None, stored.slide.size_px) or (pixel_size.um != stored.pixel_size.um).any():
        raise MitocountError(
            "the slide",
            "its size or pixel size has changed since this count",
            "Count again; verdicts are kept",
        )
    return request.but(size_px=stored.slide.size_px, pixel_size=stored.pixel_size)
