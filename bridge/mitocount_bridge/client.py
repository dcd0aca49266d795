"""The server's Python client."""

import os
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

import httpx
from pydantic import BaseModel, ValidationError

from mitocount.access import read_access
from mitocount.annotations.roles import UnknownClassError
from mitocount.api import count
from mitocount.base.documents import validating
from mitocount.base.errors import MitocountError
from mitocount.base.progress import Progress, silent
from mitocount.base.threads import in_threads
from mitocount.protocol import (
    AdaptReply,
    AdaptRequest,
    CasesReply,
    CasesRequest,
    ErrorReply,
    Fault,
    Job,
    JobList,
    JobRequest,
    ListedSlide,
    Pixels,
    ReviewReply,
    ReviewRequest,
    WantedTile,
)
from mitocount.results.assessing import UnscannedError
from mitocount.results.history import OtherSlideError, SignedError
from mitocount.results.recounting import Wishes
from mitocount.results.result import Result
from mitocount.results.worklist import CaseRow
from mitocount.slides.opening import SlideLike
from mitocount.slides.source import PixelSource
from mitocount_bridge.sending import tile_bytes, upload_of

Send = Literal["auto", "path", "upload", "tiles"]
JobIds = Iterable[str] | Mapping[str, str]  # each with the name to show for its slide


class ServerError(MitocountError):
    def __init__(self, fault: Fault) -> None:
        super().__init__(fault.subject, fault.cause, fault.remedy)
        self.code = fault.code


def _error_of(fault: Fault) -> MitocountError:
    """What a local count would have raised, where callers tell it from other errors."""
    if fault.code == "unknown_class":
        return UnknownClassError(fault.subject, fault.labels)
    local = {"signed": SignedError, "other_slide": OtherSlideError, "unscanned": UnscannedError}.get(
        fault.code
    )
    return local(fault.subject, fault.cause, fault.remedy) if local else ServerError(fault)


class Client:
    """With no `url`, the local server. The token is MITOCOUNT_TOKEN, or else the local server's own."""

    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        local = read_access()
        if url in (None, "local"):
            if local is None:
                raise MitocountError(
                    "the local server", "it has never run", "Start it with 'mitocount serve'"
                )
            url = local.url
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise MitocountError(
                "--server", "it is no address", "Give one such as https://host:8765"
            ) from error
        self.is_local = address.host in ("localhost", "127.0.0.1", "::1")
        own = httpx.URL(local.url) if local else None
        is_own = own and address.port == own.port and (self.is_local or address.host == own.host)
        token = (
            token or os.environ.get("MITOCOUNT_TOKEN") or (local.token if local and is_own else "")
        ).strip()
        if not (token and token.isascii() and token.isprintable()):
            raise MitocountError(
                url, "no usable token is known for it", "Put the server's token in MITOCOUNT_TOKEN"
            )
        self.url = url.rstrip("/")
        # Of this client's latest count. The newest of `jobs()` may be a colleague's, or a watched slide's.
        self.last_job: Job | None = None
        self._http = httpx.Client(
            base_url=f"{self.url}/v1",
            headers={"Authorization": f"Bearer {token}"},
            timeout=httpx.Timeout(300, connect=10),
            trust_env=not self.is_local,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def count(
        self, slide: SlideLike, *, send: Send = "auto", progress: Progress = silent, **options: Any
    ) -> Result:
        """As `mitocount.count`. By default a local server is told the path, and others get tiles."""
        path = Path(slide) if isinstance(slide, str | Path) else None

        def counter(source: PixelSource, wishes: Wishes, earlier: Result | None) -> Result:
            return self.count_source(source, wishes, earlier=earlier, path=path, send=send, progress=progress)

        return count(slide, counter=counter, **options)

    def count_source(
        self,
        source: PixelSource,
        wishes: Wishes,
        *,
        earlier: Result | None = None,
        path: Path | None = None,
        send: Send = "auto",
        progress: Progress = silent,
    ) -> Result:
        """As `pipeline.count_source`. Without the slide's `path` it can only send tiles."""
        pixel_size = source.pixel_size
        frame = Pixels(source="tiles", size_px=source.size_px, pixel_size=pixel_size, mpp_rule="override")
        with validating("the job"):
            request = JobRequest.of(frame, wishes, earlier and _named(earlier, "slide"))
        job = self.last_job = None
        try:
            job = self._submit_slide(request, path, send)
            self.last_job = job = self.wait(job, source, progress)
            return _named(self.result(job.id), source.name)
        except BaseException as error:
            with suppress(MitocountError):
                if job:
                    self.cancel(job.id)
            if isinstance(error, MitocountError) and error.subject == "slide":
                error.subject = source.name
            raise

    def _submit_slide(self, request: JobRequest, path: Path | None, send: Send) -> Job:
        if path is None:
            if send in ("path", "upload"):
                raise MitocountError(f"send={send}", "the slide is no file", "Send tiles")
            return self.submit(request)
        is_stated = request.pixel_size and request.pixel_size.source == "slide"
        whole = request.but(pixel_size=None) if is_stated else request  # the server reads it by itself
        if send == "path" or (send == "auto" and self.is_local):
            try:
                return self.submit(whole.but(source="path", path=str(path.absolute())))
            except ServerError as error:
                if send == "path" or error.code != "unreachable":
                    raise
        if send != "upload":
            return self.submit(request)
        with upload_of(path) as (file, described):
            job = self.submit(whole.but(source="upload", **described))
            return Job.model_validate_json(self._call("PUT", f"jobs/{job.id}/slide", file))

    def wait(self, job: Job, source: PixelSource | None = None, progress: Progress = silent) -> Job:
        """Until the job is done, sending it the tiles that it wants from `source`."""
        while job.state == "waiting" and source:
            for done, _ in enumerate(in_threads(partial(self._send_tile, job.id, source), job.wanted), 1):
                progress("Sending tiles", done, len(job.wanted))
            job = Job.model_validate_json(self._call("POST", f"jobs/{job.id}/start"))
        while job.state in ("queued", "running"):
            time.sleep(min(0.5, max(0.03, (job.seconds_left or 0) / 4)))
            job = self.job(job.id)
            progress("Detecting" if job.total else "Waiting for the server", job.done, job.total or 1)
        if job.state != "done":
            raise _error_of(
                job.error
                or Fault(
                    code=job.state, subject="the job", cause=f"it is {job.state}", remedy="Submit it again"
                )
            )
        return job

    def _send_tile(self, job_id: str, source: PixelSource, tile: WantedTile) -> None:
        content = tile_bytes(source, tile, compressed=not self.is_local)
        self._call("PUT", f"jobs/{job_id}/tiles/{tile.name}", content)

    def submit(self, request: JobRequest) -> Job:
        return Job.model_validate_json(self._call("POST", "jobs", request))

    def job(self, job_id: str) -> Job:
        return Job.model_validate_json(self._call("GET", f"jobs/{job_id}"))

    def jobs(self) -> tuple[Job, ...]:
        return JobList.model_validate_json(self._call("GET", "jobs")).jobs

    def cancel(self, job_id: str) -> None:
        self._call("POST", f"jobs/{job_id}/cancel")

    def delete(self, job_id: str, *, signed: bool = False) -> None:
        """A job that was signed on the server goes only with `signed`."""
        self._call("DELETE", f"jobs/{job_id}?signed={signed:d}")

    def result(self, job_id: str) -> Result:
        with validating("the server's result"):
            return Result.model_validate_json(self._call("GET", f"jobs/{job_id}/result"))

    def report(self, job_id: str, version: int = 0) -> str:
        """`version` 1 is the first that was signed."""
        return self._call("GET", f"jobs/{job_id}/report?version={version}").decode()

    def thumbnail(self, job_id: str, figure_id: str) -> bytes:
        return self._call("GET", f"jobs/{job_id}/figures/{figure_id}/thumbnail")

    def standing(self, job_id: str) -> ReviewReply:
        """Where the review stands. Its `view.page` is the next page."""
        return ReviewReply.model_validate_json(self._call("GET", f"jobs/{job_id}/review"))

    def review(self, job_id: str, revision: int, **judgement: Any) -> ReviewReply:
        """Takes the keys of a `Judgement`, such as `verdicts`, `added_px`, `amend` and `submit_as`."""
        with validating("the review"):
            request = ReviewRequest(revision=revision, **judgement)
        return ReviewReply.model_validate_json(self._call("POST", f"jobs/{job_id}/review", request))

    def cases(self, job_ids: JobIds) -> tuple[CaseRow, ...]:
        """The worklist of these jobs, by their `case`."""
        return CasesReply.model_validate_json(self._call("POST", "cases", self._listed(job_ids))).cases

    def case_report(self, job_ids: JobIds) -> str:
        """Of the jobs of one case."""
        listed = self._listed(job_ids)
        rows = CasesReply.model_validate_json(self._call("POST", "cases", listed)).cases
        highest = [each.job for row in rows for each in listed.slides if each.name == row.highest_slide]
        if not highest:
            raise MitocountError("the case", "it has no count to report", "See its status in the worklist")
        return self._call("POST", f"jobs/{highest[0]}/case-report", listed).decode()

    def _listed(self, job_ids: JobIds) -> CasesRequest:
        names = job_ids if isinstance(job_ids, Mapping) else {each: self.job(each).name for each in job_ids}
        uses = Counter(names.values())  # tiles come with no name
        slides = [
            ListedSlide(name=name if uses[name] == 1 else f"{name} ({job_id[:8]})", job=job_id)
            for job_id, name in names.items()
        ]
        return CasesRequest(slides=tuple(slides))

    def adapt(
        self, job_ids: Iterable[str], *, name: str | None = None, model: str | None = None
    ) -> AdaptReply:
        """Adapt the server's model to the signed reviews of these jobs."""
        with validating("the request"):
            request = AdaptRequest(jobs=tuple(job_ids), name=name, model=model)
        return AdaptReply.model_validate_json(self._call("POST", "adapt", request))

    def _call(self, method: str, path: str, body: BaseModel | bytes | Iterable[bytes] | None = None) -> bytes:
        try:
            response = self._http.request(
                method, path, content=body.model_dump_json() if isinstance(body, BaseModel) else body
            )
            if response.is_success:
                return response.content
            raise _error_of(ErrorReply.model_validate_json(response.content).error)
        except httpx.HTTPError as error:
            raise MitocountError(
                self.url, f"it cannot be reached ({error})", "Start it, or check the address"
            ) from error
        except ValidationError as error:
            cause = f"it answered {response.status_code}, and not as a mitocount server does"
            raise MitocountError(self.url, cause, "Check the address and any proxy's limits") from error


def _named(result: Result, name: str) -> Result:
    return result.but(
        slide=result.slide.but(name=name),
        earlier_submissions=tuple(_named(each, name) for each in result.earlier_submissions),
        second_readings=tuple(_named(each, name) for each in result.second_readings),
    )
