"""Reviews of jobs' results. Of two people at once, neither silently overwrites the other."""

import threading

from cachetools import LRUCache

from mitocount.protocol import Judgement, ReviewReply, ReviewRequest
from mitocount.results.assessing import UnscannedError, assess
from mitocount.results.result import Result
from mitocount.review.verdicts import judged, submit
from mitocount_server.faults import conflict
from mitocount_server.jobs import Jobs

_AT_REST = "('done', 'failed', 'cancelled')"
_NEXT_FIGURES = 50


def reviewed(result: Result, judgement: Judgement) -> Result:
    scan = judged(result, judgement.verdicts, judgement.added_px)
    result = assess(scan, judgement.outline or result.region.outline, result.scheme, result.search, result)
    return result if judgement.submit_as is None else submit(result, judgement.submit_as)


class Reviews:
    def __init__(self, jobs: Jobs) -> None:
        self.jobs, self._lock = jobs, threading.Lock()
        self._parsed: LRUCache[str, tuple[int, Result]] = LRUCache(32)
        # One at a time, even across jobs: threads that fight for the interpreter all finish late.
        self._turn = threading.Lock()

    def result(self, job_id: str) -> Result:
        revision = self.jobs.row(job_id)["revision"]
        with self._lock:
            known = self._parsed.get(job_id)
        if known is None or known[0] != revision:
            known = revision, Result.model_validate_json(self.jobs.result_json(job_id))
            with self._lock:
                self._parsed[job_id] = known
        return known[1]

    def review(self, job_id: str, request: ReviewRequest) -> ReviewReply:
        with self._turn:
            job, before = self.jobs.get(job_id), self.result(job_id)
            if job.state in ("waiting", "queued", "running"):
                raise conflict(f"it is {job.state}", "Wait until it is done")
            is_sweeping = request.outline is not None or request.submit_as is not None or before.submission
            if request.revision > job.revision or (is_sweeping and request.revision < job.revision):
                raise conflict(
                    f"its result is now at revision {job.revision}", "Fetch it, look again, and resend"
                )
            try:
                result, is_scanned = reviewed(before, request), True
            except UnscannedError:
                if request.submit_as is not None:
                    raise
                result, is_scanned = reviewed(before, request.but(outline=None)), False
            verdicts = {each.id: each.verdict for each in before.all_figures}
            changed = {each.id for each in result.all_figures if each.verdict != verdicts.get(each.id)}
            if clashes := changed & self.jobs.judged_since(job_id, request.revision):
                raise conflict(
                    f"someone else has judged figure {min(clashes)}", "Fetch the result, and look again"
                )
            self.jobs.keep(job_id, _AT_REST, result, changed)
            with self._lock:
                self._parsed[job_id] = job.revision + 1, result
            if not is_scanned:
                again = self.jobs.request(job_id).but(outline=request.outline, earlier=result)
                self.jobs.move(
                    job_id, _AT_REST, "waiting" if again.source == "tiles" else "queued", request=again
                )
            return self._reply(job_id, result)

    def _reply(self, job_id: str, result: Result) -> ReviewReply:
        figures = {each.id: each for each in result.figures}
        shared = {
            name: getattr(result, name)
            for name in ReviewReply.model_fields.keys() & Result.model_fields.keys()
        }
        upcoming = tuple(figures[each] for each in result.bounds.next_figures[:_NEXT_FIGURES])
        return ReviewReply.model_construct(job=self.jobs.get(job_id), next_figures=upcoming, **shared)
