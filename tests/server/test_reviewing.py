from concurrent.futures import ThreadPoolExecutor

import pytest

from mitocount import MitocountError, apply_verdicts, submit
from mitocount.base.frames import PixelSize
from mitocount.protocol import JobRequest
from mitocount.slides.opening import open_slide


@pytest.fixture
def job(server, slide):
    return server.finished(server.submit(slide)).id


def test_nobody_silently_overwrites_another(server, job, local):
    first, second = (each.id for each in local.figures[:2])
    client = server.client
    client.review(job, 1, verdicts={first: "confirmed"})
    assert client.review(job, 1, verdicts={second: "confirmed", first: "confirmed"}).bounds.lower == 2
    for stale in (
        {"verdicts": {first: "rejected"}},
        {"verdicts": {first: None}},
        {"submit_as": "a reviewer"},
    ):
        with pytest.raises(MitocountError, match="look again"):
            client.review(job, 1, **stale)
    assert client.review(job, 3, verdicts={first: "rejected"}).bounds.lower == 1


def test_verdicts_sent_at_once_are_all_kept(server, job, local):
    points = [(700 + 30 * n, 300) for n in range(20)]
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda point: server.client.review(job, 1, added_px=[point]), points))
    assert server.client.result(job).bounds.lower == 20


def test_submitting_records_who_and_when(server, job, local):
    verdicts = {each.id: "confirmed" for each in local.figures}
    assert server.client.review(job, 1, verdicts=verdicts, submit_as="<b>a reviewer").status == "reviewed"
    assert server.client.result(job).submission.time.tzinfo
    assert "reviewed by &lt;b&gt;a reviewer on 20" in server.client.report(job)


def test_a_stored_result_needs_no_job(server, local):
    body = {"result": local.model_dump(mode="json"), "verdicts": {local.hotspot.figure_ids[0]: "rejected"}}
    assert server.http.post("review", json=body).json()["count"] == local.count - 1


@pytest.mark.parametrize("source", ["path", "tiles"])
def test_a_review_made_with_an_older_model_still_prints(server, slide, local, source):
    old = local.but(model=local.model.but(sha256="older"))
    signed = submit(apply_verdicts(old, {each.id: "confirmed" for each in old.figures}), "a reviewer")
    frame = {"size_px": local.slide.size_px, "pixel_size": local.pixel_size, "name": slide.name}
    request = JobRequest(source=source, path=str(slide), earlier=signed, as_stored=True, **frame)
    with open_slide(slide) as pixels:
        job = server.client.wait(server.client.submit(request), pixels)
    assert server.client.result(job.id) == signed
    assert "reviewed by a reviewer" in server.client.report(job.id)
    with pytest.raises(MitocountError, match="pixel size has changed"):
        server.client.submit(request.but(pixel_size=PixelSize.given(0.4)))


def test_the_pages_lead_to_one_signed_count(server, job):
    reply, shown = server.client.standing(job), []
    while page := reply.view.page:
        shown += page
        reply = server.client.review(job, reply.job.revision, verdicts={each.id: each.mark for each in page})
    signed = server.client.review(job, reply.job.revision, submit_as="a reader", comment="Thick section")
    assert signed.count == sum(each.mark != "rejected" for each in shown) > 0
    assert (signed.view.is_signed, "Thick section" in server.client.report(job)) == (True, True)


def test_a_report_by_tiles_asks_for_its_figures_alone_and_adapting_says_what_it_lacks(server, slide, local):
    signed = submit(apply_verdicts(local, {each.id: "confirmed" for each in local.figures}), "a reviewer")
    frame = {"size_px": local.slide.size_px, "pixel_size": local.pixel_size}
    request = JobRequest(source="tiles", earlier=signed, as_stored=True, **frame)
    with open_slide(slide) as pixels:
        report, adapting = (
            server.client.wait(server.client.submit(each), pixels).id
            for each in (request, request.but(for_adapting=True))
        )
    assert len(list((server.home / "server/pixels" / report).iterdir())) == 1 + signed.count
    assert server.client.report(report).count('alt="Figure') == signed.count
    adapted = server.client.adapt([adapting])
    assert (adapted.installed, adapted.model) == (False, None)
    assert "more" in adapted.text
