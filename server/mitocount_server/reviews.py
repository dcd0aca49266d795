"""Reviews of jobs' results. Of two people at once, neither silently overwrites the other."""

import threading

from mitocount.protocol import JobRequest, ReviewReply, ReviewRequest
from mitocount.results.assessing import UnscannedError
from mitocount.results.history import SignedError
from mitocount.results.recounting import Wishes
from mitocount.results.result import Result
from mitocount.review.verdicts import Judgement, reviewed
from mitocount.review.view import view_of
from mitocount_server.faults import conflict
from mitocount_server.jobs import Jobs

_AT_REST = "('done', 'failed', 'cancelled')"
_NEXT_FIGURES = 50


class Reviews:
    def __init__(self, jobs: Jobs) -> None:
        self.jobs = jobs
        # One at a time, even across jobs: threads that fight for the interpreter all finish late.
        self._turn = threading.Lock()

    def standing(self, job_id: str) -> ReviewReply:
        with self._turn:
            return self._reply(job_id, self.jobs.result(job_id))

    def review(self, job_id: str, request: ReviewRequest) -> ReviewReply:
        with self._turn:
            job, before = self.jobs.get(job_id), self.jobs.result(job_id)
            if job.state in ("waiting", "queued", "running"):
                raise conflict(f"it is {job.state}", "Wait until it is done")
            # After a signature the reading in hand may be another person's.
            is_sweeping = not _only_judges(request) or before.is_signed
            if request.revision > job.revision or (is_sweeping and request.revision < job.revision):
                raise conflict(
                    f"its result is now at revision {job.revision}", "Fetch it, look again, and resend"
                )
            try:
                result, is_scanned = reviewed(before, request), True
            except UnscannedError:
                result, is_scanned = reviewed(before, request.but(outline=None, submit_as=None)), False
                if request.submit_as is not None or result.blind:
                    raise
            verdicts = {each.id: each.verdict for each in before.in_hand.all_figures}
            changed = {
                each.id for each in result.in_hand.all_figures if each.verdict != verdicts.get(each.id)
            }
            if clashes := changed & self.jobs.judged_since(job_id, request.revision):
                raise conflict(
                    f"someone else has judged figure {min(clashes)}", "Fetch the result, and look again"
                )
            self.jobs.keep(job_id, _AT_REST, result, changed)
            self.jobs.remember(job_id, job.revision + 1, result)
            if not is_scanned:
                again = JobRequest.of(self.jobs.request(job_id), Wishes(outline=request.outline), result)
                self.jobs.move(
                    job_id, _AT_REST, "waiting" if again.source == "tiles" else "queued", request=again
                )
            return self._reply(job_id, result)

    def delete(self, job_id: str, *, signed_too: bool) -> None:
        with self._turn:
            # At revision 1 any signature came with the job, from a client that holds it.
            is_reviewed_here = self.jobs.get(job_id).revision > 1
            if is_reviewed_here and not signed_too and self.jobs.result(job_id).signed_versions:
                remedy = "Store its result and report, then delete it with signed=1 (in Python, signed=True)"
                raise SignedError("the job", "it may hold the only copy of a signed review", remedy)
            self.jobs.db.write("DELETE FROM jobs WHERE id = ?", job_id)

    def _reply(self, job_id: str, result: Result) -> ReviewReply:
        reading = result.in_hand
        figures = {each.id: each for each in reading.figures}
        shared = {
            name: getattr(reading, name)
            for name in ReviewReply.model_fields.keys() & Result.model_fields.keys()
        }
        upcoming = tuple(figures[each] for each in reading.bounds.next_figures[:_NEXT_FIGURES])
        job = self.jobs.get(job_id)
        return ReviewReply.model_construct(job=job, view=view_of(result), next_figures=upcoming, **shared)


def _only_judges(request: ReviewRequest) -> bool:
    others = Judgement.model_fields.keys() - {"verdicts", "added_px"}
    return all(getattr(request, name) == Judgement.model_fields[name].default for name in others)
