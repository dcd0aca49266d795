"""Taking in jobs and their pixels."""

import shutil
from contextlib import suppress
from functools import lru_cache
from typing import IO

from mitocount.base.errors import MitocountError
from mitocount.base.frames import slide_pixel_size
from mitocount.models.folder import installed_models, named_model
from mitocount.protocol import Job, JobRequest
from mitocount.results.assessing import UnscannedError
from mitocount.results.recounting import choices, recounted
from mitocount.results.result import Result
from mitocount_server.cache import Cache
from mitocount_server.faults import conflict, disk_full
from mitocount_server.jobs import Jobs
from mitocount_server.settings import Settings
from mitocount_server.slide_files import signature
from mitocount_server.sources import check_frame, slide_files, slide_name
from mitocount_server.tile_orders import TileOrder
from mitocount_server.uploads import store_upload

_WAITING = "('waiting')"
_SPARE_BYTES = 64 * 2**20  # pixels never take the room that verdicts need


class Intake:
    def __init__(self, settings: Settings, jobs: Jobs, cache: Cache) -> None:
        self.settings, self.jobs, self.cache = settings, jobs, cache
        self._orders = lru_cache(16)(self._order_of)

    def submit(self, request: JobRequest) -> Job:
        named_model(request.model)
        choices(request.wishes, request.earlier)  # refuses a wrong setting before any pixel is sent
        if request.stored:
            request = _in_frame_of(request, request.stored)
        name = slide_name(request)
        if request.source == "path":
            files = signature(slide_files(self.settings, "", request))
            result = self._from_cache(request, content := self.cache.content(files))
            job_id = self.jobs.add(request, name, "running" if result else "queued")
            if result:
                self.jobs.note_files(job_id, files, content)
                self.jobs.keep(job_id, "('running')", result)
            return self.jobs.get(job_id)
        # An upload is spooled first, and a ZIP then unpacked.
        self.check_room((3 if request.upload_member else 2) * (request.upload_bytes or 0))
        wanted = TileOrder(self.settings, "new", request).wanted() if request.source == "tiles" else ()
        return self.jobs.get(self.jobs.add(request, name, "waiting")).but(wanted=wanted)

    def _from_cache(self, request: JobRequest, content: str | None) -> Result | None:
        """A slide that was detected before waits for nothing, not even for a running job.

        Whatever needs a look at the slide, or a decision on a signed result, is left to the worker.
        """
        earlier, given, name = request.earlier, request.pixel_size, slide_name(request)
        if request.stored or request.outline_beside or (earlier and earlier.is_signed):
            return None
        if (model := choices(request.wishes, earlier).model) not in (None, *installed_models()):
            return None
        given = None if request.mpp_rule == "fill" else given
        if earlier and not given and earlier.pixel_size.source != "slide":
            return None
        scan = self.cache.scan(content, named_model(model), given)
        if scan is None or "swapped" in scan.doubtful_px or (earlier and not earlier.is_same_slide(scan)):
            return None
        check_frame(request, scan.slide.size_px)
        if given:
            stated = scan.pixel_size.stated_um
            scan = scan.but(pixel_size=slide_pixel_size(name, stated, given, request.mpp_rule))
        with suppress(UnscannedError):
            return recounted(scan.but(slide=scan.slide.but(name=name)), request.wishes, earlier)
        return None

    def receive_slide(self, job_id: str, stream: IO[bytes], size: int) -> Job:
        request = self._waiting_request(job_id, "upload")
        if size != request.upload_bytes:
            raise MitocountError(
                "the upload", f"it has {size} bytes", f"Send the {request.upload_bytes} announced"
            )
        store_upload(self.settings.pixels_of(job_id), request, stream)
        self.jobs.move(job_id, _WAITING, "queued")
        return self.jobs.get(job_id)

    def receive_tile(self, job_id: str, name: str, content: bytes) -> None:
        self._order(job_id).receive(name, content)

    def start(self, job_id: str) -> Job:
        """Queue a job of tiles, or say which it still wants."""
        if not (wanted := self._order(job_id).wanted()):
            self.jobs.move(job_id, _WAITING, "queued")
        return self.jobs.get(job_id).but(wanted=wanted)

    def check_room(self, size: int) -> None:
        if shutil.disk_usage(self.settings.data).free < size + _SPARE_BYTES:
            raise disk_full()

    def _order(self, job_id: str) -> TileOrder:
        self._check_waiting(job_id)
        return self._orders(job_id, self.jobs.row(job_id)["revision"])

    def _order_of(self, job_id: str, revision: int) -> TileOrder:
        """A review that moves the outline makes a new revision, which wants other tiles."""
        return TileOrder(self.settings, job_id, self._waiting_request(job_id, "tiles"))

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
    return request.but(size_px=stored.slide.size_px, pixel_size=stored.pixel_size, mpp_rule="override")
