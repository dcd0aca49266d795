"""The routes that look at several slides: cases, and adapting the model to a laboratory."""

import threading
from contextlib import closing
from functools import partial

from mitocount.annotations.geojson import from_geojson
from mitocount.base.errors import MitocountError
from mitocount.models.folder import named_model
from mitocount.protocol import AdaptReply, AdaptRequest, BriefRequest, CasesReply, CasesRequest
from mitocount.report.case_report import case_page
from mitocount.results.cases import Brief, brief_of
from mitocount.results.recounting import choices
from mitocount.results.result import Result
from mitocount.results.worklist import CaseSlide, worklist
from mitocount.review.sync import sync
from mitocount_server.apart import Apart
from mitocount_server.api import Api
from mitocount_server.database import Database
from mitocount_server.faults import RefusedError
from mitocount_server.jobs import Jobs
from mitocount_server.reports import Reports
from mitocount_server.settings import Settings
from mitocount_server.sources import NO_NAME, open_counted


def add_case_routes(api: Api, reports: Reports) -> None:
    jobs, adapting = reports.jobs, threading.Lock()

    @api.route("POST", "/v1/brief", takes=BriefRequest, gives=Brief)
    def brief(body: BriefRequest) -> Brief:
        """What a case needs to know of a slide. With its objects, what was done to them counts too."""
        if body.objects is None:
            return brief_of(body.result)
        objects = from_geojson(body.objects, "the objects")
        try:
            return brief_of(sync(body.result, objects, class_roles=body.class_roles).result)
        except MitocountError:  # it is signed, or must be counted again: opening it says which
            return brief_of(body.result).but(is_outdated=True)

    @api.route("POST", "/v1/cases", takes=CasesRequest, gives=CasesReply)
    def cases(body: CasesRequest) -> CasesReply:
        """The worklist: each case with its slides, count, score and status."""
        rows = worklist(_slides_of(jobs, body))
        return CasesReply(
            cases=tuple(rows), next_case=next((row.case for row in rows if row.next_slide), None)
        )

    @api.route("POST", "/v1/jobs/<job_id>/case-report", takes=CasesRequest, gives="text/html")
    def case_report(job_id: str, body: CasesRequest) -> str:
        """The report of one case's slides. The job is that of its highest slide."""
        return case_page(_slides_of(jobs, body), jobs.result(job_id), reports.pictures(job_id))

    @api.route("POST", "/v1/adapt", takes=AdaptRequest, gives=AdaptReply)
    def adapt(body: AdaptRequest) -> AdaptReply:
        """Adapt a model to the signed reviews of these jobs. It can take two minutes."""
        named_model(body.model)
        if not adapting.acquire(blocking=False):
            raise RefusedError(409, "conflict", "the server", "it is adapting a model", "Try again later")
        try:
            with closing(Apart()) as apart:
                return apart.run(_adapt, reports.settings, body)
        finally:
            adapting.release()


def _slides_of(jobs: Jobs, body: CasesRequest) -> list[CaseSlide]:
    """Without a signed job that another one amends, since its count may be the higher."""
    slides: list[tuple[CaseSlide, object]] = []
    amended = set()
    for each in body.slides:
        if not each.job:
            slides.append((each, None))
        elif jobs.get(each.job).revision:
            result = jobs.result(each.job)
            slides.append((each.but(brief=brief_of(result)), _signature(result)))
            amended |= set(map(_signature, result.earlier_submissions)) - {_signature(result)}
        else:  # queued or failed, it must still keep its case from looking finished
            request = jobs.request(each.job)
            slides.append((each.but(case=each.case or choices(request.wishes, request.earlier).case), None))
    return [each for each, signature in slides if signature not in amended]


def _signature(version: Result) -> object:
    return version.slide.overview_sha256, version.submission, version.hotspot.figure_ids


def _adapt(settings: Settings, request: AdaptRequest) -> AdaptReply:
    from mitocount.adaptation.adapting import adapt
    from mitocount.adaptation.evidence import Review

    jobs = Jobs(Database(settings.data))
    reviews = []
    for job_id in request.jobs:
        result = jobs.result(job_id)
        if result.slide.name == NO_NAME:  # or all slides that came without a name would be one case
            result = result.but(slide=result.slide.but(name=f"job {job_id[:8]}"))
        reviews.append(Review(result, partial(open_counted, settings, job_id, jobs.request(job_id), result)))
    adapted = adapt(reviews, name=request.name, model=request.model, device=settings.device)
    return AdaptReply(installed=adapted.installed, model=adapted.model, text=adapted.text)
