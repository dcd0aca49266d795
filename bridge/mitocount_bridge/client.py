"""The server's Python client."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

import cv2
import httpx
from pydantic import BaseModel, ValidationError

from mitocount.access import read_access
from mitocount.annotations.regions import Outline
from mitocount.api import count
from mitocount.base.documents import validating
from mitocount.base.errors import MitocountError
from mitocount.base.progress import Progress, silent
from mitocount.base.threads import in_threads
from mitocount.hotspots.settings import SearchSettings
from mitocount.protocol import (
    OVERVIEW,
    ErrorReply,
    Fault,
    Job,
    JobList,
    JobRequest,
    ReviewReply,
    ReviewRequest,
    WantedTile,
)
from mitocount.results.result import Result
from mitocount.scoring.schemes import Scheme
from mitocount.slides.source import PixelSource

Send = Literal["auto", "path", "upload", "tiles"]


class ServerError(MitocountError):
    def __init__(self, fault: Fault) -> None:
        super().__init__(fault.subject, fault.cause, fault.remedy)
        self.code = fault.code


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
        self,
        slide: str | Path,
        *,
        model: str | None = None,
        send: Send = "auto",
        progress: Progress = silent,
        **options: Any,
    ) -> Result:
        """As `mitocount.count`. By default a local server is told the path, and others get tiles."""

        def counter(
            source: PixelSource,
            outline: Outline | None,
            scheme: Scheme,
            search: SearchSettings,
            earlier: Result | None,
        ) -> Result:
            with validating("the job"):
                request = JobRequest(
                    source="tiles",
                    size_px=source.size_px,
                    pixel_size=source.pixel_size,
                    outline=outline,
                    scheme=scheme,
                    search=search,
                    model=model,
                    earlier=earlier and _named(earlier, "slide"),
                )
            job = self._submit_slide(request, Path(slide), send)
            try:
                return _named(self.result(self.wait(job, source, progress).id), source.name)
            except BaseException:
                with suppress(MitocountError):
                    self.cancel(job.id)
                raise

        return count(slide, counter=counter, **options)

    def _submit_slide(self, request: JobRequest, slide: Path, send: Send) -> Job:
        is_stated = request.pixel_size and request.pixel_size.source == "slide"
        whole = request.but(pixel_size=None) if is_stated else request  # the server reads it by itself
        if send == "path" or (send == "auto" and self.is_local):
            try:
                return self.submit(whole.but(source="path", path=str(slide.absolute())))
            except ServerError as error:
                if send == "path" or error.code != "unreachable":
                    raise
        if send != "upload":
            return self.submit(request)
        job = self.submit(
            whole.but(
                source="upload", upload_bytes=slide.stat().st_size, upload_suffix=slide.suffix or ".tif"
            )
        )
        with slide.open("rb") as file:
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
            raise ServerError(
                job.error
                or Fault(
                    code=job.state, subject="the job", cause=f"it is {job.state}", remedy="Submit it again"
                )
            )
        return job

    def _send_tile(self, job_id: str, source: PixelSource, tile: WantedTile) -> None:
        """Without loss, to give a local count's figures. Compressing would cost more than sending."""
        is_overview = tile.name == OVERVIEW
        pixels = (
            source.overview
            if is_overview
            else source.read((tile.x_um, tile.y_um), (tile.width, tile.height), tile.mpp)
        )
        image = cv2.imencode(".bmp", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1]
        self._call("PUT", f"jobs/{job_id}/tiles/{tile.name}", image.tobytes())

    def submit(self, request: JobRequest) -> Job:
        return Job.model_validate_json(self._call("POST", "jobs", request))

    def job(self, job_id: str) -> Job:
        return Job.model_validate_json(self._call("GET", f"jobs/{job_id}"))

    def jobs(self) -> tuple[Job, ...]:
        return JobList.model_validate_json(self._call("GET", "jobs")).jobs

    def cancel(self, job_id: str) -> None:
        self._call("POST", f"jobs/{job_id}/cancel")

    def delete(self, job_id: str) -> None:
        self._call("DELETE", f"jobs/{job_id}")

    def result(self, job_id: str) -> Result:
        with validating("the server's result"):
            return Result.model_validate_json(self._call("GET", f"jobs/{job_id}/result"))

    def report(self, job_id: str) -> str:
        return self._call("GET", f"jobs/{job_id}/report").decode()

    def thumbnail(self, job_id: str, figure_id: str) -> bytes:
        return self._call("GET", f"jobs/{job_id}/figures/{figure_id}/thumbnail")

    def review(self, job_id: str, revision: int, **judgement: Any) -> ReviewReply:
        """Takes `verdicts`, `added_px`, `outline` and `submit_as`."""
        with validating("the review"):
            request = ReviewRequest(revision=revision, **judgement)
        return ReviewReply.model_validate_json(self._call("POST", f"jobs/{job_id}/review", request))

    def _call(self, method: str, path: str, body: BaseModel | bytes | Iterable[bytes] | None = None) -> bytes:
        try:
            response = self._http.request(
                method, path, content=body.model_dump_json() if isinstance(body, BaseModel) else body
            )
            if response.is_success:
                return response.content
            raise ServerError(ErrorReply.model_validate_json(response.content).error)
        except httpx.HTTPError as error:
            raise MitocountError(
                self.url, f"it cannot be reached ({error})", "Start it, or check the address"
            ) from error
        except ValidationError as error:
            cause = f"it answered {response.status_code}, and not as a mitocount server does"
            raise MitocountError(self.url, cause, "Check the address and any proxy's limits") from error


def _named(result: Result, name: str) -> Result:
    history = tuple(_named(each, name) for each in result.earlier_submissions)
    return result.but(slide=result.slide.but(name=name), earlier_submissions=history)
